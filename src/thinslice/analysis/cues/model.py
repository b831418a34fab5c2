"""The model: a weighted sum of the cues' ranks, fitted by ridge regression of the label.

That is linear discriminant analysis with shrinkage. It is linear in the labels, so each function
here takes a column for each arrangement of them, and a permutation test repeats all of the tuning
and fitting in about the time of a few fits.
"""

from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import ridge_regression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler

from thinslice.analysis.cues.folds import person_folds
from thinslice.stats.dyadic import Flags, Pairs
from thinslice.stats.intervals import Floats

PENALTIES = np.array([10, 3, 1, 0.3, 0.1, 0.03, 0.01])
"""The penalties to choose from, for each training dyad. Of equals, the strongest is taken."""
UNTUNED_PENALTY = 1.0
"""The penalty where the training dyads are too few to divide again."""
INNER_FOLDS = 4
MAX_QUANTILES = 200


@dataclass(frozen=True, slots=True)
class Ranker:
    """Turns cues into standardised ranks among the training dyads. A blank takes the middle."""

    _pipeline: Pipeline
    _is_measured: Flags

    @classmethod
    def learn(cls, values: Floats) -> "Ranker":
        """Learn the ranks of these dyads × cues."""
        is_measured = np.asarray(~np.isnan(values).all(axis=0))
        pipeline = make_pipeline(
            QuantileTransformer(n_quantiles=min(len(values), MAX_QUANTILES), subsample=None),
            StandardScaler(),
        )
        return cls(pipeline.fit(np.where(is_measured, values, 0)), is_measured)

    def ranks(self, values: Floats) -> Floats:
        """Dyads × cues. A cue that no training dyad had is constant."""
        return np.nan_to_num(self._pipeline.transform(np.where(self._is_measured, values, 0)))


@dataclass(frozen=True, slots=True)
class CueModel:
    """A fitted model for each arrangement of the labels. The first is of the real ones."""

    ranker: Ranker
    """How it scales the cues."""
    weights: Floats
    """Cues × arrangements: the log-odds that one standard deviation of a cue's rank adds."""
    offsets: Floats
    """The log-odds of a dyad whose cues are all average."""

    def log_odds(self, values: Floats) -> Floats:
        """Dyads × arrangements: the log-odds of the positive label, were both equally common."""
        return self.ranker.ranks(values) @ self.weights + self.offsets


def learn(values: Floats, labels: Flags, pairs: Pairs, seed: int) -> CueModel:
    """Scale, tune and fit on these dyads alone. `labels` is dyads × arrangements."""
    penalties = _tuned(values, labels, pairs, seed)
    ranker = Ranker.learn(values)
    ranks = ranker.ranks(values)
    weights = _ridge(ranks, labels, penalties)
    slopes, midpoints = _as_log_odds(ranks @ weights, labels)
    return CueModel(ranker, weights * slopes, -midpoints * slopes)


def _ridge(ranks: Floats, labels: Flags, penalties: Floats | float) -> Floats:
    """Cues × arrangements: the weights that predict each label's distance from their mean."""
    targets = labels - labels.mean(axis=0)
    # Checking the input would take several times as long as the fit.
    weights = ridge_regression(
        ranks, targets, penalties * len(ranks), solver="svd", check_input=False
    )
    return np.asarray(weights).reshape(labels.shape[1], -1).T


def _tuned(values: Floats, labels: Flags, pairs: Pairs, seed: int) -> Floats:
    """For each arrangement, the penalty with the least squared error on inner held-out folds."""
    folds = person_folds(pairs, labels[:, 0], INNER_FOLDS, seed)
    if not folds:
        return np.full(labels.shape[1], UNTUNED_PENALTY)
    errors = np.zeros((len(PENALTIES), labels.shape[1]))
    for fold in folds:
        ranks = Ranker.learn(values[fold.training]).ranks(values)
        known = labels[fold.training]
        to_predict = labels[fold.test] - known.mean(axis=0)
        for place, penalty in enumerate(PENALTIES):
            predicted = ranks[fold.test] @ _ridge(ranks[fold.training], known, penalty)
            errors[place] += ((predicted - to_predict) ** 2).sum(axis=0)
    return np.asarray(PENALTIES[errors.argmin(axis=0)])


def _as_log_odds(scores: Floats, labels: Flags) -> tuple[Floats, Floats]:
    """The slope and zero that make scores log-odds, if each label's are normal with one spread."""
    of_positives = (scores * labels).sum(axis=0) / np.maximum(labels.sum(axis=0), 1)
    of_negatives = (scores * ~labels).sum(axis=0) / np.maximum((~labels).sum(axis=0), 1)
    within = (scores - np.where(labels, of_positives, of_negatives)).var(axis=0)
    # One dyad's worth of the whole spread keeps the odds finite where the labels lie fully apart.
    variance = within + scores.var(axis=0) / len(scores)
    slopes = (of_positives - of_negatives) / np.where(variance > 1e-18, variance, np.inf)
    return slopes, (of_positives + of_negatives) / 2
