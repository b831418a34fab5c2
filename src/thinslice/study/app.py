"""The study's routes. They are all `async`, so that one thread uses the database."""

from importlib import resources
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from starlette.middleware.trustedhost import TrustedHostMiddleware

from thinslice.study.failures import answer_failures
from thinslice.study.gate import Gate, platform_ids
from thinslice.study.hosts import LOOPBACK, as_in_url
from thinslice.study.limits import json_object
from thinslice.study.pages import HEADERS
from thinslice.study.progress import progress_page
from thinslice.study.raters import Raters
from thinslice.study.refusal import RefusedError

STATIC = Path(str(resources.files("thinslice.study") / "static"))


def create_app(raters: Raters) -> FastAPI:
    """The web application: the raters' page and its API, their clips, and the progress page."""
    gate = Gate(raters)
    assets = {path.relative_to(STATIC).as_posix(): path for path in STATIC.rglob("*.*")}
    app = FastAPI(openapi_url=None, dependencies=[Depends(gate.check_rate)])
    # A page on another name that resolves to this machine must not reach the study.
    hosts = _allowed_hosts(raters.settings.public_url)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    answer_failures(app)

    def first_screen(request: Request) -> Response:
        gate.check_link(request)
        return JSONResponse(raters.first_screen(platform_ids(request)), headers=HEADERS)

    def screen(request: Request) -> Response:
        rater = raters.find(gate.token(request))
        if rater is None:
            return first_screen(request)
        return JSONResponse(raters.current(rater), headers=HEADERS)

    @app.get("/")
    async def page(request: Request) -> Response:
        response = HTMLResponse(assets["index.html"].read_bytes(), headers=HEADERS)
        # Before consent, so that a consent that is sent twice makes one rater.
        gate.give_token(request, response)
        return response

    @app.get("/static/{name:path}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise RefusedError(404, "There is no such file.")
        return FileResponse(assets[name], headers=HEADERS | {"Cache-Control": "no-cache"})

    @app.get("/api/screen")
    async def current(request: Request) -> Response:
        return screen(request)

    @app.post("/api/consent")
    async def consent(request: Request) -> Response:
        body = await json_object(request)
        if body.get("agree") is not True:
            raise RefusedError(422, "The study begins only with consent.")
        gate.check_may_join(request)
        raters.join(gate.token(request), platform_ids(request))
        return screen(request)

    @app.post("/api/steps/{number}")
    async def answer(number: int, request: Request) -> Response:
        sent = await json_object(request, text_bytes=raters.materials.max_text_bytes)
        raters.answer(gate.token(request), number, sent)
        return screen(request)

    @app.post("/api/begin")
    async def begin_anew(request: Request) -> Response:
        await json_object(request)  # Only to refuse another site's form.
        if platform_ids(request).participant:
            raise RefusedError(409, "This link is for one person. Use the link that you were sent.")
        response = first_screen(request)
        gate.give_token(request, response, is_new_person=True)
        return response

    @app.post("/api/withdraw")
    async def withdraw(request: Request) -> Response:
        await json_object(request)  # Only to refuse another site's form.
        return JSONResponse(raters.withdraw(gate.token(request)), headers=HEADERS)

    @app.get("/media/{media_token}")
    async def media(media_token: str, request: Request) -> Response:
        path = raters.media(gate.token(request), media_token)
        # The file's own time could tell one clip from another, and so lead to a label.
        neutral = {"ETag": f'"{media_token}"', "Last-Modified": "Thu, 01 Jan 1970 00:00:00 GMT"}
        return FileResponse(path, headers=HEADERS | neutral)

    @app.get("/progress")
    async def progress(secret: str = "") -> Response:
        gate.check_researcher(secret)
        return HTMLResponse(progress_page(raters), headers=HEADERS)

    return app


def _allowed_hosts(public_url: str | None) -> list[str]:
    hosts = [as_in_url(host) for host in LOOPBACK]
    if public_url:
        hosts.append(urlsplit(public_url).hostname or "")
    return hosts
