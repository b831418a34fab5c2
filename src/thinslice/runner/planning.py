"""Work out which questions still need asking."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from thinslice.benchmarks import Benchmark
from thinslice.core.errors import MediaError
from thinslice.core.files import digest
from thinslice.core.records import Clip, Prompt, Question
from thinslice.media.clips import media_hash
from thinslice.media.worker import MediaWorkers
from thinslice.runner.settings import Condition
from thinslice.store import StoredQuestion, StoredRun
from thinslice.transcripts import Transcripts


@dataclass(frozen=True, slots=True)
class Task:
    """One clip and those of its prompts that have no answer yet."""

    clip: Clip
    prompts: Sequence[Prompt]
    transcript: str | None = None
    error: MediaError | None = None
    """Why the clip is already known to be unusable."""


@dataclass(slots=True)
class Plan:
    questions: list[StoredQuestion] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    kept: int = 0
    """Selected questions whose stored answer still holds."""


def prompt_hash(prompt: Prompt) -> str:
    order = [option.key for option in prompt.choices.values()]
    return digest(prompt.text, prompt.system, order, prompt.media_first, prompt.reply)


def make_plan(
    benchmark: Benchmark,
    condition: Condition,
    transcripts: Transcripts,
    previous: StoredRun | None,
    workers: MediaWorkers,
) -> Plan:
    """Answers outside the selection stay in the run, so that a narrower command loses nothing."""
    finished = {
        question_id: last
        for question_id, last in (previous.last_answers if previous else {}).items()
        if last.answer.status.is_final
    }
    selected = {question.id for question in benchmark.selected}
    by_clip: dict[str, list[Question]] = {}
    for question in replace(benchmark, selection=frozenset({*selected, *finished})).selected:
        by_clip.setdefault(question.clip_id, []).append(question)

    plan = Plan()
    for clip_id, questions in by_clip.items():
        clip = benchmark.clips[clip_id]
        transcript, error = transcripts.texts.get(clip_id), transcripts.failures.get(clip_id)
        lacks_transcript, content = "transcript" in condition.inputs and transcript is None, None
        if any(question.id in finished for question in questions):
            # Media that have gone missing are no reason to discard the answers they once got.
            with contextlib.suppress(MediaError):
                content = workers.call(clip.video, media_hash, clip, condition.inputs)
        pending = []
        for question in questions:
            prompt = condition.protocol.prompt(question.wording, transcript)
            stored = StoredQuestion(
                question, clip.source, prompt.text, prompt_hash(prompt), content, transcript
            )
            earlier = previous.questions.get(question.id) if previous else None
            if lacks_transcript and earlier and earlier.question.wording == question.wording:
                stored = replace(
                    stored,
                    prompt=earlier.prompt,
                    prompt_hash=earlier.prompt_hash,
                    transcript=earlier.transcript,
                )
            holds = question.id in finished and finished[question.id].is_for(stored)
            if holds or question.id in selected:
                plan.questions.append(stored)
            if question.id in selected and holds:
                plan.kept += 1
            elif question.id in selected:
                pending.append(prompt)
        if pending:
            plan.tasks.append(Task(clip, pending, transcript, error))
    return plan
