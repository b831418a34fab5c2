"""Sweeps' folders, and runs tested against a baseline."""

import csv
import json
import shutil

import pytest
from support.sets import dyad_folder, run_with_errors, write_csv

import thinslice
from thinslice import InputError
from thinslice.analysis.scoring import pairing
from thinslice.runs.store.sweeps import write_sweep

ERRORS = {"base": 8, "best": 0, "good": 2, "poor": 12}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    benchmark = dyad_folder(folder / "data")
    for seed, (name, errors) in enumerate(ERRORS.items()):
        wrong = {f"sample_{number:03}" for number in range(errors)}
        out = folder / "sweep" / name
        run_with_errors(benchmark, out, lambda q, wrong=wrong: q.id in wrong, seed=seed)
    (folder / "sweep" / "report.html").touch()
    (folder / "sweep" / "tables").mkdir()
    return folder


@pytest.fixture
def sweep(made, tmp_path):
    """Four runs with nested errors, in a folder that has no sweep.json."""
    return shutil.copytree(made / "sweep", tmp_path / "sweep")


def pairs(comparisons):
    return [(comparison.first, comparison.second) for comparison in comparisons]


def record(sweep, **against):
    baselines = {sweep / run: sweep / baseline for run, baseline in against.items()}
    write_sweep(sweep, [sweep / name for name in reversed(ERRORS)], baselines)


def test_holm_is_over_the_tests_against_the_baseline_alone(sweep, command):
    done = command("compare", sweep, "--against", sweep / "base", "--json")
    found = json.loads(done.stdout)["comparisons"]
    assert [(c["first"], c["second"]) for c in found] == [
        ("base", "best"),
        ("base", "good"),
        ("base", "poor"),
    ]
    measures = [comparison["measures"][0] for comparison in found]
    assert [m["difference"] for m in measures] == pytest.approx([8 / 96, 6 / 96, -4 / 96])
    assert [m["p_value"] for m in measures] == pytest.approx([2 / 2**8, 2 / 2**6, 2 / 2**4])
    assert [m["p_holm"] for m in measures] == pytest.approx([6 / 2**8, 4 / 2**6, 2 / 2**4])


def test_the_terminal_has_a_row_for_each_run(sweep, command):
    lines = command("compare", sweep, "--against", "base").stdout.splitlines()
    assert lines[:2] == [
        "Each run against base",
        "The baseline's accuracy is 91.7%, on 96 questions.",
    ]
    (row,) = [line.split() for line in lines if line.startswith("poor")]
    assert row[:7] == ["poor", "seed", "0", "→", "3", "87.5%", "-4.2"]


def test_one_run_and_a_baseline_are_enough(sweep):
    assert pairs(thinslice.compare(sweep / "good", against=sweep / "base")) == [("base", "good")]
    with pytest.raises(InputError, match="two or more"):
        thinslice.compare(sweep / "base", against=sweep / "good" / ".." / "base")


def test_a_moved_sweep_keeps_its_order_and_baselines(sweep, tmp_path):
    record(sweep, base="base", best="good", poor="base")
    moved = sweep.rename(tmp_path / "moved")
    assert pairs(thinslice.compare(moved)) == [("base", "poor"), ("good", "best")]
    assert pairs(thinslice.compare(moved, moved / "best")) == [("base", "poor"), ("good", "best")]
    assert {pair.first for pair in thinslice.compare(moved, against=moved / "poor")} == {"poor"}


def test_a_run_beside_a_sweep_is_tested_too(sweep, tmp_path, command):
    record(sweep, best="base")
    extra = shutil.copytree(sweep / "good", tmp_path / "extra")
    assert len(thinslice.compare(sweep, extra)) == 10
    shown = command("compare", sweep, extra)
    assert "set aside, as it has none for extra" in shown.stderr
    assert shown.stdout.count("Each run against") == 4


