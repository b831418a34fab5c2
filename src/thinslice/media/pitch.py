"""A voice's pitch, by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np

from thinslice.core.records import SAMPLE_RATE
from thinslice.media.sound import Samples

LOWEST_HZ, HIGHEST_HZ = 65, 400
WINDOW, HOP = 512, 320
APERIODICITY = 0.2
FEWEST_VOICED_FRAMES = 15


def median_pitch(sound: Samples) -> float | None:
    """In hertz, over the voiced frames; `None` if there are too few."""
    longest, shortest = SAMPLE_RATE // LOWEST_HZ, SAMPLE_RATE // HIGHEST_HZ
    if len(sound) < WINDOW + longest:
        return None
    frames = np.lib.stride_tricks.sliding_window_view(sound.astype(float), WINDOW + longest)[::HOP]
    spectra = np.fft.rfft(frames, 2 * WINDOW) * np.fft.rfft(frames[:, :WINDOW], 2 * WINDOW).conj()
    energy = np.pad((frames**2).cumsum(1), ((0, 0), (1, 0)))
    energy = energy[:, WINDOW:] - energy[:, :-WINDOW]  # frame, lag
    difference = (energy[:, :1] + energy - 2 * np.fft.irfft(spectra)[:, : longest + 1])[:, 1:]
    normalised = difference * np.arange(1, longest + 1) / (difference.cumsum(1) + 1e-12)
    dips = (normalised[:, :-1] < APERIODICITY) & (normalised[:, :-1] <= normalised[:, 1:])
    dips[:, : shortest - 1] = False
    voiced = dips.any(1) & (energy[:, 0] > 1e-6)
    if voiced.sum() < FEWEST_VOICED_FRAMES:
        return None
    return float(SAMPLE_RATE / np.median(dips[voiced].argmax(1) + 1))
