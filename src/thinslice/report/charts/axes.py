"""Axes with fixed ends, so that a value's place is known before it is drawn."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import altair as alt

from thinslice.report.charts.text import width_of

TICK_GAP = 4


@dataclass(frozen=True, slots=True)
class Span:
    """The values at the two ends of an axis."""

    first: float
    """The lowest."""
    last: float
    """The highest."""

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        return (value - self.first) / (self.last - self.first)

    def scale(self) -> Any:
        """The linear scale with just these ends."""
        return alt.Scale(domain=[self.first, self.last], nice=False, zero=False)


def span_around(values: Iterable[float], step: float) -> Span:
    """From the whole step below the values to that above, with none of them at an end."""
    steps = [value / step for value in values]
    return Span(step * math.floor(min(steps) - 0.2), step * math.ceil(max(steps) + 0.2))


def span_of_shares(shares: Iterable[float]) -> Span:
    """Whole tenths around some shares, and no more than a mark's width past 0 or 1."""
    span = span_around(shares, 0.1)
    return Span(max(span.first, -0.03), min(span.last, 1.03))


def share_axis(field: str, title: str, span: Span) -> Any:
    """An upright axis of percentages."""
    axis = alt.Axis(format=".0%", tickCount=6)
    return alt.Y(f"{field}:Q", title=title, scale=span.scale(), axis=axis)


def log_ticks(span: Span) -> list[float]:
    """The places of round numbers on an axis of common logarithms: 1, 2, 5, 10, or only tens."""
    factors = (1, 2, 5) if span.last - span.first < 2.5 else (1,)
    powers = range(math.floor(span.first), math.ceil(span.last) + 1)
    places = [power + math.log10(factor) for power in powers for factor in factors]
    return [place for place in places if span.first <= place <= span.last]


def spaced_axis(
    field: str, title: str, span: Span, ticks: Mapping[float, str], width: float
) -> Any:
    """A level axis with named ticks. Of two names that would touch, the right one is kept."""
    names: list[str] = []
    free_until = math.inf
    for place, name in reversed(list(ticks.items())):
        middle, half = width * span.share(place), width_of(name) / 2
        has_room = middle + half <= free_until
        names.insert(0, name if has_room else "")
        if has_room:
            free_until = middle - half - TICK_GAP
    axis = alt.Axis(
        values=list(ticks),
        labelExpr=f"{json.dumps(names)}[indexof({json.dumps(list(ticks))}, datum.value)]",
        labelOverlap=False,
        labelFlush=False,
        grid=False,
    )
    return alt.X(f"{field}:Q", title=title, scale=span.scale(), axis=axis)
