"""A codebook's run as a lab thinks of it: variables, and a code for each in each window."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Literal

from thinslice.analysis.scoring.trials import UNANSWERED, Trial
from thinslice.core.records import VARIABLE, Option, Scale, Status, Wording

if TYPE_CHECKING:
    from thinslice.analysis.scoring.runs import ScoredRun

Kind = Literal["category", "scale", "open"]
Value = str | int
"""An option's text, a scale's number, or a description."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Variable:
    """One question of a codebook, whichever window it is asked of."""

    name: str
    """Its id in the codebook."""
    kind: Kind
    """What sort of answer it takes."""
    text: str
    """The question."""
    options: tuple[Option, ...]
    """Its categories or a scale's points, in order, with any definitions; none if it is open."""
    scale: Scale | None
    """Its range, if it is a rating."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Code:
    """What a model made of one variable in one window."""

    recording: str
    """The recording's name."""
    video: Path
    """Where its file lay when the run was last made, as an absolute path."""
    start: float
    """When the window begins, in seconds."""
    end: float
    """When it ends."""
    variable: str
    """The question's id in the codebook."""
    kind: Kind
    """What sort of answer that takes."""
    value: Value | None
    """The answer; `None` without one. Of several orders' choices, it is the commonest."""
    status: str
    """How asking turned out: a `Status`, or `unanswered`."""
    reply: str = ""
    """The reply as it was given."""
    probabilities: Mapping[Value, float] | None = None
    """Each value's probability, if the model gave them; with several orders, their mean."""
    confidence: float | None = None
    """The probability of `value`."""
    expected: float | None = None
    """A scale's mean under those probabilities."""
    reference: Value | None = None
    """The coders' value, where the codebook has a key for this window."""


def variables_of(run: ScoredRun) -> list[Variable]:
    """The variables that a run asked about, in order; none unless it is a codebook's run."""
    return variables_in(run.trials)


def codes_of(run: ScoredRun) -> list[Code]:
    """A code for each recording, window and variable, in that order."""
    return [code_of(trial) for trial in run.trials if trial.question.window]


def variables_in(trials: Iterable[Trial]) -> list[Variable]:
    """The variables that some trials are about, in order."""
    wordings = {t.question.tags[VARIABLE]: t.question.wording for t in trials if t.question.window}
    return [
        Variable(
            name=name,
            kind=_kind(wording),
            text=wording.text,
            options=wording.options,
            scale=wording.scale,
        )
        for name, wording in wordings.items()
    ]


def code_of(trial: Trial) -> Code:
    """The code that a trial of a codebook's question amounts to."""
    question, window, scale = trial.question, trial.question.window, trial.question.wording.scale
    assert window is not None

    def value_of(key: str) -> Value:
        return int(key) if scale else key

    shares = _mean_probabilities(trial)
    chosen = _commonest_choice(trial, shares) or trial.description
    status = trial.answer.status.value if trial.answer else UNANSWERED
    return Code(
        recording=trial.source,
        video=window.file,
        start=window.start,
        end=window.end,
        variable=question.tags[VARIABLE],
        kind=_kind(question.wording),
        value=value_of(chosen) if chosen else None,
        status=Status.ANSWERED.value if chosen else trial.excluded_for or status,
        reply=trial.answer.text if trial.answer else "",
        probabilities={value_of(key): share for key, share in shares.items()} or None,
        confidence=shares.get(chosen),
        expected=scale.expected(shares) if scale and shares else None,
        reference=None if question.reference is None else value_of(question.reference),
    )


def _kind(wording: Wording) -> Kind:
    if wording.scale:
        return "scale"
    return "category" if wording.options else "open"


def _mean_probabilities(trial: Trial) -> dict[str, float]:
    """Each option's probability, over the orders that have them; empty if none has."""
    answers = [order.answer for order in trial.orders if order.answer and order.choice]
    by_order = [answer.probabilities for answer in answers if answer.probabilities]
    keys = trial.question.wording.option_texts if by_order else {}
    return {key: fmean(shares.get(key, 0) for shares in by_order) for key in keys}


def _commonest_choice(trial: Trial, shares: Mapping[str, float]) -> str | None:
    """Where orders tie, the likeliest of their choices, or else the earliest order's."""
    if trial.excluded_for:
        return None
    votes = Counter(order.choice for order in trial.orders if order.choice)
    return max(votes, key=lambda key: (votes[key], shares.get(key, 0)), default=None)
