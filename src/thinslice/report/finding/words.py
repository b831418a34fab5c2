"""Names, scores and differences as they stand in a sentence."""

from collections.abc import Sequence

from thinslice.analysis.lead import Mark
from thinslice.core.errors import abridged
from thinslice.report.views.layout import number, number_range, p_value, percent, percent_range
from thinslice.stats.intervals import Interval

MOST_NAMED = 3
"""A sentence names this many runs or variables, and counts the rest."""
MEASURES = {
    "macro_accuracy": "a macro accuracy",
    "accuracy": "an accuracy",
    "similarity": "a similarity",
    "rouge_l": "a word overlap (ROUGE-L)",
}


def named(names: Sequence[str]) -> str:
    """`a`, `a and b`, `a, b and c`, or `a, b, c and 4 more`."""
    if not 1 < len(names) <= MOST_NAMED:
        return abridged(names, MOST_NAMED)
    return f"{', '.join(names[:-1])} and {names[-1]}"


def counted(count: int, noun: str) -> str:
    """`1 run` or `2 runs`."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def mark_in_words(mark: Mark) -> str:
    """`an accuracy of 61.5% (95% CI 58.0–64.9)`."""
    value: str = percent(mark.value)
    interval = percent_range(mark.interval)
    if mark.measure == "similarity":
        value, interval = f"{number(mark.value)} out of 3", number_range(mark.interval)
    words = f"{MEASURES[mark.measure]} of {value}"
    return f"{words} (95% CI {interval})" if mark.interval else words


def gap_in_words(measure: str, gap: float) -> str:
    """The size of a difference, as `3.5 points`, or `0.25` on a judge's scale."""
    return number(abs(gap)) if measure == "similarity" else f"{100 * abs(gap):.1f} points"


def evidence(measure: str, interval: Interval, p: float) -> str:
    """A difference's interval and corrected test, as `95% CI -1.0 to 8.0, p = 0.120`."""
    return f"{interval_in_words(measure, interval)}, {p_in_words(p)}"


def interval_in_words(measure: str, interval: Interval) -> str:
    """A difference's interval, as `95% CI -1.0 to 8.0`."""
    if measure == "similarity":
        return f"95% CI {number_range(interval)}"
    low, high = interval
    return f"95% CI {number(100 * low, 1)} to {number(100 * high, 1)}"


def p_in_words(p: float) -> str:
    """`p = 0.120`, or `p < 0.001`."""
    shown = p_value(p)
    return f"p < {shown[1:]}" if shown.startswith("<") else f"p = {shown}"


def mirrored(interval: Interval) -> Interval:
    """A difference's interval, seen from the other side."""
    return -interval[1], -interval[0]
