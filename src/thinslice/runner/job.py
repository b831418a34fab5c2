"""A run with everything decided and checked, and nothing yet done."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Self

from thinslice.benchmarks import Benchmark
from thinslice.core.records import Model
from thinslice.media.clips import media_files
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend, resolve_model
from thinslice.runner.planning import Plan, Task, make_plan
from thinslice.runner.settings import Condition, Settings, default_folder
from thinslice.store import RunSpec, StoredRun
from thinslice.transcripts import Transcripts, transcripts_for


@dataclass(frozen=True, slots=True)
class Job:
    benchmark: Benchmark
    model: Backend
    settings: Settings
    condition: Condition
    transcripts: Transcripts
    spec: RunSpec
    folder: Path

    @classmethod
    def of(
        cls,
        benchmark: Benchmark,
        model: Model | str,
        out: str | PathLike[str] | None,
        settings: Settings,
    ) -> Self:
        backend = resolve_model(model)
        condition = Condition.of(benchmark, settings, backend)
        backend.check_inputs(condition.inputs, condition.sampling.frames)
        transcripts = Transcripts()
        if "transcript" in condition.inputs:
            transcripts = transcripts_for(benchmark, settings.transcriber, condition.sampling.clock)
        spec = condition.spec(benchmark, backend, transcripts)
        folder = default_folder(spec, benchmark.folder) if out is None else Path(out)
        return cls(benchmark, backend, settings, condition, transcripts, spec, folder)

    def plan(self, previous: StoredRun | None, workers: MediaWorkers) -> Plan:
        return make_plan(self.benchmark, self.condition, self.transcripts, previous, workers)

    def can_show(self, task: Task) -> bool:
        files = media_files(task.clip, self.condition.inputs)
        return not task.error and all(path.exists() for path in files)
