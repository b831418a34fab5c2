"""Annotation files as transcripts, in every place that takes one."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.data import nest_folder, nest_row, oracle
from support.sets import dyad_folder, set_file, table_rows, write_csv

import thinslice
from thinslice.annotation import Annotation, AnnotationFile, Tier, read_annotations
from thinslice.annotation.reading import tier_of
from thinslice.annotation.records import Word
from thinslice.annotation.speech import Transcript, speech_tiers
from thinslice.benchmarks.built import SetRecord
from thinslice.building.dyads.lab import read_recordings
from thinslice.building.dyads.records import Recording, RejectedError
from thinslice.building.dyads.speech_files import read_dyad_speech, read_speech
from thinslice.runs.transcripts import transcripts_for

CHAT = """@UTF8
@Begin
@Participants:\tCHI Target_Child, MOT Mother
@Media:\tsecret_name, video
*MOT:\tlook here . \x15200_1000\x15
*CHI:\tball .
*MOT:\tyes . \x151400_2100\x15
*CHI:\tgone .
*CHI:\tmore . \x153000_3900\x15
@End
"""
FIRST = "MOT: look here.\nCHI: ball.\nMOT: yes."
SECOND = "CHI: gone. more."


def texts(benchmark):
    transcripts = transcripts_for(benchmark, None, "card")
    return transcripts.texts | {clip: str(error) for clip, error in transcripts.failures.items()}


@pytest.fixture
def childes(ffmpeg, tmp_path):
    """Two segments, of 0 to 2 s and 2 to 4 s, and a CHAT file of their whole video."""
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:r=10:d=4", tmp_path / "v.mp4")
    rows = [
        nest_row(question_id=f"C1_{n}", segment_id=f"v1_seg{n}", keyframe=20 * n)
        | {"start_frame": 20 * n, "end_frame": 20 * n + 20}
        for n in range(2)
    ]
    folder = nest_folder(tmp_path / "nest", rows, tmp_path / "v.mp4")
    (folder / "transcripts" / "lab").mkdir(parents=True)
    (folder / "transcripts" / "lab" / "v1.cha").write_text(CHAT)
    return folder


def test_nest_cuts_a_videos_chat_file_with_or_without_the_video(childes):
    benchmark = thinslice.load_benchmark("nest", childes)
    assert texts(benchmark) == {"v1_seg0": FIRST, "v1_seg1": SECOND}
    thinslice.cut(benchmark)
    (childes / "videos" / "lab" / "v1.mp4").unlink()
    assert texts(thinslice.load_benchmark("nest", childes)) == {"v1_seg0": FIRST, "v1_seg1": SECOND}


def test_a_segments_own_file_comes_first_and_is_not_cut(childes):
    (childes / "transcripts/lab/v1_seg1.srt").write_text("1\n00:00:00,000 --> 00:00:01,000\nown\n")
    assert texts(thinslice.load_benchmark("nest", childes))["v1_seg1"] == "own"


def test_a_blind_set_gets_only_each_clips_words(command, childes, tmp_path):
    out = tmp_path / "public"
    done = command(
        "build", "blind", "nest", "--data", childes, "--out", out, "--key", tmp_path / "k"
    )
    assert done.returncode == 0, done.stderr
    written = {path.read_text() for path in (out / "transcripts").rglob("*.*")}
    assert written == {f"{FIRST}\n", f"{SECOND}\n"}


def spans_of_one_transcript(folder, name, text):
    rows = [row | {"from": 2 * n, "to": 2 * n + 2} for n, row in enumerate(table_rows(2))]
    columns = 'id = "id"\nquestion = "q"\noptions = ["a", "b", "c"]\nanswer = "key"\n'
    path = set_file(folder, rows, f'{columns}start = "from"\nend = "to"', f'transcript = "{name}"')
    (folder / name).write_text(text)
    return thinslice.load_benchmark(path)


def test_an_edit_outdates_only_the_clips_whose_words_change(tmp_path):
    asked = []

    def note(question):
        asked.append(question.id)

    for text in (CHAT, CHAT.replace("secret_name", "renamed"), CHAT.replace("more", "again")):
        benchmark = spans_of_one_transcript(tmp_path, "v.cha", text)
        thinslice.run(benchmark, oracle(benchmark, note), tmp_path / "run")
    assert asked == ["q0", "q1", "q1"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("v.cha", "*CHI:\tball .\n", "has no times"),
        ("v.rttm", "SPEAKER v 1 0 1 <NA> <NA> A <NA>\n", "no words"),
        ("v.csv", "video,start,end,text\na,0,1,Hi\nb,0,1,Ho\n", "covers a, b"),
        ("v.json", '{"segments": [', "not valid JSON"),
    ],
)
def test_a_transcript_that_cannot_be_cut_fails_its_clips(tmp_path, name, text, message):
    failures = transcripts_for(spans_of_one_transcript(tmp_path, name, text), None, "card").failures
    assert [message in str(error) for error in failures.values()] == [True, True]


def test_a_table_for_all_recordings_gives_none_anothers_words(tmp_path):
    path = set_file(tmp_path, table_rows(4), top='video = "{vid}.mp4"\ntranscript = "all.csv"')
    (tmp_path / "all.csv").write_text("video,start,end,text\nv0.mp4,0,1,Hi.\n")
    words = texts(thinslice.load_benchmark(path))
    assert words["v0"] == "Hi."
    assert "covers v0, and not v1.mp4" in words["v1"]


def test_a_codebooks_windows_need_times_and_its_whole_recordings_do_not(childes, tmp_path):
    def words(window, name):
        top = f'title = "T"\nvideos = "v.mp4"\ntranscript = "{name}"\n{window}\n'
        (tmp_path / "c.toml").write_text(f'{top}[[questions]]\nid = "q"\ntext = "What?"\n')
        return list(texts(thinslice.load_benchmark(tmp_path / "c.toml")).values())

    (tmp_path / "timed.cha").write_text(CHAT)
    (tmp_path / "untimed.cha").write_text("*CHI:\tball .\n")
    (tmp_path / "plain.txt").write_text("CHI: ball.")
    assert words("window = 2", "timed.cha") == [FIRST, SECOND]
    for name in ("untimed.cha", "plain.txt"):
        assert words("", name) == ["CHI: ball."]
        assert "has no times" in words("window = 2", name)[0]


def test_friendbench_takes_whispers_json(tmp_path):
    dyad_folder(tmp_path, [{"sample_id": "s", "relationship": "familiar", "text_path": "s.json"}])
    segments = [{"start": 0, "end": 1, "text": " Hi."}, {"start": 1, "end": 2, "text": " Ho."}]
    (tmp_path / "data" / "s.json").write_text(json.dumps({"segments": segments}))
    assert texts(thinslice.load_benchmark("friendbench", tmp_path)) == {"s": "Hi. Ho."}


def test_an_untimed_utterance_near_an_edge_is_counted_and_not_guessed(tmp_path):
    (tmp_path / "v.cha").write_text(CHAT)
    transcript = Transcript.of(read_annotations(tmp_path / "v.cha"), ["v"])
    assert transcript.excerpt(2.5, 4) == ("CHI: more.", 1)
    assert transcript.excerpt(0.5, 0.6) == ("MOT: look here.", 0)
    assert transcript.excerpt() == (f"{FIRST}\n{SECOND}", 0)


@settings(max_examples=50, derandomize=True, database=None, deadline=None)
@given(st.sets(st.integers(1, 39)), st.lists(st.integers(0, 3), min_size=10, max_size=10))
def test_timed_words_fall_in_exactly_one_of_the_clips_that_tile_a_recording(cuts, quarters):
    words = tuple(Word(n, n + length / 4, f"w{n}") for n, length in enumerate(quarters))
    text = " ".join(word.text for word in words)
    said = Annotation(recording="v", tier="speech", start=0, end=10, text=text, words=words)
    file = AnnotationFile(path=None, format="", tiers=(tier_of(said),), annotations=(said,))
    edges = [0, *sorted(cut / 4 for cut in cuts), 10]
    parts = [Transcript.of(file, ["v"]).excerpt(*span).text for span in pairwise(edges)]
    assert " ".join(parts).split() == text.split()


def test_codes_and_glosses_stay_out_of_a_transcript(real):
    file = read_annotations(real / "annotations" / "elan_dependent_tiers.eaf")
    assert Transcript.of(file, ["v"]).excerpt(0, 5.2).text == "The quick brown fox 001"
    tiers = [Tier(recording="v", name=name) for name in ("Ann - words", "Ann - phones", "context")]
    assert speech_tiers(tiers) == tiers[:1]


def person(folder, speaker="", **files):
    paths = {column: folder / name for column, name in files.items()}
    return Recording(
        id="d_p", participant="p", video=folder, audio=folder, speaker=speaker, **paths
    )


SEGMENTS = [{"start": 1, "end": 2, "text": " Hi."}, {"start": 3, "end": 4, "text": " Ho."}]
NAMED = [
    segment | {"speaker": name} for segment, name in zip(SEGMENTS, ("Bo Li", "X"), strict=True)
]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", json.dumps({"segments": SEGMENTS[:1]})),
        ("a.json", json.dumps({"segments": NAMED})),
        (
            "a.vtt",
            "WEBVTT\n\n00:01.000 --> 00:02.000\nBo Li: Hi.\n\n00:03.000 --> 00:04.000\nX: Ho.",
        ),
        ("a.csv", "speaker,start,end,text\nBo Li,1,2,Hi.\nX,3,4,Ho.\n"),
    ],
)
def test_the_dyad_builder_takes_any_format(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    speech = read_speech(person(tmp_path, "Bo Li", transcript=name, activity=name))
    assert speech.spans == [(1, 2)]
    assert [(words.start, words.text) for words in speech.words] == [(1, "Hi.")]


def test_a_joint_whisper_transcript_is_shared_out_by_voice_activity(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"segments": SEGMENTS}))
    (tmp_path / "a.rttm").write_text("SPEAKER a 1 2.9 1 - - A\nSPEAKER a 1 1.2 1.9 - - B\n")
    both = [person(tmp_path, name, transcript="a.json", activity="a.rttm") for name in "AB"]
    assert [[w.text for w in voice.words] for voice in read_dyad_speech(both)] == [["Ho."], ["Hi."]]
    with pytest.raises(RejectedError, match="does not say who speaks"):
        read_dyad_speech([person(tmp_path, transcript="a.json")] * 2)


def test_a_labs_p101_and_101_are_two_people(tmp_path):
    rows = [
        {"dyad_id": "d", "participant_id": name, "relationship": "friends", "video": f"{name}.mp4"}
        for name in ("P101", "101")
    ]
    [dyad], rejections = read_recordings(write_csv(tmp_path / "recordings.csv", rows))
    assert (len(dyad.pair), rejections) == (2, [])
    rows = [
        {"file_id_a": f"{a}.mp4", "file_id_b": f"{b}.mp4", "participant_a": a, "participant_b": b}
        | {"relationship": label, "temporal_position": "early"}
        for a, b, label in [("P101", "7", "familiar"), ("101", "007", "stranger")]
    ]
    candidates = write_csv(tmp_path / "c.csv", rows)
    design = thinslice.Design(per_cell=1, factors=())
    assert len(thinslice.select_dyads(candidates, tmp_path / "s.csv", design).rows) == 2


@pytest.mark.parametrize(("signal", "other"), [("friends", "stranger"), ("couple", "siblings")])
def test_any_two_labels_give_d_prime(tmp_path, signal, other):
    SetRecord(made_by="render", labels={signal: "One", other: "Two"}).write(tmp_path / "set")
    rows = [{"sample_id": f"s{n}", "relationship": (signal, other)[n % 2]} for n in range(20)]
    benchmark = dyad_folder(tmp_path / "set", rows)
    model = oracle(benchmark, wrong=lambda question: question.id in ("s0", "s2", "s4", "s1"))
    run = thinslice.run(benchmark, model, tmp_path / "run", thinslice.Settings(inputs="none"))
    score = thinslice.score(run)
    # z(0.7) - z(0.1), for 7 hits and 1 false alarm in 10 each.
    assert score.rules.signal == signal
    assert score.d_prime == pytest.approx(0.5244 + 1.2816, abs=1e-3)


def test_ratings_of_friends_and_strangers_give_d_prime(command, tmp_path):
    labels = ("friends", "strangers")
    rows = [
        {"rater_id": "r", "sample_id": f"s{n}", "relationship": labels[n % 2]}
        | {"response": labels[(n + (n in (0, 1, 2, 4))) % 2]}
        for n in range(20)
    ]
    printed = command("ratings", write_csv(tmp_path / "ratings.csv", rows), "--json").stdout
    assert '"d_prime": 1.8059' in printed
