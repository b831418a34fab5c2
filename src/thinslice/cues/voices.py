"""Each voice's pitch and loudness, their ranges, and how the two voices follow each other."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from thinslice.building.dyads.detection import FRAMES_A_SECOND
from thinslice.building.dyads.speech_files import Span
from thinslice.cues.channels import mask_of
from thinslice.cues.records import Measured, Stretch
from thinslice.media.pitch import HOP, WINDOW, pitch_contour
from thinslice.media.sound import Samples

HIGHEST_HZ = 600  # Children's voices go above the builder's limit.
# A frame this far from its voice's median has had its period doubled or halved by mistake.
STRAY_SEMITONES = 11
RANGE_PERCENTILES = (10, 90)
# The fewest voiced frames of one person for a range, in each half, and in one turn.
FRAMES_FOR_RANGE = 25
FRAMES_FOR_HALF = 15
FRAMES_FOR_TURN = 10
FEWEST_CHANGES = 4
# Turns that differ by less than this many semitones or decibels are alike, and cannot correlate.
LEAST_SPREAD = 0.01

Contour = NDArray[np.float64]
"""Person × frame. It is NaN unless that person alone speaks, with a pitch."""


@dataclass(frozen=True, slots=True)
class Voices:
    """Both people's voices, frame by frame, for the whole recording."""

    pitch: Contour
    """Semitones above 1 Hz."""
    loudness: Contour
    """Decibels below full scale, as recorded."""


def trace_voices(sounds: Sequence[Samples], spans: Sequence[Sequence[Span]]) -> Voices:
    """Follow each person's voice where the other is silent. `sounds` has each one's, or one mix."""
    contours = [12 * np.log2(pitch_contour(sound, HIGHEST_HZ)) for sound in sounds]
    frames = min(map(len, contours))
    speaks = [mask_of(person_spans, frames) for person_spans in spans]
    pitch, loudness = np.full((2, 2, frames), np.nan)
    for person in (0, 1):
        source = person % len(sounds)
        semitones = contours[source][:frames]
        voiced = np.flatnonzero(speaks[person] & ~speaks[1 - person] & ~np.isnan(semitones))
        if not len(voiced):
            continue
        voiced = voiced[np.abs(semitones[voiced] - np.median(semitones[voiced])) < STRAY_SEMITONES]
        pitch[person, voiced] = semitones[voiced]
        powers = [sounds[source][frame * HOP : frame * HOP + WINDOW].var() for frame in voiced]
        loudness[person, voiced] = 10 * np.log10(np.clip(powers, 1e-12, None))
    return Voices(pitch, loudness)


def voice_cues(voices: Voices, stretch: Stretch) -> Measured:
    """The cues of pitch and of loudness in one stretch."""
    frames = slice(round(stretch.start * FRAMES_A_SECOND), round(stretch.end * FRAMES_A_SECOND))
    measured = Measured()
    for name, whole in (("pitch", voices.pitch), ("loudness", voices.loudness)):
        contour = whole[:, frames]
        measured |= _ranges(name, contour) | _convergence(name, contour) | _matching(name, contour)
    return measured


def _voiced(contour: Contour, fewest: int) -> list[NDArray[np.float64]]:
    """Each person's values, or nothing if either has too few."""
    values = [row[~np.isnan(row)] for row in contour]
    return values if min(map(len, values)) >= fewest else []


def _ranges(name: str, contour: Contour) -> Measured:
    mean, difference = f"{name}_range", f"{name}_range_difference"
    voiced = _voiced(contour, FRAMES_FOR_RANGE)
    if not voiced:
        return Measured.blank([mean, difference], "one voice is heard alone for too short a time")
    first, second = (float(np.ptp(np.percentile(values, RANGE_PERCENTILES))) for values in voiced)
    return Measured({mean: (first + second) / 2, difference: abs(first - second)})


def _convergence(name: str, contour: Contour) -> Measured:
    """How much nearer the two medians are in the second half than in the first."""
    cue = f"{name}_convergence"
    distances = []
    for half in np.array_split(contour, 2, axis=1):
        voiced = _voiced(half, FRAMES_FOR_HALF)
        if not voiced:
            return Measured.blank([cue], "one voice is not heard alone in both halves")
        distances.append(abs(float(np.median(voiced[0]) - np.median(voiced[1]))))
    return Measured({cue: distances[0] - distances[1]})


def _matching(name: str, contour: Contour) -> Measured:
    """The correlation of the two people's turns on either side of each change of speaker."""
    cue = f"{name}_matching"
    changes = [sorted(pair) for pair in itertools.pairwise(_turn_medians(contour))]
    if len(changes) < FEWEST_CHANGES:
        return Measured.blank([cue], f"the voices alternate fewer than {FEWEST_CHANGES} times")
    medians = np.array(changes)[:, :, 1].T  # person, change
    if medians.std(axis=1).min() < LEAST_SPREAD:
        return Measured.blank([cue], f"one voice has the same {name} in every turn")
    return Measured({cue: float(np.corrcoef(medians)[0, 1])})


def _turn_medians(contour: Contour) -> list[tuple[int, float]]:
    """The speaker and the median of each turn. One too brief to measure does not end another's."""
    frames, people = np.nonzero(~np.isnan(contour.T))
    in_order = zip(people.tolist(), contour[people, frames].tolist(), strict=True)
    runs = (list(run) for _, run in itertools.groupby(in_order, itemgetter(0)))
    kept = itertools.chain.from_iterable(run for run in runs if len(run) >= FRAMES_FOR_TURN)
    return [
        (person, float(np.median([value for _, value in turn])))
        for person, turn in itertools.groupby(kept, itemgetter(0))
    ]
