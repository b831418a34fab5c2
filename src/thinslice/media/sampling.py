"""Which of a clip's frames are shown, and at what size."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thinslice.core.errors import InputError, MediaError
from thinslice.media.spacing import TIMESTAMP_SLACK, evenly_spaced, frames_on_screen, spaced_through
from thinslice.media.spans import Clock as Clock
from thinslice.media.spans import clip_range as clip_range
from thinslice.media.timeline import MAX_SIDE_PIXELS, Timeline

MAX_FRAMES = 1024
DEFAULT_FRAMES = 8
MIN_SIDE_PIXELS = 16


@dataclass(frozen=True, slots=True, kw_only=True)
class Sampling:
    """Which of a clip's frames are shown, and how."""

    frames: int | None = None
    """How many evenly spaced frames; 8 if neither this nor `fps` is given."""
    fps: float | None = None
    """Frames a second, in place of a fixed number."""
    max_size: int | None = None
    """The longest side in pixels. Smaller pictures are left as they are."""
    max_pixels: int | None = None
    """The largest area, as width times height."""
    token_side: int = 1
    """A frame shrunk to `max_pixels` has sides that are multiples of this, as in Qwen's code."""
    clock: Clock = "card"
    """How frame numbers are read: as zero-based, or as the official extractor reads them."""
    shuffle_seed: int | None = None
    """Seeds a control that shows the frames out of order; `None` keeps their order."""
    as_file: bool = False
    """Give the whole clip as a video file, with the rate at which to look at it."""
    thinned: bool = False
    """Leave out of that file the frames that lie between looks at that rate."""
    around_keyframe: float | None = None
    """Take the frames from this many seconds on either side of the clip's keyframe."""

    def __post_init__(self) -> None:
        if self.frames is not None and self.fps is not None:
            raise InputError("Give --frames or --fps, not both.")
        if self.frames is not None and not 1 <= self.frames <= MAX_FRAMES:
            raise InputError(f"--frames is {self.frames}; it must be from 1 to {MAX_FRAMES}.")
        if self.fps is not None and not 0 < self.fps <= 240:
            raise InputError(f"--fps is {self.fps}; it must be above 0 and at most 240.")
        if self.max_size is not None and not MIN_SIDE_PIXELS <= self.max_size <= MAX_SIDE_PIXELS:
            raise InputError(
                f"--max-size is {self.max_size}; it must be from {MIN_SIDE_PIXELS} to "
                f"{MAX_SIDE_PIXELS} pixels."
            )
        if self.max_pixels is not None and self.max_pixels < MIN_SIDE_PIXELS**2:
            raise InputError(
                f"--max-pixels is {self.max_pixels}; it is an area, so give at least "
                f"{MIN_SIDE_PIXELS**2}, such as 262144 for 512 by 512."
            )
        if self.clock not in ("card", "paper"):
            raise InputError(f"--clock is {self.clock!r}; it must be card or paper.")
        if self.as_file and self.shuffle_seed is not None:
            raise InputError("This model takes a video file, so its frames cannot be shuffled.")
        if self.around_keyframe is not None and not 0 < self.around_keyframe < math.inf:
            raise InputError(
                f"--around-keyframe is {self.around_keyframe}; it must be above 0 seconds. For "
                "the keyframe alone, add --frames 1."
            )
        if self.as_file and self.around_keyframe is not None:
            raise InputError(
                "This model takes the whole clip as a video file, so its frames cannot be chosen. "
                "Leave out --around-keyframe."
            )
        if self.frames is None and self.fps is None:
            object.__setattr__(self, "frames", DEFAULT_FRAMES)

    @property
    def uses_keyframe(self) -> bool:
        """Whether the frames depend on the clip's keyframe."""
        return self.around_keyframe is not None

    def pick(self, timeline: Timeline, clip: range, keyframe: int | None = None) -> list[int]:
        """The numbers of the frames to show. `around_keyframe` needs the keyframe's number."""
        count = self.frames or DEFAULT_FRAMES
        if self.around_keyframe is None and self.fps:
            indices = at_rate(timeline, clip, self.fps)
        elif self.around_keyframe is None:
            indices = evenly_spaced(timeline, clip, count)
        elif keyframe is None:
            raise ValueError("Frames around a keyframe cannot be picked without one.")
        elif self.fps:
            indices = _at_rate_through(timeline, clip, keyframe, self.around_keyframe, self.fps)
        else:
            window = _near(timeline, clip, keyframe, self.around_keyframe)
            indices = spaced_through(timeline, window, keyframe, count)
        if len(indices) > MAX_FRAMES:
            raise MediaError(
                f"{timeline.path}: --fps {self.fps:g} gives {len(indices):,} frames; the limit "
                f"is {MAX_FRAMES}. Lower it, or use --frames."
            )
        return indices

    def simplified(self) -> Self:
        """The same sampling, less an area limit that no frame can reach, for use as a key."""
        largest = (self.max_size + self.token_side) ** 2 if self.max_size else math.inf
        if self.max_pixels is None or largest <= self.max_pixels:
            return replace(self, max_pixels=None, token_side=1)
        return self

    def fit(self, size: tuple[int, int]) -> tuple[int, int]:
        """A picture's width and height once it is shrunk to `max_size` and `max_pixels`."""
        scale = min(1.0, (self.max_size or max(size)) / max(size))
        width, height = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        step = self.token_side
        rounded_area = round(width / step) * round(height / step) * step**2
        if self.max_pixels is None or rounded_area <= self.max_pixels:
            return width, height
        excess = math.sqrt(size[0] * size[1] / self.max_pixels)
        columns, rows = (max(1, math.floor(side / excess / step)) for side in size)
        return columns * step, rows * step


