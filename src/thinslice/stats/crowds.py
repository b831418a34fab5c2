"""Votes of many raters on one item, and their agreement over many items."""

import functools
import math
from collections.abc import Sequence
from typing import Literal

import krippendorff
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import comb

from thinslice.stats.intervals import Floats, Interval, Z

MAX_VOTE_PATTERNS = 2_000_000


def vote_credit(right: int, wrong: Sequence[int]) -> float:
    """What the most popular answer earns. A tie between k answers is worth 1/k."""
    most = max([right, *wrong])
    return (right == most) / (1 + list(wrong).count(most))


@functools.lru_cache(maxsize=4096)
def credit_by_crowd_size(right: int, wrong: tuple[int, ...], largest: int) -> Floats:
    """The exact expected credit of 1, 2 ... `largest` of these raters, drawn without replacement.

    Past the number of raters, it is the whole crowd's credit.
    """
    counts, raters = (right, *wrong), right + sum(wrong)
    shape = [min(count, largest) + 1 for count in counts]
    if math.prod(shape) > MAX_VOTE_PATTERNS:
        raise OverflowError("too many ways to draw a crowd")
    drawn = np.indices(shape).reshape(len(counts), -1)  # answer, way of drawing
    ways = np.prod(comb(np.array(counts)[:, None], drawn), axis=0)
    leads = drawn == drawn.max(0)
    totals = np.bincount(drawn.sum(0), ways * leads[0] / leads.sum(0), minlength=largest + 1)
    sizes = np.minimum(np.arange(1, largest + 1), raters)
    return np.asarray(totals[sizes] / comb(raters, sizes))


def krippendorff_alpha(
    votes: ArrayLike, level: Literal["nominal", "ordinal", "interval"] = "nominal"
) -> float | None:
    """`votes` is items × values, holding how many raters gave each value."""
    counts = np.asarray(votes, dtype=np.int64)
    counts = counts[counts.sum(1) > 1]
    if np.count_nonzero(counts.sum(0)) < 2:
        return None
    return float(krippendorff.alpha(value_counts=counts, level_of_measurement=level))


def rank_correlation(first: ArrayLike, second: ArrayLike) -> tuple[float, Interval, float] | None:
    """Spearman's rho, its interval by Fisher's z (Bonett and Wright's error), and p."""
    from scipy.stats import spearmanr

    first, second = np.asarray(first), np.asarray(second)
    if len(first) < 5 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    rho, p_value = map(float, spearmanr(first, second))
    centre = math.atanh(min(0.999, max(-0.999, rho)))
    half = Z * math.sqrt((1 + rho**2 / 2) / (len(first) - 3))
    return rho, (min(rho, math.tanh(centre - half)), max(rho, math.tanh(centre + half))), p_value
