"""Who a request is from, and whether it is let in."""

import hmac
import re
import secrets

from fastapi import Request, Response

from thinslice.core.files import digest
from thinslice.study.limits import RateLimit
from thinslice.study.raters import PlatformIds, Raters
from thinslice.study.refusal import RefusedError

COOKIE_SECONDS = 90 * 86_400
TOKEN_BYTES = 32
TOKEN_LENGTH = 43  # That many bytes in Base64.
PLATFORM_ID = re.compile(r"\w[\w.@-]{0,99}")  # 5f8a1c02 or P17@lab
BURST_SECONDS = 5
# Browsers that have not joined are told apart by address, which a whole classroom may share.
SHARING_AN_ADDRESS = 5


class Gate:
    """A study's cookies, secrets and rate limits. Each check raises `RefusedError`."""

    def __init__(self, raters: Raters) -> None:
        self._raters = raters
        self._cookie_salt = raters.database.fact("cookie")
        self._invitation = raters.database.fact("invitation")
        rate = raters.settings.requests_a_second
        shared_rate = SHARING_AN_ADDRESS * rate
        joins_a_minute = raters.settings.new_raters_a_minute
        self._by_rater = RateLimit(rate, BURST_SECONDS * rate)
        self._by_address = RateLimit(shared_rate, BURST_SECONDS * shared_rate)
        self._joins = RateLimit(joins_a_minute / 60, joins_a_minute)

    def token(self, request: Request) -> str:
        """The token that this browser is known by; empty if it has no cookie."""
        return request.cookies.get(self._cookie_name(request), "")

    def give_token(
        self, request: Request, response: Response, *, is_new_person: bool = False
    ) -> None:
        """Renew the browser's cookie, with a new token if it has none or has changed hands."""
        token = self.token(request)
        if is_new_person or len(token) < TOKEN_LENGTH:
            token = secrets.token_urlsafe(TOKEN_BYTES)
        response.set_cookie(
            self._cookie_name(request),
            token,
            COOKIE_SECONDS,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )

    async def check_rate(self, request: Request) -> None:
        """Count a request against its rater or, before they have joined, against its address."""
        if rater := self._raters.find(self.token(request)):
            self._by_rater.spend(rater["id"])
        else:
            self._by_address.spend(_address(request))

    def check_link(self, request: Request) -> None:
        """Refuse a newcomer's link without a public study's invitation, or Prolific's id."""
        settings = self._raters.settings
        offered = request.query_params.get("invitation", "")
        if settings.public_url and not _matches(offered, self._invitation):
            raise RefusedError(403, "This link is not complete. Use the one that you were sent.")
        if settings.prolific and not request.query_params.get("PROLIFIC_PID"):
            raise RefusedError(
                400, "This link lacks your Prolific ID (PROLIFIC_PID). Open it from Prolific."
            )

    def check_may_join(self, request: Request) -> None:
        """Refuse a browser without a whole link or a cookie, or one of too many new ones."""
        self.check_link(request)
        if len(self.token(request)) < TOKEN_LENGTH:
            raise RefusedError(
                400, "The study needs a cookie to keep your place. Allow it, and reload."
            )
        self._joins.spend(_address(request))

    def check_researcher(self, secret: str) -> None:
        """Refuse all but the secret of the progress page."""
        if not _matches(secret, self._raters.database.fact("progress_secret")):
            raise RefusedError(
                403, "This page needs its secret. Use the whole link that study serve prints."
            )

    def _cookie_name(self, request: Request) -> str:
        """A name for each study and each id in a link, since cookies ignore ports and tabs."""
        return f"rater-{digest(self._cookie_salt, platform_ids(request).participant)[:12]}"


def platform_ids(request: Request) -> PlatformIds:
    """The ids in the rater's link. Refuses one that is not plain text."""
    query = request.query_params
    ids = PlatformIds(
        participant=query.get("PROLIFIC_PID") or query.get("participant") or None,
        study=query.get("STUDY_ID") or None,
        session=query.get("SESSION_ID") or None,
    )
    if not all(value is None or PLATFORM_ID.fullmatch(value) for value in ids):
        raise RefusedError(
            400, "The id in this link is not valid. Use the link that you were sent."
        )
    return ids


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _matches(offered: str, secret: str) -> bool:
    """Compare in constant time, so that how long it takes gives nothing away."""
    return hmac.compare_digest(offered.encode(), secret.encode())
