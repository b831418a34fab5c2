"""Fit the label to the cues, and score the model on people whom it has not met."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from thinslice.analysis.cues.choosing import choose_cues
from thinslice.analysis.cues.folds import Fold, person_folds
from thinslice.analysis.cues.held_out import HeldOut, arrangements, scored, unnamed_people
from thinslice.analysis.cues.model import learn
from thinslice.analysis.cues.results import CueFit
from thinslice.analysis.cues.sample import Sample
from thinslice.core.errors import InputError

PERMUTATIONS = 999
FOLDS = range(5, 11)
"""Unless the user says, there is a fold for each dyad of the rarer label, within this range."""
MAX_FOLDS = 50


def fit_sample(
    sample: Sample,
    *,
    cues: Sequence[str] = (),
    folds: int | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
) -> CueFit:
    """Cross-validate within one sample. The folds do not depend on the cues' values."""
    divided = _folds(sample, folds, seed)
    used, left_out = choose_cues(sample, cues)
    values = sample.table.with_cues(used).values
    fold_of_dyad = np.argmax([fold.test for fold in divided], axis=0) + 1
    labels = arrangements(sample, permutations, seed, fold_of_dyad)
    log_odds = np.zeros(labels.shape)
    fold_weights = []
    for fold in divided:
        known = fold.training
        model = learn(values[known], labels[known], sample.pairs.among(known), seed)
        log_odds[fold.test] = model.log_odds(values[fold.test])
        fold_weights.append(model.weights[:, 0])
    others = "other people's dyads" if all(sample.people) else "other dyads"
    held_out = HeldOut(
        sample=sample,
        labels=labels,
        log_odds=log_odds,
        cues=used,
        cues_left_out=left_out,
        weights=np.array(fold_weights),
        training_dyads=min(int(fold.training.sum()) for fold in divided),
        trained_on=f"{others} of the same set, in {len(divided)} folds",
        fold_of_dyad=fold_of_dyad,
        notes=[*unnamed_people(sample), *_forgone(divided), *_one_label_each(sample, divided)],
    )
    return scored(held_out, seed)


def _folds(sample: Sample, asked: int | None, seed: int) -> list[Fold]:
    if asked is not None and not 2 <= asked <= MAX_FOLDS:
        raise InputError(f"--folds is {asked}; it must be from 2 to {MAX_FOLDS}.")
    rarer_label, rarer = min(sample.counts.items(), key=lambda item: item[1])
    needed = asked or FOLDS[0]
    if rarer < needed:
        fewer_folds = f", or give --folds {rarer}" if rarer > 2 else ""
        raise InputError(
            f"Too few dyads for {needed} folds: {sample.table.path} has {rarer} labelled "
            f"{rarer_label}, and each fold needs one. Add dyads{fewer_folds}."
        )
    if folds := person_folds(
        sample.pairs, sample.is_positive, asked or min(rarer, FOLDS[-1]), seed
    ):
        return folds
    by_person = Counter(person for people in sample.people for person in people)
    problem = f"Too few dyads of {sample.table.path} are left to learn both labels from"
    if max(by_person.values(), default=1) == 1:
        raise InputError(f"{problem}, once a fold is held out. Add dyads, or raise --folds.")
    [(busiest, dyads)] = by_person.most_common(1)
    raise InputError(
        f"{problem}, once a fold's people are held out: {busiest} takes part in {dyads:,} of "
        f"{len(sample.people):,}. Add dyads of other people. If that is an experimenter, or a "
        "role that several people have, leave it blank."
    )


def _forgone(folds: Sequence[Fold]) -> Iterator[str]:
    if any(not (fold.test | fold.training).all() for fold in folds):
        sizes = sorted(int(fold.training.sum()) for fold in folds)
        yield (
            "Recurring people chain the dyads together, so each fold's model forgoes the dyads "
            f"that share a person with it, and learns from {sizes[0]:,} to {sizes[-1]:,}."
        )


def _one_label_each(sample: Sample, folds: Sequence[Fold]) -> Iterator[str]:
    if all(len(set(sample.is_positive[fold.test])) == 1 for fold in folds):
        yield (
            f"Each of the {len(folds)} folds has only one label, so whatever else sets a fold's "
            "people apart may pass for it. The intervals are then too narrow: go by p."
        )
