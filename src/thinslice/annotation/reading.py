"""The table of annotation formats, and the one function that reads a file in any of them."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from thinslice.annotation.formats import (
    MAX_BYTES,
    boris,
    chat,
    datavyu,
    elan,
    elan_text,
    nist,
    plain,
    subtitles,
    textgrid,
    whisper,
)
from thinslice.annotation.records import Annotation, AnnotationFile, Contents, Tier
from thinslice.core.errors import InputError, bulleted
from thinslice.core.files import located
from thinslice.core.tables import SUFFIXES as TABLE_SUFFIXES
from thinslice.core.tables import read_text
from thinslice.core.tables.reader import opening_rows
from thinslice.core.tables.text import check_size


@dataclass(frozen=True, slots=True)
class Format:
    """One kind of annotation file."""

    name: str
    """What people call it."""
    read: Callable[[Path], Contents]
    """Its reader."""
    suffix: str = ""
    """The ending of its files, if it has one of its own."""
    fits: Callable[[Sequence[str]], bool] | None = None
    """For a table, whether a row near its top is a header of this kind."""
    opens: Callable[[str], bool] | None = None
    """For lines of text without a header, whether a file's text starts as this kind does."""


PLAIN_TABLE = Format("table", plain.read, fits=plain.is_header)
FORMATS = (
    Format("ELAN", elan.read, ".eaf"),
    Format("TextGrid", textgrid.read, ".textgrid"),
    Format("CHAT", chat.read, ".cha"),
    Format("WebVTT", subtitles.read_webvtt, ".vtt"),
    Format("SRT", subtitles.read_srt, ".srt"),
    Format("Whisper JSON", whisper.read, ".json"),
    Format("RTTM", nist.read_rttm, ".rttm"),
    Format("STM", nist.read_stm, ".stm"),
    Format("Datavyu", datavyu.read_project, ".opf"),
    # Tables, from the most particular to the plainest.
    Format("Datavyu", datavyu.read_export, fits=datavyu.is_export_header),
    Format("BORIS", boris.read, fits=boris.is_header),
    PLAIN_TABLE,
    Format("Datavyu", datavyu.read_saved_csv, opens=datavyu.opens_a_database),
    Format("ELAN text", elan_text.read, opens=elan_text.opens_an_export),
)
TIMED_SUFFIXES = (*(kind.suffix for kind in FORMATS if kind.suffix), *TABLE_SUFFIXES)
"""The endings that no plain text has, in lower case."""
SUFFIXES = (*TIMED_SUFFIXES, ".txt")
"""Every ending that an annotation file may have, in lower case."""


def read_annotations(path: str | os.PathLike[str]) -> AnnotationFile:
    """The tiers and annotations of a file in any of the formats, with times in seconds."""
    path = located(Path(path))
    if path.suffix.casefold() not in SUFFIXES:
        raise InputError(
            f"{path} is not a kind of annotation file that can be read. "
            f"Give one that ends in {', '.join(SUFFIXES)}."
        )
    check_size(path, MAX_BYTES)
    # A table of no known kind goes to the plain reader, which says what columns it lacks.
    kind = format_of(path) or PLAIN_TABLE
    contents = kind.read(path)
    check_times(path, contents.annotations)
    tiers = dict.fromkeys([*contents.tiers, *map(tier_of, contents.annotations)])
    return AnnotationFile(
        path=path, format=kind.name, tiers=tuple(tiers), annotations=tuple(contents.annotations)
    )


def is_annotation_file(path: Path) -> bool:
    """Whether a file holds timed annotations: by its ending, and for a table by its columns."""
    if path.suffix.casefold() not in SUFFIXES:
        return False
    try:
        return format_of(path) is not None
    except InputError:
        return False  # Whatever reads it as another kind of table will say what is wrong.


def tier_of(annotation: Annotation) -> Tier:
    """The tier that an annotation is on. It equals the one in its file's `tiers`."""
    return Tier(
        recording=annotation.recording,
        name=annotation.tier,
        participant=annotation.participant,
        coder=annotation.coder,
        media=annotation.media,
    )


def format_of(path: Path) -> Format | None:
    """The format of a file, by its ending or else its first rows. None if it has no known one."""
    suffix = path.suffix.casefold()
    if suffix != ".json" or whisper.is_transcript(path):  # Other JSON may be a table.
        for kind in FORMATS:
            if kind.suffix == suffix:
                return kind
    rows = opening_rows(path)
    for kind in FORMATS:
        if kind.fits and any(map(kind.fits, rows)):
            return kind
    if suffix in (".parquet", ".xlsx"):
        return None
    text = read_text(path, max_bytes=MAX_BYTES)
    return next((kind for kind in FORMATS if kind.opens and kind.opens(text)), None)


def check_times(path: Path, annotations: Sequence[Annotation]) -> None:
    """Refuse annotations that start before 0, end before they start, or never end."""
    faults = []
    for annotation in annotations:
        start, end = annotation.start, annotation.end
        if not all(0 <= time < math.inf for time in (start, end) if time is not None):
            faults.append(f"{annotation.place}: {start} to {end} s; times must be 0 or more")
        elif start is not None and end is not None and end < start:
            faults.append(
                f"{annotation.place}: it ends at {end:.10g} s, before it starts at {start:.10g} s; "
                "correct one"
            )
    if faults:
        raise InputError(bulleted(f"{path} has times to correct:", faults))
