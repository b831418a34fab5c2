import shutil
from pathlib import Path

import numpy as np
import pytest
from support.recorded import RATE, Call, film, later, wander, write_sound
from support.sets import write_csv

import thinslice
from thinslice.analysis.cues.catalogue import CUES, SIGNAL_CUES, Needs
from thinslice.analysis.cues.summary import reasons_in
from thinslice.building.dyads.speech_files import Words
from thinslice.cues.manifests import lab_setups, set_setups
from thinslice.cues.recordings import is_recorded
from thinslice.cues.setups import UnmeasurableError
from thinslice.cues.spoken import read_transcript, timed_talk
from thinslice.media.encoding import wav_bytes
from thinslice.media.sound import Track

SOUND_CUES = [cue.name for cue in SIGNAL_CUES if cue.needs is Needs.SOUND]


def rows_of(*sources, **options):
    rows = thinslice.measure_cues(*sources, **options).to_dicts()
    return {row["dyad_id"]: row | {"why": reasons_in(row["missing"])} for row in rows}


def cues_in(row, names=CUES):
    return {name: row[name] for name in names if row[name] is not None}


@pytest.fixture(scope="module")
def call(real):
    return Call.read(real / "speech")


@pytest.fixture(scope="module")
def folder(call, tmp_path_factory):
    """Plain files: the real call with a voice on each channel, and with what can go wrong."""
    folder = tmp_path_factory.mktemp("recordings")
    first, second = call.microphones()
    write_sound(folder / "call.wav", [first, second])
    write_sound(folder / "swapped.WAV", [second, 0 * first, first])
    write_sound(folder / "mono.wav", [call.mix])
    write_sound(folder / "twice.wav", [call.mix, call.mix])
    write_sound(folder / "three.wav", [first, second, call.mix])
    write_sound(folder / "silent.wav", np.zeros((2, RATE)))
    (folder / "broken.mp4").write_bytes(b"<html>Sign in</html>")
    film(folder / "follows.mp4", wander(1), later(wander(1), 0.8), seconds=30)
    film(folder / "apart.mp4", wander(2), wander(3), seconds=30)
    film(folder / "upright.mp4", wander(1), seconds=30)
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    return rows_of(folder)


def test_turns_heard_in_the_real_call_give_the_cues_of_its_reference_turns(plain, real):
    heard, reference = plain["call"], rows_of(real / "speech" / "sample.rttm")["sample"]
    assert heard["seconds"] == 30
    assert (heard["turns"], heard["long_gaps"]) == (reference["turns"], 0)
    assert heard["median_gap"] == pytest.approx(reference["median_gap"], abs=0.1)
    assert heard["median_turn"] == pytest.approx(reference["median_turn"], abs=0.2)
    assert heard["talk_balance"] == pytest.approx(reference["talk_balance"], abs=0.05)


def test_neither_the_order_of_channels_nor_an_unused_one_matters(plain):
    assert set(SOUND_CUES) < set(cues_in(plain["call"]))
    assert cues_in(plain["swapped"]) == pytest.approx(cues_in(plain["call"]))


@pytest.mark.parametrize(
    ("dyad", "cue", "reason"),
    [
        ("mono", "median_gap", "one mixed channel"),
        ("twice", "pitch_range", "the same voices"),
        ("three", "turns", "3 channels have sound"),
        ("silent", "turns", "silent"),
        ("broken", "motion_energy", "broken.mp4 cannot be read"),
        ("upright", "motion_energy", "not two people side by side"),
    ],
)
def test_a_file_that_cannot_be_used_has_no_cue_and_says_why(plain, dyad, cue, reason):
    assert not cues_in(plain[dyad])
    assert reason in plain[dyad]["why"][cue]


def test_video_without_sound_gives_motion_alone(plain):
    assert plain["follows"]["motion_lag"] == 0.8
    assert plain["follows"]["motion_synchrony"] > 0.5 > 0.2 > plain["apart"]["motion_synchrony"]
    assert plain["follows"]["why"]["turns"] == "the source has no sound"


def test_one_mixed_channel_is_refused_with_the_fix(command, folder, tmp_path):
    done = command("cues", "measure", folder / "mono.wav", "--out", tmp_path / "cues.csv")
    assert done.returncode == 2
    assert "one mixed channel" in done.stderr
    assert "vad column" in done.stderr
    assert not (tmp_path / "cues.csv").exists()


def manifest(path, **dyads):
    """Each dyad is its columns, as a value for both people or a pair."""
    columns = dict.fromkeys(column for dyad in dyads.values() for column in dyad)
    rows = []
    for name, dyad in dyads.items():
        for person in (0, 1):
            cells = {column: dyad.get(column, "") for column in columns}
            cells = {k: v[person] if isinstance(v, list) else v for k, v in cells.items()}
            rows.append({"dyad_id": name, "participant_id": f"{name}{7 + person}"} | cells)
    return write_csv(path, rows)


