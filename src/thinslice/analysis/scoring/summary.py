"""Everything that `score` reports."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from thinslice.analysis.scoring import reading
from thinslice.analysis.scoring.confidence import Calibration, calibration
from thinslice.analysis.scoring.cost import Spending
from thinslice.analysis.scoring.letters import ShownLetters, shown_letters
from thinslice.analysis.scoring.open_answers import OpenScore, score_open
from thinslice.analysis.scoring.rates import Rate, Share, Tally
from thinslice.analysis.scoring.sampled import SampledTally
from thinslice.analysis.scoring.trials import Trial, every_order
from thinslice.analysis.scoring.variables import VariableSummary, summarise_variables
from thinslice.benchmarks import Rules
from thinslice.benchmarks.base import Draw
from thinslice.core.records import Option
from thinslice.runs.store import RunSpec
from thinslice.runs.store.spec import TRAINED_ON
from thinslice.runs.store.verdicts import StoredJudge
from thinslice.stats.detection import Detection, detection
from thinslice.stats.intervals import Interval
from thinslice.stats.paired import detectable_difference


@dataclass(frozen=True, slots=True)
class Exclusion:
    """A question that is left out of every count."""

    question_id: str
    """Which one."""
    reason: str
    """`failed`, `missing_media` or `unanswered`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class GroupMean:
    """One group's part of a macro mean."""

    accuracy: float | None
    """The mean of its kinds' accuracies."""
    interval: Interval | None
    """Its 95% interval."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Score(Rate):
    """How one respondent did. The counts and rates at the top are of multiple-choice questions."""

    benchmark: str
    """The name in the benchmark's rules."""
    title: str = field(default="", compare=False)
    """The set's title."""
    model: str
    """The model's name, or that of the file of predictions."""
    adapter: str | None = None
    """The name of its adapter."""
    seen_in_training: Sequence[str] | None = ()
    """Scored sources that the adapter was trained on; `None` where that is unknown."""
    trained_on: str | None = None
    """For a model that was fitted to labels, such as one of cues: what it learnt from."""
    other_clip: bool = False
    """Whether each question was shown another clip."""
    imported: Mapping[str, Any] | None = None
    """For another tool's results: the `tool`, `file` and `order`, and what is `unknown`."""
    protocol: str | None
    """The protocol's name; `None` if it is not known."""
    inputs: Sequence[str] | None
    """What the model was shown; `None` if that is not known."""
    filters: Mapping[str, Any]
    """How the questions were last selected."""
    sample: Draw | None = None
    """What a sample holds of the set. Its rates' intervals are then for the whole set's rates."""
    complete: bool
    """Whether no question is excluded."""
    keyless: bool = False
    """Whether the set has no references, so that the answers are only counted."""
    sources: int
    """How many recordings or dyads the questions are from."""
    statuses: Mapping[str, int]
    """How many replies were answered, unparsed and refused."""
    distribution: Mapping[str, int] = field(default_factory=dict)
    """How many replies chose each option: by text if all questions share theirs, else by key."""
    distribution_by: Mapping[str, Mapping[str, Mapping[str, int]]] = field(default_factory=dict)
    """The same, by tag and value."""
    variables: Mapping[str, VariableSummary] = field(default_factory=dict)
    """For a codebook, how each variable's codes are distributed."""
    truncated: int
    """How many replies, open ones too, ran out of tokens."""
    unparsed: reading.Unparsed = field(default_factory=reading.Unparsed)
    """The multiple-choice replies in which no choice was found."""
    parser_versions: Sequence[int] = ()
    """The versions of the parser that read the replies; empty if none needed it."""
    reparsed: reading.Reparsed | None = None
    """What changed, if the replies were read again for this score."""
    model_versions: Mapping[str, int] = field(default_factory=dict)
    """How many replies came from each version that the provider says it served."""
    orders: int = 1
    """In how many orders of its options a question was asked, at most. Rates are their means."""
    right_in_every_order: float | None = None
    """The share of questions that are right in all their orders; `None` with one order."""
    right_in_every_order_interval: Interval | None = None
    """Its 95% interval."""
    shown_letters: ShownLetters | None = None
    """The letters that were given; `None` if none was, or the order shown is not known."""
    macro_accuracy: float | None
    """The mean of the groups' means, where the rules have one."""
    macro_interval: Interval | None
    """Its 95% interval."""
    macro_chance: float | None
    """The macro mean of guessing."""
    macro_by_group: Mapping[str, GroupMean]
    """Each group's mean."""
    d_prime: float | None
    """How well two labels are told apart, where one is the signal."""
    d_prime_interval: Interval | None
    """Its 95% interval."""
    criterion: float | None
    """How far the answers lean away from the signal."""
    criterion_interval: Interval | None
    """Its 95% interval."""
    calibration: Calibration | None
    """What the probabilities add, if the model gave any."""
    detectable_difference: float | None
    """The least gap in the headline that would show between two such runs with unrelated errors."""
    by: Mapping[str, Mapping[str, Rate]]
    """The counts and rates, by tag and value."""
    open: OpenScore
    """The scores of the open questions."""
    tokens: Mapping[str, int]
    """The tokens that the provider counted, by kind."""
    excluded: Sequence[Exclusion]
    """The questions on which the respondent never had its say."""
    errors: Mapping[str, int]
    """Why questions were excluded, and how many for each reason."""
    unavailable_videos: Mapping[str, str]
    """Sources that `fetch` could not get, with the reason."""
    cost: float | None = None
    """The dollars that the run has cost, if it was given prices."""
    spending: Spending | None = None
    """The requests behind that, with the tries that gave no answer."""
    rules: Rules = field(default=Rules(name="", title=""), repr=False, compare=False)
    """The rules that it was scored by. They are no part of the JSON."""

    @property
    def headline_chance(self) -> float | None:
        """What guessing would score on the headline."""
        return self.chance if self.macro_chance is None else self.macro_chance

    @property
    def headline(self) -> float | None:
        """The one number to rank by: the macro mean where the rules have one, else accuracy."""
        return self.accuracy if self.macro_accuracy is None else self.macro_accuracy

    @property
    def is_trained(self) -> bool:
        """Whether the model learnt from labels, as a model of cues or an adapter has."""
        return bool(self.trained_on or self.adapter)

    def to_dict(self) -> dict[str, Any]:
        """What `score --json` prints."""
        values = asdict(self)
        del values["rules"]
        return values


