"""How the answers to each of a codebook's variables are distributed, beside the coders'."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from thinslice.analysis.scoring.coded import Code, Kind, Value, Variable, code_of, variables_in
from thinslice.analysis.scoring.trials import Trial


@dataclass(frozen=True, slots=True, kw_only=True)
class VariableSummary:
    """What a model made of one variable. A window that was asked in several orders counts once."""

    kind: Kind
    """`category`, `scale` or `open`."""
    windows: int
    """How many windows it was asked of, less those excluded."""
    answered: int
    """How many got a value."""
    counts: Mapping[str, int]
    """How many got each option or number, in the codebook's order; empty if it is open."""
    keyed: int
    """How many have a value from the coders."""
    reference_counts: Mapping[str, int]
    """How many of those have each option or number."""
    mean: float | None = None
    """A scale's mean rating."""
    sd: float | None = None
    """Its standard deviation over the windows."""
    mean_expected: float | None = None
    """The mean of its expected values, if the model gave probabilities."""
    mean_distance: float | None = None
    """How far a rating is from the coders', on average, where there are both."""


def summarise_variables(trials: Sequence[Trial]) -> dict[str, VariableSummary]:
    """Each variable's summary, in the codebook's order; empty for any other set's trials."""
    codes: dict[str, list[Code]] = defaultdict(list)
    for trial in trials:
        if trial.question.window and not trial.excluded_for:
            code = code_of(trial)
            codes[code.variable].append(code)
    return {
        variable.name: _summary(variable, codes[variable.name]) for variable in variables_in(trials)
    }


def _summary(variable: Variable, codes: Sequence[Code]) -> VariableSummary:
    summary = VariableSummary(
        kind=variable.kind,
        windows=len(codes),
        answered=sum(code.value is not None for code in codes),
        counts=_counted(variable, (code.value for code in codes)),
        keyed=sum(code.reference is not None for code in codes),
        reference_counts=_counted(variable, (code.reference for code in codes)),
    )
    if variable.scale is None:
        return summary
    ratings = [code.value for code in codes if isinstance(code.value, int)]
    distances = [
        abs(code.value - code.reference)
        for code in codes
        if isinstance(code.value, int) and isinstance(code.reference, int)
    ]
    return replace(
        summary,
        mean=_mean(ratings),
        sd=statistics.stdev(ratings) if len(ratings) > 1 else None,
        mean_expected=_mean([code.expected for code in codes if code.expected is not None]),
        mean_distance=_mean(distances),
    )


def _counted(variable: Variable, values: Iterable[Value | None]) -> dict[str, int]:
    counts = Counter(str(value) for value in values if value is not None)
    return {option.key: counts[option.key] for option in variable.options}


def _mean(values: Sequence[float]) -> float | None:
    return statistics.fmean(values) if values else None
