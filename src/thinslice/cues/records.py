"""A conversation as it is measured, whatever it was read from, and what is measured in it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self


class Utterance(NamedTuple):
    """One stretch of one person's talk: a row of a table, an annotation or a detected turn."""

    start: float
    """Seconds from the start of the recording. In talk without times, 0."""
    end: float
    """Seconds from the start of the recording. In talk without times, 0."""
    speaker: int
    """0 or 1."""
    words: float | None = None
    """How many words it has, if that is known."""


@dataclass(frozen=True, slots=True)
class Talk:
    """Who speaks when."""

    utterances: Sequence[Utterance]
    """Both people's, in the order of the transcript, or else of time."""
    is_timed: bool = True
    """False for a plain transcript, which gives only the order and the words."""


@dataclass(frozen=True, slots=True)
class Stretch:
    """The part of a recording that is measured."""

    start: float
    """Seconds from the start of the recording."""
    end: float
    """Seconds from the start of the recording."""

    @property
    def seconds(self) -> float:
        """Its length."""
        return self.end - self.start


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    """One dyad's source."""

    id: str
    """Its `dyad_id`."""
    people: tuple[str, ...] = ()
    """The ids of those who take part. Empty if the source has only labels, such as `Speaker 1`."""
    talk: Talk | None = None
    """Its turns and words, if they could be had."""
    whole: Stretch | None = None
    """All of it: a recording from 0 to its end, or else from the first word to the last.

    None if it has no times.
    """
    no_talk: str = ""
    """Why `talk` is None, or why it has no times."""
    transcript: Talk | None = None
    """The words of the whole, without times, where `talk` was detected in sound and has none."""
    sound: tuple[Path, ...] = ()
    """The files with its sound."""
    video: tuple[Path, ...] = ()
    """The files with its pictures."""

    def opening(self, seconds: float | None) -> Stretch | None:
        """Its first `seconds`. All of it if it is shorter, or if `seconds` is None."""
        if self.whole is None or seconds is None:
            return self.whole
        return Stretch(self.whole.start, min(self.whole.start + seconds, self.whole.end))


@dataclass(frozen=True, slots=True)
class Measured:
    """Some cues of one stretch of a conversation. Each has a value or a reason."""

    values: Mapping[str, float] = field(default_factory=dict)
    """The cues that could be measured, by name."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    """Why each of the others is blank, as a phrase: `the source has no sound`."""

    @classmethod
    def blank(cls, names: Iterable[str], reason: str) -> Self:
        """These cues, all blank for one reason."""
        return cls({}, dict.fromkeys(names, reason))

    def __or__(self, other: "Measured") -> "Measured":
        """The cues of both. Where both have one, `other` has the say."""
        values = {name: value for name, value in self.values.items() if name not in other.reasons}
        reasons = {name: why for name, why in self.reasons.items() if name not in other.values}
        return Measured({**values, **other.values}, {**reasons, **other.reasons})
