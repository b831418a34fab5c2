"""The sentences and alarms that open a report, in each shape of report."""

import json
import shutil
from dataclasses import replace

import pytest
from support import lens as made
from support.data import Scripted, nest_folder, open_row
from support.sets import (
    COLUMNS,
    clean_rows,
    dyad_folder,
    run_with_errors,
    set_file,
    write_csv,
)
from support.standings import NO_INPUT, declining, never, small_set

import thinslice
from thinslice import load_benchmark
from thinslice.analysis.auditing import read_audit
from thinslice.analysis.lead import lead_of
from thinslice.analysis.scoring.pairing import open_pairing
from thinslice.analysis.scoring.ranking import rank_runs
from thinslice.analysis.scoring.runs import open_runs
from thinslice.benchmarks import rules_of
from thinslice.report.contents import Folded, chapters, ratings_chapter
from thinslice.report.cue_chapter import cues_chapter
from thinslice.report.finding.lead import set_finding
from thinslice.runs.store.spec import TRAINED_ON


def errs_below(count):
    """Wrong on the first `count` videos or dyads."""
    return lambda question: int(question.id.split("_")[1]) < count


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Runs on 96 dyads, named for how many they get wrong."""
    folder = tmp_path_factory.mktemp("finding")
    benchmark = dyad_folder(folder / "data")
    for name, errors in {"e10": 10, "twin": 10, "e12": 12, "e30": 30, "e46": 46, "e70": 70}.items():
        run_with_errors(benchmark, folder / name, errs_below(errors), inputs="transcript")
    run_with_errors(benchmark.select(5), folder / "few", never, inputs="transcript")
    run_with_errors(benchmark, folder / "unseeing", errs_below(8))
    declining(benchmark, folder / "shy", 10)
    return folder


def finding_on(folder, *names, ratings=None, rules=None):
    """A set's finding, without drawing the charts of its chapter."""
    runs = open_runs([folder / name for name in names])
    ranking = rank_runs(runs)
    board = thinslice.leaderboard(runs[0].benchmark, [folder / n for n in names], ratings=ratings)
    board = replace(board, rules=rules or board.rules)
    return " ".join(set_finding(ranking, lead_of(ranking), board))


def top_of(*runs, against=None, audits=()):
    """The alarms, and each chapter's finding by its title."""
    contents = chapters(open_pairing(runs, against), audits, None, None)
    findings = {chapter.title: " ".join(chapter.finding) for chapter in contents}
    return [alarm for chapter in contents for alarm in chapter.alarms], findings


def test_a_real_lead(lab):
    # 20 dyads are right for e10 alone and none for e30 alone: McNemar's p is 2 / 2**20.
    assert finding_on(lab, "e30", "e10") == (
        "Of 2 runs, e10 leads, with an accuracy of 89.6% (95% CI 81.9–94.2) on 96 questions. "
        "That is clearly above chance, which is 50.0%. Its lead of 20.8 points over e30 is more "
        "than luck explains (95% CI 12.2 to 28.6, p < 0.001). There are no human ratings to "
        "compare with."
    )


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["e10"], "e10 has an accuracy of 89.6%"),
        (["e46"], "cannot be told from chance, which is 50.0%"),
        (["e70"], "That is below chance"),
        (
            ["e12", "e10"],
            "lead of 2.1 points over e12 could be luck (95% CI -1.4 to 5.5, p = 0.500",
        ),
        (["e30", "e12", "e10"], "It is clearly ahead of 1 of the 2 runs below it."),
        (["e30", "e46", "e10"], "It is clearly ahead of each of the 2 runs below it."),
        (["e10", "twin"], "No run leads: the 2 runs tie."),
        (["e10", "twin", "e30"], "Of 3 runs, e10 and twin tie for the lead."),
        (["few"], "on 5 of the set's 96 multiple-choice questions"),
        (["shy"], "No run can be ranked: shy chose no option on 86 of its 96 questions."),
    ],
)
def test_each_shape_of_ranking(lab, names, expected):
    assert expected in finding_on(lab, *names)


def test_the_best_of_several_needs_more_to_be_above_chance(tmp_path):
    # 59 of 96 has an interval from 51.5%, and p = 0.02: enough for one run, and not for three.
    benchmark = dyad_folder(tmp_path / "data")
    for name, errors in {"lucky": 37, "b": 48, "c": 49}.items():
        run_with_errors(benchmark, tmp_path / name, errs_below(errors))
    assert "clearly above chance" in finding_on(tmp_path, "lucky")
    assert "best of 3 runs could be so by luck" in finding_on(tmp_path, "lucky", "b", "c")


