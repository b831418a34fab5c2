"""A recording's windows are read in one pass, and give what each would give alone."""

import shutil
from collections import Counter

import av
import numpy as np
import pytest
from support.data import Scripted
from support.make_videos import expected, frame_index

import thinslice
from thinslice import Sampling, Settings
from thinslice.core.records import Clip, FrameSpan, TimeSpan
from thinslice.media import decoding
from thinslice.media.clips import read_stimulus
from thinslice.media.length import read_extent
from thinslice.media.sound import read_mono
from thinslice.media.spans import read_excerpt
from thinslice.media.timeline import read_timeline
from thinslice.media.windows import are_windows, overlapping_spans
from thinslice.media.worker import MediaWorkers

NAMES = ["long_gop.mp4", "open_gop.mp4", "variable_rate.mp4", "late_start.mts", "vp9.webm"]
NAMES += ["mpeg4.avi", "interlaced.mpg"]


class Watched:
    """An open file that counts how often each of its packets is taken."""

    def __init__(self, container, taken):
        self.container, self.taken = container, taken

    def __getattr__(self, name):
        return getattr(self.container, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.container.close()

    def demux(self, stream):
        kind = stream.type
        for packet in self.container.demux(stream):
            if packet.size:
                self.taken[kind, packet.pos, packet.pts, packet.dts] += 1
            yield packet


@pytest.fixture
def watch(videos, tmp_path, monkeypatch):
    """Give a copy of a video that is indexed already, and count its packets from then on."""

    def start(name):
        path, taken, open_file = shutil.copy(videos / name, tmp_path / name), Counter(), av.open
        read_timeline(path), read_extent(path)

        def open_watched(file, *arguments, **options):
            container = open_file(file, *arguments, **options)
            return Watched(container, taken) if file == str(path) else container

        monkeypatch.setattr(av, "open", open_watched)
        return path, taken

    return start


def windows(path, length, step, end=20):
    starts = np.arange(0, end - length + 0.001, step).tolist()
    return [Clip(str(start), "", path, TimeSpan(start, start + length)) for start in starts]


def read_in_turn(clips, inputs, sampling):
    return [
        read_stimulus(clip, inputs, sampling, overlapping=spans)
        for clip, spans in zip(clips, overlapping_spans(clips), strict=True)
    ]


def assert_right_frames(name, frames):
    shown = [frame_index(picture) for picture in frames.pixels]
    assert shown == [expected(name)["first_index"] + index for index in frames.indices]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("length", "step"), [(2.5, 2.5), (5, 1.5), (1, 4)])
def test_no_packet_is_decoded_twice(watch, name, length, step):
    path, taken = watch(name)
    clips = windows(path, length, step)
    stimuli = read_in_turn(clips, ["video", "audio"], Sampling(frames=4, max_size=80))
    assert {kind for kind, *_ in taken} == {"video", "audio"}
    assert max(taken.values()) == 1
    for clip, stimulus in zip(clips, stimuli, strict=True):
        assert_right_frames(name, stimulus.frames)
        assert len(stimulus.sound) == pytest.approx(16000 * read_excerpt(clip).seconds, abs=1)


@pytest.mark.parametrize(
    "sampling",
    [
        Sampling(fps=2, max_size=80),
        Sampling(frames=1, max_size=80),
        Sampling(fps=2, max_size=80, as_file=True, thinned=True),
        Sampling(max_size=80, as_file=True),
    ],
)
def test_overlapping_windows_under_any_sampling(watch, sampling):
    path, taken = watch("long_gop.mp4")
    read_in_turn(windows(path, 2, 0.7, end=6), ["video"], sampling)
    assert max(taken.values()) == 1


def test_frames_that_do_not_fit_in_memory_are_decoded_again(watch, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_KEPT_BYTES", 0)
    path, taken = watch("long_gop.mp4")
    for stimulus in read_in_turn(windows(path, 2, 0.7, end=4), ["video"], Sampling(frames=4)):
        assert_right_frames("long_gop.mp4", stimulus.frames)
    assert max(taken.values()) > 1


@pytest.mark.parametrize("name", NAMES)
def test_windows_in_any_order_give_what_each_gives_alone(videos, name):
    clips = windows(videos / name, 2, 1.3)
    for place in (3, 4, 4, 5, 1, 12, 13, 0):
        stimulus = read_stimulus(clips[place], ["video", "audio"], Sampling(frames=3, max_size=80))
        assert_right_frames(name, stimulus.frames)
        timeline, frames = read_excerpt(clips[place])
        alone = read_mono(videos / name, timeline.span_seconds(frames))
        shifts = range(-16, 17)  # A millisecond, to which Matroska rounds its times.
        likeness = [np.corrcoef(np.roll(stimulus.sound, by), alone)[0, 1] for by in shifts]
        assert max(likeness) > 0.98


def test_a_program_streams_sound_from_wherever_a_seek_lands(videos):
    for start in np.arange(1.6, 4, 0.1).tolist():
        assert read_mono(videos / "interlaced.mpg", (start, start + 0.2)).std() > 0.2


def test_a_file_that_is_replaced_is_opened_anew(videos, tmp_path):
    (clip,) = windows(tmp_path / "visit.mp4", 1, 1, end=1)
    for name in ("fps25.mp4", "edit_list.mp4"):
        shutil.copy(videos / name, tmp_path / "new").replace(clip.video)
        assert_right_frames(name, read_stimulus(clip, ["video"], Sampling()).frames)


def test_which_clips_count_as_windows(tmp_path):
    first, second = windows(tmp_path / "a", 4, 2, end=10), windows(tmp_path / "b", 4, 4, end=8)
    assert are_windows(first + second)
    assert not are_windows([first[0], first[0], second[0], second[0]])
    assert not are_windows([Clip("", "", tmp_path, FrameSpan(n, n + 1)) for n in range(9)])
    starts = [[span.start for span in spans] for spans in overlapping_spans(first + second)]
    assert starts == [[2], [4], [6], [], [], []]


def test_a_run_reads_overlapping_windows_in_one_pass(watch, tmp_path, monkeypatch):
    path, taken = watch("long_gop.mp4")
    rows = "".join(f"Who?,{start},{start + 4}\n" for start in range(0, 20, 2))
    (tmp_path / "set.csv").write_text(f"q,start,end\n{rows}")
    columns = '[columns]\nquestion = "q"\nstart = "start"\nend = "end"\n'
    (tmp_path / "set.toml").write_text(f'table = "set.csv"\nvideo = "{path.name}"\n{columns}')
    monkeypatch.setattr(MediaWorkers, "call", lambda _, __, read, *arguments: read(*arguments))
    model = Scripted()
    model.clips_in_flight = 4
    benchmark, settings = (
        thinslice.load_benchmark(tmp_path / "set.toml"),
        Settings(inputs="video,audio"),
    )
    assert thinslice.run(benchmark, model, tmp_path / "run", settings).is_complete
    assert (len(model.calls), max(taken.values())) == (10, 1)
