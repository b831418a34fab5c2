"""A study's file on a full disk, under an old SQLite, and from the first release."""

import contextlib
import hashlib
import resource
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from support.sets import dyad_folder, dyad_rows
from support.study import exported

import thinslice
from thinslice.study.database import Database
from thinslice.study.settings import Scale

STORED = Path(__file__).parents[1] / "stored" / "1"


@pytest.fixture
def pair(tmp_path):
    """The set that the stored study was served with."""
    return dyad_folder(tmp_path / "set", dyad_rows()[:2])


@pytest.fixture
def first_release(tmp_path):
    """The stored study, where `start` will find it."""
    with contextlib.closing(sqlite3.connect(tmp_path / "study.db")) as database:
        database.executescript((STORED / "study.sql").read_text())
    return tmp_path / "study.db"


@contextlib.contextmanager
def no_room_to_grow(db):
    """Have the system refuse to make the study's write-ahead log any longer."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (Path(f"{db}-wal").stat().st_size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def version_of(db):
    with Database(db) as database:
        return database.one("PRAGMA user_version")[0]


def test_a_withdrawal_on_a_full_disk_is_explained_and_can_be_repeated(start, pair, command, caplog):
    study = start(pair)
    client, slower = study.join(), study.join()
    receipt = study.go(client)[-1]["receipt"]
    with no_room_to_grow(study.db):
        refusals = [client.post("/api/withdraw", json={}) for _ in range(2)]
        unsaved = slower.post("/api/steps/0", json={})
        logged = caplog.text
        by_command = command("study", "withdraw", receipt, "--db", study.db)
    for refusal in refusals:
        assert refusal.status_code == 503
        assert "not deleted yet" in refusal.json()["error"]
        assert receipt in refusal.json()["error"]
    assert f"thinslice study withdraw {receipt}" in logged
    assert (unsaved.status_code, "cannot save" in unsaved.json()["error"]) == (503, True)
    assert (by_command.returncode, "disk has room" in by_command.stderr) == (1, True)
    assert study.export()[0].raters == {"kept": 1, "did not finish": 1}

    assert client.post("/api/withdraw", json={}).json() == {"kind": "withdrawn"}
    assert slower.post("/api/steps/0", json={}).json()["step"] == 1


def test_the_researcher_is_told_if_a_reader_keeps_deleted_rows_on_the_disk(start, pair, caplog):
    study = start(pair)
    client = study.join()
    study.raters.database.all("PRAGMA busy_timeout = 0")
    with Database(study.db) as reader, reader.transaction(writes=False):
        reader.all("SELECT * FROM raters")
        assert client.post("/api/withdraw", json={}).json() == {"kind": "withdrawn"}
    assert "the bytes of their rows stay" in caplog.text


def test_an_old_sqlite_is_refused_before_anything_is_made(start, pair, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(thinslice.InputError, match=r"3\.35 or newer, and this Python has 3\.34\.1"):
        start(pair)
    assert not list(tmp_path.glob("*study.db*"))
    with pytest.raises(thinslice.InputError, match="SQLite"):
        thinslice.withdraw_rater(tmp_path / "study.db", "P1")


def test_a_study_of_the_first_release_goes_on_in_its_own_format(start, pair, first_release):
    with Database(first_release) as database:
        scale = Scale(**database.fact("settings")["scale"])
    study = start(pair, scale=scale)
    assert study.export()[1] == exported(STORED / "human_ratings.csv")

    client = study.visitor()
    (token,) = client.cookies.values()  # The unfinished rater's own cookie was not kept.
    token_hash = hashlib.sha256(token.encode()).hexdigest()
    study.raters.database.all("UPDATE raters SET token_hash = ? WHERE id = 2", token_hash)
    screens = study.go(client)
    assert (screens[0]["step"], screens[-1]["receipt"]) == (4, "BSRMBDBJWB")
    study.go(study.join())
    assert study.export()[0].raters == {"kept": 3}
    assert version_of(first_release) == 1


KILLED_WHILE_UPGRADING = """
import os, pathlib, signal, sys
from thinslice.study.database import Database

with Database(pathlib.Path(sys.argv[1])) as database, database.transaction():
    database.all("PRAGMA cache_size = 1")  # So that half-done work reaches the disk.
    database.raise_version(2)
    database.all("UPDATE items SET content = hex(randomblob(100000))")
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_a_kill_while_the_version_is_raised_leaves_the_old_study(first_release, tmp_path):
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_UPGRADING, first_release], check=False
    )
    assert killed.returncode == -signal.SIGKILL
    assert Path(f"{first_release}-wal").stat().st_size > 100_000
    assert version_of(first_release) == 1
    done = thinslice.export_study(first_release, tmp_path / "out.csv")
    assert exported(done.table) == exported(STORED / "human_ratings.csv")

    with Database(first_release) as database:
        database.raise_version(2)
        database.raise_version(1)
    assert version_of(first_release) == 2
    with Database(first_release) as database:
        database.raise_version(3)
    with pytest.raises(thinslice.InputError, match="Upgrade thinslice"):
        version_of(first_release)
