"""Read a table of cues: one that `cues measure` wrote, or a user's own."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from thinslice.analysis.cues.catalogue import (
    CUES,
    DYAD,
    DYAD_NAMES,
    NOT_CUES,
    PARTICIPANTS,
    SECONDS,
    SLICE,
)
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless, composed
from thinslice.core.tables import Row, RowFaults, Table, read_table
from thinslice.stats.intervals import Floats

LABEL = "relationship"
"""The column of labels, unless the user names another. It is never a cue."""
ALIASES = {
    DYAD: (DYAD, "sample_id", *DYAD_NAMES, "clip_id", "recording"),
    PARTICIPANTS[0]: (PARTICIPANTS[0], "participant_a"),
    PARTICIPANTS[1]: (PARTICIPANTS[1], "participant_b"),
}
"""What the columns that cue tables and label tables share may be called."""
WHOLE = math.inf
"""The slice of a row that is of the whole conversation."""
MAX_CUES = 500
NUMBERING = re.compile(r"(.+_)?id|index|row(_number)?|unnamed_\d+")
"""Columns such as `session_id` or pandas's `Unnamed: 0`, which may follow the labels' order."""


@dataclass(frozen=True, slots=True)
class CueRow:
    """One dyad's cues over one slice."""

    dyad: str
    """The dyad's id."""
    people: tuple[str, ...]
    """Those of its two people whom the table names."""
    slice: float
    """The seconds that were asked for, or `WHOLE`."""
    seconds: float | None
    """The length that was measured, if the table says."""
    values: tuple[float, ...]
    """A value for each of the table's cues; NaN where it is blank."""


@dataclass(frozen=True, slots=True)
class CueTable:
    """The cues of some dyads, perhaps at several lengths of slice."""

    path: Path
    """The file, for messages."""
    cues: tuple[str, ...]
    """The columns of numbers, in the file's order. Some may be blank throughout."""
    rows: tuple[CueRow, ...]
    """A row for each dyad and slice, sorted by both."""

    @property
    def slices(self) -> list[float]:
        """Its lengths of slice, from the shortest. `WHOLE` comes last."""
        return sorted({row.slice for row in self.rows})

    @property
    def dyads(self) -> list[str]:
        """Each row's dyad."""
        return [row.dyad for row in self.rows]

    @property
    def values(self) -> Floats:
        """Rows × cues, with NaN for a blank."""
        values = np.array([row.values for row in self.rows], dtype=np.float64)
        return values.reshape(len(self.rows), len(self.cues))

    def at(self, length: float | None = None) -> Self:
        """The rows of one slice. With `None`, the table must have just one."""
        choices = ", ".join(map(slice_name, self.slices))
        if length is None and len(self.slices) > 1:
            raise InputError(f"{self.path} has several slices. Choose with --slice from {choices}.")
        if length is None:
            return self
        if length not in self.slices:
            raise InputError(
                f"{self.path} has no slice {slice_name(length)}. Choose from {choices}, or "
                "measure the cues again."
            )
        return replace(self, rows=tuple(row for row in self.rows if row.slice == length))

    def among(self, dyads: Iterable[str]) -> Self:
        """The rows of these dyads."""
        wanted = set(dyads)
        return replace(self, rows=tuple(row for row in self.rows if row.dyad in wanted))

    def with_cues(self, cues: Sequence[str]) -> Self:
        """The table with only these of its cues, in this order."""
        places = [self.cues.index(cue) for cue in cues]
        rows = [replace(row, values=tuple(row.values[p] for p in places)) for row in self.rows]
        return replace(self, cues=tuple(cues), rows=tuple(rows))


def slice_name(length: float) -> str:
    """A slice as `--slice` takes it: `20`, or `whole`."""
    return "whole" if length == WHOLE else f"{length:g}"


def slice_length(text: str | float) -> float:
    """The seconds that a slice's name stands for. Raises ValueError with a message for the user."""
    if str(text).strip().casefold() in ("whole", "inf"):
        return WHOLE
    try:
        seconds = float(str(text).removesuffix("s").replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not seconds > 0:
        raise ValueError(f"slice is {text!r}; it must be a number of seconds above 0, or whole")
    return seconds


def slice_option(given: str | float | None) -> float | None:
    """The length that `--slice` names; `None` if it is not given."""
    try:
        return None if given is None else slice_length(given)
    except ValueError as error:
        raise InputError(f"--{error}.") from None


def people_in(row: Row) -> tuple[str, ...]:
    """The people that a row names, whatever their order and letter case."""
    return tuple(sorted({caseless(row.nullable(column)) for column in PARTICIPANTS} - {""}))


def read_cue_table(path: str | PathLike[str], not_cues: Collection[str] = ()) -> CueTable:
    """Read a table with `dyad_id`. Each column of numbers is a cue, but for those of `not_cues`."""
    path = Path(path).expanduser()
    reserved = list(dict.fromkeys([*NOT_CUES, LABEL, *not_cues]))
    optional = [name for name in dict.fromkeys([*reserved, *CUES]) if name != DYAD]
    table = read_table(path, [DYAD], optional, ALIASES)
    if not table.rows:
        raise InputError(f"{path} has no rows under its header. Measure the cues again.")
    cues = _cue_columns(table, reserved)

    rows: dict[tuple[str, float], CueRow] = {}
    numbers: dict[tuple[str, float], int] = {}
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row, row[DYAD]):
                cue_row = _cue_row(row, cues)
                key = cue_row.dyad, cue_row.slice
                if key in rows:
                    raise ValueError(f"row {numbers[key]} has the same dyad and slice; keep one")
                rows[key], numbers[key] = cue_row, row.number
    return CueTable(path, tuple(cues), tuple(rows[key] for key in sorted(rows)))


def _cue_columns(table: Table, reserved: Collection[str]) -> list[str]:
    """The columns that hold numbers, or nothing. A stray word in one is a fault of its row."""
    columns = [name for name in table.columns if name not in reserved]
    if len(columns) > MAX_CUES:
        raise InputError(
            f"{table.path} has {len(columns):,} columns of cues, and the limit is {MAX_CUES}. "
            "Keep those that you mean to read."
        )
    if repeated := sorted({name for name in columns if columns.count(name) > 1}):
        raise InputError(f"{table.path}: the column {repeated[0]} appears twice. Rename one.")
    unnumbered = [name for name in columns if not NUMBERING.fullmatch(name)]
    cues = [name for name in unnumbered if name in CUES or _holds_numbers(table, name)]
    if not cues:
        raise InputError(
            f"{table.path} has no column of numbers beside {DYAD}. Give the table that "
            "`thinslice cues measure` wrote, or add a column for each cue."
        )
    if others := [name for name in columns if name not in cues]:
        log.warning(f"{table.path}: columns of text or ids are not cues: {abridged(others)}.")
    return cues


def _holds_numbers(table: Table, column: str) -> bool:
    numbers = words = 0
    for row in table.rows:
        try:
            if row.decimal(column) is not None:
                numbers += 1
        except ValueError:
            words += 1
    return numbers >= words


def _cue_row(row: Row, cues: Sequence[str]) -> CueRow:
    if not row[DYAD]:
        raise ValueError(f"{DYAD} is blank; fill it in")
    values = [row.decimal(cue) for cue in cues]
    return CueRow(
        dyad=composed(row[DYAD]),
        people=people_in(row),
        slice=slice_length(row.nullable(SLICE) or "whole"),
        seconds=row.seconds(SECONDS),
        values=tuple(math.nan if value is None else value for value in values),
    )
