"""Find a table, and give its rows by column name, as text."""

import contextlib
import itertools
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from thinslice.core.errors import InputError, nearest
from thinslice.core.files import located
from thinslice.core.names import caseless
from thinslice.core.tables.formats import check_row_count, readings
from thinslice.core.tables.header import (
    HEADER_WITHIN_ROWS,
    INVISIBLE,
    Header,
    Spellings,
    as_spelled,
    find_header,
    folded,
)
from thinslice.core.tables.rows import Row, Table

SUFFIXES = (".parquet", ".jsonl", ".csv", ".tsv", ".xlsx")
LEAST_LIKENESS_TO_SUGGEST = 0.5


class MissingColumnsError(InputError):
    """A table lacks required columns, whose names are in `missing`."""

    def __init__(self, message: str, missing: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.missing = missing


def find_table(folder: Path, stem: str) -> Path | None:
    """The table called `stem` in the folder, in any format and letter case. Two are refused."""
    names = {caseless(stem + suffix) for suffix in SUFFIXES}
    tables = sorted(path for path in located(folder).glob("*") if caseless(path.name) in names)
    if len(tables) > 1:
        raise InputError(
            f"{folder} holds both {tables[0].name} and {tables[1].name}. "
            "Move one away, so that it is clear which counts."
        )
    return tables[0] if tables else None


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Collection[str] = (),
    aliases: Mapping[str, Sequence[str]] | None = None,
    *,
    unmark: bool = True,
) -> Table:
    """Read the table whose header has the required columns, in any case or spacing.

    `aliases` gives, for a name, the columns to look for in order, in place of the name itself.
    Several names may share a column. Of columns such as `q` and `Q`, the one spelled as asked wins.
    `unmark` takes off the apostrophe that `write_csv` puts before `=` or `-`. In a table that
    people wrote, that may open a quotation.
    """
    spellings = {name: (aliases or {}).get(name, [name]) for name in (*required, *optional)}
    attempts = [
        find_header(reading, spellings, required) for reading in readings(path, unmark=unmark)
    ]
    complete = [header for header in attempts if not header.missing]
    if not complete:
        closest = min(attempts, key=lambda header: (len(header.missing), -len(header.cells)))
        raise closest.error or _missing_columns(path, closest, spellings, required)
    if len(complete) > 1 and path.suffix.casefold() == ".xlsx":
        raise InputError(f"{path}: several sheets have the columns needed. Keep one of them.")
    header = max(complete, key=lambda header: len(header.cells))
    if header.error:
        raise header.error
    for name, places in header.places.items():
        if len(places) > 1:
            raise InputError(
                f"{path}: the column {_as_asked(name, spellings)} appears twice. "
                "Remove or rename one."
            )
    return _table_under(header, path)


def opening_rows(path: Path) -> list[list[str]]:
    """The rows that may be the header, by every separator or sheet, to tell what a table holds."""
    rows = []
    for reading in readings(path):
        with contextlib.suppress(InputError):  # Quotes make no sense under a wrong separator.
            for _number, cells in itertools.islice(reading(), HEADER_WITHIN_ROWS):
                rows.append([as_spelled(cell) for cell in cells])
    return rows


def holds_another_table(path: Path, first_columns: Sequence[str]) -> bool:
    """Whether a file has content that does not start with these columns, as a lab's own would."""
    if not path.is_file() or path.stat().st_size == 0:
        return False
    count = len(first_columns)
    return all(row[:count] != list(first_columns) for row in opening_rows(path))


def _as_asked(name: str, spellings: Spellings) -> str:
    """What to call a wanted column in a message: its alias, if it has just one."""
    return spellings[name][0] if len(spellings[name]) == 1 else name


def _missing_columns(
    path: Path, header: Header, spellings: Spellings, required: Sequence[str]
) -> InputError:
    missing = dict.fromkeys(_as_asked(name, spellings) for name in header.missing)
    needed = dict.fromkeys(_as_asked(name, spellings) for name in required)
    cells = [cell.strip() for cell in header.cells]
    seen = ", ".join(filter(None, cells))[:300] or "none"
    sentences = [f"{path} has no column {', '.join(missing)} (columns found: {seen})."]
    taken = {place for places in header.places.values() for place in places}
    spare = [cell for place, cell in enumerate(cells) if place not in taken]
    for name in missing:
        if suggestion := nearest(name, spare, LEAST_LIKENESS_TO_SUGGEST):
            sentences.append(f"The nearest to {name} is {suggestion}.")
    sentences.append(f"It needs a header row with {', '.join(needed)}.")
    return MissingColumnsError(" ".join(sentences), header.missing)


def _column_names(header: Header) -> tuple[list[str], dict[str, int]]:
    """A name for each column, blank if it has none, and the places of names that share one."""
    # A column that has a wanted name but was not chosen for it must not be read as it.
    names = ["" if name in header.places else name for name in map(folded, header.cells)]
    sharing = {}
    for name, places in header.places.items():
        for place in places:
            if names[place] in header.places:
                sharing[name] = place
            else:
                names[place] = name
    return names, sharing


def _table_under(header: Header, path: Path) -> Table:
    names, sharing = _column_names(header)
    width = len(names)
    # Joined files repeat their header, but a row that equals a header such as `0,1` is data.
    may_repeat = any(character.isalpha() for character in "".join(header.cells))
    rows: list[Row] = []
    for number, raw in header.rest:
        cells = [cell.strip().strip(INVISIBLE) for cell in raw]
        if not any(cells) or (may_repeat and raw == header.cells):
            continue
        if any(cells[width:]):
            raise InputError(
                f"{path}, row {number}: {len(cells)} cells under {width} column names. "
                "Put quotes round any cell that holds the separator."
            )
        by_name = dict(zip(names, cells, strict=False))
        for name, place in sharing.items():
            by_name[name] = by_name.get(names[place], "")
        rows.append(Row(number, by_name))
        check_row_count(path, len(rows))
    places = {name: place for place, name in enumerate(names) if name} | sharing
    headings = {name: as_spelled(header.cells[place]) for name, place in places.items()}
    return Table(path, (*filter(None, names), *sharing), tuple(rows), headings)
