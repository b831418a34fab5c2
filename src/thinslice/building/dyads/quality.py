"""Checks on the media themselves. These run in a media worker."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinslice.building.dyads.records import FILE_ID, Reason, Recording, RejectedError
from thinslice.building.dyads.turns import Window
from thinslice.core.errors import MediaError
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.clips import verify_video
from thinslice.media.container import (
    audio_streams,
    damaged,
    open_media,
    read_contents,
    start_seconds,
)
from thinslice.media.pitch import median_pitch
from thinslice.media.sound import Samples, read_channels, read_mono
from thinslice.media.timeline import read_timeline

STUB_SECONDS = 1
FULL_SCALE = 0.999
SILENT_RMS = 1e-4
SIDEWAYS_4K = (3840, 2160)


class SoundFacts(NamedTuple):
    """What a file's sound track really holds."""

    seconds: float
    """How long it lasts."""
    rate: int
    """Samples a second."""


def sound_facts(path: Path) -> SoundFacts:
    """Measure a file's sound. Raises `MediaError` if there is none, or only a stub."""
    with open_media(path) as container:
        tracks = audio_streams(container)
        if not tracks:
            raise damaged(path, "it has no sound track")
        origin = start_seconds(container)
        # From the packets: the header of a file that was cut short still claims all of it.
        ends = (
            float((packet.pts + (packet.duration or 0)) * packet.time_base)
            for packet in container.demux(tracks)
            if packet.size and packet.pts is not None
        )
        seconds = max(ends, default=origin) - origin
        if seconds < STUB_SECONDS:
            raise damaged(path, f"it is a stub of {path.stat().st_size:,} bytes")
        return SoundFacts(seconds, max(track.rate for track in tracks))


def microphone(path: Path, channel: int | None, start: float, end: float, rate: int) -> Samples:
    """The sound of one person's microphone. Times count from the file's start."""
    origin = read_contents(path).origin_seconds
    span = origin + start, origin + end
    if channel:
        channels = read_channels(path, span, rate)
        if channel > len(channels):
            raise MediaError(f"{path} has no channel {channel}. Correct the channel column.")
        sound: Samples = channels[channel - 1]
    else:
        sound = read_mono(path, span, rate)
    return np.nan_to_num(sound, posinf=1, neginf=-1)


def common_length(people: Sequence[Recording], max_gap: float) -> float:
    """The seconds that both people's sound lasts. Rejects lengths over `max_gap` apart."""
    left, right = (sound_facts(person.audio).seconds for person in people)
    if abs(left - right) > max_gap:
        raise RejectedError(Reason.LENGTHS, f"sound of {left:.2f} and {right:.2f} s")
    return min(left, right)


def check_sound(
    people: Sequence[Recording], window: Window, max_clipping: float
) -> list[float | None]:
    """Reject a window with a clipped or silent microphone. Give each one's pitch, when alone."""
    pitches = []
    for speaker, person in enumerate(people):
        # At its own rate, as resampling would round the flat tops off.
        native_rate = sound_facts(person.audio).rate
        native = microphone(person.audio, person.channel, window.start, window.end, native_rate)
        clipped_share = float((np.abs(native) >= FULL_SCALE).mean())
        if clipped_share > max_clipping:
            raise RejectedError(Reason.CLIPPING, f"{clipped_share:.1%} of {person.id}'s samples")
        sound = microphone(person.audio, person.channel, window.start, window.end, SAMPLE_RATE)
        speaks = _in_turns_of(speaker, window, len(sound))
        partner_speaks = _in_turns_of(1 - speaker, window, len(sound))
        if np.sqrt((sound[speaks] ** 2).mean()) < SILENT_RMS:
            raise RejectedError(Reason.ONE_SILENT, f"{person.audio.name} is silent")
        pitches.append(median_pitch(sound[speaks & ~partner_speaks]))
    return pitches


def _in_turns_of(speaker: int, window: Window, samples: int) -> NDArray[np.bool_]:
    """For each of the window's samples, whether it falls in one of this person's turns."""
    mask = np.zeros(samples, bool)
    for turn in window.turns:
        if turn.speaker == speaker:
            first = round(max(0, turn.start - window.start) * SAMPLE_RATE)
            stop = round(max(0, turn.end - window.start) * SAMPLE_RATE)
            mask[first:stop] = True
    return mask


def check_videos(people: Sequence[Recording], seconds: float, max_gap: float) -> None:
    """Reject videos that are damaged, do not last the sound's `seconds`, or lie sideways."""
    timelines = [read_timeline(person.video) for person in people]
    sizes = [timeline.size for timeline in timelines]
    any_portrait = any(width < height for width, height in sizes)
    for person, timeline in zip(people, timelines, strict=True):
        verify_video(person.video)
        length = timeline.seconds(len(timeline)) - timeline.origin_seconds
        two_frames = 2 * length / len(timeline)
        if abs(length - seconds) > max_gap + two_frames:
            detail = f"{person.video.name} lasts {length:.2f} s, and the sound {seconds:.2f} s"
            raise RejectedError(Reason.LENGTHS, detail)
        # Seamless is filmed upright, and some of its files lie on their side without saying so.
        width, height = timeline.size
        looks_sideways = width > 1.5 * height and (any_portrait or timeline.size == SIDEWAYS_4K)
        if looks_sideways and person.rotation is None and FILE_ID.fullmatch(person.id):
            raise RejectedError(Reason.SIDEWAYS, f"list {person.id} in --rotations to keep it")
