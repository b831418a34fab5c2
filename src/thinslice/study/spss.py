"""An export as an SPSS data file, which carries its own labels."""

from __future__ import annotations

import importlib
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from thinslice.core.errors import InputError, require_extra
from thinslice.core.files import replacing
from thinslice.study.column_names import within_bytes
from thinslice.study.columns import Column
from thinslice.study.sheets import Sheet

if TYPE_CHECKING:
    import polars as pl

SUFFIX = ".sav"
# SPSS's limits. The dictionary has each label in full.
VARIABLE_LABEL_BYTES = 255
VALUE_LABEL_BYTES = 120
TEXT_BYTES = 32_767
WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,7}")
FORMATS = {int: "F8.0", float: "F10.3"}
MEASURES = {
    "integer": "scale",
    "number": "scale",
    "scale": "scale",
    "category": "nominal",
    "text": "nominal",
}


def with_numbered_categories(sheet: Sheet) -> Sheet:
    """The sheet with each category as labelled numbers, which most of SPSS's analyses need."""
    numbers = {c.name: _numbers(list(c.labels)) for c in sheet.columns if c.type == "category"}
    columns = [_numbered(c, numbers[c.name]) if c.name in numbers else c for c in sheet.columns]
    rows = [
        row | {name: numbers[name][row[name]] for name in numbers if row.get(name) is not None}
        for row in sheet.rows
    ]
    return replace(sheet, columns=columns, rows=rows)


def write_sav(frame: pl.DataFrame, columns: Sequence[Column], path: Path) -> None:
    """Write the frame with the columns' labels, whole or not at all."""
    pyreadstat = _library()
    _check_texts_fit(frame, columns, path)
    value_labels = {
        column.name: {
            int(value): within_bytes(label, VALUE_LABEL_BYTES)
            for value, label in column.labels.items()
        }
        for column in columns
        if column.labels
    }
    with replacing(path) as scratch:
        pyreadstat.write_sav(
            frame,
            scratch,
            row_compress=True,  # Or every text would take as much room as the longest.
            column_labels=[_variable_label(column) for column in columns],
            variable_value_labels=value_labels,
            variable_measure={column.name: MEASURES[column.type] for column in columns},
            variable_format={c.name: FORMATS[c.holds] for c in columns if c.holds in FORMATS},
        )


def header_in(path: Path) -> list[str]:
    """The names of a .sav file's variables; none if it is some other kind of file."""
    pyreadstat = _library()
    try:
        _, about = pyreadstat.read_sav(path, metadataonly=True, output_format="dict")
    except pyreadstat.ReadstatError:
        return []
    return list(about.column_names)


def _library() -> ModuleType:
    require_extra("study", "A .sav file", "pyreadstat")
    return importlib.import_module("pyreadstat")


def _numbers(values: Sequence[str]) -> dict[str, int]:
    """Each value's place, from 1. Categories that are named by numbers keep those."""
    if all(map(WHOLE_NUMBER.fullmatch, values)):
        return {value: int(value) for value in values}
    return {value: place for place, value in enumerate(values, 1)}


def _numbered(column: Column, numbers: dict[str, int]) -> Column:
    labels = {
        str(numbers[value]): f"{value}: {label}" if label else value
        for value, label in column.labels.items()
    }
    return replace(column, labels=labels, is_numbered=True)


def _variable_label(column: Column) -> str:
    return within_bytes(" ".join(column.meaning.split()), VARIABLE_LABEL_BYTES)


def _check_texts_fit(frame: pl.DataFrame, columns: Sequence[Column], path: Path) -> None:
    for column in columns:
        if column.holds is str and (frame[column.name].str.len_bytes() > TEXT_BYTES).any():
            raise InputError(
                f"{path}: a text in {column.name} has over {TEXT_BYTES:,} bytes, SPSS's limit. "
                "Write .parquet or .csv instead."
            )
