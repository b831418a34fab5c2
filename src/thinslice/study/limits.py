"""Bounds on how much, and how often, a browser may send."""

import json
import time
from collections import OrderedDict
from typing import Any

from fastapi import Request

from thinslice.study.raters import RefusedError

MAX_BODY_BYTES = 8192
MAX_SENDERS = 50_000


class RateLimit:
    """A token bucket for each sender."""

    def __init__(self, a_second: float, burst: float) -> None:
        self._rate, self._burst = a_second, max(1, burst)
        self._buckets: OrderedDict[object, tuple[float, float]] = OrderedDict()

    def spend(self, sender: object) -> None:
        now = time.monotonic()
        left, then = self._buckets.pop(sender, (self._burst, now))
        left = min(self._burst, left + (now - then) * self._rate)
        self._buckets[sender] = left - (left >= 1), now
        if len(self._buckets) > MAX_SENDERS:
            self._buckets.popitem(last=False)
        if left < 1:
            raise RefusedError(429, "There are too many requests. Wait a moment.")


async def json_object(request: Request) -> dict[str, Any]:
    """Another site's form cannot send this type, which keeps it from acting as the rater."""
    if request.headers.get("content-type", "").partition(";")[0] != "application/json":
        raise RefusedError(415, "The request must be JSON.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY_BYTES:
            raise RefusedError(413, f"A request may have {MAX_BODY_BYTES:,} bytes at most.")
    try:
        if isinstance(content := json.loads(body), dict):
            return content
    except (ValueError, RecursionError):
        pass
    raise RefusedError(422, "The request must be a JSON object.")
