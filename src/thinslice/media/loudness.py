"""Measure and set loudness, as EBU R 128 defines it."""

import contextlib
from collections.abc import Iterator

import av
import av.filter
import numpy as np

from thinslice.media.mixing import mixed_channels
from thinslice.media.sound import Samples, Track, audio_frame

SILENT_LUFS = -60.0
PEAK_LIMIT = 0.79  # −2 dB, which leaves room for what lossy encoding adds.
CLOSE_ENOUGH_LU = 0.2
MOST_ATTEMPTS = 4
# Channels that correlate more than this carry the same sound.
SAME_SOUND_CORRELATION = 0.9


def loudness(sound: Track) -> float:
    """Integrated loudness in LUFS; −70 for silence."""
    reading = "-70"
    for frame in _filtered(sound, "ebur128", "metadata=1"):
        reading = frame.metadata.get("lavfi.r128.I") or reading  # Each is of all the sound so far.
    return float(reading)


def channel_loudness(sound: Track) -> list[float]:
    """The loudness of each channel alone, in LUFS."""
    return [loudness(Track(channel[None], sound.rate)) for channel in sound.samples]


def has_a_channel_per_speaker(sound: Track) -> bool:
    """Whether there are two channels that both carry sound, and not the same sound."""
    if len(sound.samples) != 2 or min(channel_loudness(sound)) <= SILENT_LUFS:
        return False
    correlation = np.asarray(np.corrcoef(sound.samples))[0, 1]
    return bool(abs(correlation) < SAME_SOUND_CORRELATION)


def normalised(sound: Track, target_lufs: float, *, per_channel: bool) -> Track:
    """The sound at the target loudness, with its peaks limited. Silence gets no gain.

    With `per_channel` the channels are made equally loud; otherwise they are mixed into one.
    Gains are constant over the clip, so that its rises and falls are kept.
    """
    samples = sound.samples if per_channel else mixed_channels(sound.samples, sound.rate)[None]
    result = Track(samples, sound.rate)
    levels = np.array(channel_loudness(result))
    if levels.min() <= SILENT_LUFS:
        return result
    gains_db = target_lufs - levels
    for _ in range(MOST_ATTEMPTS):  # Limiting takes a little loudness away, so aim again.
        factors = (10 ** (gains_db / 20)).astype(np.float32)  # channel
        result = _limited(samples * factors[:, None], sound.rate)
        levels = np.array(channel_loudness(result))
        correction = target_lufs - loudness(result) + levels.mean() - levels
        if abs(correction).max() < CLOSE_ENOUGH_LU:
            break
        gains_db += correction
    return result


def _limited(samples: Samples, rate: int) -> Track:
    if abs(samples).max() <= PEAK_LIMIT:
        return Track(samples, rate)
    options = f"limit={PEAK_LIMIT}:level=false:latency=true"
    pieces = [
        frame.to_ndarray().reshape(frame.samples, -1).T  # The limiter's output is interleaved.
        for frame in _filtered(Track(samples, rate), "alimiter", options)
    ]
    return Track(np.concatenate(pieces, axis=1).astype(np.float32), rate)


def _filtered(sound: Track, name: str, options: str) -> Iterator[av.AudioFrame]:
    """The sound after one of FFmpeg's filters, in pieces."""
    frame, graph = audio_frame(sound), av.filter.Graph()
    source = graph.add_abuffer(
        sample_rate=sound.rate, format="fltp", layout=frame.layout.name, time_base=frame.time_base
    )
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    graph.push(frame)
    graph.push(None)
    with contextlib.suppress(av.EOFError):
        while isinstance(piece := graph.pull(), av.AudioFrame):
            yield piece
