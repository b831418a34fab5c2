"""Recordings of any shape and rate, as equal panels on one clock."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from thinslice.core.errors import MediaError
from thinslice.media.length import SAME_MOMENT_SECONDS
from thinslice.media.pictures import upright_pictures
from thinslice.media.spacing import uniform
from thinslice.media.timeline import Timeline, read_timeline

Picture = NDArray[np.uint8]

# A column of pixels that is no brighter than this in any probed frame is part of a side bar.
BLACK = 12
PROBED_FRAMES = 3


def shown_size(path: Path, rotation: int) -> tuple[int, int]:
    """The video's width and height when it is displayed.

    `rotation` is in degrees clockwise, on top of any that the file states.
    """
    width, height = read_timeline(path).size
    return (height, width) if rotation % 180 else (width, height)


def on_screen(timeline: Timeline, start: float, count: int, fps: int) -> list[int]:
    """The frame showing in the middle of each output frame. Times count from the file's start."""
    times = timeline.origin_seconds + start + (np.arange(count) + 0.5) / fps
    if times[-1] > timeline.end_seconds + SAME_MOMENT_SECONDS:
        raise MediaError(
            f"{timeline.path} ends before {start + count / fps:.1f} s, where the clip does. "
            "Check that it is the whole recording."
        )
    after = np.searchsorted(timeline.pts * float(timeline.time_base), times, side="right")
    return [max(0, index - 1) for index in after.tolist()]


def panel(
    path: Path, rotation: int, start: float, count: int, fps: int, size: tuple[int, int]
) -> Iterator[Picture]:
    """`count` pictures at `fps`, from `start` seconds into the file.

    They are upright, without black side bars, and fitted into `size` without stretching.
    """
    timeline = read_timeline(path)
    shown = on_screen(timeline, start, count, fps)
    distinct, repeats = np.unique(shown, return_counts=True)
    panel_width, panel_height = size
    _, shown_height = shown_size(path, rotation)
    scale = panel_height / shown_height
    width, height = timeline.size
    scaled = max(1, round(width * scale)), max(1, round(height * scale))

    def pictures(indices: list[int]) -> Iterator[Picture]:
        for picture in upright_pictures(timeline, indices, scaled):
            yield np.rot90(picture, -rotation // 90)

    probes = pictures(uniform(range(shown[0], shown[-1] + 1), PROBED_FRAMES))
    brightest = np.max([picture.max((0, 2)) for picture in probes], 0)  # column
    lit_columns = np.flatnonzero(brightest > BLACK)
    for picture, times in zip(pictures(distinct.tolist()), repeats.tolist(), strict=True):
        picture = _without_side_bars(picture, lit_columns, panel_width)
        if picture.shape[:2] != (panel_height, panel_width):
            picture = np.asarray(ImageOps.pad(Image.fromarray(picture), size))
        yield from itertools.repeat(picture, times)


def _without_side_bars(picture: Picture, lit_columns: NDArray[np.intp], narrowest: int) -> Picture:
    """Crop to the lit columns, or to `narrowest` columns around them if they are fewer."""
    whole_width = picture.shape[1]
    if not len(lit_columns) or whole_width <= narrowest:
        return picture
    start, stop = lit_columns[0], lit_columns[-1] + 1
    width = max(narrowest, stop - start)
    centred = (start + stop - width) // 2
    left = min(max(0, centred), whole_width - width)
    return picture[:, left : left + width]
