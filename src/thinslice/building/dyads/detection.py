"""Voice activity and words, for recordings that came without them."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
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
# This far below the usual level of talk, both microphones hear only noise.
PAUSE_DECIBELS = 20


class Detector:
    """Silero's voice detector and Whisper, each loaded only when it is needed."""

    def __init__(self, transcriber: str, language: str | None) -> None:
        self._transcriber = transcriber
        self._language = language

    @functools.cached_property
    def _whisper(self) -> "Whisper":
        from thinslice.models.hf.speech import Whisper

        return Whisper(self._transcriber.removeprefix("hf:"), self._language, "auto", "auto")

    def spans(self, sounds: Sequence[Samples]) -> list[list[Span]]:
        """When each of two people speaks, from the sound of their microphones."""
        require_extra("build", "A recording without a transcript", "torch", "silero_vad")
        from thinslice.models.hf.speech import speech_spans

        return without_bleed(sounds, [speech_spans(sound) for sound in sounds])

    def words(self, sound: Samples, start: float, end: float) -> Words:
        """Transcribe these seconds of the sound, as one utterance."""
        require_extra("build", "A recording without a transcript", "torch", "silero_vad")
        piece = sound[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]
        return Words(start, end, self._whisper.transcribe(piece))


def without_bleed(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> list[list[Span]]:
    """Each microphone's spans, less those in which it only hears the partner.

    The partner may be as little as 9 dB down, and a detector fires on that. The difference in level
    has two modes, one for each speaker, whatever the microphones' gains.
    """
    levels = decibels(sounds)  # [microphone, frame]
    heard = np.zeros(levels.shape, bool)
    for speaker, speaker_spans in enumerate(spans):
        for start, end in speaker_spans:
            heard[speaker, round(start * FRAMES_A_SECOND) : round(end * FRAMES_A_SECOND)] = True
    if not heard.any():
        return [[], []]
    is_talk = heard.any(0)
    lead = levels[0] - levels[1]
    low, high = np.percentile(lead[is_talk], [5, 95])
    if high - low < TWO_VOICES_DECIBELS:
        quieter = 1 if low + high > 0 else 0
        heard[quieter] = False
    else:
        louder_level = levels.max(0)
        is_loud = louder_level > np.median(louder_level[is_talk]) - PAUSE_DECIBELS
        share = (lead - low) / (high - low)  # 1 where only the first speaks, 0 for the second.
        heard[0] &= is_loud & (share > OWN_SHARE)
        heard[1] &= is_loud & (share < 1 - OWN_SHARE)
    return [_spans_of(frames) for frames in heard]


def decibels(sounds: Sequence[Samples]) -> NDArray[np.floating]:
    """Each sound's smoothed level, frame by frame, for as long as the shortest lasts."""
    step = SAMPLE_RATE // FRAMES_A_SECOND
    count = min(map(len, sounds)) // step
    framed = [sound[: count * step].reshape(count, step) for sound in sounds]
    power = np.array([(frames**2).mean(1) for frames in framed])
    smoothed = uniform_filter1d(power, SMOOTHING_FRAMES).clip(1e-10)
    levels: NDArray[np.floating] = 10 * np.log10(smoothed)
    return levels


def _spans_of(frames: NDArray[np.bool_]) -> list[Span]:
    """The runs of true frames in seconds, without the briefest runs and gaps."""
    edges = np.flatnonzero(np.diff(frames, prepend=False, append=False)) / FRAMES_A_SECOND
    runs = edges.reshape(-1, 2).tolist()
    long_runs = [(start, end) for start, end in runs if end - start >= SHORTEST_SECONDS]
    return joined(long_runs, SHORTEST_SECONDS)