def summarise(
    trials: Sequence[Trial],
    rules: Rules,
    model: str,
    spec: RunSpec | None,
    unavailable: Mapping[str, str],
    judges: Sequence[StoredJudge] = (),
) -> Score:
    """Score one respondent's trials. `spec` is the run's, if they are from one."""
    excluded = [trial for trial in trials if trial.excluded_for]
    kept = [trial for trial in trials if not trial.excluded_for]
    tally = Tally([trial for trial in kept if not trial.is_open], rules)
    # Runs are compared by the usual intervals, whether or not they are samples.
    headline_interval = tally.macro().interval or tally.accuracy().interval
    if spec and spec.draw:
        tally = SampledTally(tally.trials, rules, spec.draw)
    overall, macro = tally.rate(), tally.macro()
    detectable = None
    if headline_interval:
        detectable = min(1.0, detectable_difference(headline_interval, of_two_such=True))
    groups = {tag: tally.groups(tag) for tag in rules.breakdowns}
    choices = _Choices(tally.trials, rules)
    orders = spec.orders if spec else 1
    always_right = tally.right_in_every_order() if orders > 1 else Share()
    replies, choice_replies = every_order(kept), every_order(tally.trials)
    score = Score(
        **asdict(overall),
        **asdict(trial_detection(tally.trials, rules.signal)),
        benchmark=rules.name,
        title=rules.title,
        rules=rules,
        model=model,
        protocol=None,
        inputs=None,
        filters={},
        complete=not excluded,
        keyless=not any(trial.is_keyed for trial in trials),
        sources=len(set(tally.sources.tolist())),
        statuses=dict(Counter(t.answer.status.value for t in choice_replies if t.answer)),
        distribution=choices.counted(range(len(tally.trials))),
        distribution_by={
            tag: {value: choices.counted(members.tolist()) for value, members in values.items()}
            for tag, values in groups.items()
        },
        variables=summarise_variables(trials),
        truncated=sum(trial.answer.truncated for trial in replies if trial.answer),
        unparsed=reading.unparsed_in(choice_replies),
        parser_versions=reading.parser_versions(replies),
        model_versions=reading.model_versions(replies),
        orders=orders,
        right_in_every_order=always_right.value,
        right_in_every_order_interval=always_right.interval,
        shown_letters=shown_letters(choice_replies),
        macro_accuracy=macro.value,
        macro_interval=macro.interval,
        macro_chance=tally.macro_chance(),
        macro_by_group=_group_means(tally),
        calibration=calibration(tally.trials, signal_in(tally.trials, rules.signal)),
        detectable_difference=detectable,
        by={
            tag: {value: tally.rate(members) for value, members in values.items()}
            for tag, values in groups.items()
        },
        open=score_open([trial for trial in kept if trial.is_open], judges),
        tokens=_tokens(trials),
        excluded=[Exclusion(trial.question.id, str(trial.excluded_for)) for trial in excluded],
        errors=dict(Counter(t.failure.error for t in excluded if t.failure and t.failure.error)),
        unavailable_videos=unavailable,
    )
    return _of_run(score, spec, kept) if spec else score


