"""What a run would ask and cost, without asking or writing anything."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, Self

from thinslice.benchmarks import Benchmark
from thinslice.core.errors import MediaError
from thinslice.core.records import Model, Prompt
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend, using
from thinslice.models.spending import Prices
from thinslice.runs.asking import read_task
from thinslice.runs.consent import what_leaves
from thinslice.runs.job import Job, warn_of_wording
from thinslice.runs.planning import Task
from thinslice.runs.settings import Settings
from thinslice.runs.store.ledger import read_ledger
from thinslice.runs.store.writing import resumable_run
from thinslice.runs.timing import Timing, time_tasks

__all__ = ["Estimate", "Estimates", "Prices", "estimate", "estimate_jobs", "estimate_prompts"]

CHARACTERS_PER_TOKEN = 4
SAMPLED_CLIPS = 12
SUMMED = (
    "clips", "requests", "already_stored", "unusable", "input_tokens", "cacheable_tokens",
    "output_tokens", "max_output_tokens", "spent",
)  # fmt: skip
TYPICAL_REPLY_TOKENS = {"letter": 2, "reasoned": 250, "json": 60, "text": 80}


@dataclass(frozen=True, slots=True, kw_only=True)
class Estimate:
    """What a run would ask."""

    model: str
    """The model's name."""
    sample: Prompt | None
    """The first prompt; `None` if nothing is left to ask."""
    clips: int
    """How many clips would be shown."""
    requests: int
    """How many questions would be asked."""
    already_stored: int
    """How many questions have their answer."""
    unusable: int
    """How many questions lack their media."""
    input_tokens: int
    """About how many tokens of text and media would be sent."""
    cacheable_tokens: int
    """How many of those repeat a clip's media, which a provider's cache could serve."""
    output_tokens: int
    """How many tokens typical replies would have."""
    max_output_tokens: int
    """How many the longest allowed would have, with thinking."""
    upload: str | None
    """What would be sent where, if that needs consent."""
    prices: Prices | None = None
    """What the model's tokens cost, if the user said."""
    spent: float = 0
    """The dollars that earlier commands have spent on it, at those prices."""
    timing: Timing | None = None
    """How long it would take, if a local model was timed."""

    @classmethod
    def sum(cls, parts: Sequence[Self]) -> Self:
        """One model's estimates as one."""
        totals: dict[str, Any] = {
            name: sum(getattr(part, name) for part in parts) for name in SUMMED
        }
        upload = next((part.upload for part in parts if part.upload), None)
        return replace(parts[0], upload=upload, **totals)

    def cost(self, prices: Prices) -> tuple[float, float]:
        """Dollars with every cache hit and typical replies; and with none, and the longest."""
        input_cost = self.input_tokens * prices.input
        saved = 0.0
        if prices.cached is not None:
            saved = self.cacheable_tokens * (prices.input - prices.cached)
        least = input_cost - saved + self.output_tokens * prices.output
        most = input_cost + self.max_output_tokens * prices.output
        return least / 1e6, most / 1e6


@dataclass(frozen=True, slots=True)
class Estimates:
    """What several runs under one cap would ask, as those of a sweep or an audit."""

    by_name: Mapping[str, Estimate]
    """Each run's estimate."""
    max_cost: float | None = None
    """The cap on all of them, in dollars."""

    @property
    def requests(self) -> int:
        """How many questions would be asked in all."""
        return sum(part.requests for part in self.by_name.values())

    @property
    def spent(self) -> float:
        """The dollars that earlier commands have spent on them."""
        return sum(part.spent for part in self.by_name.values())

    @property
    def cost(self) -> tuple[float, float] | None:
        """The least and the most dollars, of the runs that have prices; `None` if none has."""
        costs = [part.cost(part.prices) for part in self.by_name.values() if part.prices]
        if not costs:
            return None
        return sum(least for least, _ in costs), sum(most for _, most in costs)


def estimate(
    benchmark: Benchmark,
    model: Model | str,
    out: str | PathLike[str] | None = None,
    settings: Settings | None = None,
    *,
    timed: bool = False,
) -> Estimate:
    """Count what `run` would ask, given the same arguments. A few clips are really read.

    With `timed`, a local model is loaded and answers a few clips, to tell how long all will take.
    """
    with using(model) as backend:
        job = Job.of(benchmark, backend, out, settings or Settings())
        (estimated,) = estimate_jobs([job], timed=timed)
    return estimated


def estimate_jobs(jobs: Sequence[Job], *, timed: bool = False) -> list[Estimate]:
    """Count what `run_jobs` would ask for each of its runs."""
    warn_of_wording(jobs)
    with MediaWorkers(jobs[0].settings.decode_timeout) as workers:
        return [_estimate_job(job, workers, timed=timed) for job in jobs]


def estimate_prompts(model: Backend, prompts: Sequence[Prompt], prices: Prices | None) -> Estimate:
    """Count the text and the replies of some prompts, as if they came with no media."""
    characters = sum(len(prompt.text) + len(prompt.system or "") for prompt in prompts)
    typical = (min(prompt.max_tokens, TYPICAL_REPLY_TOKENS[prompt.reply]) for prompt in prompts)
    thinking = model.identity().get("thinking_tokens") or 0
    longest = (max(prompt.max_tokens + thinking, model.reply_limit(prompt)) for prompt in prompts)
    return Estimate(
        model=model.name,
        sample=prompts[0] if prompts else None,
        clips=0,
        requests=len(prompts),
        already_stored=0,
        unusable=0,
        input_tokens=round(characters / CHARACTERS_PER_TOKEN),
        cacheable_tokens=0,
        output_tokens=sum(typical),
        max_output_tokens=sum(longest),
        upload=None,
        prices=prices,
    )


def _estimate_job(job: Job, workers: MediaWorkers, *, timed: bool) -> Estimate:
    previous = resumable_run(job.folder, job.spec, job.benchmark.folder, job.benchmark.set_file)
    plan = job.plan(previous, workers)
    tasks = [task for task in plan.tasks if job.can_show(task)]
    media_tokens = _mean_media_tokens(job, tasks, workers)
    prompts = [prompt for task in tasks for prompt in task.prompts]
    repeats = len(prompts) - len(tasks) if job.condition.protocol.media_first else 0
    of_text = estimate_prompts(job.model, prompts, job.prices)
    is_timed = timed and job.model.is_free_to_time and bool(tasks)
    return replace(
        of_text,
        clips=len(tasks),
        already_stored=plan.kept,
        unusable=plan.pending - len(prompts),
        input_tokens=of_text.input_tokens + round(media_tokens * len(prompts)),
        cacheable_tokens=round(media_tokens * repeats),
        upload=what_leaves(job),
        spent=sum(map(job.prices.cost, read_ledger(job.folder))) if job.prices else 0,
        timing=time_tasks(job, tasks, workers) if is_timed else None,
    )


def _mean_media_tokens(job: Job, tasks: list[Task], workers: MediaWorkers) -> float:
    sizes = []
    for task in tasks[:: max(1, len(tasks) // SAMPLED_CLIPS)]:
        shown = read_task(task, job.condition, workers)
        if not isinstance(shown, MediaError):
            sizes.append(job.model.media_tokens(shown))
    return sum(sizes) / max(1, len(sizes))
