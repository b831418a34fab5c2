"""κ, α and the ICCs against other implementations, and their replicates against recomputing."""

import krippendorff
import numpy as np
import pytest
from statsmodels.stats.inter_rater import cohens_kappa

from thinslice.stats.agreement import (
    agreeing_shares,
    alpha_replicates,
    cohen_kappa,
    kappa_replicates,
)
from thinslice.stats.intervals import jackknife
from thinslice.stats.intraclass import one_way, spearman_brown, two_way
from thinslice.stats.replicates import MAX_CLUSTERS, Clusters, mean_of

UNEVEN_SCALE = np.array([0.0, 1, 2, 5, 10])
SHROUT_AND_FLEISS = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9]]
SHROUT_AND_FLEISS += [[6, 2, 4, 7]]


def rated(seed, raters, items=40):
    """Items × raters of places on the scale, on which raters partly agree."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(5, size=(items, 1))
    return np.where(rng.random((items, raters)) < 0.6, truth, rng.integers(5, size=(items, raters)))


def with_gaps(ratings, seed):
    gapped = np.where(np.random.default_rng(seed).random(ratings.shape) < 0.3, np.nan, ratings)
    return gapped[(~np.isnan(gapped)).sum(1) > 1]


def alpha(ratings, clusters, level):
    is_given = ~np.isnan(ratings)
    return alpha_replicates(np.nonzero(is_given)[0], ratings[is_given], clusters, level)


@pytest.mark.parametrize("seed", range(5))
def test_kappa_equals_statsmodels(seed):
    first, second = rated(seed, 2).T
    table = np.zeros((5, 5))
    np.add.at(table, (first, second), 1)
    distances = (UNEVEN_SCALE[:, None] - UNEVEN_SCALE) ** 2
    assert cohen_kappa(list(map(str, first)), list(map(str, second))) == pytest.approx(
        cohens_kappa(table, return_results=False)
    )
    assert cohen_kappa(UNEVEN_SCALE[first], UNEVEN_SCALE[second], weighted=True) == pytest.approx(
        cohens_kappa(table, weights=distances, return_results=False)
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_kappa_is_undefined_without_variation(weighted):
    assert cohen_kappa([0.1] * 7, [0.1] * 7, weighted=weighted) is None
    assert cohen_kappa([], [], weighted=weighted) is None
    assert cohen_kappa([1, 1, 1], [1, 2, 1], weighted=weighted) == pytest.approx(0)


@pytest.mark.parametrize("level", ["nominal", "ordinal", "interval"])
@pytest.mark.parametrize("seed", range(3))
def test_alpha_with_gaps_equals_the_krippendorff_package(seed, level):
    ratings = with_gaps(UNEVEN_SCALE[rated(seed, 4)], seed)
    expected = krippendorff.alpha(ratings.T, level_of_measurement=level)
    assert alpha(ratings, Clusters.single(len(ratings)), level)[0] == pytest.approx(expected)


def test_the_share_of_agreeing_pairs():
    shares = agreeing_shares(np.array([0, 0, 0, 1, 1, 2, 2]), np.array([1.0, 1, 2, 3, 3, 1, 3]))
    assert shares.tolist() == pytest.approx([1 / 3, 1, 0])


@pytest.mark.parametrize("offset", [0, 1e9])
def test_shrout_and_fleiss_example(offset):
    ratings, clusters = np.array(SHROUT_AND_FLEISS) + float(offset), Clusters.single(6)
    singles = [one_way(ratings, clusters).icc[0], *(icc[0] for icc in two_way(ratings, clusters))]
    assert np.round(singles, 2).tolist() == [0.17, 0.29, 0.71]
    assert [round(spearman_brown(icc, 4), 2) for icc in singles] == [0.44, 0.62, 0.91]


def test_one_way_with_unequal_numbers_of_raters():
    ratings = np.array([[1, 3, np.nan], [4, 5, 6], [np.nan, 8, 10]])
    between = (4**2 / 2 + 15**2 / 3 + 18**2 / 2 - 37**2 / 7) / 2
    within, raters = 6 / 4, (7 - 17 / 7) / 2
    result = one_way(ratings, Clusters.single(3))
    assert result.raters == pytest.approx(raters)
    assert result.icc[0] == pytest.approx((between - within) / (between + (raters - 1) * within))


@pytest.mark.parametrize(
    "statistic",
    [
        lambda ratings, clusters: kappa_replicates(*ratings.T[:2], clusters, weighted=False),
        lambda ratings, clusters: kappa_replicates(*ratings.T[:2], clusters, weighted=True),
        lambda ratings, clusters: alpha(ratings, clusters, "nominal"),
        lambda ratings, clusters: alpha(ratings, clusters, "interval"),
        lambda ratings, clusters: one_way(ratings, clusters).icc,
        lambda ratings, clusters: two_way(ratings, clusters).agreement,
        lambda ratings, clusters: two_way(ratings, clusters).consistency,
    ],
)
def test_each_replicate_is_the_statistic_without_that_cluster(statistic):
    ratings, labels = rated(0, 3).astype(float), np.arange(40) ** 2 % 7
    without = [ratings[labels != label] for label in np.unique(labels)]
    expected = [statistic(rest, Clusters.single(len(rest)))[0] for rest in [ratings, *without]]
    assert statistic(ratings, Clusters.of(labels)).tolist() == pytest.approx(expected)


def test_the_margin_of_a_mean_is_that_of_the_other_jackknife():
    values, labels = np.random.default_rng(0).random(40), np.arange(40) ** 2 % 11
    clusters, other = Clusters.of(labels), jackknife(values, labels)
    margin = clusters.margin(clusters.sums(values) / clusters.sums())
    assert margin == pytest.approx(other.t * other.variance**0.5)


def test_many_clusters_are_grouped_with_little_change():
    values = np.random.default_rng(0).normal(size=20_000)
    clusters = Clusters.of(np.arange(len(values)))
    assert clusters.count == MAX_CLUSTERS
    margin = clusters.margin(clusters.sums(values) / clusters.sums())
    assert margin == pytest.approx(1.96 / len(values) ** 0.5, rel=0.1)


def test_a_mean_leaves_out_undefined_statistics():
    statistics = np.array([[0.2, 0.4, np.nan], [0.6, np.nan, np.nan], [np.nan] * 3])
    np.testing.assert_allclose(mean_of(statistics), [0.4, 0.5, np.nan])
    assert mean_of(statistics[2:]) is None
