"""Sound for exactly a span of the file's clock, from all of its tracks."""

import contextlib
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from thinslice.core.errors import MediaError
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.container import LeftOpen, damaged, file_version, read_contents
from thinslice.media.mixing import Samples as Samples
from thinslice.media.mixing import mixed_tracks
from thinslice.media.tracks import TrackReader

TRACK_RATE = 48_000


@dataclass(frozen=True, slots=True)
class Track:
    """Sound for people to hear, in mono or stereo."""

    samples: Samples
    """One or two channels × samples, with full scale at ±1."""
    rate: int
    """Samples a second."""


class _Readers:
    """A reader for each of a file's tracks."""

    def __init__(self, path: Path, rate: int, start: float | None) -> None:
        count = read_contents(path).sound_tracks
        if not count:
            raise MediaError(f"{path} has no sound track. Leave audio out of --inputs.")
        self._path = path
        self._readers = [TrackReader(path, track, rate, start) for track in range(count)]

    def close(self) -> None:
        for reader in self._readers:
            reader.close()

    def is_near(self, start: float) -> bool:
        return all(reader.is_near(start) for reader in self._readers)

    def read(self, span: tuple[float, float] | None) -> list[Samples]:
        """Each track as channels × samples, all of one length."""
        tracks = [reader.read(span) for reader in self._readers]
        length = max(track.shape[1] for track in tracks)
        if span is None and not length:
            raise damaged(self._path, "its sound track is empty")
        return [_padded(track, length) for track in tracks]


_last_window = LeftOpen[_Readers]()


def read_track(path: Path, span: tuple[float, float] | None = None) -> Track | None:
    """The file's sound for people to hear, over the span in seconds or whole.

    Several tracks, or more than two channels, are mixed into one channel. Gives `None` for a file
    without sound.
    """
    if not has_sound(path):
        return None
    tracks = read_tracks(path, span, TRACK_RATE)
    if len(tracks) == 1 and len(tracks[0]) <= 2:
        return Track(tracks[0], TRACK_RATE)
    return Track(mixed_tracks(tracks, TRACK_RATE)[None], TRACK_RATE)


def audio_frame(sound: Track) -> av.AudioFrame:
    """The whole track as one frame, for FFmpeg's encoders and filters."""
    layout = "mono" if len(sound.samples) == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.samples), "fltp", layout)
    frame.sample_rate = sound.rate
    frame.time_base = Fraction(1, sound.rate)
    frame.pts = 0
    return frame


def has_sound(path: Path) -> bool:
    """Whether the file has a sound track, even a silent one."""
    return read_contents(path).sound_tracks > 0


def read_mono(
    path: Path, span: tuple[float, float] | None = None, rate: int = SAMPLE_RATE
) -> Samples:
    """All the file's sound as one channel, by default at the rate that speech models take."""
    return mixed_tracks(read_tracks(path, span, rate), rate)


def read_window(path: Path, span: tuple[float, float]) -> Samples:
    """As `read_mono`, but leaves the file open, so that the next window goes on from this one."""
    with _last_window.using(
        (path, file_version(path)),
        lambda: _Readers(path, SAMPLE_RATE, span[0]),
        suits=lambda readers: readers.is_near(span[0]),
    ) as readers:
        return mixed_tracks(readers.read(span), SAMPLE_RATE)


def read_channels(path: Path, span: tuple[float, float] | None, rate: int) -> Samples:
    """Channels × samples: those of the first track, then those of the second, and so on."""
    return np.concatenate(read_tracks(path, span, rate))


def read_tracks(path: Path, span: tuple[float, float] | None, rate: int) -> list[Samples]:
    """Each track as channels × samples, for the span in seconds or whole."""
    contents = read_contents(path)
    # A lone track is whole from its first sample. Several need a common start to stay in step.
    common_start = contents.origin_seconds if contents.sound_tracks > 1 else None
    with contextlib.closing(_Readers(path, rate, span[0] if span else common_start)) as readers:
        return readers.read(span)


def _padded(track: Samples, length: int) -> Samples:
    missing = length - track.shape[1]
    return np.pad(track, [(0, 0), (0, missing)]) if missing else track
