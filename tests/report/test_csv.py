"""Tables as numbers, for a spreadsheet or a script."""

from thinslice.core.tables.writing import as_csv
from thinslice.report.exports import as_numbers
from thinslice.report.views import layout
from thinslice.report.views.layout import Table


def test_numbers_are_unrounded_and_unmarked():
    cells = [layout.percent(1 / 3), layout.points(-0.035), layout.p_value(2e-7), "12,183", "n/a"]
    table = Table(["Run", *"abcde"], [["1,000", *cells]])
    assert as_csv(as_numbers(table)).splitlines()[1] == '"1,000",0.333333333333,-0.035,2e-07,12183,'


def test_a_cell_of_several_numbers_gives_a_column_for_each():
    cells = [layout.percent(0.5), layout.percent_range((0.25, 0.75)), layout.count_of(3, 1200)]
    rows = [["a", *cells], ["b", layout.percent(None), "n/a", ""]]
    assert as_numbers(Table(["Run", "Accuracy", "95% CI", "Shared"], rows)) == [
        ["Run", "Accuracy", "Accuracy 95% CI low", "Accuracy 95% CI high", "Shared", "Shared of"],
        ["a", "0.5", "0.25", "0.75", "3", "1200"],
        ["b", "", "", "", "", ""],
    ]


def test_no_two_columns_have_one_heading():
    table = Table(["", "Windows", "Share", "In the key", "Share", "Run"], [])
    assert as_numbers(table, run="a") == [
        ["Label", "Windows", "Windows Share", "In the key", "In the key Share", "Run", "Run (2)"]
    ]


def test_each_row_stands_alone():
    rows = [["all", "", "1"], ["subtype", "age", "2"], ["", "cause", "3"], ["dataset", "", "4"]]
    assert as_numbers(Table(["By", "", "Asked"], rows, 2), run="mine")[1:] == [
        ["all", "", "1", "mine"],
        ["subtype", "age", "2", "mine"],
        ["subtype", "cause", "3", "mine"],
        ["dataset", "", "4", "mine"],
    ]