def test_runs_that_are_not_listed_or_not_begun_are_named(sweep, command):
    record(sweep, best="base", poor="good")
    (sweep / "good").rename(sweep / "stale")
    done = command("compare", sweep, "--json")
    assert [pair["second"] for pair in json.loads(done.stdout)["comparisons"]] == ["best"]
    assert "does not list stale" in done.stderr
    assert "have not begun: good" in done.stderr
    assert "have no baseline: poor" in done.stderr


def test_a_large_sweep_is_tested_against_its_first_run(sweep, command, monkeypatch):
    assert len(thinslice.compare(sweep)) == 6
    monkeypatch.setattr(pairing, "MAX_RUNS_FOR_ALL_PAIRS", 3)
    done = command("compare", sweep)
    assert "4 runs make 6 pairs, so each is tested only against the first, base" in done.stderr
    assert {pair.first for pair in thinslice.compare(sweep)} == {"base"}
    assert len(thinslice.compare(*(sweep / name for name in ERRORS))) == 6


def test_export_and_leaderboard_take_the_folder(sweep, made):
    assert thinslice.answer_table(sweep)["run"].unique(maintain_order=True).to_list() == [*ERRORS]
    benchmark = thinslice.load_benchmark("friendbench", made / "data")
    board = thinslice.leaderboard(benchmark, [sweep])
    assert [entry.name for entry in board.entries] == ["best", "good", "base", "poor"]


def test_money_is_no_difference_and_a_default_is_spelled_out(sweep):
    spec = sweep / "good" / "run.json"
    changed = {"max_cost": 5, "price_input": 1, "seed": 0, "reply": "reasoned"}
    spec.write_text(json.dumps(json.loads(spec.read_text()) | changed))
    (found,) = thinslice.compare(sweep / "good", against=sweep / "base")
    assert found.differences == {"reply": ("letter", "reasoned")}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["score", "sweep"], "give the folder to thinslice compare"),
        (["compare", "sweep/tables"], "is not a run, and holds none"),
        (["report", "sweep/tables"], "is not a run, and holds none"),
        (["compare", "sweep", "--against", "sweep"], "Give one of them, such as sweep/base"),
        (["compare", "sweep", "--against", "sweep/godo"], "such as sweep/good"),
    ],
)
def test_the_wrong_folder_is_refused(sweep, command, monkeypatch, arguments, message):
    monkeypatch.chdir(sweep.parent)
    done = command(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"format_version": 2}, "Upgrade thinslice"),
        ({"format_version": 1, "runs": ["base"]}, "delete the file"),
        ({"format_version": 1, "runs": [{"name": "other"}]}, "No run in .* has begun"),
    ],
)
def test_a_record_that_cannot_be_used(sweep, content, message):
    (sweep / "sweep.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=message):
        thinslice.compare(sweep)


def test_a_report_corrects_over_all_its_baselines(sweep, tmp_path):
    against = {sweep / "best": sweep / "base", sweep / "poor": sweep / "good"}
    page = thinslice.write_report([sweep], tmp_path / "r.html", against=against, export=tmp_path)
    assert "picked after the fact" not in page.read_text()
    table = tmp_path / "tables" / "every-measure-against-the-baselines-run.csv"
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["Run"], row["Against"], row["p"], row["p (Holm)"]) for row in rows] == [
        ("best", "base", str(2 / 2**8), str(2 / 2**8)),
        ("poor", "good", str(2 / 2**10), str(4 / 2**10)),
    ]
    assert (tmp_path / "tables" / "mean-and-spread-over-seeds-and-wordings-group.tex").is_file()


def test_an_imported_run_is_tested_and_joins_no_group(sweep, made, tmp_path, command):
    benchmark = thinslice.load_benchmark("friendbench", made / "data")
    rows = [{"sample_id": q.id, "prediction": q.reference} for q in benchmark.questions]
    thinslice.import_run(benchmark, write_csv(tmp_path / "theirs.csv", rows), sweep / "theirs")
    shown = command("compare", sweep, "--against", "base").stdout
    assert "imported none → a table of predictions; other settings unknown" in shown
    assert [spread.runs for spread in thinslice.spreads(sweep)] == [[*ERRORS]]
