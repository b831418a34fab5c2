"""Find a table's header row, and which of its columns answers to each wanted name."""

import itertools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from thinslice.core.errors import InputError
from thinslice.core.tables.cells import Cells, Reading

HEADER_WITHIN_ROWS = 50
INVISIBLE = "\ufeff\u200b"
"""A byte order mark and a space of no width, which pasted cells pick up."""

Spellings = Mapping[str, Sequence[str]]
"""For each wanted name, what its column may be called in the file, in order of preference."""


@dataclass(frozen=True, slots=True)
class Header:
    """The row of one reading that comes closest to being its header."""

    cells: list[str]
    """The row's cells, as the file spells them."""
    places: dict[str, list[int]]
    """The columns, from 0, that match each wanted name: one, unless it is absent or ambiguous."""
    missing: list[str]
    """The required names that have no column."""
    rest: Cells
    """The rows below it, if nothing is missing."""
    error: InputError | None = None
    """Why not even one row could be read."""


def find_header(reading: Reading, spellings: Spellings, required: Sequence[str]) -> Header:
    """The first row with every required column, or else the row that comes closest."""
    rest = reading()
    best = Header([], {}, list(required), rest)
    try:
        for _number, cells in itertools.islice(rest, HEADER_WITHIN_ROWS):
            places = _places(cells, spellings)
            missing = [name for name in required if not places[name]]
            if len(missing) < len(best.missing) or not any(map(folded, best.cells)):
                best = Header(cells, places, missing, rest)
            if not missing:
                break
    except InputError as error:
        if not best.cells:
            return Header([], {}, list(required), rest, error)
    return best


def folded(name: str) -> str:
    """A column's name whatever its case and punctuation: `Answer idx` is `answer_idx`."""
    words = re.sub(r"[\W_]", _space_unless_mark, as_spelled(name).casefold()).split()
    return "_".join(words)


def _space_unless_mark(character: re.Match[str]) -> str:
    """Python counts the vowel signs of Hindi or Thai as punctuation, but they tell words apart."""
    return character[0] if unicodedata.category(character[0]).startswith("M") else " "


def as_spelled(name: str) -> str:
    """The name less only what cannot be seen: spaces round it, and how its accents are stored."""
    return unicodedata.normalize("NFC", name).strip().strip(INVISIBLE)


def loosely(name: str) -> str:
    """The same for `sampleId` and `Sample ID`. A name with no letter or digit, like `#`, stays."""
    return folded(name).replace("_", "") or as_spelled(name)


def _places(cells: Sequence[str], spellings: Spellings) -> dict[str, list[int]]:
    """For each name, the columns with its first spelling that the row has. Exact ones win."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    for place, cell in enumerate(cells):
        if as_spelled(cell):
            exact.setdefault(as_spelled(cell), []).append(place)
            loose.setdefault(loosely(cell), []).append(place)

    def first_match(names: Sequence[str]) -> list[int]:
        for name in names:
            if places := exact.get(as_spelled(name)) or loose.get(loosely(name)):
                return places
        return []

    return {wanted: first_match(names) for wanted, names in spellings.items()}