def test_the_leader_meets_the_crowd_that_had_its_inputs(lab, tmp_path):
    questions = load_benchmark("friendbench", lab / "data").questions
    rows = [
        {"rater_id": "R1", "sample_id": question.id, "modality": "text"}
        | {"response": question.reference}
        for question in questions
    ]
    ratings = write_csv(tmp_path / "ratings.csv", rows)
    finding = finding_on(lab, "e10", ratings=ratings)
    assert "People who were given text score 100.0% singly and 100.0% by majority vote." in finding
    assert "e10's accuracy is 10.4 points below the majority's, which is more than luck" in finding
    assert "had other inputs, so the gap is not tested" in finding_on(
        lab, "unseeing", ratings=ratings
    )
    assert "not on the same questions" in finding_on(lab, "few", ratings=ratings)


@pytest.mark.parametrize(
    ("first_tie", "expected"),
    [
        # The run gains 28 answers on 56 ties and loses 10 elsewhere, so the signs differ.
        (40, "The test leaves out 56 tied votes: on the other 40, it is 25.0 points below the "
             "majority's, which is more than luck explains (p = 0.002)."),
        (0, "Every vote is tied, so the gap is not tested."),
    ],
)  # fmt: skip
def test_a_verdict_on_the_crowd_is_of_the_gap_that_was_tested(lab, tmp_path, first_tie, expected):
    rows = []
    for place, question in enumerate(load_benchmark("friendbench", lab / "data").questions):
        votes = [question.reference] if place < first_tie else ["familiar", "stranger"]
        rows += [
            {"rater_id": f"R{rater}", "sample_id": question.id, "modality": "text"}
            | {"response": vote}
            for rater, vote in enumerate(votes)
        ]
    finding = finding_on(lab, "e10", ratings=write_csv(tmp_path / "ratings.csv", rows))
    assert "points above the majority's (95% CI" in finding
    assert expected in finding


def test_published_people_are_context(tmp_path):
    run_with_errors(small_set(tmp_path / "data"), tmp_path / "run", never)
    finding = finding_on(tmp_path, "run", rules=rules_of("nest"))
    assert "NEST's authors report 87.0% for people on v1, which is context" in finding


def test_a_trained_leader_is_told_from_the_best_zero_shot_run(lab, tmp_path):
    for name in ("e10", "e30"):
        shutil.copytree(lab / name, tmp_path / name)
    spec = tmp_path / "e10" / "run.json"
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {TRAINED_ON: "labels.csv"}))
    assert (
        "e10 has learnt from labels, so its score is not zero-shot; the best run that has not is "
        "e30, with an accuracy of 68.8%"
    ) in finding_on(tmp_path, "e10", "e30")


def test_the_best_shipped_model_is_one_that_answered(tmp_path):
    benchmark = dyad_folder(tmp_path / "data")
    run_with_errors(benchmark, tmp_path / "run", never, inputs="transcript")
    rows = [
        {"model": model, "modality": "text", "sample_id": question.id, "prediction": prediction}
        for place, question in enumerate(benchmark.questions)
        for model, prediction in {
            "steady": "familiar",
            "shy": question.reference if place < 5 else "",
        }.items()
    ]
    write_csv(benchmark.folder / "ratings" / "model_predictions.csv", rows)
    assert "the best on text is steady, with 50.0%." in finding_on(tmp_path, "run")


def test_a_sample_is_called_one(tmp_path):
    run_with_errors(small_set(tmp_path / "data"), tmp_path / "run", never, sample=18)
    assert "on a sample of 18 questions" in finding_on(tmp_path, "run")


def test_open_questions_alone_rank_by_a_shared_judge_or_else_by_overlap(tmp_path):
    rows = [open_row(question_id=f"O_{number}") for number in range(3)]
    benchmark = load_benchmark("nest", nest_folder(tmp_path / "data", rows))
    vague = thinslice.run(benchmark, Scripted(lambda _: "Hm."), tmp_path / "vague", NO_INPUT)
    exact = run_with_errors(benchmark, tmp_path / "exact", never)
    judge = Scripted(lambda prompt: "2" if "Hm." in prompt.text else "1", "odd")
    thinslice.judge(vague, judge, metrics=["similarity"])
    assert "exact leads, with a word overlap" in finding_on(tmp_path, "vague", "exact")
    thinslice.judge(exact, judge, metrics=["similarity"])
    finding = finding_on(tmp_path, "vague", "exact")
    assert "vague leads, with a similarity of 2.00 out of 3" in finding
    assert "on 3 open questions, as judged by odd" in finding


def test_runs_against_a_baseline(lab):
    runs = [lab / name for name in ("e10", "e70", "e46", "few")]
    assert top_of(*runs, against=lab / "e30")[1]["Baselines"] == (
        "Of 3 runs tested against the baseline e30, e10 is clearly better; e70 and e46 are clearly "
        "worse. The largest clear gap puts e70 41.7 points below its baseline. Nothing is "
        "concluded for few, as it or its baseline is not ranked or paired."
    )


