"""Bounds on how much, and how often, a browser may send."""

import json
import time
from collections import OrderedDict
from typing import Any, NamedTuple

from fastapi import Request

from thinslice.study.refusal import RefusedError

MAX_BODY_BYTES = 8192
MAX_SENDERS = 50_000
TOO_MANY = "There are too many requests just now. Wait a moment, and keep this page open."


class _Bucket(NamedTuple):
    """How many requests a sender had left, and when that was."""

    left: float
    counted_at: float


class RateLimit:
    """Lets each sender make `burst` requests at once, and regain `a_second` of them a second."""

    def __init__(self, a_second: float, burst: float) -> None:
        self._rate = a_second
        self._burst = max(1, burst)
        self._buckets: OrderedDict[object, _Bucket] = OrderedDict()

    def spend(self, sender: object) -> None:
        """Count one request. Refuses it if the sender has none left."""
        now = time.monotonic()
        bucket = self._buckets.pop(sender, _Bucket(self._burst, now))
        left = min(self._burst, bucket.left + (now - bucket.counted_at) * self._rate)
        is_allowed = left >= 1
        self._buckets[sender] = _Bucket(left - 1 if is_allowed else left, now)
        if len(self._buckets) > MAX_SENDERS:
            self._buckets.popitem(last=False)  # The sender who has been quiet for longest.
        if not is_allowed:
            raise RefusedError(429, TOO_MANY)


async def json_object(request: Request, text_bytes: int = 0) -> dict[str, Any]:
    """The request's body. Refuses all but a small JSON object, with `text_bytes` for free text."""
    # Another site's form cannot send this type, which keeps it from acting as the rater.
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise RefusedError(415, "The request must be JSON.")
    body, most = b"", MAX_BODY_BYTES + text_bytes
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise RefusedError(413, f"A request may have {most:,} bytes at most.")
    try:
        content = json.loads(body)
    except (ValueError, RecursionError):
        content = None
    if not isinstance(content, dict):
        raise RefusedError(422, "The request must be a JSON object.")
    return content
