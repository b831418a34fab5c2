"""Accuracy as a crowd grows, and the loss as a training goes on."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt

from thinslice.analysis.raters.crowd import RatingsScore
from thinslice.core.console import printable
from thinslice.report.charts import marks
from thinslice.report.charts.drawing import (
    LEFT_MARGIN,
    WIDE,
    Chart,
    Point,
    Size,
    as_svg,
    chart_of,
    in_both_sizes,
)
from thinslice.report.charts.marks import SERIES
from thinslice.report.views.layout import percent

HEIGHT = 240
# More marks than this along a line would run together.
MAX_MARKS = 12


def _count_axis(field: str, title: str) -> Any:
    axis = alt.Axis(tickMinStep=1, format="d")
    return alt.X(
        f"{field}:Q", title=title, axis=axis, scale=alt.Scale(zero=False, nice=False, padding=8)
    )


def crowd_sizes(title: str, people: Mapping[str, RatingsScore]) -> Chart:
    """The accuracy of a majority vote against the number of raters, for each modality."""
    curves = {name: _crowd_points(name, score) for name, score in people.items()}
    drawn = [modality for modality, points in curves.items() if points]
    styles = dict(zip(drawn, itertools.cycle(SERIES)))
    x = _count_axis("size", "Raters in the crowd")
    axis, scale = alt.Axis(format=".0%", tickCount=6), alt.Scale(zero=False)
    y, low = (
        alt.Y(f"{field}:Q", title="Accuracy", axis=axis, scale=scale) for field in ("rate", "low")
    )
    layers = []
    for modality, style in styles.items():
        points = curves[modality]
        band = chart_of(points).mark_area(color=style.colour, opacity=0.1, aria=False)
        marked = [point | style.fields(35) for point in points[:: 1 + len(points) // MAX_MARKS]]
        layers.append(band.encode(x=x, y=low, y2="high:Q"))
        layers.append(marks.line(points, style).encode(x=x, y=y))
        layers.append(marks.dots(marked).encode(x=x, y=y))
    heading = f"{title} accuracy by crowd size"

    def draw(size: Size) -> str:
        key = marks.key(styles, -LEFT_MARGIN, size.room, with_lines=True)
        note = "The majority's expected accuracy, with 95% intervals."
        return as_svg(heading, note, layers + key, size, height=HEIGHT, width=size.plot_width)

    return in_both_sizes(heading, draw)


def _crowd_points(modality: str, score: RatingsScore) -> list[Point]:
    points = []
    for level in score.by_crowd_size:
        low, high = level.interval or (level.accuracy, level.accuracy)
        about = printable(f"{modality}, a crowd of {level.value}: {percent(level.accuracy)}")
        points.append(
            {"size": level.value, "rate": level.accuracy, "low": low, "high": high, "about": about}
        )
    return points


def loss_curve(history: Sequence[Mapping[str, Any]], best_step: int) -> Chart:
    """The loss of a training, step by step."""

    def points_of(column: str) -> list[Point]:
        rows = (row for row in history if row.get(column) is not None)
        return [{"step": row["step"], "loss": row[column]} for row in rows]

    training, held_out = SERIES[:2]
    checks = [
        point | held_out.fields(35) | {"about": f"Step {point['step']}: {point['loss']:.3f}"}
        for point in points_of("validation_loss")
    ]
    x, y = _count_axis("step", "Step"), alt.Y("loss:Q", title="Loss a caption token")
    key = {"Training": training, "Held-out videos": held_out}
    layers = [
        marks.guide({"step": best_step}).encode(x=x),
        marks.line(points_of("loss"), training).encode(x=x, y=y),
        marks.line(checks, held_out).encode(x=x, y=y),
        marks.dots(checks).encode(x=x, y=y),
        *marks.key(key, -LEFT_MARGIN, WIDE.room, with_lines=True),
    ]
    note = f"The upright line is step {best_step}, whose weights are kept."
    return Chart("Loss", as_svg("Loss", note, layers, WIDE, height=HEIGHT, width=WIDE.plot_width))
