"""Many paired differences, as a table for each baseline."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest

from thinslice.analysis.scoring.comparison import Comparison
from thinslice.analysis.scoring.overview import Overview
from thinslice.analysis.scoring.wordings import WORDING_KEYS, Wordings
from thinslice.core.errors import abridged
from thinslice.report.views import replies
from thinslice.report.views.comparison import (
    OTHER_DATA,
    changes,
    comparison_section,
    measure_columns,
    measure_name,
    measure_row,
)
from thinslice.report.views.layout import UNDEFINED, Block, Section, Table
from thinslice.report.views.spread import spread_section, wordings_section

MAX_PAIRS_IN_FULL = 6
"""Up to this many pairs without a baseline, as of four runs, each get a section of their own."""


def overview_sections(overview: Overview) -> Iterator[Section]:
    """What `compare` prints: the tests, the spread, the wordings' names, and any cautions."""
    comparisons, wordings = overview.comparisons, overview.wordings
    is_in_full = not overview.has_baselines and len(comparisons) <= MAX_PAIRS_IN_FULL
    if is_in_full:
        yield from map(comparison_section, comparisons)
    else:
        yield from baseline_sections(comparisons, wordings, others_are_in="--json")
    if overview.spreads:
        yield spread_section(overview.spreads)
    wording_differs = any(key in pair.differences for pair in comparisons for key in WORDING_KEYS)
    if wordings.named and (overview.spreads or (wording_differs and not is_in_full)):
        yield wordings_section(wordings.named)
    cautions = [
        f"{name}. {caution.partition(' For example:')[0]}"
        for name, score in overview.scores.items()
        for caution in replies.cautions(score)
    ]
    cautions += [
        f"{name} {declined}, so its score compares with no other."
        for name, declined in overview.declining.items()
    ]
    if cautions:
        yield Section("Read with care", cautions)


def baseline_sections(
    comparisons: Sequence[Comparison], wordings: Wordings, others_are_in: str
) -> Iterator[Section]:
    """A table for each first run, with a row for each run that was tested against it.

    A row has the headline only. `others_are_in` says where the other measures can be found.
    """
    by_baseline = _by_baseline(comparisons)
    for place, (baseline, tests) in enumerate(by_baseline.items(), 1):
        blocks = [*_headline_blocks(tests, wordings), *_cautions(tests)]
        if place == len(by_baseline):
            blocks.append(_how_tested(comparisons, others_are_in))
        yield Section(f"Each run against {baseline}", blocks)


def every_measure_section(comparisons: Sequence[Comparison]) -> Section:
    """One long table, with a row for each run and measure."""
    rows = [
        [comparison.second, comparison.first, *measure_row(measure, comparison.judge)]
        for comparison in comparisons
        for measure in comparison.measures
    ]
    columns = ["Run", "Against", *measure_columns("Measure", "Baseline", "This run")]
    return Section("Every measure against the baselines", [Table(columns, rows, 3)])


def _by_baseline(comparisons: Sequence[Comparison]) -> dict[str, list[Comparison]]:
    by_baseline: dict[str, list[Comparison]] = {}
    for comparison in comparisons:
        by_baseline.setdefault(comparison.first, []).append(comparison)
    return by_baseline


def _headline_blocks(comparisons: Sequence[Comparison], wordings: Wordings) -> list[Block]:
    """The table. What every row says of the baseline is said once, to leave room for names."""
    about_baseline = ["Measure", "Pairs", "Baseline"]
    columns = ["Run", "Differs in", *measure_columns("Measure", "Baseline", "This run")]
    rows = []
    for comparison in comparisons:
        cells = [comparison.second, changes(comparison, wordings)]
        if measure := comparison.headline:
            cells += measure_row(measure, comparison.judge)
        rows.append(dict(zip_longest(columns, cells, fillvalue=UNDEFINED)))
    baselines = {tuple(row[column] for column in about_baseline) for row in rows}
    if len(baselines) > 1 or not comparisons[0].measures:
        return [Table(columns, [list(row.values()) for row in rows], 3)]
    name, count, score = baselines.pop()
    kept = [column for column in columns if column not in about_baseline]
    return [
        f"The baseline's {name} is {score}, on {count} questions.",
        Table(kept, [[row[column] for column in kept] for row in rows], 2),
    ]


def _cautions(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """What weakens a pairing, with the runs that it applies to."""
    cautions: dict[str, Callable[[Comparison], object]] = {
        "Questions that only one of the two has answered are left out": lambda c: c.not_common,
        "Questions that differ in wording or reference are left out": lambda c: c.changed_questions,
        "Some clips differ in content": lambda c: c.changed_media,
        "Overlap: an adapter was trained on some of the videos": lambda c: c.seen_in_training,
    }
    if runs := [comparison.second for comparison in comparisons if comparison.is_other_data]:
        yield f"Not paired with the baseline, as {OTHER_DATA}: {abridged(runs, 3)}."
    paired = [comparison for comparison in comparisons if not comparison.is_other_data]
    for caution, applies in cautions.items():
        if runs := [comparison.second for comparison in paired if applies(comparison)]:
            yield f"{caution}, for {abridged(runs, 3)}."


def _how_tested(comparisons: Sequence[Comparison], others_are_in: str) -> str:
    tested = [comparison for comparison in comparisons if comparison.measures]
    text = "Differences are the run minus its baseline, on the questions that both answered."
    if len(tested) > 1:
        text += f" Holm's correction is over the {len(tested):,} pairs of runs, for each measure."
    others = dict.fromkeys(
        measure_name(measure.name)
        for comparison in tested
        for measure in comparison.measures
        if measure is not comparison.headline
    )
    if others:
        text += f" Also tested, in {others_are_in}: {'; '.join(others)}."
    return text
