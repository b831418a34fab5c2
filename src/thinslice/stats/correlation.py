"""Rank correlations over dyads, with intervals that allow for people who recur."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from thinslice.stats.dyadic import Flags, Pairs
from thinslice.stats.intervals import Floats, Interval, Z
from thinslice.stats.replicates import NEARLY_ZERO, ratio, standardised

MIN_DYADS = 8
"""With fewer, no correlation is given."""


@dataclass(frozen=True, slots=True)
class Correlation:
    """Spearman's correlation between two things that are known of some dyads."""

    r: float | None
    """From -1 to 1; `None` with too few dyads, or where either thing never varies."""
    interval: Interval | None
    """Its 95% interval; `None` also where it rests on one person."""
    dyads: int
    """How many dyads have both values."""

    @property
    def direction(self) -> int:
        """1 or -1 where the whole interval lies on that side of zero, and otherwise 0."""
        if self.interval is None or self.interval[0] <= 0 <= self.interval[1]:
            return 0
        return 1 if self.interval[0] > 0 else -1


def rank_correlation(
    first: Floats, second: Floats, pairs: Pairs, within: Flags | None = None
) -> Correlation:
    """Correlate the ranks of two values, over the dyads in which neither is NaN.

    `within` divides the dyads in two. What the two groups differ by is then taken out of both
    ranks, which gives the partial correlation.
    """
    has_both = ~np.isnan(first) & ~np.isnan(second)
    dyads = int(has_both.sum())
    if dyads < MIN_DYADS:
        return Correlation(None, None, dyads)
    if not has_both.all():
        pairs = pairs.among(has_both)
    groups = [np.ones(dyads, bool)] if within is None else [within[has_both], ~within[has_both]]
    x, y = (standardised(rankdata(values[has_both])) for values in (first, second))

    spreads = _products(x, x, groups, pairs) * _products(y, y, groups, pairs)
    replicates = ratio(_products(x, y, groups, pairs), np.sqrt(np.abs(spreads)))
    if np.isnan(replicates[0]):
        return Correlation(None, None, dyads)
    r = float(np.clip(replicates[0], -1, 1))
    margin = pairs.margin(replicates)
    return Correlation(r, None if margin is None else _interval(r, margin, dyads), dyads)


def _products(x: Floats, y: Floats, groups: list[Flags], pairs: Pairs) -> Floats:
    """The replicates of the sum of products of deviations, each from its own group's mean."""
    products = pairs.sums(x * y)
    for group in groups:
        size, sum_x, sum_y = (pairs.sums(np.where(group, values, 0)) for values in (1, x, y))
        products -= sum_x * sum_y / np.maximum(size, 1)
    return np.where(np.abs(products) > NEARLY_ZERO * len(x), products, 0)


def _interval(r: float, margin: float, dyads: int) -> Interval:
    """The interval on Fisher's z scale, never narrower than that of independent normal values.

    The jackknife alone is too sure of a respondent who nearly always gives one answer.
    """
    nearly_one = 1 - 1 / dyads  # A perfect correlation has no z.
    centre = max(-nearly_one, min(nearly_one, r))
    reach = max(margin / (1 - centre**2), Z / math.sqrt(dyads - 3))
    z = math.atanh(centre)
    return min(r, math.tanh(z - reach)), max(r, math.tanh(z + reach))
