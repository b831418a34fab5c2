"""Marks that differ in shape, fill and dash as well as colour, and so survive a grey print."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import altair as alt

from thinslice.report.charts.drawing import INK, MUTED, Point, chart_of
from thinslice.report.charts.text import LINE_HEIGHT, width_of, wrapped

# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]
KEY_GAP = 18
KEY_ROW_GAP = 4
# Vega sizes each shape by the square around it, which leaves these smaller to the eye.
AREA_FACTORS = {"diamond": 1.6, "triangle-up": 1.3, "triangle-down": 1.3, "cross": 1.3}


@dataclass(frozen=True, slots=True)
class Style:
    """How one series is drawn."""

    shape: str
    """A shape of Vega's."""
    colour: str
    """The colour of its outline and lines."""
    fill: str
    """The colour inside."""
    dash: tuple[int, ...] = (1, 0)
    """The lengths of its line's dashes and gaps."""

    def fields(self, area: int = 55) -> Point:
        """What a point needs for `dots` and `bars` to draw it so."""
        size = area * AREA_FACTORS.get(self.shape, 1)
        return {"shape": self.shape, "colour": self.colour, "fill": self.fill, "area": size}


# The last three colours are darker than Okabe and Ito's, which fade in grey.
SERIES = [
    Style("circle", COLOURS[0], COLOURS[0]),
    Style("square", COLOURS[1], "white", (6, 3)),
    Style("triangle-up", COLOURS[2], COLOURS[2], (2, 2)),
    Style("triangle-down", "#a8467c", "white", (8, 3, 2, 3)),
    Style("cross", "#8a6100", "#8a6100", (12, 4)),
    Style("circle", INK, "white", (1, 4)),
]
PEOPLE = Style("diamond", "black", "black")
SHIPPED = Style("square", MUTED, "white")


def as_given(channel: Any, field: str) -> Any:
    """A channel that takes a field's values as they are: pixels, colours or shapes."""
    is_number = channel in (alt.X, alt.Y, alt.Size)
    return channel(f"{field}:{'Q' if is_number else 'N'}", scale=None)


def in_pixels(*names: str) -> dict[str, Any]:
    """Settings that place a mark by its points' fields of the same names, whatever the axes."""
    return {name: {"expr": f"datum.{name}"} for name in names}


def dots(points: Sequence[Point], **settings: Any) -> Any:
    """A mark in each point's style. Its field `about` is what a screen reader says of it."""
    layer = chart_of(points).mark_point(opacity=1, strokeWidth=1.3, **settings)
    return layer.encode(
        shape=as_given(alt.Shape, "shape"),
        stroke=as_given(alt.Stroke, "colour"),
        fill=as_given(alt.Fill, "fill"),
        size=as_given(alt.Size, "area"),
        description="about:N",
    )


def bars(points: Sequence[Point], opacity: float = 1) -> Any:
    """A straight line in each point's colour, for its interval."""
    layer = chart_of(points).mark_rule(strokeWidth=1.3, opacity=opacity, aria=False)
    return layer.encode(stroke=as_given(alt.Stroke, "colour"))


def line(points: Sequence[Point], style: Style, **settings: Any) -> Any:
    """A line through the points."""
    return chart_of(points).mark_line(
        color=style.colour, strokeDash=list(style.dash), strokeWidth=1.6, aria=False, **settings
    )


def guide(point: Point) -> Any:
    """A dashed line across the plot, as for chance."""
    return chart_of([point]).mark_rule(color=MUTED, strokeDash=[4, 4], aria=False)


def strokes(points: Sequence[Point], colour: str, width: float = 1.6, **settings: Any) -> Any:
    """A straight line for each point, from `x`, `y` to `x2`, `y2` in pixels."""
    ends = {name: alt.value(place) for name, place in in_pixels("x", "y", "x2", "y2").items()}
    layer = chart_of(points).mark_rule(color=colour, strokeWidth=width, aria=False, **settings)
    return layer.encode(**ends)


def texts(points: Sequence[Point], **settings: Any) -> Any:
    """Each point's `text`, a line or a list of lines, with the first line's middle at `x`, `y`."""
    placing = in_pixels("x", "y", "text")
    return chart_of(points).mark_text(baseline="middle", aria=False, **placing, **settings)


def key(
    styles: Mapping[str, Style], left: float, room: float, *, with_lines: bool = False
) -> list[Any]:
    """The layers of a legend above the plot, from `left` on. Long names are kept whole."""
    sample_width = 34 if with_lines else 12
    indent = sample_width + 4
    names: list[Point] = []
    x = y = row_height = 0.0
    for name in styles:
        lines = wrapped(name, room - indent)
        width = indent + max(map(width_of, lines))
        if x and x + width > room:
            x, y, row_height = 0, y + row_height + KEY_ROW_GAP, 0
        names.append({"x": left + x + indent, "y": y, "text": lines})
        x += width + KEY_GAP
        row_height = max(row_height, LINE_HEIGHT * len(lines))
    names = [placed | {"y": placed["y"] - y - row_height - KEY_ROW_GAP} for placed in names]

    layers, samples = [], []
    for placed, style in zip(names, styles.values(), strict=True):
        start = placed["x"] - indent
        samples.append({"x": start + sample_width / 2, "y": placed["y"], **style.fields()})
        if with_lines:
            ends = {"x": start, "x2": start + sample_width, "y": placed["y"], "y2": placed["y"]}
            layers.append(strokes([ends], style.colour, strokeDash=list(style.dash)))
    return [*layers, dots(samples, aria=False, **in_pixels("x", "y")), texts(names, align="left")]
