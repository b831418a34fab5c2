"""A voice's pitch, by YIN (de Cheveigné and Kawahara, 2002)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from thinslice.core.records import SAMPLE_RATE
from thinslice.media.sound import Samples

LOWEST_HZ = 65
HIGHEST_HZ = 400
# In samples: the stretch that is compared with itself at each lag, and the step between frames.
WINDOW = 512
HOP = 320
LONGEST_LAG = SAMPLE_RATE // LOWEST_HZ
# An hour's spectra would not fit in memory together.
FRAMES_AT_ONCE = 500
# A lag is a period only if the normalised difference dips below this.
APERIODICITY = 0.2
FEWEST_VOICED_FRAMES = 15
SILENT_ENERGY = 1e-6


def median_pitch(sound: Samples) -> float | None:
    """The median pitch of the voiced frames, in hertz; `None` if there are too few."""
    hertz = pitch_contour(sound)
    voiced = hertz[~np.isnan(hertz)]
    return float(np.median(voiced)) if len(voiced) >= FEWEST_VOICED_FRAMES else None


def pitch_contour(sound: Samples, highest_hz: int = HIGHEST_HZ) -> NDArray[np.float64]:
    """The pitch in hertz of a frame every `HOP` samples; NaN where it is not voiced."""
    if len(sound) < WINDOW + LONGEST_LAG:
        return np.empty(0)
    frames = sliding_window_view(sound, WINDOW + LONGEST_LAG)[::HOP]  # frame, sample
    starts = range(0, len(frames), FRAMES_AT_ONCE)
    blocks = (frames[start : start + FRAMES_AT_ONCE].astype(float) for start in starts)
    periods = np.concatenate([_periods(block, SAMPLE_RATE // highest_hz) for block in blocks])
    return SAMPLE_RATE / periods


def _periods(frames: NDArray[np.float64], shortest_lag: int) -> NDArray[np.float64]:
    """Each frame's period in samples, or NaN."""
    # The squared difference between a window and itself at a lag is their two energies, less
    # twice their correlation. These arrays are (frame, lag).
    spectra = np.fft.rfft(frames, 2 * WINDOW) * np.fft.rfft(frames[:, :WINDOW], 2 * WINDOW).conj()
    correlation = np.fft.irfft(spectra)[:, : LONGEST_LAG + 1]
    running_energy = np.pad((frames**2).cumsum(1), ((0, 0), (1, 0)))
    energy = running_energy[:, WINDOW:] - running_energy[:, :-WINDOW]
    difference = (energy[:, :1] + energy - 2 * correlation)[:, 1:]  # From here, column 0 is lag 1.

    # The period is the first lag at which the difference, over its mean so far, dips low.
    normalised = difference * np.arange(1, LONGEST_LAG + 1) / (difference.cumsum(1) + 1e-12)
    dips = (normalised[:, :-1] < APERIODICITY) & (normalised[:, :-1] <= normalised[:, 1:])
    dips[:, : shortest_lag - 1] = False
    voiced = dips.any(1) & (energy[:, 0] > SILENT_ENERGY)
    columns = dips[voiced].argmax(1)

    # A parabola through the dip and its neighbours places it between whole lags.
    before, at, after = (normalised[voiced, columns + step] for step in (-1, 0, 1))
    offsets = (before - after) / (2 * (before - 2 * at + after)).clip(1e-12)
    periods = np.full(len(frames), np.nan)
    periods[voiced] = columns + 1 + offsets.clip(-0.5, 0.5)
    return periods
