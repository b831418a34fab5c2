"""`cues fit` as a user meets it: tables, sets, another set to test on, and bad input."""

import csv
import json
import random
from pathlib import Path

import pytest

import thinslice
from thinslice.analysis.cues.labels import read_labels
from thinslice.analysis.cues.table import WHOLE, read_cue_table
from thinslice.core.errors import InputError

QUICK = "--folds", 3, "--permutations", 19
FIT = "cues", "fit", "cues.csv", "--labels", "labels.csv"


def write(path, *lines):
    Path(path).write_text("\n".join(lines) + "\n")
    return path


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def study(cues, labels, numbers, person="p"):
    """Even dyads are familiar, and laugh more."""
    rng = random.Random(cues)
    write(
        cues,
        "dyad_id,participant_1,participant_2,laughs,noise",
        *(f"d{n},{person}{n}a,{person}{n}b,{rng.random() - n % 2},{rng.random()}" for n in numbers),
    )
    labelled = (f"d{n},{'stranger' if n % 2 else 'familiar'}" for n in numbers)
    write(labels, "dyad_id,relationship", *labelled)


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study("cues.csv", "labels.csv", range(24))


@pytest.fixture
def set_cues(dyads):
    """Cues that tell the label of all but the last of the set's dyads, which has none."""
    *measured, last = thinslice.load_benchmark("friendbench", dyads).questions
    lines = [f"{q.id},{n + 10 * (q.reference == 'familiar')}" for n, q in enumerate(measured)]
    return write("set_cues.csv", "dyad_id,median_gap", *lines, f"{last.id},")


def test_json_has_the_figures_and_weights(command):
    fit = json.loads(command(*FIT, *QUICK, "--json").stdout)
    assert (fit["dyads"], fit["people"], fit["folds"], fit["p_value"]) == (24, 48, 3, 0.05)
    assert 0.7 < fit["interval"][0] < fit["auc"] <= fit["interval"][1]
    assert fit["balanced_accuracy"] > 0.9
    assert fit["positive"] == "familiar"
    assert fit["weights"]["laughs"] > abs(fit["weights"]["noise"])


def test_the_other_label_can_be_the_positive_one(command):
    lines = command(*FIT, *QUICK, "--positive", "Stranger").stdout.splitlines()
    cue, points_to, weight, *_ = next(line for line in lines if "laughs" in line).split()
    assert (cue, points_to, weight[0]) == ("laughs", "familiar", "-")


def test_out_holds_the_fit_and_may_be_written_again(command):
    command(*FIT, *QUICK, "--out", "fit")
    printed = json.loads(command(*FIT, *QUICK, "--out", "fit", "--cue", "laughs", "--json").stdout)
    assert json.loads(Path("fit/fit.json").read_text()) == {"format_version": 1, **printed}
    assert [row["cue"] for row in rows_of("fit/weights.csv")] == ["laughs"]
    assert {row["fold"] for row in rows_of("fit/predictions.csv")} == {"1", "2", "3"}


def test_out_replaces_neither_a_users_file_nor_an_input(command):
    write("weights.csv", "mine")
    assert "would replace weights.csv" in command(*FIT, *QUICK, "--out", ".").stderr
    assert Path("weights.csv").read_text() == "mine\n"
    command(*FIT, *QUICK, "--out", "fit")
    again = command(*FIT[:-1], "fit/predictions.csv", "--column", "label", "--out", "fit")
    assert "an input" in again.stderr


def test_the_order_of_rows_makes_no_difference():
    before = thinslice.fit_cues("cues.csv", "labels.csv", folds=3, permutations=19)
    header, *lines = Path("cues.csv").read_text().splitlines()
    write("cues.csv", header, *reversed(lines))
    assert thinslice.fit_cues("cues.csv", "labels.csv", folds=3, permutations=19) == before


def test_one_table_may_hold_cues_and_labels_and_the_label_is_no_cue():
    write("all.csv", "dyad_id,Is close,x", *(f"d{n},{n % 2},{n * 7 % 11}" for n in range(12)))
    fit = thinslice.fit_cues("all.csv", "all.csv", column="is close", folds=2)
    assert (list(fit.weights), fit.positive) == (["x"], "1")


