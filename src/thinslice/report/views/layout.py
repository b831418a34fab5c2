"""Results as titled text and tables, ready for a terminal or a page."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple, Self

UNDEFINED = "n/a"

Value = float | str | None
"""What a field of a CSV file holds. `None` leaves it empty."""


class Cell(str):
    """A cell's text, which remembers the values that it shows. Any other string is only text."""

    values: Mapping[str, Value]
    """The unrounded values, each by what its CSV column adds to the heading: `""`, `"low"`…"""

    def __new__(cls, text: str, values: Mapping[str, Value] | None = None) -> Self:
        """Pair a text with its values."""
        cell = super().__new__(cls, text)
        cell.values = values or {}
        return cell


class Span(NamedTuple):
    """Neighbouring columns or rows under one heading."""

    heading: str
    """Their group's name; empty if they are in none."""
    places: range
    """Which columns or rows, from 0."""


@dataclass(frozen=True, slots=True)
class Table:
    """Cells that are already formatted."""

    columns: Sequence[str]
    """The headings."""
    rows: Sequence[Sequence[str]]
    """A cell under each heading, for each row. Blanks that start a row repeat the row above."""
    text_columns: int = 1
    """How many leading columns hold words. The rest hold numbers."""
    column_groups: Sequence[str] = ()
    """The heading over each column's own, or `""` where it has none. Empty without groups."""
    row_groups: Sequence[str] = ()
    """The heading that each row stands under, or `""` where it has none. Empty without groups."""
    bold: Collection[tuple[int, int]] = ()
    """The row and column, from 0, of each cell that is set in bold."""

    @property
    def column_spans(self) -> list[Span]:
        """The columns, gathered under their groups. Empty without groups."""
        return spans_of(self.column_groups)

    @property
    def row_spans(self) -> list[Span]:
        """The rows, gathered under their groups. Without groups, one span holds them all."""
        return spans_of(self.row_groups) or [Span("", range(len(self.rows)))]

    def rows_in_full(self) -> list[list[str]]:
        """The rows, with the blanks that start each filled in from above."""
        rows = [list(row) for row in self.rows]
        for above, row in pairwise(rows):
            for place in range(self.text_columns):
                if row[place]:
                    break
                row[place] = above[place]
        return rows


Block = str | Table
"""A paragraph or a table."""


@dataclass(frozen=True, slots=True)
class Section:
    """One result under its heading."""

    title: str
    """The heading."""
    blocks: Sequence[Block]
    """What follows it, in order."""
    run: str = ""
    """The one run that it is about, if any. Its exported files and rows then name that run."""


def spans_of(headings: Sequence[str]) -> list[Span]:
    """Gather the neighbours that have the same heading."""
    spans, start = [], 0
    for heading, alike in groupby(headings):
        stop = start + len(list(alike))
        spans.append(Span(heading, range(start, stop)))
        start = stop
    return spans


def percent(rate: float | None) -> Cell:
    """A share, as `61.5%`."""
    return Cell(UNDEFINED if rate is None else f"{100 * rate:.1f}%", {"": rate})


def hundredths(rate: float | None) -> Cell:
    """A share without its sign, as `61.5`, for a table that says its unit once."""
    return Cell(UNDEFINED if rate is None else f"{100 * rate:.1f}", {"": rate})


def percent_range(interval: tuple[float, float] | None) -> Cell:
    """An interval of shares, as `58.0–64.9`."""
    low, high = interval or (None, None)
    return _range(f"{hundredths(low)}–{hundredths(high)}", interval)


def number(value: float | None, decimals: int = 2) -> Cell:
    """A plain number, as `1.09`."""
    return Cell(UNDEFINED if value is None else f"{value:z.{decimals}f}", {"": value})


def number_range(interval: tuple[float, float] | None) -> Cell:
    """An interval of numbers, as `-0.20 to 0.41`."""
    low, high = interval or (None, None)
    return _range(f"{number(low)} to {number(high)}", interval)


def points(difference: float) -> Cell:
    """A difference of shares in percentage points, as `+3.5`."""
    return Cell(f"{100 * difference:+z.1f}", {"": difference})


def points_range(interval: tuple[float, float]) -> Cell:
    """An interval of such differences, as `-1.0 to +8.0`."""
    return _range(f"{points(interval[0])} to {points(interval[1])}", interval)


def p_value(p: float) -> Cell:
    """A p value, to three decimals."""
    return Cell("<0.001" if p < 0.001 else f"{p:.3f}", {"": p})


def count_of(part: int, whole: int) -> Cell:
    """A count out of another, as `3 of 12`."""
    return Cell(f"{part:,} of {whole:,}", {"": part, "of": whole})


def count_with_share(part: int, whole: int) -> Cell:
    """A count and its share of another, as `3 (25.0%)`."""
    share = part / whole if whole else None
    return Cell(f"{part:,} ({percent(share)})", {"": part, "share": share})


def _range(text: str, interval: tuple[float, float] | None) -> Cell:
    if interval is None:
        return Cell(UNDEFINED, {"low": None, "high": None})
    return Cell(text, {"low": interval[0], "high": interval[1]})
