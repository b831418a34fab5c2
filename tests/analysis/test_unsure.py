import csv

import pytest
from support.coded_runs import codebook, coded_run

from thinslice import Status


@pytest.fixture
def run(ffmpeg, tmp_path):
    answers = {
        ("gaze", 0): {"toy": 0.55, "away": 0.45},
        ("gaze", 2): {"toy": 0.6, "face": 0.4},
        ("gaze", 4): "=unclear",
        ("warmth", 2): {"-1": 0.1, "0": 0.4, "1": 0.3, "2": 0.2},
        ("notes", 6): Status.REFUSED,
    }
    return coded_run(codebook(tmp_path), tmp_path / "run", answers)


def test_missing_codes_come_first_and_then_the_least_sure(run, tmp_path, command):
    result = command("export", run, "--unsure", 0.6, "--out", tmp_path / "check.csv")
    assert (tmp_path / "check.csv").read_text().splitlines() == [
        "run,recording,start,end,at,variable,choice,confidence,runner_up,runner_up_confidence,"
        "status,reply",
        "run,a,4.0,6.0,0:00:04,gaze,,,,,unparsed,'=unclear",
        "run,a,6.0,7.0,0:00:06,notes,,,,,refused,",
        "run,a,2.0,4.0,0:00:02,warmth,0,0.4,1,0.3,answered,0",
        "run,a,0.0,2.0,0:00:00,gaze,toy,0.55,away,0.45,answered,A",
    ]
    assert "4 of 12 codes are to be checked: 2 missing" in result.stderr
    assert "gave no probabilities for 4 of its 7 codes" in result.stderr


def test_a_model_without_probabilities_is_not_taken_as_sure(ffmpeg, tmp_path, command):
    run = coded_run(codebook(tmp_path), tmp_path / "run")
    result = command("export", run, "--unsure", 1, "--out", tmp_path / "check.csv")
    assert "coder-1b gave no probabilities for 8 of its 8 codes" in result.stderr
    with (tmp_path / "check.csv").open() as file:
        assert list(csv.DictReader(file)) == []


def test_a_list_replaces_nothing_and_takes_only_a_probability(run, tmp_path, command):
    out = tmp_path / "check.csv"
    for bad in ("60", "-1", "nan"):
        assert "from 0 to 1" in command("export", run, "--unsure", bad, "--out", out).stderr
    assert not out.exists()
    out.write_text("checked")
    assert command("export", run, "--unsure", 0.6, "--out", out).returncode == 2
    assert out.read_text() == "checked"
