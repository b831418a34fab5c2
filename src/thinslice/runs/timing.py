"""How long a run will take on this machine, from really doing a little of it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from thinslice.core.console import log
from thinslice.core.errors import MediaError
from thinslice.media.worker import MediaWorkers
from thinslice.models.answers import answers_to
from thinslice.runs.asking import read_task
from thinslice.runs.job import Job
from thinslice.runs.planning import Task

TIMED_CLIPS = 4
ENOUGH_SECONDS = 20
"""No further clip is begun once this much has been timed, not counting the first clip."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Timing:
    """How long a run would take, and what that is reckoned from."""

    seconds: float
    """For all that is left to ask, with loading the model."""
    loading_seconds: float
    """For loading the model, and for what only its first clip costs."""
    seconds_per_clip: float
    """For one clip with all of its questions."""
    timed_clips: int
    """How many clips that is the mean of."""


def time_tasks(job: Job, tasks: Sequence[Task], workers: MediaWorkers) -> Timing | None:
    """Load the model and have it answer a few clips, from all over the run. Nothing is kept.

    Gives `None`, with a warning, if none of them could be answered.
    """
    count = min(TIMED_CLIPS, len(tasks))
    tried = [tasks[len(tasks) * (2 * place + 1) // (2 * count)] for place in range(count)]
    log.info(f"Timing {job.model.name} on up to {count} clips.")
    started = time.perf_counter()
    job.model.prepare(job.condition.inputs)
    loading = time.perf_counter() - started
    times: list[float] = []
    with job.model.without_caches():
        for task in tried:
            if sum(times[1:]) >= ENOUGH_SECONDS:
                break
            if (seconds := _timed(job, task, workers)) is not None:
                times.append(seconds)
    if not times:
        return None
    steady = times[1:] or times  # The first also starts the decoder and checks the fast path.
    per_clip = sum(steady) / len(steady)
    loading += max(0.0, times[0] - per_clip)
    return Timing(
        seconds=loading + per_clip * len(tasks),
        loading_seconds=loading,
        seconds_per_clip=per_clip,
        timed_clips=len(steady),
    )


def _timed(job: Job, task: Task, workers: MediaWorkers) -> float | None:
    """The seconds that one clip adds to a run; `None` if it fails."""
    started = time.perf_counter()
    shown = read_task(task, job.condition, workers)
    decoded = time.perf_counter()
    if isinstance(shown, MediaError):
        errors = [str(shown)]
    else:
        answers = list(answers_to(job.model, shown, task.prompts))
        errors = [str(answer.error) for answer in answers if not answer.status.is_final]
    if errors:
        log.warning(f"{task.clip.id} could not be timed: {errors[0]}")
        return None
    # A run decodes the next clip while the model answers this one.
    return max(decoded - started, time.perf_counter() - decoded)
