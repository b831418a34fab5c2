"""ELAN's tab-delimited export, in its default form without a header.

A row has a tier, perhaps its participant, the start, end and duration in one or more notations,
the text, and perhaps its file. The form with a column for each tier is a plain table.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents
from thinslice.core.tables import RowFaults, read_text
from thinslice.core.tables.rows import clock_seconds

CLOCK = re.compile(r"\d\d:[0-5]\d:[0-5]\d\.\d{3}")
SECONDS = re.compile(r"\d{1,9}\.\d{1,9}")
MILLISECONDS = re.compile(r"\d{1,12}")
ANY_TIME = re.compile(r"[\d:.]+")
NEEDED = "it needs a tier, a start, an end and a text, with tabs between them"


def opens_an_export(text: str) -> bool:
    """Whether a text's first row is an annotation."""
    try:
        _annotation(Path(), *next(_rows(text)))
    except (StopIteration, ValueError):
        return False
    return True


def read(path: Path) -> Contents:
    """The annotations."""
    annotations = []
    with RowFaults(path) as faults:
        for number, cells in _rows(read_text(path, max_bytes=MAX_BYTES)):
            with faults.at(f"line {number}"):
                annotations.append(_annotation(path, number, cells))
    return Contents(annotations=annotations)


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line and cells. Lines that start with # describe the media."""
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip() and not line.startswith(("#", '"#')):
            yield number, [cell.strip() for cell in line.split("\t")]


def _annotation(path: Path, number: int, cells: list[str]) -> Annotation:
    while cells and cells[-1].casefold().endswith(".eaf"):  # Its file's name, and its path.
        path = Path(PureWindowsPath(cells.pop()).name)
    if len(cells) < 4:
        raise ValueError(NEEDED)
    tier, *times, text = cells
    has_participant = not (CLOCK.fullmatch(times[0]) or SECONDS.fullmatch(times[0]))
    participant = times.pop(0) if has_participant else ""
    start, end = _start_and_end(times)
    return Annotation(
        recording=named_after(path),
        tier=tier,
        participant=participant,
        start=start,
        end=end,
        text=text,
        place=f"line {number}",
    )


def _start_and_end(times: Sequence[str]) -> tuple[float, float]:
    """The first two times that are in one notation."""
    if all(map(ANY_TIME.fullmatch, times)):
        in_each_notation = (
            [clock_seconds(time) or 0 for time in times if CLOCK.fullmatch(time)],
            [float(time) for time in times if SECONDS.fullmatch(time)],
            [int(time) / 1000 for time in times if MILLISECONDS.fullmatch(time)],
        )
        for seconds in in_each_notation:
            if len(seconds) >= 2:
                return seconds[0], seconds[1]
    raise ValueError(NEEDED)
