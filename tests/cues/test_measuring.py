"""`cues measure` on tables of turns and annotation files."""

import polars as pl
import pytest
from support import examples
from support.coders import elan_file

import thinslice
from thinslice import InputError
from thinslice.analysis.cues.catalogue import CUES, TURN_CUES
from thinslice.analysis.cues.summary import reasons_as_text, reasons_in
from thinslice.cues.lines import count_words
from thinslice.cues.people import without_labels

HEADER = "dyad_id,participant_id,start,end,words"
ROWS = ["d1,zoe,1,4,3", "d1,ann,4.5,8,2", "d1,zoe,11,13,1", "d1,ann,12.5,15,4"]
ZOE = [(1, 4, "how are you"), (11, 13, "well")]
ANN = [(4.5, 8, "fine, thanks"), (12.5, 15, "what do you [laughs] mean?")]
NAMES = [cue.name for cue in TURN_CUES]


@pytest.fixture
def write(tmp_path):
    def file(*lines, name="turns.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return file


@pytest.fixture
def expected(write):
    return cues_of(write(HEADER, *ROWS, name="reference.csv"))


def only_row(*sources, **options):
    (row,) = thinslice.measure_cues(*sources, **options).to_dicts()
    return row


def cues_of(*sources, **options):
    row = only_row(*sources, **options)
    return {name: row[name] for name in NAMES}


def read(path):
    return pl.read_csv(path, schema_overrides={"dyad_id": pl.String})


def test_long_gaps_are_the_published_ones_and_friends_have_more(real):
    folder = real / "conversations"
    table = thinslice.measure_cues(folder / "turns.csv")
    for name in ("published_long_gaps.csv", "dyads.csv"):
        table = table.join(read(folder / name), on="dyad_id")
    assert table.height == 326
    assert (table["long_gaps"] == table["published_long_gaps"]).sum() >= 305
    means = dict(table.group_by("relationship").agg(pl.col("long_gaps").mean()).iter_rows())
    assert means["familiar"] > 2 * means["stranger"]
    assert len({*table["participant_1"], *table["participant_2"]}) == 131


def test_the_command_writes_a_row_for_each_dyad_and_slice(command, write, tmp_path):
    source = write(HEADER, *ROWS, "d0,bo,0,9,5", "d0,cy,9,20,5")
    out = tmp_path / "cues.csv"
    done = command("cues", "measure", source, "--slice", "whole,5", "--slice", "5s", "--out", out)
    assert read(out).select("dyad_id", "participant_1", "slice", "seconds", "turns").rows() == [
        ("d0", "bo", 5, 5, 1),
        ("d1", "ann", 5, 5, 2),
        ("d0", "bo", None, 20, 2),
        ("d1", "ann", None, 14, 4),
    ]
    assert "2 dyads of 4 people, the first 5 s" in done.stdout
    assert "Blank in d0, as the speaker never changes: median_gap" in done.stdout


def test_the_manuals_example_prints_what_the_manual_shows(command, tmp_path, monkeypatch):
    page = examples.DOCS / "cues.md"
    examples.write_files(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    (arguments,) = examples.commands(page, "From a table of turns")
    assert f"```text\n{command(*arguments).stdout}```" in page.read_text()


def test_the_manual_defines_every_cue_of_turns():
    page = (examples.DOCS / "cues.md").read_text()
    assert [name for name in NAMES if f"\n| `{name}` | " not in page] == []


def test_every_blank_cue_has_its_reason(write):
    row = only_row(write("dyad_id,participant_id,start,end", "d,x,0,1", "d,y,2,3"))
    reasons = reasons_in(row["missing"])
    assert set(reasons) == {name for name in CUES if row[name] is None}
    assert reasons["speech_rate"] == "the source has no words"
    assert reasons["pitch_range"] == "the source has no sound"


def test_a_reason_may_hold_the_marks_that_part_reasons():
    text = reasons_as_text({"turns": "a | b.wav: bad, very", "silence": "other"})
    assert reasons_in(text) == {"turns": "a / b.wav: bad, very", "silence": "other"}


def test_a_conversation_shorter_than_the_slice_is_named(command, write):
    done = command("cues", "measure", write(HEADER, *ROWS), "--slice", 60)
    assert "shorter than --slice 60, and are measured whole: d1" in done.stderr


@pytest.mark.parametrize("length", ["0", "-5", "nan", "inf", "soon"])
def test_a_slice_is_a_positive_number(command, write, length):
    done = command("cues", "measure", write(HEADER, *ROWS), "--slice", length)
    assert (done.returncode, "--slice is" in done.stderr) == (2, True)


def test_out_replaces_an_earlier_table_of_cues_and_never_the_source(write, tmp_path):
    source = write(HEADER, *ROWS)
    for slices in ([5], []):
        thinslice.measure_cues(source, slices=slices, out=tmp_path / "cues.csv")
    assert read(tmp_path / "cues.csv")["seconds"].to_list() == [14]
    with pytest.raises(InputError, match="was not written by this command"):
        thinslice.measure_cues(source, out=source)
    assert source.read_text().startswith(HEADER)


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *reversed(ROWS)],
        [HEADER, *ROWS, ROWS[0]],
        ["Speaker;Onset (ms);Duration (ms);Word count;Type", "zoe;1000;3000;3;q",
         "ann;4500;3500;2;a", "zoe;11000;2000;1;a", "ann;12500;2500;4;q"],
        ["conversation\twho\tstart\tstop\twords",
         *(f"c\tzoe\t{start}\t{end}\t{text}" for start, end, text in ZOE),
         *(f"c\tann\t0:{start}\t0:{end}\t{text}" for start, end, text in ANN)],
        ["couple,speaker,turn_start_ms,turn_end_ms,words", "c,zoe,1000,4000,3",
         "c,ann,4500,8000,2", "c,zoe,11000,13000,1", "c,ann,12500,15000,4"],
        ["tier\tstart\tend\ttext",
         *(f"zoe\t{start}\t{end}\t{text}" for start, end, text in ZOE),
         *(f"ann\t{start}\t{end}\t{text}" for start, end, text in ANN)],
    ],
    ids=["reversed", "pasted twice", "milliseconds", "text and clock times", "prefixes", "tiers"],
)  # fmt: skip
def test_other_layouts_of_a_table_give_the_same_cues(write, expected, lines):
    assert cues_of(write(*lines)) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("d1,ann,20,19,1", "row 6: it ends at 19 s, before it starts at 20 s"),
        ("d1,eve,20,21,1", "row 6: eve is a third speaker in d1"),
        ("d1,Ann,20,21,1", "row 6: the speaker 'Ann' differs from 'ann' only in case"),
        ("d1,,20,21,1", "row 6: participant_id is blank"),
        (",ann,20,21,1", "row 6: dyad_id is blank"),
        ("d1,ann,20,,1", "row 6: end is missing"),
        ("d1,ann,-1,2,1", "row 6: start is -1"),
        ("d1,ann,20,21,two", "row 6: words is 'two'"),
    ],
)
def test_a_bad_row_is_refused_by_its_number(write, tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        thinslice.measure_cues(write(HEADER, *ROWS, row), out=tmp_path / "cues.csv")
    assert not (tmp_path / "cues.csv").exists()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([HEADER], "has a header, but no turns"),
        (["dyad_id,start,end", "d,0,1"], "no column participant_id"),
        (["speaker,start,text", "a,0,hi"], "no column end or duration"),
        (["speaker,start,end", "a,0,4000", "b,4200,9000"], "may be milliseconds"),
        ([HEADER, "d,ann,0,1,1", "d,ann,2,3,1"], "d: the source has only one speaker"),
    ],
)
def test_a_table_that_gives_no_turns_is_refused(write, lines, message):
    with pytest.raises(InputError, match=message):
        thinslice.measure_cues(write(*lines))


