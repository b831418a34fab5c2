"""Coefficients of agreement among the raters of a table of items × raters, with their intervals.

NaN stands where there is no rating. Every item has at least two.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinslice.stats.agreement import Level, agreeing_shares, alpha_replicates, kappa_replicates
from thinslice.stats.intervals import (
    MIN_CLUSTERS,
    Floats,
    Interval,
    jackknife,
    rate_interval,
    wilson,
)
from thinslice.stats.intraclass import one_way, spearman_brown, two_way
from thinslice.stats.replicates import Clusters, mean_of

ICC_FORMS = ("1", "2", "3", "1k", "2k", "3k")
FEWEST_SHARED_ITEMS = 2
NO_SPREAD = 1e-9


class Estimate(NamedTuple):
    """A coefficient with its 95% interval."""

    value: float | None = None
    """The coefficient; `None` where it is undefined."""
    interval: Interval | None = None
    """Its interval; `None` also where the clusters are too few to give one."""


class Intraclass(NamedTuple):
    """The intraclass correlations, and what they are of."""

    forms: dict[str, Estimate]
    """Each of `ICC_FORMS`."""
    items: int
    """How many items they are of."""
    raters: float
    """The k of the forms that are about the mean of k raters."""


class Gap(NamedTuple):
    """How one rater's κ with some others compares with theirs among themselves."""

    with_them: Estimate
    """Its mean κ with them."""
    among_them: Estimate
    """Their mean κ, on the same items."""
    difference: Estimate
    """The first less the second."""
    items: int
    """How many items it rated that two of them did."""


