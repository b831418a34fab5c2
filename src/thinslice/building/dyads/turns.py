"""Turns of talk, and the windows that start and end between them."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import NamedTuple

from thinslice.building.dyads.records import Reason, RejectedError
from thinslice.building.dyads.settings import ScanSettings
from thinslice.building.dyads.speech_files import Span, Speech, Words

POSITIONS = ("early", "late")
BREATH_SECONDS = 0.3  # A pause this short never ends a turn.
LAPSE_SECONDS = 2.0  # A pause this long always does.
MARGIN_SECONDS = 0.25  # Of quiet, at each end of a clip.
# Detectors pad what they find, so a clean change of speaker can look like this much overlap.
OVERLAP_SECONDS = 0.25
LENGTH_TOLERANCE = 0.25
# Voice activity has dropped out if this much speech, or this many words, come after its end.
DROPOUT_SECONDS = 5
DROPOUT_WORDS = 8
# A window costs up to 1 for its length, and these for its place and for each cut through overlap.
EDGE_COST = 4
OVERLAP_COST = 10


@dataclass(frozen=True, slots=True, order=True)
class Turn:
    """A stretch in which one person holds the floor."""

    start: float
    """Seconds from the start of the files."""
    end: float
    """Seconds from the start of the files."""
    speaker: int
    """0 for the person on the left, and 1 for the other."""


@dataclass(frozen=True, slots=True)
class Window:
    """A stretch of a conversation that could become a clip."""

    start: float
    """Seconds from the start of the files."""
    end: float
    """Seconds from the start of the files."""
    turns: Sequence[Turn]
    """The turns in it, in order."""


Windows = list[Window] | RejectedError
"""One position's good windows with the best first, or why there is none."""


class _Break(NamedTuple):
    """A gap between turns, where one clip may end and another may start."""

    next_turn: int
    clip_end: float
    clip_start: float
    voices_overlap: bool


class _Costed(NamedTuple):
    cost: float
    window: Window


