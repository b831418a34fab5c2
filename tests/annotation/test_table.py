"""The annotations command and its table."""

import datetime

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import thinslice
from thinslice.annotation import is_annotation_file
from thinslice.core.tables.rows import clock_seconds

CODES = """video,tier,start,end,text
v.mp4,gaze,0,4,toy
v.mp4,gaze,3,5,=1+1
v.mp4,gaze,5,6,toy
v.mp4,gaze,5.5,5.5,toy
v.mp4,note,,,"NA"
v.mp4,note,1,2,"hand=left; look=1"
v.mp4,note,2,3,
"""


@pytest.fixture
def codes(tmp_path):
    (tmp_path / "codes.csv").write_text(CODES)
    return tmp_path / "codes.csv"


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet", "jsonl"])
def test_the_written_table_reads_back_the_same(command, real, codes, tmp_path, ending):
    files = [codes, real / "annotations/datavyu.opf", real / "annotations/boris_aggregated.tsv"]
    out = tmp_path / f"all.{ending}"
    for _ in range(2):  # Its own earlier table is no original.
        assert command("annotations", *files, real / "speech", "--out", out).returncode == 0
    table = thinslice.annotations(*files, real / "speech")
    assert table.columns == ["recording", "tier", "participant", "coder", "start", "end", "text"]
    assert table.height == 7 + 100 + 18 + 10 + 13
    assert thinslice.annotations(out).equals(table)
    assert thinslice.read_annotations(out).annotations[5].codes == {"hand": "left", "look": "1"}


def test_the_summary_lists_codes_and_overlaps_and_text_stays_text(command, codes, tmp_path):
    printed = command("annotations", codes, "--out", tmp_path / "all.csv").stdout
    assert "toy (3), =1+1 (1)" in printed
    assert "Annotations overlap on gaze (1)." in printed
    assert "toy at 0.000–4.000 s and =1+1 at 3.000–5.000 s" in printed
    assert "Without a time: 1 annotation." in printed
    assert ",'=1+1" in (tmp_path / "all.csv").read_text()


def test_originals_are_never_overwritten(command, codes, tmp_path):
    (tmp_path / "link.csv").hardlink_to(codes)
    (tmp_path / "other.csv").write_text(CODES)
    for out in ("codes.csv", "link.csv", "other.csv"):
        assert command("annotations", codes, "--out", tmp_path / out).returncode == 2
        assert (tmp_path / out).read_text() == CODES
    (tmp_path / "ratings.csv").write_text("item,rater,warmth\n1,anna,4\n")
    assert command("annotations", codes, "--out", tmp_path / "ratings.csv").returncode == 2


def test_two_files_of_one_recording_are_not_merged(tmp_path):
    for coder in ("ann", "bo"):
        (tmp_path / coder).mkdir()
        (tmp_path / coder / "v.csv").write_text(CODES)
    table = thinslice.annotations(tmp_path, tmp_path / "bo" / "v.csv")
    assert table["coder"].to_list() == ["ann/v.csv"] * 7 + ["bo/v.csv"] * 7


def test_tiers_are_chosen_by_name_and_an_unknown_one_lists_them(command, codes):
    assert set(thinslice.annotations(codes, tiers=["GA*"])["tier"]) == {"gaze"}
    assert "The tiers are: gaze, note." in command("annotations", codes, "--tier", "gase").stderr


@pytest.mark.parametrize(
    ("text", "is_timed"),
    [
        (CODES, True),
        ("video,item,a,b,c\nv0,i0,1,1,1\n", False),
        ("video\tcoder\ta\tb\tc\nv0\tAnn\t1\t1\t1\n", False),
        ("rater,clip_id,start,end,warmth\nAnn,c1,0,10,3\n", False),
        ("Start, she said, and so we did.\n", False),
    ],
)
def test_ratings_and_plain_texts_are_told_from_annotations(tmp_path, text, is_timed):
    (tmp_path / "a.txt").write_text(text)
    assert is_annotation_file(tmp_path / "a.txt") == is_timed


def test_a_spreadsheets_times_are_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["start", "end", "code"])
    book.active.append([datetime.time(1, 5), datetime.time(0, 1, 7, 500_000), "toy"])
    book.active["A2"].number_format = "h:mm"  # What typing 1:05 gives.
    book.save(tmp_path / "a.xlsx")
    assert thinslice.annotations(tmp_path / "a.xlsx").row(0)[-3:] == (65, 67.5, "toy")


@settings(derandomize=True, database=None)
@given(st.integers(0, 10**8), st.sampled_from(".,:"))
def test_clock_times_are_exact_to_the_millisecond(milliseconds, mark):
    seconds, fraction = divmod(milliseconds, 1000)
    text = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}{mark}{fraction:03}"
    assert clock_seconds(text) == milliseconds / 1000
