"""Which run leads a ranking, and whether it is clearly ahead of the others and of chance."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from thinslice.analysis.scoring.comparison import Comparison, Measure, compare_pairs
from thinslice.analysis.scoring.ranking import Ranking
from thinslice.analysis.scoring.rates import macro_cells
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.stats.intervals import Interval, codes
from thinslice.stats.paired import paired_difference

LEVEL = 0.05
"""A difference is clear if its corrected p value is below this."""

AgainstChance = Literal["above", "above, as the best of several", "unclear", "below"]


class Mark(NamedTuple):
    """The score that a run is ranked by."""

    measure: str
    """`macro_accuracy`, `accuracy`, `similarity` or `rouge_l`."""
    value: float
    """The score."""
    interval: Interval | None
    """Its 95% interval."""
    questions: int
    """How many questions it is on."""


class Rival(NamedTuple):
    """A ranked run that scored less than the leader."""

    name: str
    """The run's name."""
    test: Measure | None
    """Its score less the leader's, paired; `None` if they share no question."""

    @property
    def is_beaten(self) -> bool:
        """Whether the leader is ahead of it by more than luck explains."""
        return self.test is not None and self.test.difference < 0 and self.test.p_holm < LEVEL


@dataclass(frozen=True, slots=True, kw_only=True)
class Lead:
    """The best of a set's comparable runs."""

    run: ScoredRun
    """The run that is ranked first."""
    mark: Mark
    """Its score."""
    tied: Sequence[str]
    """The other runs with that very score."""
    rivals: Sequence[Rival]
    """The rest, best first."""
    comparisons: Sequence[Comparison]
    """The leader against each other ranked run, corrected together."""
    set_size: int | None
    """How many such questions the set has; `None` if its data cannot be read."""
    chance: float | None
    """What guessing would score; `None` for open questions."""
    against_chance: AgainstChance | None
    """Where the leader stands beside that."""


def lead_of(ranking: Ranking) -> Lead | None:
    """Test the first of the ranked runs; `None` if no run is ranked."""
    mark = mark_of(ranking.ranked[0], ranking.judge) if ranking.ranked else None
    if mark is None:
        return None
    leader, *others = ranking.ranked
    comparisons = compare_pairs(((leader, other) for other in others), ranking.judge)
    tied, rivals = [], []
    for other, comparison in zip(others, comparisons, strict=True):
        other_mark = mark_of(other, ranking.judge)
        if other_mark and math.isclose(other_mark.value, mark.value, abs_tol=1e-9):
            tied.append(other.name)
        else:
            tests = (test for test in comparison.measures if test.name == mark.measure)
            rivals.append(Rival(other.name, next(tests, None)))
    chance = None if ranking.yardstick.is_open else leader.score.headline_chance
    return Lead(
        run=leader,
        mark=mark,
        tied=tied,
        rivals=rivals,
        comparisons=comparisons,
        set_size=_set_size(leader, is_open=ranking.yardstick.is_open),
        chance=chance,
        against_chance=_against_chance(leader, mark, chance, len(ranking.ranked)),
    )


def mark_of(run: ScoredRun, judge: str | None = None) -> Mark | None:
    """A run's headline or, without multiple choice, its open answers'; `None` if it has neither."""
    score = run.score
    counted = sum(trial.counts(run.rules) for trial in run.trials)
    if score.macro_accuracy is not None:
        return Mark("macro_accuracy", score.macro_accuracy, score.macro_interval, counted)
    if score.accuracy is not None:
        return Mark("accuracy", score.accuracy, score.interval, counted)
    judged = score.open.by_judge(judge)
    if judged and judged.similarity.mean is not None:
        similarity = judged.similarity
        return Mark("similarity", judged.similarity.mean, similarity.interval, similarity.count)
    if score.open.rouge_l is None:
        return None
    return Mark("rouge_l", score.open.rouge_l, score.open.rouge_l_interval, score.open.questions)


def _set_size(run: ScoredRun, *, is_open: bool) -> int | None:
    if run.benchmark is None:
        return None
    questions = run.benchmark.questions
    return sum(bool(question.wording.options) != is_open for question in questions)


def _against_chance(
    run: ScoredRun, mark: Mark, chance: float | None, runs: int
) -> AgainstChance | None:
    """Go by the interval, but allow for the choice: of 20 guessers, one often clears chance."""
    if chance is None or mark.interval is None:
        return None
    low, high = mark.interval
    if high < chance:
        return "below"
    if low <= chance:
        return "unclear"
    if runs > 1 and runs * _p_against_guessing(run) >= LEVEL:
        return "above, as the best of several"
    return "above"


def _p_against_guessing(run: ScoredRun) -> float:
    rules = run.rules
    trials = [trial for trial in run.trials if trial.counts(rules)]
    cells = macro_cells(trials, rules.macro_levels) if rules.macro_levels else None
    return paired_difference(
        [1 / len(trial.question.wording.options) for trial in trials],
        [trial.credit(rules) for trial in trials],
        codes([trial.source for trial in trials]),
        cells=cells.of_trial if cells else None,
        weights=cells.weights if cells else None,
    ).p_value
