"""Each annotation format, in the forms that its program writes."""

import json
import zipfile
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from thinslice.annotation import read_annotations
from thinslice.annotation.formats import MAX_BYTES
from thinslice.core.errors import InputError


@pytest.fixture
def read(tmp_path):
    def write_and_read(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_annotations(tmp_path / name)

    return write_and_read


def rows(file, *fields):
    fields = fields or ("tier", "start", "end", "text")
    return [tuple(getattr(row, field) for field in fields) for row in file.annotations]


ELAN_COUNTS = {"text": 399, "gestures": 1197, "gest_included": 1197}
ELAN_COUNTS |= {"words-timesub": 1995, "words-symsub": 1995, "words-pos": 1995}
PRAAT_COUNTS = {"CHI*": 1, "MOT*": 1, "C1": 1, "C2": 1, "LF2P": 1}


@pytest.mark.parametrize(
    ("name", "counts", "first"),
    [
        ("annotations/elan_dependent_tiers.eaf", ELAN_COUNTS, (2, 5)),
        ("annotations/praat.TextGrid", PRAAT_COUNTS, (1.602202, 2.214935)),
        ("annotations/boris_aggregated.tsv", {"behavior": 18}, (1.8, 8.125)),
        ("annotations/datavyu.opf", {"childhands": 50, "parenthands": 50}, (28.846, 157.944)),
        ("annotations/datavyu_childhands.csv", {"childhands": 50}, (28.846, 157.944)),
        ("speech/sample.rttm", {"speaker90": 5, "speaker91": 5}, (6.69, 7.12)),
        ("speech/sample.stm", {"Diane": 8, "Sheila": 5}, (6.68, 7.16)),
    ],
)
def test_real_files_give_their_counts(real, name, counts, first):
    file = read_annotations(real / name)
    assert Counter(row.tier for row in file.annotations) == counts
    assert rows(file, "start", "end")[0] == pytest.approx(first)
    assert all(0 <= row.start <= row.end for row in file.annotations)


def test_a_real_textgrids_empty_tiers_are_listed(real):
    assert len(read_annotations(real / "annotations/praat.TextGrid").tiers) == 11


def test_datavyus_project_and_export_hold_the_same_cells(real):
    project, export = (
        rows(read_annotations(real / "annotations" / name), "tier", "start", "end", "codes")
        for name in ("datavyu.opf", "datavyu_childhands.csv")
    )
    assert project[:50] == export
    assert export[0][-1] == {"hand": "left", "look": ""}


def eaf(times, tiers, header="<HEADER/>", prologue=""):
    slots = "".join(
        f'<TIME_SLOT TIME_SLOT_ID="ts{number}"' + ("/>" if ms is None else f' TIME_VALUE="{ms}"/>')
        for number, ms in enumerate(times, 1)
    )
    return (
        f'{prologue}<ANNOTATION_DOCUMENT VERSION="2.4"><LICENSE/>{header}'
        f"<TIME_ORDER>{slots}</TIME_ORDER>{tiers}</ANNOTATION_DOCUMENT>"
    )


def tier(name, *annotations, **attributes):
    written = "".join(f' {key.upper()}="{value}"' for key, value in attributes.items())
    inside = "".join(f"<ANNOTATION>{annotation}</ANNOTATION>" for annotation in annotations)
    return f'<TIER TIER_ID="{name}"{written}>{inside}</TIER>'


def aligned(number, first, last, text):
    return (
        f'<ALIGNABLE_ANNOTATION ANNOTATION_ID="a{number}" TIME_SLOT_REF1="ts{first}" '
        f'TIME_SLOT_REF2="ts{last}"><ANNOTATION_VALUE>{text}</ANNOTATION_VALUE>'
        "</ALIGNABLE_ANNOTATION>"
    )


def dependent(number, parent, text, after=None):
    previous = f' PREVIOUS_ANNOTATION="a{after}"' if after else ""
    return (
        f'<REF_ANNOTATION ANNOTATION_ID="a{number}" ANNOTATION_REF="a{parent}"{previous}>'
        f"<ANNOTATION_VALUE>{text}</ANNOTATION_VALUE></REF_ANNOTATION>"
    )


def test_elans_dependent_tiers_share_their_parents_time_at_any_depth(read):
    tiers = (
        tier("gloss", dependent(6, 5, ""), parent_ref="morphs")
        + tier("morphs", dependent(4, 3, "dog"), dependent(5, 3, "s", 4), parent_ref="words")
        + tier("words", dependent(3, 1, "dogs", 2), dependent(2, 1, "two"), parent_ref="话")
        + tier("话", aligned(1, 1, 2, "two dogs"))
    )
    assert rows(read("a.eaf", eaf([1000, 5000], tiers))) == [
        ("gloss", 4, 5, ""),
        ("morphs", 3, 4, "dog"),
        ("morphs", 4, 5, "s"),
        ("words", 1, 3, "two"),
        ("words", 3, 5, "dogs"),
        ("话", 1, 5, "two dogs"),
    ]


def test_unaligned_slots_are_spaced_by_their_own_tier_and_not_by_another(read):
    words = [aligned(2, 1, 2, "a"), aligned(3, 2, 4, "b"), aligned(4, 4, 5, "c")]
    tiers = tier("said", aligned(1, 1, 5, "a b c")) + tier("words", *words, parent_ref="said")
    tiers += tier("gaze", aligned(5, 3, 6, "toy"), aligned(6, 7, 8, "away"))
    file = read("a.eaf", eaf([0, None, 100, None, 3000, None, 4000, None], tiers))
    assert rows(file, "start", "end")[1:] == [(0, 1), (1, 2), (2, 3), (0.1, 2.05), (4, None)]


def test_elans_video_names_the_recording_and_shifts_its_times(read):
    header = (
        '<HEADER><MEDIA_DESCRIPTOR MEDIA_URL="file:///s.wav" MIME_TYPE="audio/x-wav"/>'
        '<MEDIA_DESCRIPTOR MEDIA_URL="file:///C:/lab/visit%201#2.MOV" MIME_TYPE="video/*" '
        'TIME_ORIGIN="500"/></HEADER>'
    )
    tiers = tier("gaze", aligned(1, 1, 2, "toy"), annotator="Ann", participant="CHI") + tier("talk")
    file = read("a.eaf", eaf([0, 1000], tiers, header))
    fields = ("recording", "participant", "coder", "start", "end")
    assert rows(file, *fields) == [("visit 1#2", "CHI", "Ann", 0.5, 1.5)]
    assert [tier.name for tier in file.tiers] == ["gaze", "talk"]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    "entities", [f'<!ENTITY e0 "ha">{LAUGHS}', '<!ENTITY e9 SYSTEM "private.txt">']
)
def test_xml_entities_are_refused(read, tmp_path, entities):
    (tmp_path / "private.txt").write_text("private")
    tiers = tier("gaze", aligned(1, 1, 2, "&e9;"))
    with pytest.raises(InputError, match="defines XML entities"):
        read("a.eaf", eaf([0, 1], tiers, prologue=f"<!DOCTYPE x [{entities}]>"))


