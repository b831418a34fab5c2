"""Shuffle the labels of dyads, for a permutation test that allows for recurring people.

Where a person's dyads tend to have one label, there are fewer independent labels than dyads.
Plain shuffles would then vary too little, and chance would pass for a finding. So the labels are
dealt by random numbers, which are blended between the dyads of each person until those dyads agree
as often as they really do. With nobody recurring, or no such tendency, the shuffles are plain.
"""

import numpy as np
from scipy.sparse import csr_array

from thinslice.stats.dyadic import Flags, Pairs
from thinslice.stats.intervals import Codes, Floats

MAX_BLENDS = 40
TRIAL_SHUFFLES = 200
"""The blending is found on this many shuffles, whatever number is asked for."""


def shuffled_labels(
    is_positive: Flags, pairs: Pairs, count: int, seed: int, folds: Codes | None = None
) -> Flags:
    """Dyads × `count` shuffles of the labels.

    With each dyad's fold, labels move within their fold, since folds that were balanced for the
    real labels would otherwise favour those. Folds that have only one label swap it as wholes.
    """
    rng = np.random.default_rng(seed)
    strata = np.zeros(len(is_positive), dtype=np.intp) if folds is None else folds
    shuffles = _within_strata(is_positive, pairs, strata, count, rng)
    of_positives, of_negatives = strata[is_positive], strata[~is_positive]
    pure = np.setxor1d(of_positives, of_negatives)
    swapped = rng.permuted(np.tile(np.isin(pure, of_positives), (count, 1)), axis=1)
    for stratum, labels in zip(pure, swapped.T, strict=True):
        shuffles[strata == stratum] = labels
    return shuffles


def permutation_p(real: float, shuffled: Floats) -> float:
    """The share of arrangements, the real one among them, that score at least as high as it."""
    return (1 + int((shuffled >= real - 1e-12).sum())) / (1 + len(shuffled))


def _within_strata(
    is_positive: Flags, pairs: Pairs, strata: Codes, count: int, rng: np.random.Generator
) -> Flags:
    dyads = len(is_positive)
    places = pairs.people.ravel(), np.repeat(np.arange(dyads), 2)
    takes_part = csr_array((np.ones(2 * dyads), places))  # People × dyads.
    real = _agreements(is_positive[:, None], takes_part)

    noise = rng.standard_normal((dyads, TRIAL_SHUFFLES + count))
    trial, noise = np.split(noise, [TRIAL_SHUFFLES], axis=1)
    for blend in range(MAX_BLENDS):
        if _agreements(_dealt(trial, is_positive, strata), takes_part) >= real:
            break
        share = min(1.0, 0.1 * (blend + 1))  # Small steps first, so as not to overshoot.
        trial, noise = _blended(trial, takes_part, share), _blended(noise, takes_part, share)
        # Or dyads with many neighbours would drift to the middle, and seldom get the rarer label.
        spread = trial.std(axis=1, keepdims=True)
        trial, noise = trial / spread, noise / spread
    return _dealt(noise, is_positive, strata)


def _dealt(noise: Floats, is_positive: Flags, strata: Codes) -> Flags:
    """In each column and stratum, the positive labels go to the dyads with the lowest numbers."""
    dealt = np.zeros(noise.shape, dtype=np.bool_)
    for stratum in np.unique(strata):
        members = strata == stratum
        places = noise[members].argsort(axis=0).argsort(axis=0)
        dealt[members] = places < is_positive[members].sum()
    return dealt


def _agreements(labels: Flags, takes_part: csr_array) -> float:
    """How often two dyads of one person have the same label, on average over the columns."""
    positives = takes_part @ labels.astype(np.float64)
    negatives = takes_part.sum(axis=1)[:, None] - positives
    return float((positives * (positives - 1) + negatives * (negatives - 1)).sum(0).mean())


def _blended(noise: Floats, takes_part: csr_array, share: float) -> Floats:
    """Each dyad's number, moved by up to half of the way to the mean of its people's dyads."""
    by_person = takes_part @ noise / takes_part.sum(axis=1)[:, None]
    return np.asarray(noise + share / 2 * (takes_part.T @ by_person / 2 - noise))
