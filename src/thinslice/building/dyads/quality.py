"""Checks on the media themselves. These run in a media worker."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thinslice.building.dyads.records import FILE_ID, Reason, Recording, RejectedError
from thinslice.building.dyads.turns import Window
from thinslice.core.errors import MediaError
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.clips import verify_video
from thinslice.media.container import audio_stream, damaged, open_media, start_seconds
from thinslice.media.pitch import median_pitch
from thinslice.media.sound import Samples, read_channels
from thinslice.media.timeline import read_timeline

STUB_SECONDS = 1
FULL_SCALE = 0.999
SILENT_RMS = 1e-4
SIDEWAYS_4K = (3840, 2160)


def sound_facts(path: Path) -> tuple[float, float, int]:
    """Where the file's clock starts, how long its sound lasts, and the sample rate."""
    with open_media(path) as container:
        if (stream := audio_stream(container)) is None:
            raise damaged(path, "it has no sound track")
        origin = start_seconds(container)
        # From the packets: the header of a file that was cut short still claims all of it.
        packets = (p for p in container.demux(stream) if p.size and p.pts is not None)
        ends = (float(((p.pts or 0) + (p.duration or 0)) * p.time_base) for p in packets)
        seconds = max(ends, default=origin) - origin
        if seconds < STUB_SECONDS:
            raise damaged(path, f"it is a stub of {path.stat().st_size:,} bytes")
        return origin, seconds, stream.rate


def own_sound(path: Path, channel: int | None, start: float, end: float, rate: int) -> Samples:
    """One person's microphone. Times count from the file's start."""
    with open_media(path) as container:
        origin = start_seconds(container)
    samples = read_channels(path, (origin + start, origin + end), rate)
    if channel and channel > len(samples):
        raise MediaError(f"{path} has no channel {channel}. Correct the channel column.")
    sound: Samples = samples[channel - 1] if channel else samples.mean(0)
    return np.nan_to_num(sound, posinf=1, neginf=-1)


def common_length(people: Sequence[Recording], max_gap: float) -> float:
    lengths = [sound_facts(person.audio)[1] for person in people]
    if abs(lengths[0] - lengths[1]) > max_gap:
        raise RejectedError(Reason.LENGTHS, f"sound of {lengths[0]:.2f} and {lengths[1]:.2f} s")
    return min(lengths)


def check_sound(
    people: Sequence[Recording], window: Window, max_clipping: float
) -> list[float | None]:
    """Gives each one's pitch, from where they speak alone."""
    pitches = []
    for speaker, person in enumerate(people):
        place = person.audio, person.channel, window.start, window.end
        # At its own rate, as resampling would round the flat tops off.
        native = np.abs(own_sound(*place, sound_facts(person.audio)[2]))
        if (share := float((native >= FULL_SCALE).mean())) > max_clipping:
            raise RejectedError(Reason.CLIPPING, f"{share:.1%} of {person.id}'s samples")
        sound = own_sound(*place, SAMPLE_RATE)
        speaks = np.zeros((2, len(sound)), bool)
        for turn in window.turns:
            first, last = (
                round(max(0, t - window.start) * SAMPLE_RATE) for t in (turn.start, turn.end)
            )
            speaks[turn.speaker, first:last] = True
        if np.sqrt((sound[speaks[speaker]] ** 2).mean()) < SILENT_RMS:
            raise RejectedError(Reason.ONE_SILENT, f"{person.audio.name} is silent")
        pitches.append(median_pitch(sound[speaks[speaker] & ~speaks[1 - speaker]]))
    return pitches


def check_videos(people: Sequence[Recording], seconds: float, max_gap: float) -> None:
    timelines = [read_timeline(person.video) for person in people]
    any_portrait = any(timeline.size[0] < timeline.size[1] for timeline in timelines)
    for person, timeline in zip(people, timelines, strict=True):
        verify_video(person.video)
        length = timeline.seconds(len(timeline)) - timeline.origin_seconds
        if abs(length - seconds) > max_gap + 2 * length / len(timeline):
            detail = f"{person.video.name} lasts {length:.2f} s, and the sound {seconds:.2f} s"
            raise RejectedError(Reason.LENGTHS, detail)
        # Seamless is filmed upright, and some of its files lie on their side without saying so.
        is_wide = timeline.size[0] > 1.5 * timeline.size[1]
        looks_wrong = is_wide and (any_portrait or timeline.size == SIDEWAYS_4K)
        if looks_wrong and person.rotation is None and FILE_ID.fullmatch(person.id):
            raise RejectedError(Reason.SIDEWAYS, f"list {person.id} in --rotations to keep it")
