"""Datavyu's .opf projects, and the CSV files that are saved or exported from them."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.annotation.formats import MAX_BYTES
from thinslice.annotation.formats.naming import named_after, recording_name
from thinslice.annotation.formats.plain import refuse_totals
from thinslice.annotation.records import Annotation, Contents, Tier
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.tables import Row, RowFaults, read_table, read_text
from thinslice.core.tables.header import folded
from thinslice.core.tables.reader import opening_rows
from thinslice.core.tables.rows import clock_seconds
from thinslice.core.tables.text import decoded

COLUMN = re.compile(
    r"""
    (?P<name>.+?) [ ] \( (?:MATRIX|NOMINAL|TEXT|INTEGER|FLOAT) \b   # hands (MATRIX
    (?: .*? \)- (?P<codes>.*) | .* )     # ,true,)-hand|NOMINAL,look|NOMINAL
    """,
    re.VERBOSE,
)
CELL = re.compile(r"(?P<onset>[\d:]+),(?P<offset>[\d:]+),(?P<value>.*)", re.DOTALL)
# A backslash makes the next character plain text, be it a comma or a line's end.
LINE = re.compile(r"((?:\\.|[^\n])*+)\n", re.DOTALL)
VALUE = re.compile(r"((?:\\.|[^,])*+),", re.DOTALL)
ESCAPED = re.compile(r"\\(.)", re.DOTALL)
ONSET = re.compile(r"(?P<column>.+)\.onset", re.IGNORECASE)
TIMING = ("ordinal", "onset", "offset")


def read_project(path: Path) -> Contents:
    """The cells of a project, which is a zip file whose `db` member holds them."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("db") as member:
            if archive.getinfo("db").compress_type > zipfile.ZIP_DEFLATED:
                raise NotImplementedError  # Python unpacks the other kinds without a bound.
            data = member.read(MAX_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError):
        raise InputError(
            f"{path} is not a Datavyu project, or is damaged. Save it again."
        ) from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} unpacks to more than {MAX_BYTES // 2**20} MiB, the limit.")
    return _database(path, decoded(data, path))


def opens_a_database(text: str) -> bool:
    """Whether a text starts as a project that was saved as CSV does, with its version."""
    return text.startswith("#4\n")


def read_saved_csv(path: Path) -> Contents:
    """The cells of a project that was saved as CSV, which is its `db` by itself."""
    return _database(path, read_text(path, max_bytes=MAX_BYTES))


def is_export_header(cells: Sequence[str]) -> bool:
    """Whether a row heads an export: with `ordinal` and `onset`, or with `hands.onset`."""
    return set(TIMING) <= set(map(folded, cells)) or bool(_columns_side_by_side(cells))


def read_export(path: Path) -> Contents:
    """The cells of an export. One that goes frame by frame repeats them, and each is read once."""
    header = max(filter(is_export_header, opening_rows(path)), key=len)
    prefixes = [f"{column}." for column in _columns_side_by_side(header)] or [""]
    timing = [prefix + name for prefix in prefixes for name in ("onset", "offset")]
    table = read_table(path, timing)
    contents = Contents(annotations=[])
    with RowFaults(path) as faults:
        for prefix in prefixes:
            columns = {
                heading.removeprefix(prefix): column
                for column, heading in table.headings.items()
                if heading.startswith(prefix)
            }
            if prefix:
                contents.tiers.append(_tier(named_after(path), prefix.removesuffix(".")))
            cells = {}
            for row in table.rows:
                values = tuple(row[column] for column in columns.values())
                if values not in cells and row.nullable(f"{prefix}onset"):
                    cell = Row(row.number, dict(zip(columns, values, strict=True)))
                    with faults.at(row):
                        refuse_totals(table, row)
                        cells[values] = _exported_cell(cell, path, prefix.removesuffix("."))
            contents.annotations.extend(cells.values())
    return _with_open_cells_as_points(path, contents)


def _columns_side_by_side(header: Sequence[str]) -> list[str]:
    columns = [onset["column"] for cell in header if (onset := ONSET.fullmatch(cell))]
    return [column for column in columns if f"{column}.offset" in header]


def _exported_cell(row: Row, path: Path, column: str) -> Annotation:
    """A cell from its part of a row. The R package datavyur adds its `file` and `column`."""
    facts = Row(row.number, {folded(name): value for name, value in row.cells.items()})
    not_codes = TIMING if column else (*TIMING, "file", "column")
    codes = {name: value for name, value in row.cells.items() if folded(name) not in not_codes}
    recording = named_after(path)
    if not column and facts["file"]:
        recording = recording_name(facts["file"].removesuffix(".opf"))
    tier = _tier(recording, column or facts["column"] or path.stem)
    return _cell(tier, _time(facts, "onset"), _time(facts, "offset"), codes, f"row {row.number}")


def _time(row: Row, column: str) -> float:
    """Seconds from a clock time, or from whole milliseconds, which a spreadsheet may group."""
    if ":" in row[column] or not row.nullable(column):
        return row.seconds(column) or 0
    return row.integer(column) / 1000


def _database(path: Path, text: str) -> Contents:
    contents = Contents(annotations=[])
    names: list[str] = []
    with RowFaults(path) as faults:
        for number, line in enumerate(LINE.findall(text + "\n"), 1):
            cell = CELL.fullmatch(line)
            if cell and contents.tiers:
                with faults.at(f"line {number}"):
                    contents.annotations.append(_stored_cell(cell, contents.tiers[-1], names))
            elif column := COLUMN.fullmatch(line):
                name = ESCAPED.sub(r"\1", column["name"])
                contents.tiers.append(_tier(named_after(path), name))
                declared = _values(column["codes"]) if column["codes"] else []
                names = [code.rpartition("|")[0] for code in declared]
            elif line.strip() and not line.startswith("#"):
                faults.messages.append(f"line {number}: {line[:60]!r} is no column and no cell")
    return _with_open_cells_as_points(path, contents)


def _stored_cell(cell: re.Match[str], tier: Tier, names: Sequence[str]) -> Annotation:
    """A cell from its line, such as `00:00:28:846,00:02:37:944,(left,)`."""
    onset, offset = clock_seconds(cell["onset"]), clock_seconds(cell["offset"])
    if onset is None or offset is None:
        raise ValueError("its times must look like 00:02:37:944")
    if names:
        values = _values(cell["value"].strip().removeprefix("(").removesuffix(")"))
        if len(values) > len(names):
            raise ValueError(f"it has {len(values)} codes, and {tier.name} has {len(names)}")
        codes = dict.fromkeys(names, "") | dict(zip(names, values, strict=False))
    else:
        codes = {tier.name: ESCAPED.sub(r"\1", cell["value"]).strip()}
    return _cell(tier, onset, offset, codes, f"column {tier.name}, cell at {cell['onset']}")


def _values(text: str) -> list[str]:
    return [ESCAPED.sub(r"\1", value).strip() for value in VALUE.findall(text + ",")]


def _tier(recording: str, name: str) -> Tier:
    return Tier(recording=recording, name=name)


def _cell(
    tier: Tier, onset: float, offset: float, codes: Mapping[str, str], place: str
) -> Annotation:
    """A cell, whose text is its one code, or else those that are filled: `hand=left; look=1`."""
    codes = {name: "" if value == f"<{name}>" else value for name, value in codes.items()}
    if len(codes) == 1:
        [text] = codes.values()
    else:
        text = "; ".join(f"{name}={value}" for name, value in codes.items() if value)
    return Annotation(
        recording=tier.recording,
        tier=tier.name,
        start=onset,
        end=offset,
        text=text,
        codes=codes,
        place=place,
    )


def _with_open_cells_as_points(path: Path, contents: Contents) -> Contents:
    """Datavyu leaves an offset at 0 until it is set, which coders of moments never do."""
    cells = []
    places = []
    for cell in contents.annotations:
        if cell.start and not cell.end:
            cell = replace(cell, end=cell.start)
            places.append(cell.place)
        cells.append(cell)
    if places:
        log.warning(f"{path.name}: cells with no offset are read as points: {abridged(places, 2)}.")
    return replace(contents, annotations=cells)
