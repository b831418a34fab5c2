"""Score held-out predictions, whether of folds or of another set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit

from thinslice.analysis.cues.catalogue import PARTICIPANTS
from thinslice.analysis.cues.choosing import BLANK, confounds
from thinslice.analysis.cues.results import CueFit, Prediction
from thinslice.analysis.cues.sample import Sample
from thinslice.analysis.cues.slices import slice_in_json
from thinslice.core.errors import InputError, abridged
from thinslice.stats.dyadic import (
    Flags,
    auc,
    auc_replicates,
    balanced_accuracy_replicates,
    share_interval,
)
from thinslice.stats.intervals import Codes, Floats
from thinslice.stats.shuffles import permutation_p, shuffled_labels

BELOW_CHANCE = (
    "The AUC is below chance, which means no signal: what the cues seem to tell in some folds, "
    "they tell the other way in the rest."
)
MAX_SHUFFLED_LABELS = 10_000_000
"""The most dyads × permutations, which all lie in memory at once."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HeldOut:
    """Predictions of a sample, before they are scored."""

    sample: Sample
    """The dyads that were predicted."""
    labels: Flags
    """Dyads × arrangements: the real labels, and then each shuffle."""
    log_odds: Floats
    """The prediction of each of those."""
    cues: Sequence[str]
    """The cues that were used."""
    cues_left_out: Mapping[str, str]
    """Why each other was not."""
    weights: Floats
    """Models × cues: the weights of each fold's model, or of the one model of another set."""
    training_dyads: int
    """The fewest dyads that any of those learnt from."""
    trained_on: str
    """What the predictions were learnt from, as a phrase."""
    fold_of_dyad: Codes | None = None
    """Each dyad's fold, from 1."""
    training_left_out: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The dyads of another set that were not learnt from, by the reason."""
    notes: Sequence[str] = ()
    """What else the reader must know of how they were made."""


def arrangements(sample: Sample, permutations: int, seed: int, folds: Codes | None = None) -> Flags:
    """Dyads × arrangements: the real labels, and then the shuffles."""
    most = MAX_SHUFFLED_LABELS // len(sample.is_positive)
    if not 0 <= permutations <= most:
        raise InputError(
            f"--permutations is {permutations:,}; with {len(sample.is_positive):,} dyads it must "
            f"be from 0 to {most:,}."
        )
    shuffles = shuffled_labels(sample.is_positive, sample.pairs, permutations, seed, folds)
    return np.column_stack([sample.is_positive, shuffles])


def unnamed_people(sample: Sample) -> Iterator[str]:
    """A caution, if people may recur unnoticed."""
    if unnamed := sum(not people for people in sample.people):
        dyads = "any dyad" if unnamed == len(sample.people) else f"{unnamed:,} dyads"
        yield (
            f"{sample.table.path.name} does not say who takes part in {dyads}, so people cannot "
            "be kept apart. If any recur, the scores may be inflated: add "
            f"{' and '.join(PARTICIPANTS)} to the cues or the labels."
        )


def scored(held_out: HeldOut, seed: int) -> CueFit:
    """Score held-out predictions, with intervals and the permutation test."""
    sample, log_odds = held_out.sample, held_out.log_odds[:, 0]
    is_positive, pairs = sample.is_positive, sample.pairs
    areas = auc_replicates(log_odds, is_positive, pairs)
    accuracies = balanced_accuracy_replicates(credit(log_odds, is_positive), is_positive, pairs)
    shuffled = auc(held_out.log_odds[:, 1:], held_out.labels[:, 1:])
    weights = dict(zip(held_out.cues, held_out.weights.mean(axis=0).tolist(), strict=True))
    by_fold = dict(zip(held_out.cues, held_out.weights.T.tolist(), strict=True))
    ranges = {cue: (min(by_fold[cue]), max(by_fold[cue])) for cue in by_fold}
    has_folds = held_out.fold_of_dyad is not None
    largest_first = sorted(weights, key=lambda cue: -abs(weights[cue]))
    dyads_left_out = {**sample.left_out, **held_out.training_left_out}
    [length] = sample.table.slices
    is_everyone_named = all(len(people) == 2 for people in sample.people)
    interval = share_interval(areas, is_positive, pairs)
    notes = [*_left_out_in_words(dyads_left_out, held_out.cues_left_out), *held_out.notes]
    notes += confounds(sample, held_out.cues)
    if has_folds and interval[1] < 0.5:
        notes.append(BELOW_CHANCE)
    return CueFit(
        dyads=len(log_odds),
        counts=sample.counts,
        people=len(pairs.dyads_by_person) if is_everyone_named else None,
        slice=slice_in_json(length),
        positive=sample.labels.positive,
        negative=sample.labels.negative,
        auc=float(areas[0]),
        interval=interval,
        balanced_accuracy=float(accuracies[0]),
        balanced_accuracy_interval=share_interval(accuracies, is_positive, pairs),
        p_value=permutation_p(float(areas[0]), shuffled) if len(shuffled) else None,
        permutations=len(shuffled),
        shuffled_auc=float(shuffled.mean()) if len(shuffled) else None,
        weights={cue: weights[cue] for cue in largest_first},
        weight_ranges=ranges if has_folds else {},
        folds=len(held_out.weights) if has_folds else None,
        training_dyads=held_out.training_dyads,
        trained_on=held_out.trained_on,
        seed=seed,
        cues_left_out=held_out.cues_left_out,
        dyads_left_out=dyads_left_out,
        notes=notes,
        predictions=list(_predictions(held_out)),
    )


def credit(log_odds: Floats, is_positive: Flags) -> Floats:
    """What each prediction earns: 1 if it is right, 0 if wrong, and half for even odds."""
    return np.asarray((1 + np.sign(np.where(is_positive, log_odds, -log_odds))) / 2)


def _predictions(held_out: HeldOut) -> Iterator[Prediction]:
    labels, folds = held_out.sample.labels, held_out.fold_of_dyad
    for place, dyad in enumerate(held_out.sample.table.dyads):
        log_odds = float(held_out.log_odds[place, 0])
        likelier = labels.positive if log_odds > 0 else labels.negative
        yield Prediction(
            dyad_id=dyad,
            label=labels.by_dyad[dyad],
            prediction=likelier if log_odds else None,
            probability=float(expit(log_odds)),
            log_odds=log_odds,
            fold=None if folds is None else int(folds[place]),
        )


def _left_out_in_words(
    dyads: Mapping[str, Sequence[str]], cues: Mapping[str, str]
) -> Iterator[str]:
    for reason, names in dyads.items():
        yield f"Dyads left out, with {reason} ({len(names):,}): {abridged(names)}."
    for reason in dict.fromkeys(cues.values()):
        names = [cue for cue in cues if cues[cue] == reason]
        yield f"Cues left out, as {reason}: {abridged(names, 2 if reason == BLANK else 5)}."
