"""How much two people move, and whether they move together more than shuffled pairs do."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import convolve1d

from thinslice.cues.records import Measured
from thinslice.media.motion import STEPS_A_SECOND

MOST_LAG_SECONDS = 3
SHORTEST_SECONDS = 3
# The peak of a correlation that tapers may lie this many steps short of the true lag.
LAG_SLACK = 3
SHUFFLED_DYADS = 20
# Looks that are unevenly spaced leave a ripple in both people's motion, which would correlate.
SMOOTHING = np.array([1, 2, 2, 2, 1]) / 8
# Motion that varies by less than this share of the picture is no more than a few pixels.
LEAST_SPREAD = 1e-4
TOGETHER = ("motion_correlation", "motion_lag", "motion_synchrony")

Series = NDArray[np.float64]
"""One person's motion, step by step."""
Motion = NDArray[np.float64]
"""Person × step: the share of their picture that changes."""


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
    if motion.shape[1] < STEPS_A_SECOND:
        return Measured.blank(["motion_energy", "motion_balance"], "motion needs 1 s of video")
    less, more = sorted(motion.mean(axis=1).tolist())
    energy = {"motion_energy": (less + more) / 2}
    if more < LEAST_SPREAD:
        return Measured(energy, {"motion_balance": "neither moves"})
    return Measured({**energy, "motion_balance": less / more})


def _together(motion: Motion, others: Sequence[Motion]) -> Measured:
    peak = float(_correlations(*motion).max())
    values = {"motion_correlation": peak, "motion_lag": _lag_seconds(*motion)}
    if not others:
        reason = "shuffled pairs need a second dyad in which both move"
        return Measured(values, {"motion_synchrony": reason})
    # Each of the two meets both people of the others, so that it is no matter who is on the left.
    # A partner's motion is cut or repeated to the same length, as short series correlate by chance.
    shuffled = [
        _correlations(person, np.resize(partner, len(person))).max()
        for person in motion
        for other in others
        for partner in other
    ]
    return Measured({**values, "motion_synchrony": peak - float(np.mean(shuffled))})


def _correlations(first: Series, second: Series) -> Series:
    """The cross-correlation at each lag, from `first` being furthest ahead to furthest behind."""
    most = min(MOST_LAG_SECONDS * STEPS_A_SECOND, len(first) // 4)
    spread = first.std() * second.std()
    if spread < LEAST_SPREAD**2:  # A shuffled partner may be still in the part that is kept.
        return np.zeros(2 * most + 1)
    # Dividing by the whole length makes it taper, so a repeated movement peaks at its shortest lag.
    sums = np.correlate(np.pad(first - first.mean(), most), second - second.mean(), "valid")
    correlations: Series = sums / (len(first) * spread)
    return correlations


def _lag_seconds(first: Series, second: Series) -> float:
    """How far either is ahead. Near the peak, the parts that overlap decide, without the taper."""
    correlations = _correlations(first, second)
    most = len(correlations) // 2
    peak = int(correlations.argmax()) - most

    def fit(lag: int) -> float:
        behind, ahead = (first, second) if lag > 0 else (second, first)
        parts = np.array([behind[abs(lag) :], ahead[: len(ahead) - abs(lag)]])
        return float(np.corrcoef(parts)[0, 1]) if parts.std(axis=1).min() >= LEAST_SPREAD else -1

    nearby = range(max(-most, peak - LAG_SLACK), min(most, peak + LAG_SLACK) + 1)
    best = max(nearby, key=lambda lag: (fit(lag), -abs(lag)))
    return abs(best) / STEPS_A_SECOND
