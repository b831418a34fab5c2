"""Which frames a video really shows, and when. Headers are not trusted for either."""

import itertools
import math
from array import array
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from thinslice.core.errors import MediaError
from thinslice.media.container import (
    BARE_STREAMS,
    audio_streams,
    damaged,
    file_version,
    ignore_all_but,
    open_media,
    remembered,
    start_seconds,
    video_stream,
)
from thinslice.media.length import RESTART_SECONDS, SAME_MOMENT_SECONDS, read_extent
from thinslice.media.orientation import Orientation

MAX_SIDE_PIXELS = 8192
# Their packets' timestamps do not identify frames.
COUNTED_FORMATS = {"avi", "mpeg"}
PROBED_FRAMES = 3
# The last frame is taken to last as long as is usual among this many before the end.
CLOSING_FRAMES = 16
# A header's rate that is over this many times the frames' own is only the tick of its clock.
# Interlaced video states twice its rate.
MOST_OVERSTATED = 2.5


@dataclass(frozen=True, slots=True)
class Timeline:
    """A video's frames in the order shown, with their times. Its length is their number."""

    path: Path
    """The video file."""
    pts: NDArray[np.int64]
    """Each shown frame's timestamp, ascending."""
    time_base: Fraction
    """The seconds in one tick of a timestamp."""
    keyframes: NDArray[np.int64] | None
    """Where decoding can begin, as rows of (pts, dts); `None` if frames must be counted instead."""
    header_rate: Fraction
    """FFmpeg's `r_frame_rate`, from which the official NEST extractor makes its clock."""
    origin_seconds: float
    """When the file's earliest stream starts."""
    size: tuple[int, int]
    """Width and height when upright, in square pixels."""
    orientation: Orientation
    """How its stored pictures are turned for display."""
    stored_shape: Fraction
    """The first frame's width over its height, as its codec states them."""
    has_sound: bool
    """Whether the file has a sound track."""
    held_until: float | None
    """When the recording ends, if its last frame stays on screen until then."""
    version: tuple[int, ...]
    """Tells this state of the file from any other."""
    edges: Mapping[int, float] = field(default_factory=dict)
    """For a clip that begins or ends while a frame is held, the times to use at those indices."""

    def __len__(self) -> int:
        return len(self.pts)

    def seconds(self, index: int) -> float:
        """When a frame appears, on the file's clock. One past the last is when the video ends."""
        if index in self.edges:
            return self.edges[index]
        if index < len(self):
            return float(int(self.pts[index]) * self.time_base)
        gaps = np.diff(self.pts[-CLOSING_FRAMES:])
        step = np.median(gaps) * float(self.time_base) if len(gaps) else 1 / self.header_rate
        return float(int(self.pts[-1]) * self.time_base) + float(step)

    def span_seconds(self, frames: range) -> tuple[float, float]:
        """When the first of these frames appears and the last one ends, on the file's clock."""
        return self.seconds(frames.start), self.seconds(frames.stop)

    def seconds_after(self, frames: range, origin: int) -> NDArray[np.float64]:
        """How long after the frame `origin` each of the frames appears."""
        pts, tick = self.pts[frames.start : frames.stop], float(self.time_base)
        seconds: NDArray[np.float64] = (pts - self.pts[origin]) * tick
        if origin in self.edges:
            seconds = pts * tick - self.edges[origin]
        if frames.start in self.edges:
            seconds[0] = self.edges[frames.start] - self.seconds(origin)
        return seconds

    @property
    def end_seconds(self) -> float:
        """When the recording ends, on the file's clock. Its sound may outlast its pictures."""
        return self.seconds(len(self)) if self.held_until is None else self.held_until

    @property
    def has_frame_rate(self) -> bool:
        """Whether `header_rate` is a rate of frames. A browser's WebM states 1000, for any rate."""
        return not _is_overstated(self.header_rate, self.pts, self.time_base)


class _Packets(NamedTuple):
    """What a video's packets say without being decoded. The fields are as in `Timeline`."""

    pts: NDArray[np.int64]
    keyframes: NDArray[np.int64]


@remembered
def read_timeline(path: Path) -> Timeline:
    """Find a video's frames, refusing a file that is cut short. The latest few are remembered."""
    with open_media(path) as container:
        stream = video_stream(container, path)
        if max(stream.width, stream.height) > MAX_SIDE_PIXELS:
            raise MediaError(
                f"{path} is {stream.width}×{stream.height}; the limit is {MAX_SIDE_PIXELS} "
                "pixels a side. Scale it down."
            )
        opening = list(itertools.islice(container.decode(stream), PROBED_FRAMES))
        if not opening or stream.time_base is None:
            raise damaged(path, "it has no frame that can be decoded")
        first, time_base = opening[0], stream.time_base
        rate = stream.base_rate or stream.average_rate or Fraction(25)
        origin_seconds = start_seconds(container)
        stated_end = origin_seconds + (container.duration or math.inf) / av.time_base
        has_sound = bool(audio_streams(container))
        orientation = Orientation.of(first)
        codec_aspect = stream.codec_context.sample_aspect_ratio or Fraction(1)
        # A header may overrule the codec. Without one, FFmpeg may tell of a later frame.
        is_bare = container.format.name in BARE_STREAMS
        pixel_aspect = codec_aspect if is_bare else stream.sample_aspect_ratio or 1
    del container, stream  # A long file's index is large, and the next step reads another.
    pts, time_base, keyframes = _find_frames(path, opening, time_base, rate)
    timeline = Timeline(
        path=path,
        pts=pts,
        time_base=time_base,
        keyframes=keyframes,
        header_rate=rate,
        origin_seconds=origin_seconds,
        size=orientation.turned((round(first.width * pixel_aspect), first.height)),
        orientation=orientation,
        stored_shape=first.width * codec_aspect / first.height,
        has_sound=has_sound,
        held_until=None,
        version=file_version(path),
    )
    usual_end = timeline.end_seconds + SAME_MOMENT_SECONDS
    if stated_end > usual_end and (end := read_extent(path).end) > usual_end:
        return replace(timeline, held_until=end)
    return timeline


