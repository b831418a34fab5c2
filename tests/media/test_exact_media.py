import itertools
import json
import struct
import subprocess
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support.data import Scripted, nest_folder, nest_row
from support.make_videos import VIDEOS, expected, frame_index

import thinslice
from thinslice import Sampling, Settings, load_benchmark
from thinslice.benchmarks.preparing.cut import cut_clip
from thinslice.core.errors import MediaError
from thinslice.core.records import Clip, FrameSpan
from thinslice.media.clips import read_frames, read_sound
from thinslice.media.spans import clip_range
from thinslice.media.timeline import read_timeline

READABLE = [name for name in VIDEOS if expected(name)["readable"]]


def clip(path, *span):
    return Clip("clip", "source", path, FrameSpan(*span) if span else None)


def tone_at(sound, second):
    piece = sound[round(second * 16000) :][:640]
    return np.abs(np.fft.rfft(piece * np.hanning(len(piece)), 16000)).argmax()


def ffmpeg_frames(path, *options):
    raw = ["-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    return subprocess.check_output(["ffmpeg", "-v", "error", "-i", path, *options, *raw])


def test_the_frames_command(command, videos, tmp_path, monkeypatch):
    monkeypatch.chdir(videos)
    span = "--start-frame", 300, "--end-frame", 600, "--frames", 3
    assert command("frames", *span, "--out", tmp_path / "a", "--", "-take1: séance café.mp4").stdout
    written = {p.name: frame_index(np.array(Image.open(p))) for p in (tmp_path / "a").iterdir()}
    assert written == {"000300.png": 300, "000450.png": 450, "000599.png": 599}
    done = command("frames", "truncated_faststart.mp4", "--out", tmp_path / "b")
    assert (done.returncode, (tmp_path / "b").exists()) == (2, False)
    assert "cut short" in done.stderr


@pytest.mark.parametrize(
    ("name", "count", "size"),
    [
        ("nasa_13013.mp4", 390, (480, 270)),
        ("sample_edit_list.mp4", 77, (1080, 1920)),
        ("big_buck_bunny_0_30.webm", 720, (1280, 720)),
    ],
)
def test_real_files_against_ffmpeg(real, ffmpeg, name, count, size):
    path = real / "codecs" / name
    assert (len(read_timeline(path)), read_timeline(path).size) == (count, size)
    frames = read_frames(clip(path), Sampling(max_size=160))
    height, width = frames.pixels.shape[1:3]
    filters = f"scale={width}:{height}"
    if name == "sample_edit_list.mp4":  # An iPhone's HLG
        filters += ",zscale=t=bt709:p=bt709:m=bt709:npl=203"
    everything = np.frombuffer(ffmpeg_frames(path, "-vf", filters), np.uint8)
    everything = everything.reshape(count, height, width, 3).astype(np.int16)
    for index, picture in zip(frames.indices, frames.pixels, strict=True):
        errors = np.abs(everything - picture).mean((1, 2, 3))
        assert errors[index] < min(6, errors.min() + 0.05)


@pytest.mark.parametrize(
    "matrix", [(0, 1, -1, 0), (-1, 0, 0, -1), (0, -1, 1, 0), (-1, 0, 0, 1), (0, 1, 1, 0)]
)
def test_turned_and_mirrored_files_match_ffmpeg(videos, tmp_path, matrix):
    data, (a, b, c, d) = bytearray((videos / "fps25.mp4").read_bytes()), matrix
    struct.pack_into(
        ">5i", data, data.index(b"tkhd") + 44, *(entry << 16 for entry in (a, b, 0, c, d))
    )
    (path := tmp_path / "turned.mp4").write_bytes(data)
    (picture,) = read_frames(clip(path, 0, 1), Sampling()).pixels
    reference = np.frombuffer(ffmpeg_frames(path, "-frames:v", "1"), np.uint8)
    assert np.abs(picture.ravel().astype(int) - reference).mean() < 3


def test_an_edit_list_that_drops_whole_groups_is_not_truncation(videos, tmp_path):
    data = bytearray((videos / "fps25.mp4").read_bytes())
    (second,) = struct.unpack_from(">i", data, data.index(b"mvhd") + 16)  # The movie's time scale.
    struct.pack_into(">2i", data, data.index(b"elst") + 12, 4 * second, 8 * 12800)  # 4 s from 8 s
    (path := tmp_path / "trimmed.mp4").write_bytes(data)
    frames = read_frames(clip(path), Sampling(frames=2))
    assert [frame_index(picture) for picture in frames.pixels] == [200, 299]


@pytest.mark.parametrize("name", ["vp9.webm", "mpeg4.avi"])
def test_other_containers_cut_short(videos, tmp_path, name):
    data = (videos / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) // 2])
    with pytest.raises(MediaError, match="cut short"):
        read_timeline(tmp_path / name)


def test_a_capture_that_starts_between_keyframes(videos, tmp_path):
    data = (videos / "late_start.mts").read_bytes()
    (path := tmp_path / "capture.mts").write_bytes(data[len(data) // 3 // 192 * 192 :])
    frames = read_frames(clip(path), Sampling())
    shown = [frame_index(picture) for picture in frames.pixels]
    assert shown == [shown[0] + index for index in frames.indices]
    assert shown[-1] == 699


@pytest.mark.parametrize(
    "name", [n for n in READABLE if n not in ("no_audio.mp4", "variable_rate.mp4")]
)
def test_sound_spans_the_same_time_as_the_pictures(videos, name):
    rate, first = float(Fraction(VIDEOS[name].rate)), expected(name)["first_index"]
    sound = read_sound(clip(videos / name, 110, 240), ["audio"], "card")
    assert len(sound) == pytest.approx(130 / rate * 16000, abs=20)
    start = (first + 110) / rate
    change = np.ceil(start + 0.2)
    # Encoding and muxing shifted some files' own sound by up to a tenth of a second.
    slack = 0.1 if name.endswith((".avi", ".mpg", ".mts")) else 0.015
    assert tone_at(sound, change - start - slack - 0.04) == pytest.approx(250 + 50 * change, abs=9)
    assert tone_at(sound, change - start + slack) == pytest.approx(300 + 50 * change, abs=9)


def test_sound_that_ends_early_is_padded_and_none_at_all_fails_the_clip(videos, tmp_path):
    sound = read_sound(clip(videos / "short_audio.mp4", 350, 400), ["audio"], "card")
    assert (len(sound), sound[:15000].std() > 0.1, sound[18000:].any()) == (32000, True, False)
    data, model = nest_folder(tmp_path, [nest_row()], videos / "no_audio.mp4"), Scripted()
    run = thinslice.run(
        load_benchmark("nest", data), model, data / "r", Settings(inputs="video,audio")
    )
    assert (run.is_complete, model.calls) == (False, [])


@pytest.mark.parametrize(
    ("rate", "span", "obtained"),
    [
        ("25", (100, 400), (99, 398)),
        ("25", (0, 150), (0, 148)),
        ("30", (120, 480), (120, 478)),
        ("30000/1001", (45571, 45929), (45525, 45881)),
    ],
)
def test_the_paper_clock_gives_the_official_extractors_frames(videos, rate, span, obtained):
    rate, tick = Fraction(rate), {"25": 12800, "30": 15360}.get(rate, 30000)
    timeline = replace(
        read_timeline(videos / "fps25.mp4"),
        pts=np.arange(46000) * int(tick / rate),
        time_base=Fraction(1, tick),
        header_rate=rate,
    )
    frames = clip_range(timeline, FrameSpan(*span), "paper")
    assert (frames[0], frames[-1]) == obtained


@pytest.mark.parametrize("name", ["fps25.mp4", "fps2997.mp4", "fps5994.mp4"])
def test_the_paper_clock_against_ffmpeg_itself(videos, ffmpeg, tmp_path, name):
    timeline = read_timeline(videos / name)
    rate = round(timeline.header_rate)
    for start, lag in ((122, 1), (555, 2)):
        times = "-ss", f"{(start - lag) / rate:.4f}", "-t", f"{60 / rate:.4f}", "-r", str(rate)
        ffmpeg("-i", videos / name, *times, "-an", cut := tmp_path / f"{start}.mp4")
        ends = [frame_index(p) for p in read_frames(clip(cut), Sampling(frames=2)).pixels]
        ours = clip_range(timeline, FrameSpan(start, start + 60, lag), "paper")
        assert ends == pytest.approx([ours[0], ours[-1]], abs=0 if rate == 25 else 1)


def test_sampling_by_rate_with_a_maximum_size(videos):
    frames = read_frames(clip(videos / "fps25.mp4", 100, 175), Sampling(fps=2, max_size=160))
    assert [frame_index(picture) for picture in frames.pixels] == [100, 112, 125, 137, 150, 162]
    assert frames.pixels.shape[1:3] == (120, 160)


@given(st.integers(0, 600), st.integers(1, 99), st.floats(0.1, 100))
def test_a_rate_picks_ascending_frames_of_the_clip(videos, start, length, fps):
    timeline, span = read_timeline(videos / "variable_rate.mp4"), range(start, start + length)
    picked = Sampling(fps=fps).pick(timeline, span)
    begins, ends = timeline.span_seconds(span)
    assert picked[0] == start
    assert all(a < b and b in span for a, b in itertools.pairwise(picked))
    assert len(picked) <= (ends - begins) * fps + 1


@pytest.mark.parametrize("name", READABLE)
def test_cut_clips_show_the_same_pictures_and_times_as_their_source(videos, tmp_path, name):
    source = clip(videos / name, 60, 90)
    cut_clip(source, tmp_path / "silent.mp4", tmp_path / "audio.mp4", "card")
    direct = read_frames(source, Sampling(frames=30))
    for path in (tmp_path / "silent.mp4", tmp_path / "audio.mp4"):
        cut = read_frames(clip(path), Sampling(frames=99))
        assert list(map(frame_index, cut.pixels)) == list(map(frame_index, direct.pixels))
        assert cut.seconds == pytest.approx(direct.seconds, abs=1e-3)
        assert cut.pixels.shape == direct.pixels.shape
        assert np.abs(cut.pixels.astype(int) - direct.pixels).mean() < 3


def packets(path):
    with av.open(str(path)) as container:
        return [s.type for s in container.streams], [bytes(p) for p in container.demux(video=0)]


def test_cut_writes_the_official_layout_which_runs_alone(command, videos, tmp_path):
    data = nest_folder(tmp_path, [nest_row(start_frame=60, end_frame=90)], videos / "fps25.mp4")
    assert command("cut", "nest", "--data", data).returncode == 0
    silent, sounding = (
        data / "segments/lab" / kind / "v1_seg01.mp4" for kind in ("silent", "audio")
    )
    assert (packets(silent)[0], packets(sounding)[0]) == (["video"], ["video", "audio"])
    assert packets(silent)[1] == packets(sounding)[1]
    assert "1 of them already" in command("cut", "nest", "--data", data).stdout
    silent.write_bytes(silent.read_bytes()[:999])
    assert "0 of them already" in command("cut", "nest", "--data", data).stdout

    (data / "videos" / "lab" / "v1.mp4").unlink()
    model, settings = Scripted(), Settings(inputs="video,audio", frames=2)
    thinslice.run(load_benchmark("nest", data), model, tmp_path / "run", settings)
    shown = model.calls[0][0]
    assert [frame_index(picture) for picture in shown.frames.pixels] == [60, 89]
    assert shown.frames.seconds == (0, 1.16)
    assert (tone_at(shown.sound, 0.55), tone_at(shown.sound, 0.61)) == pytest.approx(
        (400, 450), abs=9
    )


def test_a_clip_past_its_deadline_fails_and_the_run_goes_on(scenes, tmp_path):
    stalled = scenes / "videos" / "synthetic" / "synthetic0002.mp4"
    with stalled.open("ab") as file:
        file.truncate(2**38)  # Sparse, and far too long to read in time.
    settings = Settings(frames=1, decode_timeout=4)
    run = thinslice.run(load_benchmark("nest", scenes), Scripted(), tmp_path / "run", settings)
    stalled.unlink()
    score = thinslice.score(run)
    assert {left_out.question_id[-4:] for left_out in score.excluded} == {"0002"}
    assert "not read within 4 s" in json.dumps(score.errors)


def test_a_resolution_past_the_limit_is_refused(ffmpeg, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=8200x16:d=0.04", tmp_path / "wide.mp4")
    with pytest.raises(MediaError, match="limit is 8192"):
        read_timeline(tmp_path / "wide.mp4")
