"""A study's SQLite file. docs/formats.md describes its tables."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from thinslice.core.console import log
from thinslice.core.errors import InputError, StoppedError
from thinslice.core.stored import check_version

FORMAT_VERSION = 2
"""The newest that can be read. A file has version 1 until it holds what that cannot express."""
OLDEST_SQLITE = (3, 35)  # The first to have RETURNING.
APPLICATION_ID = 0x74686E73  # "thns"
# An answer is on the disk before it is acknowledged, and a deleted one is overwritten.
CONNECTION_SETTINGS = (
    "journal_mode=WAL",
    "synchronous=FULL",
    "foreign_keys=ON",
    "secure_delete=ON",
)
# What the disk or another process is to blame for, and not the file's content.
STORAGE_FAULTS = (
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_BUSY,
)
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE items (id TEXT PRIMARY KEY, content TEXT NOT NULL);
CREATE TABLE consents (id INTEGER PRIMARY KEY, text TEXT NOT NULL UNIQUE);
CREATE TABLE raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    token_hash TEXT NOT NULL UNIQUE,
    receipt TEXT NOT NULL UNIQUE,
    platform_id TEXT UNIQUE,
    platform_study TEXT,
    platform_session TEXT,
    consent INTEGER NOT NULL REFERENCES consents,
    modality TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'active' CHECK (state IN ('active', 'finished', 'no_sound')),
    failed_checks INTEGER NOT NULL DEFAULT 0,
    step INTEGER NOT NULL DEFAULT 0,
    started REAL NOT NULL,
    last_answer REAL NOT NULL
);
CREATE TABLE steps (
    rater INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    item TEXT REFERENCES items,
    token TEXT NOT NULL,
    plan TEXT NOT NULL,
    answer TEXT,
    PRIMARY KEY (rater, number)
) WITHOUT ROWID;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = 1;
COMMIT;
"""


class StorageError(StoppedError):
    """A study's file cannot be used just now, as on a full disk. It is as it was before."""


def require_sqlite() -> None:
    """Refuse a Python whose SQLite would fail partway through a study."""
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        needed = ".".join(map(str, OLDEST_SQLITE))
        installed = ".".join(map(str, sqlite3.sqlite_version_info))
        raise InputError(
            f"A study needs SQLite {needed} or newer, and this Python has {installed}. Install "
            "thinslice in a Python that brings its own SQLite, such as uv's or conda's."
        )


class Database:
    """An open study file, for one thread at a time. Other processes may read and withdraw."""

    def __init__(self, path: Path, *, create: bool = False) -> None:
        require_sqlite()
        if create and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600)
        if not path.is_file():
            raise InputError(f"{path} is not a file. Give the --db that the study was served with.")
        self.path = path
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._connection.row_factory = sqlite3.Row
        try:
            self._prepare(create)
        except (InputError, StorageError):
            self._connection.close()
            raise
        except sqlite3.DatabaseError as error:
            self._connection.close()
            raise InputError(f"{path} cannot be opened as a study ({error}). Check --db.") from None

    def _prepare(self, create: bool) -> None:
        """Give a new file its tables, refuse one that is no study, and set up the connection."""
        if create and not self.one("SELECT 1 FROM sqlite_master"):
            with self._naming_storage_faults():
                self._connection.executescript(SCHEMA)
        if self._pragma("application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a thinslice study. Check --db.")
        check_version(self.path, self._pragma("user_version"), FORMAT_VERSION)
        for setting in CONNECTION_SETTINGS:
            self.all(f"PRAGMA {setting}")

    def _pragma(self, name: str) -> int:
        (row,) = self.all(f"PRAGMA {name}")
        return int(row[name])

    @contextlib.contextmanager
    def _naming_storage_faults(self) -> Iterator[None]:
        """Raise `StorageError` in place of SQLite's error for any of `STORAGE_FAULTS`."""
        try:
            yield
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in STORAGE_FAULTS:  # The rest is detail.
                raise
            raise StorageError(
                f"{self.path} cannot be written ({error}), so nothing was changed. Check that its "
                "disk has room, that you may write there, and that no other program has locked it."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def all(self, query: str, *values: object) -> list[sqlite3.Row]:
        """Run a statement, with a value for each `?`, and give its rows."""
        with self._naming_storage_faults():
            return self._connection.execute(query, values).fetchall()

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        """The first row of a query; `None` if it has none."""
        return next(iter(self.all(query, *values)), None)

    @contextlib.contextmanager
    def transaction(self, *, writes: bool = True) -> Iterator[None]:
        """Make the block see one state of the file, and store all of its changes or none."""
        self.all("BEGIN IMMEDIATE" if writes else "BEGIN")
        with self._naming_storage_faults(), self._connection:
            yield

    def raise_version(self, version: int) -> None:
        """Keep releases that do not know this format from opening the file. Never lowers it.

        In a transaction, the version is stored with the rest or not at all.
        """
        if self._pragma("user_version") < version:
            self.all(f"PRAGMA user_version = {version}")

    def fact(self, name: str, default: Any = None) -> Any:
        """What `set_fact` stored under this name, or else `default`."""
        row = self.one("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(row["value"]) if row else default

    def set_fact(self, name: str, value: object) -> None:
        """Store a value that holds for the whole study, as JSON."""
        self.all("INSERT OR REPLACE INTO facts VALUES (?, ?)", name, json.dumps(value))

    def delete_rater(self, rater: int) -> None:
        """Overwrite all of a rater's rows, and count them as withdrawn."""
        with self.transaction():
            if self.all("DELETE FROM raters WHERE id = ? RETURNING id", rater):
                self.set_fact("withdrawn", self.fact("withdrawn", 0) + 1)
        if not self._empty_log():
            log.warning(
                f"A rater is deleted, but the bytes of their rows stay in {self.path} and its "
                "-wal file until the disk has room and every program has closed it."
            )

    def _empty_log(self) -> bool:
        """Move the write-ahead log, which holds deleted rows too, into the file. Says if it did."""
        try:
            (outcome,) = self.all("PRAGMA wal_checkpoint(TRUNCATE)")
        except StorageError:
            return False
        return not outcome["busy"]
