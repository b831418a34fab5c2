"""Choose frames that are evenly spaced: by number at a constant rate, and otherwise in time."""

from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from thinslice.media.timeline import Timeline

TIMESTAMP_SLACK = 0.001  # Matroska rounds timestamps to the millisecond.
# A rate counts as constant if no frame is further than this from its place.
JITTER_SECONDS = 0.05
ROUNDING_SECONDS = 1e-9


def has_constant_rate(timeline: Timeline, frames: range) -> bool:
    """Whether equal steps in these frames' numbers are equal steps in time."""
    stamps = timeline.pts[frames.start : frames.stop]
    places = np.linspace(stamps[0], stamps[-1], len(stamps))
    return bool(np.abs(stamps - places).max() * float(timeline.time_base) <= JITTER_SECONDS)


def uniform(clip: range, count: int) -> list[int]:
    """Evenly spaced frames with both ends, each at most once. A single frame is the middle one."""
    if count >= len(clip):
        return list(clip)
    if count == 1:
        return [clip[len(clip) // 2]]
    return [clip[round(Fraction(step * (len(clip) - 1), count - 1))] for step in range(count)]


def evenly_spaced(timeline: Timeline, clip: range, count: int) -> list[int]:
    """As `uniform`, but in time: the frames on screen at even moments from the first to the last.

    A frame that stays on screen for longer than a step is given once, and the steps that it would
    have taken go to the rest of the clip.
    """
    if count >= len(clip) or has_constant_rate(timeline, clip):
        return uniform(clip, count)
    appears = timeline.seconds_after(clip, clip.start)
    if count == 1:
        start, end = timeline.span_seconds(clip)
        return frames_on_screen(clip, appears, np.array([(end - start) / 2]))
    gaps = np.diff(appears)
    shortened = np.cumsum([0, *gaps.clip(max=_step(gaps, count - 1))])
    moments = np.linspace(0, shortened[-1], count)
    return frames_on_screen(clip, shortened, moments, slack=ROUNDING_SECONDS)


def _step(gaps: NDArray[np.float64], steps: int) -> float:
    """The step that crosses the gaps in so many steps, if a longer gap counts as one."""
    step = gaps.sum() / steps
    for long_gaps, longest in enumerate(np.sort(gaps)[::-1][: steps - 1].tolist()):
        if longest <= step:
            break
        step = (step * (steps - long_gaps) - longest) / (steps - long_gaps - 1)
    return float(step)


def spaced_through(timeline: Timeline, window: range, keyframe: int, count: int) -> list[int]:
    """Evenly spaced frames, one of them the keyframe, as far apart as the window allows.

    They may stop short of one end, as several back ends take their spacing to be even.
    """
    if count >= len(window):
        return list(window)
    if count == 1:
        return [keyframe]
    if has_constant_rate(timeline, window):
        rooms = Fraction(keyframe - window[0]), Fraction(window[-1] - keyframe)
        return [keyframe + round(offset) for offset in _offsets_within(*rooms, count)]
    appears = timeline.seconds_after(window, keyframe)
    moments = np.array(_offsets_within(Fraction(-appears[0]), Fraction(appears[-1]), count), float)
    return list(dict.fromkeys(frames_on_screen(window, appears, moments, ROUNDING_SECONDS)))


def _offsets_within(room_before: Fraction, room_after: Fraction, count: int) -> list[Fraction]:
    """Evenly spaced offsets, one of them 0, as far apart as the room on either side allows."""

    def widest_step(before: int) -> Fraction:
        sides = (room_before, before), (room_after, count - 1 - before)
        return min(room / steps for room, steps in sides if steps)

    before = max(range(count), key=widest_step)
    return [place * widest_step(before) for place in range(-before, count - before)]


def frames_on_screen(
    frames: range,
    appears: NDArray[np.float64],
    moments: NDArray[np.float64],
    slack: float = TIMESTAMP_SLACK,
) -> list[int]:
    """The frame on screen at each moment, given when each appears. Before any, it is the first."""
    offsets = np.searchsorted(appears, moments + slack, side="right") - 1
    return [frames[offset] for offset in offsets.clip(0).tolist()]
