"""ELAN's tab-delimited export, in its default form without a header.

A row is a tier, its participant, the start, end and duration, each in one or more notations, the
text, and perhaps the file that it is from. The form with a column for each tier is a plain table.
"""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents
from thinslice.core.tables import Row, RowFaults, read_text

MILLISECONDS = re.compile(r"\d+")
NOTATIONS = (re.compile(r"\d\d:\d\d:\d\d\.\d{3}"), re.compile(r"\d+\.\d+"), MILLISECONDS)
ANY_TIME = re.compile(r"[\d:.]+")
FIRST_TIME = 2
"""The column of the start, after the tier and the participant."""


def is_row(cells: Sequence[str]) -> bool:
    """Whether a row has a tier, a participant, a start and an end, and then a text."""
    cells, _ = _without_file(cells)
    times = cells[FIRST_TIME:-1]
    return len(times) >= 2 and all(map(ANY_TIME.fullmatch, times)) and bool(_notation(times))


def read(path: Path) -> Contents:
    """The annotations. Lines that start with # describe the media."""
    annotations = []
    with RowFaults(path) as faults:
        for number, line in enumerate(read_text(path, max_bytes=MAX_BYTES).split("\n"), 1):
            if line.strip() and not line.startswith(("#", '"#')):
                with faults.at(f"line {number}"):
                    annotations.append(_annotation(path, number, line.split("\t")))
    return Contents(annotations=annotations)


def _annotation(path: Path, number: int, cells: Sequence[str]) -> Annotation:
    if not is_row(cells):
        raise ValueError("it needs a tier, a participant, a start, an end and a text, between tabs")
    (tier, participant, *times, text), file = _without_file(cells)
    [notation, *_] = _notation(times)
    start, end, *_ = filter(notation.fullmatch, times)
    row = Row(number, {"start": start, "end": end})
    per_second = 1000 if notation is MILLISECONDS else 1
    return Annotation(
        recording=named_after(Path(PureWindowsPath(file).name) if file else path),
        tier=tier.strip(),
        participant=participant.strip(),
        start=(row.seconds("start") or 0) / per_second,
        end=(row.seconds("end") or 0) / per_second,
        text=text.strip(),
        place=f"line {number}",
    )


def _without_file(cells: Sequence[str]) -> tuple[list[str], str]:
    """The cells up to the text, and the file's name or path if that follows."""
    kept = list(cells)
    file = ""
    while kept and kept[-1].casefold().endswith(".eaf"):
        file = kept.pop()
    return kept, file


def _notation(times: Sequence[str]) -> list[re.Pattern[str]]:
    """The notations in which there is both a start and an end."""
    return [form for form in NOTATIONS if sum(bool(form.fullmatch(time)) for time in times) >= 2]
