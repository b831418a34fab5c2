"""The Hub, TalkBank and a video site, as they are documented to behave."""

import hashlib
import re

from support.server import Response

LOGIN_PAGE = Response(
    b"<!DOCTYPE html><title>Log in</title>", headers={"Content-Type": "text/html"}
)


def ranged(request, data, tag='"v1"'):
    headers = {"Content-Type": "video/mp4", "ETag": tag}
    asked = re.fullmatch(r"bytes=(\d+)-\d*", request.headers.get("range", ""))
    if not asked or request.headers.get("if-range", tag) != tag:
        return Response(data, headers=headers)
    if (start := int(asked[1])) >= len(data):
        return Response(status=416, headers={"Content-Range": f"bytes */{len(data)}"})
    headers["Content-Range"] = f"bytes {start}-{len(data) - 1}/{len(data)}"
    return Response(data[start:], 206, headers)


class Hub:
    """Commits of files by name; the last is `main`."""

    def __init__(self):
        self.commits, self.configs, self.token, self.requests = {}, None, None, []

    def commit(self, files):
        sha = hashlib.sha1(str(len(self.commits)).encode()).hexdigest()
        self.commits[sha] = files
        return sha

    def __call__(self, request):
        self.requests.append(request)
        if info := re.fullmatch(r"/api/datasets/([^/]+/[^/]+)(?:/revision/(.+))?", request.path):
            sha = list(self.commits)[-1] if info[2] in (None, "main") else info[2]
            if sha not in self.commits:
                return Response({}, 404, {"X-Error-Code": "RevisionNotFound"})
            siblings = [{"rfilename": name} for name in self.commits[sha]]
            card = {"configs": self.configs} if self.configs else {}
            return Response({"id": info[1], "sha": sha, "siblings": siblings, "cardData": card})
        file = re.fullmatch(r"/datasets/[^/]+/[^/]+/resolve/([0-9a-f]{40})/(.+)", request.path)
        if not file:
            return Response({}, 404)
        if self.token and request.headers.get("authorization") != f"Bearer {self.token}":
            status = 403 if "authorization" in request.headers else 401
            return Response({"error": "gated"}, status, {"X-Error-Code": "GatedRepo"})
        data = self.commits[file[1]][file[2]]
        tag = f'"{hashlib.sha1(data).hexdigest()}"'
        return Response(data, headers={"ETag": tag, "X-Repo-Commit": file[1]})


class TalkBank:
    """A JSON login, HTML with status 200 without its cookie, and 11 bytes without a range."""

    EMAIL, PASSWORD = "lab@example.org", "correct-horse-7"

    def __init__(self):
        self.files, self.faults, self.requests, self.session = {}, {}, [], 0

    def __call__(self, request):
        self.requests.append(request)
        if request.path == "/logInUser":
            if request.json() != {"email": self.EMAIL, "pswd": self.PASSWORD}:
                return Response({"success": False})
            self.session += 1
            return Response({"success": True}, headers={"Set-Cookie": f"talkbank=s{self.session}"})
        if request.headers.get("cookie") != f"talkbank=s{self.session}":
            return LOGIN_PAGE
        if request.path not in self.files:
            return Response(status=404)
        if "range" not in request.headers:
            return Response(self.files[request.path][:11], 206)
        response = ranged(request, self.files[request.path])
        faults = self.faults.get(request.path)
        return faults.pop(0)(response) if faults else response
