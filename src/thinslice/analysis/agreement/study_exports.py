"""Read what `study export` writes of a codebook, long or wide, with its data dictionary."""

import itertools
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinslice.analysis.agreement.catalogue import Catalogue
from thinslice.analysis.agreement.records import Item, Kind, Rating
from thinslice.analysis.agreement.screening import why_no_ratings
from thinslice.analysis.raters.export_names import (
    LONG_COLUMNS,
    TRIAL_COLUMNS,
    dictionary_path,
    is_bookkeeping,
    is_long,
)
from thinslice.annotation.variables import Variable
from thinslice.core.errors import abridged
from thinslice.core.tables import Row, RowFaults, Table, read_table
from thinslice.core.tables.header import loosely

KINDS_COMPARED: dict[str, Kind] = {"scale": "scale", "category": "category"}
TEXT = "text"
FREE_TEXT = "free text"


@dataclass(slots=True)
class StudyExport:
    """The content of one export."""

    ratings: list[Rating] = field(default_factory=list)
    """The answers to its scales and categories."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Each variable's kind, where its rows say so."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The variables and added columns that are not compared, with what each holds."""
    note: str = ""
    """How it was read."""


def read_study_export(
    path: Path, header: Sequence[str], catalogue: Catalogue, taken: Collection[str]
) -> StudyExport:
    """Read an export, and add its variables and clips to the catalogue.

    Each study numbers its raters afresh, so one whose name is `taken` gains the file's.
    """
    table = read_table(path, TRIAL_COLUMNS, LONG_COLUMNS if is_long(header) else ())
    described = _described_variables(dictionary_path(path))
    for _column, variable in described:
        catalogue.variables.setdefault(loosely(variable.name), variable)

    export = StudyExport()
    columns = None if is_long(header) else _variable_columns(table, described, catalogue, export)
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                rater, item = _rater_in(row, path, taken), _item_in(row, catalogue)
                held = _variable_in_row(row, export) if columns is None else columns
                modality = row.label("modality")
                export.ratings += [
                    Rating(variable, rater, item, row[column], str(path), row.number, modality)
                    for column, variable in held.items()
                ]

    export.note = f"{path}: a study's export."
    if export.left_out:
        others = [f"{name} ({content})" for name, content in export.left_out.items()]
        export.note += f" Not taken as ratings: {abridged(others)}."
    if not described:
        export.note += (
            f" {dictionary_path(path).name} is not beside it, so only a codebook or a run can say "
            "what each variable takes."
        )
    return export


def _described_variables(dictionary: Path) -> list[tuple[str, Variable]]:
    """Each of the codebook's variables, after the column that holds it. None without the file."""
    if not dictionary.is_file():
        return []
    table = read_table(dictionary, ["column", "id", "type", "minimum", "maximum", "labels"])
    described = []
    with RowFaults(dictionary) as faults:
        for row in table.rows:
            if row["id"]:
                with faults.at(row):
                    described.append((row["column"], _described_in(row)))
    return described


def _described_in(row: Row) -> Variable:
    if row["type"] == TEXT:
        return Variable(row["id"])
    first, last = row.decimal("minimum"), row.decimal("maximum")
    if row["type"] == "scale" and first is not None and last is not None:
        return Variable(row["id"], scale=(int(first), int(last)))
    if row["type"] == "category" and row["labels"].startswith("{"):
        try:
            return Variable(row["id"], tuple(json.loads(row["labels"])))
        except json.JSONDecodeError:
            raise ValueError(f"the labels of {row['id']} are not JSON; export again") from None
    raise ValueError(f"{row['id']} lacks its type, range or labels; export again")


def _variable_columns(
    table: Table,
    described: Sequence[tuple[str, Variable]],
    catalogue: Catalogue,
    export: StudyExport,
) -> dict[str, str]:
    """The variable in each of a wide export's columns of ratings. Notes what others hold."""
    by_heading = {loosely(column): variable for column, variable in described}
    columns = {}
    for column in itertools.filterfalse(is_bookkeeping, table.columns):
        variable = by_heading.get(loosely(column)) or catalogue.variable(column)
        name = variable.name if variable else table.headings[column]
        if variable:
            content = FREE_TEXT if variable.is_open else None
        elif described:
            content = "not in the dictionary"
        else:
            content = why_no_ratings(column, [row[column] for row in table.rows])
        if content:
            export.left_out[name] = content
        else:
            columns[column] = name
    return columns


def _variable_in_row(row: Row, export: StudyExport) -> dict[str, str]:
    """A long row's variable, by the column that holds its answer. Notes the variable's kind."""
    variable, kind = row["variable"], row.label("kind")
    if not variable or kind not in (*KINDS_COMPARED, TEXT):
        raise ValueError("it needs a variable, and a kind that is scale, category or text")
    if kind == TEXT:
        export.left_out[variable] = FREE_TEXT
        return {}
    export.kinds[variable] = KINDS_COMPARED[kind]
    return {"rating" if kind == "scale" else "response": variable}


def _rater_in(row: Row, path: Path, taken: Collection[str]) -> str:
    if not row["rater_id"]:
        raise ValueError("rater_id is blank; fill it in, or delete the row")
    return f"{row['rater_id']} ({path})" if row["rater_id"] in taken else row["rater_id"]


def _item_in(row: Row, catalogue: Catalogue) -> Item:
    """The row's window, which other tables may then name by its `clip_id`."""
    item = Item(row["recording"], start=row.seconds("start"), end=row.seconds("end"))
    if not item.recording or item.start is None or item.end is None:
        raise ValueError("recording, start or end is blank; fill it in, or delete the row")
    catalogue.items.setdefault(row["clip_id"], item)
    return item