def signal_in(trials: Sequence[Trial], signal: str | None) -> str | None:
    """The signal, if it is one of just two options. A set may have other labels than the usual."""
    keys = trials[0].question.wording.option_texts if trials else {}
    return signal if len(keys) == 2 and signal in keys else None


def trial_detection(trials: Sequence[Trial], signal: str | None) -> Detection:
    """The d′ and criterion of the answered trials; empty without a signal."""
    if signal is None or signal_in(trials, signal) is None:
        return Detection()
    on_signal: list[float] = []
    on_noise: list[float] = []
    for trial in trials:
        choices = [order.choice for order in trial.orders if order.choice]
        if choices and trial.is_keyed:
            shares = on_signal if trial.question.reference == signal else on_noise
            shares.append(choices.count(signal) / len(choices))
    return detection(sum(on_signal), len(on_signal), sum(on_noise), len(on_noise))


class _Choices:
    """Counts chosen options, under names that mean the same in every question."""

    def __init__(self, trials: Sequence[Trial], rules: Rules) -> None:
        offered = [trial.question.wording.options for trial in trials]
        share_texts = len({frozenset(o.text for o in options) for options in offered}) == 1

        def name(option: Option) -> str:
            return option.text if share_texts and not rules.fixed_labels else option.key

        self._names = sorted({name(option) for options in offered for option in options})
        self._offered = offered if rules.is_codebook else None
        self._chosen = [
            [name(o) for order in trial.orders for o in options if o.key == order.choice]
            for trial, options in zip(trials, offered, strict=True)
        ]

    def counted(self, places: Sequence[int]) -> dict[str, int]:
        counts = Counter(name for place in places for name in self._chosen[place])
        if self._offered is None:
            return {name: counts[name] for name in self._names}
        # Each variable has options of its own, in an order that means something.
        return {o.key: counts[o.key] for place in places for o in self._offered[place]}


def _group_means(tally: Tally) -> dict[str, GroupMean]:
    if tally.rules.macro_levels is None:
        return {}
    means = {}
    for group, members in tally.groups(tally.rules.macro_levels[0]).items():
        mean = tally.macro(members)
        means[group] = GroupMean(accuracy=mean.value, interval=mean.interval)
    return means


def _tokens(trials: Sequence[Trial]) -> dict[str, int]:
    tokens = Counter[str]()
    for trial in every_order(trials):
        if trial.answer and trial.answer.usage:
            tokens.update(trial.answer.usage)
    return dict(tokens)


def _of_run(score: Score, spec: RunSpec, trials: Sequence[Trial]) -> Score:
    """The score, with what the run's specification says of how it came about."""
    seen = spec.seen_in_training if spec.adapter else []
    if seen:
        seen = sorted({trial.source for trial in trials}.intersection(seen))
    return replace(
        score,
        adapter=spec.adapter_name,
        seen_in_training=seen,
        trained_on=spec.other_settings.get(TRAINED_ON),
        other_clip=spec.other_clip,
        imported=spec.imported,
        protocol=spec.protocol if spec.knows("protocol") else None,
        inputs=spec.inputs if spec.knows("inputs") else None,
        filters=spec.filters,
        sample=spec.draw,
    )
