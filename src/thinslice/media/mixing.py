"""Mix channels and tracks into one, so that none cancels or drowns another."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

# Channels that correlate more than this over a clip, either way, carry the same sound.
ALIKE_IN_A_CLIP = 0.5
# One second is less evidence, so it takes more to overrule the clip.
ALIKE_IN_A_SECOND = 0.9
# A track whose peak stays below this (−60 dB) has no sound.
SILENT_PEAK = 0.001


def mixed_channels(channels: Samples, rate: int) -> Samples:
    """The mean of channels × samples, with any channel that is another's opposite turned over.

    A balanced microphone in a stereo socket gives such a pair, and their plain mean is silence.
    """
    mono: Samples = channels.mean(axis=0)
    if len(channels) == 1:
        return mono
    seconds = [slice(first, first + rate) for first in range(0, len(mono), rate)]
    covariances = [_covariance(channels[:, second]) for second in seconds]
    in_clip = sum(covariances, np.zeros((len(channels), len(channels))))
    usual_signs = _signs(in_clip, ALIKE_IN_A_CLIP, np.ones(len(channels), np.float32))
    for second, covariance in zip(seconds, covariances, strict=True):
        # A file that was joined from pieces may be wired differently in each.
        is_whole = second.stop <= len(mono)
        signs = _signs(covariance, ALIKE_IN_A_SECOND, usual_signs) if is_whole else usual_signs
        if signs.min() < 0:
            mono[second] = (signs[:, None] * channels[:, second]).mean(axis=0)
    return mono


def mixed_tracks(tracks: Sequence[Samples], rate: int) -> Samples:
    """All the tracks as one channel. Each is channels × samples; silent ones are left out."""
    monos = [mixed_channels(track, rate) for track in tracks]
    if len(monos) == 1:
        return monos[0]
    heard = [mono for mono in monos if np.abs(mono).max(initial=0) > SILENT_PEAK]
    return mixed_channels(np.stack(heard or monos), rate)


def _covariance(channels: Samples) -> NDArray[np.float64]:
    """Channels × channels: the sums of their products, about their means."""
    finite = np.nan_to_num(channels, posinf=0, neginf=0).astype(np.float64)
    centred = finite - finite.mean(axis=1, keepdims=True)
    products: NDArray[np.float64] = centred @ centred.T
    return products


def _signs(covariance: NDArray[np.float64], alike: float, otherwise: Samples) -> Samples:
    """For each channel, 1 or −1: whichever makes it agree with the earlier channel most like it.

    A channel that is like none of them has its sign from `otherwise`.
    """
    spreads = np.sqrt(covariance.diagonal()).clip(np.finfo(np.float32).tiny)
    correlations = covariance / np.outer(spreads, spreads)
    signs = otherwise.copy()
    for channel in range(1, len(signs)):
        closest = np.abs(correlations[channel, :channel]).argmax()
        if abs(correlations[channel, closest]) > alike:
            signs[channel] = signs[closest] * np.sign(correlations[channel, closest])
    return signs
