"""What a score says of the orders of the options, and of the letters chosen, in words."""

from collections.abc import Iterator, Mapping

from thinslice.analysis.scoring import Score
from thinslice.report.views.layout import percent, percent_range


def setting(score: Score) -> Iterator[str]:
    """How to read the numbers of a run in several orders."""
    if score.orders == 1:
        return
    if score.variables:
        meaning = "A window's code is the commonest of its orders' choices. A scale has one order."
        if not score.keyless:
            meaning += " Accuracy is a mean over the orders."
    elif score.keyless:
        meaning = "The counts of options are of replies, in all orders."
    else:
        meaning = "Scores are means over a question's orders, and counts of questions are rounded."
    yield f"Each multiple-choice question is asked in up to {score.orders} orders. {meaning}"


def consistency(score: Score) -> Iterator[str]:
    """The share of questions that are right in every order, if there were several."""
    if score.right_in_every_order is not None:
        interval = percent_range(score.right_in_every_order_interval)
        yield f"Right in every order: {percent(score.right_in_every_order)} ({interval})."


def letters_in_words(counts: Mapping[str, int]) -> str:
    """How often each letter was given, as `A 12, B 9`."""
    return ", ".join(f"{letter} {count:,}" for letter, count in counts.items())
