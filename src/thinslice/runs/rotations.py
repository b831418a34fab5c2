"""A multiple-choice question in other orders of its options."""

from dataclasses import replace
from typing import NamedTuple

from thinslice.benchmarks import Benchmark
from thinslice.core.errors import InputError
from thinslice.core.records import Question

ROTATED = " [rotated {}]"
"""What a rotation's id has after its question's, with the number of places."""


class Ordered(NamedTuple):
    """A question in one order of its options."""

    question: Question
    """The question as it is asked, under an id of its own if it is rotated."""
    rotation_of: str | None
    """The id of the question in the set; `None` for the usual order, which has that id."""

    @property
    def id_in_set(self) -> str:
        """The id of the question that it is an order of."""
        return self.rotation_of or self.question.id


def rotations(question: Question) -> list[Question]:
    """The question with its options rotated by one place, by two, and so on.

    An open question has no other order, and a scale's order is its meaning.
    """
    if question.wording.scale:
        return []
    options, rotated = question.wording.options, []
    for places in range(1, len(options)):
        wording = replace(
            question.wording,
            question_id=question.id + ROTATED.format(places),
            options=options[places:] + options[:places],
        )
        rotated.append(replace(question, wording=wording))
    return rotated


def in_orders(question: Question, orders: int) -> list[Ordered]:
    """The question as usual and then rotated, in this many orders or in all that it has."""
    others = rotations(question)[: orders - 1] if orders > 1 else []
    return [Ordered(question, None), *(Ordered(other, question.id) for other in others)]


def check_orders(benchmark: Benchmark, orders: int) -> None:
    """Refuse a number of orders that makes no sense, or an id that a rotation needs."""
    if isinstance(orders, bool) or not isinstance(orders, int) or orders < 1:
        raise InputError(f"--orders is {orders!r}; it must be a whole number, 1 or more.")
    if orders == 1:
        return
    ids = {question.id for question in benchmark.questions}
    for question in benchmark.questions:
        for rotated, rotation_of in in_orders(question, orders)[1:]:
            if rotated.id in ids:
                raise InputError(
                    f"{benchmark.table} has the id {rotated.id!r}, which --orders needs for a "
                    f"rotation of {rotation_of!r}. Rename that question."
                )
