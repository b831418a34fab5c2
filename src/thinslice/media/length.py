"""How long a recording lasts, found without decoding it."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import av
from av.container import InputContainer
from av.stream import Stream

from thinslice.media.container import (
    audio_streams,
    damaged,
    has_pictures,
    open_media,
    remembered,
    start_seconds,
    video_stream,
)

# Encoders pad sound, so it often begins or ends this near to the pictures and means the same.
SAME_MOMENT_SECONDS = 0.25
# Timestamps that go back by more than this have started again, where two files were joined.
RESTART_SECONDS = 1


class Extent(NamedTuple):
    """When a recording's pictures and sound begin and end, in seconds on the file's clock."""

    start: float
    """When its earliest stream starts, which a player calls 0."""
    end: float
    """When the pictures end, or the sound if that goes on for longer."""
    restarts: bool = False
    """Whether its timestamps start again along the way. The later parts then count as following."""


def recording_seconds(path: Path) -> float:
    """How long a player plays a video or a sound file, with any sound that outlasts the pictures.

    An MP4, MOV or Matroska file's header tells. Any other file is read through, but not decoded.
    """
    extent = read_extent(path)
    return round(extent.end - extent.start, 6)


@remembered
def read_extent(path: Path) -> Extent:
    """When the recording begins and ends. Raises `MediaError` if it has no pictures or sound."""
    with open_media(path) as container:
        pictures = [video_stream(container, path)] if has_pictures(container) else []
        streams: list[Stream] = [*pictures, *audio_streams(container)]
        if not streams:
            raise damaged(path, "it holds neither video nor sound")
        start = start_seconds(container)
        ends, restarts = _stated_ends(container, streams), False
        if ends is None:
            ends, restarts = _scanned_ends(container, streams)
    if max(ends) <= start:
        raise damaged(path, "it is empty")
    is_only_padding = pictures and max(ends) <= ends[0] + SAME_MOMENT_SECONDS
    return Extent(start, ends[0] if is_only_padding else max(ends), restarts)


def _stated_ends(container: InputContainer, streams: list[Stream]) -> list[float] | None:
    """When the header says that each stream ends; `None` where that would be an estimate."""
    formats = container.format.name.split(",")
    if "mp4" in formats and all(stream.duration for stream in streams):
        return [_end_in_mp4(container, stream) for stream in streams]
    # Matroska states one end for all streams, which may be that of subtitles.
    if "matroska" in formats and container.duration and len(streams) == len(container.streams):
        starts_at_zero = start_seconds(container) < SAME_MOMENT_SECONDS
        return [container.duration / av.time_base] if starts_at_zero else None
    return None


def _end_in_mp4(container: InputContainer, stream: Stream) -> float:
    """When a stream ends. At a variable rate, the last pictures may lie beyond the stated end."""
    last_tick = (stream.start_time or 0) + (stream.duration or 0)
    if stream.type == "video":
        container.seek(last_tick, stream=stream)
        for packet in container.demux(stream):
            if packet.pts is not None and packet.pts >= last_tick and not packet.is_discard:
                last_tick = packet.pts + (packet.duration or 1)
    return float(last_tick * stream.time_base) if stream.time_base else 0


@dataclass(slots=True)
class _Progress:
    """How far one stream's packets have come, in seconds."""

    end: float = -math.inf
    shift: float = 0.0
    """What is added to its timestamps since they last started again."""
    decoded_at: float = -math.inf


def _scanned_ends(container: InputContainer, streams: list[Stream]) -> tuple[list[float], bool]:
    """When each stream's last packet ends, and whether any stream's timestamps start again."""
    progress = {stream.index: _Progress() for stream in streams}
    ticks = {stream.index: float(stream.time_base or 0) for stream in streams}
    for packet in container.demux(streams):
        if not packet.size:
            continue
        so_far, tick = progress[packet.stream_index], ticks[packet.stream_index]
        stamp = packet.dts if packet.pts is None else packet.pts
        seconds = max(so_far.end, 0) if stamp is None else stamp * tick + so_far.shift
        if packet.dts is not None:  # Pictures are decoded in order, but not shown in order.
            if packet.dts * tick < so_far.decoded_at - RESTART_SECONDS:
                so_far.shift += so_far.end - seconds
                seconds = so_far.end
            so_far.decoded_at = packet.dts * tick
        so_far.end = max(so_far.end, seconds + (packet.duration or 0) * tick)
    ends = [so_far.end for so_far in progress.values()]
    return ends, any(so_far.shift for so_far in progress.values())
