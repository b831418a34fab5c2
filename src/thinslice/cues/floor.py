"""Who holds the floor: a conversation's turns, and how one follows another.

Nothing here depends on the order of the utterances, or on which person is speaker 0.
"""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from thinslice.building.dyads.speech_files import Span
from thinslice.building.dyads.turns import (
    LAPSE_SECONDS,
    OVERLAP_SECONDS,
    Turn,
    find_turns,
    joined,
)
from thinslice.cues.records import Utterance

BACKCHANNEL_SECONDS = 1.0
"""The longest that a backchannel lasts. An interruption lasts longer."""
BOTH = 2
"""The speaker of two turns that start and end together."""


class Change(NamedTuple):
    """The floor passing from one person to the other."""

    gap: float
    """Seconds from the end of one turn to the start of the next. An overlap is negative."""
    turn: Turn
    """The turn that takes the floor."""

    @property
    def is_interruption(self) -> bool:
        """Whether a full turn takes the floor well before the other has finished."""
        return self.gap < -OVERLAP_SECONDS and length_of(self.turn) > BACKCHANNEL_SECONDS


@dataclass(frozen=True, slots=True)
class Floor:
    """The timing of two people's talk."""

    spans: tuple[list[Span], list[Span]]
    """When each person speaks, in order and without overlaps."""
    talk: list[Span]
    """When either speaks."""
    turns: list[Turn]
    """Every turn, in order of start."""
    full_turns: list[Turn]
    """The turns that are not backchannels."""
    changes: list[Change]
    """Every change of speaker, in order."""

    @classmethod
    def of(cls, utterances: Sequence[Utterance]) -> Self:
        """Join utterances into turns as the builder of dyads does, and class them."""
        first, second = (
            joined((one.start, one.end) for one in utterances if one.speaker == speaker)
            for speaker in (0, 1)
        )
        turns = find_turns([first, second])
        turns_of = [[turn for turn in turns if turn.speaker == speaker] for speaker in (0, 1)]
        full = [turn for turn in turns if not _is_backchannel(turn, turns_of[1 - turn.speaker])]
        talk = joined([*first, *second])
        return cls((first, second), talk, turns, full, list(_changes(turns)))

    @property
    def silences(self) -> list[float]:
        """The seconds of each stretch between two turns in which neither speaks."""
        return [elapsed(end, start) for (_, end), (start, _) in itertools.pairwise(self.talk)]


def elapsed(start: float, end: float) -> float:
    """Seconds between two times, rounded so that 2.1 to 4.1 is not a little under or over 2."""
    return round(end - start, 6)


def length_of(turn: Turn) -> float:
    """A turn's seconds."""
    return elapsed(turn.start, turn.end)


def _is_backchannel(turn: Turn, partner_turns: Sequence[Turn]) -> bool:
    """Whether a turn is short, and the partner speaks before and after it without a lapse."""
    if length_of(turn) > BACKCHANNEL_SECONDS:
        return False
    begun = bisect.bisect_left(partner_turns, turn.start, key=lambda other: other.start)
    ended = bisect.bisect_right(partner_turns, turn.end, key=lambda other: other.end)
    if begun == 0 or ended == len(partner_turns):
        return False
    pause_before = elapsed(partner_turns[begun - 1].end, turn.start)
    pause_after = elapsed(turn.end, partner_turns[ended].start)
    return max(pause_before, pause_after) <= LAPSE_SECONDS


def _changes(turns: Sequence[Turn]) -> Iterator[Change]:
    for last, following in itertools.pairwise(_holding_the_floor(turns)):
        if last.speaker != following.speaker:
            yield Change(elapsed(last.end, following.start), following)


def _holding_the_floor(turns: Sequence[Turn]) -> list[Turn]:
    """The turns in order, less those that lie wholly within one of the other person's."""
    holding: list[Turn] = []
    for turn in sorted(turns, key=lambda turn: (turn.start, -turn.end)):
        if not holding or turn.end > holding[-1].end:
            holding.append(turn)
        elif (turn.start, turn.end) == (holding[-1].start, holding[-1].end):
            holding[-1] = Turn(turn.start, turn.end, BOTH)
    return holding
