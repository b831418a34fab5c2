"""Accuracy under a benchmark's rules, for a model, a panel of raters or their crowd."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.stats.intervals import (
    Codes,
    Floats,
    Interval,
    Resampled,
    codes,
    crossed,
    jackknife,
    rate_interval,
)

UNTAGGED = "(none)"


@dataclass(frozen=True, slots=True, kw_only=True)
class Rate:
    """How a respondent did on some multiple-choice questions."""

    questions: int
    """How many were asked, less those excluded."""
    answered: int
    """How many got an option. With several orders, each counts in part, and the sum is rounded."""
    correct: int
    """How many got the right one, counted likewise."""
    coverage: float | None
    """The share that got an option."""
    coverage_interval: Interval | None
    """Always `None`: coverage is a count of this run's replies, and no estimate."""
    accuracy: float | None
    """The share right, of those that count; `None` if none does, as in a keyless set."""
    interval: Interval | None
    """Its 95% interval."""
    chance: float | None
    """The accuracy of guessing."""


class Share(NamedTuple):
    """A share of trials, with its 95% interval. Both are `None` where there is no trial."""

    value: float | None = None
    """From 0 to 1."""
    interval: Interval | None = None
    """Where the true value probably lies."""


class Cells(NamedTuple):
    """How a macro mean weighs trials."""

    of_trial: Codes
    """Each trial's cell."""
    weights: Floats
    """Each cell's share of the mean."""


class Tally:
    """Multiple-choice trials as arrays, so that any subset of them is quick to score.

    A subset, `among`, is an array of places in `trials`. A trial in several orders is one
    observation, worth their mean. `credit` replaces the trials' own, as for a crowd's tied votes.
    """

    def __init__(
        self, trials: Sequence[Trial], rules: Rules, credit: Sequence[float] | None = None
    ) -> None:
        self.trials, self.rules = trials, rules
        marks = [trial.credit(rules) for trial in trials] if credit is None else credit
        self.correct = np.array(marks, dtype=np.float64)
        self.answered = np.array([trial.coverage for trial in trials], dtype=np.float64)
        self.counted = np.array([trial.counts(rules) for trial in trials], dtype=bool)
        self.chance = np.array([1 / len(trial.question.wording.options) for trial in trials])
        self.sources = codes([trial.source for trial in trials])
        self._everything = np.arange(len(trials))

    def rate(self, among: Codes | None = None) -> Rate:
        """Count and score the trials."""
        among = self._everything if among is None else among
        accuracy = self.accuracy(among)
        return Rate(
            questions=len(among),
            answered=round(self.answered[among].sum()),
            correct=round(self.correct[self._counted(among)].sum()),
            coverage=float(self.answered[among].mean()) if len(among) else None,
            coverage_interval=None,
            accuracy=accuracy.value,
            interval=accuracy.interval,
            chance=float(self.chance[among].mean()) if len(among) else None,
        )

    def accuracy(self, among: Codes | None = None) -> Share:
        """The share right, of the trials that count."""
        return self.share(self.correct, self._counted(among))

    def right_in_every_order(self) -> Share:
        """The share that no order got wrong or declined, of the trials that count."""
        marks = [all(order.is_correct for order in trial.orders) for trial in self.trials]
        return self.share(np.array(marks, dtype=np.float64), self._counted(None))

    def macro(self, among: Codes | None = None) -> Share:
        """The mean of the groups' means of their kinds' accuracies, if the rules have one."""
        counted = self._counted(among)
        if self.rules.macro_levels is None or not len(counted):
            return Share()
        cells = macro_cells([self.trials[place] for place in counted], self.rules.macro_levels)
        return self.share(self.correct, counted, cells)

    def macro_chance(self) -> float | None:
        """The macro mean of guessing."""
        if self.rules.macro_levels is None or not self.trials:
            return None
        of_trial, weights = macro_cells(self.trials, self.rules.macro_levels)
        return float(np.bincount(of_trial, self.chance) / np.bincount(of_trial) @ weights)

    def share(self, outcomes: ArrayLike, among: Codes, cells: Cells | None = None) -> Share:
        """The mean of an outcome that each trial has, from 0 to 1."""
        if not len(among):
            return Share()
        sample = self._resample(np.asarray(outcomes)[among], among, cells)
        return Share(sample.mean, rate_interval(sample))

    def groups(self, tag: str) -> dict[str, Codes]:
        """The trials that have each value of a tag."""
        members: dict[str, list[int]] = {}
        for place, trial in enumerate(self.trials):
            members.setdefault(trial.question.tags.get(tag) or UNTAGGED, []).append(place)
        return {value: np.array(members[value], dtype=np.intp) for value in sorted(members)}

    def _counted(self, among: Codes | None) -> Codes:
        among = self._everything if among is None else among
        counted: Codes = among[self.counted[among]]
        return counted

    def _resample(self, outcomes: Floats, among: Codes, cells: Cells | None) -> Resampled:
        return jackknife(outcomes, self.sources[among], *(cells or ()))


class PanelTally(Tally):
    """A tally of several raters' trials. Its intervals take the raters for a sample too.

    With `equal_raters`, each rater counts the same, however many trials they gave.
    """

    def __init__(
        self, trials: Sequence[Trial], rules: Rules, raters: Sequence[str], *, equal_raters: bool
    ) -> None:
        super().__init__(trials, rules)
        self._raters, self._equal_raters = codes(raters), equal_raters

    def _resample(self, outcomes: Floats, among: Codes, cells: Cells | None) -> Resampled:
        raters = self._raters[among]
        weights = 1 / np.bincount(raters)[raters] if self._equal_raters else np.ones(len(among))
        if cells:
            weights *= (cells.weights / np.bincount(cells.of_trial, weights))[cells.of_trial]
        return crossed(outcomes, weights, raters, self.sources[among])


def macro_cells(trials: Sequence[Trial], levels: tuple[str, str]) -> Cells:
    """Weigh trials so that the groups count equally, and within a group its kinds do."""
    group_tag, kind_tag = levels
    labels = [
        (trial.question.tags.get(group_tag), trial.question.tags.get(kind_tag)) for trial in trials
    ]
    groups = [group for group, _ in dict.fromkeys(labels)]
    kinds_in = Counter(groups)
    return Cells(codes(labels), np.array([1 / len(kinds_in) / kinds_in[group] for group in groups]))
