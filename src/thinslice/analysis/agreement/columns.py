"""Find a table's header, and the columns that say who rated what."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from thinslice.analysis.agreement.records import Choices, is_among
from thinslice.annotation.formats import plain
from thinslice.core.errors import InputError
from thinslice.core.tables import Table, read_table
from thinslice.core.tables.header import loosely
from thinslice.core.tables.reader import opening_rows
from thinslice.core.tables.rows import DECIMAL


def _with_ids(*words: str) -> list[str]:
    """Each word as a column of ids may have it: `clip_id`, `clip`, `Clip name`, `Clip no.`."""
    return [f"{word} {tail}" for word in words for tail in ("id", "", "name", "no", "number")]


PARTS = _with_ids("segment", "window", "interval", "unit")
"""Items that are usually numbered afresh in each recording."""
ROLES = {
    "rater": [
        *_with_ids("rater", "coder", "annotator", "observer", "judge", "worker", "respondent"),
        *("scorer", "rated by", "coded by", "initials"),
    ],
    "item": ["question id", *_with_ids("sample", "item", "clip", "stimulus"), *PARTS, "question"],
    "recording": [*plain.COLUMNS["recording"], "source", *_with_ids("recording", "video", "file")],
    "start": plain.COLUMNS["start"],
    "end": plain.COLUMNS["end"],
    "variable": ["variable", "measure", "dimension", "construct", "trait"],
    "value": ["value", "rating", "score", "code", "response", "answer", "choice", "label", "text"],
}
"""What each column may be called, in order of preference. Case and punctuation do not matter."""
PARTICIPANTS = _with_ids("participant", "subject", "subj", "sub", "child", "infant", "family")
OTHER_IDS = [*_with_ids("trial", "case"), "id"]
"""Columns that are the item only in a table that has no better one."""

HEADINGS = {
    loosely(name) for role in ("rater", "item", "recording", "variable") for name in ROLES[role]
}


def header_of(path: Path, choices: Choices) -> list[str]:
    """The row that names the columns: the first with most known headings, and then most words."""
    known = HEADINGS | set(map(loosely, choices.columns.values()))

    def rank(cells: Sequence[str]) -> tuple[int, int]:
        words = sum(1 for cell in cells if cell and not DECIMAL.fullmatch(cell))
        if words > 1 and not cells[0]:
            words += 1  # R and pandas leave the heading of their row names blank.
        return len(known.intersection(map(loosely, cells))), words

    header = max(opening_rows(path), key=rank, default=[])
    if rank(header) == (0, 0):
        raise InputError(
            f"{path} has no row that names its columns. Start it with one, such as "
            "clip_id,rater,warmth."
        )
    return [cell for cell in header if cell]


def table_under(header: Sequence[str], path: Path) -> Table:
    """The table whose columns are called as `header` spells them."""
    table = read_table(path, header)
    if not table.rows:
        raise InputError(f"{path} has a header but no ratings.")
    return table


def columns_called(names: Iterable[str], columns: Sequence[str]) -> list[str]:
    """The columns that have any of the names, in the order of the names."""
    by_loose_name = {loosely(column): column for column in columns}
    called = (by_loose_name.get(loosely(name)) for name in names)
    return list(dict.fromkeys(filter(None, called)))


def roles_in(columns: Sequence[str], choices: Choices) -> dict[str, str]:
    """The column for each role that has one. The user's come first, and none has two roles."""
    roles = _chosen_roles(columns, choices.columns)
    named = [*choices.variables, *choices.raters]
    for role, names in ROLES.items():
        free = [c for c in columns if c not in roles.values() and not is_among(c, named)]
        if role not in roles and (called := columns_called(names, free)):
            roles[role] = called[0]
    if _asks_of_each_item(columns, roles):
        roles["variable"] = columns_called(["question"], columns)[0]
        if roles.get("item") == roles["variable"]:
            del roles["item"]
    if "variable" not in roles:
        roles.pop("value", None)  # It is then a variable like any other.
    if "start" not in roles:
        roles.pop("end", None)
    return roles


def _asks_of_each_item(columns: Sequence[str], roles: Mapping[str, str]) -> bool:
    """Whether a column `question` holds variables, as it does beside clips or recordings."""
    if "variable" in roles or not is_among("question", columns) or is_among("question id", columns):
        return False
    return "recording" in roles or not is_among(roles.get("item", "question"), ["question"])


def _chosen_roles(columns: Sequence[str], chosen: Mapping[str, str]) -> dict[str, str]:
    roles = {}
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(f"There is no column {role!r} to map. Choose from {', '.join(ROLES)}.")
        if called := columns_called([name], columns):
            roles[role] = called[0]
    return roles
