"""Warmth against dominance, from the example codebook."""

import math
import shutil
from pathlib import Path

import pytest
from support.data import Scripted
from support.sets import write_csv
from support.study import Study, visit_codebook

import thinslice
from thinslice.analysis.circumplex import paired_ids, planes_of
from thinslice.analysis.scoring.runs import open_runs
from thinslice.study.serving import open_study

EXAMPLE = Path(__file__).parents[2] / "examples" / "circumplex.toml"


def reply(prompt):
    """Warmth is 6, with an expected value of 5.5. Dominance is 2, and refused for bo's right."""
    if "warmth" in prompt.question_id:
        shares = dict.fromkeys(prompt.choices, 0.0) | {"6": 0.75, "4": 0.25}
        return thinslice.Answer(prompt.question_id, "6", probabilities=shares)
    return "No." if prompt.question_id == "bo:dominance_right" else "2"


def run_of(codebook, folder):
    benchmark = thinslice.load_benchmark(codebook)
    return thinslice.run(
        benchmark, Scripted(reply), folder, thinslice.Settings(inputs="none")
    ).folder


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """The example as a user copies it, with its run, and a study of it that two raters took."""
    folder = tmp_path_factory.mktemp("lab")
    visit_codebook(folder)
    (folder / "visits").rename(folder / "videos")
    codebook = shutil.copy(EXAMPLE, folder)
    run_of(codebook, folder / "run")
    settings = thinslice.StudySettings(requests_a_second=1e6)
    with open_study(thinslice.load_benchmark(codebook), folder / "study.db", settings) as served:
        study = Study(served)
        for _ in range(2):
            study.go(study.join())
    return folder


def own_table(folder, *rows):
    columns = ("rater", "clip_id", "Warmth left", "Dominance left")
    return write_csv(folder / "own.csv", [dict(zip(columns, row, strict=True)) for row in rows])


def test_which_ids_form_a_plane():
    ids = ["Mother warmth", "mother-dominance", "dominance", "warmth", "warmth_child", "warmthless"]
    assert list(paired_ids(ids)) == [
        ("mother", "Mother warmth", "mother-dominance"),
        ("", "warmth", "dominance"),
    ]


def test_raters_means_stand_beside_a_models_expected_values(lab, tmp_path):
    rows = [("a", "ann", 2, 5), ("b", "ann", 3, 7), ("a", "bo", 7, 2), ("b", "bo", 6, "")]
    left, right = planes_of(open_runs([lab / "run"]), own_table(tmp_path, *rows))
    (people,), (model,) = left.people, left.models
    assert (left.partner, left.warmth, left.dominance.last) == ("left", ("warmth_left", 1, 7), 7)
    assert list(people.points.values()) == [(2.5, 6), (6.5, 2)]
    assert (people.centre, model.centre) == ((4.5, 4), (5.5, 2))
    assert model.basis == "expected value or rating"
    assert math.isclose(model.mean_distance(people), (5 + 1) / 2)
    assert (right.people, [clip.recording for clip in right.models[0].points]) == ([], ["ann"])


def test_both_layouts_give_the_same_planes(lab, tmp_path):
    long, wide = (
        planes_of([], thinslice.export_study(lab / "study.db", tmp_path / name, wide=wide).table)
        for name, wide in (("long.csv", False), ("wide.xlsx", True))
    )
    assert long == wide
    assert [(plane.partner, plane.warmth[1:]) for plane in long] == [
        ("left", (1, 7)),
        ("right", (1, 7)),
    ]


def test_the_report_draws_each_partner(lab, command, tmp_path):
    ratings, out = thinslice.export_study(lab / "study.db", tmp_path / "r.csv"), tmp_path / "r.html"
    done = command("report", lab / "run", "--ratings", ratings.table, "--out", out)
    assert done.returncode == 0, done.stderr
    page = out.read_text()
    for partner in ("left", "right"):
        assert f'aria-label="Partner: {partner}. Raters, mean; run, expected value or' in page
    assert "Agreement with and among the raters" in page


def test_a_report_on_one_raters_table_alone(command, tmp_path):
    ratings = own_table(tmp_path, ("a", "ann", 2, 5), ("a", "bo", 7, 2))
    done = command("report", "--ratings", ratings, "--out", tmp_path / "r.html")
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "r.html").read_text()
    assert 'aria-label="Partner: left. Raters, mean"' in page
    assert "no clip has two raters" in page
    assert 'id="Questions"' not in page
    assert "Give at least one run" in command("report", "--out", tmp_path / "r.html").stderr


@pytest.mark.parametrize("wide", [False, True])
def test_a_keyed_codebook_takes_the_export_too(lab, tmp_path, wide):
    (tmp_path / "key.csv").write_text("recording,tier,start,end,text\nann,warmth_left,0,2,6\n")
    shutil.copytree(lab / "videos", tmp_path / "videos")
    (tmp_path / "keyed.toml").write_text(f'annotations = "key.csv"\n{EXAMPLE.read_text()}')
    run = run_of(tmp_path / "keyed.toml", tmp_path / "run")
    thinslice.export_study(lab / "study.db", tmp_path / "ratings/human_ratings.csv", wide=wide)
    page = thinslice.write_report([run], tmp_path / "r.html").read_text()
    assert 'aria-label="Partner: left. Raters, mean; run' in page
    assert ("Human rater" in page) == (not wide)
