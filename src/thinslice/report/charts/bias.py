"""Sensitivity against bias, for models and people."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt

from thinslice.analysis.raters.leaderboard import Entry, Leaderboard
from thinslice.core.console import printable
from thinslice.report.charts import marks
from thinslice.report.charts.accuracy import RESPONDENTS
from thinslice.report.charts.axes import span_around
from thinslice.report.charts.drawing import (
    GRID,
    LEFT_MARGIN,
    MUTED,
    Chart,
    Point,
    Size,
    as_svg,
    in_both_sizes,
)
from thinslice.report.charts.labels import Spot, label_layers, labelling
from thinslice.report.charts.marks import COLOURS, Style
from thinslice.report.charts.text import wrapped
from thinslice.report.views.layout import number

TITLE = "Sensitivity against bias"
HEIGHT = 360
# With more marks, their intervals would hide them.
MAX_WITH_INTERVALS = 12
# Black, mid-tone and white inside, which is how they print in grey.
SHADES = {
    "people": Style("circle", "black", "black"),
    "run": Style("circle", COLOURS[0], COLOURS[5]),
    "shipped": Style("circle", MUTED, "white"),
}
SHAPES = ("circle", "triangle-up", "square", "diamond", "triangle-down", "triangle-right")
OTHER_SHAPE = "cross"
SWATCH = "M-1.7,-0.8H1.7V0.8H-1.7Z"


def sensitivity_and_bias(board: Leaderboard) -> Chart:
    """Each respondent's d′ against its criterion. Shade tells its kind, and shape its modality."""
    entries = [
        entry
        for entry in board.entries
        if entry.detection.d_prime is not None and entry.detection.criterion is not None
    ]
    modalities = list(dict.fromkeys(entry.modality for entry in entries))
    shapes = dict.fromkeys(modalities, OTHER_SHAPE) | dict(zip(modalities, SHAPES, strict=False))
    has_intervals = len(entries) <= MAX_WITH_INTERVALS
    points = [_point(entry, shapes[entry.modality], has_intervals) for entry in entries]
    kinds = [kind for kind in SHADES if any(entry.kind == kind for entry in entries)]
    key = {RESPONDENTS[kind]: SHADES[kind] for kind in kinds}
    note = "Higher tells the two apart better; a criterion nearer 0 is more even-handed."
    if len(modalities) > 1:
        key = {name: replace(style, shape=SWATCH) for name, style in key.items()}
        key |= {name: Style(shape, MUTED, GRID) for name, shape in shapes.items()}
        note += " Shade tells who answered, and shape the modality."
    else:
        note += f" Modality: {modalities[0]}."
    if has_intervals:
        note += " With 95% intervals."

    def draw(size: Size) -> str:
        layers = _plot(points, board.rules.signal, size) + marks.key(key, -LEFT_MARGIN, size.room)
        return as_svg(TITLE, note, layers, size, height=HEIGHT, width=size.plot_width)

    return in_both_sizes(TITLE, draw)


def _point(entry: Entry, shape: str, has_intervals: bool) -> Point:
    c, d = entry.detection.criterion, entry.detection.d_prime
    left, right = (has_intervals and entry.detection.criterion_interval) or (c, c)
    low, high = (has_intervals and entry.detection.d_prime_interval) or (d, d)
    name = f"{entry.name} (trained)" if entry.is_trained else entry.name
    if not entry.is_ranked:
        name += " (not ranked)"
    about = printable(f"{name}, {entry.modality}: d′ {number(d)}, criterion {number(c)}")
    return (
        {"c": c, "d": d, "left": left, "right": right, "low": low, "high": high}
        | {"name": name, "about": about, "is_people": entry.kind == "people"}
        | replace(SHADES[entry.kind], shape=shape).fields(65)
    )


def _plot(points: Sequence[Point], signal: str | None, size: Size) -> list[Any]:
    leanings = [point[end] for point in points for end in ("left", "right")]
    across = span_around([-0.2, 0.2, *leanings], 0.25)
    up = span_around([0, *(point[end] for point in points for end in ("low", "high"))], 0.25)
    title = wrapped(f"Criterion: leans to {signal} ← → away from it", size.plot_width)
    x, left = (
        alt.X(f"{field}:Q", title=title, scale=across.scale(), axis=alt.Axis(tickCount=6))
        for field in ("c", "left")
    )
    y, low = (
        alt.Y(f"{field}:Q", title="Sensitivity, d′", scale=up.scale(), axis=alt.Axis(tickCount=6))
        for field in ("d", "low")
    )
    spots = [
        Spot(
            point["name"],
            size.plot_width * across.share(point["c"]),
            HEIGHT * (1 - up.share(point["d"])),
            is_landmark=point["is_people"],
        )
        for point in points
    ]
    return [
        marks.guide({"c": 0}).encode(x=x),
        marks.guide({"d": 0}).encode(y=y),
        marks.bars(points, opacity=0.3).encode(x=left, x2="right:Q", y=y),
        marks.bars(points, opacity=0.3).encode(x=x, y=low, y2="high:Q"),
        marks.dots(sorted(points, key=lambda point: point["is_people"])).encode(x=x, y=y),
        *label_layers(labelling(spots, size.plot_width, HEIGHT), size, HEIGHT),
    ]