def test_a_dyad_with_one_speaker_is_blank_and_the_others_are_measured(write):
    table = thinslice.measure_cues(write(HEADER, *ROWS, "d2,bo,0,5,9"))
    assert table["turns"].to_list() == [4, None]


def test_a_source_that_is_absent_is_named(tmp_path):
    with pytest.raises(InputError, match="nowhere does not exist"):
        thinslice.measure_cues(tmp_path / "nowhere")


def test_elan_tiers_give_the_cues_of_the_same_table(tmp_path, expected):
    assert cues_of(elan_file(tmp_path / "d1.eaf", {"zoe": ZOE, "ann": ANN})) == expected


def test_a_dyad_may_have_a_file_for_each_person(tmp_path, expected):
    elan_file(tmp_path / "coded/first.eaf", {"zoe": ZOE}, video="d1.mp4")
    elan_file(tmp_path / "coded/second.eaf", {"ann": ANN}, video="d1.mp4")
    assert cues_of(tmp_path / "coded") == expected


def test_tier_leaves_out_a_tier_that_would_be_a_third_speaker(tmp_path, expected):
    file = elan_file(tmp_path / "d1.eaf", {"zoe": ZOE, "ann": ANN, "gaze": [(0, 9, "away")]})
    with pytest.raises(InputError, match=r"(?s)--tier.*gaze is a third speaker"):
        thinslice.measure_cues(file)
    assert cues_of(file, tiers=["zoe", "ann"]) == expected


