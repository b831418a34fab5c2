"""Read what `study export` writes of a codebook, long or wide, with its data dictionary."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinslice.analysis.agreement.catalogue import Catalogue
from thinslice.analysis.agreement.records import Item, Kind, Rating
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


@dataclass(slots=True)
class StudyExport:
    """The content of one export."""

    ratings: list[Rating] = field(default_factory=list)
    """The answers to its scales and categories."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Each variable's kind, where its rows say so."""
    notes: list[str] = field(default_factory=list)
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
    columns = {} if is_long(header) else _variable_columns(table, described)

    export, texts = StudyExport(), set()
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                rater, item = _rater_in(row, path, taken), _item_in(row, catalogue)
                for name, kind, answer in _answers_in(row, columns):
                    if kind == TEXT:
                        texts.add(name)
                        continue
                    if kind in KINDS_COMPARED:
                        export.kinds[name] = KINDS_COMPARED[kind]
                    rating = Rating(name, rater, item, answer, str(path), row.number)
                    export.ratings.append(rating._replace(modality=row["modality"]))

    export.notes.append(f"{path}: a study's export.")
    if texts:
        export.notes[0] += f" Free text is not compared: {abridged(sorted(texts))}."
    if not described:
        export.notes[0] += (
            f" {dictionary_path(path).name} is not beside it, so only a codebook or a run can say "
            "what each variable takes."
        )
    return export


@dataclass(frozen=True, slots=True)
class _VariableColumn:
    """What a column of the wide layout holds."""

    name: str
    """The variable's id in the codebook."""
    kind: str = ""
    """`scale`, `category` or `text`; empty without a dictionary."""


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
                    described.append((row["column"], _variable_in(row)))
    return described


def _variable_in(row: Row) -> Variable:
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
    table: Table, described: Sequence[tuple[str, Variable]]
) -> dict[str, _VariableColumn]:
    """The variable in each column of a wide export. A column that a user added is one too."""
    by_heading = {loosely(column): variable for column, variable in described}
    columns = {}
    for column in table.columns:
        if variable := by_heading.get(loosely(column)):
            kind = "scale" if variable.scale else "category" if variable.options else TEXT
            columns[column] = _VariableColumn(variable.name, kind)
        elif not is_bookkeeping(column):
            columns[column] = _VariableColumn(table.headings[column])
    return columns


def _answers_in(row: Row, columns: dict[str, _VariableColumn]) -> Iterator[tuple[str, str, str]]:
    """The variable, kind and text of each answer in a row. The long layout has no `columns`."""
    for column, variable in columns.items():
        yield variable.name, variable.kind, row[column]
    if "variable" in row.cells:
        kind = row.label("kind")
        if not row["variable"] or kind not in (*KINDS_COMPARED, TEXT):
            raise ValueError("it needs a variable, and a kind that is scale, category or text")
        yield row["variable"], kind, row["rating" if kind == "scale" else "response"]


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
