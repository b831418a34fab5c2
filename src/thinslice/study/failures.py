"""How a request that fails is answered: in JSON to the page's script, and as a page to people."""

import functools
import time

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from thinslice.core.console import log
from thinslice.study.database import StorageError
from thinslice.study.pages import HEADERS, render
from thinslice.study.raters import NotWithdrawnError
from thinslice.study.refusal import RefusedError

FOR_SCRIPTS = ("/api/", "/media/")
WORTH_RETRYING = (425, 429, 503)  # Too early, too many requests, and not able just now.
NO_SUCH_ADDRESS = "There is nothing at this address. Use the whole link that you were sent."
NOT_SAVED = "The server cannot save just now. Keep this page open: it will go on by itself."
NOT_WITHDRAWN = (
    "Your answers are not deleted yet, as the server cannot save just now. Keep this page open, "
    "or ask the researchers to delete them, with this receipt: {receipt}"
)


def answer_failures(app: FastAPI) -> None:
    """Give the application an answer for each way in which a request can fail."""

    @app.exception_handler(RefusedError)
    async def refused(request: Request, error: RefusedError) -> Response:
        return _failure(request, error.status, str(error))

    @app.exception_handler(HTTPException)
    async def no_route(request: Request, error: HTTPException) -> Response:
        response = _failure(request, error.status_code, NO_SUCH_ADDRESS)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def bad_step_number(request: Request, _: Exception) -> Response:
        return _failure(request, 422, NO_SUCH_ADDRESS)

    @app.exception_handler(ClientDisconnect)
    async def cut_off(request: Request, _: Exception) -> Response:
        return _failure(request, 503, NOT_SAVED)

    @app.exception_handler(StorageError)
    async def not_stored(request: Request, error: StorageError) -> Response:
        _log_once(f"{error} Browsers will keep trying.", minute=time.monotonic() // 60)
        if isinstance(error, NotWithdrawnError):
            return _failure(request, 503, NOT_WITHDRAWN.format(receipt=error.receipt))
        return _failure(request, 503, NOT_SAVED)


def _failure(request: Request, status: int, message: str) -> Response:
    headers = HEADERS | {"Retry-After": "1"} if status in WORTH_RETRYING else HEADERS
    if request.url.path.startswith(FOR_SCRIPTS):
        return JSONResponse({"error": message}, status, headers)
    return HTMLResponse(render("refused.html", message=message), status, headers)


@functools.lru_cache
def _log_once(message: str, minute: float) -> None:
    """Log a message once in each minute, however many browsers keep trying."""
    log.error(message)
