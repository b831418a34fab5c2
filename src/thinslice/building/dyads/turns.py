"""Turns of talk, and the windows that start and end between them."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from thinslice.building.dyads.records import Reason, RejectedError
from thinslice.building.dyads.settings import ScanSettings
from thinslice.building.dyads.speech_files import Span, Speech, Words

POSITIONS = ("early", "late")
BREATH_SECONDS = 0.3
LAPSE_SECONDS = 2.0
MARGIN_SECONDS = 0.25
# Detectors pad what they find, so a clean change of speaker can look like this much overlap.
OVERLAP_SECONDS = 0.25
LENGTH_TOLERANCE = 0.25
DROPOUT_SECONDS = 5
DROPOUT_WORDS = 8


@dataclass(frozen=True, slots=True, order=True)
class Turn:
    start: float
    end: float
    speaker: int


@dataclass(frozen=True, slots=True)
class Window:
    start: float
    end: float
    turns: Sequence[Turn]


def joined(spans: Iterable[Span], gap: float = 0) -> list[Span]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start - result[-1][1] <= gap:
            start, end = result[-1][0], max(end, result.pop()[1])
        result.append((start, end))
    return result


def covered(spans: Iterable[Span], start: float, end: float) -> float:
    """Seconds of `start` to `end` that lie in these spans, which must not overlap."""
    return sum(max(0.0, min(end, b) - max(start, a)) for a, b in spans)


def check_activity(speech: Speech, who: str) -> None:
    """Voice activity that stops, or was never there, while the words go on."""
    spans = joined(speech.spans or (), DROPOUT_SECONDS)
    starts = [start - 1 for start, _ in spans]
    unheard = [
        word
        for word in speech.words or ()
        if not (n := bisect.bisect(starts, word.end)) or word.start > spans[n - 1][1] + 1
    ]
    last = spans[-1][1] if spans else -DROPOUT_SECONDS
    late = sum(len(word.text.split()) for word in unheard if word.start > last)
    if late >= DROPOUT_WORDS or len(unheard) > max(DROPOUT_WORDS, 0.2 * len(speech.words or ())):
        detail = f"{who} has words and no voice activity at {unheard[0].start:.0f} s"
        raise RejectedError(Reason.DROPPED_ACTIVITY, detail)
    if not spans:
        raise RejectedError(Reason.ONE_SILENT, who)


def find_turns(spans: Sequence[Sequence[Span]]) -> list[Turn]:
    """A turn goes on through a pause, unless the other speaks in it or it becomes a lapse."""
    turns: list[Turn] = []
    for speaker, (own, other) in enumerate([spans, spans[::-1]]):
        for number, (start, end) in enumerate(joined(own, BREATH_SECONDS)):
            goes_on = number and start - turns[-1].end < LAPSE_SECONDS
            if goes_on and not covered(other, turns[-1].end, start):
                start = turns.pop().start
            turns.append(Turn(start, end, speaker))
    return sorted(turns)


def find_windows(
    spans: Sequence[Sequence[Span]], settings: ScanSettings
) -> dict[str, list[Window] | RejectedError]:
    """For each position, the good windows with the best first, or why there is none.

    A window is early or late by the half of the conversation that its middle falls in.
    """
    turns, talk = find_turns(spans), joined(itertools.chain(*spans))
    length, slack = talk[-1][1], LENGTH_TOLERANCE * settings.seconds
    ranked: dict[str, list[tuple[float, Window]]] = {position: [] for position in POSITIONS}
    faults: dict[str, list[Reason]] = {position: [] for position in POSITIONS}
    breaks = list(_breaks(turns))
    for number, (first, _, start, opens_badly) in enumerate(breaks):
        for stop, end, _, closes_badly in breaks[number + 1 :]:
            if end - start > settings.seconds + slack:
                break
            if end - start < settings.seconds - slack:
                continue
            is_early = start + end < length
            window, position = Window(start, end, turns[first:stop]), POSITIONS[not is_early]
            if fault := _fault(window, spans, talk, settings):
                faults[position].append(fault)
                continue
            from_edge = (start if is_early else length - end) / length
            cost = abs(end - start - settings.seconds) / slack + 4 * from_edge
            ranked[position].append((cost + 10 * (opens_badly + closes_badly), window))
    order = list(Reason)
    return {
        position: [window for _, window in sorted(found, key=lambda each: each[0])]
        or RejectedError(max(faults[position], key=order.index, default=Reason.NO_WINDOW))
        for position, found in ranked.items()
    }


def _breaks(turns: Sequence[Turn]) -> Iterator[tuple[int, float, float, bool]]:
    """The next turn's number, where a clip may end, where one may start, and if voices overlap."""
    quiet_from = 0.0
    for number, turn in enumerate(turns):
        gap = turn.start - quiet_from
        if gap >= -OVERLAP_SECONDS and turn.end > quiet_from:
            margin = min(MARGIN_SECONDS, gap / 2)
            yield number, round(quiet_from + margin, 3), round(turn.start - margin, 3), gap < 0
        quiet_from = max(quiet_from, turn.end)
    end = round(quiet_from + MARGIN_SECONDS, 3)
    yield len(turns), end, end, False


def _fault(
    window: Window, spans: Sequence[Sequence[Span]], talk: Sequence[Span], settings: ScanSettings
) -> Reason | None:
    start, end = window.start, window.end
    if min(covered(joined(own), start, end) for own in spans) < max(settings.min_speech, 0.01):
        return Reason.ONE_SILENT
    if len(list(itertools.groupby(turn.speaker for turn in window.turns))) < settings.min_turns:
        return Reason.FEW_TURNS
    if 1 - covered(talk, start, end) / (end - start) > settings.max_silence:
        return Reason.SILENCE
    return None


def transcript_lines(
    turns: Sequence[Turn], words: Sequence[Sequence[Words]], start: float, end: float
) -> list[str]:
    """Each word goes to its speaker's nearest turn. Turns without words are dropped."""
    said: dict[Turn, list[str]] = {turn: [] for turn in turns}
    for speaker, own in enumerate(words):
        options = [turn for turn in turns if turn.speaker == speaker]
        for word in own if options else ():
            if start <= (middle := (word.start + word.end) / 2) <= end:
                nearest = min(options, key=lambda t: max(t.start - middle, middle - t.end))
                said[nearest] += word.text.split()
    spoken = (turn for turn in turns if said[turn])
    return [
        f"Speaker {speaker + 1}: {' '.join(word for turn in group for word in said[turn])}"
        for speaker, group in itertools.groupby(spoken, lambda turn: turn.speaker)
    ]