def joined(spans: Iterable[Span], gap: float = 0) -> list[Span]:
    """The spans in order, with those that are at most `gap` seconds apart made into one."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged:
            last_start, last_end = merged[-1]
            if start - last_end <= gap:
                merged[-1] = (last_start, max(end, last_end))
                continue
        merged.append((start, end))
    return merged


def covered(spans: Iterable[Span], start: float, end: float) -> float:
    """Seconds of `start` to `end` that lie in these spans, which must not overlap."""
    return sum(max(0.0, min(end, last) - max(start, first)) for first, last in spans)


def check_activity(speech: Speech, who: str) -> None:
    """Reject someone who never speaks, or whose words go on where their voice activity does not."""
    words = speech.words or []
    spans = joined(speech.spans or (), DROPOUT_SECONDS)
    starts = [start for start, _ in spans]
    ends = [end for _, end in spans]

    def is_heard(word: Words) -> bool:
        """Whether it comes within a second of a span."""
        spans_begun = bisect.bisect(starts, word.end, key=lambda start: start - 1)
        return spans_begun > 0 and word.start <= ends[spans_begun - 1] + 1

    unheard = [word for word in words if not is_heard(word)]
    last_end = ends[-1] if ends else -DROPOUT_SECONDS
    words_after_end = sum(len(word.text.split()) for word in unheard if word.start > last_end)
    if words_after_end >= DROPOUT_WORDS or len(unheard) > max(DROPOUT_WORDS, 0.2 * len(words)):
        detail = f"{who} has words and no voice activity at {unheard[0].start:.0f} s"
        raise RejectedError(Reason.DROPPED_ACTIVITY, detail)
    if not spans:
        raise RejectedError(Reason.ONE_SILENT, who)


def find_turns(spans: Sequence[Sequence[Span]]) -> list[Turn]:
    """Both people's turns in order, from each one's voice activity.

    A turn goes on through a pause, unless the other speaks in it or it becomes a lapse.
    """
    everyones: list[Turn] = []
    for speaker in (0, 1):
        partner_spans = joined(spans[1 - speaker])
        turns: list[Turn] = []
        for start, end in joined(spans[speaker], BREATH_SECONDS):
            follows_soon = turns and start - turns[-1].end < LAPSE_SECONDS
            if follows_soon and not _is_heard_between(partner_spans, turns[-1].end, start):
                turns[-1] = Turn(turns[-1].start, end, speaker)
            else:
                turns.append(Turn(start, end, speaker))
        everyones += turns
    return sorted(everyones)


def _is_heard_between(spans: Sequence[Span], start: float, end: float) -> bool:
    """Whether any of these joined spans lies partly between two times."""
    first = bisect.bisect_right(spans, start, key=itemgetter(1))
    after_last = bisect.bisect_left(spans, end, key=itemgetter(0))
    return covered(spans[first:after_last], start, end) > 0


def find_windows(spans: Sequence[Sequence[Span]], settings: ScanSettings) -> dict[str, Windows]:
    """For each position, the good windows with the best first, or why there is none.

    A window is early or late by the half of the conversation that its middle falls in. The best
    is near the length aimed at, near its end of the conversation, and cuts through no overlap.
    """
    turns = find_turns(spans)
    talk = joined(itertools.chain(*spans))
    _, length = talk[-1]
    slack = LENGTH_TOLERANCE * settings.seconds
    good: dict[str, list[_Costed]] = {position: [] for position in POSITIONS}
    faults: dict[str, set[Reason]] = {position: set() for position in POSITIONS}
    breaks = list(_breaks(turns))
    for number, opening in enumerate(breaks):
        for closing in breaks[number + 1 :]:
            start, end = opening.clip_start, closing.clip_end
            if end - start > settings.seconds + slack:
                break
            if end - start < settings.seconds - slack:
                continue
            window = Window(start, end, turns[opening.next_turn : closing.next_turn])
            position = "early" if start + end < length else "late"
            if fault := _fault(window, spans, talk, settings):
                faults[position].add(fault)
                continue
            from_edge = start if position == "early" else length - end
            cost = abs(end - start - settings.seconds) / slack + EDGE_COST * (from_edge / length)
            cost += OVERLAP_COST * [opening.voices_overlap, closing.voices_overlap].count(True)
            good[position].append(_Costed(cost, window))

    by_position: dict[str, Windows] = {}
    for position in POSITIONS:
        best_first = [costed.window for costed in sorted(good[position], key=attrgetter("cost"))]
        furthest = max(faults[position], key=attrgetter("step"), default=Reason.NO_WINDOW)
        by_position[position] = best_first or RejectedError(furthest)
    return by_position


def _breaks(turns: Sequence[Turn]) -> Iterator[_Break]:
    """Every place where a clip can be cut, from before the first turn to after the last."""
    quiet_from = 0.0
    for number, turn in enumerate(turns):
        gap = turn.start - quiet_from
        if gap >= -OVERLAP_SECONDS and turn.end > quiet_from:
            margin = min(MARGIN_SECONDS, gap / 2)
            yield _Break(
                next_turn=number,
                clip_end=round(quiet_from + margin, 3),
                clip_start=round(turn.start - margin, 3),
                voices_overlap=gap < 0,
            )
        quiet_from = max(quiet_from, turn.end)
    end = round(quiet_from + MARGIN_SECONDS, 3)
    yield _Break(next_turn=len(turns), clip_end=end, clip_start=end, voices_overlap=False)


def _fault(
    window: Window, spans: Sequence[Sequence[Span]], talk: Sequence[Span], settings: ScanSettings
) -> Reason | None:
    """The first limit that the window breaks, if any. `talk` is where either person speaks."""
    start, end = window.start, window.end
    least_spoken = min(covered(joined(speaker_spans), start, end) for speaker_spans in spans)
    if least_spoken < max(settings.min_speech, 0.01):
        return Reason.ONE_SILENT
    alternating_turns = list(itertools.groupby(turn.speaker for turn in window.turns))
    if len(alternating_turns) < settings.min_turns:
        return Reason.FEW_TURNS
    if 1 - covered(talk, start, end) / (end - start) > settings.max_silence:
        return Reason.SILENCE
    return None


def transcript_lines(window: Window, words: Sequence[Sequence[Words]]) -> list[str]:
    """A line for each change of speaker in the window, from each person's words.

    A word goes to its speaker's nearest turn. Turns without words are dropped.
    """
    words_of: dict[Turn, list[str]] = {turn: [] for turn in window.turns}
    for speaker, speaker_words in enumerate(words):
        turns = [turn for turn in window.turns if turn.speaker == speaker]
        for word in speaker_words:
            middle = (word.start + word.end) / 2
            if turns and window.start <= middle <= window.end:
                nearest = min(turns, key=lambda turn: max(turn.start - middle, middle - turn.end))
                words_of[nearest] += word.text.split()
    spoken = [turn for turn in window.turns if words_of[turn]]
    lines = []
    for speaker, run in itertools.groupby(spoken, attrgetter("speaker")):
        text = " ".join(word for turn in run for word in words_of[turn])
        lines.append(f"Speaker {speaker + 1}: {text}")
    return lines