def test_praats_silences_are_neither_speech_nor_words(tmp_path, expected):
    tiers = {
        name: [(0, 1, "silent"), *((start, end, "sounding") for start, end, _ in turns)]
        for name, turns in {"zoe": ZOE, "ann": ANN}.items()
    }
    cues = cues_of(elan_file(tmp_path / "d1.eaf", tiers))
    assert (cues["silence"], cues["speech_rate"]) == (expected["silence"], None)


def test_one_tier_may_name_the_speaker_of_each_turn(tmp_path):
    turns = [(0, 2, "A"), (2.5, 4, "B"), (7, 9, "A")]
    row = only_row(elan_file(tmp_path / "d1.eaf", {"Speaker": turns}))
    assert (row["turns"], row["long_gaps"], row["participant_1"]) == (3, 1, None)


def test_two_coders_of_one_speaker_are_refused(write):
    lines = ["tier,participant,coder,start,end,text", "ann,ann,x,0,1,hi", "ann,ann,y,0,2,hi"]
    with pytest.raises(InputError, match="ann on several tiers: ann by x, ann by y"):
        thinslice.measure_cues(write(*lines))


def test_subtitles_without_speakers_make_up_no_turns(write):
    file = write("WEBVTT", "", "00:01.000 --> 00:02.000", "hello", name="d.vtt")
    with pytest.raises(InputError, match="does not say who speaks"):
        thinslice.measure_cues(file)


def chat(write, timed, untimed):
    lines = ["@UTF8", "@Begin", "@Participants:\tCHI Child, MOT Mother"]
    for number in range(timed + untimed):
        bullet = f" \x15{1000 * number}_{1000 * number + 800}\x15" if number < timed else ""
        lines.append(f"*{('CHI', 'MOT')[number % 2]}:\tmore juice .{bullet}")
    return write(*lines, "@End", name="visit.cha")


def test_a_few_utterances_without_times_are_left_out_with_a_warning(command, write, tmp_path):
    done = command("cues", "measure", chat(write, 20, 1), "--out", tmp_path / "cues.csv")
    assert "A few utterances of visit have no time" in done.stderr
    assert read(tmp_path / "cues.csv").select("turns", "median_gap").row(0) == (20, 0.2)


def test_many_utterances_without_times_leave_only_turns_and_words(write):
    row = only_row(chat(write, 3, 3))
    assert (row["turns"], row["words_per_turn"], row["median_gap"]) == (6, 2, None)


def test_a_real_diarisation_and_transcript_of_one_call_agree(real):
    heard, written = (only_row(real / f"speech/sample.{kind}") for kind in ("rttm", "stm"))
    assert heard["talk_balance"] == pytest.approx(written["talk_balance"], abs=0.05)
    assert (heard["turns"], heard["speech_rate"]) == (9, None)
    assert written["words_per_turn"] == 81 / 9


