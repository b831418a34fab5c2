"""From timed marks to a value for each window. Times are whole milliseconds, so ties are exact."""

import bisect
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from fractions import Fraction
from operator import attrgetter
from typing import NamedTuple, TypeVar

from thinslice.annotation.variables import Value, Variable

DEFAULT_COVERAGE = 0.5

Candidate = TypeVar("Candidate")


class Stretch(NamedTuple):
    """A stretch of time, in milliseconds."""

    start: int
    """When it begins."""
    end: int
    """When it ends, which is not part of it."""


class Mark(NamedTuple):
    """An annotation, as a variable reads it."""

    start: int
    """When it begins, in milliseconds."""
    end: int
    """When it ends. A point event ends when it begins."""
    value: Value | None
    """What it says; `None` if the coder could not tell."""


class NoCode(Enum):
    """Why a window gets no code from a coder."""

    UNMARKED = auto()
    TOO_LITTLE = auto()
    TIE = auto()
    OUTSIDE = auto()


@dataclass(slots=True)
class Tally:
    """What one coder marked in one window."""

    length: int
    """How long the window is."""
    time: Counter[Value] = field(default_factory=Counter)
    """How much of it each value covers."""
    points: Counter[Value] = field(default_factory=Counter)
    """How many point events of each value it has."""
    known: int = 0
    """How much of it any value covers."""
    marked: int = 0
    """How much of it any mark covers, be it one that says that the coder could not tell."""


def tally(marks: Sequence[Mark], windows: Sequence[Stretch]) -> list[Tally]:
    """What the marks put in each window. Both the windows' starts and their ends must ascend."""
    tallies = [Tally(window.end - window.start) for window in windows]
    lasting: dict[Value, list[Mark]] = defaultdict(list)
    for mark in sorted(marks, key=attrgetter("start")):
        if mark.value is None:
            continue
        if mark.end > mark.start:
            lasting[mark.value].append(mark)
        else:
            for index, _ in _shares([Stretch(mark.start, mark.start + 1)], windows):
                tallies[index].points[mark.value] += 1

    for value, of_value in lasting.items():
        for index, share in _shares(_union(of_value), windows):
            tallies[index].time[value] += share
    for index, share in _shares(_union(mark for mark in marks if mark.value is not None), windows):
        tallies[index].known += share
    for index, share in _shares(_union(marks), windows):
        tallies[index].marked += share
    return tallies


def _union(marks: Iterable[Mark]) -> list[Stretch]:
    """The time that any of the marks covers, as stretches that do not touch."""
    stretches: list[Stretch] = []
    for start, end in sorted((mark.start, mark.end) for mark in marks if mark.end > mark.start):
        if stretches and start <= stretches[-1].end:
            stretches[-1] = Stretch(stretches[-1].start, max(end, stretches[-1].end))
        else:
            stretches.append(Stretch(start, end))
    return stretches


def _shares(stretches: Iterable[Stretch], windows: Sequence[Stretch]) -> Iterator[tuple[int, int]]:
    """The index of each window that a stretch reaches into, and how much of it is covered."""
    for start, end in stretches:
        first = bisect.bisect_right(windows, start, key=attrgetter("end"))
        stop = bisect.bisect_left(windows, end, key=attrgetter("start"))
        for index in range(first, stop):
            yield index, min(end, windows[index].end) - max(start, windows[index].start)


def window_value(marked: Tally, variable: Variable) -> Value | NoCode:
    """A window's value under the variable's rule, or why it has none."""
    if variable.is_open:
        return " ".join(map(str, marked.time + marked.points)) or NoCode.UNMARKED
    uncoded = variable.uncoded
    if variable.rule == "any":
        occurring = {
            value: (marked.time[value], marked.points[value])
            for value in marked.time + marked.points
            if value != uncoded
        }
        if occurring:
            return _as_answer(greatest(occurring), variable)

    weights = _weights(marked, uncoded, variable.mapping.coverage)
    if isinstance(weights, NoCode):
        return weights
    if variable.rule == "mean":
        total = sum(Fraction(str(value)) * weight for value, weight in weights.items())
        return _as_answer(float(total / weights.total()), variable)
    return _as_answer(greatest(weights), variable)


def _weights(
    marked: Tally, uncoded: Value | None, coverage: float | None
) -> Counter[Value] | NoCode:
    """Each value's time in the window or, where nothing lasts, its number of point events."""
    if marked.points and not marked.marked:
        return marked.points
    weights = marked.time.copy()
    known = marked.known
    if uncoded is not None and marked.marked < marked.length:
        weights[uncoded] += marked.length - marked.marked
        known += marked.length - marked.marked
    if not weights and not marked.marked:
        return NoCode.UNMARKED
    if not weights or known / marked.length < (DEFAULT_COVERAGE if coverage is None else coverage):
        return NoCode.TOO_LITTLE
    return weights


def greatest(
    weights: Mapping[Candidate, int] | Mapping[Candidate, tuple[int, int]],
) -> Candidate | NoCode:
    """The candidate with more weight than any other."""
    most = max(weights.values())
    leaders = [candidate for candidate, weight in weights.items() if weight == most]
    return leaders[0] if len(leaders) == 1 else NoCode.TIE


def _as_answer(value: Value | NoCode, variable: Variable) -> Value | NoCode:
    """A scale's value as its nearest number, with halves rounded up. Any other as it is."""
    return math.floor(value + 0.5) if variable.scale and isinstance(value, float) else value
