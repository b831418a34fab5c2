"""Run a model on a benchmark, a clip at a time, into a folder that can be resumed."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.core.console import progress
from thinslice.core.errors import AccessError, StoppedError
from thinslice.core.records import Model, Status
from thinslice.core.threads import for_each
from thinslice.media.worker import MediaWorkers
from thinslice.runner.asking import Recorder, read_ahead
from thinslice.runner.consent import require_consent
from thinslice.runner.job import Job
from thinslice.runner.settings import Settings
from thinslice.store import RunWriter

__all__ = ["Outcome", "Settings", "run"]

MAX_READERS = 8


@dataclass(frozen=True, slots=True)
class Outcome:
    folder: Path
    kept: int
    """Answers that were already stored."""
    statuses: Mapping[Status, int]
    """Of the questions asked this time."""

    @property
    def is_complete(self) -> bool:
        return all(status.is_final for status in self.statuses)

    def __fspath__(self) -> str:
        return str(self.folder)


def run(
    benchmark: Benchmark,
    model: Model | str,
    out: str | PathLike[str] | None = None,
    settings: Settings | None = None,
) -> Outcome:
    """Ask every selected question that has no valid answer in `out` yet."""
    job = Job.of(benchmark, model, out, settings or Settings())
    if not job.settings.allow_upload:
        require_consent(benchmark, job.model, job.condition)
    backend, timeout = job.model, job.settings.decode_timeout
    with (
        RunWriter(job.folder, job.spec, benchmark.folder) as writer,
        MediaWorkers(timeout) as workers,
    ):
        plan = job.plan(writer.previous, workers)
        if any(map(job.can_show, plan.tasks)):
            backend.prepare(job.condition.inputs)
        writer.begin(benchmark.table, benchmark.unavailable, plan.questions)
        total = plan.kept + sum(len(task.prompts) for task in plan.tasks)
        readers = min(backend.clips_in_flight, os.cpu_count() or 1, MAX_READERS)
        with progress("Questions", total, plan.kept) as advance:
            recorder = Recorder(backend, writer, advance)
            clips = read_ahead(plan.tasks, job.condition, workers, readers)
            try:
                for_each(
                    clips, lambda clip: recorder.ask(*clip), backend.clips_in_flight, backend.stop
                )
            except AccessError as error:
                if any(status.is_final for status in recorder.statuses):
                    raise StoppedError(f"{error} The answers so far are stored.") from None
                raise
    return Outcome(job.folder, plan.kept, dict(recorder.statuses))
