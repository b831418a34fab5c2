"""Which frames a video really shows, and when. Headers are not trusted for either."""

import functools
import itertools
import math
from array import array
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from thinslice.core.errors import MediaError
from thinslice.media.container import damaged, open_media, require_file, start_seconds, video_stream
from thinslice.media.orientation import Orientation

MAX_SIDE_PIXELS = 8192
# Their packets' timestamps do not identify frames.
COUNTED_FORMATS = {"avi", "mpeg"}
PROBED_FRAMES = 3


@dataclass(frozen=True, slots=True)
class Timeline:
    path: Path
    pts: NDArray[np.int64]
    """Each shown frame's timestamp, ascending."""
    time_base: Fraction
    keyframes: NDArray[np.int64] | None
    """Rows of (pts, dts); `None` where frames must be counted from the start."""
    header_rate: Fraction
    """FFmpeg's `r_frame_rate`, from which the official NEST extractor makes its clock."""
    origin_seconds: float
    """When the file's earliest stream starts."""
    size: tuple[int, int]
    """Width and height when upright, in square pixels."""
    orientation: Orientation

    def __len__(self) -> int:
        return len(self.pts)

    def seconds(self, index: int) -> float:
        """When a frame appears, on the file's clock. One past the last is when the video ends."""
        if index < len(self):
            return float(int(self.pts[index]) * self.time_base)
        tail = np.diff(self.pts[-16:])
        step = np.median(tail) * float(self.time_base) if len(tail) else 1 / self.header_rate
        return self.seconds(len(self) - 1) + float(step)

    def span_seconds(self, frames: range) -> tuple[float, float]:
        return self.seconds(frames.start), self.seconds(frames.stop)


def read_timeline(path: Path) -> Timeline:
    require_file(path)
    stat = path.stat()
    return _read(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))


@functools.lru_cache(maxsize=4)
def _read(path: Path, _version: tuple[int, ...]) -> Timeline:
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
        time_base = stream.time_base
        rate = stream.base_rate or stream.average_rate or Fraction(25)
        origin_seconds = start_seconds(container)
        orientation = Orientation.of(opening[0])
        width = round(opening[0].width * (stream.sample_aspect_ratio or 1))
        size = orientation.turned((width, opening[0].height))
    with open_media(path) as container:
        packets = _scan_packets(container, path)
    opening_pts = [frame.pts for frame in opening]
    if packets is not None and opening_pts[0] is not None:
        pts, keyframes = packets
        pts = pts[pts >= opening_pts[0]]  # A capture may begin with frames that cannot be decoded.
        # A field-coded stream, for one, has more packets than frames.
        if pts[:PROBED_FRAMES].tolist() == opening_pts:
            return Timeline(
                path, pts, time_base, keyframes, rate, origin_seconds, size, orientation
            )
    pts, time_base = _count_frames(path, time_base, rate)
    return Timeline(path, pts, time_base, None, rate, origin_seconds, size, orientation)


def _scan_packets(
    container: InputContainer, path: Path
) -> tuple[NDArray[np.int64], NDArray[np.int64]] | None:
    """Sorted timestamps and keyframes, or `None` where timestamps cannot be relied on."""
    stream = video_stream(container, path)
    shown, keyframes = array("q"), array("q")
    reliable = container.format.name not in COUNTED_FORMATS
    packets, last_dts, is_cut = 0, -math.inf, False
    for packet in container.demux(stream):
        if not packet.size:
            continue
        packets += 1
        pts, dts, is_cut = packet.pts, packet.dts, packet.is_corrupt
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
    if is_cut and "mp4" in container.format.name:
        packets -= 1
    _reject_truncated(container, stream, path, packets, max(last_dts, max(shown, default=0)))
    ordered = np.sort(np.array(shown, dtype=np.int64))
    if not reliable or (np.diff(ordered) == 0).any():
        return None
    return ordered, np.array(keyframes, dtype=np.int64).reshape(-1, 2)


def _reject_truncated(
    container: InputContainer, stream: av.VideoStream, path: Path, packets: int, last_tick: float
) -> None:
    """Demuxers stop quietly where a download broke off."""
    formats = container.format.name.split(",")
    tick = float(stream.time_base or 0)
    # The index, unlike the header's frame count, leaves out what an edit list removed.
    if "mp4" in formats and packets < (listed := len(stream.index_entries)):
        raise damaged(path, f"it is cut short, with {packets} of its {listed} frames")
    if "avi" in formats and (stream.frames - last_tick) * tick > 1:
        raise damaged(path, f"it is cut short, with {packets} of its {stream.frames} frames")
    if "matroska" in formats and (claimed := (container.duration or 0) / av.time_base) > (
        last_tick * tick + 1
    ):
        with open_media(path) as again:  # The sound may simply outlast the picture.
            end = max(
                float((packet.pts + (packet.duration or 0)) * packet.time_base)
                for packet in again.demux()
                if packet.pts is not None
            )
        if claimed > end + 1:
            raise damaged(path, f"it is cut short, at {end:.1f} of {claimed:.1f} seconds")


def _count_frames(
    path: Path, time_base: Fraction, rate: Fraction
) -> tuple[NDArray[np.int64], Fraction]:
    """Decode the whole file. Frames without usable timestamps are spaced at the header's rate."""
    with open_media(path) as container:
        stream = video_stream(container, path)
        stream.thread_type = "AUTO"
        stamps = [frame.pts for frame in container.decode(stream)]
    known = sorted({stamp for stamp in stamps if stamp is not None})
    if len(known) == len(stamps):
        return np.array(known, dtype=np.int64), time_base
    first = round((stamps[0] or 0) * time_base * rate)
    return np.arange(first, first + len(stamps), dtype=np.int64), 1 / rate
