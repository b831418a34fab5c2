"""The sheets of an Excel workbook, as rows of text."""

import contextlib
import functools
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import time
from pathlib import Path
from typing import Any

from thinslice.core.errors import InputError
from thinslice.core.tables.cells import Cells, Reading, as_text

LAST_ROW_OF_A_SHEET = 2**20

# Matches <c r="B2"><f>A2</f><v/></c>
FORMULA_WITHOUT_RESULT = re.compile(
    rb"""
    <c[ ]r="(?P<address>\w+)"
    (?![^>]*t="str") [^>]*>     # A result that is text may truly be empty.
    <f[^>]*> [^<]* </f>
    (<v[ ]?/> | <v></v>)?
    </c>
    """,
    re.VERBOSE,
)


def sheet_readings(path: Path, max_bytes: int) -> list[Reading]:
    """A reading for each sheet. Refuses a workbook that unpacks to more than `max_bytes`."""
    import openpyxl

    content = io.BytesIO(path.read_bytes())
    with _refusing_damage(path):
        with zipfile.ZipFile(content) as archive:
            _check_archive(path, archive, max_bytes)
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    if not book.worksheets:
        raise _unreadable(path)
    return [functools.partial(_sheet_cells, path, sheet) for sheet in book.worksheets]


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} is not a readable workbook; it may be damaged or cut short. "
        "Get it again, or save it as .xlsx or CSV."
    )


@contextlib.contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and openpyxl raise a dozen kinds between them.
        raise _unreadable(path) from error


def _check_archive(path: Path, archive: zipfile.ZipFile, max_bytes: int) -> None:
    if sum(member.file_size for member in archive.infolist()) > max_bytes:
        raise InputError(
            f"{path} unpacks to more than {max_bytes // 2**20} MiB, the limit. Save it as CSV."
        )
    for name in archive.namelist():
        if "worksheets/sheet" not in name:
            continue
        if formula := FORMULA_WITHOUT_RESULT.search(archive.read(name)):
            raise InputError(
                f"{path}, cell {formula['address'].decode()}: this formula has no stored result. "
                "Open the file in a spreadsheet and save it again."
            )


def _sheet_cells(path: Path, sheet: Any) -> Cells:
    with _refusing_damage(path):  # A sheet is parsed only as its rows are asked for.
        sheet.reset_dimensions()  # Some programs write a size that leaves rows out.
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > LAST_ROW_OF_A_SHEET:
                raise _unreadable(path)
            yield number, [_shown_text(cell) for cell in cells]


def _shown_text(cell: Any) -> str:
    text = as_text(cell.value)
    # A spreadsheet stores 1:05 as an hour and five minutes, where its author may mean 65 s.
    if isinstance(cell.value, time) and cell.number_format in ("h:mm", "hh:mm"):
        return f"{cell.value.hour}:{cell.value.minute:02}"
    # A number formatted as 0000 shows leading zeros that its value lacks.
    if text.isdigit() and re.fullmatch("0+", cell.number_format or ""):
        return text.zfill(len(cell.number_format))
    return text