def at_rate(timeline: Timeline, clip: range, fps: float) -> list[int]:
    """The frame on screen at 0, 1/fps, 2/fps ... seconds of the clip, each at most once."""
    return list(dict.fromkeys(on_screen_at_rate(timeline, clip, fps)))


def on_screen_at_rate(timeline: Timeline, clip: range, fps: float) -> list[int]:
    """The frame on screen at each of 0, 1/fps, 2/fps ... seconds of the clip. One may repeat."""
    duration = timeline.seconds(clip.stop) - timeline.seconds(clip.start)
    wanted = np.arange(max(1, math.ceil((duration - TIMESTAMP_SLACK) * fps))) / fps
    return frames_on_screen(clip, timeline.seconds_after(clip, clip.start), wanted)


def _near(timeline: Timeline, clip: range, keyframe: int, reach_seconds: float) -> range:
    """The clip's frames that appear within so many seconds of the keyframe."""
    offsets = timeline.seconds_after(clip, keyframe)
    near = np.flatnonzero(np.abs(offsets) <= reach_seconds + TIMESTAMP_SLACK)
    return clip[int(near[0]) : int(near[-1]) + 1]


def _at_rate_through(
    timeline: Timeline, clip: range, keyframe: int, reach_seconds: float, fps: float
) -> list[int]:
    """The keyframe, and the frames 1/fps, 2/fps ... seconds before and after it, within reach."""
    start, end = timeline.span_seconds(clip)
    moment = timeline.seconds(keyframe)
    before = min(reach_seconds, moment - start) + TIMESTAMP_SLACK
    after = min(reach_seconds + TIMESTAMP_SLACK, max(0, end - moment - 2 * TIMESTAMP_SLACK))
    wanted = np.arange(-math.floor(before * fps), math.floor(after * fps) + 1) / fps
    window = _near(timeline, clip, keyframe, reach_seconds)
    on_screen = frames_on_screen(window, timeline.seconds_after(window, keyframe), wanted)
    return list(dict.fromkeys(on_screen))
