"""Whether each of two channels holds one voice, and whose. It is checked, and never assumed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from thinslice.building.dyads.detection import FRAMES_A_SECOND, PAUSE_DECIBELS, decibels
from thinslice.building.dyads.speech_files import Span
from thinslice.core.records import SAMPLE_RATE
from thinslice.cues.setups import UnmeasurableError
from thinslice.media.mixing import SILENT_PEAK
from thinslice.media.sound import Samples

MIXED = "the sound is one mixed channel, so the voices cannot be told apart"
SAME_VOICES = "both channels hold the same voices, or only one person speaks"
BLEED = "the channels do not hold one voice each: on one, the partner is about as loud"

# The difference between the channels must swing this far from one speaker to the other.
LEAST_SWING_DECIBELS = 10
# On each channel, its own voice must be this much louder than the partner's.
LEAST_MARGIN_DECIBELS = 3
# Two voices put the difference at one end of its swing or the other, unless both speak. One mix
# that reaches two microphones by different paths leaves more than this share in the middle third.
MOST_UNDECIDED = 0.45
# Speech stands at least this far above the quietest moments of a noisy recording.
OVER_NOISE_DECIBELS = 6
LOUD_RMS = 0.1  # Where levelling puts a channel's loud moments.

Mask = NDArray[np.bool_]


def is_silent(sound: Samples) -> bool:
    """Whether a channel has nothing on it."""
    return bool(np.abs(sound).max(initial=0) < SILENT_PEAK)


def levelled(sounds: Sequence[Samples]) -> list[Samples]:
    """Each channel with its loud moments at one level, so that a microphone's gain is no matter."""
    loud_levels = np.percentile(decibels(sounds), 99, axis=1)
    gains = (LOUD_RMS / 10 ** (loud_levels / 20)).astype(np.float32)
    return [gain * sound for gain, sound in zip(gains, sounds, strict=True)]


def mask_of(spans: Sequence[Span], frames: int) -> Mask:
    """For each frame, whether it lies in one of the spans."""
    mask = np.zeros(frames, bool)
    for start, end in spans:
        mask[max(0, round(start * FRAMES_A_SECOND)) : max(0, round(end * FRAMES_A_SECOND))] = True
    return mask


def require_two_sounds(sounds: Sequence[Samples]) -> None:
    """Refuse one channel, or two whose balance never changes. This needs no voice detector."""
    if len(sounds) == 1:
        raise UnmeasurableError(MIXED)
    if len(sounds) > 2:
        raise UnmeasurableError(
            f"{len(sounds)} channels have sound: name each person's in a table of recordings"
        )
    if min(map(len, sounds)) < SAMPLE_RATE:
        raise UnmeasurableError("the sound lasts less than a second")
    levels = decibels(levelled(sounds))
    lead = (levels[0] - levels[1])[_is_loud(levels)]
    low, high = np.percentile(lead, [5, 95])
    third = (high - low) / 3
    undecided = np.mean((low + third < lead) & (lead < high - third))
    if high - low < LEAST_SWING_DECIBELS or undecided > MOST_UNDECIDED:
        raise UnmeasurableError(SAME_VOICES)


def require_a_voice_each(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> None:
    """Refuse channels unless each is clearly louder in its own spans than in the other's."""
    if not any(spans):
        raise UnmeasurableError("no speech is heard")
    if not all(spans):
        raise UnmeasurableError("speech is heard on only one channel")
    margins = _margins(sounds, spans)
    if margins.sum() < LEAST_SWING_DECIBELS:
        raise UnmeasurableError(SAME_VOICES)
    if margins.min() < LEAST_MARGIN_DECIBELS:
        raise UnmeasurableError(BLEED)


def channel_order(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> list[int] | None:
    """Each person's channel, going by when they are known to speak; `None` if neither has one.

    Someone without spans is taken to speak whenever the partner does not.
    """
    swing = _margins(sounds, spans).sum()
    if abs(swing) < LEAST_SWING_DECIBELS:
        return None
    return [0, 1] if swing > 0 else [1, 0]


def _margins(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> NDArray[np.float64]:
    """For each channel, by how many decibels it is louder when only its own person speaks."""
    levels = decibels(levelled(sounds))  # channel, frame
    first, second = (mask_of(person_spans, levels.shape[1]) for person_spans in spans)
    if not spans[0]:
        first = ~second
    if not spans[1]:
        second = ~first
    is_loud = _is_loud(levels)
    alone = [first & ~second & is_loud, second & ~first & is_loud]
    if not all(frames.any() for frames in alone):
        return np.zeros(2)
    in_first, in_second = (np.median(levels[:, frames], axis=1) for frames in alone)
    return np.array([in_first[0] - in_second[0], in_second[1] - in_first[1]])


def _is_loud(levels: NDArray[np.floating]) -> Mask:
    """The frames in which either channel has more than the noise of a pause."""
    louder = levels.max(0)
    quiet, loud = np.percentile(louder, [5, 95])
    over_noise = min(quiet + OVER_NOISE_DECIBELS, loud - OVER_NOISE_DECIBELS)
    is_loud: Mask = louder > max(loud - PAUSE_DECIBELS, over_noise)
    return is_loud
