"""Read the lengths of slice that lie in one cue table, or in several."""

from collections.abc import Collection, Sequence
from os import PathLike

from thinslice.analysis.cues.catalogue import SLICE
from thinslice.analysis.cues.table import WHOLE, CueTable, read_cue_table, slice_name
from thinslice.core.errors import InputError

TablePath = str | PathLike[str]
Slices = dict[float, CueTable]
"""The rows of each length, from the shortest to `WHOLE`."""


def read_slices(tables: TablePath | Sequence[TablePath], not_cues: Collection[str] = ()) -> Slices:
    """Read cue tables, and divide their rows by slice. No two tables may have the same slice."""
    paths = [tables] if isinstance(tables, str | PathLike) else tables
    if not paths:
        raise InputError("Give at least one table of cues.")
    slices: Slices = {}
    for path in paths:
        table = read_cue_table(path, not_cues)
        for length in table.slices:
            if length in slices:
                raise InputError(
                    f"{slices[length].path} and {table.path} both have the slice "
                    f"{slice_name(length)}. Leave one out, or give each table's seconds in a "
                    f"column {SLICE}."
                )
            slices[length] = table.at(length)
    return dict(sorted(slices.items()))


def slice_title(length: float) -> str:
    """A slice as a heading calls it: `20 s`, or `whole`."""
    return slice_name(length) if length == WHOLE else f"{slice_name(length)} s"


def slice_in_json(length: float) -> float | None:
    """A slice's seconds, or `None` for the whole."""
    return None if length == WHOLE else length