@pytest.fixture(scope="module")
def lab(folder, call, real, tmp_path_factory):
    here = tmp_path_factory.mktemp("lab")
    first, second = call.microphones()
    for name, sound in {"a": first, "b": second, "short": second[: 20 * RATE]}.items():
        write_sound(here / f"{name}.wav", [sound])
    film(here / "b.mp4", later(wander(1), 0.8), seconds=30)
    shutil.copy(folder / "upright.mp4", here / "a.mp4")
    names = ["speaker90 Diane", "speaker91 Sheila"]
    said = {"transcript": real / "speech" / "sample.stm", "speaker": names}
    timed = {"vad": real / "speech" / "sample.rttm", **said}
    manifest(
        here / "visits.csv",
        mixed={"audio": folder / "mono.wav", **timed},
        transcribed={"audio": folder / "mono.wav", **said},
        swapped={"audio": folder / "call.wav", "channel": ["right", "left"], **timed},
        separate={"audio": ["a.wav", "b.wav"], "video": ["a.mp4", "b.mp4"], **said},
        uneven={"audio": ["a.wav", "short.wav"]},
        overrun={"audio": "short.wav", **timed},
        lost={"audio": "lost.wav", "video": folder / "apart.mp4", **timed},
    )
    return rows_of(here)


def test_one_microphone_gives_each_voice_if_the_turns_are_supplied(lab, plain):
    heard = cues_in(plain["call"], ["pitch_range", "pitch_convergence", "loudness_range"])
    assert cues_in(lab["mixed"], heard) == pytest.approx(heard, abs=0.3)
    assert lab["mixed"]["words_per_turn"] * lab["mixed"]["turns"] == pytest.approx(81)
    assert (lab["mixed"]["participant_1"], lab["mixed"]["participant_2"]) == ("mixed7", "mixed8")


def test_a_timed_transcript_stands_in_for_voice_activity_on_one_microphone(lab):
    assert lab["transcribed"]["turns"] == 9
    assert lab["transcribed"]["pitch_range"] == pytest.approx(lab["mixed"]["pitch_range"], abs=1.2)


def test_swapped_microphones_are_put_right(lab):
    expected = cues_in(lab["mixed"], SOUND_CUES)
    assert cues_in(lab["swapped"], SOUND_CUES) == pytest.approx(expected, abs=0.05)


def test_a_file_for_each_person_gives_every_cue(lab, plain):
    assert not lab["separate"]["why"]
    assert lab["separate"]["median_gap"] == plain["call"]["median_gap"]
    assert lab["separate"]["motion_lag"] == 0.8


def test_files_that_may_be_out_of_step_give_no_timing(lab):
    assert "a.wav lasts 30.0 s and short.wav 20.0 s" in lab["uneven"]["why"]["median_gap"]
    assert "after the sound has ended" in lab["overrun"]["why"]["median_gap"]


def test_missing_sound_costs_only_the_cues_of_voices(lab):
    assert set(lab["lost"]["why"]) == set(SOUND_CUES)
    assert "lost.wav is missing" in lab["lost"]["why"]["pitch_range"]


def test_a_third_person_is_refused(tmp_path):
    rows = [{"dyad": "d", "person": name, "audio": "d.wav"} for name in ("ann", "ben", "cy")]
    with pytest.raises(thinslice.InputError, match=r"row 4 \(d\): its rows name ann, ben, cy"):
        lab_setups(write_csv(tmp_path / "visits.csv", rows))


def test_a_channel_for_only_one_of_the_two_is_refused(tmp_path):
    path = manifest(tmp_path / "visits.csv", d={"audio": "d.wav", "channel": ["", 2]})
    with pytest.raises(thinslice.InputError, match="only one of the two has a channel"):
        lab_setups(path)


def test_sites_keep_dyads_and_people_apart_and_labels_name_nobody(tmp_path):
    def setups(names):
        rows = [
            {"dyad_id": 1, "participant_id": name, "site": site, "video": "d.mp4"}
            for site in ("north", "south")
            for name in names
        ]
        return [(one.id, one.people) for one in lab_setups(write_csv(tmp_path / "v.csv", rows))]

    assert setups(["17", "18"]) == [
        ("north/1", ("north/17", "north/18")),
        ("south/1", ("south/17", "south/18")),
    ]
    assert setups(["mother", "child"]) == [("north/1", ()), ("south/1", ())]


