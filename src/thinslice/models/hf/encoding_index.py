"""Which encodings are on disk, and which of them give way to a new one.

Dropping the oldest fails on a set larger than the limit: each encoding is gone just before the
next pass wants it. So a full cache keeps what it has of a set, and turns the rest away. To tell
the rest of a set from a new set, the index also remembers the encodings that are not kept.
An encoding never displaces

- one that this pass has used, nor
- one that was on disk when it was last wanted itself, and has been used then or since.

Any other gives way, the one used longest ago first.
"""

import contextlib
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from thinslice.models.passes import Pass

LOCK_SECONDS = 60
# About 40 MB of index: NEST at 32 frames, frame by frame, for six models.
REMEMBERED_ENCODINGS = 200_000
REMEMBERED_PASSES = 1000
# `kept_since` and `last_wanted` are numbers of passes. `kept_since` is NULL if there is no file.
SCHEMA = (
    "CREATE TABLE passes (number INTEGER PRIMARY KEY, id TEXT UNIQUE)",
    "CREATE TABLE encodings (key TEXT PRIMARY KEY, size INTEGER, kept_since INTEGER,"
    " last_wanted INTEGER)",
    "CREATE INDEX kept ON encodings (last_wanted, kept_since, size) WHERE kept_since IS NOT NULL",
)
DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Verdict(NamedTuple):
    """What the index made of an encoding that it was offered."""

    has_room: bool
    """Whether to write its file. Those that gave way are already deleted."""
    was_made_before: bool
    """Whether it had been offered before."""
    held_bytes: int
    """What the other files took when it was offered."""


class Index:
    """The record of a folder of encodings, for one pass. Any number of processes may share it."""

    def __init__(self, path: Path, folder: Path, limit_bytes: float, current: Pass) -> None:
        self._path = path
        self._folder = folder
        self._limit_bytes = limit_bytes
        self._pass = current
        self._pass_number: int | None = None

    def note_use(self, key: str) -> None:
        """Record that this pass has read an encoding's file."""
        with self._locked() as database:
            database.execute(
                "UPDATE encodings SET last_wanted = max(last_wanted, ?) WHERE key = ?",
                (self._pass_number, key),
            )

    @contextlib.contextmanager
    def offering(self, key: str, size: int) -> Iterator[Verdict]:
        """Make room for an encoding of at most this size, if others must give way to it.

        Write its file inside the block, during which no other process changes the folder.
        """
        with self._locked() as database:
            self._drop(database, key)  # A file that is there could not be read.
            known = database.execute("SELECT last_wanted FROM encodings WHERE key = ?", (key,))
            (last_wanted,) = known.fetchone() or (None,)
            held_bytes = _held_bytes(database)
            excess = held_bytes + size - self._limit_bytes
            has_room = excess <= 0 or self._displace(database, excess, last_wanted)
            database.execute(
                "INSERT OR REPLACE INTO encodings VALUES (?, ?, ?, ?)",
                (key, size, self._pass_number if has_room else None, self._pass_number),
            )
            yield Verdict(has_room, last_wanted is not None, held_bytes)

    def _displace(
        self, database: sqlite3.Connection, excess: float, last_wanted: int | None
    ) -> bool:
        """Free `excess` bytes for an encoding last wanted in that pass, or else drop nothing."""
        if last_wanted == self._pass_number:  # This pass has turned it away already.
            return False
        candidates = database.execute(
            "SELECT key, size FROM encodings WHERE kept_since IS NOT NULL AND last_wanted < :now"
            " AND (:then IS NULL OR :then NOT BETWEEN kept_since AND last_wanted)"
            " ORDER BY last_wanted",
            {"now": self._pass_number, "then": last_wanted},
        )
        return self._free(database, excess, candidates)

    def _free(self, database: sqlite3.Connection, excess: float, rows: sqlite3.Cursor) -> bool:
        """Drop the first rows of (key, size) that add up to `excess`; none if all are too few."""
        chosen = []
        with contextlib.closing(rows):
            while excess > 0 and (row := rows.fetchone()):
                key, size = row
                chosen.append(key)
                excess -= size
        if excess > 0:
            return False
        for key in chosen:
            self._drop(database, key)
        return True

    def _drop(self, database: sqlite3.Connection, key: str) -> None:
        (self._folder / key).unlink(missing_ok=True)
        database.execute("UPDATE encodings SET kept_since = NULL WHERE key = ?", (key,))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[sqlite3.Connection]:
        """Hold one transaction on a new connection, since the cache may be cleared at any time."""
        try:
            database = self._begin()
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in DAMAGE:
                raise
            self._path.unlink(missing_ok=True)  # The folder's listing makes a new one.
            database = self._begin()
        with contextlib.closing(database), database:
            yield database

    def _begin(self) -> sqlite3.Connection:
        with contextlib.ExitStack() as on_failure:
            database = sqlite3.connect(self._path, timeout=LOCK_SECONDS, isolation_level=None)
            on_failure.callback(database.close)
            database.execute("PRAGMA synchronous = OFF")
            database.execute("BEGIN IMMEDIATE")
            is_new = not database.execute("SELECT 1 FROM sqlite_master").fetchall()
            if is_new:
                for statement in SCHEMA:
                    database.execute(statement)
            if is_new or self._pass_number is None:
                self._match_folder(database)
                self._pass_number = self._number_pass(database)
            on_failure.pop_all()
        return database

    def _number_pass(self, database: sqlite3.Connection) -> int:
        """This pass's place among all passes. Clocks would differ between a cluster's nodes."""
        (latest,) = database.execute("SELECT max(number) FROM passes").fetchone()
        if self._pass.is_resumed and latest:
            return int(latest)
        database.execute("DELETE FROM passes WHERE number < ? - ?", (latest, REMEMBERED_PASSES))
        database.execute("INSERT OR IGNORE INTO passes (id) VALUES (?)", (self._pass.id,))
        numbers = database.execute("SELECT number FROM passes WHERE id = ?", (self._pass.id,))
        return int(numbers.fetchone()[0])

    def _match_folder(self, database: sqlite3.Connection) -> None:
        """Take in files that came or went unrecorded, and meet a limit that has been lowered."""
        sizes = {}
        with os.scandir(self._folder) as files:
            for file in files:
                if file.is_file():
                    sizes[file.name] = file.stat().st_size
        kept = dict(
            database.execute("SELECT key, size FROM encodings WHERE kept_since IS NOT NULL")
        )
        gone = [(key,) for key in kept if key not in sizes]
        database.executemany("DELETE FROM encodings WHERE key = ?", gone)
        unrecorded = [(key, size) for key, size in sizes.items() if size > kept.get(key, -1)]
        database.executemany("INSERT OR REPLACE INTO encodings VALUES (?, ?, 0, 0)", unrecorded)
        oldest_first = database.execute(
            "SELECT key, size FROM encodings WHERE kept_since IS NOT NULL ORDER BY last_wanted"
        )
        self._free(database, _held_bytes(database) - self._limit_bytes, oldest_first)
        database.execute(
            "DELETE FROM encodings WHERE key IN (SELECT key FROM encodings"
            " WHERE kept_since IS NULL ORDER BY last_wanted DESC LIMIT -1 OFFSET ?)",
            (REMEMBERED_ENCODINGS,),
        )


def _held_bytes(database: sqlite3.Connection) -> int:
    totals = database.execute("SELECT total(size) FROM encodings WHERE kept_since IS NOT NULL")
    return int(totals.fetchone()[0])
