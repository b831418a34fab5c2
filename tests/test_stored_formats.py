"""What users stored with an earlier release goes on opening. tests/stored/ is never rewritten."""

import contextlib
import sqlite3
from pathlib import Path

from support.study import exported

import thinslice
from thinslice.models.adapters import Adapter
from thinslice.training import Trained

STORED = Path(__file__).parent / "stored" / "1"


def test_a_study_database(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "old.db")) as database:
        database.executescript((STORED / "study.sql").read_text())
    done = thinslice.export_study(tmp_path / "old.db", tmp_path / "out.csv")
    assert done.raters == {"kept": 1, "did not finish": 1}
    assert exported(done.table) == exported(STORED / "human_ratings.csv")


def test_a_blind_set_and_its_key():
    benchmark = thinslice.load_benchmark("friendbench", STORED / "blind", key=STORED / "key.json")
    assert sorted(question.reference for question in benchmark.questions) == [
        "familiar",
        "stranger",
    ]


def test_an_adapter():
    record = Adapter.open(STORED / "adapter").record
    assert sorted(video.role for video in record.videos) == ["train", "validation"]
    assert Trained(folder=STORED, **record.result).best_step == 1