def test_files_past_the_limit_are_refused_on_disk_and_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.opf", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("db", bytes(MAX_BYTES + 1))
    with pytest.raises(InputError, match="unpacks to more than 64 MiB"):
        read_annotations(tmp_path / "a.opf")
    with (tmp_path / "a.eaf").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit for such a file is 64 MiB"):
        read_annotations(tmp_path / "a.eaf")


LONG_TEXTGRID = """File type = "ooTextFile"
Object class = "TextGrid"

xmin = 0
xmax = 3
tiers? <exists>
size = 2
item []:
    item [1]:
        class = "IntervalTier"
        name = " é "
        xmin = 0
        xmax = 3
        intervals: size = 2
        intervals [1]:
            xmin = 0
            xmax = 5e-05
            text = " "
        intervals [2]:
            xmin = 5e-05
            xmax = 3
            text = "say ""item [2]"" 5
times!"
    item [2]:
        class = "TextTier"
        name = "é"
        xmin = 0
        xmax = 3
        points: size = 1
        points [1]:
            time = 1.5
            mark = "H*"
"""
SHORT_TEXTGRID = (
    'File type = "ooTextFile"\nObject class = "TextGrid"\n\n0\n3\n<exists>\n2\n'
    '"IntervalTier"\n" é "\n0\n3\n2\n0\n5e-05\n""\n5e-05\n3\n"say ""item [2]"" 5\ntimes!"\n'
    '"TextTier"\n"é"\n0\n3\n1\n1.5\n"H*"'
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("text", [LONG_TEXTGRID, SHORT_TEXTGRID], ids=["long", "short"])
def test_textgrids_in_each_form(read, text, encoding):
    assert rows(read("a.TextGrid", text, encoding)) == [
        ("é", 0.00005, 3, 'say "item [2]" 5\ntimes!'),
        ("é (2)", 1.5, 1.5, "H*"),
    ]


CHAT = """@UTF8
@Begin
@Participants:\tCHI Ann Target_Child, MOT Mother, FAT Father
@Media:\tvisit1, video
@Transcriber:\tBo
*MOT:\t<do you> [/] do you want (.) ice+cream ? \x151000_2500\x15
%mor:\tv|do
%spa:\t$YQ
*CHI:\txxx doggie [: dog] &=laughs +... [+ IMIT]
@Comment:\tthey move
*MOT:\tfirst \x154000_4500\x15
\tno:: +/. \x154600_5000\x15
*CHI:\t0 [=! cries] . \x15%mov:"visit1"_6000_7000\x15
@End
"""


def test_a_renamed_chat_file_gives_readable_utterances(read):
    file = read("renamed.cha", CHAT)
    assert rows(file) == [
        ("MOT", 1, 2.5, "do you do you want ice cream?"),
        ("CHI", None, None, "[unintelligible] doggie [laughs]..."),
        ("MOT", 4, 5, "first no."),
        ("CHI", 6, 7, ""),
    ]
    assert set(rows(file, "recording", "coder")) == {("visit1", "Bo")}
    assert file.annotations[0].codes["%spa"] == "$YQ"
    assert [tier.name for tier in file.tiers] == ["CHI", "MOT", "FAT"]


ZOOM = """WEBVTT

1
00:00:01.000 --> 00:00:02.500
Ann Lee (she/her): We met at 10:30: late.

2
00:00:03.000 --> 00:00:04.000
The ratio is: three
"""
TEAMS = """WEBVTT

NOTE made by Teams

5f1c-9a/17-0
0:0:1.0 --> 0:0:2.5
<v Ann Lee (she/her)>We met at 10:30:
late.</v>

NOTE between cues

5f1c-9a/18-0
00:03.000 --> 00:04.000 align:start
The <i>ratio</i><00:00:03.500> is:<00:00:03.700>&nbsp;three
"""
SRT = ZOOM.removeprefix("WEBVTT\n\n").replace(".000", ",000").replace(".500", ",500")


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.vtt", ZOOM), ("a.VTT", TEAMS), ("a.mp4.srt", "\ufeff" + SRT.replace("\n", "\r\n"))],
    ids=["zoom", "teams", "srt"],
)
def test_subtitles_give_their_speakers(read, name, text):
    assert rows(read(name, text), "recording", "participant", "start", "end", "text") == [
        ("a", "Ann Lee (she/her)", 1, 2.5, "We met at 10:30: late."),
        ("a", "", 3, 4, "The ratio is: three"),
    ]


