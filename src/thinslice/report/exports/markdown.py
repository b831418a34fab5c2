"""A table in Markdown."""

import re
from collections.abc import Iterable

from thinslice.report.views.layout import Table

MARKS = re.compile(r"[\\`*_\[\]<>|&!~$]")


def as_markdown(table: Table) -> str:
    """The table in Markdown, with every mark in its cells escaped.

    Markdown has one row of headings, so a column's group stands before its own heading.
    """
    groups = table.column_groups or ["" for _ in table.columns]
    headings = [
        f"{group}: {heading}" if group else heading
        for group, heading in zip(groups, table.columns, strict=True)
    ]
    rule = ("---" if place < table.text_columns else "--:" for place in range(len(headings)))
    lines = [_line(map(_escaped, headings)), f"|{'|'.join(rule)}|\n"]
    for span in table.row_spans:
        if span.heading:
            lines.append(_line([f"*{_escaped(span.heading)}*", *("" for _ in headings[1:])]))
        lines += [_row(table, place) for place in span.places]
    return "".join(lines)


def _row(table: Table, place: int) -> str:
    return _line(
        f"**{_escaped(cell)}**" if (place, column) in table.bold else _escaped(cell)
        for column, cell in enumerate(table.rows[place])
    )


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |\n"


def _escaped(text: str) -> str:
    return MARKS.sub(r"\\\g<0>", " ".join(text.split()))
