"""Write a data frame in the format that a file's ending names. Numbers stay numbers."""

from __future__ import annotations

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thinslice.core.errors import InputError
from thinslice.core.files import replacing
from thinslice.core.tables.writing import write_csv

if TYPE_CHECKING:
    import polars as pl

MAX_SHEET_ROWS = 1_048_575
MAX_CELL_CHARACTERS = 32_767
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_writable(path: Path) -> None:
    """Refuse a path that `write_frame` cannot write, before any work is spent on its content."""
    if path.is_dir() or path.suffix.casefold() not in WRITERS:
        raise InputError(f"--out {path} must be a file that ends in {', '.join(WRITERS)}.")


def write_frame(frame: pl.DataFrame, path: Path) -> None:
    """Write the frame, whole or not at all."""
    check_writable(path)
    WRITERS[path.suffix.casefold()](frame, path)


def _csv(frame: pl.DataFrame, path: Path) -> None:
    write_csv(path, frame.columns, frame.iter_rows(named=True))


def _parquet(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        frame.write_parquet(scratch)


def _json_lines(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        frame.write_ndjson(scratch)


def _workbook(frame: pl.DataFrame, path: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import WriteOnlyCell

    _check_fits_a_sheet(frame, path)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("answers")

    def cell(value: object) -> Any:
        if not isinstance(value, str):
            return value
        # Spreadsheets read _x001B_ as the control character, which XML cannot hold.
        escaped = NOT_IN_XML.sub(lambda mark: f"_x{ord(mark[0]):04X}_", value)
        text = WriteOnlyCell(sheet, escaped)
        text.data_type = "s"  # Or a text that starts with = would be a formula.
        return text

    for row in (frame.columns, *frame.iter_rows()):
        sheet.append(list(map(cell, row)))
    with replacing(path) as scratch:
        book.save(scratch)


def _check_fits_a_sheet(frame: pl.DataFrame, path: Path) -> None:
    import polars as pl

    fix = "Write .parquet, .csv or .jsonl instead."
    if frame.height > MAX_SHEET_ROWS:
        raise InputError(f"{path} would have over {MAX_SHEET_ROWS:,} rows, a sheet's limit. {fix}")
    for column in frame.iter_columns():
        if column.dtype == pl.String:
            too_long = (column.str.len_chars() > MAX_CELL_CHARACTERS).arg_true()
            if len(too_long):
                raise InputError(
                    f"{path}, row {too_long[0] + 2}: {column.name} would have over "
                    f"{MAX_CELL_CHARACTERS:,} characters, a cell's limit. {fix}"
                )


WRITERS: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    ".csv": _csv,
    ".parquet": _parquet,
    ".xlsx": _workbook,
    ".jsonl": _json_lines,
}
