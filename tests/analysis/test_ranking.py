"""Only comparable runs are ranked or paired, in `leaderboard` and `compare` as in a report."""

import json
import shutil

import pytest
from support.data import Scripted, edit_question, nest_folder, open_row
from support.sets import dyad_folder, dyad_rows, run_with_errors
from support.standings import NO_INPUT, declining, is_hard, never, rate, small_set

import thinslice
from thinslice import InputError, load_benchmark
from thinslice.analysis.scoring.ranking import rank_runs, runs_by_set
from thinslice.analysis.scoring.runs import open_runs


def standings(benchmark, *runs):
    entries = thinslice.leaderboard(benchmark, runs).entries
    return [(entry.name, entry.unranked_because) for entry in entries]


def test_a_run_on_a_few_easy_questions_is_listed_apart(tmp_path, command):
    benchmark = small_set(tmp_path / "data")
    few = run_with_errors(benchmark.select(5), tmp_path / "tiny", never)
    most = run_with_errors(benchmark.select(54), tmp_path / "most", never)
    whole = run_with_errors(benchmark, tmp_path / "whole", is_hard)
    assert standings(benchmark, few, most, whole) == [
        ("most", None),
        ("whole", None),
        ("tiny", "was scored on 5 of the 60 questions"),
    ]
    ranked, apart = command("leaderboard", "nest", few, whole).stdout.split("Not ranked, as their")
    assert ("tiny" in ranked, "tiny" in apart) == (False, True)


def test_a_leaderboard_says_when_a_score_is_of_more_than_its_trials(tmp_path, command):
    benchmark = small_set(tmp_path / "data")
    for answers in (50, 60):
        run = declining(benchmark, tmp_path / f"run{answers}", answers)
        output = command("leaderboard", "nest", run).stdout
        assert ("Its others are wrong." in output) == (answers < 60)


def test_runs_on_the_same_few_questions_are_ranked_together(tmp_path):
    benchmark = small_set(tmp_path / "data")
    poor = run_with_errors(benchmark.select(5), tmp_path / "poor", is_hard)
    good = run_with_errors(benchmark.select(5), tmp_path / "good", never)
    assert standings(benchmark, poor, good) == [("good", None), ("poor", None)]


def test_as_many_other_questions_do_not_compare(tmp_path):
    benchmark = small_set(tmp_path / "data")
    age, cause = (
        run_with_errors(benchmark.select(subtype=subtype), tmp_path / subtype, never)
        for subtype in ("age", "cause")
    )
    assert standings(benchmark, age, cause)[1] == ("cause", "was scored on 0 of the 20 questions")


@pytest.mark.parametrize(
    ("make", "answers", "reason"),
    [
        (dyad_folder, 72, None),
        (dyad_folder, 71, "chose no option on 25 of its 96 questions"),
        (small_set, 30, None),
        (small_set, 29, "chose no option on 31 of its 60 questions"),
    ],
)
def test_a_run_that_declined_much_is_listed_apart(tmp_path, make, answers, reason):
    benchmark = make(tmp_path / "data")
    assert standings(benchmark, declining(benchmark, tmp_path / "shy", answers)) == [
        ("shy", reason)
    ]


def test_compare_warns_of_a_run_that_declined_most(tmp_path, command):
    benchmark = dyad_folder(tmp_path / "data")
    shy = declining(benchmark, tmp_path / "shy", 10)
    whole = run_with_errors(benchmark, tmp_path / "whole", is_hard)
    assert "shy chose no option on 86 of its 96" in command("compare", shy, whole).stdout


def test_missing_videos_do_not_leave_the_no_input_run_alone_in_the_ranking(scenes, tmp_path):
    min((scenes / "videos").rglob("*.mp4")).unlink()
    benchmark = load_benchmark("nest", scenes)
    video = run_with_errors(benchmark, tmp_path / "video", never, inputs="video", frames=1)
    no_input = run_with_errors(benchmark, tmp_path / "no-input", never)
    ranking = rank_runs(open_runs([no_input, video]))
    assert ranking.ranked[0].name == "video"
    assert "questions that others lack" in next(iter(ranking.apart.values()))


def test_samples_of_one_size_rank_together_but_not_beside_a_whole_run(tmp_path):
    benchmark = small_set(tmp_path / "data")
    samples = [
        run_with_errors(benchmark, tmp_path / f"s{seed}", never, sample=18, seed=seed)
        for seed in (0, 1)
    ]
    assert standings(benchmark, *samples) == [("s0", None), ("s1", None)]
    whole = run_with_errors(benchmark, tmp_path / "whole", is_hard)
    assert standings(benchmark, *samples, whole)[:2] == [("whole", None), ("s0", "is on a sample")]


def flipped(rows):
    other = {"familiar": "stranger", "stranger": "familiar"}
    return [row | {"relationship": other[row["relationship"]]} for row in rows]


