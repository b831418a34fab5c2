"""A table as booktabs LaTeX that is never wider than the text round it."""

import re
import textwrap
from collections.abc import Iterator, Sequence

from thinslice.report.exports.latex_fitting import (
    GAP,
    NOTE_MARKS,
    Column,
    Line,
    Panel,
    heading_lines,
    panels_of,
)
from thinslice.report.exports.latex_text import UNICODE_OR, breakable, escaped, width
from thinslice.report.views.layout import Table, spans_of

NEEDS = r"Needs \usepackage{booktabs,graphicx}."
IN_PARTS = (
    "This table is in {parts} parts. If they are longer than a page, input it outside a float, so "
    "that pages can break between them."
)
SHRINK_TO_FIT = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"
COMMENT_CHARACTERS = 98
# The hyphen in `-0.5` or `-1.0 to -0.2`.
MINUS = re.compile(r"(?<!\S)-(?=\d)")


def as_latex(table: Table, notes: Sequence[str] = ()) -> str:
    r"""The table as a file to `\input`, with every mark in its cells escaped.

    `notes` become comments at its top.
    """
    tabulars = ["\n".join(_tabular(table, panel)) for panel in panels_of(table)]
    body = "\\medskip\n".join(f"\\noindent{SHRINK_TO_FIT}{{%\n{one}}}\\par\n" for one in tabulars)
    if len(tabulars) > 1:
        notes = [*notes, IN_PARTS.format(parts=len(tabulars))]
    # Each % hides a line's end, which within a paragraph is a space beside a full-width table.
    lines = [*_comments([*notes, NEEDS]), r"\begingroup\small\setlength{\tabcolsep}{3pt}%"]
    if r"\unicodeor" in body:
        lines.append(f"{UNICODE_OR}%")
    return "\n".join([*lines, body + r"\endgroup", ""])


def _comments(notes: Sequence[str]) -> Iterator[str]:
    for note in notes:
        printable = "".join(character if character.isprintable() else " " for character in note)
        yield from (f"% {line}" for line in textwrap.wrap(printable, COMMENT_CHARACTERS))


def _tabular(table: Table, panel: Panel) -> Iterator[str]:
    alignments = [_alignment(table, column) for column in panel.columns]
    yield rf"\begin{{tabular}}{{@{{}}{''.join(alignments)}@{{}}}}"
    yield r"\toprule"
    if table.column_groups:
        yield from _group_headings(table, panel.columns)
    yield _row([_heading(table, column) for column in panel.columns])
    group = None
    for line in panel.lines:
        line_group = table.row_groups[line.place] if table.row_groups else ""
        if line_group != group:
            group = line_group
            yield r"\midrule"
            if group:
                yield _row([_row_heading(group, panel.columns)])
        yield _row(list(_cells(table, panel.columns, line)))
    yield r"\bottomrule"
    yield r"\end{tabular}"


def _alignment(table: Table, column: Column) -> str:
    return "l" if column.place < table.text_columns else "r"


def _row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def _group_headings(table: Table, columns: Sequence[Column]) -> Iterator[str]:
    """The row of the groups' names, and a short rule under each."""
    cells, rules = [], []
    for heading, places in spans_of([table.column_groups[column.place] for column in columns]):
        lines = heading_lines(heading, sum(columns[place].ems + GAP for place in places))
        cells.append(rf"\multicolumn{{{len(places)}}}{{c}}{{{_stacked(lines, 'c')}}}")
        if heading:
            trim = "l" if places.stop == len(columns) else "lr"
            rules.append(rf"\cmidrule({trim}){{{places.start + 1}-{places.stop}}}")
    if rules:
        yield _row(cells)
        yield " ".join(rules)


def _heading(table: Table, column: Column) -> str:
    if column.is_turned:
        return rf"\rotatebox{{90}}{{{_stacked(column.heading, 'l')}\,\,}}"
    return _stacked(column.heading, _alignment(table, column))


def _stacked(lines: Sequence[str], alignment: str) -> str:
    """A heading's lines, one above the other."""
    stack = r"\\".join(map(escaped, lines))
    if len(lines) <= 1:
        return stack
    return rf"\begin{{tabular}}[b]{{@{{}}{alignment}@{{}}}}{stack}\end{{tabular}}"


def _row_heading(heading: str, columns: Sequence[Column]) -> str:
    text = _wrapped(heading, sum(column.ems for column in columns), "l")
    return rf"\multicolumn{{{len(columns)}}}{{@{{}}l@{{}}}}{{\itshape {text}}}"


def _cells(table: Table, columns: Sequence[Column], line: Line) -> Iterator[str]:
    for column, cell in zip(columns, line.cells, strict=True):
        alignment = _alignment(table, column)
        if alignment == "r" and width(cell) <= column.ems:
            text = escaped(MINUS.sub("−", cell))
            if column.has_marks and not cell.endswith(NOTE_MARKS):
                text += r"\phantom{*}"  # So that the digits line up.
        else:
            text = _wrapped(cell, column.ems, alignment)
        yield rf"\textbf{{{text}}}" if (line.place, column.place) in table.bold else text


def _wrapped(text: str, ems: float, alignment: str) -> str:
    """The text as it is if it fits, and else as a paragraph of that width."""
    if width(text) <= ems:
        return escaped(text)
    ragged = r"\raggedright\hangindent=0.6em" if alignment == "l" else r"\raggedleft"
    return rf"\parbox[t]{{{ems:.1f}em}}{{{ragged}\relax {breakable(text, ems - 1)}\strut}}"
