"""Get clips to a model: singly, in batches, or through a cluster."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from thinslice.core.errors import InputError, MediaError
from thinslice.core.records import Stimulus
from thinslice.core.threads import ahead, for_each
from thinslice.media.windows import are_windows
from thinslice.models import Backend
from thinslice.models.spending import Budget
from thinslice.runs.asking import Decoded, Recorder, Response
from thinslice.runs.job import Job
from thinslice.runs.planning import Task
from thinslice.runs.streak import FailureStreak

MAX_READERS = 8


@dataclass(frozen=True, slots=True, eq=False)
class Order:
    """A task, and the run that it is for."""

    task: Task
    """The clip and its prompts."""
    job: Job
    """The run, whose condition says how to read the clip."""
    recorder: Recorder
    """What stores that run's answers."""


ReadOrder = Callable[[Order], Stimulus | MediaError]


class RemoteModel(Backend):
    """A model whose own workers read the clips."""

    @abstractmethod
    def respond(self, order: Order, read: ReadOrder) -> Response:
        """Have a worker answer a clip, from any thread. `read` is for one that it cannot reach."""


def require_cap_can_hold(model: Backend, budget: Budget) -> None:
    """Refuse a cap on a model that may cost money on a cluster's workers, which share no meter."""
    if budget.cap is not None and isinstance(model, RemoteModel) and model.is_billed:
        raise InputError(f"--max-cost cannot hold {model.name} back on a cluster. Leave --ray out.")


def reader_count(at_once: int) -> int:
    """How many clips to decode side by side, for a model that takes this many at once."""
    return min(at_once, os.cpu_count() or 1, MAX_READERS)


def dispatch(
    model: Backend, orders: Sequence[Order], read: ReadOrder, streak: FailureStreak
) -> None:
    """Carry out the orders, with those of one clip together, decoding ahead of the model."""
    clip_ids = dict.fromkeys(order.task.clip.id for order in orders)
    place = {clip_id: number for number, clip_id in enumerate(clip_ids)}
    orders = sorted(orders, key=lambda order: place[order.task.clip.id])
    in_turn = streak.in_turn(orders, lambda order: order.task.clip.id)
    if isinstance(model, RemoteModel):
        _ask_workers(model, in_turn, read)
    else:
        # A recording's windows are read in one pass, which several readers would each repeat.
        in_one_pass = are_windows([order.task.clip for order in orders])
        _ask_here(model, in_turn, read, 1 if in_one_pass else reader_count(model.clips_in_flight))


def _ask_workers(model: RemoteModel, orders: Iterable[Order], read: ReadOrder) -> None:
    def ask(order: Order) -> None:
        order.recorder.store(order.task, model.respond(order, read))

    for_each(orders, ask, model.clips_in_flight, model.stop)


def _ask_here(model: Backend, orders: Iterable[Order], read: ReadOrder, readers: int) -> None:
    def decode(batch: _Batch) -> list[Decoded]:
        return [Decoded(order.task, read(order)) for order in batch.orders]

    def ask(ready: tuple[_Batch, list[Decoded]]) -> None:
        batch, clips = ready
        batch.recorder.ask(clips)

    decoded = ahead(_batches(model, orders), decode, readers)
    for_each(decoded, ask, model.clips_in_flight, model.stop)


@dataclass(frozen=True, slots=True)
class _Batch:
    """Orders of one run that go to the model together."""

    recorder: Recorder
    orders: list[Order]


def _batches(model: Backend, orders: Iterable[Order]) -> Iterator[_Batch]:
    """Clips with one question gather by run and kind of reply. Any other clip goes alone."""
    gathering: dict[tuple[Recorder, str], _Batch] = {}
    for order in orders:
        prompt, *other_prompts = order.task.prompts
        if other_prompts:
            yield _Batch(order.recorder, [order])
            continue
        kind = order.recorder, prompt.reply
        batch = gathering.setdefault(kind, _Batch(order.recorder, []))
        batch.orders.append(order)
        if len(batch.orders) >= model.clips_together(order.job.condition.inputs, prompt):
            yield gathering.pop(kind)
    yield from gathering.values()
