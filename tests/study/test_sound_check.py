import random
from fractions import Fraction

import pytest

from thinslice.study import sound_check

PLANS = list(sound_check.plans(random.Random(0)))
FIRST_RELEASE = [{"right": 2, "try": attempt} for attempt in range(3)]


def chance_of_passing(plans, chance_right, place=0):
    """Exactly, over every sequence of right and wrong answers."""
    if place >= len(plans):
        assert place == len(plans)  # No step after the check is skipped.
        return 1
    total = 0
    for is_right, chance in ((True, chance_right), (False, 1 - chance_right)):
        if ahead := sound_check.steps_ahead(plans[place], is_right):
            total += chance * chance_of_passing(plans, chance_right, place + ahead)
    return total


def test_under_one_guesser_in_twenty_passes():
    passing = chance_of_passing(PLANS, Fraction(1, len(sound_check.view(PLANS[0])["options"])))
    assert passing == 1 - Fraction(124, 125) ** 3 < 0.05


def test_a_listener_who_slips_once_in_ten_nearly_always_passes():
    assert chance_of_passing(PLANS, 0.9) == pytest.approx(0.98, abs=0.001)


def test_no_count_foretells_another():
    rng = random.Random(0)
    tries = {tuple(plan["right"] for plan in sound_check.plans(rng))[:3] for _ in range(2000)}
    assert len(tries) == 125


def test_steps_of_the_first_release_keep_their_course():
    assert chance_of_passing(FIRST_RELEASE, Fraction(1, 5)) == 1 - Fraction(4, 5) ** 3
    screens = [sound_check.view(plan) for plan in FIRST_RELEASE]
    assert {(screen["heading"], screen["replay"]) for screen in screens} == {("Sound check", True)}
