"""An annotation file as a transcript: which of it is speech, and what is said when."""

import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple, Self

from thinslice.annotation.formats import SPEECH
from thinslice.annotation.reading import tier_of
from thinslice.annotation.records import Annotation, AnnotationFile, Tier, Word
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless

UTTERANCE_TIER = re.compile(
    r"""
    (?<![a-z])                          # The tx of tx@Ann, but not the text of context
    ( speech | transcri[a-z]+ | utterances? | sentences? | phrases? | te?xt? | ort(ho[a-z]*)? )
    (?![a-z])
    """,
    re.VERBOSE,
)
WORD_TIER = re.compile(r"(?<![a-z])words?(?![a-z])")
LEAST_OVERLAP_SECONDS = 0.25
"""Transcribers' times are loose, so an utterance that only grazes a clip is not heard in it."""


class _Placed(NamedTuple):
    """An utterance, and when it is said. One without a time lies between its timed neighbours."""

    start: float
    end: float
    utterance: Annotation

    @property
    def is_timed(self) -> bool:
        return self.utterance.start is not None and self.utterance.end is not None


class Excerpt(NamedTuple):
    """What is said in a part of a recording."""

    text: str
    """A line for each turn, which starts with the speaker where the file names one."""
    unplaced: int
    """How many utterances are left out because they have no time, and may lie outside it."""


@dataclass(frozen=True, slots=True)
class Transcript:
    """The utterances of one recording."""

    tiers: tuple[Tier, ...]
    """The tiers that they are on."""
    placed: tuple[_Placed, ...]
    """The utterances that have words, in order of time."""

    @classmethod
    def of(cls, file: AnnotationFile, names: Collection[str], *, by_name: bool = False) -> Self:
        """The speech of one recording in a file, which `recording_among` chooses."""
        recording = recording_among(file, names, by_name=by_name)
        tiers = speech_tiers([tier for tier in file.tiers if tier.recording == recording])
        chosen = set(tiers)
        utterances = [one for one in file.annotations if tier_of(one) in chosen and one.text]
        if file.annotations and not utterances:
            raise InputError(f"{file.path} has times, but no words. Give a transcript.")
        return cls(tuple(tiers), tuple(sorted(_placed(utterances), key=lambda one: one.start)))

    @property
    def has_times(self) -> bool:
        """Whether it can be cut, which an empty one can."""
        return not self.placed or any(placed.is_timed for placed in self.placed)

    def excerpt(self, start: float = 0, end: float = math.inf) -> Excerpt:
        """What is said between two times, in seconds; by default all of it."""
        lines = []
        unplaced = 0
        for placed in self.placed:
            if start <= placed.start and placed.end <= end and placed.start < end:
                words = placed.utterance.text
            elif placed.end <= start or end <= placed.start:
                continue
            elif placed.is_timed:
                words = _part_heard(placed, start, end)
            else:
                unplaced += 1
                continue
            if words:
                lines.append((self._speaker(placed.utterance), " ".join(words.split())))
        turns = []
        for speaker, turn in groupby(lines, key=lambda line: line[0]):
            words = " ".join(words for _, words in turn)
            turns.append(f"{speaker}: {words}" if speaker else words)
        return Excerpt("\n".join(turns), unplaced)

    def _speaker(self, utterance: Annotation) -> str:
        """Its participant. Failing that, a tier among several is a speaker's."""
        is_speakers_tier = len(self.tiers) > 1 and utterance.tier != SPEECH
        return utterance.participant or (utterance.tier if is_speakers_tier else "")


def recording_among(file: AnnotationFile, names: Collection[str], *, by_name: bool = False) -> str:
    """The recording with one of the names. A file's only one needs none, unless `by_name`."""
    recordings = list(dict.fromkeys(tier.recording for tier in file.tiers))
    if len(recordings) <= 1 and not by_name:
        return "".join(recordings)
    for name in names:
        alike = [recording for recording in recordings if caseless(recording) == caseless(name)]
        if name in alike or len(alike) == 1:
            return name if name in alike else alike[0]
    raise InputError(
        f"{file.path} covers {abridged(recordings)}, and not {next(iter(names))}. "
        "Name the recording as its video is named, or give each its own file."
    )


def speech_tiers(tiers: Sequence[Tier]) -> list[Tier]:
    """The tiers that hold what is said, so that codes and glosses stay out of a transcript.

    They are those named for a speaker or for speech; or for words; or else the independent ones.
    """
    free_text = [tier for tier in tiers if tier.may_be_speech]
    chosen = [
        tier
        for tier in free_text
        if tier.name == tier.participant or UTTERANCE_TIER.search(tier.name.casefold())
    ]
    chosen = chosen or [tier for tier in free_text if WORD_TIER.search(tier.name.casefold())]
    chosen = chosen or [tier for tier in free_text if not tier.parent]
    names = {tier.name for tier in chosen}
    return [tier for tier in chosen if not tier.parent or tier.parent not in names]


def _placed(utterances: Sequence[Annotation]) -> Iterator[_Placed]:
    last_start = last_end = 0.0
    untimed: list[Annotation] = []
    for utterance in utterances:
        if utterance.start is None or utterance.end is None:
            untimed.append(utterance)
            continue
        # Neighbours that overlap leave no gap, and only the order of the three is known.
        gap_start = max(last_start, min(last_end, utterance.start))
        yield from (_Placed(gap_start, max(gap_start, utterance.start), one) for one in untimed)
        yield _Placed(utterance.start, utterance.end, utterance)
        last_start, last_end, untimed = utterance.start, utterance.end, []
    for one in untimed:
        yield _Placed(last_end if one.start is None else one.start, math.inf, one)


def _part_heard(placed: _Placed, start: float, end: float) -> str:
    """Of an utterance across a clip's edge: its words inside if they have times, or else all."""
    if placed.utterance.words:
        inside = [word for word in placed.utterance.words if start <= _middle(word) < end]
        return " ".join(word.text for word in inside)
    overlap = min(placed.end, end) - max(placed.start, start)
    enough = min(LEAST_OVERLAP_SECONDS, (placed.end - placed.start) / 2, (end - start) / 2)
    return placed.utterance.text if overlap >= enough else ""


def _middle(word: Word) -> float:
    return (word.start + word.end) / 2
