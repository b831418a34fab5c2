"""The model: a weighted sum of the cues' ranks, fitted by ridge regression of the label.

That is linear discriminant analysis with shrinkage. It is linear in the labels, so each function
here takes a column for each arrangement of them, and a permutation test repeats all of the tuning
and fitting in about the time of a few fits.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import ridge_regression

from thinslice.analysis.cues.folds import person_folds
from thinslice.stats.dyadic import Flags, Pairs
from thinslice.stats.intervals import Codes, Floats

PENALTIES = np.array([10, 3, 1, 0.3, 0.1, 0.03, 0.01])
"""The penalties to choose from, for each training dyad. Of equals, the strongest is taken."""
UNTUNED = 2
"""Which of them is taken where the training dyads are too few to divide again."""
INNER_FOLDS = 4


@dataclass(frozen=True, slots=True)
class Ranker:
    """Turns cues into standardised ranks among the training dyads. A blank takes the middle.

    Ties share their mean rank. QuantileTransformer would send a cue's many zeros to the far end.
    """

    _known: list[Floats]
    _spreads: Floats

    @classmethod
    def learn(cls, values: Floats) -> Self:
        """Learn the ranks of these dyads × cues."""
        known = [np.sort(column[~np.isnan(column)]) for column in values.T]
        squares = (_from_middle(values, known) ** 2).sum(axis=0)
        counts = np.maximum([len(column) for column in known], 1)
        # A cue that is constant or blank in training is then 0 in every dyad.
        return cls(known, np.where(squares > 0, np.sqrt(squares / counts), np.inf))

    def ranks(self, values: Floats) -> Floats:
        """Dyads × cues. Over the training dyads, each cue's mean is 0."""
        return _from_middle(values, self._known) / self._spreads


def _from_middle(values: Floats, known: list[Floats]) -> Floats:
    """How many of its cue's known values lie below each value, less how many lie above."""
    columns = [
        ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right") - len(ordered)
        for column, ordered in zip(values.T, known, strict=True)
    ]
    return np.where(np.isnan(values), 0.0, np.column_stack(columns))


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
    chosen = _tuned(values, labels, pairs, seed)
    ranker = Ranker.learn(values)
    ranks = ranker.ranks(values)
    weights = np.take_along_axis(_ridge(ranks, labels), chosen[None, None], axis=0)[0]
    slopes, midpoints = _as_log_odds(ranks @ weights, labels)
    return CueModel(ranker, weights * slopes, -midpoints * slopes)


def _ridge(ranks: Floats, labels: Flags) -> Floats:
    """Penalties × cues × arrangements: the weights that predict the labels, less their mean."""
    # The same regression with no more rows than cues, so that all penalties fit in one call.
    basis, reduced = np.linalg.qr(ranks)
    targets = np.tile(basis.T @ (labels - labels.mean(axis=0)), len(PENALTIES))
    alphas = np.repeat(PENALTIES * len(ranks), labels.shape[1])
    weights = ridge_regression(reduced, targets, alphas, solver="svd", check_input=False)
    return np.asarray(weights).reshape(len(PENALTIES), labels.shape[1], -1).transpose(0, 2, 1)


def _tuned(values: Floats, labels: Flags, pairs: Pairs, seed: int) -> Codes:
    """For each arrangement, which of the penalties has the least squared error on inner folds."""
    folds = person_folds(pairs, labels[:, 0], INNER_FOLDS, seed)
    if not folds:
        return np.full(labels.shape[1], UNTUNED)
    errors = np.zeros((len(PENALTIES), labels.shape[1]))
    for fold in folds:
        ranks = Ranker.learn(values[fold.training]).ranks(values)
        known = labels[fold.training]
        to_predict = labels[fold.test] - known.mean(axis=0)
        for place, weights in enumerate(_ridge(ranks[fold.training], known)):
            errors[place] += ((ranks[fold.test] @ weights - to_predict) ** 2).sum(axis=0)
    return np.asarray(errors.argmin(axis=0))


def _as_log_odds(scores: Floats, labels: Flags) -> tuple[Floats, Floats]:
    """The slope and zero that make scores log-odds, if each label's are normal with one spread."""
    of_positives = (scores * labels).sum(axis=0) / np.maximum(labels.sum(axis=0), 1)
    of_negatives = (scores * ~labels).sum(axis=0) / np.maximum((~labels).sum(axis=0), 1)
    within = (scores - np.where(labels, of_positives, of_negatives)).var(axis=0)
    # One dyad's worth of the whole spread keeps the odds finite where the labels lie fully apart.
    variance = within + scores.var(axis=0) / len(scores)
    slopes = (of_positives - of_negatives) / np.where(variance > 1e-18, variance, np.inf)
    return slopes, (of_positives + of_negatives) / 2
