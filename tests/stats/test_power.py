"""Spearman–Brown turned round, variance components, and the power of a design."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinslice.stats.intraclass import two_way
from thinslice.stats.power import Contrast, Design, Variation, raters_needed, variance_components
from thinslice.stats.replicates import Clusters


def variation(**shares):
    usual = {"clips": 0.15, "recordings": 0, "raters": 0.02, "correlation": 0.5}
    return Variation(**{"clips_per_recording": 1} | usual | shares)


def test_raters_needed_is_exact_at_every_boundary():
    hundredths = [Fraction(number, 100) for number in range(1, 100)]
    for single in hundredths:
        for target in hundredths:
            exact = math.ceil(target * (1 - single) / (single * (1 - target)))
            assert raters_needed(float(single), float(target)) == exact


@pytest.mark.parametrize(
    ("single", "raters"), [(1, 1), (0.499999, 5), (0, None), (1e-16, None), (-0.3, None)]
)
def test_raters_needed_at_the_ends(single, raters):
    assert raters_needed(single, 0.8) == raters


@given(st.integers(0, 1000), st.integers(3, 9), st.integers(2, 6))
def test_components_of_a_full_table_give_icc_2(seed, clips, raters):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(clips, 1)) + rng.normal(size=raters) + rng.normal(size=(clips, raters))
    of_clips, of_raters = variance_components(table.ravel(), np.indices(table.shape).reshape(2, -1))
    residuals = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
    error = (residuals**2).sum() / ((clips - 1) * (raters - 1))
    icc = two_way(table, Clusters.single(clips)).agreement[0]
    assert of_clips / (of_clips + of_raters + error) == pytest.approx(icc)


def test_components_are_unbiased_with_gaps_and_nesting():
    rng = np.random.default_rng(0)
    clips, raters = np.nonzero(rng.random((60, 20)) < 0.4)
    groupings, spreads = [clips // 3, clips, raters], [1, 2, 0.5]
    estimates = []
    for _ in range(200):
        effects = [
            rng.normal(0, sd, 60)[group] for group, sd in zip(groupings, spreads, strict=True)
        ]
        estimates.append(variance_components(sum(effects) + rng.normal(size=len(clips)), groupings))
    assert np.mean(estimates, 0) == pytest.approx(np.square(spreads), rel=0.15)


def test_unrelated_answers_need_the_textbook_number():
    # Two proportions, 0.6 and 0.5, take 385 a group for a power of 0.8, by the normal formula.
    contrast = Contrast("groups", 0.6, 0.5, variation(clips=0, raters=0))
    assert contrast.power(Design(385, 1, 1)) == pytest.approx(0.8, abs=0.003)


@given(
    st.sampled_from(["groups", "chance", "model"]),
    st.floats(0.03, 0.3),
    st.floats(0, 0.5),
    st.sampled_from([1, 2.5, 6]),
)
def test_a_design_is_the_smallest_that_reaches_the_power(comparison, gap, of_clips, together):
    shares = variation(clips=of_clips, recordings=of_clips / 2, clips_per_recording=together)
    contrast = Contrast(comparison, 0.7, 0.7 - gap, shares)
    fewest = contrast.fewest_clips(0.8)
    assert contrast.design_with(fewest - 1, 32, 0.8) is None
    design = contrast.design_with(2 * fewest, 32, 0.8)
    assert contrast.power(design) >= 0.8
    smaller = design._replace(ratings_per_clip=design.ratings_per_clip - 1)
    assert smaller.raters < 10 or contrast.power(smaller) < 0.8


def test_shares_moved_to_another_accuracy_are_those_of_simulated_answers():
    rng = np.random.default_rng(0)
    two_raters = rng.normal(size=400_000) + rng.normal(size=(2, 400_000))

    def share_at(accuracy):
        return np.corrcoef(two_raters < np.quantile(two_raters, accuracy))[0, 1]

    near_ceiling = variation(clips=share_at(0.92), raters=0)
    moved = near_ceiling.moved(0.92, 0.55)
    assert moved.clips == pytest.approx(share_at(0.55), abs=0.01)
    assert moved.clips > 1.3 * near_ceiling.clips
    assert (moved.raters, moved.recordings) == (0, 0)
