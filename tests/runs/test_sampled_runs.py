"""Runs on a sample: resuming, counting, auditing and scoring them."""

import json
from pathlib import Path

import pytest
from support.data import Scripted, nest_folder, oracle, read_lines
from support.sets import clean_rows, clean_set, dyad_folder, run_with_errors

import thinslice
from thinslice import InputError, Settings, load_benchmark
from thinslice.stats.intervals import wilson


@pytest.fixture
def benchmark(tmp_path):
    """240 questions: 6 on each of 40 clips."""
    return clean_set(tmp_path / "set")


def asked(benchmark, out, **settings):
    model = Scripted()
    thinslice.run(benchmark, model, out, Settings(inputs="none", **settings))
    return set(model.asked)


def header(run):
    return json.loads(Path(run, "run.json").read_text())


def is_hard(question):
    return sum(question.id.encode()) % 3 == 0


def test_a_larger_sample_and_then_the_whole_set_ask_only_what_is_new(benchmark, tmp_path):
    run = tmp_path / "run"
    first = asked(benchmark, run, sample=60, seed=3)
    assert (header(run)["sample"], header(run)["sample_seed"]) == (60, 3)
    second = asked(benchmark, run, sample=120, seed=3)
    assert first | second == asked(benchmark, tmp_path / "at once", sample=120, seed=3)
    rest = asked(benchmark, run, seed=3)
    assert (len(first), len(second), len(rest)) == (60, 60, 120)
    assert not [key for key in header(run) if key.startswith("sample")]
    assert thinslice.score(run).sample is None


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({"sample": 30}, "sample: 60 there, 30 here"),
        ({"sample": 60, "seed": 1}, "seed: 0 there, 1 here"),
        ({"sample": 90, "sample_seed": 1}, "sample_seed: 0 there, 1 here"),
    ],
)
def test_a_sample_that_lacks_earlier_questions_is_another_run(benchmark, tmp_path, changes, line):
    asked(benchmark, tmp_path / "run", sample=60)
    with pytest.raises(InputError, match=line):
        asked(benchmark, tmp_path / "run", **changes)


def test_a_sample_goes_on_neither_from_a_whole_run_nor_under_other_filters(benchmark, tmp_path):
    asked(benchmark, tmp_path / "whole")
    with pytest.raises(InputError, match="sample: none there, 60 here"):
        asked(benchmark, tmp_path / "whole", sample=60)
    assert asked(benchmark, tmp_path / "whole", sample=1000) == set()
    asked(benchmark.select(subtype="age"), tmp_path / "ages", sample=20)
    with pytest.raises(InputError, match="filters of the sample"):
        asked(benchmark, tmp_path / "ages", sample=60)


def test_the_sample_follows_the_seed_unless_it_has_its_own(benchmark, tmp_path):
    usual = asked(benchmark, tmp_path / "a", sample=60)
    assert asked(benchmark, tmp_path / "b", sample=60, seed=1) != usual
    assert asked(benchmark, tmp_path / "c", sample=60, seed=1, sample_seed=0) == usual


def test_a_dry_run_and_the_consent_count_the_sample(scenes, tmp_path):
    model = Scripted()
    model.destination = "elsewhere.example"
    benchmark = load_benchmark("nest", scenes)
    estimate = thinslice.estimate(benchmark, model, tmp_path / "run", Settings(sample=2))
    assert (estimate.requests, estimate.clips) == (2, 2)
    with pytest.raises(InputError, match="frames of 2 clips"):
        thinslice.run(benchmark, model, tmp_path / "run", Settings(sample=2))


@pytest.mark.parametrize("size", [10, 50])
def test_every_control_asks_the_same_sample(scenes, tmp_path, size):
    benchmark, settings = load_benchmark("nest", scenes), Settings(sample=size, frames=2)
    run = thinslice.run(benchmark, Scripted(), tmp_path / "run", settings)
    expected = {
        row["question_id"] for row in read_lines(run.folder / "questions.jsonl") if row["options"]
    }
    thinslice.audit(benchmark, Scripted(), tmp_path / "audit", settings)
    for name in ("usual", "blind", "one_frame", "shuffled_frames"):
        rows = read_lines(tmp_path / "audit" / name / "questions.jsonl")
        assert {row["question_id"].partition(" [")[0] for row in rows} == expected


def test_training_takes_no_sample(benchmark, tmp_path):
    with pytest.raises(InputError, match="neither sample nor"):
        thinslice.train(benchmark, "hf:unused", tmp_path / "adapter", Settings(sample=5))


def test_a_score_says_that_it_is_of_a_sample(benchmark, tmp_path, command):
    run = run_with_errors(benchmark, tmp_path / "run", is_hard, sample=120)
    assert "A sample: 120 of 240 questions" in command("score", run).stdout
    printed = json.loads(command("score", run, "--json").stdout)
    assert (printed["sample"]["questions"], printed["sample"]["of_questions"]) == (120, 240)


def test_only_a_samples_interval_narrows_with_the_share_taken(benchmark, tmp_path):
    sample = thinslice.score(run_with_errors(benchmark, tmp_path / "a", is_hard, sample=180))
    chosen = {row["question_id"] for row in read_lines(tmp_path / "a" / "questions.jsonl")}
    rows = [row for row in clean_rows() if row["question_id"] in chosen]
    same_questions = load_benchmark("nest", nest_folder(tmp_path / "part", rows))
    whole = thinslice.score(run_with_errors(same_questions, tmp_path / "b", is_hard))

    def width(interval):
        return interval[1] - interval[0]

    assert sample.accuracy == whole.accuracy
    assert width(sample.interval) < 0.6 * width(whole.interval)
    assert width(sample.macro_interval) < 0.6 * width(whole.macro_interval)
    assert sample.detectable_difference == whole.detectable_difference


def test_a_lean_to_one_label_does_not_widen_the_interval_of_a_balanced_sample(tmp_path):
    def errs_on_strangers(question):
        return (question.reference == "stranger") != (int(question.id[-2:]) % 11 == 0)

    dyads = dyad_folder(tmp_path / "dyads")
    score = thinslice.score(run_with_errors(dyads, tmp_path / "run", errs_on_strangers, sample=48))
    low, high = wilson(score.accuracy, 48 / (1 - 48 / 96))
    assert low < score.interval[0] < score.accuracy < score.interval[1] < high
    assert score.interval[1] - score.interval[0] < 0.8 * (high - low)


def test_a_sample_is_ranked_apart_from_whole_runs(benchmark, tmp_path, command):
    whole = run_with_errors(benchmark, tmp_path / "whole", is_hard)
    settings = Settings(inputs="none", sample=60)
    perfect = thinslice.run(benchmark, oracle(benchmark), tmp_path / "perfect", settings)
    board = thinslice.leaderboard(benchmark, [perfect, whole])
    rows = [(entry.name, entry.modality) for entry in board.entries]
    assert rows == [("whole", "none"), ("perfect", "none, sample")]
    page = thinslice.write_report([perfect, whole], tmp_path / "report.html").read_text()
    assert "Not ranked: perfect is on a sample." in page
