import json

import pytest
from support import lens as made
from support.sets import write_csv

import thinslice
from thinslice import InputError


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return write_csv(tmp_path_factory.mktemp("curve") / "labels.csv", made.label_rows())


@pytest.fixture(scope="module")
def table(labels):
    return write_csv(labels.with_name("cues.csv"), made.sliced_rows())


@pytest.fixture(scope="module")
def curve(table, labels):
    return thinslice.cue_curve(table, labels, folds=3)


def rows_at(length):
    return [row for row in made.sliced_rows() if row["slice"] == length]


def curve_of(tmp_path, labels, *tables):
    paths = [write_csv(tmp_path / f"{place}.csv", rows) for place, rows in enumerate(tables)]
    return thinslice.cue_curve(paths, labels, folds=3)


def test_the_curve_rises_as_the_cues_say_more(curve):
    short, middle, whole = curve.points
    assert short.auc < 0.6 < middle.auc < 0.9 < whole.auc
    assert [point.seconds for point in curve.points] == [10, 60, 300]


def test_each_point_is_what_fitting_that_slice_gives(curve, table, labels):
    fit = thinslice.fit_cues(table, labels, slice=60, folds=3, permutations=0)
    point = curve.points[1]
    assert (point.auc, point.interval, point.weights) == (fit.auc, fit.interval, fit.weights)
    assert point.balanced_accuracy == fit.balanced_accuracy


def test_each_shorter_slice_is_set_against_the_longest(curve):
    short, _, whole = curve.points
    low, high = short.auc_difference_interval
    assert low < short.auc - whole.auc == short.auc_difference < high < 0
    assert whole.auc_difference is None


def test_the_difference_is_paired(labels, tmp_path):
    nearly_same = [row | {"slice": 61, "volume": round(row["volume"])} for row in rows_at(60)]
    point = curve_of(tmp_path, labels, rows_at(60), nearly_same).points[0]
    low, high = point.auc_difference_interval
    assert high - low < (point.interval[1] - point.interval[0]) / 3


def test_several_tables_in_any_order_give_the_same_curve(curve, labels, tmp_path):
    assert curve_of(tmp_path, labels, rows_at(""), rows_at(10)[::-1], rows_at(60)) == curve


def test_a_dyad_that_one_length_lacks_is_left_out_of_all(labels, tmp_path):
    blank = rows_at(10)[1] | dict.fromkeys(made.CUES, "")
    curve = curve_of(tmp_path, labels, [blank, *rows_at(10)[2:]], rows_at(""))
    assert curve.points == curve_of(tmp_path, labels, rows_at(10)[2:], rows_at("")[2:]).points
    assert "Dyads left out for lacking cues at some length: d00, d01." in curve.notes


def test_a_cue_that_one_table_lacks_is_left_out_of_all(labels, tmp_path):
    richer = [row | {"gaze": place % 2} for place, row in enumerate(rows_at(""))]
    curve = curve_of(tmp_path, labels, rows_at(10), richer)
    assert "gaze" not in curve.points[1].weights
    assert "Cues left out for not being in every table: gaze." in curve.notes


def test_dyads_that_are_shorter_than_a_slice_are_counted(labels, tmp_path):
    rows = [row | {"seconds": 40} if n < 4 else row for n, row in enumerate(rows_at(60))]
    notes = curve_of(tmp_path, labels, rows_at(10), rows).notes
    assert notes == ["Dyads that are shorter than 60 s, and count with all that they have: 4."]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([rows_at(10)], "only the slice 10 s, and a curve needs two"),
        ([rows_at(""), rows_at("")], "both have the slice whole"),
        ([rows_at(10)[:40], rows_at(60)[40:]], "No dyad has cues at every slice"),
        ([rows_at(10)[:4], rows_at(60)], "At the slice 10 s: Too few dyads"),
        ([[row | {"slice": n + 1} for n, row in enumerate(rows_at(10))]], "the limit is 30"),
        (
            [rows_at(10), [row | {"participant_1": "x"} for row in rows_at(60)]],
            "d00 has other participants at 10 s",
        ),
    ],
)
def test_tables_that_make_no_curve_are_refused(labels, tmp_path, tables, message):
    with pytest.raises(InputError, match=message):
        curve_of(tmp_path, labels, *tables)


def test_the_command_prints_json_with_null_for_the_whole(curve, table, labels, command):
    result = command("cues", "curve", table, "--labels", labels, "--folds", 3, "--json")
    points = json.loads(result.stdout)["points"]
    assert [point["slice"] for point in points] == [10, 60, None]
    assert [point["auc"] for point in points] == [point.auc for point in curve.points]


def test_the_command_prints_a_row_for_each_length(curve, table, labels, command):
    lines = command("cues", "curve", table, "--labels", labels, "--folds", 3).stdout.splitlines()
    [whole] = [line for line in lines if line.startswith("whole (median 300 s)")]
    assert f" {curve.points[-1].auc:.2f} " in whole
