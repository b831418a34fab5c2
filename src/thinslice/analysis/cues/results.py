"""What fitting the label to cues found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from thinslice.stats.intervals import Interval


@dataclass(frozen=True, slots=True, kw_only=True)
class Prediction:
    """One dyad's label, as told by a model that learnt from neither of its people."""

    dyad_id: str
    """The dyad."""
    label: str
    """Its real label."""
    prediction: str | None
    """The label that the model gives it; `None` where the odds are even."""
    probability: float
    """The probability of the positive label, were both equally common."""
    log_odds: float
    """The same, as log-odds."""
    fold: int | None
    """The fold that held it out, from 1; `None` in a test on another set."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CueFit:
    """How well the cues tell the label of dyads whose people the model has not met."""

    dyads: int
    """How many dyads were predicted."""
    counts: Mapping[str, int]
    """How many of them have each label."""
    people: int | None
    """How many people they are made of; `None` unless every one is named."""
    slice: float | None
    """The slice's seconds; `None` for whole conversations."""
    positive: str
    """The label that positive weights point to."""
    negative: str
    """The other label."""
    auc: float
    """The area under the ROC curve of all the held-out predictions together."""
    interval: Interval
    """Its 95% interval."""
    balanced_accuracy: float
    """The mean of the two labels' recalls. Even odds count as half right."""
    balanced_accuracy_interval: Interval
    """Its 95% interval."""
    p_value: float | None
    """How often shuffled labels reach the AUC; `None` without a permutation test."""
    permutations: int
    """How many shuffles that is from."""
    shuffled_auc: float | None
    """Their mean AUC."""
    weights: Mapping[str, float]
    """The log-odds that one standard deviation of each cue's rank adds, as the folds' mean."""
    weight_ranges: Mapping[str, Interval]
    """Each weight's lowest and highest over the folds; empty in a test on another set."""
    folds: int | None
    """How many folds there were; `None` in a test on another set."""
    training_dyads: int
    """The fewest dyads that any fold's model learnt from, or all those of another set."""
    trained_on: str
    """What the predictions were learnt from, as a phrase."""
    seed: int
    """The seed of the folds and shuffles."""
    cues_left_out: Mapping[str, str]
    """Why each other cue was not used."""
    dyads_left_out: Mapping[str, Sequence[str]]
    """The dyads that were not used, by the reason."""
    notes: Sequence[str]
    """What was left out, and what would mislead a reader who saw only the numbers."""
    predictions: Sequence[Prediction] = field(repr=False)
    """Each dyad's held-out prediction, sorted by id."""

    @property
    def scores(self) -> dict[str, float]:
        """Each dyad's held-out log-odds of the positive label."""
        return {prediction.dyad_id: prediction.log_odds for prediction in self.predictions}

    def points_to(self, cue: str) -> str | None:
        """The label that more of a cue speaks for; `None` if it has no weight."""
        if not self.weights[cue]:
            return None
        return self.positive if self.weights[cue] > 0 else self.negative

    def to_dict(self) -> dict[str, Any]:
        """What `cues fit --json` prints: all but the predictions."""
        return {name: value for name, value in asdict(self).items() if name != "predictions"}
