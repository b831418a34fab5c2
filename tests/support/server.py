"""A loopback HTTP server driven by one function."""

import contextlib
import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    def json(self):
        return json.loads(self.body)


@dataclass
class Response:
    body: bytes | dict | list = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    """Close the connection after this many bytes of the body."""


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


@contextlib.contextmanager
def serve(respond):
    """Yield the base URL. `respond` gives a Response, or None to drop the connection."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle_any(self):
            length = int(self.headers.get("content-length", 0))
            headers = {name.lower(): value for name, value in self.headers.items()}
            path, sent = unquote(urlsplit(self.path).path), self.rfile.read(length)
            response = len(sent) == length and respond(Request(self.command, path, headers, sent))
            self.close_connection |= not response or response.cut_at is not None
            if not response:
                return
            body, extra = response.body, {}
            if not isinstance(body, bytes):
                body, extra = json.dumps(body).encode(), {"Content-Type": "application/json"}
            self.send_response(response.status)
            for name, value in (extra | {"Content-Length": len(body)} | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body[: response.cut_at])

        do_GET = do_HEAD = do_POST = do_DELETE = handle_any

        def log_message(self, *_):
            pass

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
