"""Check a design by running it many times on simulated raters.

An answer is right where the sum of a clip's difficulty, a rater's weakness and luck, all normal,
falls under a threshold. Each simulated study draws new clips and new raters.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtri, stdtrit

from thinslice.stats.intervals import Codes, Floats
from thinslice.stats.power import Contrast, Design, latent_correlation

SEED = 0
MOST_STUDIES = 2_000
FEWEST_STUDIES = 200
ANSWERS_IN_ALL = 20_000_000
"""Large designs get fewer studies, so that the check takes seconds."""
ANSWERS_AT_ONCE = 500_000


class Simulated(NamedTuple):
    """How often the test found a difference."""

    studies: int
    """How many studies were simulated, with the difference and again without it."""
    power: float
    """The share that found it where it was real."""
    false_alarms: float
    """The share that found one where there was none."""


def simulate(contrast: Contrast, design: Design) -> Simulated | None:
    """Run the design again and again, from a fixed seed; `None` if it is too large for that."""
    answers = contrast.groups * design.answers
    studies = min(MOST_STUDIES, ANSWERS_IN_ALL // answers)
    if studies < FEWEST_STUDIES:
        return None
    simulator = _Simulator(contrast, design)
    found = false_alarms = 0
    for batch in np.array_split(range(studies), math.ceil(studies * answers / ANSWERS_AT_ONCE)):
        first, second = simulator.draw(len(batch))
        found += simulator.count_findings(first, second, contrast.accuracy)
        false_alarms += simulator.count_findings(first, second, contrast.other)
    return Simulated(studies, found / studies, false_alarms / studies)


def _summing(groups: Codes) -> csr_array:
    """The matrix that sums rows by their group."""
    groups = np.unique(groups, return_inverse=True)[1]
    return csr_array((np.ones(len(groups)), (groups, np.arange(len(groups)))))


def _variance(sums: Floats) -> Floats:
    """Each study's variance, from clusters × studies of how far the clusters move its result."""
    return np.asarray((sums**2).sum(0) * len(sums) / (len(sums) - 1))


class _Simulator:
    """Draws and tests studies of one design. Its arrays are trials × studies."""

    def __init__(self, contrast: Contrast, design: Design) -> None:
        self._contrast, self._design = contrast, design
        self._rng = np.random.default_rng(SEED)
        # The least rated clips go out first, so all are dealt before any is dealt again.
        deals = [self._rng.permutation(design.clips) for _ in range(design.ratings_per_clip + 1)]
        self._clips = np.concatenate(deals)[: design.answers]
        self._raters = np.arange(design.answers) // design.block_size
        self._recording_count = contrast.variation.recordings_for(design.clips)
        self._recording_of_clip = np.arange(design.clips) % self._recording_count

        recordings = self._recording_of_clip[self._clips]
        self._by_recording, self._by_rater = _summing(recordings), _summing(self._raters)
        self._by_meeting = _summing(self._raters * self._recording_count + recordings)
        self._clips_by_recording = _summing(self._recording_of_clip)

        shares, accuracy = contrast.variation, (contrast.accuracy + contrast.other) / 2
        self._of_clips = latent_correlation(shares.clips, accuracy)
        self._of_recordings = latent_correlation(shares.recordings, accuracy)
        self._of_raters = min(latent_correlation(shares.raters, accuracy), 1 - self._of_clips)
        in_common = latent_correlation(shares.correlation * shares.clips, accuracy)
        self._correlation = in_common / self._of_clips if self._of_clips else 0.0

    def draw(self, studies: int) -> tuple[Floats, Floats | None]:
        """The normal values behind the raters' answers, and the other side's unless chance."""
        difficulty = self._difficulty(studies)
        first = self._of_group(difficulty)
        if self._contrast.comparison == "chance":
            return first, None
        difficulty = self._correlation * difficulty
        difficulty += math.sqrt(max(0, 1 - self._correlation**2)) * self._difficulty(studies)
        if self._contrast.comparison == "groups":
            return first, self._of_group(difficulty)
        return first, difficulty + self._normal(1 - self._of_clips, len(difficulty), studies)

    def count_findings(self, first: Floats, second: Floats | None, accuracy: float) -> int:
        """How many of the studies find a difference, if the raters' true accuracy is this.

        The error is clustered by rater and by recording, as `stats.intervals.crossed` does it.
        """
        contrast = self._contrast
        difference, moves = _mean_and_moves(first < ndtri(accuracy))
        by_recording = self._by_recording @ moves
        of_raters = _variance(self._by_rater @ moves)
        of_meetings = _variance(self._by_meeting @ moves)
        if second is None:
            difference -= contrast.other
        else:
            mean, moves = _mean_and_moves(second < ndtri(contrast.other))
            difference -= mean
            if contrast.comparison == "model":
                by_recording -= self._clips_by_recording @ moves
            else:
                by_recording -= self._by_recording @ moves
                of_raters += _variance(self._by_rater @ moves)
                of_meetings += _variance(self._by_meeting @ moves)
        of_recordings = _variance(by_recording)
        variance = np.max([of_recordings, of_raters, of_recordings + of_raters - of_meetings], 0)
        critical = stdtrit(contrast.degrees_of_freedom(self._design), 0.975)
        return int(np.sum(np.abs(difference) > critical * np.sqrt(variance)))

    def _difficulty(self, studies: int) -> Floats:
        shared = self._normal(self._of_recordings, self._recording_count, studies)
        apart = self._normal(self._of_clips - self._of_recordings, self._design.clips, studies)
        return shared[self._recording_of_clip] + apart

    def _of_group(self, difficulty: Floats) -> Floats:
        studies = difficulty.shape[1]
        weakness = self._normal(self._of_raters, self._design.raters, studies)
        luck = self._normal(1 - self._of_clips - self._of_raters, self._design.answers, studies)
        return difficulty[self._clips] + weakness[self._raters] + luck

    def _normal(self, variance: float, rows: int, studies: int) -> Floats:
        return self._rng.normal(0, math.sqrt(max(0, variance)), (rows, studies))


def _mean_and_moves(is_right: np.ndarray) -> tuple[Floats, Floats]:
    """Each study's accuracy, and how far each answer moves it."""
    accuracy = is_right.mean(0)
    return accuracy, (is_right - accuracy) / len(is_right)
