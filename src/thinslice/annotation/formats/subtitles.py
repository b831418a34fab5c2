"""WebVTT and SRT subtitles, with the speakers that Zoom, Teams and WhisperX write into them."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from thinslice.annotation.formats import MAX_BYTES, SPEECH
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.records import Annotation, Contents
from thinslice.core.errors import InputError
from thinslice.core.tables import read_text

TIMING = re.compile(r"^[ \t]*[\d:.,]++[ \t]*-->.*", re.MULTILINE)  # 00:01.000 --> 00:02.500
BEFORE_CUE_NUMBER = re.compile(r"\n(?=\d++ *\n[\d:.,]++[ \t]*-->)")
# Teams has written 0:0:3.5, which pysubs2 reads as SRT and not as WebVTT.
WITHOUT_HOURS = re.compile(r"(?<![\d:])(?=\d{1,2}:\d{1,2}[.,]\d)")
VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")  # <v Ann> or <v.loud Ann>
MARKUP = re.compile(r"</?[a-zA-Z][^<>]*+>|\{\\[^{}]*+\}")  # <i> or {\an8}
WORD_TIME = re.compile(r"<[\d:.]++>")  # <00:00:01.500>
NAMED = re.compile(r"\[?(?P<name>[^:\[\]!?]{1,60}?)\]?: (?P<words>.+)")  # Ann: hi, [S_01]: hi
ASIDE = re.compile(r"\(.*\)")  # The (she/her) after a name


def read_webvtt(path: Path) -> Contents:
    """The cues of a WebVTT file, without its notes, styles and cue names."""
    text = WORD_TIME.sub("", read_text(path, max_bytes=MAX_BYTES))
    if not TIMING.search(text) and not text.lstrip().startswith("WEBVTT"):
        raise InputError(f"{path} is not WebVTT: it has no line like 00:01.000 --> 00:02.500.")
    # pysubs2 would add what lies between two cues to the first, so it gets them laid out as SRT.
    blocks = re.split(r"\n\n+", text)
    cues = [block[timing.start() :] for block in blocks if (timing := TIMING.search(block))]
    return _read_cues(path, "".join(f"{cue}\n\n1\n" for cue in cues))


def read_srt(path: Path) -> Contents:
    """The cues of an SRT file."""
    text = read_text(path, max_bytes=MAX_BYTES)
    if text.strip() and not TIMING.search(text):
        raise InputError(f"{path} is not SRT: it has no line like 00:00:01,000 --> 00:00:02,500.")
    # pysubs2 knows a cue's number by the blank line before it, and takes one from the last cue too.
    cues = BEFORE_CUE_NUMBER.split(re.sub(r"\n\s+", "\n", text).strip())
    return _read_cues(path, "\n\n".join([*cues, "1"]))


def _read_cues(path: Path, text: str) -> Contents:
    import pysubs2

    text = TIMING.sub(lambda timing: WITHOUT_HOURS.sub("00:", timing[0]), text)
    for timing in TIMING.findall(text):
        if len(pysubs2.time.TIMESTAMP.findall(timing)) != 2:
            raise InputError(f"{path}: {timing[:80]!r} needs two times such as 00:00:01.000.")
    cues = pysubs2.SSAFile.from_string(text, format_="srt", keep_html_tags=True)
    annotations = [
        Annotation(
            recording=named_after(path),
            tier=speaker or SPEECH,
            participant=speaker,
            start=cue.start / 1000,
            end=cue.end / 1000,
            text=words,
            place=f"cue {number}",
        )
        for number, cue in enumerate(cues, 1)
        for speaker, words in _voices(cue.text)
    ]
    if not any(annotation.participant for annotation in annotations):
        annotations = list(_with_names_taken_out(annotations))
    return Contents(annotations=annotations)


def _voices(cue: str) -> list[tuple[str, str]]:
    """Each speaker in a cue, by its voice tags, and their words."""
    untagged, *tagged = map(_plain, VOICE.split(cue))
    voices = list(zip(tagged[::2], tagged[1::2], strict=True))
    return [("", untagged), *voices] if untagged or not voices else voices


def _plain(text: str) -> str:
    return " ".join(html.unescape(MARKUP.sub("", text.replace(r"\N", " "))).split())


def _with_names_taken_out(annotations: list[Annotation]) -> Iterator[Annotation]:
    """What stands before a colon is a speaker if it recurs, or is capitalised as names are."""
    matches = [NAMED.fullmatch(annotation.text) for annotation in annotations]
    uses = Counter(match["name"] for match in matches if match)
    for annotation, match in zip(annotations, matches, strict=True):
        if match and (uses[match["name"]] > 1 or _is_capitalised(match["name"])):
            name = match["name"].strip()
            yield replace(annotation, tier=name, participant=name, text=match["words"])
        else:
            yield annotation


def _is_capitalised(name: str) -> bool:
    return not any(word.islower() for word in ASIDE.sub("", name).split())
