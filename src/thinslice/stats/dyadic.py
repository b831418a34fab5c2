"""Errors for statistics over dyads, in which the same people may recur.

Two dyads that share a person are not independent, and no division into clusters need exist that
keeps them together. So each person is left out in turn, with all their dyads. That counts every
pair of people twice, and leaving out each pair in turn gives the variance to take off again.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, logit, stdtrit
from scipy.stats import rankdata

from thinslice.stats.intervals import MIN_CLUSTERS, Codes, Floats, Interval, codes, wilson
from thinslice.stats.replicates import ratio

Flags = NDArray[np.bool_]


@dataclass(frozen=True, slots=True)
class Pairs:
    """Who takes part in each of some dyads. It makes replicates as `replicates.Clusters` does."""

    people: Codes
    """Dyads × 2: each dyad's people, numbered from 0 with no number left out."""
    pair: Codes
    """Each dyad's pair, from 0. Two dyads of the same two people are one pair."""

    @classmethod
    def of(cls, people: Sequence[Sequence[Hashable]]) -> Self:
        """From each dyad's named people. One who is not named takes part in no other dyad."""
        names = [name for named in people for name in (*named, object(), object())[:2]]
        numbered = np.sort(codes(names).reshape(-1, 2), axis=1)
        return cls(numbered, codes([tuple(two) for two in numbered.tolist()]))

    def among(self, chosen: Flags | Codes) -> Self:
        """The chosen dyads, as a sample of their own."""
        return self.of(self.people[chosen].tolist())

    @property
    def dyads_by_person(self) -> Codes:
        """How many dyads each person takes part in."""
        return np.bincount(self.people.ravel())

    def sums(self, values: ArrayLike) -> Floats:
        """The replicates of a sum over dyads: whole, without each person, without each pair."""
        values = np.asarray(values, dtype=np.float64)
        by_person = np.bincount(self.people.ravel(), np.repeat(values, 2))
        by_pair = np.bincount(self.pair, values)
        return np.asarray(values.sum() - np.concatenate([[0], by_person, by_pair]))

    def means(self, values: ArrayLike, chosen: Flags) -> Floats:
        """The replicates of the mean over the chosen dyads; NaN where none of them is left."""
        return ratio(self.sums(np.where(chosen, values, 0)), self.sums(chosen))

    def margin(self, replicates: Floats) -> float | None:
        """How far a 95% interval reaches to each side, by Student's t.

        It is `None` with too few pairs, or if the statistic is undefined without some person.
        """
        dyads_by_person = self.dyads_by_person
        by_person, by_pair = np.split(replicates[1:], [len(dyads_by_person)])
        if len(by_pair) < MIN_CLUSTERS or np.isnan(replicates).any():
            return None
        shrink = (len(by_pair) - 1) / len(by_pair)
        of_people = shrink * len(by_person) * by_person.var()
        of_pairs = shrink * len(by_pair) * by_pair.var()
        error = np.sqrt(max(of_people - of_pairs, of_pairs))
        shares = dyads_by_person / dyads_by_person.sum()
        independent_pairs = 0.5 / (shares**2).sum()
        return float(stdtrit(max(1.0, independent_pairs - 1), 0.975) * error)


def auc(scores: Floats, is_positive: Flags) -> Floats:
    """The chance that a positive dyad outscores a negative one, for each column. Ties are half."""
    positives, negatives = is_positive.sum(0), (~is_positive).sum(0)
    rank_sum = rankdata(scores, axis=0).sum(0, where=is_positive)
    return np.asarray((rank_sum - positives * (positives + 1) / 2) / (positives * negatives))


def auc_replicates(scores: Floats, is_positive: Flags, pairs: Pairs) -> Floats:
    """The replicates of the AUC, from the share of the other label that each dyad is clear of."""
    others_below = rankdata(scores)
    others_below[is_positive] -= rankdata(scores[is_positive])
    others_below[~is_positive] -= rankdata(scores[~is_positive])
    of_positives = pairs.means(others_below / (~is_positive).sum(), is_positive)
    of_negatives = pairs.means(1 - others_below / is_positive.sum(), ~is_positive)
    return np.asarray(of_positives + of_negatives - of_positives[0])


def balanced_accuracy_replicates(credit: ArrayLike, is_positive: Flags, pairs: Pairs) -> Floats:
    """The replicates of the mean of the two labels' recalls. A right answer's credit is 1."""
    return (pairs.means(credit, is_positive) + pairs.means(credit, ~is_positive)) / 2


def share_interval(replicates: Floats, is_positive: Flags, pairs: Pairs) -> Interval:
    """The 95% interval of an AUC or a balanced accuracy, made on the logit scale.

    Where resampling says nothing, as of a perfect score, it is Wilson's for the rarer label's
    dyads, or for half of its people if those are fewer.
    """
    share, margin = float(np.clip(replicates[0], 0, 1)), pairs.margin(replicates)
    if margin is None or margin < 1e-9 or not 1e-9 < share < 1 - 1e-9:
        sizes = [
            min(int(chosen.sum()), len(np.unique(pairs.people[chosen])) / 2)
            for chosen in (is_positive, ~is_positive)
        ]
        return wilson(share, min(sizes))
    reach = margin / (share * (1 - share))
    return float(expit(logit(share) - reach)), float(expit(logit(share) + reach))
