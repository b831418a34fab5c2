"""How many raters and clips a study needs, for a reliable mean or to detect a difference."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtri, owens_t, stdtr, stdtrit

from thinslice.stats.intervals import Codes, Floats

Comparison = Literal["groups", "chance", "model"]
"""What a group of raters is compared with: another such group, a fixed accuracy, or one model."""

ROUNDING = 1e-9
FEWEST_CLUSTERS = 10
"""No design has fewer raters or recordings, as the test has to estimate the spread among both."""
MOST_CLIPS = 1_000_000
MOST_RATINGS_PER_CLIP = 1_000


def raters_needed(single: float, target: float) -> int | None:
    """The fewest raters whose mean has the `target` reliability, by Spearman–Brown.

    `single` is one rater's reliability. At or under 0 no number will do, which gives `None`.
    """
    if single <= ROUNDING:
        return None
    raters = target * (1 - single) / (single * (1 - target))
    # From 0.5 to 0.8 takes exactly 4, which floating point makes 4.000000000000001.
    return max(1, math.ceil(raters * (1 - ROUNDING)))


def variance_components(values: Floats, groupings: Sequence[Codes]) -> Floats:
    """The variance that each grouping, such as clips or raters, adds to the values.

    Groups are numbered from 0. They may be crossed or nested, with gaps. Each grouping's sum of
    squares is set equal to its expectation (Henderson's first method), so a part may be negative.
    """
    values = values - values.mean()
    groupings = [*groupings, np.arange(len(values))]  # The last is the residual.
    squares = [np.sum(np.bincount(group, values) ** 2 / np.bincount(group)) for group in groupings]
    expected = [[_expected_squares(of, per) for per in groupings] for of in groupings]
    return np.asarray(np.linalg.lstsq(expected, squares)[0][:-1], dtype=np.float64)


def _expected_squares(of: Codes, per: Codes) -> float:
    """What one unit of variance between the groups `per` adds to the squares of the groups `of`."""
    _, meeting, sizes = np.unique(of * len(per) + per, return_inverse=True, return_counts=True)
    return float(np.sum(sizes[meeting] / np.bincount(of)[of]) - np.bincount(per)[per].mean())


def answers_correlation(latent: float, accuracy: float) -> float:
    """How two answers correlate, if each is right where a normal value falls under a threshold.

    `latent` is the correlation of those two values.
    """
    only_first_is_right = 2 * owens_t(ndtri(accuracy), math.sqrt((1 - latent) / (1 + latent)))
    return float(1 - only_first_is_right / (accuracy * (1 - accuracy)))


def latent_correlation(share: float, accuracy: float) -> float:
    """The inverse of `answers_correlation`: what makes two answers correlate by `share`."""
    if share <= ROUNDING:
        return 0.0
    if share >= 1:
        return 1.0
    return float(brentq(lambda latent: answers_correlation(latent, accuracy) - share, 0, 1))


@dataclass(frozen=True, slots=True, kw_only=True)
class Variation:
    """Why answers are right or wrong, as shares of one answer's variance."""

    clips: float
    """Some clips are harder than others. This includes `recordings`."""
    recordings: float
    """The part of that which the clips of one recording have in common."""
    raters: float
    """Some raters are better than others."""
    clips_per_recording: float
    """How many clips come from one recording."""
    correlation: float
    """How far the clips that are hard for one side of a comparison are hard for the other."""

    @property
    def residual(self) -> float:
        """What is left: the luck of one rater on one clip."""
        return max(0.0, 1 - self.clips - self.raters)

    def recordings_for(self, clips: int) -> int:
        """How many recordings so many clips come from."""
        return math.ceil(clips / self.clips_per_recording - ROUNDING)

    def moved(self, measured_at: float, accuracy: float) -> Self:
        """The shares that the same clips and raters would make at another accuracy.

        Where nearly all answers are right, their differences hardly show. Nearer 50% they do.
        """

        def at_accuracy(share: float) -> float:
            latent = latent_correlation(share, measured_at)
            return answers_correlation(latent, accuracy) if latent else 0.0

        of_clips = at_accuracy(self.clips)
        return replace(
            self,
            clips=of_clips,
            recordings=at_accuracy(self.recordings),
            raters=min(1 - of_clips, at_accuracy(self.raters)),
        )


class Design(NamedTuple):
    """What one group of raters is given."""

    clips: int
    """How many clips there are."""
    ratings_per_clip: int
    """How many of the group rate each."""
    block_size: int
    """How many clips each rater rates. It is no more than `clips`."""

    @property
    def raters(self) -> int:
        """How many people that takes."""
        return math.ceil(self.clips * self.ratings_per_clip / self.block_size)

    @property
    def answers(self) -> int:
        """How many trials they answer, as each gets a whole block."""
        return self.raters * self.block_size


@dataclass(frozen=True, slots=True)
class Contrast:
    """A difference in accuracy, to be found by a two-sided test at the 5% level."""

    comparison: Comparison
    """What the raters are compared with."""
    accuracy: float
    """The raters' true accuracy."""
    other: float
    """That of the other group, of chance or of the model."""
    variation: Variation
    """How the answers vary."""

    @property
    def groups(self) -> int:
        """How many groups of raters it takes."""
        return 2 if self.comparison == "groups" else 1

    def power(self, design: Design) -> float:
        """The chance that a study of this design finds the difference."""
        variance = self._from_clips(design.clips) + self._from_raters(design)
        return self._power(variance, self.degrees_of_freedom(design))

    def degrees_of_freedom(self, design: Design) -> int:
        """Those of the test: by the recordings or by the raters, whichever are fewer."""
        recordings = self.variation.recordings_for(design.clips)
        return min(recordings - 1, self.groups * (design.raters - 1))

    def fewest_clips(self, power: float) -> int | None:
        """The fewest clips with which endless raters would do; `None` if over `MOST_CLIPS`."""

        def will_do(clips: int) -> bool:
            recordings = self.variation.recordings_for(clips)
            if recordings < FEWEST_CLUSTERS:
                return False
            return self._power(self._from_clips(clips), recordings - 1) > power

        clips = bisect_left(range(MOST_CLIPS + 1), True, key=will_do)
        return clips if clips <= MOST_CLIPS else None

    def design_with(self, clips: int, block_size: int, power: float) -> Design | None:
        """The fewest ratings of so many clips that reach the power; `None` if none does."""
        if self.variation.recordings_for(clips) < FEWEST_CLUSTERS:
            return None
        for ratings in range(1, MOST_RATINGS_PER_CLIP + 1):
            design = Design(clips, ratings, min(block_size, clips))
            if design.raters >= FEWEST_CLUSTERS and self.power(design) >= power:
                return design
        return None

    def _from_clips(self, clips: int) -> float:
        """The variance of the difference that more raters cannot lessen."""
        shares = self.variation
        of_mean = shares.recordings / shares.recordings_for(clips)
        of_mean += (shares.clips - shares.recordings) / clips
        first, second = _of_one_answer(self.accuracy), _of_one_answer(self.other)
        if self.comparison == "chance":
            return first * of_mean
        # Both sides meet the same clips, so the difficulty that they share cancels.
        variance = (first + second - 2 * shares.correlation * math.sqrt(first * second)) * of_mean
        if self.comparison == "model":  # It answers each clip once, so its luck stays.
            variance += second * (1 - shares.clips) / clips
        return variance

    def _from_raters(self, design: Design) -> float:
        """The rest of the variance of the difference."""
        of_mean = self.variation.raters / design.raters + self.variation.residual / design.answers
        if self.comparison == "groups":
            return (_of_one_answer(self.accuracy) + _of_one_answer(self.other)) * of_mean
        return _of_one_answer(self.accuracy) * of_mean

    def _power(self, variance: float, degrees_of_freedom: int) -> float:
        if variance <= 0:
            return 1.0
        errors = abs(self.accuracy - self.other) / math.sqrt(variance)
        return float(stdtr(degrees_of_freedom, errors - stdtrit(degrees_of_freedom, 0.975)))


def _of_one_answer(accuracy: float) -> float:
    """The variance of an answer that is right so often."""
    return accuracy * (1 - accuracy)
