import numpy as np
import pytest
from support.recorded import RATE, Call, gain

from thinslice.cues.records import Stretch
from thinslice.cues.voices import trace_voices, voice_cues
from thinslice.media.pitch import pitch_contour

SPANS = [[(start, start + 0.9) for start in range(first, 8, 2)] for first in (0, 1)]
TIMES = np.arange(8 * RATE) / RATE
WHOLE = Stretch(0, 8)


def tone(semitones=0.0, decibels=0.0):
    """A voice of 200 Hz, moved by these amounts at each time."""
    phase = 2 * np.pi * np.cumsum(200 * 2 ** (semitones / 12) + 0 * TIMES) / RATE
    return (0.05 * gain(decibels) * (np.sin(phase) + np.sin(2 * phase) / 2)).astype("f")


def by_turn(*values):
    return np.repeat(values, 2 * RATE)


def cues_of(first, second, stretch=WHOLE):
    return voice_cues(trace_voices([first, second], SPANS), stretch)


@pytest.mark.parametrize("semitones", [-17, -0.1, 3.33, 17])
def test_pitch_is_found_between_whole_lags_and_up_to_a_childs(semitones):
    hertz = pitch_contour(tone(semitones), 600)
    assert len(hertz) == 398
    assert hertz == pytest.approx(200 * 2 ** (semitones / 12), rel=0.002)


def test_a_range_is_the_middle_80_percent_of_a_glide():
    glide = TIMES % 1 / 0.9
    values = cues_of(tone(5 * glide, 10 * glide), tone(2.5 * glide, 2.5 * glide)).values
    assert values["pitch_range"] == pytest.approx(3, abs=0.1)
    assert values["pitch_range_difference"] == pytest.approx(2, abs=0.1)
    assert values["loudness_range"] == pytest.approx(5, abs=0.2)
    assert values["loudness_range_difference"] == pytest.approx(6, abs=0.2)


def test_voices_that_come_nearer_converge_and_those_that_part_do_not():
    values = cues_of(tone(by_turn(6, 6, 2, 2), by_turn(1, 1, 4, 4)), tone()).values
    assert values["pitch_convergence"] == pytest.approx(4, abs=0.05)
    assert values["loudness_convergence"] == pytest.approx(-3, abs=0.1)


def test_matching_says_whether_a_turn_follows_the_one_before():
    steps = by_turn(0, 1, 2, 3)
    values = cues_of(tone(steps, steps), tone(steps - 8, -steps)).values
    assert values["pitch_matching"] > 0.85
    assert values["loudness_matching"] < -0.85


def test_a_slice_without_the_second_voice_is_blank():
    measured = cues_of(tone(), tone(), Stretch(0, 1))
    assert not measured.values
    assert len(measured.reasons) == 8


def test_a_voice_that_never_changes_matches_nothing():
    assert "same pitch" in cues_of(tone(), tone(by_turn(0, 1, 2, 3))).reasons["pitch_matching"]


def test_the_real_voices_have_the_pitch_that_praat_finds(real):
    """Praat gives medians of 191.6 and 189.2 Hz in these turns, and ranges of 8.9 and 7.2."""
    call = Call.read(real / "speech")
    voices = trace_voices([call.mix], call.spans)
    assert 2 ** (np.nanmedian(voices.pitch, 1) / 12) == pytest.approx([191.6, 189.2], rel=0.03)
    assert voice_cues(voices, Stretch(0, 30)).values["pitch_range"] == pytest.approx(8.05, abs=0.6)


def test_only_convergence_of_loudness_depends_on_a_microphones_gain(real):
    call = Call.read(real / "speech")
    first, second = call.microphones()
    usual = voice_cues(trace_voices([first, second], call.spans), Stretch(0, 30)).values
    other = voice_cues(trace_voices([second / 4, first], call.spans[::-1]), Stretch(0, 30)).values
    changed = [name for name in usual if usual[name] != pytest.approx(other[name], abs=1e-4)]
    assert (len(usual), changed) == (8, ["loudness_convergence"])
