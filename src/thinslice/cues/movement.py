"""How much two people move, and whether they move together more than shuffled pairs do."""

import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from thinslice.cues.records import Measured
from thinslice.media.motion import STEPS_A_SECOND

MOST_LAG_SECONDS = 3
SHORTEST_SECONDS = 3
SHUFFLED_DYADS = 20
# Looks that are unevenly spaced leave a ripple in both people's motion, which would correlate.
SMOOTHING = np.array([1, 2, 2, 2, 1]) / 8
# Motion that varies by less than this share of the picture is no more than a few pixels.
LEAST_SPREAD = 1e-4
TOGETHER = ("motion_correlation", "motion_lag", "motion_synchrony")

Motion = NDArray[np.float64]
"""Person × step: the share of their picture that changes."""


class _Peak(NamedTuple):
    correlation: float
    lag_seconds: float


def movement_cues(motions: Mapping[str, Motion], seed: int) -> dict[str, Measured]:
    """Each dyad's cues of motion, by its id. The other dyads supply its shuffled pairs."""
    smoothed = {name: convolve1d(motion, SMOOTHING, axis=1) for name, motion in motions.items()}
    obstacles = {name: _obstacle(motion) for name, motion in smoothed.items()}
    comparable = sorted(name for name in motions if not obstacles[name])
    cues = {}
    for name, motion in motions.items():
        if obstacles[name]:
            together = Measured.blank(TOGETHER, obstacles[name])
        else:
            others = [smoothed[other] for other in _drawn(name, comparable, seed)]
            together = _together(smoothed[name], others)
        cues[name] = _amounts(motion) | together
    return cues


def _obstacle(motion: Motion) -> str:
    """Why the two people's motion cannot be correlated; empty if it can."""
    if motion.shape[1] < SHORTEST_SECONDS * STEPS_A_SECOND:
        return f"synchrony needs {SHORTEST_SECONDS} s of video"
    if motion.std(axis=1).min() < LEAST_SPREAD:
        return "one of the two does not move"
    return ""


def _drawn(name: str, names: Sequence[str], seed: int) -> list[str]:
    """Some dyads other than this one."""
    drawn = random.Random(f"{seed} {name}").sample(names, min(len(names), SHUFFLED_DYADS + 1))
    return [other for other in drawn if other != name][:SHUFFLED_DYADS]


def _amounts(motion: Motion) -> Measured:
    less, more = sorted(motion.mean(axis=1).tolist())
    energy = {"motion_energy": (less + more) / 2}
    if more < LEAST_SPREAD:
        return Measured(energy, {"motion_balance": "neither moves"})
    return Measured({**energy, "motion_balance": less / more})


def _together(motion: Motion, others: Sequence[Motion]) -> Measured:
    peak = _peak(*motion)
    values = {"motion_correlation": peak.correlation, "motion_lag": peak.lag_seconds}
    if not others:
        reason = "shuffled pairs need a second dyad in which both move"
        return Measured(values, {"motion_synchrony": reason})
    # Each of the two meets both people of the others, so that it is no matter who is on the left.
    # A partner's motion is cut or repeated to the same length, as short series correlate by chance.
    shuffled = [
        _peak(person, np.resize(partner, len(person))).correlation
        for person in motion
        for other in others
        for partner in other
    ]
    return Measured({**values, "motion_synchrony": peak.correlation - float(np.mean(shuffled))})


def _peak(first: NDArray[np.float64], second: NDArray[np.float64]) -> _Peak:
    """The highest cross-correlation with either person ahead, and the size of that lead."""
    most = min(MOST_LAG_SECONDS * STEPS_A_SECOND, len(first) // 4)
    spread = first.std() * second.std()
    if spread < LEAST_SPREAD**2:  # A partner may be still in the part that is kept.
        return _Peak(0.0, 0.0)
    # Dividing by the whole length at every lag keeps a repeated movement at its shortest lag.
    sums = np.correlate(np.pad(first - first.mean(), most), second - second.mean(), "valid")
    correlations = sums / (len(first) * spread)
    by_size_of_lag = np.maximum(correlations[most:], correlations[most::-1])
    lag = int(by_size_of_lag.argmax())
    return _Peak(float(by_size_of_lag[lag]), lag / STEPS_A_SECOND)
