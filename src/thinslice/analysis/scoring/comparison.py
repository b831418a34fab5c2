"""Runs against each other, paired on the questions that they have in common."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from thinslice.analysis.scoring.deciding import DEFAULTS, deciding_settings
from thinslice.analysis.scoring.open_answers import RANGES, overlap_of, verdict_of
from thinslice.analysis.scoring.pairing import Against, Pairing, open_pairing
from thinslice.analysis.scoring.rates import macro_cells
from thinslice.analysis.scoring.runs import RunPath, ScoredRun
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.core.errors import InputError
from thinslice.core.records import VARIABLE
from thinslice.stats.intervals import codes
from thinslice.stats.paired import Difference, holm, paired_difference

UNKNOWN = "unknown"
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
    """How many common questions differ in wording or reference."""
    changed_media: int
    """How many common clips differ in content, where both runs had the same inputs."""
    measures: Sequence[Measure]
    """The difference in each score that both have."""
    seen_in_training: Sequence[str] = ()
    """Common sources that either run's adapter was trained on."""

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
    if not any(comparison.measures for comparison in comparisons):
        raise InputError(
            "These runs have no answered question in common. Check their sets and filters."
        )
    return comparisons


def compare_pairs(pairs: Iterable[tuple[ScoredRun, ScoredRun]]) -> list[Comparison]:
    """Compare these pairs of runs, correcting each measure's tests together."""
    comparisons = [_compare(first, second) for first, second in pairs]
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


def _compare(first: ScoredRun, second: ScoredRun) -> Comparison:
    if first.rules.name != second.rules.name:
        raise InputError(
            f"{first.name} is {first.rules.title} and {second.name} is {second.rules.title}. "
            "Compare runs of one benchmark."
        )
    firsts, seconds = _scorable(first), _scorable(second)
    pairs = [Pair(trial, seconds[name]) for name, trial in firsts.items() if name in seconds]
    if first.stored.set_file:  # Two sets whose rows are numbered share ids, and nothing else.
        pairs = [pair for pair in pairs if _is_about_one_thing(pair, first.rules)]
    seen = {*(first.spec.seen_in_training or ()), *(second.spec.seen_in_training or ())}
    return Comparison(
        first=first.name,
        second=second.name,
        differences=_spec_differences(first, second),
        common=len(pairs),
        not_common=len(firsts) + len(seconds) - 2 * len(pairs),
        changed_questions=sum(map(_has_changed, pairs)),
        seen_in_training=sorted(seen.intersection(pair.first.source for pair in pairs)),
        changed_media=len(_changed_clips(pairs, first, second)),
        measures=[*_choice_measures(pairs, first.rules), *_open_measures(pairs, first, second)],
    )


def _scorable(run: ScoredRun) -> dict[str, Trial]:
    return {t.question.id: t for t in run.trials if t.is_keyed and not t.excluded_for}


def _is_about_one_thing(pair: Pair, rules: Rules) -> bool:
    """Whether both are about one clip or, in a set without media, ask one question."""
    one, other = pair.first.question, pair.second.question
    return one.clip_id == other.clip_id if rules.inputs else one.wording.text == other.wording.text


def _has_changed(pair: Pair) -> bool:
    one, other = pair.first.question, pair.second.question
    return not one.wording.is_like(other.wording) or one.reference != other.reference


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
    hashes_differ_anyway = first.spec.uses_keyframe != second.spec.uses_keyframe
    if first.spec.inputs != second.spec.inputs or hashes_differ_anyway:
        return set()
    changed = set()
    for pair in pairs:
        question = pair.first.question
        one, other = (run.stored.last_answers[question.id].media_hash for run in (first, second))
        if one and other and one != other:
            changed.add(question.clip_id)
    return changed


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


def _open_measures(pairs: Sequence[Pair], first: ScoredRun, second: ScoredRun) -> Iterator[Measure]:
    """Word overlap, and the verdicts of the latest judge that both runs have had."""
    pairs = [pair for pair in pairs if pair.first.is_open and pair.second.is_open]
    if not pairs:
        return
    overlaps = [_Scores(one.source, overlap_of(one), overlap_of(other)) for one, other in pairs]
    yield _measure("rouge_l", overlaps)
    seconds_judges = {judge.name: judge for judge in second.judges}
    judge = next((judge for judge in first.judges if judge.name in seconds_judges), None)
    if judge is None:
        return
    for metric, most in RANGES.items():
        scores = []
        for pair in pairs:
            one = verdict_of(pair.first, judge, metric)
            other = verdict_of(pair.second, seconds_judges[judge.name], metric)
            if "score" in one and "score" in other:
                scores.append(_Scores(pair.first.source, one["score"], other["score"]))
        if scores:
            yield _measure(metric, scores, most=most)
