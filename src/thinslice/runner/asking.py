"""Show clips to a model and store what it says."""

import itertools
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from thinslice.core.console import log
from thinslice.core.errors import MediaError, MissingMediaError, StoppedError, ThinsliceError
from thinslice.core.records import Answer, Prompt, Status, Stimulus
from thinslice.media.clips import read_stimulus
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend
from thinslice.prompts import interpret
from thinslice.runner.planning import Task, prompt_hash
from thinslice.runner.settings import Condition
from thinslice.store import RunWriter

MAX_WARNINGS = 10


def read_task(task: Task, condition: Condition, workers: MediaWorkers) -> Stimulus | MediaError:
    if task.error:
        return task.error
    stimulus = Stimulus()
    if {"video", "audio"} & set(condition.inputs):
        try:
            stimulus = workers.call(
                task.clip.video, read_stimulus, task.clip, condition.inputs, condition.sampling
            )
        except MediaError as error:
            return error
    return replace(stimulus, transcript=task.transcript)


def read_ahead(
    tasks: Iterable[Task], condition: Condition, workers: MediaWorkers, readers: int = 1
) -> Iterator[tuple[Task, Stimulus | MediaError]]:
    """Decode the next clips while the caller works on this one."""
    pool = ThreadPoolExecutor(readers)
    started = ((task, pool.submit(read_task, task, condition, workers)) for task in tasks)
    try:
        queue = deque(itertools.islice(started, readers))
        while queue:
            queue.extend(itertools.islice(started, 1))
            task, reading = queue.popleft()
            yield task, reading.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def answers_to(model: Backend, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterator[Answer]:
    """Exactly one interpreted answer per prompt, whatever the model does."""
    waiting = {prompt.question_id: prompt for prompt in prompts}
    reason = "The model returned no answer to this question."
    try:
        for answer in model.answer(stimulus, prompts):
            if prompt := waiting.get(answer.question_id):
                answer = interpret(prompt, replace(answer, status=Status(answer.status)))
                del waiting[answer.question_id]
                yield answer
    except StoppedError:
        raise
    except Exception as error:
        log.debug("The model raised an error", exc_info=True)
        reason = str(error) if isinstance(error, ThinsliceError) else f"{error!r}"
    for question_id in waiting:
        yield Answer(question_id, status=Status.FAILED, error=reason)


class Recorder:
    """Asks one clip at a time, stores each answer as it comes, and keeps the tally."""

    def __init__(self, model: Backend, writer: RunWriter, advance: Callable[[int], None]) -> None:
        self._model, self._writer, self._advance = model, writer, advance
        self._warned: set[str] = set()
        self.statuses = Counter[Status]()

    def ask(self, task: Task, shown: Stimulus | MediaError) -> None:
        answers: Iterable[Answer]
        if isinstance(shown, MediaError):
            status = Status.MISSING_MEDIA if isinstance(shown, MissingMediaError) else Status.FAILED
            answers = (Answer(p.question_id, status=status, error=str(shown)) for p in task.prompts)
            content = None
        else:
            self._writer.add_clip(task.clip.id, shown)
            answers, content = answers_to(self._model, shown, task.prompts), shown.content_hash
        hashes = {prompt.question_id: prompt_hash(prompt) for prompt in task.prompts}
        for answer in answers:
            self._writer.add_answer(answer, hashes[answer.question_id], content)
            self._tally(task, answer)
        self._writer.sync()

    def _tally(self, task: Task, answer: Answer) -> None:
        self.statuses[answer.status] += 1
        self._advance(1)
        is_new = answer.error and not answer.status.is_final and answer.error not in self._warned
        if is_new and len(self._warned) < MAX_WARNINGS:
            self._warned.add(str(answer.error))
            log.warning(f"{task.clip.id}: {answer.error}")
