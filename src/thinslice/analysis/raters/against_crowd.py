"""A model against the crowd: who is right more often, and whether they err alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thinslice.analysis.raters.votes import Votes
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.stats.intervals import Interval, codes
from thinslice.stats.paired import mcnemar_exact, paired_difference


@dataclass(frozen=True, slots=True, kw_only=True)
class AgainstCrowd:
    """A model beside the crowd, on the questions that both answered."""

    dyads: int
    """How many questions those are."""
    difference: float
    """The model's accuracy less the crowd's. Tied votes count here, and not among the errors."""
    interval: Interval
    """Its 95% interval."""
    p_value: float
    """By McNemar's exact test, or that of `compare` if a source or a question has several marks."""
    p_holm: float = 1.0
    """The same, corrected across the modality's shipped models, or across its runs."""
    untested_ties: int = 0
    """How many of the questions the test leaves out, as the crowd's vote on them is tied."""
    tested_difference: float
    """The difference on the rest, which is the one that the p value speaks of."""
    errors: int
    """How often the model is wrong: the mean over its orders, rounded."""
    shared_errors: int
    """On how many of those the crowd is wrong too."""
    expected_shared_errors: float
    """How many that would be if the two erred independently."""
    error_kappa: float | None
    """Cohen's κ of their being right or wrong."""


def against_crowd(
    trials: Sequence[Trial], votes: Mapping[str, Votes], rules: Rules
) -> AgainstCrowd | None:
    """Test a model's trials against the crowd's votes; `None` if they share no question."""
    trials = [trial for trial in trials if trial.counts(rules) and trial.question.id in votes]
    if not trials:
        return None
    model = np.array([trial.credit(rules) for trial in trials], dtype=np.float64)
    crowd = np.array([votes[trial.question.id].credit for trial in trials])
    sources = [trial.source for trial in trials]
    gap = paired_difference(crowd, model, codes(sources))

    is_decided = np.isin(crowd, (0, 1))
    # A model that was asked in several orders may err on a question in part.
    model_errs, crowd_errs = 1 - model[is_decided], crowd[is_decided] == 0
    model_errors, crowd_errors = float(model_errs.sum()), int(crowd_errs.sum())
    shared = float(model_errs[crowd_errs].sum())
    expected = model_errors * crowd_errors / max(1, int(is_decided.sum()))
    most = (model_errors + crowd_errors) / 2
    p_value, untested_ties, tested_difference = gap.p_value, 0, gap.difference
    if len(set(sources)) == len(sources) and np.isin(model, (0, 1)).all():
        p_value = mcnemar_exact(round(model_errors - shared), round(crowd_errors - shared))
        untested_ties = int((~is_decided).sum())
        tested_difference = (crowd_errors - model_errors) / max(1, int(is_decided.sum()))
    return AgainstCrowd(
        dyads=len(trials),
        difference=gap.difference,
        interval=gap.interval,
        p_value=p_value,
        untested_ties=untested_ties,
        tested_difference=tested_difference,
        errors=round(model_errors),
        shared_errors=round(shared),
        expected_shared_errors=expected,
        error_kappa=(shared - expected) / (most - expected) if most > expected else None,
    )
