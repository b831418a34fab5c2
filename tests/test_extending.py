"""The examples of docs/extending.md, as a reader would follow them."""

import json
import os
import subprocess
import sys
import sysconfig
import venv

import pytest
from support import examples
from support.outputs import lines_not_printed, worked_examples

import thinslice

PAGE = examples.DOCS / "extending.md"
*SOCIAL_IQ_OUTPUTS, GESTURES_OUTPUT = [shown for _, shown in worked_examples("extending")]


@pytest.fixture
def home(tmp_path, monkeypatch):
    examples.write_files(PAGE, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_social_iq_from_a_set_file_with_a_model_of_ones_own(home, real, command):
    (home / "qa_val.json").symlink_to(real / "socialiq" / "qa_val.json")
    printed = {}
    for words in examples.commands(PAGE, "A set file", "A model"):
        done = command(*words)
        assert done.returncode == 0, done.stderr
        printed[words[0]] = done.stdout
    assert printed.keys() == {"run", "score", "audit", "compare"}
    for name, shown in zip(["score", "audit", "compare"], SOCIAL_IQ_OUTPUTS, strict=True):
        assert lines_not_printed(shown, printed[name]) == []

    rows = list(map(json.loads, (home / "qa_val.json").read_text().splitlines()))
    longest = [max((row[f"a{place}"] for place in range(4)), key=len) for row in rows]
    right = sum(text == row["ans_corr"] for text, row in zip(longest, rows, strict=True))
    score = thinslice.score("runs/longest")
    assert (score.title, score.questions, score.sources) == ("Social-IQ 2.0", 943, 145)
    assert score.correct == right == 334


def test_social_iqs_keyless_questions_export(home, real, command):
    keyed = (home / "socialiq.toml").read_text().replace("qa_val", "qa_test")
    (home / "test.toml").write_text(keyed.replace('answer_index = "answer_idx"\n', ""))
    model = "--model", "python:longest:Longest", "--inputs", "none"
    command("run", "test.toml", "--data", real / "socialiq", *model, "--out", "run")
    table = thinslice.answer_table("run")
    assert (table.height, table["choice"].null_count()) == (1715, 0)
    assert table["correct"].null_count() == table["reference"].null_count() == 1715


def test_a_package_in_a_fresh_environment_adds_a_benchmark_and_a_back_end(home, command):
    venv.create(home / "env", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": home / "env", "platbase": home / "env"})
    python = f"{paths['scripts']}/python"
    # It borrows thinslice and its dependencies, which would take minutes to install again.
    borrowed = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    (home / paths["purelib"] / "borrowed.pth").write_text(borrowed)

    def in_environment(*words):
        return subprocess.run([python, "-m", *words], capture_output=True, text=True)

    run, leaderboard = examples.commands(PAGE, "A package")
    assert "There is no benchmark 'gestures'" in in_environment("thinslice", *run).stderr
    offline = "--no-index", "--no-build-isolation", "--no-deps"
    subprocess.run(
        [sys.executable, "-m", "pip", "--python", python, "install", *offline, "./gestures"],
        check=True,
    )
    assert (done := in_environment("thinslice", *run)).returncode == 0, done.stderr
    board = in_environment("thinslice", *leaderboard).stdout
    assert lines_not_printed(GESTURES_OUTPUT, board) == []

    # Here the package is not installed.
    score = json.loads(command("score", "runs/always", "--json").stdout)
    assert (score["title"], score["distribution"]) == ("Gestures", {"point": 0, "wave": 3})
    assert list(score["by"]["child"]) == ["K01", "K02"]
    assert command("report", "runs/always").returncode == 0
    assert "one nursery" in (home / "report.html").read_text()
