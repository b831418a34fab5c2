"""CHAT transcripts, as CHILDES and the rest of TalkBank keep them."""

import re
import warnings
from pathlib import Path

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import named_after, recording_name
from thinslice.annotation.records import Annotation, Contents, Tier
from thinslice.core.errors import InputError
from thinslice.core.tables import read_text

# pylangacq gives only an utterance's first bullet, and none in the older form.
BULLET = re.compile(
    r"""
    \x15 (?: %\w+:"[^"\x15]*"_ )?           # %mov:"visit"_ in older files
    (\d{1,12}) _ (\d{1,12}) -? \x15         # 1000_2500, in milliseconds
    """,
    re.VERBOSE,
)
READABLE = [
    (re.compile(r"&=(\S+)"), r"[\1]"),  # &=laughs
    (re.compile(r"\b(?:xxx|yyy)\b"), "[unintelligible]"),
    (re.compile(r"\bwww\b(?!\.\w)"), "[not transcribed]"),
    (re.compile(r"(?<!\S)\+\.\.[.?]"), "..."),  # Trailing off
    (re.compile(r'(?<!\S)\+[/"!.]*([.?])'), r"\1"),  # +/. and other ends of an utterance
    (re.compile(r"(?<=\w)[_+](?=\w)"), " "),  # Santa_Claus, ice+cream
    (re.compile(r"(?<=[^\W\d]):+"), ""),  # A drawn-out no::
    (re.compile("[„‡]"), ","),  # Before a tag question, and after a name that is called
    (re.compile(r" (?=[,.?!])"), ""),
    (re.compile(r"^[.?!]$"), ""),  # An action without words
]
"""CHAT's marks that pylangacq leaves among the audible words, and what a reader sees instead."""


def read(path: Path) -> Contents:
    """The utterances, each on its speaker's tier. Lines such as `%spa` are their `codes`."""
    import pylangacq

    text = read_text(path, max_bytes=MAX_BYTES)
    # Strict reading refuses a file that was renamed, or whose grammar lines are out of step.
    with warnings.catch_warnings(action="ignore"):
        document = pylangacq.CHAT.from_strs(
            [text], parallel=False, strict=False, mor_tier=None, gra_tier=None
        )
    headers = document.headers()[0]
    utterances = [utterance for utterance in document.utterances() if utterance.participant]
    if not utterances and not headers.participants:
        raise InputError(f"{path} is not CHAT: it has no @Participants, and no line like *CHI:.")
    media = (headers.media or {}).get("filename") or ""
    recording = recording_name(media) or named_after(path)
    coder = headers.transcriber or ""

    annotations = []
    for number, utterance in enumerate(utterances, 1):
        speaker = str(utterance.participant)
        lines = dict(utterance.tiers or {})
        bullets = BULLET.findall(lines.pop(speaker, ""))
        annotation = Annotation(
            recording=recording,
            tier=speaker,
            participant=speaker,
            coder=coder,
            start=int(bullets[0][0]) / 1000 if bullets else None,
            end=int(bullets[-1][1]) / 1000 if bullets else None,
            text=_readable(utterance.audible or ""),
            codes=dict(sorted(lines.items())),
            media=media,
            place=f"utterance {number}",
        )
        annotations.append(annotation)
    tiers = [
        Tier(recording=recording, name=code, participant=code, coder=coder, media=media)
        for code in (participant.code for participant in headers.participants)
    ]
    return Contents(annotations=annotations, tiers=tiers)


def _readable(audible: str) -> str:
    for mark, replacement in READABLE:
        audible = mark.sub(replacement, audible)
    return audible.strip()
