"""A question beside its answer: the one form in which anything is scored."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from thinslice.benchmarks import Rules
from thinslice.benchmarks.cells import LETTERS
from thinslice.core.records import Answer, Question, Status
from thinslice.models.prompts import reply_text
from thinslice.runs.store.verdicts import verdict_key

UNANSWERED = "unanswered"


@dataclass(frozen=True, slots=True)
class Trial:
    """One question as one respondent answered it, be that a model, a rater or another tool.

    If it was asked in several orders of its options, `answer`, `choice` and `is_correct` are of the
    first. `excluded_for`, `counts` and `credit` are of them all.
    """

    question: Question
    """What was asked, with its reference."""
    source: str
    """The recording or dyad. Trials of one source are not independent."""
    answer: Answer | None
    """What the respondent gave; `None` if it has not been asked."""
    transcript: str | None = None
    """The transcript that it was shown, if any."""
    is_order_known: bool = False
    """Whether the respondent is known to have seen the options in the question's order."""
    other_orders: tuple["Trial", ...] = ()
    """The same question in each further order that it is asked in."""

    @property
    def orders(self) -> tuple["Trial", ...]:
        """A trial of its own for each order, the usual one first."""
        if not self.other_orders:
            return (self,)
        return (replace(self, other_orders=()), *self.other_orders)

    @property
    def is_open(self) -> bool:
        """Whether the question has no options."""
        return not self.question.wording.options

    @property
    def is_keyed(self) -> bool:
        """Whether the question has a reference to score against."""
        return self.question.reference is not None

    @property
    def excluded_for(self) -> str | None:
        """Why the respondent never had its say, in some order; `None` if it did in all.

        The other orders alone would favour a model that likes the letters which are right in them.
        """
        if failure := self.failure:
            return failure.status.value
        if self.answer is None or any(order.answer is None for order in self.other_orders):
            return UNANSWERED
        return None

    @property
    def failure(self) -> Answer | None:
        """The first of its answers that is a failure or lacked its media; `None` if none is."""
        for order in (self, *self.other_orders):
            if order.answer and not order.answer.status.is_final:
                return order.answer
        return None

    @property
    def choice(self) -> str | None:
        """The chosen option's key; `None` if none was chosen."""
        if self.answer is None or self.answer.status is not Status.ANSWERED:
            return None
        return self.answer.choice

    @property
    def shown_letter(self) -> str | None:
        """The letter that the choice was shown under; `None` without a choice or a known order."""
        if self.question.wording.scale:  # A rating is given as its number.
            return None
        keys = list(self.question.wording.option_texts)
        if not self.is_order_known or self.choice is None or self.choice not in keys:
            return None
        return LETTERS[keys.index(self.choice)]

    @property
    def description(self) -> str:
        """An open answer's text, out of any wrapping; empty if none was given."""
        if not self.is_open or self.answer is None or self.answer.status is not Status.ANSWERED:
            return ""
        return reply_text(self.answer.text)

    @property
    def verdict_key(self) -> str:
        """What a judge's verdict on this answer is stored under."""
        return verdict_key(self.question, self.description, self.transcript)

    @property
    def is_correct(self) -> bool:
        """Whether the right option was chosen, or one that repeats it word for word."""
        return self.is_right(self.choice)

    def is_right(self, key: str | None) -> bool:
        """Whether an option is the right one, or repeats it word for word."""
        texts, reference = self.question.wording.option_texts, self.question.reference
        return key in texts and reference in texts and texts[key] == texts[reference]

    def counts(self, rules: Rules) -> bool:
        """Whether it is in the denominator of accuracy."""
        if self.is_open or not self.is_keyed or self.excluded_for:
            return False
        if rules.declined_is_wrong:
            return True
        return any(order.choice is not None for order in self.orders)

    def credit(self, rules: Rules) -> float:
        """The share of its orders that are right, of those that count; 0 if none does."""
        marks = [order.is_correct for order in self.orders if order.counts(rules)]
        return sum(marks) / len(marks) if marks else 0.0

    @property
    def coverage(self) -> float:
        """The share of its orders in which an option was chosen."""
        orders = self.orders
        return sum(order.choice is not None for order in orders) / len(orders)


def every_order(trials: Iterable[Trial]) -> list[Trial]:
    """A trial for each reply: each of the trials, in each of its orders."""
    return [order for trial in trials for order in trial.orders]
