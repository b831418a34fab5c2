"""Ordinary recordings whose sound or pictures are easy to get wrong."""

import json
import subprocess
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.needs import need

import thinslice
from thinslice import Sampling
from thinslice.benchmarks.preparing.cut import cut, cut_clip
from thinslice.benchmarks.preparing.derived import is_outdated
from thinslice.benchmarks.preparing.websafe import convert
from thinslice.building.dyads.quality import microphone
from thinslice.core.errors import MediaError
from thinslice.core.records import Clip, FrameSpan, TimeSpan
from thinslice.media.clips import has_plain_sound, read_frames, read_sound, read_stimulus
from thinslice.media.length import recording_seconds
from thinslice.media.mixing import mixed_channels
from thinslice.media.panels import panel
from thinslice.media.sound import read_channels, read_mono
from thinslice.media.spacing import evenly_spaced, uniform
from thinslice.media.spans import clip_range
from thinslice.media.timeline import read_timeline
from thinslice.runs import transcripts

PICTURES = "testsrc2=s=32x32:r=30"
LOW, HIGH = "sin(2*PI*440*t)/2", "sin(2*PI*880*t)/2"
RED = (192, 48, 32)


@pytest.fixture(scope="module")
def make(ffmpeg, tmp_path_factory):
    """Make a file with a stream from each of FFmpeg's sources. A name is made only once."""
    folder = tmp_path_factory.mktemp("footage")

    def from_sources(name, *sources, options=""):
        if not (folder / name).exists():
            inputs = [part for source in sources for part in ("-f", "lavfi", "-i", source)]
            maps = [part for number in range(len(sources)) for part in ("-map", str(number))]
            ffmpeg(*inputs, *maps, *options.split(), folder / name)
        return folder / name

    return from_sources


@pytest.fixture
def join(ffmpeg, tmp_path):
    def without_encoding(*pieces):
        (listing := tmp_path / "pieces").write_text("".join(f"file {path}\n" for path in pieces))
        ffmpeg("-f", "concat", "-safe", "0", "-i", listing, "-c", "copy", tmp_path / "joined.ts")
        return tmp_path / "joined.ts"

    return without_encoding


def clip(path, span=None, keyframe=None):
    return Clip("clip", "source", path, span, keyframe=keyframe)


def heard(path, span=None):
    return read_sound(clip(path, span), ["audio"], "card")


def amplitude(sound, hertz):
    return 2 * abs(np.fft.rfft(sound)[round(hertz * len(sound) / 16000)]) / len(sound)


def pitch(sound):
    return np.abs(np.fft.rfft(sound, 16000)).argmax()


def copies(source, folder):
    """The clip as `cut` writes it, and as a model that takes a file gets it."""
    cut_clip(source, folder / "silent.mp4", folder / "cut.mp4", "card")
    inputs = ["video", "audio"] if read_timeline(source.video).has_sound else ["video"]
    video = read_stimulus(source, inputs, Sampling(as_file=True)).video
    (folder / "sent.mp4").write_bytes(video.mp4)
    return [folder / "cut.mp4", folder / "sent.mp4"]


def test_opposite_channels_are_heard_on_every_path(make, tmp_path):
    path = make("opposite.mp4", PICTURES, f"aevalsrc={LOW}|-{LOW}", options="-t 1")
    for copy in (path, *copies(clip(path), tmp_path)):
        assert amplitude(heard(copy), 440) == pytest.approx(0.5, abs=0.03)
    facts = convert(clip(path), tmp_path / "web.mp3", tmp_path / "web.mp4", 96)
    assert facts["mp4_lufs"] == pytest.approx(-20, abs=1)
    assert not has_plain_sound(clip(path), "card")


@pytest.mark.parametrize(
    ("gains", "level"),
    [
        ((1, -0.9), 0.95),
        ((-1, 1), 1),
        ((0, 1, -1), 2 / 3),
        ((1, -1, 0, 0, 1, -1), 4 / 6),
        ((1, 1, 0, 0, -1, -1), 4 / 6),
    ],
)
def test_no_channel_cancels_another(gains, level):
    tone = np.sin(2 * np.pi * 440 * np.arange(24000) / 16000)
    noise = np.random.default_rng(0).normal(0, 0.1, (len(gains), len(tone)))
    mono = mixed_channels((np.outer(gains, tone) + noise).astype(np.float32), 16000)
    assert amplitude(mono, 440) == pytest.approx(level, abs=0.01)


def test_channels_that_are_opposite_for_only_a_part():
    tone = np.sin(2 * np.pi * 440 * np.arange(64000) / 16000, dtype=np.float32)
    channels = np.stack([tone, np.concatenate([tone[:32000], -tone[32000:]])])
    assert np.array_equal(mixed_channels(channels, 16000), tone)


