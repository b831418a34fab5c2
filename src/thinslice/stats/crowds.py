"""Votes of many raters on one item, and their agreement over many items."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from thinslice.stats.agreement import Level, alpha_replicates
from thinslice.stats.intervals import Floats, Interval, Z
from thinslice.stats.replicates import Clusters

MAX_VOTE_PATTERNS = 2_000_000


def vote_credit(right: int, wrong: Sequence[int]) -> float:
    """What the most popular answer earns, from the votes for the right and each wrong answer.

    A tie between the right answer and others, k in all, is worth 1/k.
    """
    most = max([right, *wrong])
    if right < most:
        return 0.0
    return 1 / (1 + list(wrong).count(most))


@functools.lru_cache(maxsize=4096)
def credit_by_crowd_size(right: int, wrong: tuple[int, ...], largest: int) -> Floats:
    """The exact expected credit of 1, 2 ... `largest` of these raters, drawn without replacement.

    Past the number of raters, it is the whole crowd's credit.
    """
    counts = (right, *wrong)
    raters = sum(counts)
    shape = [min(count, largest) + 1 for count in counts]
    if math.prod(shape) > MAX_VOTE_PATTERNS:
        raise OverflowError("too many ways to draw a crowd")
    # A pattern says how many raters of each answer are drawn. Answer 0 is the right one.
    drawn = np.indices(shape).reshape(len(counts), -1)  # answer, pattern
    ways = np.prod(comb(np.array(counts)[:, None], drawn), axis=0)  # pattern
    leads = drawn == drawn.max(0)  # answer, pattern
    credit = ways * leads[0] / leads.sum(0)
    credit_by_size = np.bincount(drawn.sum(0), credit, minlength=largest + 1)
    sizes = np.minimum(np.arange(1, largest + 1), raters)
    return np.asarray(credit_by_size[sizes] / comb(raters, sizes))


def krippendorff_alpha(votes: ArrayLike, level: Level = "nominal") -> float | None:
    """How far raters agree: 1 minus the disagreement seen over that expected by chance.

    `votes` is items × values, holding how many raters gave each value. For `ordinal` the values
    are in order, and for `interval` evenly spaced too. Items with one rating are left out.
    Gives `None` if the rest hold fewer than two different values.
    """
    counts = np.asarray(votes, dtype=np.intp)
    counts = counts[counts.sum(1) > 1]
    if not counts.size:
        return None
    items, values = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), counts.shape[1])
    alpha = alpha_replicates(items, values.astype(np.float64), Clusters.single(len(counts)), level)
    return None if np.isnan(alpha[0]) else float(alpha[0])


class RankCorrelation(NamedTuple):
    """How closely two measures of the same things agree in their order."""

    rho: float
    """Spearman's coefficient, from −1 to 1."""
    interval: Interval
    """Its 95% interval, by Fisher's z with Bonett and Wright's error."""
    p_value: float
    """Two-sided, against no correlation."""


def rank_correlation(first: ArrayLike, second: ArrayLike) -> RankCorrelation | None:
    """Spearman's correlation; `None` for fewer than five pairs, or a side that never varies."""
    from scipy.stats import spearmanr

    first, second = np.asarray(first), np.asarray(second)
    if len(first) < 5 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    rho, p_value = map(float, spearmanr(first, second))
    centre = math.atanh(min(0.999, max(-0.999, rho)))
    half = Z * math.sqrt((1 + rho**2 / 2) / (len(first) - 3))
    low = min(rho, math.tanh(centre - half))
    high = max(rho, math.tanh(centre + half))
    return RankCorrelation(rho, (low, high), p_value)
