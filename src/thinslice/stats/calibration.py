"""Whether probabilities rank outcomes, and whether they mean what they say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from thinslice.stats.intervals import Codes, Floats, Interval, jackknife, rate_interval, wilson

BINS = 10


@dataclass(frozen=True, slots=True, kw_only=True)
class Bin:
    count: int
    confidence: float
    accuracy: float
    interval: Interval


def auc(
    scores: Floats, positive: NDArray[np.bool_], clusters: Codes
) -> tuple[float, Interval] | None:
    """The chance that a positive outranks a negative, with ties as half."""
    if positive.all() or not positive.any():
        return None

    def share_below(these: Floats, others: Floats) -> Floats:
        others = np.sort(others)
        below = np.searchsorted(others, these, "left") + np.searchsorted(others, these, "right")
        return below / (2.0 * len(others))

    placements = np.empty(len(scores))  # Each class's mean placement is the area (DeLong).
    placements[positive] = share_below(scores[positive], scores[~positive])
    placements[~positive] = 1 - share_below(scores[~positive], scores[positive])
    area = float(placements[positive].mean())
    class_share = np.where(positive, positive.mean(), 1 - positive.mean())
    sample = jackknife(area + (placements - area) / class_share, clusters)
    if sample.is_degenerate:
        return area, wilson(area, min(sample.clusters, int(positive.sum()), int((~positive).sum())))
    return area, wilson(area, area * (1 - area) / sample.variance * sample.small_sample_factor)


def reliability(confidence: Floats, correct: NDArray[np.bool_], clusters: Codes) -> list[Bin]:
    """Accuracy in each tenth of confidence that occurs."""
    tenths = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return [
        Bin(
            count=int(inside.sum()),
            confidence=float(confidence[inside].mean()),
            accuracy=float(correct[inside].mean()),
            interval=rate_interval(jackknife(correct[inside], clusters[inside])),
        )
        for inside in (tenths == tenth for tenth in np.unique(tenths))
    ]


def calibration_error(bins: list[Bin]) -> float:
    total = sum(each.count for each in bins)
    return sum(each.count * abs(each.accuracy - each.confidence) for each in bins) / total
