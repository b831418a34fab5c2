"""A table as it was read, and its cells as labels and numbers."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

NULLS = frozenset({"", "null", "none", "nan", "na", "n/a", "#n/a", "<na>", "\\n"})

# Chinese and Japanese keyboards type the first five at full width. The last two are the true
# minus of typeset tables and Nordic locales, and the en dash that word processors put for it.
NARROW_SIGNS = str.maketrans("\uff0e\uff0c\uff0b\uff0d\uff05\u2212\u2013", ".,+-%--")
DECIMAL = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,2})?")  # -0,5 or 1.2e-3
WHOLE = re.compile(r"\+?(?P<digits>\d{1,18})([.,]0*)?")  # 9816 or 9816.0
GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*")  # 9,816 or 1 209 816
# 9,000 could be nine, and 1.125 a number of seconds given by mistake.
AMBIGUOUS = re.compile(r"[1-9]\d{0,2}(,000|\.\d{3})")
CLOCK_TIME = re.compile(
    r"""
    (?: (?P<hours>\d{1,3}) : )?             # 2:01:05,5
    (?P<minutes>\d{1,4}) :                  # 1:05
    (?P<seconds>[0-5]?\d)
    (?: [.,] (?P<fraction>\d{1,20})         # 1:05.5
      | (?(hours) : (?P<milliseconds>\d{3}) | (?!) )  # 00:01:05:500, as Datavyu writes
    )?
    """,
    re.VERBOSE,
)


def clock_seconds(text: str) -> float | None:
    """The seconds in a time such as `1:05` or `2:01:05.5`. None for any other text."""
    clock = CLOCK_TIME.fullmatch(text)
    if not clock:
        return None
    whole = 3600 * int(clock["hours"] or 0) + 60 * int(clock["minutes"]) + int(clock["seconds"])
    return float(f"{whole}.{clock['fraction'] or clock['milliseconds'] or 0}")


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. `row[column]` is a cell's text, or blank if there is no such column."""

    number: int
    """The line or sheet row where it starts, as an editor shows it."""
    cells: Mapping[str, str]
    """The text of each cell, without spaces round it, by its column's name."""

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def nullable(self, column: str) -> str:
        """The cell, or nothing where it holds a program's word for a missing value."""
        return "" if self[column].casefold() in NULLS else self[column]

    def label(self, column: str) -> str:
        """A category, whatever its case and spacing: `Main activity` is `main_activity`."""
        text = unicodedata.normalize("NFKC", self.nullable(column)).casefold()
        return re.sub(r"[\s-]+", "_", text.removesuffix("."))

    def decimal(self, column: str) -> float | None:
        """A number with a point or a comma, and perhaps a % sign, or None if it is missing.

        Raises ValueError with a message for the user.
        """
        text = self.nullable(column).translate(NARROW_SIGNS).removesuffix("%").strip()
        if not text:
            return None
        if DECIMAL.fullmatch(text):
            number = float(text.replace(",", "."))
            if math.isfinite(number):
                return number
        raise ValueError(f"{column} is {self[column]!r}; it must be a number")

    def seconds(self, column: str) -> float | None:
        """A time that is written as seconds or as a clock shows it, or None if it is missing.

        Raises ValueError with a message for the user.
        """
        text = self.nullable(column)
        if ":" not in text:
            seconds = self.decimal(column)
        elif (seconds := clock_seconds(text)) is None:
            raise ValueError(f"{column} is {text!r}; write seconds, or a time such as 1:02:03.5")
        if seconds is not None and seconds < 0:
            raise ValueError(f"{column} is {text}; it must be 0 seconds or more")
        return seconds

    def integer(self, column: str) -> int:
        """A whole number from 0 up. Raises ValueError with a message for the user."""
        text = self[column]
        if AMBIGUOUS.fullmatch(text):
            raise ValueError(f"{column} {text!r} is ambiguous; write a whole number, digits only")
        if GROUPED.fullmatch(text):
            return int(re.sub(r"\D", "", text))
        if whole := WHOLE.fullmatch(text):
            return int(whole["digits"])
        raise ValueError(f"{column} is {text!r}; it must be a whole number, 0 or more")


@dataclass(frozen=True, slots=True)
class Table:
    """A user's table as text, whatever format its file has."""

    path: Path
    """The file, for messages."""
    columns: tuple[str, ...]
    """Those that were asked for by the names asked for, and the others in `snake_case`."""
    rows: tuple[Row, ...]
    """The rows below the header, less blank ones."""
    headings: Mapping[str, str] = field(default_factory=dict)
    """Each of `columns` as the file spells it."""
