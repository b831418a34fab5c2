"""The variables of a codebook's score, laid out."""

import math
from collections.abc import Iterator, Mapping

from thinslice.analysis.scoring.variables import VariableSummary
from thinslice.report.views.layout import Block, Table, number, percent

MAX_POINTS_LISTED = 11
"""A longer scale is shown in this many bands at most."""

Variables = Mapping[str, VariableSummary]


def variable_blocks(variables: Variables) -> Iterator[Block]:
    """How often each code was given, and each scale's mean."""
    has_key = any(variable.keyed for variable in variables.values())
    if closed := {name: variable for name, variable in variables.items() if variable.counts}:
        yield _codes(closed, has_key=has_key)
    if scales := {name: variable for name, variable in closed.items() if variable.kind == "scale"}:
        yield _means(scales, has_key=has_key)


def key_note(variables: Variables) -> str:
    """What accuracy is of, where coders' files are the key."""
    closed = [variable for variable in variables.values() if variable.counts]
    keyed, asked = sum(v.keyed for v in closed), sum(v.windows for v in closed)
    return (
        f"The coders' key covers {keyed:,} of the {asked:,} asked, and accuracy is of those. It "
        "counts exact matches, with no allowance for chance; thinslice agreement gives κ and ICCs."
    )


def _codes(variables: Variables, *, has_key: bool) -> Table:
    rows = []
    for name, variable in variables.items():
        by_coders = _in_bands(variable, variable.reference_counts)
        for place, (code, count) in enumerate(_in_bands(variable, variable.counts).items()):
            row = ["" if place else name, code, *_share(count, variable.answered)]
            if has_key:
                row += _share(by_coders[code], variable.keyed)
            rows.append(row)
    of_coders = ["In the key", "Share"] if has_key else []
    return Table(["Variable", "Code", "Windows", "Share", *of_coders], rows, 2)


def _share(count: int, total: int) -> list[str]:
    return [f"{count:,}", percent(count / total if total else None)]


def _in_bands(variable: VariableSummary, counts: Mapping[str, int]) -> Mapping[str, int]:
    """The counts as they are or, for a long scale, summed over neighbouring numbers."""
    if variable.kind != "scale" or len(counts) <= MAX_POINTS_LISTED:
        return counts
    points, width = list(counts), math.ceil(len(counts) / MAX_POINTS_LISTED)
    bands = (points[first : first + width] for first in range(0, len(points), width))
    return {
        " to ".join(dict.fromkeys((band[0], band[-1]))): sum(counts[point] for point in band)
        for band in bands
    }


def _means(scales: Variables, *, has_key: bool) -> Table:
    rows = []
    for name, scale in scales.items():
        figures = [scale.mean, scale.sd, scale.mean_expected]
        if has_key:
            figures.append(scale.mean_distance)
        rows.append([name, f"{scale.answered:,}", *map(number, figures)])
    of_coders = ["Mean distance from the key"] if has_key else []
    return Table(["Scale", "Ratings", "Mean", "SD", "Mean expected", *of_coders], rows)
