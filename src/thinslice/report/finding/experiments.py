"""What the tests against baselines show, and what an audit's controls do."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from thinslice.analysis.auditing import Audit
from thinslice.analysis.auditing.controls import NO_INPUT
from thinslice.analysis.lead import LEVEL
from thinslice.analysis.scoring.comparison import Comparison, Measure
from thinslice.report.finding.words import counted, evidence, gap_in_words, mirrored, named
from thinslice.report.views.layout import percent


class _Test(NamedTuple):
    run: str
    measure: Measure


def baselines_finding(comparisons: Sequence[Comparison], ranked: Collection[str]) -> Iterator[str]:
    """Which runs clearly differ from their baselines. Only the `ranked` runs are spoken of."""
    tests, baselines, left_out = [], set(), []
    for pair in comparisons:
        if pair.headline and pair.first in ranked and pair.second in ranked:
            tests.append(_Test(pair.second, pair.headline))
            baselines.add(pair.first)
        else:
            left_out.append(pair.second)
    baseline = f"the baseline {min(baselines)}" if len(baselines) == 1 else "their baselines"
    if len(tests) == 1:
        yield _one_test(tests[0], baseline)
    elif tests:
        yield from _many_tests(tests, baseline)
    if left_out:
        why = "it or its baseline is" if len(left_out) == 1 else "they or their baselines are"
        yield f"Nothing is concluded for {named(left_out)}, as {why} not ranked or paired."


def controls_finding(audit: Audit) -> Iterator[str]:
    """Whether the audited model's score falls when it is given no input."""
    control = next((control for control in audit.controls if control.name == NO_INPUT), None)
    if control is None:
        return
    scores = (
        f"Given no input, {audit.model} has an accuracy of {percent(control.second)}, against "
        f"{percent(control.first)} as usual"
    )
    figures = f"difference: {evidence(control.name, control.interval, control.p_holm)}"
    if control.difference < 0 and control.p_holm < LEVEL:
        yield f"{scores}, so it does use the clips ({figures})."
    else:
        yield f"{scores}, so these data do not show that the clips help it ({figures})."


def _one_test(test: _Test, baseline: str) -> str:
    measure = test.measure
    if round(measure.difference, 4) == 0:
        return f"{test.run} scores the same as {baseline}."
    interval = measure.interval if measure.difference > 0 else mirrored(measure.interval)
    verdict = "is more than luck explains" if measure.p_holm < LEVEL else "could be luck"
    figures = evidence(measure.name, interval, measure.p_holm)
    return f"{test.run} is {_distance(measure)} {baseline}, which {verdict} ({figures})."


def _many_tests(tests: Sequence[_Test], baseline: str) -> Iterator[str]:
    clear = [test for test in tests if test.measure.p_holm < LEVEL]
    clear.sort(key=lambda test: -abs(test.measure.difference))
    opening = f"Of {counted(len(tests), 'run')} tested against {baseline}"
    if not clear:
        yield f"{opening}, none differs by more than luck explains."
        return
    better = [test.run for test in clear if test.measure.difference > 0]
    worse = [test.run for test in clear if test.measure.difference < 0]
    verdicts = [
        f"{named(runs)} {'is' if len(runs) == 1 else 'are'} clearly {side}"
        for side, runs in {"better": better, "worse": worse}.items()
        if runs
    ]
    if rest := len(tests) - len(clear):
        verdicts.append(f"the gap of the other {counted(rest, 'run')} could be luck")
    yield f"{opening}, {'; '.join(verdicts)}."
    largest = clear[0]
    yield f"The largest clear gap puts {largest.run} {_distance(largest.measure)} its baseline."


def _distance(measure: Measure) -> str:
    side = "above" if measure.difference > 0 else "below"
    return f"{gap_in_words(measure.name, measure.difference)} {side}"
