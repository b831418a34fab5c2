import importlib
import pkgutil
import subprocess
import sys

import pytest
from support.data import nest_folder, nest_row

import thinslice
from thinslice.building.demo.scenes import SUBTYPES


def test_demo_covers_every_subtype_and_writes_a_labelled_report(command, tiny, tmp_path):
    done = command("demo", "--out", tmp_path / "demo", "--model", tiny("qwen3_vl"))
    assert done.returncode == 0, done.stderr
    assert str(tmp_path / "demo" / "report.html") in done.stdout
    assert "Synthetic data" in (tmp_path / "demo" / "report.html").read_text()
    score = thinslice.score(tmp_path / "demo" / "runs" / "nest-video")
    assert set(score.by["subtype"]) == set(SUBTYPES.values())
    assert (score.complete, score.open.questions) == (True, 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "gpt"], "is not a model"),
        (["--inputs", "smell"], "video, audio, transcript"),
        (["--frames", 0], "from 1 to 1024"),
        (["--frames", 4, "--fps", 2], "not both"),
        (["--limit", 0], "1 or more"),
        (["--split", "other"], "check --split"),
        (["--protocol", "slow"], "no protocol 'slow'"),
        (["--data", "nowhere"], "does not exist"),
    ],
)
def test_bad_usage_exits_2_with_nothing_done(command, scenes, tmp_path, arguments, message):
    out = tmp_path / "run"
    done = command(
        "run", "nest", "--data", scenes, "--model", "baseline:random", "--out", out, *arguments
    )
    assert (done.returncode, done.stdout, out.exists()) == (2, "", False)
    assert message in done.stderr


def test_users_text_stays_text(command, tmp_path):
    folder = nest_folder(tmp_path / "data", [nest_row(subtype="<b>[red]\x1b[2j{{7*7}}")])
    run, page = tmp_path / "run", tmp_path / "report.html"
    arguments = "--data", folder, "--model", "baseline:random", "--inputs", "none", "--out", run
    command("run", "nest", *arguments)
    assert "<b>[red]\\x1b[2j{{7*7}}" in command("score", run).stdout
    command("report", run, "--out", page)
    assert "&lt;b&gt;[red]" in page.read_text()
    assert "<b>" not in page.read_text()


def test_help_imports_nothing_heavy_and_scoring_needs_no_torch():
    def loaded(code):
        script = f"import sys; {code}; print(*sys.modules)"
        return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())

    assert not loaded("import thinslice.cli") & {"numpy", "av", "torch", "scipy"}
    assert "torch" not in loaded("from thinslice import *")
    assert not loaded("import thinslice.report.views.score") & {"altair", "av", "scipy.stats"}


def test_bad_rows_can_be_skipped_and_the_score_says_so(command, tmp_path):
    rows = [nest_row(), nest_row(question_id="C1_0002", ground_truth="Z")]
    arguments = "--model", "baseline:random", "--inputs", "none", "--out", tmp_path / "run"
    arguments += "--data", nest_folder(tmp_path / "data", rows)
    assert command("run", "nest", *arguments).returncode == 2
    assert "row 2 (C1_0002)" in command("run", "nest", *arguments, "--skip-bad-rows").stderr
    assert "bad rows skipped 1" in command("score", tmp_path / "run").stdout


def test_every_package_has_the_names_that_it_exports():
    for found in pkgutil.walk_packages(thinslice.__path__, "thinslice."):
        if found.ispkg:
            package = importlib.import_module(found.name)
            for name in getattr(package, "__all__", ()):
                assert hasattr(package, name), f"{found.name}.{name}"


@pytest.mark.parametrize("module", ["building.dyads.pairs", "study.recordings"])
def test_a_decoding_process_does_not_import_the_statistics(module):
    program = f"import sys, thinslice.{module}; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
