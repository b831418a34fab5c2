import itertools
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.make_videos import NOT_VIDEOS, VIDEOS, expected, frame_index

from thinslice.core.errors import MediaError
from thinslice.core.records import Clip, FrameSpan
from thinslice.media.clips import read_stimulus
from thinslice.media.sampling import Sampling
from thinslice.media.spacing import uniform
from thinslice.media.worker import MediaWorkers

READABLE = [name for name in VIDEOS if expected(name)["readable"]]
DAMAGED = [name for name in (*VIDEOS, *NOT_VIDEOS) if name not in READABLE]


def read(path, span=None, **sampling):
    clip = Clip("clip", "source", path, span and FrameSpan(*span))
    return read_stimulus(clip, ["video"], Sampling(**sampling)).frames


def shown(frames):
    return [frame_index(picture) for picture in frames.pixels]


@pytest.mark.parametrize("name", READABLE)
def test_the_right_upright_frames_from_every_readable_file(videos, name):
    facts = expected(name)
    for span, count in (((300, 600), 8), ((37, 135), 98), (None, 5)):
        frames = read(videos / name, span, frames=count)
        first, end = span or (0, facts["frames"])
        assert (len(frames.indices), frames.indices[0], frames.indices[-1]) == (
            count,
            first,
            end - 1,
        )
        assert shown(frames) == [facts["first_index"] + index for index in frames.indices]
        assert list(frames.pixels.shape[2:0:-1]) == facts["display_size"]
        assert frames.seconds[0] == 0


@pytest.mark.parametrize("name", DAMAGED)
def test_damaged_files_are_named_even_where_the_span_survives(videos, name):
    with pytest.raises(MediaError, match=f"{name} cannot be read.*again"):
        read(videos / name, (0, 10))


def test_a_short_clip_gives_each_frame_once(videos):
    assert shown(read(videos / "fps25.mp4", (0, 5), frames=8)) == [0, 1, 2, 3, 4]


def test_times_are_true_at_a_variable_rate(videos):
    # After every seventh frame, two thirtieths of a second are skipped.
    frames = read(videos / "variable_rate.mp4", (5, 9))
    assert frames.seconds == pytest.approx([0, 1 / 30, 4 / 30, 5 / 30], abs=1e-4)


def test_a_span_past_the_end_is_refused(videos):
    with pytest.raises(MediaError, match="has 700 frames"):
        read(videos / "fps25.mp4", (600, 701))


@given(st.integers(0, 10**6), st.integers(1, 5000), st.integers(2, 200))
def test_uniform_sampling(start, length, count):
    picked = uniform(range(start, start + length), count)
    assert len(set(picked)) == len(picked) == min(count, length)
    assert (picked[0], picked[-1]) == (start, start + length - 1)
    gaps = [later - earlier for earlier, later in itertools.pairwise(picked)] or [1]
    assert 0 < min(gaps) >= max(gaps) - 1


def test_a_decoder_that_hangs_or_crashes_costs_one_call(tmp_path):
    with MediaWorkers(deadline_seconds=3) as workers:
        with pytest.raises(MediaError, match="not read within 3 s"):
            workers.call(tmp_path, time.sleep, 3600)
        with pytest.raises(MediaError, match="crashed the decoder"):
            workers.call(tmp_path, os._exit, 1)
        assert workers.call(tmp_path, abs, -2) == 2