@dataclass(frozen=True, slots=True)
class Reliability:
    """Ratings, and the coefficients that can be had from them."""

    ratings: Floats
    """Items × raters: numbers on a scale, or categories numbered from 0."""
    clusters: Clusters
    """The items' clusters."""
    weighted: bool
    """Whether they are on a scale, so that κ has weights."""

    def rated_by(self, *raters: int) -> NDArray[np.bool_]:
        """For each item, whether all of these raters rated it."""
        return np.asarray(~np.isnan(self.ratings[:, raters]).any(1))

    def exact_agreement(self) -> Estimate:
        """The share of an item's pairs of ratings that are the same, as a mean over the items."""
        is_given = ~np.isnan(self.ratings)
        shares = agreeing_shares(np.nonzero(is_given)[0], self.ratings[is_given])
        sample = jackknife(shares, self.clusters.of_item)
        interval = rate_interval(sample) if sample.clusters >= MIN_CLUSTERS else None
        return Estimate(sample.mean, interval)

    def kappa(self, pairs: Sequence[tuple[int, int]]) -> Estimate:
        """The mean of Cohen's κ over those pairs of raters for which it is defined."""
        kappas, used = [], np.zeros(len(self.ratings), dtype=bool)
        for pair in pairs:
            shared = self.rated_by(*pair)
            if shared.sum() >= FEWEST_SHARED_ITEMS:
                kappas.append(self._kappa(*pair, shared))
                used |= shared
        return self._estimate(mean_of(kappas), used)

    def alpha(self, level: Level) -> Estimate:
        """Krippendorff's α."""
        is_given = ~np.isnan(self.ratings)
        items = np.nonzero(is_given)[0]
        alpha = alpha_replicates(items, self.ratings[is_given], self.clusters, level)
        return self._estimate(alpha, np.ones(len(self.ratings), dtype=bool))

    def intraclass(self) -> Intraclass:
        """The six ICCs of the items that everyone rated, if those are at least half.

        Otherwise raters differ from item to item, which leaves ICC(1) and ICC(1,k) of them all.
        """
        used = self.rated_by(*range(self.ratings.shape[1]))
        singles = {}
        if 2 * used.sum() >= len(used):
            singles["2"], singles["3"] = two_way(self.ratings[used], self.clusters.among(used))
        else:
            used = np.ones_like(used)
        singles["1"], raters = one_way(self.ratings[used], self.clusters.among(used))
        forms = dict.fromkeys(ICC_FORMS, Estimate())
        for form, replicates in singles.items():
            forms[form] = self._estimate(replicates, used, raters)
            forms[f"{form}k"] = _of_mean(forms[form], raters)
        return Intraclass(forms, int(used.sum()), raters)

    def gap(self, rater: int, others: Sequence[int]) -> Gap:
        """Compare a rater with each pair of the others, on the items that all three rated."""
        with_them, among_them, used = [], [], np.zeros(len(self.ratings), dtype=bool)
        for first, second in itertools.combinations(others, 2):
            shared = self.rated_by(rater, first, second)
            if shared.sum() < FEWEST_SHARED_ITEMS:
                continue
            among = self._kappa(first, second, shared)
            both = (self._kappa(rater, first, shared) + self._kappa(rater, second, shared)) / 2
            if not np.isnan([among[0], both[0]]).any():
                with_them.append(both)
                among_them.append(among)
                used |= shared
        return Gap(
            with_them=self._estimate(mean_of(with_them), used),
            among_them=self._estimate(mean_of(among_them), used),
            difference=self._difference(mean_of(map(np.subtract, with_them, among_them)), used),
            items=int(used.sum()),
        )

    def _kappa(self, first: int, second: int, shared: NDArray[np.bool_]) -> Floats:
        one, other = self.ratings[shared, first], self.ratings[shared, second]
        return kappa_replicates(one, other, self.clusters.among(shared), weighted=self.weighted)

    def _estimate(
        self, replicates: Floats | None, used: NDArray[np.bool_], raters: float = 2
    ) -> Estimate:
        """A correlation among so many raters, with an interval that is even in Fisher's z."""
        if replicates is None or np.isnan(replicates[0]):
            return Estimate()
        value = min(1.0, float(replicates[0]))
        margin = self.clusters.among(used).margin(replicates)
        if margin is None:
            return Estimate(value)
        if margin < NO_SPREAD:
            margin = self._unseen(used)
        to_top, to_bottom = 1 - value, 1 + (raters - 1) * value
        if min(to_top, to_bottom) < NO_SPREAD:
            return Estimate(
                value, (min(value, max(-1.0, value - margin)), min(1.0, value + margin))
            )
        # z is half the logarithm of these odds, and the margin is carried over by its slope.
        odds = to_bottom / to_top
        factor = math.exp(min(50, margin * raters / (to_top * to_bottom)))
        low, high = ((end - 1) / (end + raters - 1) for end in (odds / factor, odds * factor))
        return Estimate(value, (low, high))

    def _difference(self, replicates: Floats | None, used: NDArray[np.bool_]) -> Estimate:
        if replicates is None:
            return Estimate()
        value, margin = float(replicates[0]), self.clusters.among(used).margin(replicates)
        if margin is None:
            return Estimate(value)
        # Few disagreements understate the error, and none at all would make it zero.
        margin = math.hypot(margin, self._unseen(used))
        return Estimate(value, (max(-2.0, value - margin), min(2.0, value + margin)))

    def _unseen(self, used: NDArray[np.bool_]) -> float:
        """How far κ could be moved by disagreements too rare to have shown in these items."""
        ratings = self.ratings[used]
        counts = np.unique(ratings[~np.isnan(ratings)], return_counts=True)[1]
        differ_by_chance = 1 - float(((counts / counts.sum()) ** 2).sum())
        return wilson(0, len(ratings))[1] / differ_by_chance


def _of_mean(single: Estimate, raters: float) -> Estimate:
    """The reliability of the raters' mean, from that of one rater."""
    value = None if single.value is None else spearman_brown(single.value, raters)
    if value is None or single.interval is None:
        return Estimate(value)
    low, high = (spearman_brown(end, raters) for end in single.interval)
    return Estimate(value, None if low is None or high is None else (low, high))
