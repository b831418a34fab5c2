"""Open a dyad's files: the sound of its microphones, and whether its cameras can be used."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from thinslice.building.dyads.quality import microphone
from thinslice.core.errors import MediaError
from thinslice.core.records import SAMPLE_RATE
from thinslice.cues.channels import is_silent, require_two_sounds
from thinslice.cues.setups import NO_SOUND, NO_VIDEO, Camera, Microphone, Setup, UnmeasurableError
from thinslice.media.container import read_contents
from thinslice.media.length import recording_seconds
from thinslice.media.panels import shown_size
from thinslice.media.sound import Samples, has_sound, read_channels
from thinslice.media.tracks import MAX_SOUND_SECONDS

# Files whose lengths differ by more than this may not have started together.
MOST_LENGTH_GAP = 0.25


def read_sounds(setup: Setup) -> list[Samples]:
    """The sound of each person's microphone, or of each channel in use. Runs in a media worker."""
    if not setup.spare_sound:
        return _sounds_of(setup.microphones)
    errors: list[Exception] = []
    for microphones in (setup.microphones, [Microphone(setup.spare_sound)]):
        try:
            sounds = _sounds_of(microphones)
            require_two_sounds(sounds)
            return sounds
        except (MediaError, UnmeasurableError) as error:
            errors.append(error)
    # That one of the two files has no sound track says less than what is wrong with the other.
    first, second = errors
    raise second if str(first) == NO_SOUND else first


def _sounds_of(microphones: Sequence[Microphone]) -> list[Samples]:
    paths = [path for path, _ in microphones]
    mute = [path for path in paths if not has_sound(path)]
    if len(mute) == len(paths):
        raise UnmeasurableError(NO_SOUND)
    if mute:
        raise UnmeasurableError(f"{mute[0]} has no sound track")
    seconds = _common_seconds(paths)
    if seconds > MAX_SOUND_SECONDS + 1:
        raise UnmeasurableError(f"sound may last {MAX_SOUND_SECONDS // 60} minutes at most")
    if len(microphones) == 1 and microphones[0].channel is None:
        origin = read_contents(paths[0]).origin_seconds
        channels = read_channels(paths[0], (origin, origin + seconds), SAMPLE_RATE)
        np.nan_to_num(channels, copy=False, posinf=1, neginf=-1)
        sounds = [channel for channel in channels if not is_silent(channel)]
        if not sounds:
            raise UnmeasurableError("the sound is silent")
        return sounds
    sounds = [microphone(path, channel, 0, seconds, SAMPLE_RATE) for path, channel in microphones]
    if any(map(is_silent, sounds)):
        raise UnmeasurableError("a microphone is silent")
    return sounds


def video_seconds(cameras: Sequence[Camera]) -> float:
    """How long both people are filmed. Refuses what cannot show both. Runs in a media worker."""
    paths = [camera.path for camera in cameras]
    if not paths or not all(read_contents(path).has_pictures for path in paths):
        raise UnmeasurableError(NO_VIDEO)
    if len(cameras) == 1:
        width, height = shown_size(*cameras[0])
        if width < height:
            raise UnmeasurableError("the video is upright, and not two people side by side")
    return _common_seconds(paths)


def _common_seconds(paths: Sequence[Path]) -> float:
    lengths = [recording_seconds(path) for path in paths]
    if max(lengths) - min(lengths) > MOST_LENGTH_GAP:
        raise UnmeasurableError(
            f"{paths[0].name} lasts {lengths[0]:.1f} s and {paths[1].name} {lengths[1]:.1f} s, "
            "so they may be out of step: cut them to the same moments"
        )
    return min(lengths)
