"""The best model, the crowd and single raters in each arm, as FriendBench's paper has them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from thinslice.analysis.raters.by_arm import ArmResult
from thinslice.analysis.raters.entries import Entry
from thinslice.benchmarks import Rules
from thinslice.report.paper.marks import ABSENT, CellPlace, highest
from thinslice.report.views.layout import (
    Cell,
    Section,
    Table,
    hundredths,
    p_value,
    percent_range,
    points,
)
from thinslice.report.views.leaderboard import UNTESTED_TIES

SCORE = "Score"


class _Column(NamedTuple):
    group: str
    heading: str
    cells: Sequence[str]


def arms_section(arms: Sequence[ArmResult], rules: Rules) -> Section:
    """The table, and what its caption should say. Respondents that no arm has are left out."""
    columns = [_Column("", "Modality", [arm.arm for arm in arms])]
    if any(arm.best_model for arm in arms):
        columns.append(_Column("", "Best model", list(map(_best_model, arms))))
    text_columns = len(columns)
    columns += _scores("Best model", [arm.best_model for arm in arms])
    columns += _scores("Crowd", [arm.crowd for arm in arms])
    columns += _scores("Single raters", [arm.raters for arm in arms])
    gaps = _against_crowd(arms)
    columns += gaps

    rows = list(zip(*(column.cells for column in columns), strict=True))
    scores = [place for place, column in enumerate(columns) if column.heading == SCORE]
    bold: set[CellPlace] = set()
    for row in range(len(rows)):
        bold |= highest(rows, ((row, place) for place in scores))
    table = Table(
        [column.heading for column in columns],
        rows,
        text_columns,
        column_groups=[column.group for column in columns],
        bold=bold,
    )
    notes = _notes(arms, rules, has_bold=bool(bold), has_gaps=bool(gaps))
    return Section(f"{rules.title} by modality", [table, " ".join(notes)])


def _best_model(arm: ArmResult) -> Cell:
    if arm.best_model is None:
        return ABSENT
    name = arm.best_model.name
    text = f"{name} (tied with {arm.tied:,})" if arm.tied else name
    return Cell(text, {"": name, "out of": arm.models, "tied with": arm.tied})


def _scores(group: str, entries: Sequence[Entry | None]) -> list[_Column]:
    if not any(entries):
        return []
    scores = [hundredths(entry.headline) if entry else ABSENT for entry in entries]
    intervals = [
        percent_range(entry.macro_interval or entry.interval) if entry else ABSENT
        for entry in entries
    ]
    return [_Column(group, SCORE, scores), _Column(group, "95% CI", intervals)]


def _against_crowd(arms: Sequence[ArmResult]) -> list[_Column]:
    tests = [arm.best_model.against_crowd if arm.best_model else None for arm in arms]
    if not any(tests):
        return []
    group = "Model minus crowd"
    return [
        _Column(
            group, "Difference", [points(test.difference) if test else ABSENT for test in tests]
        ),
        _Column(group, "p (Holm)", [p_value(test.p_holm) if test else ABSENT for test in tests]),
    ]


def _notes(
    arms: Sequence[ArmResult], rules: Rules, *, has_bold: bool, has_gaps: bool
) -> Iterator[str]:
    yield "Macro mean of accuracy, in per cent." if rules.macro_levels else "Accuracy, in per cent."
    if any(arm.models > 1 for arm in arms):
        counts = ", ".join(f"{arm.models:,} in {arm.arm}" for arm in arms if arm.models)
        yield f"The best model is picked after the fact, which flatters it, out of {counts}."
    yield "Trained and unranked runs are left out."
    if any(arm.crowd for arm in arms):
        yield "The crowd is the raters' majority vote, and single raters are their mean."
    if has_gaps:
        yield "The difference is in points, on the questions that both model and crowd answered."
    tests = [arm.best_model.against_crowd for arm in arms if arm.best_model]
    if any(test and test.untested_ties for test in tests):
        yield UNTESTED_TIES
    if has_bold:
        yield "The highest in each row is in bold, whether or not its lead is real."
