"""Notices and progress, on stderr."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
    TransferSpeedColumn,
)

LOG_EVERY_SECONDS = 15
ONCE = {"once": True}
"""As a notice's `extra`, has a command show it only the first time that it comes."""

log = logging.getLogger("thinslice")
stderr = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(
        character if character.isprintable() or character == "\n" else repr(character)[1:-1]
        for character in text
    )


class _ProgressLog:
    """Stands in for a bar where there is no terminal, as in a batch job's log."""

    def __init__(self, label: str, total: int, done: int, note: Callable[[], str]) -> None:
        self._lock = threading.Lock()
        self._label = label
        self._note = note
        self._total = total
        self._done_at_start = self._done = done
        self._started = self._last_logged = self._last_step = time.monotonic()

    def advance(self, steps: int) -> None:
        with self._lock:  # Threads share a bar.
            self._advance(steps, time.monotonic())

    def _advance(self, steps: int, now: float) -> None:
        done = self._done + steps
        has_a_pace = self._done > self._done_at_start
        if done == self._total or (has_a_pace and now - self._last_logged > LOG_EVERY_SECONDS):
            seconds_left = self._seconds_left(now) if done < self._total else 0
            clock = timedelta(seconds=round(seconds_left))
            parts = f"{done}/{self._total}", f"{clock} remaining", self._note()
            log.info(f"{self._label}: {', '.join(filter(None, parts))}")
            self._last_logged = now
        self._done = done
        self._last_step = now

    def _seconds_left(self, now: float) -> float:
        # This step may be the first of a burst, so the pace is that up to the last one.
        pace = (self._last_step - self._started) / (self._done - self._done_at_start)
        return max(0, pace * (self._total - self._done) - (now - self._last_step))


@contextlib.contextmanager
def progress(
    label: str, total: int, done: int = 0, note: Callable[[], str] = str
) -> Iterator[Callable[[int], None]]:
    """Give a function that advances a bar. Without a terminal, it logs a line now and then.

    `note` gives a few words to show at its end, such as the money spent.
    """
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("remaining  {task.fields[note]}", markup=False),
        console=stderr,
        disable=not stderr.is_terminal,
        # Answers come in bursts, a clip at a time, so a short window makes the estimate jump.
        speed_estimate_period=1800,
    )
    task = bar.add_task(label, total=total, completed=done, note=note())
    progress_log = _ProgressLog(label, total, done, note)

    def advance(steps: int) -> None:
        bar.advance(task, steps)
        bar.update(task, note=note())
        if not stderr.is_terminal:
            progress_log.advance(steps)

    with bar:
        bar.advance(task, 0)
        yield advance


@contextlib.contextmanager
def download_progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a function that shows a download's bytes so far and its total, on a terminal only."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        DownloadColumn(),
        TransferSpeedColumn(),
        TimeRemainingColumn(),
        console=stderr,
        disable=not stderr.is_terminal,
        transient=True,
    )
    task = bar.add_task(printable(label), total=None)
    with bar:
        yield lambda done, total: bar.update(task, completed=done, total=total)
