"""A set's charts of accuracy against frames and cost, each with the table behind it."""

from collections.abc import Iterator, Mapping, Sequence

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.tradeoffs import (
    QUESTIONS_PRICED,
    Costs,
    FrameCurve,
    FrameSetting,
    Outcome,
    costs_of,
    frame_curves,
)
from thinslice.analysis.scoring.wordings import Wordings
from thinslice.core.errors import abridged
from thinslice.models.spending import dollars
from thinslice.report.chapter import Folded
from thinslice.report.charts import Chart
from thinslice.report.charts.accuracy import headline_name
from thinslice.report.charts.marks import SERIES
from thinslice.report.charts.tradeoffs import NO_VIDEO, ScoreAxis, against_cost, against_frames
from thinslice.report.views.layout import Block, Cell, Section, Table, percent, percent_range
from thinslice.runs.store.spec import show_value

UNITS: Mapping[FrameSetting, str] = {"frames": "Frames", "fps": "Frames a second"}


def tradeoff_items(ranked: Sequence[ScoredRun], wordings: Wordings) -> Iterator[Chart | Folded]:
    """Whichever of the charts a set's comparable runs can fill."""
    if not ranked:
        return
    rules, chance = ranked[0].rules, ranked[0].score.headline_chance
    measure = headline_name(rules)
    for setting, unit in UNITS.items():
        if curves := _named(frame_curves(ranked, setting, wordings)):
            title = f"{rules.title} accuracy against {unit.lower()}"
            outcomes = [outcome for curve in curves.values() for outcome in curve.outcomes]
            scores = ScoreAxis.around(measure, outcomes, chance)
            yield from _frame_charts(title, unit, curves, scores)
            yield Folded(f"{title}, as a table", [_frames_section(title, unit, measure, curves)])
    costs = costs_of(ranked)
    if len(costs.outcomes) > 1:
        title = f"{rules.title} accuracy against cost"
        yield against_cost(title, costs, ScoreAxis.around(measure, costs.outcomes, chance))
        yield Folded(f"{title}, as a table", [_costs_section(title, measure, costs)])


def _named(curves: Sequence[FrameCurve]) -> dict[str, FrameCurve]:
    """Each curve by a name such as `hf:org/model, reply reasoned`."""
    named = {}
    for place, curve in enumerate(curves, start=1):
        settings = (f"{key} {show_value(value)}" for key, value in curve.settings.items())
        name = ", ".join([curve.model, *settings])
        # Long values are cut short, so two names can come out alike.
        named[f"{name} ({place})" if name in named else name] = curve
    return named


def _frame_charts(
    title: str, unit: str, curves: Mapping[str, FrameCurve], scores: ScoreAxis
) -> Iterator[Chart]:
    """One chart, or several on the same scale where the lines are too many to tell apart."""
    names = list(curves)
    parts = [names[first : first + len(SERIES)] for first in range(0, len(names), len(SERIES))]
    for number, part in enumerate(parts, start=1):
        heading = f"{title}, {number} of {len(parts)}" if len(parts) > 1 else title
        yield against_frames(heading, unit, {name: curves[name] for name in part}, scores)


def _frames_section(
    title: str, unit: str, measure: str, curves: Mapping[str, FrameCurve]
) -> Section:
    rows = [
        [name, outcome.run, Cell(f"{outcome.amount:g}", {"": outcome.amount}), *_scores(outcome)]
        for name, curve in curves.items()
        for outcome in curve.outcomes
    ]
    blocks: list[Block] = [Table(["Line", "Run", unit, measure, "95% CI"], rows, 2)]
    if any(0 in curve.means for curve in curves.values()):
        blocks.append(f'0 frames, or "{NO_VIDEO}" in the chart, is the same run without the video.')
    return Section(title, blocks)


def _costs_section(title: str, measure: str, costs: Costs) -> Section:
    rows = [
        [
            outcome.run,
            "yes" if outcome in costs.unbeaten else "no",
            Cell(dollars(outcome.amount), {"": outcome.amount}),
            *_scores(outcome),
        ]
        for outcome in costs.outcomes
    ]
    price = f"Cost of {QUESTIONS_PRICED:,} questions"
    blocks: list[Block] = [
        Table(["Run", "Best for its cost", price, measure, "95% CI"], rows, 2),
        "A cost is in dollars, at the prices that the run was given. It counts tries that failed, "
        "but no judge. Being best for its cost is a matter of scores alone, and is no test.",
    ]
    if costs.unpriced:
        blocks.append(f"Not drawn, as they have no prices or no cost: {abridged(costs.unpriced)}.")
    return Section(title, blocks)


def _scores(outcome: Outcome) -> list[str]:
    return [percent(outcome.score), percent_range(outcome.interval)]