def _find_frames(
    path: Path, opening: list[av.VideoFrame], time_base: Fraction, rate: Fraction
) -> tuple[NDArray[np.int64], Fraction, NDArray[np.int64] | None]:
    """The timestamps, their time base and the keyframes: from the packets if they can tell."""
    with open_media(path) as container:
        packets = _scan_packets(container, path)
    opening_pts = [frame.pts for frame in opening]
    if packets is not None and opening_pts[0] is not None:
        # A capture may begin with frames that cannot be decoded.
        pts = packets.pts[packets.pts >= opening_pts[0]]
        # Packets must match frames: a field-coded stream, for one, has more.
        if pts[:PROBED_FRAMES].tolist() == opening_pts:
            return pts, time_base, packets.keyframes
    return *_count_frames(path, time_base, rate), None


def _scan_packets(container: InputContainer, path: Path) -> _Packets | None:
    """Read the timestamps without decoding; `None` where they cannot be relied on."""
    stream = video_stream(container, path)
    ignore_all_but(container, stream)
    shown, keyframes = array("q"), array("q")
    reliable = container.format.name not in COUNTED_FORMATS
    packet_count = 0
    last_dts = -math.inf
    last_is_corrupt = False
    for packet in container.demux(stream):
        if not packet.size:
            continue
        packet_count += 1
        last_is_corrupt = packet.is_corrupt
        pts, dts = packet.pts, packet.dts
        if dts is not None:
            reliable &= dts >= last_dts
            last_dts = dts
        if pts is None:
            reliable = False
            continue
        if not packet.is_discard:
            shown.append(pts)
        if packet.is_keyframe:
            keyframes.extend((pts, pts if dts is None else dts))
    if last_is_corrupt and "mp4" in container.format.name:
        packet_count -= 1  # The file ends inside it.
    last_tick = max(last_dts, max(shown, default=0))
    _reject_truncated(container, stream, path, packet_count, last_tick)
    ordered = np.sort(np.array(shown, dtype=np.int64))
    if not reliable or (np.diff(ordered) == 0).any():
        return None
    return _Packets(ordered, np.array(keyframes, dtype=np.int64).reshape(-1, 2))


def _reject_truncated(
    container: InputContainer, stream: av.VideoStream, path: Path, packets: int, last_tick: float
) -> None:
    """Refuse a file that holds less than it claims. Demuxers stop quietly where one broke off."""
    formats = container.format.name.split(",")
    tick_seconds = float(stream.time_base or 0)
    if "mp4" in formats:
        # The index, unlike the header's frame count, leaves out what an edit list removed.
        listed = len(stream.index_entries)
        if packets < listed:
            raise damaged(path, f"it is cut short, with {packets} of its {listed} frames")
    if "avi" in formats and (stream.frames - last_tick) * tick_seconds > 1:
        raise damaged(path, f"it is cut short, with {packets} of its {stream.frames} frames")
    claimed = (container.duration or 0) / av.time_base
    if "matroska" in formats and claimed > last_tick * tick_seconds + 1:
        end = _end_seconds(path)  # The sound may simply outlast the picture.
        if claimed > end + 1:
            raise damaged(path, f"it is cut short, at {end:.1f} of {claimed:.1f} seconds")


def _end_seconds(path: Path) -> float:
    """When the last packet of any stream ends."""
    with open_media(path) as container:
        return max(
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux()
            if packet.pts is not None
        )


def _count_frames(
    path: Path, time_base: Fraction, rate: Fraction
) -> tuple[NDArray[np.int64], Fraction]:
    """Timestamps and their time base, found by decoding the whole file.

    Frames without usable timestamps are spaced at the header's rate.
    """
    with open_media(path) as container:
        stream = video_stream(container, path)
        stream.thread_type = "AUTO"
        stamps = [frame.pts for frame in container.decode(stream)]
    if None not in stamps:
        pts = _without_restarts(np.array(stamps, dtype=np.int64), time_base)
        if len(distinct := np.unique(pts)) == len(pts):
            return distinct, time_base
        if _is_overstated(rate, distinct, time_base):
            # The rate is no help, so frames that share a timestamp are put a tick apart.
            numbers = np.arange(len(pts))
            return np.maximum.accumulate(np.sort(pts) - numbers) + numbers, time_base
    first = round((stamps[0] or 0) * time_base * rate)
    return np.arange(first, first + len(stamps), dtype=np.int64), 1 / rate


def _without_restarts(pts: NDArray[np.int64], time_base: Fraction) -> NDArray[np.int64]:
    """Where timestamps start again, as in files that were joined, let them go on instead."""
    gaps = np.diff(pts)
    restarts = gaps * float(time_base) < -RESTART_SECONDS
    if not restarts.any():
        return pts
    gaps[restarts] = np.median(gaps)
    return np.cumsum(np.insert(gaps, 0, pts[0]))


def _is_overstated(rate: Fraction, pts: NDArray[np.int64], time_base: Fraction) -> bool:
    """Whether a header's rate is far above that at which these frames usually come."""
    if len(pts) < 2:
        return False
    return bool(np.median(np.diff(pts)) * float(time_base * rate) > MOST_OVERSTATED)
