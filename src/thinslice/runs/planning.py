"""Work out which questions still need asking."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from thinslice.benchmarks import Benchmark
from thinslice.core.console import log
from thinslice.core.errors import MediaError, MissingMediaError, abridged
from thinslice.core.files import digest
from thinslice.core.records import Clip, Prompt, Question, Status, TimeSpan
from thinslice.media.clips import media_files, media_hash
from thinslice.media.windows import overlapping_spans
from thinslice.media.worker import MediaWorkers
from thinslice.runs.condition import Condition
from thinslice.runs.keyframes import keyframe_time
from thinslice.runs.rotations import in_orders
from thinslice.runs.store import StoredQuestion, StoredRun
from thinslice.runs.transcripts import Transcripts

# Stands for the hash of a missing clip that is not the one which was answered.
OTHER_MEDIA = "unread"


@dataclass(frozen=True, slots=True)
class Task:
    """One clip and those of its prompts that have no answer yet."""

    clip: Clip
    """Where its media lie."""
    prompts: Sequence[Prompt]
    """What is left to ask about it."""
    transcript: str | None = None
    """Its words, if they are among the inputs."""
    error: MediaError | None = None
    """Why the clip is already known to be unusable."""
    overlapping: tuple[TimeSpan, ...] = ()
    """The spans of the next tasks that begin inside this clip, to be decoded along with it."""


@dataclass(slots=True)
class Plan:
    """What a run will hold, and what is left to do for it."""

    questions: list[StoredQuestion] = field(default_factory=list)
    """Every question that the run is to keep, once for each order of its options."""
    tasks: list[Task] = field(default_factory=list)
    """The clips that have something left to ask."""
    kept: int = 0
    """How many prompts of the selected questions have a stored answer that still holds."""

    @property
    def pending(self) -> int:
        """How many prompts are left to ask."""
        return sum(len(task.prompts) for task in self.tasks)


def prompt_hash(prompt: Prompt) -> str:
    """Changes with what is asked, and so outdates an earlier answer."""
    order = [option.key for option in prompt.choices.values()]
    return digest(prompt.text, prompt.system, order, prompt.media_first, prompt.reply)


def make_plan(
    benchmark: Benchmark,
    condition: Condition,
    transcripts: Transcripts,
    previous: StoredRun | None,
    workers: MediaWorkers,
) -> Plan:
    """Plan to ask each selected question that `previous` has no valid answer to.

    Its questions outside the selection stay in the run, so a narrower command hides nothing.
    """
    finished = previous.finished if previous else {}
    earlier = previous.questions if previous and finished else {}
    selected = {question.id for question in benchmark.selected}
    earlier_in_set = {name for name, stored in earlier.items() if stored.rotation_of is None}
    if gone := sorted(earlier_in_set - {question.id for question in benchmark.questions}):
        log.warning(f"No longer in {benchmark.table}, and so not scored: {abridged(gone)}.")

    plan, orders = Plan(), condition.settings.orders
    for clip_id, questions in _by_clip(benchmark, selected | earlier_in_set).items():
        clip, transcript = benchmark.clips[clip_id], transcripts.texts.get(clip_id)
        asked = [one for question in questions for one in in_orders(question, orders)]
        has_answers = any(ordered.question.id in finished for ordered in asked)
        content = _present_media_hash(clip, condition, workers) if has_answers else None
        keyframe = keyframe_time(clip, condition, workers)
        pending = []
        for ordered in asked:
            question = ordered.question
            prompt = condition.protocol.prompt(question.wording, transcript, keyframe.seconds)
            stored = StoredQuestion(
                question=question,
                source=clip.source,
                prompt=prompt.text,
                prompt_hash=prompt_hash(prompt),
                media_hash=content,
                transcript=transcript,
                span=(clip.span.start, clip.span.end) if clip.span else None,
                rotation_of=ordered.rotation_of,
            )
            answer = finished.get(question.id)
            if answer and question.id in earlier:
                stored = _carried_over(stored, earlier[question.id], keyframe.error)
            plan.questions.append(stored)
            if ordered.id_in_set not in selected:
                continue
            if answer and answer.is_for(stored):
                plan.kept += 1
            else:
                pending.append(prompt)
        if pending:
            error = transcripts.failures.get(clip_id) or keyframe.error
            plan.tasks.append(Task(clip, pending, transcript, error))
    if previous:
        plan.tasks = _failures_last(plan.tasks, previous)
    overlaps = zip(plan.tasks, overlapping_spans([task.clip for task in plan.tasks]), strict=True)
    plan.tasks = [replace(task, overlapping=spans) for task, spans in overlaps]
    return plan


def _failures_last(tasks: Sequence[Task], previous: StoredRun) -> list[Task]:
    """Put untried questions first, and then the oldest failures, so that none block the rest."""
    failures = {
        question_id: place
        for place, (question_id, last) in enumerate(previous.last_answers.items())
        if last.answer.status is Status.FAILED
    }

    def turn(prompt: Prompt) -> int:
        return failures.get(prompt.question_id, -1)

    tasks = [replace(task, prompts=sorted(task.prompts, key=turn)) for task in tasks]
    return sorted(tasks, key=lambda task: turn(task.prompts[0]))


def _by_clip(benchmark: Benchmark, question_ids: set[str]) -> dict[str, list[Question]]:
    by_clip: dict[str, list[Question]] = {}
    for question in replace(benchmark, selection=frozenset(question_ids)).selected:
        by_clip.setdefault(question.clip_id, []).append(question)
    return by_clip


def _present_media_hash(clip: Clip, condition: Condition, workers: MediaWorkers) -> str | None:
    """A hash of the clip's files as they are now; `None` if they cannot be read."""
    if not media_files(clip, condition.inputs):
        return media_hash(clip, condition.inputs)  # Nothing is read, so no worker is needed.
    try:
        uses_keyframe = condition.sampling.uses_keyframe
        return workers.call(clip.video, media_hash, clip, condition.inputs, uses_keyframe)
    except MediaError:
        return None


def _carried_over(
    now: StoredQuestion, then: StoredQuestion, keyframe_error: MediaError | None
) -> StoredQuestion:
    """Files that have gone missing are no reason to discard the answers that they once got."""
    if now.media_hash is None:
        is_same_clip = now.source == then.source and then.span in (None, now.span)
        now = replace(now, media_hash=then.media_hash if is_same_clip else OTHER_MEDIA)
    lost_transcript = now.transcript is None and then.transcript is not None
    lost_keyframe = isinstance(keyframe_error, MissingMediaError)
    if (lost_transcript or lost_keyframe) and now.question.wording == then.question.wording:
        now = replace(
            now, prompt=then.prompt, prompt_hash=then.prompt_hash, transcript=then.transcript
        )
    return now
