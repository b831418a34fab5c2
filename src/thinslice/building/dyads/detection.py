"""Voice activity and words, for recordings that came without them."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import uniform_filter1d

from thinslice.building.dyads.speech_files import Span, Words
from thinslice.building.dyads.turns import joined
from thinslice.core.errors import require_extra
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.sound import Samples

if TYPE_CHECKING:
    from thinslice.models.hf.speech import Whisper

FRAMES_A_SECOND = 50
SMOOTHING_FRAMES = 7
SHORTEST_SECONDS = 0.2
# Below this range of differences between the microphones, only one person is speaking.
TWO_VOICES_DECIBELS = 6
# How far above pure bleed a microphone must be, on the way to its own voice alone.
OWN_SHARE = 0.35


class Detector:
    def __init__(self, transcriber: str, language: str | None) -> None:
        self._transcriber, self._language = transcriber, language

    @functools.cached_property
    def _whisper(self) -> "Whisper":
        from thinslice.models.hf.speech import Whisper

        return Whisper(self._transcriber.removeprefix("hf:"), self._language, "auto", "auto")

    def spans(self, sounds: Sequence[Samples]) -> list[list[Span]]:
        require_extra("build", "A recording without a transcript", "torch", "silero_vad")
        from thinslice.models.hf.speech import speech_spans

        return without_bleed(sounds, [speech_spans(sound) for sound in sounds])

    def words(self, sound: Samples, start: float, end: float) -> Words:
        require_extra("build", "A recording without a transcript", "torch", "silero_vad")
        piece = sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        return Words(start, end, self._whisper.transcribe(piece))


def without_bleed(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """Each microphone also hears the partner, as little as 9 dB down, and a detector fires on that.

    The difference in level has two modes, one for each speaker, whatever the microphones' gains.
    """
    step = SAMPLE_RATE // FRAMES_A_SECOND
    count = min(map(len, sounds)) // step
    power = np.array([(s[: count * step].reshape(count, step) ** 2).mean(1) for s in sounds])
    levels = 10 * np.log10(uniform_filter1d(power, SMOOTHING_FRAMES).clip(1e-10))
    heard = np.zeros((2, count), bool)
    for row, own in zip(heard, spans, strict=True):
        for start, end in own:
            row[round(start * FRAMES_A_SECOND) : round(end * FRAMES_A_SECOND)] = True
    if not heard.any():
        return [[], []]
    lead, talk = levels[0] - levels[1], heard.any(0)
    low, high = np.percentile(lead[talk], [5, 95])
    if high - low < TWO_VOICES_DECIBELS:
        heard[int(low + high > 0)] = False
    else:
        # In a pause both hear only noise, which belongs to neither.
        is_loud = levels.max(0) > np.median(levels.max(0)[talk]) - 20
        share = (lead - low) / (high - low)
        heard &= np.array([share > OWN_SHARE, share < 1 - OWN_SHARE]) & is_loud
    return [_runs(row) for row in heard]


def _runs(frames: np.ndarray) -> list[Span]:
    edges = np.flatnonzero(np.diff(frames, prepend=False, append=False)) / FRAMES_A_SECOND
    runs = [(a, b) for a, b in edges.reshape(-1, 2).tolist() if b - a >= SHORTEST_SECONDS]
    return joined(runs, SHORTEST_SECONDS)
