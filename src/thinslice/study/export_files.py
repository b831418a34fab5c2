"""Write an export's table and its data dictionary, in the format that a file's ending names."""

import json
from pathlib import Path

from thinslice.analysis.raters.export_names import dictionary_path
from thinslice.core.errors import InputError
from thinslice.core.tables.frames import WRITERS, write_frame
from thinslice.core.tables.reader import opening_rows
from thinslice.core.tables.writing import write_csv
from thinslice.study import spss
from thinslice.study.collected import Row
from thinslice.study.columns import Column
from thinslice.study.sheets import Sheet

MAX_SHEET_COLUMNS = 16_384
DICTIONARY_COLUMNS = (
    Column("column", "text", "The column's name in the data"),
    Column("id", "text", "What the set calls the variable, question or tag"),
    Column("type", "text", "integer, number, scale, category or text"),
    Column("meaning", "text", "What the column says"),
    Column("question", "text", "What raters were asked"),
    Column("minimum", "integer", "The lowest possible number"),
    Column("maximum", "integer", "The highest possible number"),
    Column("labels", "text", "Each value's label, as JSON"),
    Column("missing", "text", "What a blank means"),
    Column("instructions", "text", "What raters read before the question"),
)


def is_csv(path: Path) -> bool:
    """Whether an export to this file is CSV, as it is for any ending that names no other format."""
    return path.suffix.casefold() not in {*WRITERS, spss.SUFFIX} - {".csv"}


def write_with_dictionary(sheet: Sheet, path: Path) -> None:
    """Write the sheet to `path`, and then its dictionary beside it, in the same format."""
    if path.suffix.casefold() == ".xlsx" and len(sheet.columns) > MAX_SHEET_COLUMNS:
        raise InputError(
            f"{path} would have {len(sheet.columns):,} columns; a sheet's limit is "
            f"{MAX_SHEET_COLUMNS:,}. Write .parquet or .csv, or drop --wide."
        )
    if path.suffix.casefold() == spss.SUFFIX:
        sheet = spss.with_numbered_categories(sheet)
    write_sheet(sheet, path)
    entries = [_entry(column) for column in (*sheet.columns, *sheet.questions)]
    write_sheet(Sheet(DICTIONARY_COLUMNS, entries), dictionary_path(path))


def header_in(path: Path) -> list[str]:
    """The names of the columns in a file of any of these formats; none if it holds no table."""
    if path.suffix.casefold() == spss.SUFFIX:
        return spss.header_in(path)
    try:
        return next(iter(opening_rows(path)), [])
    except InputError:
        return []


def write_sheet(sheet: Sheet, path: Path) -> None:
    """Write the sheet alone, in the format that the file's ending names."""
    if is_csv(path):
        write_csv(path, [column.name for column in sheet.columns], sheet.rows)
        return
    import polars as pl  # Here, so that a study's server starts without it.

    dtypes = {int: pl.Int64, float: pl.Float64, str: pl.String}
    frame = pl.DataFrame(
        {column.name: [row.get(column.name) for row in sheet.rows] for column in sheet.columns},
        schema={column.name: dtypes[column.holds] for column in sheet.columns},
    )
    if path.suffix.casefold() == spss.SUFFIX:
        spss.write_sav(frame, sheet.columns, path)
    else:
        write_frame(frame, path)


def _entry(column: Column) -> Row:
    """A column's row in the dictionary."""
    minimum, maximum = column.limits or (None, None)
    return {
        "column": column.name,
        "id": column.id or None,
        "type": column.type,
        "meaning": column.meaning,
        "question": column.question or None,
        "minimum": minimum,
        "maximum": maximum,
        "labels": json.dumps(dict(column.labels), ensure_ascii=False) if column.labels else None,
        "missing": column.missing or None,
        "instructions": column.instructions or None,
    }
