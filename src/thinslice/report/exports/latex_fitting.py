"""How a table is wrapped and divided so that it fits a printed page, and can still be read.

Widths are estimates, in ems. LaTeX itself measures the result, and shrinks what is still too wide.
"""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from thinslice.report.exports.latex_text import width
from thinslice.report.views.layout import Table

PAGE = 37.0
"""The 345 points of LaTeX's `article`, which is narrower than most journals' pages."""
WIDEST = 54.0
"""A wider table would shrink to near 6 points on such a page, so its columns are divided."""
WIDEST_WITH_GROUPS = 58.0
"""The same for a table with groups of columns, which is made to be read across in one piece."""
WORTH_TURNING = 12.0
"""Such a table's headings are turned upright where it is too wide, and that saves this much."""
GAP = 0.7
"""The space between two columns."""
LINE = 1.2
"""The height of a line."""
NARROWEST_TEXT = 10.5
"""No column of words is wrapped to less."""
WIDEST_NUMBER = 12.0
"""A longer cell among the numbers is a remark, and is wrapped."""
HEADING_CHARACTERS = 10
"""A heading over narrow numbers is wrapped to lines of about this length."""
MAX_LINES = 45
"""How many lines a page holds, with room for a caption."""
MAX_CELL_LINES = 12
"""A longer cell runs on in further rows, between which a page can end."""
# textwrap's own pattern takes no hyphen beside a digit, as in `Qwen3-8B`, for a word's end.
BETWEEN_WORDS = re.compile(r"(\s+|(?<=\w-))")
NOTE_MARKS = ("*", "†")
DEPENDENT = re.compile(r"95% CI.*|p|p \(Holm\)")
"""The headings of columns that are about the column before them."""


@dataclass(frozen=True, slots=True)
class Column:
    """One of a table's columns, as it is printed."""

    place: int
    """Which of the table's it is, from 0."""
    ems: float
    """Its width. A cell that is wider is wrapped."""
    heading: Sequence[str]
    """The lines of its heading."""
    has_marks: bool
    """Whether some of its cells end in the mark of a note."""
    is_turned: bool = False
    """Whether its heading reads upwards."""


@dataclass(frozen=True, slots=True)
class Line:
    """One of a table's rows, or a part of a very long one."""

    place: int
    """Which of the table's rows it is from."""
    cells: Sequence[str]
    """A cell for each of the panel's columns."""


@dataclass(frozen=True, slots=True)
class Panel:
    """As much of a table as one `tabular` holds."""

    columns: Sequence[Column]
    """The columns of words, and then some of the others."""
    lines: Sequence[Line]
    """The rows that fit one page."""


def panels_of(table: Table) -> Iterator[Panel]:
    """The table in as few pieces as will do. Most need only one."""
    for columns in _divided_columns(table):
        for lines in _pages(table, columns):
            yield Panel(columns, lines)


def heading_lines(heading: str, ems: float) -> list[str]:
    """A heading in lines of about this width. A word is broken only if it is very long."""
    if width(heading) <= ems:
        return [heading]
    characters = max(HEADING_CHARACTERS, int(len(heading) * ems / width(heading)))
    longest_word = max(len(word) for word in heading.replace("-", "- ").split())
    wrapper = textwrap.TextWrapper(max(characters, min(longest_word, 2 * HEADING_CHARACTERS)))
    wrapper.wordsep_re = BETWEEN_WORDS
    return wrapper.wrap(heading)


def _divided_columns(table: Table) -> Iterator[list[Column]]:
    """Share the columns of numbers evenly among the fewest panels. Each repeats the words."""
    units = _units(table)
    widest = WIDEST_WITH_GROUPS if table.column_groups else WIDEST
    narrowest_words = _total(_text_columns(table, room=0))
    if table.column_groups and narrowest_words + sum(map(_total, units)) > WIDEST:
        turned = [[_turned(table, column) for column in unit] for unit in units]
        if sum(map(_total, units)) - sum(map(_total, turned)) > WORTH_TURNING:
            units = turned
    room = max(widest - narrowest_words, PAGE / 2)
    numbers = sum(map(_total, units))
    even_share = numbers / max(1, math.ceil(numbers / room))
    panels: list[list[Column]] = [[]]
    for unit in units:
        filled = _total(panels[-1])
        if panels[-1] and (filled >= even_share or filled + _total(unit) > room):
            panels.append([])
        panels[-1] += unit
    words = _text_columns(table, room=PAGE - max(map(_total, panels)))
    return ([*words, *panel] for panel in panels)


