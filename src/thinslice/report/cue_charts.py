"""The lens model and the thin-slice curve as charts, each of which fits a phone unshrunk."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import altair as alt

from thinslice.analysis.cues.catalogue import title_of
from thinslice.analysis.cues.curve import Curve, CurvePoint
from thinslice.analysis.cues.lens import CueUse, Lens
from thinslice.analysis.cues.table import WHOLE, slice_name
from thinslice.core.console import printable
from thinslice.report.charts import COLOURS, Chart, Point, chart_of, finished
from thinslice.report.charts.axes import Span, spaced_axis
from thinslice.report.charts.marks import texts
from thinslice.report.charts.text import wrapped
from thinslice.report.views.lens import MAX_FEATURED
from thinslice.stats.correlation import Correlation

MAX_CUES_DRAWN = 40
LABEL_WIDTH = 155
LENS_WIDTH = 160
CURVE_WIDTH = 270
LABEL_SIZE = 11
LABEL_LINE = 12
# In characters. Every row is as high as the longest name needs.
LONGEST_NAME = 64
# Validity is a pale bar and use a dark dot, which differ in a grey print too.
BAR_COLOUR = "#c3c9d1"
BAR_LINE_COLOUR = "#6b7480"
DOT_COLOUR = COLOURS[0]


def lens_charts(lens: Lens) -> list[Chart]:
    """A chart for each of the first respondents, on the same rows and scale; or one of validity."""
    respondents = [
        respondent
        for respondent in lens.respondents[:MAX_FEATURED]
        if any(use.r is not None for use in respondent.use.values())
    ]
    measures = [lens.validity, *(respondent.use for respondent in respondents)]
    ends = [end for by_cue in measures for one in by_cue.values() for end in _ends(one)]
    reach = min(1.0, math.ceil(5 * max([0.2, *map(abs, ends)])) / 5)
    if not respondents:
        return [_lens_chart(lens, None, reach)]
    return [_lens_chart(lens, respondent, reach) for respondent in respondents]


def _ends(correlation: Correlation) -> Sequence[float]:
    return correlation.interval or (correlation.r or 0.0,)


def _lens_chart(lens: Lens, respondent: CueUse | None, reach: float) -> Chart:
    cues = list(lens.validity)[:MAX_CUES_DRAWN]
    scale = alt.Scale(domain=[-reach, reach], nice=False)
    directions = [f"Above 0: {_short(lens.positive, 20)}", f"Below 0: {_short(lens.negative, 20)}"]
    axis = alt.Axis(
        values=[-reach, -reach / 2, 0, reach / 2, reach],
        format=".1f",
        labelFontSize=11,
        title=["Rank correlation", *directions],
        titleFontWeight="normal",
    )
    x, low = (alt.X(f"{field}:Q", scale=scale, axis=axis) for field in ("r", "low"))
    y = alt.Y("cue:N", scale=alt.Scale(domain=[printable(title_of(c)) for c in cues]), axis=None)
    names, row_height = _cue_names(cues)

    validity = chart_of(_rows(lens.validity, cues)).encode(y=y)
    layers = [
        names,
        validity.mark_bar(size=12, color=BAR_COLOUR).encode(x=x),
        chart_of([{"r": 0}]).mark_rule(color=BAR_LINE_COLOUR).encode(x=x),
    ]
    if respondent is None:
        heading, key = "Validity of each cue", "Lines are 95% intervals."
        layers.append(validity.mark_rule(color="black").encode(x=low, x2="high:Q"))
    else:
        heading, key = respondent.name, "Bars: validity. Dots: use, with its 95% interval."
        use = chart_of(_rows(respondent.use, cues)).encode(y=y)
        layers.append(use.mark_rule(color=DOT_COLOUR, size=1.5).encode(x=low, x2="high:Q"))
        layers.append(use.mark_point(filled=True, color=DOT_COLOUR, opacity=1, size=40).encode(x=x))
    if len(cues) < len(lens.validity):
        heading = f"{heading}: {len(cues)} most valid"
    chart = finished(heading, key, *layers, height=row_height * len(cues), width=LENS_WIDTH)
    title = f"Validity and use: {respondent.name}" if respondent else heading
    return replace(chart, title=title)


def _cue_names(cues: Sequence[str]) -> tuple[Any, int]:
    """The layer of names to the left of the rows, and the height that a row needs for them."""
    names = [wrapped(_short(title_of(cue), LONGEST_NAME), LABEL_WIDTH, LABEL_SIZE) for cue in cues]
    row_height = LABEL_LINE * max(map(len, names), default=1) + 6
    placed = [
        {"x": -5, "y": row_height * (row + 0.5) - LABEL_LINE * (len(lines) - 1) / 2, "text": lines}
        for row, lines in enumerate(names)
    ]
    return texts(placed, align="right", fontSize=LABEL_SIZE, lineHeight=LABEL_LINE), row_height


def _rows(by_cue: Mapping[str, Correlation], cues: Sequence[str]) -> list[Point]:
    rows = []
    for cue in cues:
        r = by_cue[cue].r
        if r is not None:
            low, high = by_cue[cue].interval or (r, r)
            rows.append({"cue": printable(title_of(cue)), "r": r, "low": low, "high": high})
    return rows


def _short(text: str, characters: int) -> str:
    """The text without its middle, if it is too long. Long names differ at their ends."""
    if len(text) > characters:
        half = (characters - 1) // 2
        text = f"{text[:half]}…{text[-half:]}"
    return printable(text)


def curve_charts(curve: Curve) -> list[Chart]:
    """The AUC and the balanced accuracy against the length of the slice."""
    places = _places(curve.points)
    areas, accuracies = [], []
    for place, point in zip(places, curve.points, strict=True):
        low, high = point.interval
        areas.append({"x": place, "y": point.auc, "low": low, "high": high})
        low, high = point.balanced_accuracy_interval
        accuracies.append({"x": place, "y": point.balanced_accuracy, "low": low, "high": high})
    x = _slice_axis(places, [slice_name(point.slice) for point in curve.points])
    return [
        _curve_chart("Held-out AUC", areas, x, ".1f"),
        _curve_chart("Held-out balanced accuracy", accuracies, x, "%"),
    ]


def _places(points: Sequence[CurvePoint]) -> list[float]:
    """Each point's place on a log scale of seconds.

    The whole stands at its median length. Where that is unknown or no longer than the longest
    slice, it stands a step further on.
    """
    places: list[float] = []
    for point in points:
        place = math.log2(point.seconds) if point.seconds else -math.inf
        if point.slice == WHOLE and place <= places[-1]:
            place = places[-1] + 1
        places.append(place)
    return places


def _slice_axis(places: Sequence[float], names: Sequence[str]) -> Any:
    """A tick for each slice. Of labels that would touch, the longer slice keeps its own."""
    margin = 0.09 * (places[-1] - places[0]) or 1
    span = Span(places[0] - margin, places[-1] + margin)
    ticks = dict(zip(places, names, strict=True))
    return spaced_axis("x", "Slice, in seconds (log scale)", span, ticks, CURVE_WIDTH)


def _curve_chart(title: str, points: Sequence[Point], x: Any, number_format: str) -> Chart:
    lowest = math.floor(10 * min(0.4, *(point["low"] for point in points))) / 10
    scale = alt.Scale(domain=[lowest, 1], nice=False)
    axis = alt.Axis(format=number_format, tickCount=6, title=None)
    y, low = (alt.Y(f"{field}:Q", scale=scale, axis=axis) for field in ("y", "low"))
    series = chart_of(points).encode(x=x)
    return finished(
        title,
        "With 95% intervals. The dashed line is chance.",
        chart_of([{"y": 0.5}]).mark_rule(color="grey", strokeDash=[4, 4]).encode(y=y),
        series.mark_rule(color=DOT_COLOUR).encode(y=low, y2="high:Q"),
        series.mark_line(color=DOT_COLOUR).encode(y=y),
        series.mark_point(filled=True, color=DOT_COLOUR, opacity=1, size=60).encode(y=y),
        height=220,
        width=CURVE_WIDTH,
    )
