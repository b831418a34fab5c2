"""Show clips to a model and store what it says."""

import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from thinslice.core.console import log
from thinslice.core.errors import MediaError, MissingMediaError
from thinslice.core.records import Answer, Status, Stimulus
from thinslice.core.threads import Pool
from thinslice.media.clips import read_stimulus
from thinslice.media.worker import MediaWorkers
from thinslice.models import Backend
from thinslice.models.answers import answers_to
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
    with Pool(readers) as pool:
        started = ((task, pool.submit(read_task, task, condition, workers)) for task in tasks)
        queue = deque(itertools.islice(started, readers))
        while queue:
            queue.extend(itertools.islice(started, 1))
            task, reading = queue.popleft()
            yield task, reading.result()


class Recorder:
    """Asks about a clip, stores each answer as it comes, and keeps the tally, from any thread."""

    def __init__(self, model: Backend, writer: RunWriter, advance: Callable[[int], None]) -> None:
        self._model, self._writer, self._advance = model, writer, advance
        self._warned: set[str] = set()
        self._lock = threading.Lock()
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
            with self._lock:
                self._tally(task, answer)
        self._writer.sync()

    def _tally(self, task: Task, answer: Answer) -> None:
        self.statuses[answer.status] += 1
        self._advance(1)
        is_new = answer.error and not answer.status.is_final and answer.error not in self._warned
        if is_new and len(self._warned) < MAX_WARNINGS:
            self._warned.add(str(answer.error))
            log.warning(f"{task.clip.id}: {answer.error}")
