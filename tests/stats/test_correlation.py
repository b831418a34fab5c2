import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr, rankdata, spearmanr

from thinslice.stats.correlation import rank_correlation
from thinslice.stats.dyadic import Pairs

seeds = st.integers(0, 10_000)


def strangers(dyads):
    return Pairs.of([()] * dyads)


def tied_values(seed, dyads=30):
    rng = np.random.default_rng(seed)
    first = rng.integers(0, 6, dyads).astype(float)
    return first, first + rng.integers(0, 9, dyads)


@given(seeds)
def test_it_is_spearmans_over_the_dyads_that_have_both_values(seed):
    first, second = tied_values(seed)
    first[:3], second[2:5] = np.nan, np.nan
    result = rank_correlation(first, second, strangers(30))
    assert result.r == pytest.approx(spearmanr(first[5:], second[5:]).statistic)
    assert result.dyads == 25
    assert -1 <= result.interval[0] < result.r < result.interval[1] <= 1


@given(seeds)
def test_within_groups_it_is_the_correlation_of_the_residual_ranks(seed):
    values, group = tied_values(seed), np.arange(30) < 12
    design = np.column_stack([group, ~group]).astype(float)
    ranks = rankdata(values, axis=1).T
    residuals = ranks - design @ np.linalg.lstsq(design, ranks)[0]
    result = rank_correlation(*values, strangers(30), group)
    assert result.r == pytest.approx(pearsonr(*residuals.T).statistic)


@given(seeds)
def test_reversing_a_value_mirrors_the_interval(seed):
    first, second = tied_values(seed)
    low, high = rank_correlation(first, second, strangers(30)).interval
    assert rank_correlation(-first, second, strangers(30)).interval == pytest.approx((-high, -low))


def test_a_value_that_never_varies_has_no_correlation():
    assert rank_correlation(np.arange(20.0), np.ones(20), strangers(20)).r is None


def test_a_value_that_is_the_group_has_no_correlation_within_it():
    group = np.arange(21) % 3 == 0
    assert rank_correlation(np.arange(21.0), group.astype(float), strangers(21), group).r is None


def test_seven_dyads_are_too_few():
    assert rank_correlation(np.arange(7.0), np.arange(7.0), strangers(7)).r is None


def test_a_correlation_that_rests_on_one_dyad_has_no_interval():
    result = rank_correlation(np.arange(20.0), (np.arange(20) == 19).astype(float), strangers(20))
    assert result.r > 0.3
    assert (result.interval, result.direction) == (None, 0)


def test_a_perfect_correlation_has_an_interval_with_width():
    result = rank_correlation(np.arange(12.0), -np.arange(12.0), strangers(12))
    assert result.interval[0] == pytest.approx(-1)
    assert -0.9 < result.interval[1] < 0
    assert result.direction == -1


def test_traits_of_people_who_recur_seldom_pass_for_a_correlation():
    rng = np.random.default_rng(0)
    people = np.array([rng.choice(30, 2, replace=False) for _ in range(150)])
    named, unnamed = Pairs.of(people.tolist()), strangers(150)
    alarms = np.zeros(2)
    for _ in range(200):
        first, second = rng.normal(size=(2, 30))[:, people].sum(2)
        alarms += [abs(rank_correlation(first, second, p).direction) for p in (named, unnamed)]
    assert alarms[0] / 200 < 0.09
    assert alarms[1] / 200 > 0.3
