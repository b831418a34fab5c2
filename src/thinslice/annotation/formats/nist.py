"""NIST's formats for speech: RTTM says who speaks when, and STM what they say."""

from collections.abc import Callable
from pathlib import Path

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import recording_name
from thinslice.annotation.records import Annotation, Contents
from thinslice.core.tables import Row, RowFaults, read_text

RTTM_FIELDS = ("type", "file", "channel", "start", "duration", "word", "subtype", "speaker")
STM_FIELDS = ("file", "channel", "speaker", "start", "end")
RTTM_SAMPLE = "SPEAKER call 1 6.69 0.43 <NA> <NA> Diane <NA> <NA>"
STM_SAMPLE = "call 1 Diane 6.69 7.12 Hello?"
NOT_SPEECH = ("ignore_time_segment_in_scoring", "inter_segment_gap", "excluded_region")
"""What an STM line has in place of words or a speaker, where it only marks a stretch to skip."""


def read_rttm(path: Path) -> Contents:
    """The speakers' turns, which have no text. Lines of other types say nothing of turns."""
    return _read(path, _turn)


def read_stm(path: Path) -> Contents:
    """The utterances, each on its speaker's tier."""
    return _read(path, _utterance)


def _read(path: Path, parse: Callable[[int, list[str]], Annotation | None]) -> Contents:
    annotations = []
    with RowFaults(path) as faults:
        for number, line in enumerate(read_text(path, max_bytes=MAX_BYTES).split("\n"), 1):
            fields = line.split()
            if fields and not fields[0].startswith(";;"):
                with faults.at(f"line {number}"):
                    if annotation := parse(number, fields):
                        annotations.append(annotation)
    return Contents(annotations=annotations)


def _turn(number: int, fields: list[str]) -> Annotation | None:
    if len(fields) < len(RTTM_FIELDS):
        raise ValueError(f"it has too few fields; write it like {RTTM_SAMPLE}")
    row = Row(number, dict(zip(RTTM_FIELDS, fields, strict=False)))
    if row["type"].upper() != "SPEAKER":
        return None
    start = _time(row, "start")
    return _annotation(row, start, round(start + _time(row, "duration"), 6), "")


def _utterance(number: int, fields: list[str]) -> Annotation | None:
    if len(fields) < len(STM_FIELDS):
        raise ValueError(f"it has too few fields; write it like {STM_SAMPLE}")
    row = Row(number, dict(zip(STM_FIELDS, fields, strict=False)))
    words = fields[len(STM_FIELDS) :]
    if words and words[0].startswith("<") and words[0].endswith(">"):  # <o,f0,female>
        del words[0]
    text = " ".join(words)
    if text.casefold() in NOT_SPEECH or row["speaker"].casefold() in NOT_SPEECH:
        return None
    return _annotation(row, _time(row, "start"), _time(row, "end"), text)


def _time(row: Row, field: str) -> float:
    seconds = row.seconds(field)
    if seconds is None:
        raise ValueError(f"{field} is {row[field]!r}; it must be a number of seconds")
    return seconds


def _annotation(row: Row, start: float, end: float, text: str) -> Annotation:
    return Annotation(
        recording=recording_name(row["file"]),
        tier=row["speaker"],
        participant=row["speaker"],
        start=start,
        end=end,
        text=text,
        place=f"line {row.number}",
    )
