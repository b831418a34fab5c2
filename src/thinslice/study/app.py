"""The study's routes. They are all `async`, so that one thread uses the database."""

import hmac
import re
import secrets
import sqlite3
from importlib import resources
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect

from thinslice.core.console import log
from thinslice.core.files import digest
from thinslice.study.limits import RateLimit, json_object
from thinslice.study.progress import progress_page
from thinslice.study.raters import Raters, RefusedError

STATIC = Path(str(resources.files("thinslice.study") / "static"))
LOOPBACK = ("127.0.0.1", "localhost", "[::1]")
PLATFORM_FIELDS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
COOKIE_SECONDS = 90 * 86_400
TOKEN_LENGTH = 43
BURST_SECONDS = 5
# Browsers that have not joined are told apart by address, which a whole classroom may share.
SHARING_AN_ADDRESS = 5
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'self'; media-src blob:; img-src data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def create_app(raters: Raters) -> FastAPI:
    settings, database = raters.settings, raters.database
    study, invitation = database.fact("cookie"), database.fact("invitation")
    rate, joins = settings.requests_a_second, settings.new_raters_a_minute
    joined, joining = RateLimit(rate, BURST_SECONDS * rate), RateLimit(joins / 60, joins)
    others = RateLimit(SHARING_AN_ADDRESS * rate, SHARING_AN_ADDRESS * BURST_SECONDS * rate)
    assets = {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*.*")}

    def cookie_of(request: Request) -> str:
        """Cookies ignore ports and tabs, so each study and each id in a link has its own."""
        return f"rater-{digest(study, _platform(request)[0])[:12]}"

    def token_of(request: Request) -> str:
        return request.cookies.get(cookie_of(request), "")

    def address_of(request: Request) -> str:
        return request.client.host if request.client else ""

    async def within_rate(request: Request) -> None:
        if rater := raters.find(token_of(request)):
            joined.spend(rater["id"])
        else:
            others.spend(address_of(request))

    def require_invitation(request: Request) -> None:
        if settings.public_url and not _is(request.query_params.get("invitation"), invitation):
            raise RefusedError(403, "This link is not complete. Use the one that you were sent.")

    def screen(request: Request) -> Response:
        return JSONResponse(raters.current(token_of(request)), headers=HEADERS)

    app = FastAPI(openapi_url=None, dependencies=[Depends(within_rate)])
    # A page on another name that resolves to this machine must not reach the study.
    public = [urlsplit(settings.public_url).hostname or ""] if settings.public_url else []
    app.add_middleware(
        TrustedHostMiddleware, allowed_hosts=[*LOOPBACK, *public], www_redirect=False
    )

    @app.exception_handler(RefusedError)
    async def refuse(_: Request, error: RefusedError) -> Response:
        retry = {"Retry-After": "1"} if error.status in (425, 429) else {}
        return JSONResponse({"error": str(error)}, error.status, HEADERS | retry)

    @app.exception_handler(sqlite3.OperationalError)
    @app.exception_handler(ClientDisconnect)
    async def not_saved(_: Request, error: Exception) -> Response:
        if isinstance(error, sqlite3.Error):
            log.error(f"{database.path} cannot be written: {error}. Browsers will keep trying.")
        return JSONResponse({"error": "Nothing was saved. Try again."}, 503, HEADERS)

    @app.get("/")
    async def page(request: Request) -> Response:
        """The token is given before consent, so that a consent sent twice makes one rater."""
        response = HTMLResponse(assets["index.html"].read_bytes(), headers=HEADERS)
        response.set_cookie(
            cookie_of(request),
            token if len(token := token_of(request)) >= TOKEN_LENGTH else secrets.token_urlsafe(32),
            COOKIE_SECONDS,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )
        return response

    @app.get("/static/{name:path}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise RefusedError(404, "There is no such file.")
        return FileResponse(assets[name], headers=HEADERS | {"Cache-Control": "no-cache"})

    @app.get("/api/screen")
    async def current(request: Request) -> Response:
        if not raters.find(token_of(request)):
            require_invitation(request)
        return screen(request)

    @app.post("/api/consent")
    async def consent(request: Request) -> Response:
        if (await json_object(request)).get("agree") is not True:
            raise RefusedError(422, "The study begins only with consent.")
        require_invitation(request)
        if len(token_of(request)) < TOKEN_LENGTH:
            raise RefusedError(
                400, "The study needs a cookie to keep your place. Allow it, and reload."
            )
        joining.spend(address_of(request))
        raters.join(token_of(request), _platform(request))
        return screen(request)

    @app.post("/api/steps/{number}")
    async def answer(number: int, request: Request) -> Response:
        raters.answer(token_of(request), number, await json_object(request))
        return screen(request)

    @app.post("/api/withdraw")
    async def withdraw(request: Request) -> Response:
        await json_object(request)
        raters.withdraw(token_of(request))
        return JSONResponse({"kind": "withdrawn"}, headers=HEADERS)

    @app.get("/media/{media_token}")
    async def media(media_token: str, request: Request) -> Response:
        path = raters.media(token_of(request), media_token)
        # The file's own time could tell one clip from another, and so lead to a label.
        neutral = {"ETag": f'"{media_token}"', "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT"}
        return FileResponse(path, headers=HEADERS | neutral)

    @app.get("/progress")
    async def progress(secret: str = "") -> Response:
        if not _is(secret, database.fact("progress_secret")):
            raise RefusedError(403, "This page needs the secret that `study serve` prints.")
        return HTMLResponse(progress_page(raters), headers=HEADERS)

    return app


def _is(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(), secret.encode())


def _platform(request: Request) -> tuple[Any, Any, Any]:
    query = request.query_params
    first, study, session = (query.get(name) or None for name in PLATFORM_FIELDS)
    values = first or query.get("participant") or None, study, session
    if not all(value is None or re.fullmatch(r"\w[\w.@-]{0,99}", value) for value in values):
        raise RefusedError(
            400, "The id in this link is not valid. Use the link that you were sent."
        )
    return values