def test_two_versions_of_one_conversation_are_refused(real):
    with pytest.raises(InputError, match=r"(?s)in several files.*sample\.rttm"):
        thinslice.measure_cues(real / "speech/sample.rttm", real / "speech/sample.stm")


def test_codes_of_behaviour_are_not_taken_for_speech(real):
    with pytest.raises(InputError, match="holds codes of behaviour, on the tiers childhands"):
        thinslice.measure_cues(real / "annotations/datavyu.opf")


@pytest.mark.parametrize(
    ("pairs", "ids"),
    [
        ([("1", "2"), ("1", "3")], {"1", "2", "3"}),
        ([("P1", "P2"), ("P3", "P4")], {"P1", "P2", "P3", "P4"}),
        ([("speaker1", "speaker12")], {"speaker1", "speaker12"}),
        ([("Mick", "Cho"), ("Mick", "Cho")], {"Mick", "Cho"}),
        ([("CHI", "MOT"), ("CHI", "FAT")], set()),
        ([("Interviewer", "p17"), ("Interviewer", "p18")], {"p17", "p18"}),
        ([("1", "2"), ("1", "2")], set()),
        ([("A", "B")], set()),
        ([("SPEAKER_00", "SPEAKER_01"), ("SPEAKER_00", "SPEAKER_03")], set()),
        ([("red", "blue"), ("red", "blue"), ("blue", "red")], set()),
    ],
)
def test_labels_are_not_taken_for_people(pairs, ids):
    people = without_labels({str(number): pair for number, pair in enumerate(pairs)})
    assert {person for pair in people.values() for person in pair} == ids


@pytest.mark.parametrize(
    ("text", "count"),
    [("it's well-known - yes", 3), ("[laughs] (0.5) oh <noise>", 1), ("(sighs)", 0), (" ", None)],
)
def test_only_what_is_said_counts_as_words(text, count):
    assert count_words(text) == count


def sessions(header, first, second):
    """Two conversations on one clock, whose rows begin with `first` and with `second`."""
    turns = [f"{first},A,0,4", f"{first},B,5,9", f"{second},A,0,6", f"{second},B,7,9"]
    return [f"{header},speaker,start,end", *turns, f"{first},A,10,14", f"{second},A,10,13"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (sessions("dyad,Session", "d1,1", "d1,2"), "d1 holds 2 .* Session .* its own dyad,"),
        (sessions("dyad,recording", "d1,x", "d1,y"), "d1 holds 2 .* column recording"),
        (sessions("family", "f1", "f2"), "turns holds 2 .* Rename family to dyad_id"),
        (["family,speaker,start,end", "f1,p,0,1", "f1,q,2,3", "f2,r,4,5", "f2,s,6,7"], "Rename"),
    ],
)
def test_conversations_are_not_laid_over_each_other(write, lines, message):
    with pytest.raises(InputError, match=message):
        thinslice.measure_cues(write(*lines))


def test_speech_over_ones_own_is_told_where_no_column_explains_it(command, write):
    result = command("cues", "measure", write(*sessions("dyad,site", "d1,x", "d1,x")))
    assert result.returncode == 0
    assert "In d1, a person's utterances often overlap" in result.stderr


def test_parts_of_one_conversation_are_one_dyad(command, write):
    rows = [f"{row},{place // 2}" for place, row in enumerate([*ROWS, ROWS[0]])]
    result = command("cues", "measure", write(f"{HEADER},session", *rows))
    assert result.returncode == 0
    assert "often overlap" not in result.stderr


@pytest.mark.parametrize(
    "times", ["start,end", "turn_start,turn_end", "start_ms,end", "t_start,dur"]
)
def test_milliseconds_never_pass_for_seconds(write, times):
    with pytest.raises(InputError, match="may be milliseconds"):
        thinslice.measure_cues(write(f"speaker,{times}", "a,0.0,640.0", "b,700.0,950.0"))


def test_long_turns_are_taken_once_their_unit_is_given(write):
    assert only_row(write("speaker,start_s,end_s", "a,0,640", "b,700,950"))["median_gap"] == 60