def test_people_may_be_named_with_the_labels():
    write("cues.csv", "dyad_id,x", *(f"d{n},{n}" for n in range(12)))
    lines = (f"d{n},{'ab'[n % 2]},Child {n // 2},adult {n}" for n in range(12))
    write("labels.csv", "dyad_id,relationship,participant_a,participant_b", *lines)
    fit = thinslice.fit_cues("cues.csv", "labels.csv", folds=3, permutations=0)
    folds = {each.dyad_id: each.fold for each in fit.predictions}
    assert fit.people == 18
    assert all(folds[f"d{n}"] == folds[f"d{n + 1}"] for n in range(0, 12, 2))


def test_unmatched_dyads_are_named(command):
    study("other.csv", "labels.csv", range(2, 26))
    result = command(*FIT, *QUICK, "--json")
    left_out = json.loads(result.stdout)["dyads_left_out"]
    assert left_out == {"no label": ["d0", "d1"], "no row of cues": ["d24", "d25"]}
    assert "with no label (2): d0, d1." in result.stderr


def test_a_spreadsheets_table_is_read():
    write("t.csv", "My cues", "Dyad ID;Slice;Median Gap;Room", "007;20;-0,5;a", "007;;NA;b")
    table = read_cue_table("t.csv")
    assert (table.cues, table.slices, table.dyads[0]) == (("median_gap",), [20, WHOLE], "007")
    assert table.at(20).values.tolist() == [[-0.5]]


def test_a_person_is_one_whatever_their_case_and_accents():
    write("t.csv", "dyad_id,participant_1,x", "a,Zo\u00eb,1", "b,ZOE\u0308,2")
    assert {row.people for row in read_cue_table("t.csv").rows} == {("zo\u00eb",)}


def test_row_numbers_and_ids_are_not_cues():
    write("t.csv", ",Unnamed: 0,dyad_id,Session ID,valid", "0,0,a,7,1", "1,1,b,8,2")
    assert read_cue_table("t.csv").cues == ("valid",)


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(("Stranger", "twins"), "twins"), (("-1", "1.0"), "1"), (("No", "yes"), "yes")],
)
def test_the_usual_contrast_is_the_negative_label(labels, positive):
    write("t.csv", "dyad_id,relationship", f"a,{labels[0]}", f"b,{labels[1]}", "c,")
    assert read_labels("t.csv").positive == positive


@pytest.mark.parametrize(
    ("file", "lines", "message"),
    [
        ("labels.csv", ["d0,a", "d1,a"], "only the label a (2)"),
        ("labels.csv", ["d0,a", "d1,b", "d2,c"], "has 3 labels"),
        ("labels.csv", ["d0,a", "d1,b", "d0,b"], "row 4 (d0): an earlier row has a"),
        ("labels.csv", ["x,a", "y,b"], "No dyad_id of cues.csv (d0, d1, d10 and 21 more)"),
        ("labels.csv", ["d0,a", "y,b"], "No dyad with cues in cues.csv is labelled b"),
        ("labels.csv", [f"d{n},{'ab'[n < 4]}" for n in range(24)], "or give --folds 4"),
        ("cues.csv", ["d0,1,", "d1,2,", "d2,lots,"], "row 4 (d2): x is 'lots'"),
        ("cues.csv", ["d0,1,", "d0,2,"], "row 2 has the same dyad and slice"),
        ("cues.csv", ["d0,1,20", "d0,2,"], "Choose with --slice from 20, whole"),
        ("cues.csv", ["d0,a,", "d1,b,"], "no column of numbers"),
        ("cues.csv", [f"d{n},1," for n in range(24)], "no cue that differs"),
        ("cues.csv", [], "no rows"),
    ],
)
def test_bad_tables_are_refused(command, file, lines, message):
    write(file, "dyad_id,x,slice" if file == "cues.csv" else "dyad_id,relationship", *lines)
    result = command(*FIT, "--out", "fit")
    assert result.returncode == 2
    assert message in result.stderr
    assert not Path("fit").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--folds 1", "from 2 to 50"),
        ("--folds 13", "Too few dyads for 13 folds"),
        ("--permutations 99999999", "must be from 0 to"),
        ("--seed -1", "0 or more"),
        ("--slice 20", "has no slice 20"),
        ("--slice soon", "--slice is 'soon'"),
        ("--cue laugh", "The nearest is laughs"),
        ("--positive friends", "Give --positive familiar or stranger"),
        ("--test-labels labels.csv", "Give them with --test"),
        ("--test cues.csv", "24 of the 24 in cues.csv share a person"),
        ("--arm audio", "--arm is for the run"),
        ("--out cues.csv", "is a file"),
    ],
)
def test_bad_options_are_refused(command, options, message):
    result = command(*FIT, *options.split())
    assert result.returncode == 2
    assert message in result.stderr


