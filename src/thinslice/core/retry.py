"""The one retry layer, for downloads and for requests to models."""

import email.utils
import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from thinslice.core.console import log
from thinslice.core.errors import ThinsliceError

MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 600

Result = TypeVar("Result")


class TransientError(ThinsliceError):
    """A failure that may pass."""

    def __init__(
        self, message: str, *, retry_after: str | None = None, made_progress: bool = False
    ) -> None:
        super().__init__(message)
        self.wait_seconds = _seconds(retry_after)
        self.made_progress = made_progress


@dataclass(frozen=True, slots=True)
class Retries:
    count: int = 5
    first_wait_seconds: float = 0.5

    def call(self, attempt: Callable[[], Result], cancel: threading.Event | None = None) -> Result:
        """Repeat with doubling waits, or as long as the server asks. Raises the last error."""
        failures = 0
        while True:
            try:
                return attempt()
            except TransientError as error:
                failures = 1 if error.made_progress else failures + 1
                if failures > self.count or error.wait_seconds > MAX_RETRY_AFTER_SECONDS:
                    raise
                backoff = min(self.first_wait_seconds * 2 ** (failures - 1), MAX_BACKOFF_SECONDS)
                # Jitter keeps concurrent requests from all coming back at once.
                wait = max(error.wait_seconds, backoff * random.uniform(0.5, 1))
                (log.info if wait > 10 else log.debug)(f"{error} Trying again in {wait:.0f} s.")
                if (cancel or threading.Event()).wait(wait):
                    raise


def is_transient(status: int) -> bool:
    return status in (408, 409, 425, 429) or (status >= 500 and status != 501)


def _seconds(retry_after: str | None) -> float:
    """Retry-After is a number of seconds or a date."""
    if not retry_after:
        return 0.0
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        date = email.utils.parsedate_tz(retry_after)
        return max(0.0, email.utils.mktime_tz(date) - time.time()) if date else 0.0
