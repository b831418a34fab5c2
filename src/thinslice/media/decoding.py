"""Decode exactly the frames asked for, going on from the last ones where that saves work."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np

from thinslice.media.container import (
    BARE_STREAMS,
    LeftOpen,
    damaged,
    ignore_all_but,
    open_container,
    reading,
    video_stream,
)
from thinslice.media.timeline import Timeline

# Beyond this, a frame that an overlapping window will want is decoded again for it.
MAX_KEPT_BYTES = 2**29


class Stored(NamedTuple):
    """A frame as the file stores it."""

    number: int
    """Its index in the timeline."""
    frame: av.VideoFrame
    """Its pixels and tags."""
    pixel_aspect: Fraction
    """The shape of its pixels, as its codec states it."""


class Decoder:
    """An open video. Frames that are asked for in ascending order are decoded in one pass."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._may_seek = timeline.keyframes is not None
        self._wanted_stamps: set[int] = set()
        self._last_wanted_stamp = 0
        self._for_later: set[int] = set()
        self._kept: dict[int, Stored] = {}
        self._open()

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def keep(self, indices: Iterable[int]) -> None:
        """Keep these frames as they are passed, because later calls will ask for them."""
        self._for_later = set(indices)

    def frames(self, indices: Sequence[int]) -> Iterator[Stored]:
        """The frames at the given ascending indices."""
        if not indices:
            return
        asked = set(indices)
        on_the_way = {index for index in self._for_later if indices[0] < index < indices[-1]}
        route = sorted(asked | on_the_way)
        self._wanted_stamps = set(self._timeline.pts[route].tolist())
        self._last_wanted_stamp = int(self._timeline.pts[route[-1]])
        still_wanted = asked | self._for_later
        self._kept = {index: self._kept[index] for index in still_wanted & self._kept.keys()}
        for index, following in itertools.zip_longest(route, route[1:]):
            stored = self._kept.get(index)
            if stored is None:
                with reading(self._timeline.path):
                    stored = self._find(index, following)
            if index in asked and (stored is None or stored.frame.is_corrupt):
                raise damaged(self._timeline.path, f"frame {index} is damaged")
            if stored and index in self._for_later and self._has_room_for(stored):
                self._kept[index] = stored
            if stored and index in asked:
                yield stored

    def _has_room_for(self, stored: Stored) -> bool:
        frame_bytes = sum(plane.buffer_size for plane in stored.frame.planes)
        return (len(self._kept) + 1) * frame_bytes <= MAX_KEPT_BYTES

    def _find(self, index: int, following: int | None) -> Stored | None:
        """Reach a frame by the shortest way that works: going on, seeking, or starting over."""
        if self._latest and self._latest.number == index:
            return self._latest  # A window may start with the last frame of the one before.
        lies_ahead = self._latest is None or self._latest.number < index
        goes_on = lies_ahead and not self._will_seek_to(index)
        if goes_on and (stored := self._decode_to(index, following)):
            return stored
        if self._may_seek:
            # A seek may land too late, so try ever earlier keyframes.
            key, step_back = self._keyframe_before(index), 0
            while step_back <= key:
                self._seek(key - step_back)
                if stored := self._decode_to(index, following):
                    return stored
                step_back = 2 * step_back + 1
            self._may_seek = key < 0  # Otherwise, seeking does not work in this file.
        self.close()
        self._open()
        return self._decode_to(index, following)

    def _will_seek_to(self, index: int) -> bool:
        """Whether a keyframe on the way to the frame saves decoding what lies before it."""
        return self._may_seek and self._keyframe_before(index) > self._keyframe_reached

    def _keyframe_before(self, index: int) -> int:
        """The row of the last keyframe that is not after the frame; −1 if there is none."""
        assert self._timeline.keyframes is not None
        stamps = self._timeline.keyframes[:, 0]
        return int(np.searchsorted(stamps, self._timeline.pts[index], side="right")) - 1

    def _open(self) -> None:
        self._container = open_container(self._timeline.path)
        self._stream = video_stream(self._container, self._timeline.path)
        ignore_all_but(self._container, self._stream)
        self._begin_with(self._container.demux(self._stream), keyframe=-1)

    def _seek(self, key: int) -> None:
        """Go to exactly that keyframe, or else to where no packets come."""
        assert self._timeline.keyframes is not None
        pts, dts = self._timeline.keyframes[key].tolist()
        # An index finds a keyframe by when it is shown. A bare stream has only when it is decoded.
        is_bare = self._container.format.name in BARE_STREAMS
        for stamp in [dts] if is_bare else dict.fromkeys([pts, dts]):
            self._container.seek(stamp, stream=self._stream, backward=True)
            packets = self._container.demux(self._stream)
            keyframes = (packet for packet in packets if packet.is_keyframe)
            found = next((packet for packet in keyframes if (packet.pts or 0) >= pts), None)
            if found is not None and found.pts == pts:
                self._begin_with(itertools.chain([found], packets), keyframe=key - 1)
                return
        self._begin_with(iter(()), keyframe=-1)

    def _begin_with(self, packets: Iterator["av.Packet[Any]"], keyframe: int) -> None:
        self._packets = packets
        self._keyframe_reached = keyframe
        self._decoded: deque[av.VideoFrame] = deque()
        self._latest: Stored | None = None

    def _decode_to(self, index: int, following: int | None) -> Stored | None:
        """Go on to a frame; `None` if it does not come. `following` is the next that is wanted."""
        stamp = int(self._timeline.pts[index])
        while frame := self._next_frame(stamp, following):
            if self._timeline.keyframes is None:
                number = self._latest.number + 1 if self._latest else 0
            elif frame.pts is None or frame.pts < stamp:
                continue
            elif frame.pts > stamp:
                return None  # A frame is accepted only by its timestamp.
            else:
                number = index
            pixel_aspect = self._stream.codec_context.sample_aspect_ratio or Fraction(1)
            self._latest = Stored(number, frame, pixel_aspect)
            if number == index:
                return self._latest
        return None

    def _next_frame(self, stamp: int, following: int | None) -> av.VideoFrame | None:
        while not self._decoded and (packet := next(self._packets, None)) is not None:
            self._decode(packet)
            if packet.pts == stamp and following is not None and self._will_seek_to(following):
                # A decoder holds frames back to reorder them. Draining it saves decoding more.
                self._decoded.extend(self._stream.decode(None))
                self._packets = iter(())
        return self._decoded.popleft() if self._decoded else None

    def _decode(self, packet: "av.Packet[Any]") -> None:
        """Decode a packet, unless its frame is not wanted and no other can depend on it."""
        pts = packet.pts
        if self._timeline.keyframes is not None and pts is not None:
            # What lies beyond the last wanted frame is never skipped: the next call may want it.
            is_unwanted = pts < self._last_wanted_stamp and pts not in self._wanted_stamps
            self._stream.codec_context.skip_frame = "NONREF" if is_unwanted else "DEFAULT"
            if packet.is_keyframe:
                self._keyframe_reached += 1
        self._decoded.extend(self._stream.decode(packet))


_last_decoder = LeftOpen[Decoder]()


def decode_frames(timeline: Timeline, indices: Sequence[int]) -> Iterator[Stored]:
    """The frames at the given ascending indices. The file is left open for the next call."""
    with _decoder_for(timeline) as decoder:
        yield from decoder.frames(indices)


def keep_frames(timeline: Timeline, indices: Iterable[int]) -> None:
    """Have `decode_frames` keep these frames as it passes them, for windows that overlap."""
    with _decoder_for(timeline) as decoder:
        decoder.keep(indices)


def _decoder_for(timeline: Timeline) -> AbstractContextManager[Decoder]:
    return _last_decoder.using((timeline.path, timeline.version), lambda: Decoder(timeline))
