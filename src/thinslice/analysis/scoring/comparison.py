"""Runs against each other, paired on the questions that they have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from thinslice.analysis.scoring.deciding import DEFAULTS, deciding_settings
from thinslice.analysis.scoring.open_answers import RANGES, overlap_of, verdict_of
from thinslice.analysis.scoring.pairing import Against, Pairing, open_pairing
from thinslice.analysis.scoring.rates import macro_cells
from thinslice.analysis.scoring.runs import RunPath, ScoredRun
from thinslice.analysis.scoring.same_data import asks_otherwise, is_other_data, saw_same_media
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.core.errors import InputError
from thinslice.core.records import VARIABLE
from thinslice.stats.intervals import codes
from thinslice.stats.paired import Difference, holm, paired_difference

UNKNOWN = "unknown"
HEADLINES = ("macro_accuracy", "accuracy", "similarity", "rouge_l")
"""The first of these that was tested stands for a pair of runs."""
ACCURACY_ON = "accuracy: "
"""What a measure's name has before a codebook's variable."""


class Pair(NamedTuple):
    """One question as two runs answered it."""

    first: Trial
    """The first run's trial."""
    second: Trial
    """The second's."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Measure(Difference):
    """A paired difference in one score."""

    name: str
    """Which score, such as `accuracy` or `rouge_l`."""
    p_holm: float = 1.0
    """The p value, corrected across all pairs of runs that have this measure."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Comparison:
    """Two runs against each other."""

    first: str
    """The first run's name."""
    second: str
    """The second's."""
    differences: Mapping[str, tuple[Any, Any]]
    """Each part of the specification that differs, as the first and the second have it."""
    common: int
    """How many questions both had their say on."""
    not_common: int
    """How many only one did."""
    changed_questions: int
    """How many more share an id but differ in wording or reference, and so are not paired."""
    changed_media: int
    """How many common clips differ in content, where both runs had the same inputs."""
    measures: Sequence[Measure]
    """The difference in each score that both have."""
    seen_in_training: Sequence[str] = ()
    """Common sources that either run's adapter was trained on."""
    is_other_data: bool = False
    """Whether the runs share ids that stand for other questions. Nothing is then paired."""
    judge: str | None = None
    """The judge of both runs' open answers, if they have had the same one."""

    @property
    def headline(self) -> Measure | None:
        """The measure that stands for the pair; `None` if nothing was paired."""
        measures = {measure.name: measure for measure in self.measures}
        return next((measures[name] for name in HEADLINES if name in measures), None)

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints for this pair."""
        return asdict(self)


def compare(
    *runs: RunPath, against: Against | None = None, key: RunPath | None = None
) -> list[Comparison]:
    """Compare every pair of the runs, or each with a baseline, with Holm's correction across them.

    `against` is one baseline, or a mapping from runs to theirs; it is the first of each pair. A
    sweep's folder stands for its runs, and brings the sweep's own baselines.
    """
    return compare_pairing(open_pairing(runs, against, key))


def compare_pairing(pairing: Pairing) -> list[Comparison]:
    """Compare runs that are already open, as `compare` does."""
    if len(pairing.runs) < 2:
        raise InputError("Give two or more runs to compare, or one and another as --against.")
    for run in pairing.runs:
        run.require_references("a comparison")
    comparisons = compare_pairs(pairing.pairs_to_test())
    if any(comparison.measures for comparison in comparisons):
        return comparisons
    fix = "Check their sets and filters."
    if any(comparison.is_other_data for comparison in comparisons):
        fix = (
            "They are on different data, in which the same ids stand for other questions or clips. "
            "Run both models on one set."
        )
    raise InputError(f"These runs have no answered question in common. {fix}")


def compare_pairs(
    pairs: Iterable[tuple[ScoredRun, ScoredRun]], judge: str | None = None
) -> list[Comparison]:
    """Compare these pairs of runs, correcting each measure's tests together.

    Open answers are compared under `judge`, or else the latest that both of a pair have had.
    """
    comparisons = [_compare(first, second, judge) for first, second in pairs]
    p_values: dict[str, list[float]] = {}
    for comparison in comparisons:
        for measure in comparison.measures:
            p_values.setdefault(measure.name, []).append(measure.p_value)
    corrected = {name: iter(holm(family)) for name, family in p_values.items()}

    def with_correction(comparison: Comparison) -> Comparison:
        measures = [
            replace(measure, p_holm=next(corrected[measure.name]))
            for measure in comparison.measures
        ]
        return replace(comparison, measures=measures)

    return list(map(with_correction, comparisons))


def _compare(first: ScoredRun, second: ScoredRun, judge: str | None) -> Comparison:
    if first.rules.name != second.rules.name:
        raise InputError(
            f"{first.name} is {first.rules.title} and {second.name} is {second.rules.title}. "
            "Compare runs of one benchmark."
        )
    firsts, seconds = _scorable(first), _scorable(second)
    pairs = [Pair(trial, seconds[name]) for name, trial in firsts.items() if name in seconds]
    if first.stored.set_file:  # Two sets whose rows are numbered share ids, and nothing else.
        pairs = [pair for pair in pairs if _is_about_one_thing(pair, first.rules)]
    shared_ids, changed = len(pairs), sum(asks_otherwise(*pair) for pair in pairs)
    on_other_data = is_other_data(first, second)
    if on_other_data:
        shared_ids, pairs = 0, []
    pairs = [pair for pair in pairs if not asks_otherwise(*pair)]
    judge = _shared_judge(first, second, preferred=judge)
    seen = {*(first.spec.seen_in_training or ()), *(second.spec.seen_in_training or ())}
    return Comparison(
        first=first.name,
        second=second.name,
        differences=_spec_differences(first, second),
        common=len(pairs),
        not_common=len(firsts) + len(seconds) - 2 * shared_ids,
        changed_questions=changed,
        seen_in_training=sorted(seen.intersection(pair.first.source for pair in pairs)),
        changed_media=len(_changed_clips(pairs, first, second)),
        measures=[
            *_choice_measures(pairs, first.rules),
            *_open_measures(pairs, first, second, judge),
        ],
        is_other_data=on_other_data,
        judge=judge,
    )


def _scorable(run: ScoredRun) -> dict[str, Trial]:
    return {t.question.id: t for t in run.trials if t.is_keyed and not t.excluded_for}


def _is_about_one_thing(pair: Pair, rules: Rules) -> bool:
    """Whether both are about one clip or, in a set without media, ask one question."""
    one, other = pair.first.question, pair.second.question
    return one.clip_id == other.clip_id if rules.inputs else one.wording.text == other.wording.text


def _shared_judge(first: ScoredRun, second: ScoredRun, preferred: str | None) -> str | None:
    seconds_judges = {judge.name for judge in second.judges}
    shared = [judge.name for judge in first.judges if judge.name in seconds_judges]
    return preferred if preferred in shared else next(iter(shared), None)


def _spec_differences(first: ScoredRun, second: ScoredRun) -> dict[str, tuple[Any, Any]]:
    def stated(run: ScoredRun) -> dict[str, Any]:
        values = deciding_settings(run.spec)
        del values["seen_in_training"]
        values["imported"] = run.spec.imported and run.spec.imported["tool"]
        return {key: value if run.spec.knows(key) else UNKNOWN for key, value in values.items()}

    def unstated(run: ScoredRun, key: str) -> Any:
        return None if run.spec.imported else DEFAULTS.get(key)

    ones, others = stated(first), stated(second)
    pairs = {
        key: (ones.get(key, unstated(first, key)), others.get(key, unstated(second, key)))
        for key in ones | others
    }
    return {key: (one, other) for key, (one, other) in pairs.items() if one != other}


def _changed_clips(pairs: Sequence[Pair], first: ScoredRun, second: ScoredRun) -> set[str]:
    questions = (pair.first.question for pair in pairs)
    return {q.clip_id for q in questions if saw_same_media(first, second, q.id) is False}


class _Scores(NamedTuple):
    """What the two runs scored on one question."""

    source: str
    first: float
    second: float


def _measure(name: str, scores: Sequence[_Scores], **how: Any) -> Measure:
    sources, firsts, seconds = zip(*scores, strict=True)
    return Measure(name=name, **asdict(paired_difference(firsts, seconds, codes(sources), **how)))


def _choice_measures(pairs: Sequence[Pair], rules: Rules) -> Iterator[Measure]:
    pairs = [pair for pair in pairs if pair.first.counts(rules) and pair.second.counts(rules)]
    if not pairs:
        return
    scores = [_Scores(one.source, one.credit(rules), other.credit(rules)) for one, other in pairs]
    yield _measure("accuracy", scores)
    if rules.macro_levels:
        cells = macro_cells([pair.first for pair in pairs], rules.macro_levels)
        yield _measure("macro_accuracy", scores, cells=cells.of_trial, weights=cells.weights)
    if rules.is_codebook:
        by_variable: dict[str, list[_Scores]] = {}
        for pair, scored in zip(pairs, scores, strict=True):
            by_variable.setdefault(pair.first.question.tags[VARIABLE], []).append(scored)
        for variable, of_variable in by_variable.items():
            yield _measure(ACCURACY_ON + variable, of_variable)


def _open_measures(
    pairs: Sequence[Pair], first: ScoredRun, second: ScoredRun, judge: str | None
) -> Iterator[Measure]:
    """Word overlap, and the verdicts of a judge that both runs have had."""
    pairs = [pair for pair in pairs if pair.first.is_open and pair.second.is_open]
    if not pairs:
        return
    overlaps = [_Scores(one.source, overlap_of(one), overlap_of(other)) for one, other in pairs]
    yield _measure("rouge_l", overlaps)
    if judge is None:
        return
    of_first, of_second = (
        next(stored for stored in run.judges if stored.name == judge) for run in (first, second)
    )
    for metric, most in RANGES.items():
        scores = []
        for pair in pairs:
            one = verdict_of(pair.first, of_first, metric)
            other = verdict_of(pair.second, of_second, metric)
            if "score" in one and "score" in other:
                scores.append(_Scores(pair.first.source, one["score"], other["score"]))
        if scores:
            yield _measure(metric, scores, most=most)
