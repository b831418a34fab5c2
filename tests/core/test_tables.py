import csv
import io
import json

import openpyxl
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from thinslice import InputError
from thinslice.core.tables import Row, formats, read_table

CLEAN = [{"sample_id": "007", "note": 'café, "oui"; non'}, {"sample_id": "010", "note": ""}]


def read(path):
    table = read_table(path, ["sample_id", "note"])
    return [{name: row[name] for name in ("sample_id", "note")} for row in table.rows]


def delimited(rows, separator=",", header=("sample_id", "note")):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *(row.values() for row in rows)])
    return text.getvalue()


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_separators_encodings_titles_and_blank_rows(tmp_path, separator, encoding):
    table = delimited(CLEAN, separator, (" Sample ID ", "NOTE"))
    text = f"Results, week 2\r\n\r\n{table}{separator}\r\n\r\n"
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read(tmp_path / "t.csv") == CLEAN


def test_workbook_with_a_title_a_notes_sheet_and_formatted_zeros(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Results"], [], ["Sample_ID", "Note"], [7, CLEAN[0]["note"]], [], ["010"]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert read(tmp_path / "t.xlsx") == CLEAN
    book.copy_worksheet(sheet)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read(tmp_path / "t.xlsx")


def test_json_and_parquet_whatever_the_file_is_called(tmp_path):
    (tmp_path / "a").write_text("\n\n".join(map(json.dumps, CLEAN)), encoding="utf-8-sig")
    (tmp_path / "b").write_text(json.dumps(CLEAN, indent=1))
    pl.DataFrame(CLEAN).write_parquet(tmp_path / "c[1]")
    assert [read(tmp_path / name) for name in ("a", "b", "c[1]")] == [CLEAN] * 3


cells = st.text(st.characters(codec="utf-8", exclude_categories=["C"]) | st.sampled_from('",;\n '))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(cells, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives(tmp_path, notes, separator):
    rows = [{"sample_id": str(i), "note": note.strip()} for i, note in enumerate(notes)]
    (tmp_path / "t.csv").write_bytes(delimited(rows, separator).encode())
    assert read(tmp_path / "t.csv") == rows


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from([b"", b"PAR1", b"PK\3\4", b'{"', b"sample_id,note\n"]), st.binary())
def test_any_bytes_are_read_or_refused_by_name(tmp_path, start, rest):
    (tmp_path / "t.csv").write_bytes(start + rest)
    try:
        assert all(isinstance(row["note"], str) for row in read(tmp_path / "t.csv"))
    except InputError as error:
        assert "t.csv" in str(error)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id,note\n1,x\n", r"no column sample_id \(columns found: id, note\)"),
        (b"sample_id,note,note\n", "note appears twice"),
        (b"sample_id,NOTE,Note\n", "note appears twice"),
        (b"sample_id,note\n1,a\n2,b,c\n", "row 3: 3 cells under 2"),
        (b'sample_id,note\n1,"open\n2,b\n', "row 2: a quotation mark is not closed"),
        (b'{"sample_id": 1, "note": 2}\n{"sample_id"', "row 2: not valid JSON"),
        (b"\xd0\xcf\x11\xe0", "old or encrypted Excel"),
    ],
)
def test_ambiguity_is_named(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv")


def test_formulas_that_were_never_worked_out_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in (["sample_id", "note"], ["1", "=A2"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="cell B2"):
        read(tmp_path / "t.xlsx")


def test_limits(tmp_path, monkeypatch):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(formats.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit for such a file is 256 MiB"):
        read(tmp_path / "big.csv")
    monkeypatch.setattr(formats, "MAX_ROWS", 1)
    (tmp_path / "t.csv").write_text(delimited(CLEAN))
    with pytest.raises(InputError, match="more than 1 rows"):
        read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        "```csv\nsample_id,note\n1,a\n```\n",
        '\n```jsonl\n{"sample_id": 1, "note": "a"}\n```',
        '// exported on Monday\n# by Kim\n{"sample_id": 1, "note": "a"}\n',
    ],
)
def test_fences_and_leading_comments_are_no_rows(tmp_path, text):
    (tmp_path / "t").write_text(text)
    assert read_table(tmp_path / "t", ["note"]).rows == (Row(3, {"sample_id": "1", "note": "a"}),)


def test_decimals():
    cells = ("-0,5", "1.2e-3", ".5", "7.", "12 %", "NA", "\uff10\uff0e\uff15")
    numbers = [Row(1, {"n": text}).decimal("n") for text in cells]
    assert numbers == [-0.5, 0.0012, 0.5, 7, 12, None, 0.5]
    for text in ("1.2.3", "inf", "9" * 400):
        with pytest.raises(ValueError, match="must be a number"):
            Row(1, {"n": text}).decimal("n")


@pytest.mark.parametrize("minus", ["\u2212", "\u2013", "\uff0d"])
def test_any_minus_sign_makes_a_negative_number(minus):
    row = Row(1, {"n": f"{minus}0,5", "small": f"2E{minus}03", "range": f"1{minus}3"})
    assert (row.decimal("n"), row.decimal("small")) == (-0.5, 0.002)
    with pytest.raises(ValueError, match="must be a number"):
        row.decimal("range")


def test_spaces_after_a_closing_quote_are_padding(tmp_path):
    (tmp_path / "t.csv").write_text('sample_id|note\n"1"  | "say ""hi"" |x" \n')
    assert read(tmp_path / "t.csv") == [{"sample_id": "1", "note": 'say "hi" |x'}]


def test_whole_numbers():
    for text in ("9816", "9816.0", "9,816", "9 816", "09816"):
        assert Row(1, {"n": text}).integer("n") == 9816
    for text in ("9.000", "1.125", "98.16", "-1", ""):
        with pytest.raises(ValueError, match=r"ambiguous|whole number"):
            Row(1, {"n": text}).integer("n")


@pytest.mark.parametrize(("encoding", "is_named"), [("cp1251", True), ("utf-8", False)])
def test_an_older_encoding_is_named_since_it_may_be_misread(command, tmp_path, encoding, is_named):
    question = "Что делает ребёнок в этой комнате?"
    (tmp_path / "t.csv").write_bytes(f"q\n{question}\n".encode(encoding))
    (tmp_path / "s.toml").write_text('table = "t.csv"\n[columns]\nquestion = "q"')
    done = command("run", tmp_path / "s.toml", "--model", "baseline:random", "--dry-run")
    assert question in done.stdout
    assert ("is read as" in done.stderr) == is_named
