"""The JSON of Whisper, WhisperX, whisper.cpp and transformers' speech pipeline."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from thinslice.annotation.formats import MAX_BYTES, SPEECH
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents, Word
from thinslice.core.errors import InputError
from thinslice.core.tables import RowFaults, read_text

LISTS_OF_SEGMENTS = ("segments", "transcription", "chunks", "metadata:transcript")
"""Where Whisper and WhisperX, whisper.cpp, transformers and Seamless Interaction put them."""
NAMES_A_LIST = re.compile(rf'"(?:{"|".join(LISTS_OF_SEGMENTS)})"\s*:\s*\[')


def is_transcript(path: Path) -> bool:
    """Whether a JSON file has a list of segments, where another may be a table of rows."""
    return NAMES_A_LIST.search(read_text(path, max_bytes=MAX_BYTES)) is not None


def read(path: Path) -> Contents:
    """The segments, each on its speaker's tier, with their words' times if they have any."""
    try:
        document = json.loads(read_text(path, max_bytes=MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}). Make it again.") from None
    for key in LISTS_OF_SEGMENTS:
        if isinstance(document, dict) and isinstance(document.get(key), list):
            return Contents(annotations=utterances(path, document[key]))
    raise InputError(f"{path} has no list of segments at its top level, as Whisper's JSON has.")


def utterances(path: Path, segments: Sequence[Any]) -> list[Annotation]:
    """A file's segments as annotations. Refused, with all their faults, if any is malformed."""
    annotations = []
    with RowFaults(path) as faults:
        for number, segment in enumerate(segments, 1):
            place = f"segment {number}"
            with faults.at(place):
                try:
                    annotations.append(_utterance(segment, named_after(path), place))
                except (LookupError, TypeError, AttributeError, OverflowError):
                    raise ValueError("it needs start and end in seconds, and text") from None
    return annotations


def _utterance(segment: Mapping[str, Any], recording: str, place: str) -> Annotation:
    start, end = _times(segment)
    speaker = "" if segment.get("speaker") is None else str(segment["speaker"])
    words = tuple(_words(segment.get("words") or []))
    text = segment.get("text") or segment.get("transcript") or ""
    return Annotation(
        recording=recording,
        tier=speaker or SPEECH,
        participant=speaker,
        start=start,
        end=end,
        text=text.strip() or " ".join(word.text for word in words),
        words=words,
        place=place,
    )


def _times(segment: Mapping[str, Any]) -> tuple[float | None, float | None]:
    if "offsets" in segment:  # whisper.cpp
        times = (segment["offsets"]["from"] / 1000, segment["offsets"]["to"] / 1000)
    elif "timestamp" in segment:  # transformers
        times = segment["timestamp"]
    elif "words" in segment:
        times = (segment.get("start"), segment.get("end"))
    else:
        times = (segment["start"], segment["end"])
    # Voice detectors pad speech, which can put its start before the recording's.
    start, end = (None if time is None else max(float(time), 0.0) for time in times)
    return start, end


def _words(words: Sequence[Mapping[str, Any]]) -> Iterator[Word]:
    """All of the words, if any has a time."""
    starts = [word["start"] for word in words if word.get("start") is not None]
    if not starts:
        return
    start = float(starts[0])
    for word in words:
        # Numerals are not aligned, and keep their place after the word before.
        if word.get("start") is not None:
            start = float(word["start"])
        text = word["word"] if "word" in word else word["text"]
        yield Word(start, float(word.get("end") or start), str(text).strip())