def test_an_srt_cues_number_is_told_from_its_words(read):
    texts = ["", "1984\n", "born in\n1999\n"]
    cues = [f"{n}\n00:00:0{n},000 --> 00:00:0{n},500\n{text}" for n, text in enumerate(texts, 1)]
    assert rows(read("a.srt", "\n".join(cues)), "text") == [("",), ("1984",), ("born in 1999",)]


def test_cues_that_are_empty_end_in_a_number_or_have_two_voices(read):
    cues = ["", "Room\n101", "7", "<v A>Hi <v.loud B>Ho &lt;3"]
    text = "".join(f"\n\n00:0{n}.000 --> 00:0{n}.500\n{cue}" for n, cue in enumerate(cues))
    assert rows(read("a.vtt", f"WEBVTT{text}"), "participant", "text") == [
        ("", ""),
        ("", "Room 101"),
        ("", "7"),
        ("A", "Hi"),
        ("B", "Ho <3"),
    ]


@pytest.mark.parametrize(
    ("document", "speaker"),
    [
        ({"text": " Hi.", "segments": [{"start": 1, "end": 2.5, "text": " Hi."}]}, ""),
        ({"segments": [{"start": 1, "end": 2.5, "text": "Hi.", "speaker": "S_01"}]}, "S_01"),
        ({"transcription": [{"offsets": {"from": 1000, "to": 2500}, "text": " Hi."}]}, ""),
        ({"chunks": [{"timestamp": [1, 2.5], "text": " Hi."}]}, ""),
        ([{"start": 1, "end": 2.5, "text": "Hi.", "speaker": "A"}], "A"),
    ],
)
def test_whispers_json_and_its_kin(read, document, speaker):
    file = read("a.json", json.dumps(document, indent=1))
    assert rows(file, "participant", "start", "end", "text") == [(speaker, 1, 2.5, "Hi.")]


def test_nist_files_may_have_comments_labels_and_other_lines(read):
    stm = ";; note\ncall 1 A 1 2 <o,f0,male> Hi there\ncall 1 inter_segment_gap 2 3\n"
    assert rows(read("a.stm", stm)) == [("A", 1, 2, "Hi there")]
    rttm = "SPKR-INFO c 1 <NA> <NA> <NA> adult A <NA>\nSPEAKER c 1 0.1 0.2 <NA> <NA> A <NA>\n"
    assert rows(read("a.rttm", rttm)) == [("A", 0.1, 0.3, "")]


