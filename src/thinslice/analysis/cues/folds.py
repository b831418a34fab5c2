"""Divide dyads into folds, so that nobody in a fold was among those that its model learnt from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from thinslice.stats.dyadic import Flags, Pairs
from thinslice.stats.intervals import Codes

MIN_TO_LEARN = 2
"""A model needs this many dyads of each label."""
MIN_GROUPS = 3
"""With fewer groups than this, or with most dyads in one, the groups are cut."""
MAX_BLOCKS = 6
"""People are cut into this many blocks at first, which makes up to 21 folds."""


@dataclass(frozen=True, slots=True)
class Fold:
    """Some dyads to predict, and those to learn from."""

    test: Flags
    """The dyads that are held out. Each dyad is in one fold's."""
    training: Flags
    """The dyads that share no person with any of them."""


def person_folds(pairs: Pairs, is_positive: Flags, most: int, seed: int) -> list[Fold]:
    """Folds that share no person; none if no division leaves both labels to learn from.

    Dyads that are chained by their people make a group, and whole groups are dealt into `most`
    folds, or into one each. Where that fails, the people are cut into blocks. A fold is then the
    dyads between two blocks, or within one, and its model forgoes their people's other dyads.
    """
    for fold_of_dyad in _divisions(pairs, is_positive, most, seed):
        folds = [_fold(pairs, fold_of_dyad == number) for number in np.unique(fold_of_dyad)]
        if all(can_learn(is_positive[fold.training]) for fold in folds):
            return folds
    return []


def can_learn(is_positive: Flags) -> bool:
    """Whether there are enough dyads of each label to fit a model."""
    return bool(min(is_positive.sum(), (~is_positive).sum()) >= MIN_TO_LEARN)


def _fold(pairs: Pairs, test: Flags) -> Fold:
    is_held_out = np.isin(pairs.people, pairs.people[test])
    return Fold(test, ~(is_held_out[:, 0] | is_held_out[:, 1]))


def _divisions(pairs: Pairs, is_positive: Flags, most: int, seed: int) -> Iterator[Codes]:
    """Ways to give each dyad a fold, from the one that wastes the fewest dyads."""
    rng = np.random.default_rng(seed)
    count = len(pairs.dyads_by_person)
    people = rng.permutation(count)[pairs.people]  # The seed breaks every tie from here on.
    talks_to = csr_array((np.ones(len(people)), tuple(people.T)), shape=(count, count))
    groups, group_of_person = connected_components(talks_to, directed=False)
    group_of_dyad = group_of_person[people[:, 0]]
    if groups >= min(most, MIN_GROUPS) and np.bincount(group_of_dyad).max() <= len(people) / 2:
        yield _dealt(group_of_dyad, is_positive, min(most, groups))

    # This order keeps partners close together, so that few dyads cross from block to block.
    place_of_person = np.argsort(reverse_cuthill_mckee(talks_to + talks_to.T))
    for blocks in (min(most, MAX_BLOCKS), 2 * min(most, MAX_BLOCKS)):
        block_of_person = place_of_person * blocks // count
        first, second = np.sort(block_of_person[people], axis=1).T
        yield first * blocks + second


def _dealt(group_of_dyad: Codes, is_positive: Flags, folds: int) -> Codes:
    """Deal the groups, largest first, each to the fold that has least of the labels it brings.

    scikit-learn's StratifiedGroupKFold may leave a fold empty, and takes seconds on small groups.
    """
    by_label = [np.bincount(group_of_dyad, flags) for flags in (is_positive, ~is_positive)]
    shares = np.column_stack([counts / max(1, counts.sum()) for counts in by_label])
    held = np.zeros((folds, 2))
    fold_of_group = np.zeros(len(shares), dtype=np.intp)
    for group in np.argsort(-shares.sum(axis=1), kind="stable"):
        fold = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
        fold_of_group[group] = fold
        held[fold] += shares[group]
    return fold_of_group[group_of_dyad]