def test_different_data_with_one_title_get_a_finding_each(tmp_path):
    runs = [
        run_with_errors(small_set(tmp_path / name / "lab" / "data", seed), tmp_path / name, never)
        for seed, name in enumerate(["ours", "theirs"])
    ]
    findings = top_of(*runs)[1]
    assert findings["lab/data (the data of ours)"].startswith("ours has a macro accuracy")
    assert findings["lab/data (the data of theirs)"].startswith("theirs has a macro accuracy")


def test_a_keyless_set_names_no_leader(tmp_path):
    benchmark = load_benchmark(set_file(tmp_path, columns=COLUMNS.replace('answer = "key"\n', "")))
    run = thinslice.run(benchmark, "baseline:random", tmp_path / "run", NO_INPUT).folder
    assert top_of(run)[1]["Play lab"] == (
        "This set has no answer key, so no run is scored or ranked. "
        "run answered 12 of 12 questions."
    )


def test_ratings_alone_give_their_agreement(tmp_path):
    rows = [
        {"rater_id": rater, "clip_id": f"c{clip}", "joy": clip % 5 + 1}
        for rater in ("R1", "R2")
        for clip in range(10)
    ]
    (sentence,) = ratings_chapter(write_csv(tmp_path / "ratings.csv", rows), None).finding
    assert "the raters' agreement on joy is 1.00" in sentence


def test_a_model_among_raters_gets_its_verdict(tmp_path):
    rows = [
        {"rater_id": rater, "clip_id": f"c{clip}", "joy": clip % 5 + 1, "fear": clip % 4 + 1}
        | ({"fear": clip % 3 + 1} if rater == "model: m" else {})
        for rater in ("R1", "R2", "model: m")
        for clip in range(60)
    ]
    (sentence,) = ratings_chapter(write_csv(tmp_path / "ratings.csv", rows), None).finding
    assert sentence.endswith("it does less well on fear.")


def test_cues_alone_name_the_strongest(tmp_path):
    cues = write_csv(tmp_path / "cues.csv", made.sliced_rows())
    chapter = cues_chapter(cues, made.make_set(tmp_path / "set"), [], None, None, None)
    _, strongest, curve = chapter.finding
    assert strongest.startswith('The strongest is "laughter", which is higher for familiar')
    assert "which is above chance" in curve


def test_the_alarm_of_a_given_audit_is_kept_and_is_not_repeated(tmp_path):
    rows = [row | {"ground_truth": "A"} for row in clean_rows(videos=10)]
    leaky = load_benchmark("nest", nest_folder(tmp_path / "leaky", rows))
    thinslice.audit(leaky, out=tmp_path / "audit")
    audits = [read_audit(tmp_path / "audit")]
    too_few_to_tell = run_with_errors(leaky.select(2), tmp_path / "few", never)
    whole = run_with_errors(leaky, tmp_path / "whole", never)
    assert top_of(too_few_to_tell)[0] == []
    for run in (too_few_to_tell, whole):
        (alarm,) = top_of(run, audits=audits)[0]
        assert "always taking the option stored as A beats chance (100.0% against 25.0%)" in alarm


def test_an_audit_says_whether_the_clips_help(lab, tmp_path):
    benchmark = load_benchmark("friendbench", lab / "data")
    thinslice.audit(benchmark, Scripted(), tmp_path / "audit", thinslice.Settings(arm="text"))
    findings = top_of(lab / "e10", audits=[read_audit(tmp_path / "audit")])[1]
    assert "so these data do not show that the clips help it" in findings["Audit"]


def test_the_page_opens_with_the_alarms_and_the_finding(lab, visit, tmp_path):
    runs = [lab / name for name in ("few", "shy", "e10", "unseeing")]
    page = visit(thinslice.write_report(runs, tmp_path / "report.html"))
    assert page.locator("main h2").first.inner_text() == "The finding"
    assert page.locator("#finding .alarm").all_inner_texts() == [
        "No choice was found in over 2% of the replies: shy.",
        "No run that was shown the clips scores more than unseeing, which saw none or the wrong "
        "ones.",
    ]
    finding = page.locator("#finding").inner_text()
    assert "Of 2 comparable runs, unseeing leads" in finding
    assert "Not ranked: few was scored on 5 of the 96 questions; shy chose no option" in finding


@pytest.mark.parametrize(("copies", "is_folded"), [(1, False), (4, True)])
def test_many_cautions_are_folded_so_that_the_tables_stay_in_view(lab, tmp_path, copies, is_folded):
    data = load_benchmark("friendbench", lab / "data")
    rows = [{"sample_id": question.id, "prediction": "familiar"} for question in data.questions]
    table = write_csv(tmp_path / "predictions.csv", rows)
    runs = [tmp_path / f"imported{number}" for number in range(copies)]
    for run in runs:
        thinslice.import_run(data, table, run)
    first = chapters(open_pairing(runs, None, None), [], None, None)[0].items[0]
    assert first.title.startswith("Read with care")
    assert isinstance(first, Folded) == is_folded