BORIS_7 = """Observation id,first,,,,,,
,,,,,,,
Player #1,C:/lab/v.mp4,,,,,,
Time offset (s),10.0,,,,,,
independent variables,,,,,,,
variable,value,,,,,,
Coder,Ann,,,,,,
Time,Media file path,Total length,Subject,Behavior,Behavioral category,Modifier 1,Status
11.0,C:/lab/v.mp4,60,child,look,gaze,toy,START
12.0,C:/lab/v.mp4,60,No focal subject,cough,,,POINT
13.0,C:/lab/v.mp4,60,child,look,gaze,toy,STOP
"""
BORIS_8_TABULAR = """Observation id,coder,Subject,Behavior,Behavioral category,Modifier #1,\
Behavior type,Time,Media file name
first,Ann,child,look,gaze,toy,START,1.000,/lab/v.mp4
first,Ann,,cough,,,POINT,2.000,/lab/v.mp4
first,Ann,child,look,gaze,toy,STOP,3.000,/lab/v.mp4
"""
BORIS_8_AGGREGATED = (
    "Observation id;Observer;Subject;Behavior;Behavioral category;Modifier #1;Behavior type;"
    "Start (s);Stop (s);Duration (s);Media file name\n"
    "first;Ann;child;look;gaze;toy;STATE;1,000;3,000;2,000;v.mp4\n"
    "first;Ann;No focal subject;cough;Not defined;None;POINT;2,000;2,000;NA;v.mp4\n"
)


@pytest.mark.parametrize(
    "text", [BORIS_7, BORIS_8_TABULAR, BORIS_8_AGGREGATED], ids=["7", "8", "aggregated"]
)
def test_boris_exports_give_the_same_events(read, text):
    file = read("a.csv", text)
    assert rows(file) == [("gaze", 1, 3, "look"), ("behavior", 2, 2, "cough")]
    assert rows(file, "recording", "participant", "coder", "codes") == [
        ("v", "child", "Ann", {"modifiers": "toy"}),
        ("v", "", "Ann", {}),
    ]


def test_two_observations_of_one_video_stay_apart(read):
    text = "Observation id,Media file,Behavior,Start (s),Stop (s)\n"
    text += "v Ann,v.mp4,look,1,2\nv Bo,v.mp4,look,1,3\nyard,LIVE,run,0,1\n"
    assert rows(read("a.csv", text), "recording", "coder") == [
        ("v", "v Ann"),
        ("v", "v Bo"),
        ("yard", ""),
    ]


DATAVYU_SAVED = """#4
talk (MATRIX,true,who speaks)-who|NOMINAL,words|NOMINAL
00:00:01:000,00:00:02:500,(mom,yes\\, (now))
00:00:03:000,00:00:00:000,(<who>,oh)
trial (MATRIX,true,)-kind|NOMINAL
00:00:00:000,00:00:04:000,(play)
"""
DATAVYU_BY_FRAME = """framenum,time,talk.ordinal,talk.onset,talk.offset,talk.who,talk.words,\
trial.onset,trial.offset,trial.kind
1,0,,,,,,0,4000,"play",
2,1000,1,1000,2500,"mom","yes, (now)",0,4000,"play",
3,2000,1,1000,2500,"mom","yes, (now)",0,4000,"play",
4,3000,2,00:00:03:000,00:00:00:000,"","oh",0,4000,"play",
"""


@pytest.mark.parametrize("text", [DATAVYU_SAVED, DATAVYU_BY_FRAME], ids=["saved", "frames"])
def test_datavyus_csv_files_give_a_row_for_each_cell(read, text, caplog):
    assert rows(read("a.csv", text)) == [
        ("talk", 1, 2.5, "who=mom; words=yes, (now)"),
        ("talk", 3, 3, "words=oh"),
        ("trial", 0, 4, "play"),
    ]
    assert "no offset are read as points" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "tier,start,end,text\ngaze,61.5,62,3\n",
        "My coding\n\nType;Begin Time;End Time;Value\ngaze;1:01,5;0:01:02;3\n",
        "tier,onset_ms,offset (ms),code\ngaze,61500,62000,3\n",
        "onset\tduration\tgaze\n61.5\t0.5\t3\n",
        "Begin Time - ss.msec\tEnd Time - ss.msec\tgaze\ttalk\n61.5\t62\t3\t\n",
        "Begin Time - msec\tEnd Time - msec\tgaze\n61500\t62000\t3\n",
        '"#file:///v.mp4 -- offset: 0"\ngaze\t\t00:01:01.500\t61.5\t00:01:02.000\t62.0\t3\n',
        "gaze\t61.5\t62.0\t0.5\t3\ta.eaf\tC:\\lab\\a.eaf\n",
        "gaze\t7\t61500\t62000\t500\t3\n",
    ],
)
def test_plain_tables_and_elans_text_export(read, text):
    assert rows(read("a.txt", text), "recording", "tier", "start", "end", "text") == [
        ("a", "gaze", 61.5, 62, "3")
    ]