def test_a_set_is_heard_in_its_videos_and_each_file_is_checked(dyads, call):
    data = dyads / "synthetic" / "data"
    stereo = Track(call.microphones(), RATE)
    film(data / "video" / "sample_000.mp4", wander(1), wander(2), seconds=30, sound=stereo)
    (data / "audio" / "sample_000.wav").write_bytes(wav_bytes(call.mix))
    (data / "video" / "sample_001.mp4").unlink()
    table = thinslice.measure_cues(dyads, slices=[15, None]).to_dicts()
    rows = {(row["dyad_id"], row["slice"]): row for row in table}
    why = {key: reasons_in(row["missing"]) for key, row in rows.items()}

    assert set(why["sample_000", None]) == {"speech_rate_difference"}
    assert rows["sample_000", 15]["turns"] < rows["sample_000", None]["turns"] == 9
    assert "no times" in why["sample_000", 15]["words_per_turn"]
    assert "sample_001.mp4 is missing" in why["sample_001", None]["motion_energy"]
    assert "one mixed channel" in why["sample_002", None]["median_gap"]
    assert rows["sample_002", None]["turns"] == 3


def test_a_set_of_text_alone_gives_the_cues_of_words(dyads):
    for kind in ("audio", "video"):
        shutil.rmtree(dyads / "synthetic" / "data" / kind)
    (dyads / "synthetic/data/text/sample_000.txt").write_text("A: One two three.\nB: Four.\n")
    row = rows_of(dyads)["sample_000"]
    assert cues_in(row) == pytest.approx({"turns": 2, "words_per_turn": 2, "word_balance": 1 / 3})


def test_a_sets_people_come_from_its_file_ids(tmp_path):
    ids = [
        ("V00", "0809", "V00_S0809_I00000582_P0947", "V00_S0809_I00000582_P0844A"),
        ("lab", "d_1", "d_1_ann", "d_1_ben"),
        ("lab", "3", "left", "right"),
    ]
    columns = ("vendor_id", "session_id", "file_id_a", "file_id_b")
    rows = [
        {"sample_id": f"s{n}", "relationship": "stranger", **dict(zip(columns, cells, strict=True))}
        for n, cells in enumerate(ids)
    ]
    write_csv(tmp_path / "metadata.csv", rows)
    setups = set_setups(thinslice.load_benchmark("friendbench", tmp_path))
    assert [setup.people for setup in setups] == [("V00/P0947", "V00/P0844"), ("ann", "ben"), ()]


def test_turns_and_annotations_beside_media_are_not_recordings(real, synthetic, tmp_path):
    turns = [{"speaker": "ann", "start": 0, "end": 1, "video": "a.mp4"}]
    assert not is_recorded(write_csv(tmp_path / "turns.csv", turns))
    assert not any(map(is_recorded, [real / "speech", real / "conversations", synthetic / "nest"]))
    codes = [{"onset": 0, "code": "video"}]
    assert not is_recorded(write_csv(tmp_path / "codes.csv", codes))
    assert is_recorded(manifest(tmp_path / "visits.csv", d={"video": "d.mp4", "time": "10:30"}))
    config = synthetic / "friendbench" / "synthetic"
    assert all(map(is_recorded, [config, config / "data" / "metadata.csv", Path("friendbench")]))


@pytest.mark.parametrize(
    "text",
    [
        "Speaker 1: So, at 10:30?\nSpeaker 2: Yes [laughs]\nwe did.\n\nspeaker 1: Oh.",
        "[0:01] A: So, at 10:30?\r\n[0:02.5 - 0:04] B: Yes we did.\r\n[0:05] A: Oh.",
        "[P0947]: So, at 10:30?\n[P0012]: Yes we did.\n[P0947]: Oh.",
        "Ann (0:01): So, at 10:30?\nBen (0:03): Yes\nwe 10:30\nAnn (0:05): Oh.",
    ],
)
def test_a_transcript_gives_each_lines_speaker_and_words(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    lines = read_transcript(tmp_path / "a.txt").utterances
    assert [(line.speaker, line.words) for line in lines] == [(0, 3), (1, 3), (0, 1)]


@pytest.mark.parametrize(
    ("text", "reason"), [("Hello.\nHi.", "names no speakers"), ("A: x\nB: y\nC: z", "a, b, c")]
)
def test_a_transcript_without_two_speakers_says_so(tmp_path, text, reason):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(UnmeasurableError, match=reason):
        read_transcript(tmp_path / "a.txt")


def test_an_utterance_that_spans_two_turns_is_shared_between_them():
    talk = timed_talk([[(0, 2), (5, 6)], [(3, 4)]], [[Words(0, 6, "a b c d e f g")], None])
    assert [utterance.words for utterance in talk.utterances] == [4, None, 3]
