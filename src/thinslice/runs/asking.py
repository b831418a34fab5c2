"""Show clips to a model and store what it says."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from thinslice.core.console import log
from thinslice.core.errors import MediaError, MissingMediaError
from thinslice.core.records import Answer, Status, Stimulus
from thinslice.core.threads import ahead
from thinslice.media.clips import read_stimulus
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend
from thinslice.models.answers import answers_to, answers_together
from thinslice.models.spending import Meter
from thinslice.runs.condition import Condition
from thinslice.runs.planning import Task, prompt_hash
from thinslice.runs.store import RunWriter
from thinslice.runs.store.writing import what_is_shown
from thinslice.runs.streak import FailureStreak
from thinslice.runs.versions import VersionWatch

MAX_WARNINGS = 10

Reader = Callable[[Task, Condition, MediaWorkers], Stimulus | MediaError]
"""Gets what a clip shows, or why it cannot be shown."""


class Decoded(NamedTuple):
    """A clip that is ready to be asked about."""

    task: Task
    """The clip and its prompts."""
    shown: Stimulus | MediaError
    """What it shows, or why it cannot be shown."""


@dataclass(frozen=True, slots=True)
class Response:
    """All that a run stores of one clip."""

    shown: Mapping[str, Any] | None
    """Its line in clips.jsonl; `None` if it could not be shown."""
    answers: Iterable[Answer]
    """An answer to each of its prompts."""

    @classmethod
    def failure(cls, task: Task, error: Exception) -> Self:
        """The response that fails each of a clip's questions with this error."""
        status = Status.MISSING_MEDIA if isinstance(error, MissingMediaError) else Status.FAILED
        ids = [prompt.question_id for prompt in task.prompts]
        return cls(None, [Answer(name, status=status, error=str(error)) for name in ids])


def read_task(task: Task, condition: Condition, workers: MediaWorkers) -> Stimulus | MediaError:
    """Decode a clip in a worker. An error is returned, since it costs only this clip."""
    if task.error:
        return task.error
    stimulus = Stimulus()
    if {"video", "audio"} & set(condition.inputs):
        arguments = task.clip, condition.inputs, condition.sampling, True, task.overlapping
        try:
            stimulus = workers.call(task.clip.video, read_stimulus, *arguments)
        except MediaError as error:
            return error
    return replace(stimulus, transcript=task.transcript)


def read_ahead(
    tasks: Iterable[Task], condition: Condition, workers: MediaWorkers, readers: int = 1
) -> Iterator[tuple[Task, Stimulus | MediaError]]:
    """Decode the next clips while the caller works on this one."""
    return ahead(tasks, lambda task: read_task(task, condition, workers), readers)


def respond(model: Backend, task: Task, shown: Stimulus | MediaError) -> Response:
    """The model's response to a clip. It is asked only as the answers are drawn."""
    if isinstance(shown, MediaError):
        return Response.failure(task, shown)
    return Response(what_is_shown(shown), answers_to(model, shown, task.prompts))


class Recorder:
    """Asks about a clip, stores each answer as it comes, and keeps the tally, from any thread."""

    def __init__(
        self,
        meter: Meter,
        writer: RunWriter,
        advance: Callable[[int], None],
        streak: FailureStreak,
    ) -> None:
        self._model, self._meter = meter.model, meter
        self._writer, self._advance, self._streak = writer, advance, streak
        finished = writer.previous.finished.values() if writer.previous else ()
        versions = (last.answer.model_version for last in finished)
        self._versions = VersionWatch(meter.model, versions, writer.folder, "change --out")
        self._warned: set[str] = set()
        self._lock = threading.Lock()
        self.statuses = Counter[Status]()

    def ask(self, clips: Sequence[Decoded]) -> None:
        """Ask about one clip, or at once about several that have one question each."""
        with self._meter.running():
            self._ask(clips)

    def _ask(self, clips: Sequence[Decoded]) -> None:
        batch: dict[str, tuple[Task, Stimulus]] = {}
        for task, shown in clips:
            if isinstance(shown, MediaError) or len(clips) == 1:
                self.store(task, respond(self._model, task, shown))
            else:
                self._writer.add_clip(task.clip.id, shown)
                batch[task.prompts[0].question_id] = task, shown
        asked = [(shown, task.prompts[0]) for task, shown in batch.values()]
        for answer in answers_together(self._model, asked):
            task, shown = batch[answer.question_id]
            self._add(task, [answer], shown.content_hash)

    def store(self, task: Task, response: Response) -> None:
        """Store what a clip showed, and then each answer as it comes."""
        media_hash = None
        if response.shown:
            self._writer.add_shown(task.clip.id, response.shown)
            media_hash = response.shown["content_hash"]
        self._add(task, response.answers, media_hash)

    def _add(self, task: Task, answers: Iterable[Answer], media_hash: str | None) -> None:
        hashes = {prompt.question_id: prompt_hash(prompt) for prompt in task.prompts}
        for answer in answers:
            if answer.status.is_final:
                self._versions.check(answer.model_version)
            self._writer.add_answer(answer, hashes[answer.question_id], media_hash)
            if media_hash is not None:  # A clip that could not be shown says nothing of the model.
                self._streak.note(task.clip.id, answer)
            with self._lock:
                self.statuses[answer.status] += 1
                self._advance(1)
                self._warn_once(task, answer)
        self._writer.sync()

    def _warn_once(self, task: Task, answer: Answer) -> None:
        if answer.status.is_final or not answer.error or answer.error in self._warned:
            return
        if len(self._warned) < MAX_WARNINGS:
            self._warned.add(answer.error)
            log.warning(f"{task.clip.id}: {answer.error}")