@pytest.mark.parametrize(
    "make",
    [
        lambda folder, is_other: small_set(folder, seed=is_other),
        lambda folder, is_other: dyad_folder(folder, dyad_rows(seed=is_other)),
        lambda folder, is_other: dyad_folder(folder, flipped(dyad_rows()) if is_other else None),
    ],
    ids=["other options", "other recordings", "other labels"],
)
def test_different_data_with_the_same_ids_and_title_are_not_paired(tmp_path, command, make):
    ours, theirs = (make(tmp_path / str(lab) / "lab" / "data", lab) for lab in (0, 1))
    assert ours.rules.title == theirs.rules.title
    poor = run_with_errors(ours, tmp_path / "poor", is_hard)
    good = run_with_errors(ours, tmp_path / "good", never)
    other = run_with_errors(theirs, tmp_path / "other", never)
    with pytest.raises(InputError, match="on different data"):
        thinslice.compare(poor, other)
    pairs = thinslice.compare(good, other, against=poor)
    assert [(pair.is_other_data, bool(pair.measures)) for pair in pairs] == [
        (False, True),
        (True, False),
    ]
    assert "Not paired" in command("compare", poor, good, other).stdout
    assert "Not paired" in command("compare", good, other, "--against", poor).stdout
    assert standings(ours, other, poor) == [("poor", None), ("other", "is on other data")]
    assert list(map(len, runs_by_set(open_runs([poor, other, good])))) == [2, 1]


def test_a_corrected_copy_is_paired_without_the_rows_that_changed(tmp_path):
    first = run_with_errors(small_set(tmp_path / "lab" / "data"), tmp_path / "first", is_hard)
    copy = shutil.copytree(tmp_path / "lab" / "data", tmp_path / "copy" / "lab" / "data")
    edit_question(copy, "age_0_0", question_text="How tall?")
    second = run_with_errors(load_benchmark("nest", copy), tmp_path / "second", never)
    (pair,) = thinslice.compare(first, second)
    assert (pair.common, pair.changed_questions, pair.not_common) == (59, 1, 0)
    assert standings("nest", first, second) == [("second", None), ("first", None)]


@pytest.fixture
def judged(tmp_path):
    """A vague run under a kind judge, and an exact one under a strict judge."""
    rows = [open_row(question_id=f"O_{number}") for number in range(3)]
    benchmark = load_benchmark("nest", nest_folder(tmp_path / "data", rows))
    vague = thinslice.run(benchmark, Scripted(lambda _: "Hm."), tmp_path / "vague", NO_INPUT).folder
    exact = run_with_errors(benchmark, tmp_path / "exact", never)
    thinslice.judge(vague, Scripted(lambda _: "3", "kind"), metrics=["similarity"])
    thinslice.judge(exact, Scripted(lambda _: "1", "strict"), metrics=["similarity"])
    return vague, exact


def test_different_judges_get_a_table_each_and_rank_nothing(judged, command):
    board = thinslice.leaderboard("nest", judged)
    assert (board.judge, [entry.name for entry in board.entries]) == (None, ["exact", "vague"])
    ranked, strict, kind = command("leaderboard", "nest", *judged).stdout.split("Judged by ")
    assert "Similarity" not in ranked
    assert (strict[:6], "exact" in strict, "vague" in strict) == ("strict", True, False)
    assert (kind[:4], "exact" in kind, "vague" in kind) == ("kind", False, True)


def test_the_judge_that_all_have_had_ranks_them_though_it_is_not_the_latest(judged):
    vague, exact = judged
    thinslice.judge(vague, Scripted(lambda _: "2", "strict"), metrics=["similarity"])
    thinslice.judge(exact, Scripted(lambda _: "3", "third"), metrics=["similarity"])
    board = thinslice.leaderboard("nest", judged)
    assert board.judge.startswith("strict")
    assert [entry.name for entry in board.entries] == ["vague", "exact"]


def test_ratings_of_nest_questions_are_in_the_leaderboard(tmp_path, command, monkeypatch):
    monkeypatch.chdir(tmp_path)
    benchmark = small_set(tmp_path / "data" / "nest")
    run = run_with_errors(benchmark, tmp_path / "run", is_hard)

    def entries(*arguments):
        return json.loads(command("leaderboard", "nest", *arguments, "--json").stdout)["entries"]

    elsewhere = rate(benchmark, tmp_path / "ratings.csv")
    crowd, rater, model = entries(run, "--ratings", elsewhere)
    assert (crowd["macro_accuracy"], rater["name"]) == (1, "Human rater")
    assert model["against_crowd"]["difference"] == -0.5
    assert entries("--ratings", elsewhere) == [crowd, rater]
    rate(benchmark, benchmark.folder / "ratings" / "human_ratings.csv")
    assert (entries(), entries(run)) == ([crowd, rater], [crowd, rater, model])


def test_a_run_on_a_few_questions_is_not_ranked_among_people_either(tmp_path):
    benchmark = small_set(tmp_path / "data")
    rate(benchmark, benchmark.folder / "ratings" / "human_ratings.csv")
    few = run_with_errors(benchmark.select(5), tmp_path / "few", never)
    last = thinslice.leaderboard(benchmark, [few]).entries[-1]
    assert (last.name, last.is_ranked, last.against_crowd) == ("few", False, None)


def test_coverage_is_a_count(tmp_path, command):
    run = declining(small_set(tmp_path / "data"), tmp_path / "run", 45)
    assert "Coverage: 45 of 60 (75.0%)." in command("score", run).stdout
    score = thinslice.score(run).to_dict()
    assert (score["coverage"], score["coverage_interval"]) == (0.75, None)
