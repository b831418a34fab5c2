import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.recorded import film, later, wander

from thinslice.cues.movement import movement_cues
from thinslice.media.motion import motion_energy


def cues_of(path, seconds=20, rotation=0):
    motion = motion_energy(path, rotation, 0, 10 * seconds, 2)
    return movement_cues({"dyad": motion}, 0)["dyad"]


def speeds(*places, seconds=20):
    return np.abs(np.diff([place(np.arange(10 * seconds + 1) / 10) for place in places]))


@pytest.mark.parametrize(("fps", "lag"), [(10, 0), (25, 0.4), (15, -1.2), (6, 2.5)])
def test_a_known_lag_is_found_at_any_frame_rate(tmp_path, fps, lag):
    values = cues_of(film(tmp_path / "a.mp4", wander(1), later(wander(1), lag), fps=fps)).values
    assert values["motion_lag"] == pytest.approx(abs(lag), abs=0.11)
    assert values["motion_correlation"] > 0.8


@pytest.mark.parametrize("fps", [6, 25])
def test_an_uneven_frame_rate_does_not_make_people_move_together(tmp_path, fps):
    def swing(speed):
        return lambda seconds: abs(seconds * speed % 2 - 1)

    measured = cues_of(film(tmp_path / "a.mp4", swing(0.37), wander(2), fps=fps))
    assert measured.values["motion_correlation"] < 0.35


def test_someone_who_is_still_has_no_motion_and_no_synchrony(tmp_path):
    measured = cues_of(film(tmp_path / "a.mp4", wander(1), lambda _: 0.5, seconds=5), 5)
    assert measured.values["motion_energy"] > 0.01
    assert measured.values["motion_balance"] < 0.01
    assert measured.reasons["motion_synchrony"] == "one of the two does not move"


def test_a_video_read_in_pieces_gives_the_same_motion(tmp_path):
    path = film(tmp_path / "a.mp4", wander(1), wander(2), seconds=6)
    pieces = [motion_energy(path, 0, start, 30, 2) for start in (0, 3)]
    assert np.hstack(pieces) == pytest.approx(motion_energy(path, 0, 0, 60, 2))


def test_a_video_is_turned_before_it_is_halved(tmp_path):
    path = film(tmp_path / "a.mp4", wander(1), lambda _: 0.5, seconds=5)
    assert cues_of(path, 5, rotation=90).values["motion_balance"] > 0.95


def test_only_real_partners_beat_shuffled_pairs_whatever_the_lengths():
    motions = {
        f"apart{n}": speeds(wander(n), wander(50 + n), seconds=10 + 10 * (n % 4)) for n in range(24)
    }
    motions["together"] = speeds(wander(99), later(wander(99), 1))
    found = {name: m.values["motion_synchrony"] for name, m in movement_cues(motions, 0).items()}
    assert found.pop("together") > 0.5
    assert np.mean(list(found.values())) == pytest.approx(0, abs=0.05)


def test_movement_that_every_dyad_shares_is_not_synchrony():
    motions = dict.fromkeys("abc", speeds(wander(1), wander(1)))
    values = movement_cues(motions, 0)["a"].values
    assert (values["motion_correlation"], values["motion_synchrony"]) == pytest.approx((1, 0))


def test_one_dyad_has_a_correlation_and_no_shuffled_pairs():
    measured = movement_cues({"a": speeds(wander(1), wander(2))}, 0)["a"]
    assert "motion_correlation" in measured.values
    assert "second dyad" in measured.reasons["motion_synchrony"]


def test_a_slow_movement_keeps_its_whole_lag():
    def sway(seconds):
        return np.sin(0.4 * seconds)

    assert movement_cues({"a": speeds(sway, later(sway, 2.5))}, 0)["a"].values["motion_lag"] == 2.5


def test_a_moment_of_video_has_no_cues():
    assert not movement_cues({"a": np.ones((2, 3))}, 0)["a"].values


def test_the_seed_draws_the_shuffled_pairs():
    motions = {str(n): speeds(wander(n), wander(50 + n), seconds=5) for n in range(25)}
    assert movement_cues(motions, 1) == movement_cues(motions, 1) != movement_cues(motions, 2)


@given(st.integers(0, 1000), st.permutations("abc"), st.sets(st.sampled_from("abc")))
def test_neither_sides_nor_the_order_of_dyads_matter(seed, order, swapped):
    rng = np.random.default_rng(seed)
    motions = {name: rng.random((2, rng.integers(30, 80))) for name in "abc"}
    changed = {name: motions[name][::-1] if name in swapped else motions[name] for name in order}
    assert movement_cues(changed, 0)["a"].values == pytest.approx(
        movement_cues(motions, 0)["a"].values
    )
