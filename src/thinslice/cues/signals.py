"""The cues of sound and motion, for one stretch of each recorded conversation."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from thinslice.analysis.cues.catalogue import SIGNAL_CUES, Needs
from thinslice.core.console import progress
from thinslice.core.errors import MediaError
from thinslice.core.threads import ahead
from thinslice.cues.listening import Recorded
from thinslice.cues.movement import Motion, movement_cues
from thinslice.cues.records import Conversation, Measured, Stretch
from thinslice.cues.setups import Camera, reason_of
from thinslice.cues.voices import voice_cues
from thinslice.media.motion import STEPS_A_SECOND, motion_energy
from thinslice.media.worker import MediaWorkers

SOUND_CUES = [cue.name for cue in SIGNAL_CUES if cue.needs is Needs.SOUND]
VIDEO_CUES = [cue.name for cue in SIGNAL_CUES if cue.needs is Needs.VIDEO]
# Each call to a worker has a deadline, which a long video would miss if it were read in one.
STEPS_AT_ONCE = 60 * STEPS_A_SECOND
MOST_VIDEOS_AT_ONCE = 8


def measure_signals(
    conversations: Sequence[Conversation], stretches: Mapping[str, Stretch], *, seed: int = 0
) -> dict[str, Measured]:
    """The cues of each recorded dyad in its stretch, by its id. `seed` shuffles the pairs."""
    cues = {}
    filmed = []
    for dyad in conversations:
        if not isinstance(dyad, Recorded):
            continue
        stretch = stretches.get(dyad.id)
        if dyad.voices and stretch:
            cues[dyad.id] = voice_cues(dyad.voices, stretch)
        else:
            cues[dyad.id] = Measured.blank(SOUND_CUES, dyad.no_voices)
        if dyad.cameras and stretch:
            filmed.append(dyad)
        else:
            cues[dyad.id] |= Measured.blank(VIDEO_CUES, dyad.no_video)
    for name, measured in _video_cues(filmed, stretches, seed).items():
        cues[name] |= measured
    return cues


def _video_cues(
    filmed: Sequence[Recorded], stretches: Mapping[str, Stretch], seed: int
) -> dict[str, Measured]:
    if not filmed:
        return {}

    def watch(dyad: Recorded) -> Motion | MediaError:
        try:
            return _motion(workers, dyad.cameras, stretches[dyad.id])
        except MediaError as error:
            return error

    motions, unreadable = {}, {}
    at_once = min(os.cpu_count() or 1, MOST_VIDEOS_AT_ONCE)
    with MediaWorkers() as workers, progress("Motion", len(filmed)) as advance:
        for dyad, motion in ahead(filmed, watch, at_once):
            if isinstance(motion, MediaError):
                unreadable[dyad.id] = Measured.blank(VIDEO_CUES, reason_of(motion))
            else:
                motions[dyad.id] = motion
            advance(1)
    return movement_cues(motions, seed) | unreadable


def _motion(workers: MediaWorkers, cameras: Sequence[Camera], stretch: Stretch) -> Motion:
    """Both people's motion, from a camera each or from the halves of one."""
    steps = max(1, int(round(stretch.seconds * STEPS_A_SECOND, 3)))
    panels = 2 // len(cameras)
    people = []
    for path, rotation in cameras:
        pieces = []
        for first in range(0, steps, STEPS_AT_ONCE):
            start = stretch.start + first / STEPS_A_SECOND
            count = min(STEPS_AT_ONCE, steps - first)
            pieces.append(workers.call(path, motion_energy, path, rotation, start, count, panels))
        people.append(np.hstack(pieces))
    return np.vstack(people)