@given(st.integers(1, 6), st.floats(0, 3), st.integers(0, 99))
def test_ordinary_channels_give_exactly_their_mean(count, shared, seed):
    rng = np.random.default_rng(seed)
    channels = (rng.normal(size=(count, 2500)) + shared * rng.normal(size=2500)).astype(np.float32)
    assert np.array_equal(mixed_channels(channels, 1000), channels.mean(0))


@pytest.mark.parametrize(
    ("name", "tracks", "levels"),
    [
        ("second.mp4", ["0|0", LOW], (0.5, 0)),
        ("first.mov", [LOW, "0"], (0.5, 0)),
        ("three.mkv", ["0", f"{LOW}:s=48000", f"{HIGH}|{HIGH}"], (0.25, 0.25)),
    ],
)
def test_every_track_is_heard(make, tmp_path, name, tracks, levels):
    sources = [f"aevalsrc={track}" for track in tracks]
    path = make(name, PICTURES, *sources, options="-t 1 -c:a aac")
    sounds = [heard(copy) for copy in (path, *copies(clip(path), tmp_path))]
    for sound in (*sounds, heard(path, TimeSpan(0.5, 1)), read_mono(path)):
        part = sound[2000:6000]
        assert (amplitude(part, 440), amplitude(part, 880)) == pytest.approx(levels, abs=0.03)
    assert not has_plain_sound(clip(path), "card")
    channels = read_channels(path, (0, 1), 16000)
    assert len(channels) == sum(1 + track.count("|") for track in tracks)


@pytest.mark.parametrize("how", ["remuxed", "appended"])
def test_joined_pieces_whose_sound_changes_its_rate_and_layout(make, join, tmp_path, how):
    options = "-t 3 -c:v libx264 -c:a aac"
    pieces = [
        make("mono.ts", PICTURES, f"aevalsrc={LOW}:s=44100", options=options),
        make("stereo.ts", PICTURES, f"aevalsrc={HIGH}|{HIGH}:s=48000", options=options),
    ]
    path = join(*pieces)
    if how == "appended":  # The second piece's timestamps then start again.
        path.write_bytes(b"".join(piece.read_bytes() for piece in pieces))
    assert recording_seconds(path) == pytest.approx(6, abs=0.1)
    for copy in (path, *copies(clip(path), tmp_path)):
        seconds = np.array_split(heard(copy), 6)
        assert [len(second) for second in seconds] == pytest.approx([16000] * 6, abs=200)
        assert [pitch(second) for second in seconds] == [440] * 3 + [880] * 3
        assert [second.std() for second in seconds] == pytest.approx([0.35] * 6, abs=0.02)
    assert pitch(heard(path, FrameSpan(150, 180))) == pitch(heard(path, TimeSpan(5, 6))) == 880


@pytest.mark.parametrize(
    ("second_piece", "side"),
    [("120x160", 30), ("320x120", 20), ("320x240", 20), ("160x120,setsar=2", (40, 20))],
)
def test_a_picture_of_another_shape_is_padded(make, join, tmp_path, second_piece, side):
    def piece(size):
        source = f"color=gray:d=0.2:s={size},drawbox=40:40:40:40:white:fill"
        return make(f"{size}.ts", source, options="-c:v libx264 -bf 0")

    def white_box(picture):
        is_white = picture.min(2) > 190
        return is_white.any(0).sum(), is_white.any(1).sum()

    path = join(piece("160x120"), piece(second_piece))
    pairs = [
        read_frames(clip(copy), Sampling(frames=2)).pixels
        for copy in (path, *copies(clip(path), tmp_path))
    ]
    pairs.append(list(panel(path, 0, 0, 2, 5, (160, 120))))
    for first, last in pairs:
        assert first.shape == last.shape == (120, 160, 3)
        assert white_box(first) == (40, 40)
        assert white_box(last) == pytest.approx(np.broadcast_to(side, 2), abs=1)


def held(make, suffix="mp4"):
    """Two seconds of pictures, and six of a tone that is 100 Hz higher in each."""
    tone = "aevalsrc=sin(2*PI*(300+100*floor(t))*t)/2:d=6"
    return make(f"held.{suffix}", f"{PICTURES}:d=2", tone, options="-c:v libx264")


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi"])
def test_sound_that_outlasts_the_pictures(make, suffix):
    path = held(make, suffix)
    stimulus = read_stimulus(clip(path), ["video", "audio"], Sampling())
    lengths = len(stimulus.sound) / 16000, stimulus.frames.clip_seconds, recording_seconds(path)
    assert lengths == pytest.approx((6, 6, 6), abs=0.1)
    assert list(stimulus.frames.indices) == uniform(range(60), 8)
    assert not has_plain_sound(clip(path), "card")
    assert has_plain_sound(clip(path, FrameSpan(0, 60)), "card")


