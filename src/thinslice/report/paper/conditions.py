"""A sweep's models by its conditions, with each run's difference from its baseline."""

from collections.abc import Iterator, Mapping, Sequence

from thinslice.analysis.raters.entries import Leaderboard
from thinslice.analysis.scoring.conditions import Grid, Outcome, Place
from thinslice.report.paper.marks import ABSENT, DAGGER, CellPlace, highest, why_not_ranked
from thinslice.report.views.layout import UNDEFINED, Cell, Section, Table, Value, hundredths, points

MAX_CONDITIONS_ACROSS = 6
"""More conditions than this go down the side, unless there are still more models."""
SIGNIFICANT = 0.05
MEASURES = {
    "macro_accuracy": "Macro mean of accuracy",
    "accuracy": "Accuracy",
    "rouge_l": "ROUGE-L (word overlap)",
}


def conditions_section(grid: Grid, board: Leaderboard) -> Section:
    """The table, and what its caption should say. The board says which runs are not ranked."""
    unranked = {
        entry.name: entry.unranked_because
        for entry in board.entries
        if entry.kind == "run" and entry.unranked_because
    }
    models, conditions = grid.models, grid.conditions
    is_turned = len(conditions) > max(MAX_CONDITIONS_ACROSS, len(models))
    down, across = (conditions, models) if is_turned else (models, conditions)

    def place_at(row_name: str, column_name: str) -> Place:
        return Place(column_name, row_name) if is_turned else Place(row_name, column_name)

    rows: list[list[str]] = [[name] for name in down]
    columns, groups = ["Condition" if is_turned else "Model"], [""]
    rivals: dict[str, list[CellPlace]] = {condition: [] for condition in conditions}
    for name in across:
        places = [place_at(row_name, name) for row_name in down]
        outcomes = [grid.outcomes.get(place) for place in places]
        has_differences = any(outcome and outcome.baseline for outcome in outcomes)
        for row, (place, outcome) in enumerate(zip(places, outcomes, strict=True)):
            rivals[place.condition].append((row, len(columns)))
            rows[row].append(_score(outcome, unranked))
            if has_differences:
                rows[row].append(_difference(outcome))
        headings = _headings(outcomes, has_differences=has_differences)
        columns += headings
        groups += [name for _ in headings]

    bold = {place for cells in rivals.values() for place in highest(rows, cells)}
    if grid.has_baselines:
        table = Table(columns, rows, column_groups=groups, bold=bold)
    else:
        table = Table([columns[0], *across], rows, bold=bold)
    notes = _notes(grid, unranked, has_bold=bool(bold))
    return Section(f"{board.rules.title} by condition", [table, " ".join(notes)])


def _headings(outcomes: Sequence[Outcome | None], *, has_differences: bool) -> list[str]:
    if has_differences:
        return ["Score", "Change"]
    are_baselines = all(outcome.is_baseline for outcome in outcomes if outcome)
    return ["Baseline" if are_baselines else "Score"]


def _score(outcome: Outcome | None, unranked: Mapping[str, str]) -> Cell:
    if outcome is None:
        return ABSENT
    text = hundredths(outcome.score)
    values: dict[str, Value] = {**text.values, "run": outcome.run}
    if reason := unranked.get(outcome.run):
        return Cell(text + DAGGER, {**values, "not ranked": reason})
    return Cell(text, values)


def _difference(outcome: Outcome | None) -> Cell:
    if outcome is None or not (outcome.baseline or outcome.is_baseline):
        return ABSENT
    if outcome.baseline is None:
        return Cell("base")
    test = outcome.difference
    if test is None:
        return Cell(UNDEFINED)
    star = "*" if test.p_holm < SIGNIFICANT else ""
    values: dict[str, Value] = {
        "": test.difference,
        "95% CI low": test.interval[0],
        "95% CI high": test.interval[1],
        "p (Holm)": test.p_holm,
        "against": outcome.baseline,
    }
    return Cell(points(test.difference) + star, values)


def _notes(grid: Grid, unranked: Mapping[str, str], *, has_bold: bool) -> Iterator[str]:
    yield f"{MEASURES[grid.measure]}, in per cent."
    if grid.has_baselines:
        yield (
            f"Change is the run minus {_baselines_in_words(grid)}, in points, on the questions "
            f"that both answered. * marks p < {SIGNIFICANT} after Holm's correction."
        )
    if has_bold:
        yield "The highest model in each condition is in bold, whether or not its lead is real."
    if grid.also_varying:
        yield f"These settings change with the conditions too: {', '.join(grid.also_varying)}."
    if unranked:
        yield f"{DAGGER} Not ranked: {why_not_ranked(unranked)}"


def _baselines_in_words(grid: Grid) -> str:
    places = {outcome.run: place for place, outcome in grid.outcomes.items()}
    pairs = [
        (place, places.get(outcome.baseline))
        for place, outcome in grid.outcomes.items()
        if outcome.baseline
    ]
    conditions = {
        base.condition if base and base.model == run.model else None for run, base in pairs
    }
    if len(conditions) == 1 and None not in conditions:
        return f"the same model's with {conditions.pop()}"
    baselines = {outcome.baseline for outcome in grid.outcomes.values() if outcome.baseline}
    return baselines.pop() if len(baselines) == 1 else "its own baseline"
