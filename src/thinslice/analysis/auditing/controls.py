"""Ask a model the same questions with the evidence taken away, disturbed or swapped."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path

from thinslice.analysis.scoring.comparison import Measure
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Benchmark, Rules
from thinslice.benchmarks.sample import sampled
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.records import Question
from thinslice.models import Backend
from thinslice.runs.condition import Condition
from thinslice.runs.job import Job
from thinslice.runs.rotations import rotations
from thinslice.runs.runner import run_jobs
from thinslice.runs.settings import Settings, seed_of_sample
from thinslice.runs.swapping import donors
from thinslice.stats.intervals import codes
from thinslice.stats.paired import holm, paired_difference

USUAL = "usual"
NO_INPUT = "blind"
"""The stored name of the control in which the model gets no media."""
# What a variant's id has after its question's.
OTHER_CLIP = " [other clip]"


@dataclass(frozen=True, slots=True)
class Controls:
    """How a model did under each control."""

    measures: Sequence[Measure]
    """One for each control: `first` is the accuracy as usual, and `second` that under it."""
    is_complete: bool
    """Whether every question was answered."""


@dataclass(frozen=True, slots=True)
class ControlRuns:
    """The runs that an audit's controls come to."""

    jobs: Mapping[str, Job]
    """Each run by its name: `usual`, and then the controls that change a setting."""
    rotated: Mapping[str, Sequence[Question]]
    """Each question's other orders, by its id. They are asked in the usual run."""
    has_other_clips: bool
    """Whether the usual run also asks each question of another clip."""


def plan_controls(
    benchmark: Benchmark, model: Backend, folder: Path, settings: Settings
) -> ControlRuns:
    """Decide and check the controls, each as an ordinary run under `folder`."""
    condition = Condition.of(benchmark, settings, model)
    if settings.orders > 1:
        raise InputError("An audit asks every rotation of the options already. Leave --orders out.")
    # Drawn once, so that every control asks the same questions.
    benchmark = sampled(benchmark, settings.sample, seed_of_sample(settings))
    if benchmark.draw is None:  # It took them all, but the variants are more than that.
        settings = replace(settings, sample=None)
    questions = [question for question in benchmark.selected if question.wording.options]

    def job(name: str, asked: Sequence[Question], how: Settings) -> Job:
        variant = replace(benchmark, questions=tuple(asked), selection=None)
        return Job.of(variant, model, folder / name, how)

    # Rotated and swapped questions join the call for the clip that they are shown with.
    rotated = {question.id: rotations(question) for question in questions}
    swapped = []
    if condition.inputs:
        swapped = list(_with_other_clips(benchmark, questions, settings.seed))
    jobs = {USUAL: job(USUAL, [*questions, *chain(*rotated.values()), *swapped], settings)}
    for name, disturbed in _disturbances(condition, settings, model).items():
        jobs[name] = job(name, questions, disturbed)
    return ControlRuns(jobs, rotated, bool(swapped))


def run_controls(
    benchmark: Benchmark, model: Backend, folder: Path, settings: Settings
) -> Controls:
    """Run or resume the controls under one cap, and test each against the usual run."""
    planned = plan_controls(benchmark, model, folder, settings)
    log.info(f"Controls: {', '.join(planned.jobs)}")
    outcomes = run_jobs(list(planned.jobs.values()))
    trials = {
        name: {trial.question.id: trial for trial in ScoredRun(outcome).trials}
        for name, outcome in zip(planned.jobs, outcomes, strict=True)
    }
    usual, rotated = trials.pop(USUAL), planned.rotated

    variants = {
        control: {name: [by_id[name]] for name in rotated} for control, by_id in trials.items()
    }
    if planned.has_other_clips:
        variants["other_clip"] = {name: [usual[name + OTHER_CLIP]] for name in rotated}
    variants["rotated_options"] = {
        name: [usual[turned.id] for turned in turns] for name, turns in rotated.items() if turns
    }

    measures: list[Measure] = []
    for name, by_question in variants.items():
        measures += _measures(name, usual, by_question, benchmark.rules)
    corrected = holm([measure.p_value for measure in measures])
    return Controls(
        [replace(measure, p_holm=p) for measure, p in zip(measures, corrected, strict=True)],
        all(outcome.is_complete for outcome in outcomes),
    )


def _disturbances(condition: Condition, settings: Settings, model: Backend) -> dict[str, Settings]:
    """The controls that are a change of settings, by name."""
    controls = {}
    if condition.inputs:
        controls[NO_INPUT] = replace(settings, inputs="none", arm=None)
    if "video" in condition.inputs and condition.sampling.frames != 1:
        controls["one_frame"] = replace(settings, frames=1, fps=None)
        if condition.sampling.as_file:
            log.warning(f"{model.name} takes a video file, so its frames cannot be shuffled.")
        else:
            controls["shuffled_frames"] = replace(settings, shuffle_frames=True)
    return controls


def _with_other_clips(
    benchmark: Benchmark, questions: Sequence[Question], seed: int
) -> Iterator[Question]:
    """Each clip's questions with a clip of another source or, if there is none, another clip."""
    clips = [benchmark.clips[name] for name in dict.fromkeys(q.clip_id for q in questions)]
    if len(clips) < 2:
        log.warning("With a single clip, there is no other clip to show.")
        return
    others = donors(clips, seed)
    for question in questions:
        wording = replace(question.wording, question_id=question.id + OTHER_CLIP)
        yield replace(question, wording=wording, clip_id=others[question.clip_id].id)


def _measures(
    name: str, usual: Mapping[str, Trial], variants: Mapping[str, Sequence[Trial]], rules: Rules
) -> Iterator[Measure]:
    """Test a control on the questions whose usual trial and variants all count."""
    sources, before, after, always_right = [], [], [], []
    for question_id, trials in variants.items():
        first = usual[question_id]
        if all(trial.counts(rules) for trial in (first, *trials)):
            marks = [trial.is_correct for trial in trials]
            sources.append(first.source)
            before.append(first.is_correct)
            after.append(sum(marks) / len(marks))
            always_right.append(first.is_correct and all(marks))
    if not sources:
        return
    yield Measure(name=name, **asdict(paired_difference(before, after, codes(sources))))
    if name == "rotated_options":
        difference = paired_difference(before, always_right, codes(sources))
        yield Measure(name="right_in_every_rotation", **asdict(difference))
