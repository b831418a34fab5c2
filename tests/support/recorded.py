"""Recordings of two people whose turns, pitch and movement are known."""

from typing import NamedTuple

import numpy as np
import soundfile

from thinslice.media.encoding import write_video

RATE = 16_000


def gain(decibels):
    return 10 ** (decibels / 20)


def within(spans, times):
    return sum((start <= times) & (times < end) for start, end in spans) > 0


class Call(NamedTuple):
    """The real call in speech/, and each speaker's turns in its RTTM file."""

    mix: np.ndarray
    spans: list

    @classmethod
    def read(cls, folder):
        mix, _ = soundfile.read(folder / "sample.wav", dtype="float32")
        spans = [[], []]
        for cells in map(str.split, (folder / "sample.rttm").read_text().splitlines()):
            start = float(cells[3])
            spans[int(cells[7][-1])].append((start, start + float(cells[4])))
        return cls(mix, spans)

    def microphones(self, bleed_decibels=20):
        """A channel for each speaker, on which the mix is turned down outside their turns."""
        times = np.arange(len(self.mix)) / RATE
        gains = [np.where(within(spans, times), 1, gain(-bleed_decibels)) for spans in self.spans]
        return (self.mix * np.array(gains)).astype("f")


def write_sound(path, channels):
    soundfile.write(path, np.array(channels).T, RATE, "FLOAT")
    return path


def wander(seed):
    """A place from 0 to 1 at each time, which rests and moves by turns."""
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.3, 1.2, 400)) - 10
    places = np.repeat(rng.uniform(0, 1, 200), 2)
    return lambda seconds: np.interp(seconds, times, places)


def later(place, lag):
    return lambda seconds: place(seconds - lag)


def film(path, *places, fps=10, seconds=20, sound=None):
    """A panel for each of `places`, side by side, with a bright bar that slides to it."""
    columns = np.arange(64)

    def panel(place):
        brightness = 40 + 200 * np.clip(10 - abs(columns - 10 - 44 * place), 0, 1)
        return np.broadcast_to(brightness.astype(np.uint8)[None, :, None], (96, 64, 3))

    times = np.arange(round(seconds * fps)) / fps
    pictures = (np.hstack([panel(place(time)) for place in places]) for time in times)
    write_video(path, pictures, fps, sound)
    return path
