"""What a paper's table sets in bold, and what it says of runs that are not ranked."""

from collections.abc import Iterable, Mapping, Sequence

from thinslice.report.views.layout import Cell

ABSENT = Cell("–")
"""Stands where a respondent was not asked."""
DAGGER = "†"
"""Follows a score that does not compare with the others."""

CellPlace = tuple[int, int]
"""A row and a column, from 0."""


def highest(rows: Sequence[Sequence[str]], rivals: Iterable[CellPlace]) -> set[CellPlace]:
    """Which of these cells hold the highest number. Those that look the same share the mark.

    A number that beats no other is not marked, nor is one with a dagger.
    """
    values: dict[CellPlace, float] = {}
    for row, column in rivals:
        cell = rows[row][column]
        value = cell.values.get("") if isinstance(cell, Cell) else None
        if isinstance(value, int | float) and not cell.endswith(DAGGER):
            values[row, column] = value
    if len({rows[row][column] for row, column in values}) < 2:
        return set()
    best_row, best_column = max(values, key=values.__getitem__)
    return {
        (row, column) for row, column in values if rows[row][column] == rows[best_row][best_column]
    }


def why_not_ranked(reasons: Mapping[str, str]) -> str:
    """Each run with its reason, as `a is on a sample; b is on other data`."""
    return "; ".join(f"{name} {reason}" for name, reason in reasons.items()) + "."
