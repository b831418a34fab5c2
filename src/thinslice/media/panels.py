"""Recordings of any shape and rate, as equal panels on one clock."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from thinslice.core.errors import MediaError
from thinslice.media.pictures import upright_pictures
from thinslice.media.sampling import uniform
from thinslice.media.timeline import Timeline, read_timeline

Picture = NDArray[np.uint8]

BLACK = 12
PROBED_FRAMES = 3
# A video may end this much before its sound.
SLACK_SECONDS = 0.25


def shown_size(path: Path, rotation: int) -> tuple[int, int]:
    """`rotation` is in degrees clockwise, on top of any that the file states."""
    width, height = read_timeline(path).size
    return (height, width) if rotation % 180 else (width, height)


def on_screen(timeline: Timeline, start: float, count: int, fps: int) -> list[int]:
    """The frame showing in the middle of each output frame. Times count from the file's start."""
    times = timeline.origin_seconds + start + (np.arange(count) + 0.5) / fps
    if times[-1] > timeline.seconds(len(timeline)) + SLACK_SECONDS:
        raise MediaError(
            f"{timeline.path} ends before {start + count / fps:.1f} s, where the clip does. "
            "Check that it is the whole recording."
        )
    after = np.searchsorted(timeline.pts * float(timeline.time_base), times, side="right")
    return [max(0, index - 1) for index in after.tolist()]


def panel(
    path: Path, rotation: int, start: float, count: int, fps: int, size: tuple[int, int]
) -> Iterator[Picture]:
    """Upright, without black side bars, and fitted into `size` without stretching."""
    timeline = read_timeline(path)
    shown = on_screen(timeline, start, count, fps)
    distinct, repeats = np.unique(shown, return_counts=True)
    scale = size[1] / shown_size(path, rotation)[1]
    scaled = max(1, round(timeline.size[0] * scale)), max(1, round(timeline.size[1] * scale))

    def pictures(indices: list[int]) -> Iterator[Picture]:
        return (np.rot90(p, -rotation // 90) for p in upright_pictures(timeline, indices, scaled))

    probes = pictures(uniform(range(shown[0], shown[-1] + 1), PROBED_FRAMES))
    lit = np.flatnonzero(np.max([picture.max((0, 2)) for picture in probes], 0) > BLACK)
    for picture, times in zip(pictures(distinct.tolist()), repeats.tolist(), strict=True):
        if len(lit) and picture.shape[1] > size[0]:
            width = max(size[0], lit[-1] + 1 - lit[0])
            left = min(max(0, (lit[0] + lit[-1] + 1 - width) // 2), picture.shape[1] - width)
            picture = picture[:, left : left + width]
        if picture.shape[1::-1] != size:
            picture = np.asarray(ImageOps.pad(Image.fromarray(picture), size))
        yield from [picture] * times
