"""A table for a spreadsheet or a script: one unrounded value in each field."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from thinslice.report.views.layout import UNDEFINED, Cell, Table, Value

# As `1,052` or `-0.50`.
WRITTEN_NUMBER = re.compile(r"[+-]?\d+(,\d{3})*(\.\d+)?")
INTERVAL = "95% CI"
UNHEADED = "Label"


class _Field(NamedTuple):
    """A column of the CSV file."""

    heading: str
    values: Sequence[Value]


def as_numbers(table: Table, run: str = "") -> list[list[str]]:
    """The table's headings and rows for a CSV file. With `run`, each row names that run.

    A cell that shows several values, as an interval does, gives a column for each. No two
    columns have one heading, and no row leans on the row above.
    """
    rows = table.rows_in_full()
    fields = []
    for place, heading in enumerate(_headings(table)):
        is_text = place < table.text_columns
        cells = [_values(row[place], is_text=is_text) for row in rows]
        parts = dict.fromkeys(part for cell in cells for part in cell) or {"": None}
        for part in parts:
            fields.append(_Field(f"{heading} {part}".strip(), [cell.get(part) for cell in cells]))
    if table.row_groups:
        fields.append(_Field("Listed under", table.row_groups))
    if run:
        fields.append(_Field("Run", [run for _ in rows]))
    columns = [map(_written, field.values) for field in fields]
    headings = list(_distinct([field.heading for field in fields]))
    return [headings, *map(list, zip(*columns, strict=True))]


def _headings(table: Table) -> Iterator[str]:
    """Each column's heading, with whatever it needs from its neighbours to be understood alone."""
    groups = table.column_groups or ["" for _ in table.columns]
    headings = list(zip(groups, table.columns, strict=True))
    for place, (group, heading) in enumerate(headings):
        is_repeated = headings[table.text_columns :].count((group, heading)) > 1
        before = ""
        if place and (heading.startswith(INTERVAL) or is_repeated):
            before = table.columns[place - 1]
        yield " ".join(filter(None, [group, before, heading])) or UNHEADED


def _distinct(headings: Sequence[str]) -> Iterator[str]:
    """Users' labels head some columns, and may be anything."""
    for place, heading in enumerate(headings):
        repeats = headings[:place].count(heading)
        yield f"{heading} ({repeats + 1})" if repeats else heading


def _values(cell: str, *, is_text: bool) -> Mapping[str, Value]:
    if isinstance(cell, Cell):
        return cell.values
    if is_text:
        return {"": cell}
    if cell in ("", UNDEFINED):
        return {}
    return {"": cell.replace(",", "") if WRITTEN_NUMBER.fullmatch(cell) else cell}


def _written(value: Value) -> str:
    if isinstance(value, str):
        return value
    if value is None or math.isnan(value):
        return ""
    return f"{value:z.12g}"  # Later digits are only the noise of floating point.