def test_a_tables_videos_of_one_name_keep_their_folders(read):
    videos = ["d1/a.mp4", "d2\\a.mp4", "d1/b.MOV", "P01.2"]
    text = "video,time,code\n" + "".join(f"{video},1,x\n" for video in videos)
    assert rows(read("a.csv", text), "recording") == [("d1/a",), ("d2/a",), ("b",), ("P01.2",)]


BAD_FILES = [
    ("a.docx", "text", r"Give one that ends in \.eaf"),
    ("a.eaf", eaf([0], "")[:-9], "line 1"),
    ("a.eaf", "<html/>", "not ELAN's"),
    ("a.eaf", eaf([0], tier("t", aligned(1, 1, 9, "x"))), "broken reference.*ts9"),
    ("a.eaf", eaf([], tier("t", parent_ref="u") + tier("u", parent_ref="t")), "broken reference"),
    ("a.eaf", eaf([9, 1], tier("t", aligned(1, 1, 2, "x"))), "annotation a1: it ends at 0.001"),
    ("a.TextGrid", LONG_TEXTGRID[:520], "cut short"),
    ("a.TextGrid", LONG_TEXTGRID.partition("        points [1]")[0], "cut short"),
    ("a.cha", "Just words.", "is not CHAT"),
    ("a.vtt", "WEBVTT\n\n00:01.000 --> soon\nHi\n", "needs two times"),
    ("a.srt", "Just words.", "is not SRT"),
    ("a.json", '{"segments": [{"text": "Hi"}]}', "segment 1: it needs start and end"),
    ("a.json", '{"segments": [{"start": NaN, "end": 1}]}', "segment 1"),
    ("a.json", '{"segments": [', "not valid JSON"),
    ("a.rttm", "SPEAKER c 1 x 1 <NA> <NA> A", "line 1: start is 'x'"),
    ("a.opf", "no zip", "not a Datavyu project"),
    ("a.csv", BORIS_7.replace("STOP", "POINT"), "row 9: look never stops"),
    ("a.csv", BORIS_7.replace("START", "POINT"), "row 11: look stops, but has not started"),
    ("a.csv", "start,end,text\n0:00:01:12,2,x\n", "row 2: start is '0:00:01:12'"),
    ("a.tsv", "start\tend\ttext\n0\t2480\tHi.\n", "may be milliseconds.*start_ms"),
    ("a.csv", "video,start,end,code\nv,1,2,x\nTotal,1,2,\n", "row 3: .* row of totals"),
    ("a.csv", "ordinal;onset;offset\n1;28.846;29.000\n", "onset '28.846' is ambiguous"),
    ("a.csv", "clip,rating\n1,2\n", "has no column start"),
]


@pytest.mark.parametrize(("name", "text", "message"), BAD_FILES, ids=range(len(BAD_FILES)))
def test_bad_files_are_refused_with_the_place(read, name, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(name, text)
    assert name in str(refusal.value)


SAMPLES = {
    "a.eaf": eaf([0, None, 9], tier("t", aligned(1, 1, 2, "x"), aligned(2, 2, 3, "y"))),
    "a.TextGrid": LONG_TEXTGRID,
    "a.cha": CHAT,
    "a.vtt": TEAMS,
    "a.json": '{"segments": [{"start": 1, "end": 2, "words": [{"word": "a", "start": 1}]}]}',
    "a.csv": BORIS_7,
    "b.csv": DATAVYU_SAVED,
    "c.csv": DATAVYU_BY_FRAME,
}


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(sorted(SAMPLES)), st.text('0-9.:,"\t\n<[\\ é', max_size=3), st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path_factory, name, junk, data):
    text = SAMPLES[name]
    start = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / name
    path.write_text(text[:start] + junk + text[start + data.draw(st.integers(0, 30)) :])
    try:
        times = rows(read_annotations(path), "start", "end")
    except InputError as error:
        assert name in str(error)
    else:
        assert all(0 <= start <= end for start, end in times if None not in (start, end))
