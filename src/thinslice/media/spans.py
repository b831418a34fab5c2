"""Which frames of a video, and which stretch of its time, make up a clip."""

from dataclasses import replace
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from thinslice.core.errors import MediaError
from thinslice.core.records import Clip, FrameSpan, Span, TimeSpan
from thinslice.media.length import SAME_MOMENT_SECONDS
from thinslice.media.spacing import TIMESTAMP_SLACK
from thinslice.media.timeline import Timeline, read_timeline

# A span in seconds that runs to a video's end is often rounded up.
MAX_OVERRUN_SECONDS = 1.0
# The official extractor may leave a cut segment this many frames short.
MAX_FRAMES_SHORT = 2

Clock = Literal["card", "paper"]


class Excerpt(NamedTuple):
    """A clip's place in its video."""

    timeline: Timeline
    """The video's frames, timed so that `frames` last exactly as long as the clip."""
    frames: range
    """The frames that are on screen during the clip."""

    @property
    def seconds(self) -> float:
        """How long the clip lasts."""
        start, end = self.timeline.span_seconds(self.frames)
        return end - start


def read_excerpt(clip: Clip, clock: Clock = "card") -> Excerpt:
    """Find a clip in its video."""
    return excerpt_of(read_timeline(clip.video), clip.span, clock)


def excerpt_of(timeline: Timeline, span: Span | None, clock: Clock = "card") -> Excerpt:
    """The frames that a span means, and when it begins and ends.

    That is with its first and last frame, unless one of them is held on screen: by a recorder that
    skips still pictures, or because the sound starts earlier or ends later than the pictures.
    """
    frames = clip_range(timeline, span, clock)
    start, end = timeline.span_seconds(frames)
    meant_start, meant_end = _seconds_meant(timeline, span, frames)
    edges = {}
    begins_in_held_frame = _is_held(timeline, frames[0]) and meant_start > start + TIMESTAMP_SLACK
    if begins_in_held_frame or meant_start < start - SAME_MOMENT_SECONDS:
        edges[frames.start] = meant_start
    slack = TIMESTAMP_SLACK if _is_held(timeline, frames[-1]) else SAME_MOMENT_SECONDS
    if abs(meant_end - end) > slack:
        edges[frames.stop] = meant_end
    return Excerpt(replace(timeline, edges=edges), frames)


def _seconds_meant(timeline: Timeline, span: Span | None, frames: range) -> tuple[float, float]:
    """When the span begins and ends on the file's clock, wherever its frames do."""
    start, end = timeline.span_seconds(frames)
    origin, last_moment = timeline.origin_seconds, timeline.end_seconds
    if span is None:
        return origin if timeline.has_sound else start, last_moment
    if isinstance(span, TimeSpan):
        end = last_moment if span.end is None else min(last_moment, origin + span.end)
        return origin + span.start, end
    return start, last_moment if span.end is None else end


def _is_held(timeline: Timeline, index: int) -> bool:
    """Whether a frame stays on screen for long enough to be seen as a still."""
    leaves = timeline.seconds(index + 1) if index + 1 < len(timeline) else timeline.end_seconds
    return leaves - timeline.seconds(index) > SAME_MOMENT_SECONDS


def keyframe_index(timeline: Timeline, clip: Clip, clock: Clock = "card") -> int:
    """The source frame that is a clip's keyframe. A clock moves it as it moves the clip."""
    if clip.keyframe is None:
        raise MediaError(
            f"{clip.id} has no keyframe. Give it one in the table, or leave out --around-keyframe."
        )
    frames, span, offset = clip_range(timeline, clip.span, clock), clip.span, clip.keyframe
    length = len(frames) + MAX_FRAMES_SHORT if span is None else len(frames)
    if isinstance(span, FrameSpan) and span.end is not None:
        length = span.end - span.start
    if not 0 <= offset < length:
        raise MediaError(
            f"The keyframe of {clip.id} is {offset} frames after its start, and so outside it. "
            "Correct it in the table."
        )
    index = frames.start + offset
    if clock == "paper" and isinstance(span, FrameSpan):
        index = _paper_range(timeline, span, span.start + offset + 1).stop - 1
    return min(max(index, frames[0]), frames[-1])


def clip_range(timeline: Timeline, span: Span | None, clock: Clock = "card") -> range:
    """The source frames that a span means on the given clock."""
    if span is None:
        return range(len(timeline))
    if isinstance(span, TimeSpan):
        return _on_screen(timeline, span)
    end = len(timeline) if span.end is None else span.end
    clip = range(span.start, end) if clock == "card" else _paper_range(timeline, span, end)
    if not clip or clip.start < 0 or clip.stop > len(timeline):
        raise MediaError(
            f"{timeline.path} has {len(timeline)} frames, so frames {span.start} to {end} are not "
            "all in it. Check the frame numbers, and that this is the whole video."
        )
    return clip


def file_seconds(timeline: Timeline, frames: range) -> TimeSpan:
    """When the frames are on screen, counted from the file's start as a player counts."""
    start, end = timeline.span_seconds(frames)
    return TimeSpan(start - timeline.origin_seconds, end - timeline.origin_seconds)


def _on_screen(timeline: Timeline, span: TimeSpan) -> range:
    """The frames that a player shows during the span."""
    appears = timeline.pts * float(timeline.time_base) - timeline.origin_seconds
    length = timeline.end_seconds - timeline.origin_seconds
    end = length if span.end is None else span.end
    if span.start >= length or end > length + MAX_OVERRUN_SECONDS:
        raise MediaError(
            f"{timeline.path} lasts {length:.2f} s, so {span.start:g} to {end:g} s are not all in "
            "it. Check the times, and that this is the whole video."
        )
    first = max(0, int(np.searchsorted(appears, span.start + TIMESTAMP_SLACK, side="right")) - 1)
    stop = int(np.searchsorted(appears, end - TIMESTAMP_SLACK))
    return range(first, max(stop, first + 1))


def _paper_range(timeline: Timeline, span: FrameSpan, end: int) -> range:
    """The frames that the official extractor's ffmpeg call keeps.

    It rounds the rate, starts `lag` frames early, writes the start time to four decimals and
    fills `end - start` slots at the rounded rate with the nearest frames.

    Where the header has no frame rate to round, only the early start is left.
    """
    if not timeline.has_frame_rate:
        return range(max(0, span.start - span.lag), max(1, end - span.lag))
    rate = max(1, round(timeline.header_rate))
    start = Fraction(f"{(span.start - span.lag) / rate:.4f}") + Fraction(timeline.origin_seconds)
    last_slot = start + Fraction(end - span.start - 1, rate)
    if last_slot > timeline.seconds(len(timeline)) + 1 / rate:
        return range(0)
    first = np.searchsorted(timeline.pts, round(start / timeline.time_base))
    stop = np.searchsorted(
        timeline.pts, float((last_slot + Fraction(1, 2 * rate)) / timeline.time_base)
    )
    return range(int(first), int(stop))
