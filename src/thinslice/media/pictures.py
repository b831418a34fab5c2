"""A video's frames as pictures: upright, of one size, and in ordinary colours."""

from collections.abc import Iterator, Sequence

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from thinslice.core.errors import MediaError
from thinslice.core.records import Frames
from thinslice.media.colour import is_hdr, tone_mapped
from thinslice.media.decoding import Stored, decode_frames
from thinslice.media.sampling import Sampling
from thinslice.media.timeline import Timeline

MAX_CLIP_BYTES = 2 * 2**30
# Encoders round a picture's sides, so shapes that differ by this share are the same.
SAME_SHAPE = 0.02


def sample_frames(
    timeline: Timeline, clip: range, sampling: Sampling, keyframe: int | None = None
) -> Frames:
    """Decode the frames of the clip that `sampling` picks, with their times from its start."""
    indices = sampling.pick(timeline, clip, keyframe)
    width, height = sampling.fit(timeline.size)
    if len(indices) * width * height * 3 > MAX_CLIP_BYTES:
        raise MediaError(
            f"{timeline.path}: {len(indices)} frames of {width}×{height} are more than "
            f"{MAX_CLIP_BYTES // 2**30} GiB, the limit for one clip. Lower --frames or --max-size."
        )
    pixels = np.empty((len(indices), height, width, 3), np.uint8)
    for slot, picture in enumerate(upright_pictures(timeline, indices, (width, height))):
        pixels[slot] = picture
    start = timeline.seconds(clip.start)
    return Frames(
        pixels=pixels,
        indices=tuple(indices),
        seconds=tuple(round(timeline.seconds(index) - start, 6) for index in indices),
        clip_seconds=round(timeline.seconds(clip.stop) - start, 6),
    )


def upright_pictures(
    timeline: Timeline, indices: Sequence[int], size: tuple[int, int]
) -> Iterator[NDArray[np.uint8]]:
    """RGB pictures of the given ascending indices, one at a time."""
    reformatter = VideoReformatter()
    for stored in decode_frames(timeline, indices):
        yield upright_picture(timeline, stored, size, reformatter)


def upright_picture(
    timeline: Timeline, stored: Stored, size: tuple[int, int], reformatter: VideoReformatter
) -> NDArray[np.uint8]:
    """One frame in RGB at this size. If it has not the video's shape, it gets black bars."""
    full_width, full_height = timeline.orientation.turned(size)
    stretch = stretch_of(timeline, stored)
    width = max(1, round(full_width * min(1, stretch)))
    height = max(1, round(full_height / max(1, stretch)))
    if is_hdr(stored.frame):
        deep = reformatter.reformat(stored.frame, width, height, "rgb48le", interpolation="BICUBIC")
        picture = tone_mapped(deep.to_ndarray().astype(np.uint16, copy=False), stored.frame)
    else:
        rgb = reformatter.reformat(stored.frame, width, height, "rgb24", interpolation="BICUBIC")
        picture = rgb.to_ndarray().astype(np.uint8, copy=False)
    if stretch != 1:
        top, left = (full_height - height) // 2, (full_width - width) // 2
        bars = (top, full_height - height - top), (left, full_width - width - left), (0, 0)
        picture = np.pad(picture, bars)
    return timeline.orientation.apply(picture)


def stretch_of(timeline: Timeline, stored: Stored) -> float:
    """How many times wider the frame's shape is than the first frame's; exactly 1 if the same."""
    shape = stored.frame.width * stored.pixel_aspect / stored.frame.height
    stretch = float(shape / timeline.stored_shape)
    return 1 if abs(stretch - 1) <= SAME_SHAPE else stretch