@pytest.mark.parametrize(
    ("span", "frames", "pitches"),
    [
        (None, 60, [300, 400, 500, 600, 700, 800]),
        (TimeSpan(1, 4), 30, [400, 500, 600]),
        (TimeSpan(3, 5), 1, [600, 700]),
        (TimeSpan(5), 1, [800]),
    ],
)
def test_a_window_in_a_held_last_frame(make, tmp_path, span, frames, pitches):
    source = clip(held(make), span)
    for copy in (source, *map(clip, copies(source, tmp_path))):
        stimulus = read_stimulus(copy, ["video", "audio"], Sampling(frames=99))
        assert (len(stimulus.frames.indices), stimulus.frames.seconds[0]) == (frames, 0)
        assert len(stimulus.sound) / 16000 == pytest.approx(len(pitches), abs=0.001)
        assert [pitch(part) for part in np.array_split(stimulus.sound, len(pitches))] == pitches
    silent = read_frames(clip(tmp_path / "silent.mp4"), Sampling())
    assert silent.clip_seconds == pytest.approx(len(pitches), abs=0.001)


def test_a_window_past_the_sounds_end_is_refused(make):
    with pytest.raises(MediaError, match=r"lasts 6\.00 s, so 6 to 8 s"):
        heard(held(make), TimeSpan(6, 8))


def test_sound_past_the_limit_is_refused_before_it_is_decoded(make):
    with pytest.raises(MediaError, match="60 minutes at most"):
        read_mono(held(make), (0, 7200))


def test_a_window_after_the_sound_has_ended_is_silent(make):
    path = make("short.mp4", f"{PICTURES}:d=4", f"aevalsrc={LOW}:d=1")
    sounds = [heard(path, TimeSpan(start, start + 2)) for start in (0, 2)]
    assert [len(sound) for sound in sounds] == [32000, 32000]
    assert (pitch(sounds[0]), sounds[1].any()) == (440, False)


def test_a_dyads_microphone_hears_opposite_channels_and_a_second_track(make):
    path = make("microphones.mkv", "aevalsrc=0", f"aevalsrc={LOW}|-{LOW}", options="-t 1")
    levels = [amplitude(microphone(path, channel, 0, 1, 16000), 440) for channel in (None, 1, 2)]
    assert levels == pytest.approx([0.5, 0, 0.5], abs=0.03)


def test_sound_that_starts_before_the_pictures(make):
    late = "-vf setpts=PTS+2/TB -fps_mode passthrough"
    path = make("late.mkv", f"{PICTURES}:d=1", f"aevalsrc={LOW}:d=3", options=late)
    assert len(heard(path)) / 16000 == pytest.approx(3, abs=0.03)
    stimulus = read_stimulus(clip(path, TimeSpan(0, 1)), ["video", "audio"], Sampling())
    assert (stimulus.frames.indices, stimulus.frames.seconds) == ((0,), (0,))
    assert (len(stimulus.sound), pitch(stimulus.sound)) == (16000, 440)


@pytest.mark.parametrize("suffix", ["wav", "mp3", "aac", "m4a", "webm"])
def test_the_length_of_a_sound_file_and_its_last_window(make, suffix):
    options = "-live 1" if suffix == "webm" else ""  # As a browser writes it, with no length.
    path = make(f"sound.{suffix}", f"aevalsrc={LOW}:d=3:s=16000", options=options)
    assert recording_seconds(path) == pytest.approx(3, abs=0.15)
    assert amplitude(heard(path, TimeSpan(2, 2.5)), 440) == pytest.approx(0.5, abs=0.05)


def slowing(make):
    """30 frames a second for 2 s, then one for 10 s."""
    source = f"{PICTURES}:d=12,select='lt(t,2)+not(mod(n,30))'"
    return make("slowing.mp4", source, options="-fps_mode vfr")


def test_a_variable_rate_is_sampled_evenly_in_time(make, tmp_path):
    path = slowing(make)
    for copy in (path, *copies(clip(path), tmp_path)):
        frames = read_frames(clip(copy), Sampling(frames=8))
        assert frames.seconds == pytest.approx((0, 1.57, 3, 4, 6, 7, 9, 11), abs=0.01)
    assert recording_seconds(tmp_path / "cut.mp4") == pytest.approx(12)
    assert recording_seconds(path) > 11
    assert read_frames(clip(path), Sampling(frames=1)).seconds == (6,)
    around = read_frames(clip(path, keyframe=60), Sampling(frames=5, around_keyframe=2))
    assert around.seconds == (0, 1, 2, 3, 4)


