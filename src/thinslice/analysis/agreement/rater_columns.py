"""Tables with a column for each rater, or for each rater and variable."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thinslice.analysis.agreement.records import is_among
from thinslice.analysis.agreement.screening import given_in, mostly_numbers, number_in
from thinslice.core.names import caseless
from thinslice.core.tables.header import folded

RATER = r"""
    (?: (?:rater|coder|judge|observer|annotator) _? (?:\d+|[a-z])   # rater1, Coder B
      | [rc] \d+                                                    # R1
    )"""
NUMBERED_RATER = [
    re.compile(rf"(?: (?P<variable>.+) _ )? (?P<rater>{RATER})", re.VERBOSE),  # warmth_rater1
    re.compile(rf"(?P<rater>{RATER}) _ (?P<variable>.+)", re.VERBOSE),  # rater1_warmth
]
NAMED_RATER = re.compile(r"(rater|coder|judge|observer|annotator)_[^_]+")  # coder_anna


class Heading(NamedTuple):
    """Whose ratings a column holds, and of what. An empty field is said elsewhere."""

    rater: str = ""
    """The rater."""
    variable: str = ""
    """The variable."""


def evident_raters(columns: Sequence[str], raters: Sequence[str]) -> dict[str, Heading]:
    """The columns whose headings name a rater: one of `raters`, or one such as `coder1`."""
    if named := [column for column in columns if is_among(column, raters)]:
        return {column: Heading(rater=column) for column in named}
    headings = {}
    for column in columns:
        parts = next(
            filter(None, (form.fullmatch(folded(column)) for form in NUMBERED_RATER)), None
        )
        if parts and parts["variable"]:
            headings[column] = Heading(parts["rater"], parts["variable"])
        elif parts or NAMED_RATER.fullmatch(folded(column)):
            headings[column] = Heading(rater=column)
    return headings if len({heading.rater for heading in headings.values()}) > 1 else {}


def crossed_headings(cells: Mapping[str, Sequence[str]]) -> dict[str, Heading]:
    """The headings split in two, if they pair each variable with each rater: `gaze_anna`.

    The rater's name comes last, unless only the other way makes a variable's columns alike.
    """
    splits = {
        "last": {column: folded(column).rpartition("_")[::-2] for column in cells},
        "first": {column: folded(column).partition("_")[::2] for column in cells},
    }
    for split in splits.values():
        headings = {column: Heading(*parts) for column, parts in split.items()}
        raters, variables = map(set, zip(*headings.values(), strict=True))
        if "" in raters | variables or len(raters) * len(variables) != len(cells):
            continue
        groups = [
            {column: cells[column] for column in cells if headings[column].variable == variable}
            for variable in variables
        ]
        if all(len(alike_columns(group)) == len(raters) for group in groups):
            return headings
    return {}


def alike_columns(cells: Mapping[str, Sequence[str]]) -> list[str]:
    """The columns that could be ratings of one variable: each shares values with another."""
    values = {column: set(map(caseless, given_in(texts))) for column, texts in cells.items()}
    ranges = {column: _range_of(texts) for column, texts in values.items()}

    def are_alike(first: str, second: str) -> bool:
        one, other = ranges[first], ranges[second]
        if one and other:
            return one[0] <= other[1] and other[0] <= one[1]
        return not values[first].isdisjoint(values[second])

    return [a for a in cells if any(are_alike(a, b) for b in cells if b != a)]


def _range_of(texts: set[str]) -> tuple[float, float] | None:
    if not mostly_numbers(texts):
        return None
    numbers = [number for number in map(number_in, texts) if number is not None]
    return min(numbers), max(numbers)