def _units(table: Table) -> list[list[Column]]:
    """The columns of numbers, with those together that cannot be read apart."""
    groups = table.column_groups
    units: list[list[Column]] = []
    for place in range(table.text_columns, len(table.columns)):
        is_dependent = DEPENDENT.fullmatch(table.columns[place])
        in_same_group = bool(groups) and groups[place] != "" and groups[place] == groups[place - 1]
        column = _column(table, place, min(_widest_cell(table, place), WIDEST_NUMBER))
        if units and (is_dependent or in_same_group) and _total(units[-1]) < PAGE / 2:
            units[-1].append(column)
        else:
            units.append([column])
    return units


def _text_columns(table: Table, room: float) -> list[Column]:
    """The columns of words. The narrow keep their width, and the wide share the rest of `room`."""
    natural = {place: _widest_cell(table, place) for place in range(table.text_columns)}
    columns = []
    for done, place in enumerate(sorted(natural, key=natural.__getitem__)):
        share = room / (len(natural) - done) - GAP
        columns.append(_column(table, place, min(natural[place], max(share, NARROWEST_TEXT))))
        room -= columns[-1].ems + GAP
    return sorted(columns, key=lambda column: column.place)


def _column(table: Table, place: int, cell_ems: float) -> Column:
    heading = heading_lines(table.columns[place], cell_ems)
    has_marks = any(row[place].endswith(NOTE_MARKS) for row in table.rows)
    return Column(place, max([cell_ems, *map(width, heading)]), heading, has_marks)


def _turned(table: Table, column: Column) -> Column:
    ems = min(max(_widest_cell(table, column.place), LINE * len(column.heading)), WIDEST_NUMBER)
    return replace(column, ems=ems, is_turned=True)


def _widest_cell(table: Table, place: int) -> float:
    return max((width(row[place]) for row in table.rows), default=0.0)


def _total(columns: Sequence[Column]) -> float:
    return sum(column.ems + GAP for column in columns)


def _pages(table: Table, columns: Sequence[Column]) -> list[list[Line]]:
    """The rows, a page at a time. A page's first row says what it repeats of those before."""
    most = MAX_LINES - max(map(_heading_height, columns)) - len(table.row_spans)
    pages: list[list[Line]] = [[]]
    filled = 0.0
    for place, (row, in_full) in enumerate(zip(table.rows, table.rows_in_full(), strict=True)):
        lines = list(_run_on(row, columns))
        if filled + _line_height(lines[0], columns) > most:
            lines, filled = list(_run_on(in_full, columns)), most
        for cells in lines:
            height = _line_height(cells, columns)
            if pages[-1] and filled + height > most:
                pages.append([])
                filled = 0
            pages[-1].append(Line(place, cells))
            filled += height
    return pages


def _run_on(row: Sequence[str], columns: Sequence[Column]) -> Iterator[list[str]]:
    """A row's cells, in several rows if one of them is very long."""
    parts = []
    for column in columns:
        cell = row[column.place]
        count = math.ceil(_height(cell, column) / MAX_CELL_LINES)
        parts.append([cell] if count == 1 else textwrap.wrap(cell, math.ceil(len(cell) / count)))
    for part in range(max(map(len, parts))):
        yield [pieces[part] if part < len(pieces) else "" for pieces in parts]


def _heading_height(column: Column) -> float:
    if column.is_turned:
        return max(map(width, column.heading), default=0.0) / LINE
    return len(column.heading)


def _line_height(cells: Sequence[str], columns: Sequence[Column]) -> int:
    return max(map(_height, cells, columns))


def _height(cell: str, column: Column) -> int:
    """About how many lines a cell takes. Ragged lines are some four fifths full."""
    ems = width(cell)
    return 1 if ems <= column.ems else math.ceil(ems / (0.8 * column.ems))
