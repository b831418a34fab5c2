"""Decode one sound track forwards, and give out spans of it."""

import itertools
import math
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from thinslice.core.errors import MediaError
from thinslice.media.container import (
    BARE_STREAMS,
    audio_streams,
    ignore_all_but,
    open_media,
    start_seconds,
)
from thinslice.media.length import RESTART_SECONDS, read_extent
from thinslice.media.mixing import Samples, mixed_channels

MAX_SOUND_SECONDS = 3600
# Decoders need earlier packets to settle after a seek.
PREROLL_SECONDS = 1
# Smaller jumps in timestamps are rounding; larger ones are gaps in the recording.
GAP_SECONDS = 0.02
# Decoding this far costs no more than seeking, which goes back to a keyframe of the video.
NEAR_SECONDS = 30
# In a program stream, a seek may land inside a packet, and the next few may then be cut wrongly.
TORN_PACKETS = 4


class _Chunk(NamedTuple):
    """A piece of decoded sound: its time if the file gives one, and channels × samples."""

    seconds: float | None
    samples: Samples


class _Placed(NamedTuple):
    """A piece of decoded sound, and its place in samples from where reading began."""

    first: int
    samples: Samples

    @property
    def stop(self) -> int:
        return self.first + int(self.samples.shape[1])


class TrackReader:
    """Reads spans of a track in ascending order. They may overlap, and nothing is decoded twice."""

    def __init__(self, path: Path, track: int, rate: int, start: float | None) -> None:
        """Begin at `start` seconds on the file's clock, or else where the track does."""
        self._path, self._track, self._rate = path, track, rate
        self._origin = start
        self._can_seek = True
        self._pieces = self._placed(self._chunks(start))
        self._held: deque[_Placed] = deque()
        self._held_from = 0
        self._reached = -math.inf
        self._channels = 1

    def close(self) -> None:
        """Close the file."""
        self._pieces.close()

    def is_near(self, start: float) -> bool:
        """Whether a span that starts then is best read by going on from here."""
        first = self._place_of(start)
        is_too_far = self._can_seek and first > self._reached + NEAR_SECONDS * self._rate
        return first >= self._held_from and not is_too_far

    def read(self, span: tuple[float, float] | None) -> Samples:
        """Channels × samples, for the span in seconds or the whole track.

        Where the track starts late, pauses or ends early, the span holds silence.
        """
        first = self._place_of(span[0]) if span else 0
        length = round((span[1] - span[0]) * self._rate) if span else None
        self._require_within_limit(length or 0)
        self._hold(first, math.inf if length is None else first + length)
        if length is None:
            length = self._held[-1].stop if self._held else 0
        pieces = [piece for piece in self._held if piece.first < first + length]
        channels = max((len(piece.samples) for piece in pieces), default=self._channels)
        samples = np.zeros((channels, length), np.float32)
        for piece in pieces:
            offset = piece.first - first
            part = piece.samples[:, max(0, -offset) : length - offset]  # What lies inside the span.
            if len(part) != channels:  # The layout changes along the way.
                part = mixed_channels(part, self._rate)[None]
            samples[:, max(0, offset) : max(0, offset) + part.shape[1]] = part
        return samples

    def _place_of(self, seconds: float) -> int:
        return round((seconds - (self._origin or 0)) * self._rate)

    def _hold(self, first: int, stop: float) -> None:
        """Forget the pieces before one place, and decode those up to another."""
        self._held = deque(piece for piece in self._held if piece.stop > first)
        self._held_from = first
        while self._reached < stop and (piece := next(self._pieces, None)):
            self._reached, self._channels = piece.stop, len(piece.samples)
            if piece.first < stop:
                self._require_within_limit(piece.first - first)
            if piece.stop > first:
                self._held.append(piece)

    def _require_within_limit(self, samples: int) -> None:
        # A recording of exactly that length often runs on for a moment.
        if samples > (MAX_SOUND_SECONDS + 1) * self._rate:
            raise MediaError(
                f"{self._path}: a clip's sound may last {MAX_SOUND_SECONDS // 60} minutes at most. "
                "Use shorter clips, such as a codebook's windows."
            )

    def _placed(self, chunks: Iterable[_Chunk]) -> Generator[_Placed]:
        """Put each chunk right after the last, unless its timestamp is clearly elsewhere."""
        cursor, shift = None, 0
        for seconds, samples in chunks:
            if self._origin is None:
                self._origin = seconds or 0.0
            stamped = (cursor or 0) if seconds is None else self._place_of(seconds) + shift
            if cursor is not None and stamped < cursor - RESTART_SECONDS * self._rate:
                shift += cursor - stamped
            elif cursor is None or abs(stamped - cursor) > GAP_SECONDS * self._rate:
                cursor = stamped
            yield _Placed(cursor, samples)
            cursor += samples.shape[1]

    def _chunks(self, start: float | None) -> Iterator[_Chunk]:
        """Resampled pieces with their times, from shortly before `start`."""
        with open_media(self._path) as container:
            self._can_seek = _can_seek(container, self._path)
            # A span that begins this near to the start of the file is read from the start.
            if start is not None and start - PREROLL_SECONDS <= start_seconds(container):
                start = None
            if start is not None and self._can_seek:
                container.seek(round((start - PREROLL_SECONDS) * av.time_base))
            frames = _decoded(container, audio_streams(container)[self._track])
            first = next(frames, None)
            if start is not None and first is not None and (first.time or 0) > start:
                yield from self._chunks(None)  # The seek landed too late.
            elif first is not None:
                yield from _resampled(itertools.chain([first], frames), self._rate)


def _can_seek(container: InputContainer, path: Path) -> bool:
    """Whether a timestamp names one place in the sound. If not, it is counted from the start."""
    if container.format.name in BARE_STREAMS:
        return not read_extent(path).restarts
    return container.format.name != "avi"  # AVI has no timestamps for sound.


def _decoded(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    ignore_all_but(container, stream)
    for number, packet in enumerate(container.demux(stream)):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            if number >= TORN_PACKETS:
                raise


def _resampled(frames: Iterable[av.AudioFrame], rate: int) -> Iterator[_Chunk]:
    """The frames at one rate, although their own rate and layout may change along the way."""

    def shape(frame: av.AudioFrame) -> tuple[int, str, str]:
        return frame.sample_rate, frame.layout.name, frame.format.name

    for _, alike in itertools.groupby(frames, shape):
        resampler = av.AudioResampler(format="flt", rate=rate)
        for frame in itertools.chain(alike, [None]):  # `None` drains it.
            for piece in resampler.resample(frame):
                count = piece.samples * piece.layout.nb_channels
                interleaved = np.frombuffer(bytes(piece.planes[0]), np.float32, count)
                yield _Chunk(piece.time, interleaved.reshape(piece.samples, -1).T)
