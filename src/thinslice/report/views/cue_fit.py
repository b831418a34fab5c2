"""A model of the label from cues, laid out."""

from thinslice.analysis.cues.catalogue import title_of
from thinslice.analysis.cues.results import CueFit
from thinslice.report.views.layout import (
    Block,
    Cell,
    Section,
    Table,
    number,
    number_range,
    p_value,
    percent,
    percent_range,
)


def fit_sections(fit: CueFit) -> list[Section]:
    """What `cues fit` prints: the held-out scores, the weights, and any notes."""
    sections = [_scores(fit), _weights(fit)]
    if fit.notes:
        sections.append(Section("Notes", fit.notes))
    return sections


def _scores(fit: CueFit) -> Section:
    counts = ", ".join(f"{count:,} {label}" for label, count in fit.counts.items())
    people = f" of {fit.people:,} people" if fit.people else ""
    part = "whole" if fit.slice is None else f"first {fit.slice:g} s"
    rows = [
        ["AUC", number(fit.auc, 3), number_range(fit.interval), "0.50"],
        [
            "Balanced accuracy",
            percent(fit.balanced_accuracy),
            percent_range(fit.balanced_accuracy_interval),
            percent(0.5),
        ],
    ]
    blocks: list[Block] = [
        f"{fit.dyads:,} dyads{people} ({counts}), {part}.",
        f"Trained on {fit.trained_on}.",
        Table(["Held out", "Score", "95% CI", "Chance"], rows),
    ]
    if fit.p_value is not None:
        p = p_value(fit.p_value)
        blocks.append(
            f"Permutation test: p {p if p.startswith('<') else '= ' + p}. The mean AUC of "
            f"{fit.permutations:,} shuffles of the labels is {number(fit.shuffled_auc)}."
        )
    return Section(f"{fit.positive} or {fit.negative}, from cues", blocks)


def _weights(fit: CueFit) -> Section:
    columns = ["Cue", "More points to", "Weight"]
    rows = [
        [title_of(cue), fit.points_to(cue) or "neither", Cell(f"{weight:+z.2f}", {"": weight})]
        for cue, weight in fit.weights.items()
    ]
    if fit.weight_ranges:
        columns.append("Across folds")
        for row, cue in zip(rows, fit.weights, strict=True):
            row.append(number_range(fit.weight_ranges[cue]))
    meaning = (
        f"A weight is the log-odds of {fit.positive} that one standard deviation of a cue's rank "
        "adds, with the others held still. For what each cue tells alone, see `cues lens`."
    )
    return Section("Weights", [Table(columns, rows, 2), meaning])
