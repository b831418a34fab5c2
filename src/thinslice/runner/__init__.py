"""Run a model on a benchmark, a clip at a time, into a folder that can be resumed."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.core.console import progress
from thinslice.core.records import Model, Status
from thinslice.media.clips import media_files
from thinslice.media.worker import MediaWorkers
from thinslice.models import as_backend, load_model
from thinslice.runner.asking import Recorder, read_ahead
from thinslice.runner.planning import Task, make_plan
from thinslice.runner.settings import Condition, Settings, default_folder
from thinslice.store import RunWriter
from thinslice.transcripts import Transcripts, transcripts_for

__all__ = ["Outcome", "Settings", "run"]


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
    settings = settings or Settings()
    condition = Condition.of(benchmark, settings)
    backend = load_model(model) if isinstance(model, str) else as_backend(model)
    backend.check_inputs(condition.inputs)
    transcripts = Transcripts()
    if "transcript" in condition.inputs:
        transcripts = transcripts_for(benchmark, settings.transcriber, condition.sampling.clock)
    spec = condition.spec(benchmark, backend, transcripts)
    folder = default_folder(spec) if out is None else Path(out)
    with RunWriter(folder, spec) as writer, MediaWorkers(settings.decode_timeout) as workers:
        plan = make_plan(benchmark, condition, transcripts, writer.previous, workers)
        if any(_can_be_shown(task, condition) for task in plan.tasks):
            backend.prepare()
        writer.begin(benchmark.folder, benchmark.table, benchmark.unavailable, plan.questions)
        total = plan.kept + sum(len(task.prompts) for task in plan.tasks)
        with progress("Questions", total, plan.kept) as advance:
            recorder = Recorder(backend, writer, advance)
            for task, shown in read_ahead(plan.tasks, condition, workers):
                recorder.ask(task, shown)
    return Outcome(folder, plan.kept, dict(recorder.statuses))


def _can_be_shown(task: Task, condition: Condition) -> bool:
    return not task.error and all(p.exists() for p in media_files(task.clip, condition.inputs))
