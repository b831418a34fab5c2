"""Warmth against dominance: a chart for each partner, and the tables behind them."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import altair as alt

from thinslice.analysis.circumplex import Axis, Placing, Plane
from thinslice.core.console import printable
from thinslice.report.charts import COLOURS, Chart, chart_of, finished
from thinslice.report.charts.marks import Style, key
from thinslice.report.charts.text import wrapped
from thinslice.report.views.layout import Block, Section, Table, number

SIDE = 280  # With its axis, the chart fits a phone's 375 pixels unshrunk.
AXIS_ROOM = 30
MAX_RUNS_DRAWN = 4
MAX_JOINED_CLIPS = 40
MAX_LISTED_CLIPS = 1_000
# The marks differ in shape and darkness as well as colour, and so survive a grey print.
PEOPLE_MARK = {"shape": "circle", "colour": COLOURS[5], "outline": COLOURS[0]}
MODEL_MARK = {"shape": "triangle-up", "colour": "transparent", "outline": "black"}
LARGEST_MARK = 900
HOW_TO_READ = (
    "Each mark is a clip, with warmth across and dominance up. The dashed lines are the middles of "
    "the scales. A larger mark stands for several clips in one place."
)
JOINED = f"With up to {MAX_JOINED_CLIPS} clips, a line joins the raters' mark to the model's."


def planes_section(planes: Sequence[Plane]) -> Section:
    """How to read the charts, and where each respondent put each partner on average."""
    is_compared = any(plane.people and plane.models for plane in planes)
    rows = [
        [
            _partner(plane),
            _label(placing),
            f"{len(placing.points):,}",
            *map(number, placing.centre),
        ]
        for plane in planes
        for placing in (*plane.people, *plane.models)
    ]
    blocks: list[Block] = [f"{HOW_TO_READ} {JOINED}" if is_compared else HOW_TO_READ]
    blocks.append(Table(["Partner", "Rated by", "Clips", "Warmth", "Dominance"], rows, 2))
    if is_compared:
        blocks.append(_distances(planes))
    if any(len(plane.models) > MAX_RUNS_DRAWN for plane in planes):
        blocks.append(f"The first {MAX_RUNS_DRAWN} runs are drawn.")
    return Section("Warmth and dominance", blocks)


def plane_charts(planes: Sequence[Plane]) -> Iterator[Chart]:
    """A chart for each partner, run and modality: more than two sets of marks cannot be read."""
    for plane in planes:
        crowds: Sequence[Placing | None] = [*plane.people] or [None]
        models: Sequence[Placing | None] = [*plane.models[:MAX_RUNS_DRAWN]] or [None]
        for people, model in itertools.product(crowds, models):
            yield _chart(plane, people, model)


def points_section(plane: Plane) -> Section:
    """Each clip's place, as numbers."""
    title = f"Each clip's warmth and dominance: {_partner(plane)}"
    placings = [*plane.people, *plane.models]
    clips = {clip for placing in placings for clip in placing.points}
    if len(clips) > MAX_LISTED_CLIPS:
        return Section(title, [f"Over {MAX_LISTED_CLIPS:,} clips are not listed. Use the exports."])
    rows = [
        [str(clip), placing.name, *map(number, placing.points[clip])]
        for clip in sorted(clips, key=lambda clip: (clip.recording, clip.start or 0, str(clip)))
        for placing in placings
        if clip in placing.points
    ]
    return Section(title, [Table(["Clip", "Rated by", "Warmth", "Dominance"], rows, 2)])


def _partner(plane: Plane) -> str:
    return plane.partner or "the person rated"


def _label(placing: Placing) -> str:
    return f"{placing.name}, {placing.basis}"


def _distances(planes: Sequence[Plane]) -> Table:
    rows = [
        [
            f"{_partner(plane)}: {model.name} from {people.name}",
            f"{len(model.shared_with(people)):,}",
            number(model.mean_distance(people)),
        ]
        for plane in planes
        for model, people in itertools.product(plane.models, plane.people)
    ]
    return Table(["Distance on the plane", "Clips", "Mean, in scale points"], rows)


def _chart(plane: Plane, people: Placing | None, model: Placing | None) -> Chart:
    drawn = [(p, mark) for p, mark in ((people, PEOPLE_MARK), (model, MODEL_MARK)) if p]
    names = [printable(_label(placing)) for placing, _ in drawn]
    is_crowded = max(len(placing.points) for placing, _ in drawn) > MAX_JOINED_CLIPS
    x, y = alt.X("x:Q", **_axis(plane.warmth)), alt.Y("y:Q", **_axis(plane.dominance))

    def by_respondent(channel: Any, part: str) -> Any:
        scale = alt.Scale(domain=names, range=[mark[part] for _, mark in drawn])
        return channel("name:N", title=None, scale=scale, legend=None)

    middle = {"x": _middle(plane.warmth), "y": _middle(plane.dominance)}
    cross = chart_of([middle]).mark_rule(color="grey", strokeDash=[4, 4])
    layers = [cross.encode(x=x), cross.encode(y=y)]
    if people and model and not is_crowded:
        lines = chart_of(_joins(people, model)).mark_rule(color="grey", opacity=0.7)
        layers.append(lines.encode(x=x, y=y, x2="x2:Q", y2="y2:Q"))
    marks = [
        mark
        for name, (placing, _) in zip(names, drawn, strict=True)
        for mark in _marks(name, placing, 22 if is_crowded else 60)
    ]
    points = chart_of(marks).mark_point(opacity=0.7 if is_crowded else 1, strokeWidth=1)
    layers.append(
        points.encode(
            x=x,
            y=y,
            size=alt.Size("area:Q", scale=None),
            shape=by_respondent(alt.Shape, "shape"),
            fill=by_respondent(alt.Fill, "colour"),
            stroke=by_respondent(alt.Stroke, "outline"),
        )
    )
    styles = {
        name: Style(mark["shape"], mark["outline"], mark["colour"])
        for name, (_, mark) in zip(names, drawn, strict=True)
    }
    layers += key(styles, -AXIS_ROOM, SIDE + AXIS_ROOM)
    heading = f"Partner: {plane.partner}" if plane.partner else "Warmth and dominance"
    chart = finished(heading, "", *layers, height=SIDE, width=SIDE)
    return replace(chart, title=f"{heading}. {'; '.join(names)}")


def _axis(axis: Axis) -> dict[str, Any]:
    return {
        "scale": alt.Scale(domain=[axis.first, axis.last], padding=10, nice=False, zero=False),
        "axis": alt.Axis(grid=False, tickMinStep=1, tickCount=7, format="d"),
        "title": wrapped(axis.variable, SIDE),
    }


def _middle(axis: Axis) -> float:
    return (axis.first + axis.last) / 2


def _marks(name: str, placing: Placing, area: int) -> list[dict[str, Any]]:
    """A mark for each place, with so much area for each clip there. The largest lie lowest."""
    places = Counter((round(x, 2), round(y, 2)) for x, y in placing.points.values())
    return [
        {"name": name, "x": x, "y": y, "area": min(area * clips, LARGEST_MARK)}
        for (x, y), clips in places.most_common()
    ]


def _joins(people: Placing, model: Placing) -> list[dict[str, float]]:
    ends = ((*people.points[clip], *model.points[clip]) for clip in people.shared_with(model))
    return [dict(zip(("x", "y", "x2", "y2"), line, strict=True)) for line in ends]
