"""The jackknife for statistics that are made from sums, such as κ and the ICC.

Such a statistic is computed on *replicates*: arrays whose first row is of the whole sample, and
whose other rows each leave one cluster out. The spread among those rows gives its error.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

from thinslice.stats.intervals import MIN_CLUSTERS, Codes, Floats

MAX_CLUSTERS = 500
"""More are dealt into this many groups, which gives nearly the same error in less time."""
NEARLY_ZERO = 1e-10
"""What rounding may leave of a variance of standardised values that is truly zero."""


@dataclass(frozen=True, slots=True)
class Clusters:
    """Which cluster each of some items lies in."""

    of_item: Codes
    """Each item's cluster, from 0."""
    count: int
    """How many clusters the whole sample has, though these items may not reach them all."""

    @classmethod
    def of(cls, labels: ArrayLike) -> Self:
        """The clusters of items that have these labels, such as their recordings."""
        distinct, of_item = np.unique(labels, return_inverse=True)
        return cls(of_item % MAX_CLUSTERS, min(len(distinct), MAX_CLUSTERS))

    @classmethod
    def single(cls, items: int) -> Self:
        """One cluster for all the items, for a statistic that needs no interval."""
        return cls(np.zeros(items, dtype=np.intp), 1)

    def among(self, chosen: NDArray[np.bool_] | Codes) -> Self:
        """The clusters of the chosen items. Their replicates line up with the whole sample's."""
        return type(self)(self.of_item[chosen], self.count)

    def sums(self, values: Floats | None = None) -> Floats:
        """The replicates of the sum of a value for each item, or of the number of items."""
        return _leaving_out(np.bincount(self.of_item, values, self.count))

    def counts(self, categories: Codes, category_count: int) -> Floats:
        """Replicates × categories: how many of the items are in each category."""
        places = self.of_item * category_count + categories
        by_cluster = np.bincount(places, minlength=self.count * category_count)
        return _leaving_out(by_cluster.reshape(self.count, category_count))

    def margin(self, replicates: Floats) -> float | None:
        """How far a 95% interval reaches to each side, by Student's t.

        It is `None` with too few clusters, or if the statistic is undefined without one of them.
        """
        sizes = np.bincount(self.of_item, minlength=self.count)
        left_out = replicates[1:][sizes > 0]
        if len(left_out) < MIN_CLUSTERS or np.isnan(left_out).any():
            return None
        error = np.sqrt((len(left_out) - 1) * left_out.var())
        shares = sizes / sizes.sum()
        degrees_of_freedom = max(1.0, 1 / (shares**2).sum() - 1)
        return float(stdtrit(degrees_of_freedom, 0.975) * error)


def _leaving_out(by_cluster: ArrayLike) -> Floats:
    parts = np.asarray(by_cluster, dtype=np.float64)
    whole = parts.sum(0, keepdims=True)
    return np.concatenate([whole, whole - parts])


def ratio(above: Floats, below: Floats) -> Floats:
    """`above / below`, and NaN where `below` is not above zero."""
    return np.asarray(above / np.where(below > NEARLY_ZERO, below, np.nan))


def mean_of(statistics: Iterable[Floats]) -> Floats | None:
    """The replicates of the mean of those statistics that are defined; `None` if none is."""
    defined = np.array([replicates for replicates in statistics if not np.isnan(replicates[0])])
    if not len(defined):
        return None
    # One that is undefined without some cluster keeps its whole value there, unless all are.
    is_undefined = np.isnan(defined)
    mean = np.where(is_undefined, defined[:, :1], defined).mean(0)
    return np.where(is_undefined.all(0), np.nan, mean)


def standardised(values: Floats) -> Floats:
    """Values with mean 0 and variance 1, whose sums of squares lose nothing to rounding."""
    if not values.size or np.nanmin(values) == np.nanmax(values):
        return np.asarray(values - values)  # Gaps stay NaN.
    return np.asarray((values - np.nanmean(values)) / np.nanstd(values))
