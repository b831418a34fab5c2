"""Accuracy against frames, and against cost."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thinslice.analysis.scoring.tradeoffs import QUESTIONS_PRICED, Costs, FrameCurve, Outcome
from thinslice.core.console import printable
from thinslice.report.charts import marks
from thinslice.report.charts.axes import Span, log_ticks, share_axis, spaced_axis, span_of_shares
from thinslice.report.charts.drawing import LEFT_MARGIN, Chart, Point, Size, as_svg, in_both_sizes
from thinslice.report.charts.labels import Spot, label_layers, labelling
from thinslice.report.charts.marks import SERIES, Style
from thinslice.report.views.layout import percent

HEIGHT = 280
# In pixels. Lines stand a little apart sideways, so that their intervals do not hide each other.
DODGE = 5
NO_VIDEO = "none"
BEATEN = Style("circle", SERIES[0].colour, "white")


@dataclass(frozen=True, slots=True)
class ScoreAxis:
    """The upright axis of a chart of runs."""

    name: str
    """What the score is called."""
    span: Span
    """Its ends."""
    chance: float | None
    """Where its dashed line is."""

    @classmethod
    def around(cls, name: str, outcomes: Sequence[Outcome], chance: float | None) -> "ScoreAxis":
        """The axis that has room for the runs' intervals, and for chance."""
        ends = [end for one in outcomes for end in (one.score, *(one.interval or ()))]
        return cls(name, span_of_shares(ends if chance is None else [chance, *ends]), chance)

    def channel(self, field: str) -> Any:
        """A field of scores on this axis."""
        return share_axis(field, self.name, self.span)

    def chance_layers(self, width: float) -> list[Any]:
        """The line of chance, with its name."""
        if self.chance is None:
            return []
        y = HEIGHT * (1 - self.span.share(self.chance))
        name = marks.texts([{"x": width, "y": y + 9, "text": "chance"}], align="right", opacity=0.7)
        return [marks.guide({"score": self.chance}).encode(y=self.channel("score")), name]


def against_frames(
    title: str, unit: str, curves: Mapping[str, FrameCurve], scores: ScoreAxis
) -> Chart:
    """A line for each named curve, of which there are no more than `SERIES`. `unit` is across."""
    amounts = sorted({outcome.amount for curve in curves.values() for outcome in curve.outcomes})
    places = {amount: math.log2(amount) for amount in amounts if amount}
    if 0 in amounts:
        fewest, most = min(places.values()), max(places.values())
        places = {0: fewest - max(1, (most - fewest) / 4)} | places
    first, last = min(places.values()), max(places.values())
    across = Span(first - 0.08 * (last - first), last + 0.08 * (last - first))
    ticks = {place: f"{amount:g}" if amount else NO_VIDEO for amount, place in places.items()}
    styles = dict(zip(curves, SERIES, strict=False))
    note = "With 95% intervals."
    if any(len(curve.means) < len(curve.outcomes) for curve in curves.values()):
        note += " Each mark is a run, and a line passes through the means over seeds."

    def draw(size: Size) -> str:
        x = spaced_axis("place", f"{unit} (log scale)", across, ticks, size.plot_width)
        y, step = scores.channel("score"), DODGE * (across.last - across.first) / size.plot_width
        lines, points = [], []
        for order, (name, curve) in enumerate(curves.items()):
            shift = step * (order - (len(curves) - 1) / 2)
            means = [
                {"place": places[at] + shift, "score": s} for at, s in curve.means.items() if at
            ]
            lines.append(marks.line(means, styles[name]).encode(x=x, y=y))
            points += [
                _point(one, places[one.amount] + shift, styles[name]) for one in curve.outcomes
            ]
        layers = [
            *scores.chance_layers(size.plot_width),
            *lines,
            marks.bars(points, opacity=0.55).encode(x=x, y=scores.channel("low"), y2="high:Q"),
            marks.dots(points).encode(x=x, y=y),
            *marks.key(styles, -LEFT_MARGIN, size.room, with_lines=True),
        ]
        return as_svg(title, note, layers, size, height=HEIGHT, width=size.plot_width)

    return in_both_sizes(title, draw)


def against_cost(title: str, costs: Costs, scores: ScoreAxis) -> Chart:
    """A labelled mark for each run that cost something, and steps along the best for the money."""
    points = [
        _point(one, math.log10(one.amount), SERIES[0] if one in costs.unbeaten else BEATEN)
        for one in costs.outcomes
    ]
    first, last = points[0]["place"], points[-1]["place"]
    margin = max(0.35, 0.1 * (last - first))
    across = Span(first - margin, last + margin)
    ticks = {place: _in_dollars(10**place) for place in log_ticks(across)}
    steps = [{"place": math.log10(one.amount), "score": one.score} for one in costs.unbeaten]
    note = "With 95% intervals. No cheaper run scores as high as one with a filled mark."
    if costs.unpriced:
        total = len(costs.outcomes) + len(costs.unpriced)
        note += f" Only {len(costs.outcomes):,} of the {total:,} runs have a cost."
    unit = f"Cost of {QUESTIONS_PRICED:,} questions (log scale)"

    def draw(size: Size) -> str:
        x, y = spaced_axis("place", unit, across, ticks, size.plot_width), scores.channel("score")
        spots = [
            Spot(
                one.run,
                size.plot_width * across.share(point["place"]),
                HEIGHT * (1 - scores.span.share(one.score)),
            )
            for one, point in zip(costs.outcomes, points, strict=True)
        ]
        layers = [
            *scores.chance_layers(size.plot_width),
            marks.line(steps, SERIES[0], interpolate="step-after", opacity=0.35).encode(x=x, y=y),
            marks.bars(points, opacity=0.35).encode(x=x, y=scores.channel("low"), y2="high:Q"),
            marks.dots(points).encode(x=x, y=y),
            *label_layers(labelling(spots, size.plot_width, HEIGHT), size, HEIGHT),
        ]
        return as_svg(title, note, layers, size, height=HEIGHT, width=size.plot_width)

    return in_both_sizes(title, draw)


def _point(outcome: Outcome, place: float, style: Style) -> Point:
    low, high = outcome.interval or (outcome.score, outcome.score)
    about = printable(f"{outcome.run}: {percent(outcome.score)}")
    point = {"place": place, "score": outcome.score, "low": low, "high": high, "about": about}
    return point | style.fields()


def _in_dollars(amount: float) -> str:
    """A round amount, as `$0.002`, `$0.50` or `$2,000`."""
    if round(amount, 6) >= 1:
        return f"${amount:,.0f}"
    return f"${amount:.{max(2, -math.floor(math.log10(amount) + 1e-9))}f}"
