"""The files that raters are sent: how they are made, and what happens when one goes wrong."""

import os
import shutil
from collections import Counter
from types import SimpleNamespace

import av
import numpy as np
import pytest
from support.sets import dyad_folder, dyad_rows
from support.study import answer_to, seconds_in, tones, tones_in, visit_codebook, visit_set

import thinslice
from thinslice.core.records import SAMPLE_RATE
from thinslice.media import loudness
from thinslice.media.colour import BT709
from thinslice.media.encoding import wav_bytes, write_video
from thinslice.media.sound import read_track
from thinslice.media.worker import MediaWorkers

QUESTION = '\n[[questions]]\nid = "warmth"\ntext = "How warm?"\nscale = { from = 1, to = 5 }'


@pytest.fixture(autouse=True)
def _no_child_processes(monkeypatch):
    """Starting them would take most of these tests' time."""
    monkeypatch.setattr(MediaWorkers, "call", lambda _, path, read, *values: read(*values))


def film(path, hertz):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, [np.zeros((16, 16, 3), np.uint8)] * 5, 5, tones([hertz]))


def filmed_dyads(folder, count):
    """A FriendBench-format set in which clip n has a tone of 100(n + 3) Hz."""
    for number in range(count):
        film(folder / "data" / "video" / f"sample_{number:03}.mp4", 100 * (number + 3))
    return dyad_folder(folder, dyad_rows()[:count])


def codebook(folder, videos, keys=""):
    (folder / "codebook.toml").write_text(f'videos = "{videos}"\n{keys}{QUESTION}')
    return thinslice.load_benchmark(folder / "codebook.toml")


def files_of(study, modality):
    materials = study.raters.materials
    shown = materials.shown[modality]
    return {question.clip_id: shown[question.id].file for question in materials.questions}


def at_first_trial(study):
    """A new rater, with their screen and the file that it plays."""
    client = study.join()
    screen = study.go(client, until="trial")[-1]
    (modality,) = study.raters.materials.modalities
    played = client.get(screen["media"]).content
    (file,) = (path for path in files_of(study, modality).values() if path.read_bytes() == played)
    return SimpleNamespace(client=client, screen=screen, file=file)


def progress_page(study):
    secret = study.raters.database.fact("progress_secret")
    return study.visitor(f"secret={secret}").get("/progress").raise_for_status().text


def become_a_folder(path):
    path.unlink()
    path.mkdir()


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 99), become_a_folder])
def test_a_faulty_clip_is_reported_and_another_of_its_label_given(start, tmp_path, caplog, spoil):
    study = start(filmed_dyads(tmp_path / "set", 4), modalities=["audio"], block_size=2)
    rater = at_first_trial(study)
    spoil(rater.file)
    assert rater.client.get(rater.screen["media"]).status_code == 410
    another = rater.client.get("/api/screen").json()
    assert (another["heading"], another["options"]) == ("1 of 2", rater.screen["options"])
    assert "left out" in another["notice"]
    assert rater.client.get(another["media"]).status_code == 200

    # Another tab's answer about the lost clip is not taken for the new one.
    study.now += 60
    late = answer_to(rater.screen, study.rng)
    assert rater.client.post(f"/api/steps/{rater.screen['step']}", json=late).json() == another

    screens = study.go(rater.client)
    assert Counter(screen["kind"] for screen in screens) == {
        "trial": 2,
        "attention": 2,
        "form": 2,
        "finished": 1,
    }
    rows = study.export()[1]
    assert sorted(row["relationship"] for row in rows) == ["familiar", "stranger"]
    assert rater.file.stem not in [row["sample_id"] for row in rows]
    assert caplog.text.count(str(rater.file)) == 1
    assert str(rater.file) in progress_page(study)


def test_without_another_clip_raters_go_on_and_the_study_still_fills(start, tmp_path):
    benchmark = thinslice.load_benchmark(visit_codebook(tmp_path / "set"))
    study = start(benchmark, modalities=["audio"], ratings_per_clip=1)
    lost = files_of(study, "audio")["ann"]
    lost.rename(tmp_path / "away")
    screens = study.go(study.join())
    assert [screen["kind"] for screen in screens].count("trial") == 1
    assert study.visitor().get("/api/screen").json()["kind"] == "full"
    assert "50% done" in progress_page(study)

    (tmp_path / "away").rename(lost)
    assert "cannot get" not in progress_page(study)
    study.go(study.join())
    assert "100% done" in progress_page(study)


def test_a_clip_with_a_good_file_cannot_be_skipped_by_any_request(start, tmp_path):
    study = start(filmed_dyads(tmp_path / "set", 4), modalities=["audio"], block_size=2)
    rater = at_first_trial(study)
    rater.file.touch()
    step = rater.screen["step"]
    statuses = [
        rater.client.get("/media/another").status_code,
        rater.client.get(rater.screen["media"], headers={"Range": "bytes=9999999-"}).status_code,
        rater.client.post(f"/api/steps/{step}", json={"skipped": True}).status_code,
        rater.client.post(f"/api/steps/{step + 1}", json={}).status_code,
    ]
    assert statuses == [404, 416, 422, 409]
    assert rater.client.get("/api/screen").json() == rater.screen


def test_nobody_passes_the_sound_check_or_joins_while_all_files_are_gone(start, tmp_path):
    benchmark = filmed_dyads(tmp_path / "set", 2)
    study = start(benchmark, modalities=["audio"])
    client = study.join()
    check = study.go(client, until="sound")[-1]
    shutil.rmtree(tmp_path / "study.db-media")
    assert "is missing" in progress_page(study)
    for browser in client, study.visitor():
        refusal = browser.get("/api/screen")
        assert (refusal.status_code, "have been told" in refusal.json()["error"]) == (503, True)

    again = start(benchmark, modalities=["audio"]).visitor()
    again.cookies = client.cookies
    assert again.get("/api/screen").json() == check
    assert again.get(check["media"]).status_code == 200


