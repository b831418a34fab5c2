"""95% intervals for rates whose observations come in correlated clusters."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtrit

Z = NormalDist().inv_cdf(0.975)
# With fewer, the spread between clusters cannot be estimated.
MIN_CLUSTERS = 5

Interval = tuple[float, float]
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True, slots=True)
class Resampled:
    """A weighted mean of cell means, with what leaving out each cluster says of its error."""

    mean: float
    variance: float
    clusters: int
    degrees_of_freedom: float
    independent_size: float
    """The sample size that the weights would be worth if nothing were correlated."""

    @property
    def t(self) -> float:
        return float(stdtrit(self.degrees_of_freedom, 0.975))

    @property
    def small_sample_factor(self) -> float:
        """Shrinks an effective size, so that a normal interval at it is as wide as Student's."""
        return (Z / self.t) ** 2

    @property
    def is_degenerate(self) -> bool:
        """With few clusters, or all alike, resampling says nothing."""
        return self.clusters < MIN_CLUSTERS or self.variance < 1e-15


def codes(labels: Sequence[Hashable]) -> Codes:
    """Labels as 0, 1, 2 ... in order of appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(label, len(seen)) for label in labels], dtype=np.intp)


def wilson(rate: float, size: float) -> Interval:
    shrink = Z**2 / size
    centre = (rate + shrink / 2) / (1 + shrink)
    half = math.sqrt(shrink * rate * (1 - rate) + shrink**2 / 4) / (1 + shrink)
    return min(rate, max(0.0, centre - half)), max(rate, min(1.0, centre + half))


def jackknife(
    values: ArrayLike, clusters: Codes, cells: Codes | None = None, weights: Floats | None = None
) -> Resampled:
    """Resample by leaving out one cluster at a time. `weights` has one entry per cell."""
    values = np.asarray(values, dtype=np.float64)
    clusters = np.unique(clusters, return_inverse=True)[1]
    if cells is None or weights is None:
        cells, weights = np.zeros_like(clusters), np.ones(1)
    shape = count, width = int(clusters.max()) + 1, len(weights)
    place = clusters * width + cells
    sums = np.bincount(place, values, count * width).reshape(shape)  # cluster, cell
    sizes = np.bincount(place, minlength=count * width).reshape(shape)
    means = sums.sum(0) / sizes.sum(0)
    left = sizes.sum(0) - sizes
    without = np.where(left > 0, (sums.sum(0) - sums) / np.maximum(left, 1), means) @ weights
    variance = (count - 1) * float(without.var())
    # A cell that lies in one cluster shows no spread, so it counts as a single observation.
    variance += float(values.var() * (weights[(left == 0).any(0)] ** 2).sum())
    shares = (sizes / sizes.sum(0)) @ weights
    return Resampled(
        mean=float(means @ weights),
        variance=variance,
        clusters=count,
        degrees_of_freedom=max(1.0, 1 / float((shares**2).sum()) - 1),
        independent_size=1 / float((weights**2 / sizes.sum(0)).sum()),
    )


def crossed(values: ArrayLike, weights: Floats, first: Codes, second: Codes) -> Resampled:
    """A weighted mean under two crossed clusterings, such as raters and clips.

    Each is left out in turn. Their variances add, less that of their meetings, which both hold
    (Cameron, Gelbach and Miller, 2011).
    """
    values = np.asarray(values, dtype=np.float64)
    mean, weights = float(np.average(values, weights=weights)), weights / weights.sum()

    def spread(clusters: Codes) -> tuple[float, int, float]:
        clusters = np.unique(clusters, return_inverse=True)[1]
        shares = np.bincount(clusters, weights)
        moves = np.bincount(clusters, weights * (values - mean)) / np.maximum(1 - shares, 1e-12)
        return (len(shares) - 1) * float(moves.var()), len(shares), 1 / float((shares**2).sum()) - 1

    one, other, both = map(spread, (first, second, first * (second.max() + 1) + second))
    return Resampled(
        mean=mean,
        variance=max(one[0], other[0], one[0] + other[0] - both[0]),
        clusters=min(one[1], other[1]),
        degrees_of_freedom=max(1.0, min(one[2], other[2])),
        independent_size=1 / float((weights**2).sum()),
    )


def rate_interval(sample: Resampled) -> Interval:
    """Wilson's interval at the effective sample size, after Korn and Graubard.

    Where resampling says nothing (few clusters, or all alike), each cluster counts as one
    observation. The interval is then wide, and never of zero width.
    """
    rate = min(1.0, max(0.0, sample.mean))
    if math.isclose(sample.clusters, sample.independent_size):
        return wilson(rate, sample.clusters)
    if sample.is_degenerate:
        return wilson(rate, min(sample.clusters, sample.independent_size))
    effective = rate * (1 - rate) / sample.variance * sample.small_sample_factor
    return wilson(rate, min(effective, sample.independent_size))


def mean_interval(sample: Resampled, lowest: float, highest: float) -> Interval | None:
    """Student's interval for a bounded mean; `None` where resampling says nothing."""
    if sample.is_degenerate:
        return None
    half = sample.t * math.sqrt(sample.variance)
    return max(lowest, sample.mean - half), min(highest, sample.mean + half)
