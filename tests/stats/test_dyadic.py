import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from thinslice.stats.dyadic import (
    Pairs,
    auc,
    auc_replicates,
    balanced_accuracy_replicates,
    share_interval,
)
from thinslice.stats.shuffles import permutation_p, shuffled_labels

ROUND_ROBINS = Pairs.of(
    [
        (10 * group + one, 10 * group + other)
        for group in range(8)
        for one, other in itertools.combinations(range(10), 2)
    ]
)


def separate(dyads):
    return Pairs.of([() for _ in range(dyads)])


def margin_of_mean(values, pairs):
    return pairs.margin(pairs.means(values, np.ones(len(values), bool)))


def agreement(labels, pairs):
    """The share of pairs of dyads with a person in common that have one label."""
    meets = (pairs.people[:, None, :, None] == pairs.people[None, :, None, :]).any(axis=(2, 3))
    first, second = np.nonzero(np.triu(meets, 1))
    return (labels[first] == labels[second]).mean()


@given(st.lists(st.integers(0, 5), min_size=6, max_size=30))
def test_scores_are_scikit_learns_even_with_ties(scores):
    scores = np.array(scores, float)
    labels, pairs = np.arange(len(scores)) % 3 == 0, separate(len(scores))
    expected = roc_auc_score(labels, scores)
    assert auc(scores, labels) == pytest.approx(expected)
    assert auc_replicates(scores, labels, pairs)[0] == pytest.approx(expected)
    accuracy = balanced_accuracy_replicates((scores > 2) == labels, labels, pairs)[0]
    assert accuracy == pytest.approx(balanced_accuracy_score(labels, scores > 2))


def test_with_nobody_recurring_the_margin_is_students():
    values = np.random.default_rng(0).normal(size=30)
    expected = t.ppf(0.975, 29) * values.std(ddof=1) / np.sqrt(30)
    assert margin_of_mean(values, separate(30)) == pytest.approx(expected)


def test_repeating_each_pairs_conversation_narrows_nothing():
    values = np.random.default_rng(0).normal(size=30)
    people = [(2 * n, 2 * n + 1) for n in range(30)]
    again = Pairs.of(people + [(second, first) for first, second in people])
    once = margin_of_mean(values, Pairs.of(people))
    assert margin_of_mean(np.tile(values, 2), again) == pytest.approx(once)


def test_intervals_cover_where_people_recur_and_plain_ones_do_not():
    rng, covered = np.random.default_rng(0), []
    unnamed = separate(360)
    for _ in range(300):
        values = rng.normal(size=80)[ROUND_ROBINS.people].sum(1) + rng.normal(size=360)
        margins = [margin_of_mean(values, pairs) for pairs in (ROUND_ROBINS, unnamed)]
        covered.append([abs(values.mean()) < margin for margin in margins])
    aware, plain = np.mean(covered, axis=0)
    assert 0.92 <= aware <= 0.98
    assert plain < 0.7


def test_a_perfect_score_still_has_an_interval():
    labels, pairs = np.arange(24) < 12, separate(24)
    replicates = auc_replicates(labels.astype(float), labels, pairs)
    assert share_interval(replicates, labels, pairs) == pytest.approx((0.7575, 1), abs=1e-4)


def test_with_nobody_recurring_every_arrangement_is_as_likely():
    shuffles = shuffled_labels(np.arange(4) < 2, separate(4), 6000, seed=0)
    counts = np.unique(shuffles, axis=1, return_counts=True)[1]
    assert counts == pytest.approx(np.full(6, 1000), abs=100)


def test_shuffles_agree_within_people_as_the_real_labels_do():
    labels = np.random.default_rng(0).normal(size=80)[ROUND_ROBINS.people].sum(1) > 0
    shuffles = shuffled_labels(labels, ROUND_ROBINS, 40, seed=0)
    assert set(shuffles.sum(0)) == {labels.sum()}
    assert agreement(labels, ROUND_ROBINS) > 0.62
    assert agreement(shuffles, ROUND_ROBINS) == pytest.approx(
        agreement(labels, ROUND_ROBINS), abs=0.05
    )
    assert (shuffles == labels[:, None]).mean() == pytest.approx(0.5, abs=0.04)


def test_labels_stay_in_mixed_folds_and_pure_ones_swap_as_wholes():
    labels = np.array([1, 0, 0, 1, 1, 0, 1, 1, 0, 0], bool)
    folds = np.array([1, 1, 1, 2, 2, 2, 3, 3, 4, 4])
    shuffles = shuffled_labels(labels, separate(10), 100, 0, folds)
    counts = [set(shuffles[folds == fold].sum(0)) for fold in (1, 2, 3)]
    assert counts == [{1}, {2}, {0, 2}]


def test_the_real_arrangement_and_ties_count_towards_p():
    assert permutation_p(0.7, np.array([0.4, 0.7, 0.6])) == 0.5