@pytest.mark.parametrize("clips", ["the study's", "the set's", "another tool's"])
def test_a_replaced_video_is_noticed_whatever_its_date(start, tmp_path, clips):
    benchmark = filmed_dyads(tmp_path / "set", 2)
    if clips != "the study's":
        thinslice.websafe(benchmark, bitrate="64k")
    if clips == "another tool's":
        (tmp_path / "set/websafe/made.jsonl").unlink()
    video = benchmark.clips["sample_000"].video

    def replace_video(hertz):
        film(video, hertz)
        os.utime(video, (0, 0))

    def served():
        return files_of(start(benchmark, modalities=["audio"]), "audio")["sample_000"]

    assert served().is_relative_to(tmp_path / "set") == (clips != "the study's")
    replace_video(900)
    assert tones_in(served()) == [900]

    study = start(benchmark, modalities=["audio"])
    study.join()
    kept = video.read_bytes()
    assert str(video) not in progress_page(study)
    film(video, 1200)
    assert str(video) in progress_page(study)
    replace_video(1200)
    with pytest.raises(thinslice.InputError, match="other clips for sample_000"):
        served()
    video.write_bytes(kept)
    assert tones_in(served()) == [900]


def test_a_damaged_file_in_the_sets_own_folder_is_not_served(start, tmp_path, caplog):
    benchmark = filmed_dyads(tmp_path / "set", 2)
    os.truncate(thinslice.websafe(benchmark).folder / "audio/sample_001.mp3", 99)
    files = files_of(start(benchmark, modalities=["audio"]), "audio")
    assert tones_in(files["sample_001"]) == [400]
    assert "no longer matches sample_001.mp4" in caplog.text


def test_browser_clips_that_came_without_videos_are_fixed_once_raters_begin(start, tmp_path):
    benchmark = filmed_dyads(tmp_path / "set", 2)
    sounds = thinslice.websafe(benchmark).folder / "audio"
    shutil.rmtree(tmp_path / "set/data/video")
    start(benchmark, modalities=["audio"]).join()
    shutil.copy(sounds / "sample_001.mp3", sounds / "sample_000.mp3")
    with pytest.raises(thinslice.InputError, match=r"other clips for sample_000\.mp3"):
        start(benchmark, modalities=["audio"])


def test_a_windows_clip_has_its_own_seconds_in_a_form_that_phones_play(start, tmp_path):
    visit_set(tmp_path)
    benchmark = codebook(tmp_path, "visit.mp4", "window = 4")
    files = files_of(start(benchmark, modalities=[], sound=True, practice="visit_0-4"), "video")
    assert seconds_in(files["visit_4-6"]) == [4] * 5 + [5] * 5
    assert tones_in(files["visit_4-6"]) == [2000, 2000]
    content = files["visit_4-6"].read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(str(files["visit_4-6"])) as container:
        picture, sound = (stream.codec_context for stream in container.streams)
        assert (picture.name, picture.profile, picture.pix_fmt) == ("h264", "High", "yuv420p")
        assert (sound.name, sound.profile) == ("aac", "LC")


def test_a_wide_rgb_recording_is_narrowed_and_not_tagged_as_rgb(start, ffmpeg, tmp_path):
    for name in "ab":
        ffmpeg(
            "-f", "lavfi", "-i", "color=red:5120x64:1:1", "-c:v", "png", tmp_path / f"{name}.mov"
        )
    study = start(codebook(tmp_path, "*.mov"), modalities=[], practice="a")
    with av.open(str(files_of(study, "video")["b"])) as container:
        frame = next(container.decode(video=0))
    assert (frame.width, frame.height, frame.colorspace) == (2560, 32, BT709)
    assert frame.to_ndarray(format="rgb24")[9, 9] == pytest.approx([255, 0, 0], abs=6)


def test_the_windows_of_a_sound_file_keep_their_differences_in_loudness(start, tmp_path):
    gains = np.repeat([0.2, 0.02, 0.002], SAMPLE_RATE)  # The last is under what counts as silence.
    (tmp_path / "call.wav").write_bytes(wav_bytes(tones([900, 1000, 1100]) * gains))
    files = files_of(start(codebook(tmp_path, "call.wav", "window = 1"), modalities=[]), "audio")
    assert [tones_in(path) for path in files.values()] == [[900], [1000], [1100]]
    levels = [loudness.loudness(read_track(path)) for path in files.values()]
    assert levels == pytest.approx([-20, -40, -60], abs=2)

    whole = start(codebook(tmp_path, "call.wav"), modalities=[])
    assert tones_in(files_of(whole, "audio")["call"]) == [900, 1000, 1100]


def test_a_clip_over_ten_minutes_is_refused_before_any_is_made(start, tmp_path):
    still = [np.zeros((16, 16, 3), np.uint8)]
    write_video(tmp_path / "a.mp4", still * 600, 1)
    write_video(tmp_path / "b.mp4", still * 660, 1)
    with pytest.raises(thinslice.InputError, match=r"10 minutes at most\. Set window") as refusal:
        start(codebook(tmp_path, "*.mp4"), modalities=[])
    assert str(refusal.value).splitlines()[1:] == [f"  - b, of {tmp_path / 'b.mp4'}: 11.0 minutes"]
    assert not (tmp_path / "study.db-media" / "video").exists()
