"""Charts with a named row for each thing, and its scores along an axis of percentages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import altair as alt

from thinslice.core.console import printable
from thinslice.report.charts import marks
from thinslice.report.charts.drawing import (
    GRID,
    HEADING_SIZE_AS_PLAIN,
    MUTED,
    RIGHT_MARGIN,
    Chart,
    Point,
    Size,
    as_svg,
    chart_of,
    in_both_sizes,
)
from thinslice.report.charts.marks import Style
from thinslice.report.charts.text import LINE_HEIGHT, width_of, wrapped
from thinslice.report.views.layout import percent
from thinslice.stats.intervals import Interval

NAME_ROOM = 270
NAME_GAP = 10
VALUE_ROOM = 52
MARK_HEIGHT = 10
ROW_GAP = 10


class Dot(NamedTuple):
    """One score in a row."""

    name: str
    """Whose it is."""
    rate: float
    """The score."""
    interval: Interval | None
    """Its 95% interval."""
    style: Style
    """Its mark."""


@dataclass(frozen=True, slots=True)
class Row:
    """A name and its scores."""

    name: str
    """What stands beside it or, in a narrow chart, above it."""
    dots: Sequence[Dot]
    """Its scores, one under another."""
    chance: float | None = None
    """Where a tick marks chance."""
    group: str = ""
    """The heading over it and its neighbours of the same group."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RowChart:
    """All that a chart of rows shows."""

    title: str
    """Its heading."""
    note: str
    """How to read it."""
    axis: str
    """What the scores are."""
    rows: Sequence[Row]
    """The rows, from the top."""
    key: Mapping[str, Style]
    """What the marks stand for; empty if that needs no saying."""
    chance: float | None = None
    """Where a dashed line crosses all the rows."""

    def drawn(self) -> Chart:
        """The picture, in both sizes."""
        return in_both_sizes(self.title, self._svg)

    def _svg(self, size: Size) -> str:
        has_values = all(len(row.dots) == 1 for row in self.rows)
        layout = _Layout(self.rows, size, VALUE_ROOM if has_values else RIGHT_MARGIN)
        # In a narrow chart, lines of a grid would run through the names.
        axis = alt.Axis(format="%", values=[0, 0.25, 0.5, 0.75, 1], grid=not size.is_narrow)
        x, low = (
            alt.X(f"{field}:Q", title=self.axis, scale=alt.Scale(domain=[0, 1]), axis=axis)
            for field in ("rate", "low")
        )
        y = marks.as_given(alt.Y, "y")
        tracks = chart_of(layout.tracks).mark_rule(color=GRID, aria=False)
        ticks = chart_of(layout.ticks).mark_rule(color=MUTED, strokeWidth=2, aria=False)
        layers: list[Any] = [tracks.encode(y=y), ticks.encode(x=x, y=y, y2="y2:Q")]
        if self.chance is not None and size.is_narrow:
            stubs = [{"rate": self.chance, "y": p["y"] - 6, "y2": p["y"] + 6} for p in layout.dots]
            dashes = chart_of(stubs).mark_rule(color=MUTED, strokeDash=[3, 1.5], aria=False)
            layers.append(dashes.encode(x=x, y=y, y2="y2:Q"))
        elif self.chance is not None:
            layers.append(marks.guide({"rate": self.chance}).encode(x=x))
        layers += [
            marks.bars(layout.dots).encode(x=low, x2="high:Q", y=y),
            marks.dots(layout.dots).encode(x=x, y=y),
            marks.texts(layout.names, align="left"),
            marks.texts(layout.headings, align="left", fontWeight="bold"),
        ]
        if has_values:
            right = layout.width + VALUE_ROOM - 2
            values = [{"x": right, "y": p["y"], "text": percent(p["rate"])} for p in layout.dots]
            layers.append(marks.texts(values, align="right"))
        if self.key:
            layers += marks.key(self.key, layout.left, size.room)
        return as_svg(self.title, self.note, layers, size, height=layout.height, width=layout.width)


class _Layout:
    """Where each row's parts lie, in pixels from the plot's top left corner."""

    def __init__(self, rows: Sequence[Row], size: Size, right_margin: int) -> None:
        self._size = size
        self._name_room = size.room if size.is_narrow else NAME_ROOM
        lines = [line for row in rows for line in wrapped(row.name, self._name_room)]
        self.left = 0 if size.is_narrow else -round(max(map(width_of, lines), default=0) + NAME_GAP)
        self.width = size.room + self.left - right_margin
        self.height = 0.0
        self.names: list[Point] = []
        self.headings: list[Point] = []
        self.tracks: list[Point] = []
        self.ticks: list[Point] = []
        self.dots: list[Point] = []
        group = ""
        for row in rows:
            if row.group != group:
                group = row.group
                self._add_heading(group)
            self._add_row(row)

    def _add_heading(self, heading: str) -> None:
        lines = wrapped(heading, self._size.room, HEADING_SIZE_AS_PLAIN)
        self.headings.append({"x": self.left, "y": self.height + LINE_HEIGHT, "text": lines})
        self.height += LINE_HEIGHT * (len(lines) + 0.5)

    def _add_row(self, row: Row) -> None:
        lines = wrapped(row.name, self._name_room)
        name_height, dots_height = LINE_HEIGHT * len(lines), MARK_HEIGHT * max(1, len(row.dots))
        top = self.height + ROW_GAP / 2
        if self._size.is_narrow:
            height = name_height + 2 + dots_height
            name_top, dots_top = top, top + name_height + 2
        else:
            height = max(name_height, dots_height)
            name_top, dots_top = top + (height - name_height) / 2, top + (height - dots_height) / 2
        self.height += height + ROW_GAP
        self.names.append({"x": self.left, "y": name_top + LINE_HEIGHT / 2, "text": lines})
        # A line leads from a name to its one mark, or parts rows of several.
        self.tracks.append({"y": self.height if len(row.dots) > 1 else dots_top + MARK_HEIGHT / 2})
        if row.chance is not None:
            ends = {"y": dots_top - 2, "y2": dots_top + dots_height + 2}
            self.ticks.append({"rate": row.chance, **ends})
        for place, dot in enumerate(row.dots):
            low, high = dot.interval or (dot.rate, dot.rate)
            whose = row.name if dot.name == row.name else f"{dot.name}, {row.name}"
            self.dots.append(
                {"rate": dot.rate, "low": low, "high": high, **dot.style.fields(45)}
                | {"y": dots_top + MARK_HEIGHT * (place + 0.5)}
                | {"about": printable(f"{whose}: {percent(dot.rate)}")}
            )
