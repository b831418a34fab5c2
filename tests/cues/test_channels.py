import numpy as np
import pytest
from scipy.signal import fftconvolve
from support.recorded import RATE, Call, gain

from thinslice.building.dyads.detection import Detector
from thinslice.cues import channels
from thinslice.cues.setups import UnmeasurableError


@pytest.fixture(scope="module")
def call(real):
    return Call.read(real / "speech")


def noise(like, decibels):
    return gain(decibels) * np.random.default_rng(0).standard_normal(like.shape)


def in_a_room(sound, seed):
    echoes = np.random.default_rng(seed).standard_normal(RATE // 2)
    return fftconvolve(sound, echoes * np.geomspace(0.03, 3e-5, len(echoes)))[: len(sound)]


MIXES = {
    "twice": lambda mix: [mix, mix],
    "inverted and quieter": lambda mix: [mix, -0.3 * mix],
    "with noise on one": lambda mix: [mix, mix + noise(mix, -40)],
    "delayed on one": lambda mix: [mix, np.roll(mix, RATE // 4)],
    "at two places in a room": lambda mix: [in_a_room(mix, 1), in_a_room(mix, 2)],
}


@pytest.mark.parametrize("kind", MIXES)
def test_one_mix_on_two_channels_is_refused(call, kind):
    with pytest.raises(UnmeasurableError, match="same voices"):
        channels.require_two_sounds(MIXES[kind](call.mix))


def test_a_partner_only_3_db_down_is_refused(call):
    with pytest.raises(UnmeasurableError, match="same voices"):
        channels.require_two_sounds(call.microphones(3))


def test_a_mix_beside_one_voice_is_refused(call):
    sounds = [call.microphones(40)[0], call.mix]
    with pytest.raises(UnmeasurableError, match="partner is about as loud"):
        channels.require_a_voice_each(sounds, call.spans)


def test_a_mix_beside_noise_is_refused(call):
    sounds = [call.mix, noise(call.mix, -50).astype("f")]
    detected = Detector("", None).spans(channels.levelled(sounds))
    with pytest.raises(UnmeasurableError, match="only one channel"):
        channels.require_a_voice_each(sounds, detected)


@pytest.mark.parametrize(
    ("bleed", "second_gain", "noise_level"), [(9, 0, -90), (20, -30, -120), (60, 0, -45)]
)
def test_a_voice_each_is_found_despite_bleed_gain_or_noise(call, bleed, second_gain, noise_level):
    sounds = call.microphones(bleed) * [[1], [gain(second_gain)]]
    sounds = (sounds + noise(sounds, noise_level)).astype("f")
    channels.require_two_sounds(sounds)
    detected = Detector("", None).spans(channels.levelled(sounds))
    channels.require_a_voice_each(sounds, detected)
    for heard, reference in zip(detected, call.spans, strict=True):
        assert np.mean(channels.mask_of(heard, 1500) == channels.mask_of(reference, 1500)) > 0.97


@pytest.mark.parametrize("known", [(0, 1), (0,), (1,)])
def test_known_turns_tell_whose_channel_is_whose(call, known):
    spans = [call.spans[person] if person in known else [] for person in (0, 1)]
    assert channels.channel_order(call.microphones(), spans) == [0, 1]
    assert channels.channel_order(call.microphones()[::-1], spans) == [1, 0]
    assert channels.channel_order([call.mix, call.mix], spans) is None
