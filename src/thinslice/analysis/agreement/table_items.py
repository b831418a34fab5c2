"""Say which item each row of a table is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from thinslice.analysis.agreement.columns import OTHER_IDS, PARTICIPANTS, ROLES, columns_called
from thinslice.analysis.agreement.records import Item
from thinslice.analysis.agreement.screening import counts_up
from thinslice.annotation.formats.plain import IN_MILLISECONDS
from thinslice.core.errors import InputError, abridged
from thinslice.core.tables import Row, RowFaults, Table
from thinslice.core.tables.header import folded, loosely
from thinslice.core.tables.rows import DECIMAL

FEWEST_ROWS_TO_INFER = 5
SUMMARY_ROWS = {"mean", "average", "median", "total", "sum"}


@dataclass(frozen=True, slots=True)
class ItemColumns:
    """The columns that tell a table's items apart. With none, each row is an item."""

    recording: str | None = None
    """The column of recordings."""
    name: str | None = None
    """The column of the items' ids."""
    start: str | None = None
    """The column of the windows' starts."""
    end: str | None = None
    """The column of their ends."""
    parts: tuple[str, ...] = ()
    """Further columns, without which a rater would have several rows for an item."""
    by_row: bool = False
    """Whether a row's number stands in for an id."""

    @property
    def columns(self) -> list[str]:
        """Those that the table has."""
        return list(filter(None, [self.recording, self.name, self.start, self.end, *self.parts]))


def item_columns(table: Table, roles: Mapping[str, str], free: Sequence[str]) -> ItemColumns:
    """Choose as many columns as it takes for a rater to have one row for an item.

    `free` are the columns that have no role, and that the user has not named.
    """
    whose = [roles[role] for role in ("rater", "variable", "modality") if role in roles]

    def tell_rows_apart(key: ItemColumns) -> bool:
        return _count_distinct(table, [*whose, *key.columns]) == len(table.rows)

    spare = columns_called([*ROLES["item"], *PARTICIPANTS, *OTHER_IDS], free)
    key = ItemColumns(recording=roles.get("recording"), name=roles.get("item"))
    if not key.recording:
        wider = columns_called([*ROLES["item"], *PARTICIPANTS], spare)
        key = replace(key, recording=wider[0] if wider else None)
    is_named = key.name and tell_rows_apart(ItemColumns(name=key.name))
    if is_named and not _describes_items(table, [key.recording], [key.name]):
        key = replace(key, recording=None)  # Such as the session in which a rater met the item.

    timed = replace(key, start=roles.get("start"), end=roles.get("end"))
    if timed.start and (not tell_rows_apart(key) or _has_windows(table, timed, key)):
        key = timed
    for column in [] if tell_rows_apart(key) else [*spare, *_id_like(table, free, whose)]:
        if not _describes_items(table, [column], [*whose, *key.columns]):
            key = _with_column(key, column)

    if key.name or key.start or (key.recording and tell_rows_apart(key)):
        return key
    if "rater" not in roles:
        return replace(key, by_row=True)
    if key.recording:
        return key
    raise InputError(
        f"{table.path} has no column that says what was rated (columns found: "
        f"{abridged(table.columns, 20)}). Call one item or clip_id, or give --column item=NAME."
    )


def items_in(table: Table, key: ItemColumns) -> list[Item]:
    """The item of each row."""
    items = []
    with RowFaults(table.path) as faults:
        for row in table.rows:
            with faults.at(row):
                items.append(_item(row, key))
    return items


def _item(row: Row, key: ItemColumns) -> Item:
    for column in (key.recording, key.name, key.start):
        if column and not (row.nullable(column) if column == key.start else row[column]):
            raise ValueError(f"{column} is blank; fill it in, or delete the row")
    name = row[key.name] if key.name else ""
    if name.casefold() in SUMMARY_ROWS:
        raise ValueError(f"{key.name} is {name!r}, which sums up other rows; delete the row")
    return Item(
        recording=row[key.recording] if key.recording else "",
        name=f"row {row.number}" if key.by_row else name,
        start=_seconds(row, key.start),
        end=_seconds(row, key.end),
        part=" ".join(row[column] for column in key.parts),
    )


def _seconds(row: Row, column: str | None) -> float | None:
    if column is None or (time := row.seconds(column)) is None:
        return None
    is_milliseconds = ":" not in row[column] and IN_MILLISECONDS.search(loosely(column))
    return round(time / 1000 if is_milliseconds else time, 3)


def _with_column(key: ItemColumns, column: str) -> ItemColumns:
    if key.name or key.start:
        return replace(key, parts=(*key.parts, column))
    return replace(key, name=column)


def _count_distinct(table: Table, columns: Sequence[str | None]) -> int:
    cells = ([row.cells.get(column) for row in table.rows] for column in columns if column)
    return len(set(zip(*cells, strict=True))) or 1


def _describes_items(
    table: Table, columns: Sequence[str | None], key: Sequence[str | None]
) -> bool:
    """Whether the columns say the same in all the rows of an item."""
    return _count_distinct(table, [*key, *columns]) == _count_distinct(table, key)


def _has_windows(table: Table, timed: ItemColumns, key: ItemColumns) -> bool:
    """Whether the times are the items' places in recordings, and not when the rating was done."""
    if not (timed.recording and timed.start and timed.end):
        return False
    try:
        table.rows[0].seconds(timed.start)
    except ValueError:
        return False
    return _describes_items(table, [timed.start, timed.end], key.columns)


def _id_like(table: Table, free: Sequence[str], whose: Sequence[str]) -> list[str]:
    """A column of ids under some other heading: one that no rater has any value of twice.

    Its heading must end in `id`. Or it comes first, and holds words or counts from 1.
    """
    if not free or len(table.rows) < FEWEST_ROWS_TO_INFER:
        return []
    candidates = [column for column in free if folded(column).endswith("_id")]
    values = list(dict.fromkeys(row[free[0]] for row in table.rows))
    if len(free) > 1 and (counts_up(values) or not any(map(DECIMAL.fullmatch, values))):
        candidates.append(free[0])
    for column in candidates:
        is_shared = _count_distinct(table, [column]) < len(table.rows) or not whose
        if is_shared and _count_distinct(table, [*whose, column]) == len(table.rows):
            return [column]
    return []
