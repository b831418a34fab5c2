import json

import pytest
from support.data import Scripted, edit_question
from support.sets import clean_set, dyad_folder, run_with_errors, write_csv

import thinslice
from thinslice import Answer, InputError, Settings, load_benchmark


def number(question):
    return int(question.id.split("_")[1])


def test_nest_is_paired_and_clustered_by_video(tmp_path, command):
    benchmark = clean_set(tmp_path / "data")
    a = run_with_errors(benchmark, tmp_path / "a", lambda q: number(q) < 4)
    b = run_with_errors(benchmark.select(6 * 30), tmp_path / "b", lambda q: number(q) < 1)
    (found,) = json.loads(command("compare", a, b, "--json").stdout)["comparisons"]
    accuracy = found["measures"][0]
    assert (found["common"], found["not_common"], accuracy["test"]) == (180, 60, "clustered t")
    assert accuracy["difference"] == pytest.approx(3 / 30)
    # 18 wins of 18 would be overwhelming, but they come from 3 videos of 30: t(29) = 1.795.
    assert accuracy["p_value"] == pytest.approx(0.0831, abs=1e-3)


def test_dyads_get_mcnemar_and_many_runs_get_holm(tmp_path):
    benchmark = dyad_folder(tmp_path / "data")
    runs = [
        run_with_errors(benchmark, tmp_path / str(errors), lambda q, n=errors: number(q) < n)
        for errors in (0, 6, 8)
    ]
    measures = [comparison.measures[0] for comparison in thinslice.compare(*runs)]
    assert {measure.test for measure in measures} == {"exact McNemar"}
    assert [m.p_value for m in measures] == pytest.approx([2 / 2**6, 2 / 2**8, 2 / 2**2])
    assert [m.p_holm for m in measures] == pytest.approx([4 / 2**6, 6 / 2**8, 0.5])
    with pytest.raises(InputError, match="one benchmark"):
        thinslice.compare(runs[0], run_with_errors(clean_set(tmp_path / "n"), tmp_path / "x", bool))


def test_exactly_what_differs_is_named(scenes, tmp_path, command):
    def run(name, frames):
        benchmark = load_benchmark("nest", scenes)
        return thinslice.run(benchmark, Scripted(), tmp_path / name, Settings(frames=frames)).folder

    one, two = run("one", 1), run("two", 2)
    assert "differ in: frames (1 / 2)." in command("compare", one, two).stdout
    edit_question(scenes, "C1_0001", question_text="How tall?")
    (found,) = thinslice.compare(one, run("edited", 1))
    assert (list(found.differences), found.changed_questions) == (["data_hash"], 1)


def test_open_answers_are_compared_under_a_shared_judge(scenes, tmp_path):
    benchmark = load_benchmark("nest", scenes)
    vague = thinslice.run(
        benchmark, Scripted(lambda _: "Hm."), tmp_path / "a", Settings(inputs="none")
    )
    exact = run_with_errors(benchmark, tmp_path / "b", lambda _: False)
    for run in (vague, exact):
        thinslice.judge(
            run, Scripted(lambda p: "0" if "Hm." in p.text else "3"), metrics=["similarity"]
        )
    gaps = {m.name: m.difference for m in thinslice.compare(vague, exact)[0].measures}
    assert (gaps["rouge_l"], gaps["similarity"], "recall" in gaps) == (1, 3, False)


def test_auc_is_of_the_probability_of_familiar(tmp_path):
    benchmark = dyad_folder(tmp_path / "data")
    key = {question.id: question.reference for question in benchmark.questions}

    def timid(prompt):
        share = 0.4 if key[prompt.question_id] == "familiar" else 0.2
        shares = {"familiar": share, "stranger": 1 - share}
        return Answer(prompt.question_id, choice="stranger", probabilities=shares)

    score = thinslice.score(
        thinslice.run(benchmark, Scripted(timid), tmp_path / "r", Settings(inputs="none"))
    )
    assert (score.accuracy, score.calibration.auc, score.criterion > 2) == (0.5, 1, True)
    assert score.calibration.brier == pytest.approx((0.6**2 + 0.2**2) / 2)


def test_settings_that_an_import_lacks_are_not_listed_as_differences(tmp_path, command):
    benchmark = dyad_folder(tmp_path / "data")
    ours = run_with_errors(benchmark, tmp_path / "ours", bool)
    rows = [{"sample_id": q.id, "prediction": "familiar"} for q in benchmark.questions]
    table = write_csv(tmp_path / "theirs.csv", rows)
    command(
        "import", "friendbench", table, "--data", benchmark.folder, "--out", tmp_path / "theirs"
    )
    printed = command("compare", ours, tmp_path / "theirs").stdout
    assert "Other settings are not recorded for theirs." in printed
    assert "unknown" not in printed
    assert "revision" in thinslice.compare(ours, tmp_path / "theirs")[0].differences


def test_being_shown_other_clips_on_purpose_is_no_change_of_content(scenes, tmp_path):
    benchmark = load_benchmark("nest", scenes)
    runs = [
        thinslice.run(
            benchmark, Scripted(), tmp_path / str(flag), Settings(frames=1, other_clip=flag)
        )
        for flag in (False, True)
    ]
    (found,) = thinslice.compare(*runs)
    assert (found.common, found.changed_media) == (48, 0)
