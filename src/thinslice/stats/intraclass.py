"""The six intraclass correlations of Shrout and Fleiss (1979)."""

from typing import NamedTuple

import numpy as np

from thinslice.stats.intervals import Floats
from thinslice.stats.replicates import NEARLY_ZERO, Clusters, ratio, standardised


class OneWay(NamedTuple):
    """The correlation of ratings whose raters may differ from item to item."""

    icc: Floats
    """The replicates of ICC(1)."""
    raters: float
    """The raters of an item: near their mean number, where items have unequal numbers."""


class TwoWay(NamedTuple):
    """The correlations of raters who all rated every item."""

    agreement: Floats
    """The replicates of ICC(2), which counts it against a rater to be higher than the others."""
    consistency: Floats
    """The replicates of ICC(3), which does not."""


def one_way(ratings: Floats, clusters: Clusters) -> OneWay:
    """ICC(1) of items × raters, with NaN where there is no rating, by analysis of variance."""
    ratings = standardised(ratings)
    per_item, item_sums = (~np.isnan(ratings)).sum(1), np.nansum(ratings, 1)
    items, count = clusters.sums(), clusters.sums(per_item)
    explained = clusters.sums(item_sums**2 / per_item)
    between = ratio(explained - ratio(clusters.sums(item_sums) ** 2, count), items - 1)
    within = ratio(clusters.sums(np.nansum(ratings**2, 1)) - explained, count - items)
    raters = ratio(count - ratio(clusters.sums(per_item**2), count), items - 1)
    return OneWay(ratio(between - within, between + (raters - 1) * within), float(raters[0]))


def two_way(ratings: Floats, clusters: Clusters) -> TwoWay:
    """ICC(2) and ICC(3) of items × raters, with no gaps."""
    ratings = standardised(ratings)
    items, raters = clusters.sums(), ratings.shape[1]
    rater_sums = np.array([clusters.sums(column) for column in ratings.T])  # rater, replicate
    of_grand_mean = ratio(rater_sums.sum(0) ** 2, items * raters)

    # Sums of squares, and then mean squares.
    of_items = clusters.sums(ratings.sum(1) ** 2) / raters - of_grand_mean
    of_raters = ratio((rater_sums**2).sum(0), items) - of_grand_mean
    of_error = clusters.sums((ratings**2).sum(1)) - of_grand_mean - of_items - of_raters
    between = ratio(of_items, items - 1)
    error = ratio(of_error, (items - 1) * (raters - 1))
    rater_variance = ratio(of_raters / (raters - 1) - error, items)

    total = between + (raters - 1) * error
    return TwoWay(
        agreement=ratio(between - error, total + raters * rater_variance),
        consistency=ratio(between - error, total),
    )


def spearman_brown(reliability: float, raters: float) -> float | None:
    """The reliability of the mean of some raters, from that of one; `None` if it has no value."""
    below = 1 + (raters - 1) * reliability
    return raters * reliability / below if below > NEARLY_ZERO else None