def timed(make, milliseconds):
    pts = np.array(milliseconds, np.int64)
    return replace(read_timeline(slowing(make)), pts=pts, time_base=Fraction(1, 1000))


@given(st.floats(0.2, 240), st.integers(1, 400), st.integers(1, 40))
def test_a_constant_rate_is_sampled_by_frame_number(make, rate, length, count):
    timeline = timed(make, (np.arange(length) * 1000 / rate).round())
    assert evenly_spaced(timeline, range(length), count) == uniform(range(length), count)


@given(st.lists(st.sampled_from([8, 33, 34, 1000, 60000]), min_size=1), st.integers(2, 20))
def test_any_rate_gives_as_many_distinct_frames_as_were_asked_for(make, gaps, count):
    timeline = timed(make, np.cumsum([0, *gaps]))
    picked = evenly_spaced(timeline, range(len(timeline)), count)
    assert picked == sorted(set(picked))
    assert (len(picked), picked[0], picked[-1]) == (min(count, len(timeline)), 0, len(gaps))


@pytest.mark.parametrize(("rate", "repeats"), [(30, False), (24, False), (30, True)])
def test_a_browsers_webm_on_the_paper_clock(make, rate, repeats):
    number = "(N-eq(N,9))" if repeats else "N"  # Two frames with one timestamp.
    times = f"settb=1/1000,setpts='{number}*{1000 / rate}+mod({number}*{number}*7,23)'"
    source = f"testsrc2=s=32x32:r=1000,{times}"
    options = "-frames:v 150 -fps_mode passthrough -c:v libvpx -deadline realtime -live 1"
    timeline = read_timeline(make(f"browser{rate}{repeats}.webm", source, options=options))
    assert timeline.header_rate == 1000
    assert clip_range(timeline, FrameSpan(60, 120), "paper") == range(59, 119)
    lengths = timeline.end_seconds, recording_seconds(timeline.path)
    assert lengths == pytest.approx((150 / rate, 150 / rate), abs=0.1)


@pytest.mark.parametrize("curve", ["arib-std-b67", "smpte2084"])
def test_hdr_colours_come_out_as_they_were(make, tmp_path, curve):
    need(b" zscale " in subprocess.check_output(["ffmpeg", "-filters"]), "an ffmpeg with zscale")
    colours = "color=0xC03020:s=64x32:d=0.1,format=gbrp,geq=r='if(lt(X,32),192,128)'"
    colours += ":g='if(lt(X,32),48,128)':b='if(lt(X,32),32,128)'"
    hdr = f"zscale=tin=bt709:pin=bt709:t={curve}:p=bt2020:m=bt2020nc:r=tv:npl=203"
    tags = f"-color_trc {curve} -color_primaries bt2020 -colorspace bt2020nc -crf 5"
    path = make(f"{curve}.mp4", f"{colours},{hdr},format=yuv420p10le", options=tags)
    for copy in (path, *copies(clip(path), tmp_path)):
        (picture,) = read_frames(clip(copy), Sampling(frames=1)).pixels
        assert picture[16, 8] == pytest.approx(RED, abs=6)
        assert picture[16, 56] == pytest.approx((128, 128, 128), abs=6)


@pytest.mark.parametrize(
    ("channels", "is_kept"), [(f"{LOW}|{LOW}", True), (f"{LOW}|-{LOW}", False)]
)
def test_a_transcript_of_what_the_first_reader_heard(make, tmp_path, channels, is_kept):
    source = clip(make(f"{is_kept}.mp4", PICTURES, f"aevalsrc={channels}", options="-t 1"))
    (path := tmp_path / "entry.json").write_text('{"format_version": 1, "text": ""}')
    workers = SimpleNamespace(call=lambda _, read, *arguments: read(*arguments))
    assert (transcripts._valid_entry(path, source, "card", workers) is not None) == is_kept
    assert ("reader_version" in path.read_text()) == is_kept


def test_files_that_the_first_reader_made_are_made_again(make, tmp_path):
    (tmp_path / "held.mp4").symlink_to(held(make))
    (tmp_path / "set.csv").write_text("q,start,end\nWho?,1,4\n")
    settings = 'table = "set.csv"\nvideo = "held.mp4"\n'
    columns = '[columns]\nquestion = "q"\nstart = "start"\nend = "end"\n'
    (tmp_path / "set.toml").write_text(settings + columns)
    benchmark = thinslice.load_benchmark(tmp_path / "set.toml")
    folder = cut(benchmark, tmp_path / "out").folder
    row = json.loads((folder / "made.jsonl").read_text())
    del row["reader_version"]
    (folder / "made.jsonl").write_text(json.dumps(row) + "\n")
    assert is_outdated(folder)
    assert cut(benchmark, tmp_path / "out").kept == 0
    assert not is_outdated(folder)