def test_another_set_is_tested_without_the_people_in_both():
    study("test.csv", "test_labels.csv", range(22, 40))
    fit = thinslice.fit_cues(
        "cues.csv", "labels.csv", test="test.csv", test_labels="test_labels.csv"
    )
    assert (fit.dyads, fit.training_dyads, fit.folds, fit.auc) == (18, 22, None, 1)
    assert list(fit.dyads_left_out.values()) == [["d22", "d23"]]


def test_the_test_sets_labels_teach_nothing_and_its_ids_may_repeat():
    study("test.csv", "test_labels.csv", range(24), person="q")
    swapped = (f"d{n},{'familiar' if n % 2 else 'stranger'}" for n in range(24))
    write("test_labels.csv", "dyad_id,relationship", *swapped)
    fit = thinslice.fit_cues(
        "cues.csv", "labels.csv", test="test.csv", test_labels="test_labels.csv"
    )
    assert (fit.training_dyads, fit.auc, fit.p_value) == (24, 0, 1)


def test_only_cues_that_both_sets_have_are_used():
    study("unused.csv", "labels.csv", range(30))
    write("test.csv", "dyad_id,laughs", *(f"d{n},{0.5 - n % 2}" for n in range(24, 30)))
    fit = thinslice.fit_cues("cues.csv", "labels.csv", test="test.csv")
    assert fit.cues_left_out == {"noise": "not measured in the test set"}
    assert fit.dyads_left_out == {}


def test_a_test_set_with_other_labels_is_refused():
    write("other.csv", "dyad_id,relationship", "d0,twins", "d1,stranger")
    with pytest.raises(InputError, match="Name them alike"):
        thinslice.fit_cues("cues.csv", "labels.csv", test="cues.csv", test_labels="other.csv")


def test_on_a_set_the_predictions_are_a_run(dyads, set_cues):
    fit = thinslice.fit_cues(set_cues, dyads, out="run", folds=3, permutations=0)
    score = thinslice.score("run")
    right = [each.label == each.prediction for each in fit.predictions if each.prediction]
    assert (score.answered, score.accuracy) == (len(right), sum(right) / len(right))
    assert (fit.dyads, len(score.excluded)) == (7, 1)
    assert score.calibration.auc == pytest.approx(fit.auc)
    assert (score.inputs, score.trained_on) == (["audio"], fit.trained_on)


def test_the_run_is_compared_and_marked_as_trained(command, dyads, set_cues):
    command("cues", "fit", set_cues, "--labels", dyads, *QUICK, "--out", "fitted", "--arm", "text")
    model = "--model", "baseline:random"
    command("run", "friendbench", "--data", dyads, "--arm", "text", *model, "--out", "plain")
    assert thinslice.compare("fitted", "plain")[0].common == 7
    board = thinslice.leaderboard("friendbench", ["fitted", "plain"])
    marks = {entry.name: (entry.modality, entry.is_trained) for entry in board.entries}
    assert marks == {"fitted": ("text", True), "plain": ("text", False)}
    printed = command("leaderboard", "friendbench", "fitted", "plain", "--data", dyads).stdout
    assert "fitted (trained)" in printed
    assert "not a zero-shot score" in command("score", "fitted").stdout


def test_a_run_is_not_replaced_by_another_fit(command, dyads, set_cues):
    fit = "cues", "fit", set_cues, "--labels", dyads, *QUICK, "--out", "run"
    assert [command(*fit).returncode, command(*fit).returncode] == [0, 0]
    before = Path("run/fit.json").read_text()
    assert "holds another run" in command(*fit, "--seed", 1).stderr
    assert "holds a run" in command(*FIT, *QUICK, "--out", "run").stderr
    assert Path("run/fit.json").read_text() == before


def test_a_set_with_several_questions_of_a_clip_is_refused(scenes):
    with pytest.raises(InputError, match="one question of each clip"):
        read_labels(scenes)
