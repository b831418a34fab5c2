"""Paired differences, laid out."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from thinslice.analysis.scoring.comparison import ACCURACY_ON, UNKNOWN, Comparison, Measure
from thinslice.analysis.scoring.open_answers import RANGES
from thinslice.analysis.scoring.wordings import WORDING_KEYS, Wordings
from thinslice.report.views.layout import (
    Block,
    Section,
    Table,
    number,
    number_range,
    p_value,
    percent,
    points,
    points_range,
)
from thinslice.runs.store.spec import show_value

OTHER_DATA = "the runs are on different data, in which the same ids stand for other questions"
NAMES = {"rouge_l": "ROUGE-L (no judge)", "similarity": "similarity, 0–3"}


def comparison_section(comparison: Comparison) -> Section:
    """Two runs against each other: what differs, and by how much."""
    blocks: list[Block] = [*_what_differs(comparison)]
    if comparison.measures:
        blocks.append(measures_table(comparison.measures, "Measure", "First", "Second"))
        first = comparison.measures[0]
        power = f"can detect a true difference of {100 * first.detectable:.1f} points"
        if first.detectable >= 1:
            power = "come from too few sources to show a difference"
        blocks.append(
            f"Differences are second minus first. Test of {first.name}: {first.test}. These "
            f"questions {power}."
        )
    return Section(f"First: {comparison.first}. Second: {comparison.second}", blocks)


def against_best_section(comparisons: Sequence[Comparison], wordings: Wordings) -> Section:
    """Several runs in one table, each against the same first run."""
    rows = []
    for comparison in comparisons:
        heading = [comparison.second, changes(comparison, wordings)]
        for place, measure in enumerate(comparison.measures):
            row = measure_row(measure, comparison.judge)
            rows.append([*(["", ""] if place else heading), *row])
    columns = ["Run", "Differs in", *measure_columns("Measure", "Best run", "This run")]
    note = (
        "Paired on common questions. The best run was picked after the fact, which flatters it; "
        "--against names a baseline of your own."
    )
    return Section(f"Each run against {comparisons[0].first}", [Table(columns, rows, 3), note])


def changes(comparison: Comparison, wordings: Wordings) -> str:
    """What the second run changes, as `frames 8 → 16; wording default → W1`."""
    differences = {
        key: values for key, values in comparison.differences.items() if key not in WORDING_KEYS
    }
    before, after = wordings.of_run[comparison.first], wordings.of_run[comparison.second]
    if before != after:
        differences["wording"] = before, after
    changed = [
        f"{key} {show_value(one)} → {show_value(other)}"
        for key, (one, other) in differences.items()
        if UNKNOWN not in (one, other)
    ]
    if len(changed) < len(differences):
        changed.append("other settings unknown")
    return "; ".join(changed) or "nothing"


def _spec_differences(comparison: Comparison) -> str:
    listed = []
    for name, (one, other) in comparison.differences.items():
        if UNKNOWN in (one, other):
            continue
        if name == "template":
            one, other = _first_unlike_lines(one, other)
        listed.append(f"{name} ({show_value(one)} / {show_value(other)})")
    if listed:
        return "; ".join(listed)
    return "nothing that both record" if comparison.differences else "nothing"


def _with_unrecorded_settings(comparison: Comparison) -> list[str]:
    """The runs that do not say what some setting was, as an imported one does not."""
    names = comparison.first, comparison.second
    return [
        name
        for side, name in enumerate(names)
        if any(values[side] == UNKNOWN for values in comparison.differences.values())
    ]


def _first_unlike_lines(one: str, other: str) -> tuple[str, str]:
    """Templates are too long to show, and most begin alike."""
    for line, other_line in zip_longest(one.splitlines(), other.splitlines(), fillvalue=""):
        if line != other_line:
            return f'"{line}"', f'"{other_line}"'
    return one, other


def measures_table(measures: Sequence[Measure], name: str, first: str, second: str) -> Table:
    """A row for each measure, under these headings for its name and its two sides."""
    return Table(measure_columns(name, first, second), list(map(measure_row, measures)))


def measure_columns(name: str, first: str, second: str) -> list[str]:
    """The headings over `measure_row`, given those of the name and the two sides."""
    return [name, "Pairs", first, second, "Difference", "95% CI", "p", "p (Holm)"]


def measure_name(name: str) -> str:
    """What a table calls a measure."""
    if name.startswith(ACCURACY_ON):
        return name
    return NAMES.get(name, name.replace("_", " "))


def measure_row(measure: Measure, judge: str | None = None) -> list[str]:
    """A measure's name, with the `judge` if it is a verdict, its two sides, their gap and test."""
    if measure.name == "similarity":
        shown = [*map(number, (measure.first, measure.second, measure.difference))]
        shown.append(number_range(measure.interval))
    else:
        shown = [percent(measure.first), percent(measure.second), points(measure.difference)]
        shown.append(points_range(measure.interval))
    name = measure_name(measure.name)
    if judge and measure.name in RANGES:
        name += f" ({judge})"
    return [name, f"{measure.count:,}", *shown, p_value(measure.p_value), p_value(measure.p_holm)]


def _what_differs(comparison: Comparison) -> Iterator[str]:
    if comparison.is_other_data:
        yield f"Not paired: {OTHER_DATA}."
        return
    yield f"The specifications differ in: {_spec_differences(comparison)}."
    if names := _with_unrecorded_settings(comparison):
        yield f"Other settings are not recorded for {' and '.join(names)}."
    common = f"{comparison.common:,} questions are common to both."
    if comparison.not_common:
        common += f" {comparison.not_common:,} that only one has are left out."
    yield common
    if seen := comparison.seen_in_training:
        yield f"Overlap: an adapter was trained on {len(seen):,} of their videos."
    if changed := comparison.changed_questions:
        yield f"{changed:,} more differ in wording or reference, and are left out."
    if comparison.changed_media:
        yield f"{comparison.changed_media:,} of their clips differ in content."
    if comparison.judge:
        yield f"Open answers are as judged by {comparison.judge}."
