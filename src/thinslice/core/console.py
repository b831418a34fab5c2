"""Notices and progress, on stderr."""

import contextlib
import logging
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

log = logging.getLogger("thinslice")
stderr = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


def printable(text: str) -> str:
    """Users' text with control characters spelled out, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


@contextlib.contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Give a function that advances a bar. Without a terminal, it logs a line now and then."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        TextColumn("remaining"),
        console=stderr,
        disable=not stderr.is_terminal,
        # Answers come in bursts, a clip at a time, so a short window makes the estimate jump.
        speed_estimate_period=1800,
    )
    task = bar.add_task(label, total=total, completed=done)
    started = logged = last_step = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal logged, last_step
        before, now = int(bar.tasks[0].completed), time.monotonic()
        bar.advance(task, steps)
        is_due = now - logged > LOG_EVERY_SECONDS and before > done
        if not stderr.is_terminal and (is_due or before + steps == total):
            # This step may be the first of a burst, so the pace is that up to the last one.
            pace = (last_step - started) / max(before - done, 1)
            left = max(0, pace * (total - before) - (now - last_step)) * (before + steps < total)
            logged, clock = now, timedelta(seconds=round(left))
            log.info(f"{label}: {before + steps}/{total}, {clock} remaining")
        last_step = now

    with bar:
        bar.advance(task, 0)
        yield advance


@contextlib.contextmanager
def download_progress(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Give a function that takes the bytes so far and the total."""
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
