"""How far each crowd and model leans to one label, dyad by dyad."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from thinslice.analysis.cues.catalogue import DYAD, DYAD_NAMES
from thinslice.analysis.cues.labels import Labels
from thinslice.analysis.cues.sample import Sample
from thinslice.analysis.raters.leaderboard import Kind, unlocked_data
from thinslice.analysis.raters.ratings import ONLY_MODALITY, ratings_beside, read_ratings
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.trials import Trial, every_order
from thinslice.benchmarks import Benchmark, Rules
from thinslice.benchmarks.definition import CROWD
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless, composed
from thinslice.core.records import Clip, Option, Question, Wording

Columns = Mapping[str, str] | None
Basis = Literal["votes", "probabilities", "choices"]


@dataclass(frozen=True, slots=True)
class Respondent:
    """A crowd or a model, with its judgement of each dyad that it answered."""

    name: str
    """What tables call it."""
    kind: Kind
    """Whether it is people, a model whose answers came with the data, or one of the user's runs."""
    basis: Basis
    """What its judgements are made from."""
    judgements: Mapping[str, float]
    """For each dyad, how far it leans to the positive label, from 0 to 1."""


@dataclass(slots=True)
class Gathered:
    """The respondents to some dyads, and what a reader should know of them."""

    respondents: list[Respondent] = field(default_factory=list)
    """The crowds, then the runs, then the shipped models."""
    notes: list[str] = field(default_factory=list)
    """Who is left out and why, and where keys differ."""


class _Keys(NamedTuple):
    """The options of a question that stand for the two labels."""

    positive: str
    negative: str


def gather_respondents(
    sample: Sample, runs: Sequence[ScoredRun], ratings: Path | None, columns: Columns
) -> Gathered:
    """The runs, the crowd of each modality in the ratings, and the set's shipped models.

    Without `ratings`, those that lie with the set are read. A run of other clips is left out with
    a note, but is refused if no run is of these.
    """
    notes: list[str] = []
    usable = []
    for run in runs:
        if fault := _fault_of(run, sample):
            notes.append(f"{run.name} is left out: {fault}.")
        else:
            usable.append(run)
            notes += _other_keys(run, sample.labels)
    if runs and not usable:
        raise InputError(
            f"{runs[0].name} cannot be set beside these cues: {_fault_of(runs[0], sample)}. Give "
            "a run, cues and labels of the same clips."
        )

    benchmark = sample.labels.benchmark or _keyed_data(usable)
    if ratings is None and benchmark:
        ratings = ratings_beside(benchmark.folder)
    respondents = _crowds(ratings, benchmark, sample, columns) if ratings else []
    respondents += [_respondent(run.name, "run", run.trials, sample) for run in usable]
    if benchmark:
        try:
            respondents += _shipped_models(benchmark, sample, columns)
        except InputError as error:
            notes.append(f"The shipped models are left out. {error}")
    if silent := [respondent.name for respondent in respondents if not respondent.judgements]:
        notes.append(f"Left out, as they gave none of these dyads a label: {abridged(silent)}.")
    return Gathered([respondent for respondent in respondents if respondent.judgements], notes)


def _keyed_data(runs: Sequence[ScoredRun]) -> Benchmark | None:
    benchmark = unlocked_data(runs[0]) if runs else None
    return benchmark if benchmark and not benchmark.is_keyless else None


def _fault_of(run: ScoredRun, sample: Sample) -> str | None:
    """Why a run's answers are not judgements of these dyads' labels; `None` if they are."""
    labels, dyads = sample.labels, set(sample.table.dyads)
    questions = [trial.question for trial in run.trials if _dyad(trial.question) in dyads]
    if not questions:
        clips = list(dict.fromkeys(trial.question.clip_id for trial in run.trials))
        return f"none of its clips ({abridged(clips, 3)}) is a {DYAD} of {sample.table.path}"
    if not any(_keys_of(question, labels) for question in questions):
        return f"no question of it offers both {labels.positive} and {labels.negative}"
    # Sets number their clips alike, so equal ids do not make equal dyads.
    if labels.benchmark and (differing := _keyed_otherwise(run, labels)):
        return (
            f"it is of another set than {labels.path}, whose key differs on {abridged(differing)}"
        )
    return None


def _other_keys(run: ScoredRun, labels: Labels) -> list[str]:
    if differing := _keyed_otherwise(run, labels):
        return [
            f"The key of {run.name} differs from the labels, which count: {abridged(differing)}."
        ]
    return []


def _keyed_otherwise(run: ScoredRun, labels: Labels) -> list[str]:
    """The dyads to which the run's key gives the other label."""
    differing = []
    for question in (trial.question for trial in run.trials):
        keys, label = _keys_of(question, labels), labels.by_dyad.get(_dyad(question))
        if keys and label:
            other_key = keys.negative if label == labels.positive else keys.positive
            if question.reference == other_key:
                differing.append(question.clip_id)
    return differing


def _dyad(question: Question) -> str:
    """The question's clip, spelt as the readers of cues and labels spell it."""
    return composed(question.clip_id)


def _keys_of(question: Question, labels: Labels) -> _Keys | None:
    """The question's options for the two labels; `None` unless it offers both."""
    positive, negative = _key_for(question, labels.positive), _key_for(question, labels.negative)
    if positive is None or negative is None or positive == negative:
        return None
    return _Keys(positive, negative)


def _key_for(question: Question, label: str) -> str | None:
    for option in question.wording.options:
        if _plain(label) in map(_plain, (option.key, option.text, *option.words)):
            return option.key
    return None


def _plain(name: str) -> str:
    return " ".join(caseless(name).replace("_", " ").replace("-", " ").split())


def _respondent(name: str, kind: Kind, trials: Iterable[Trial], sample: Sample) -> Respondent:
    """The mean of each dyad's answers: of probabilities if all have them, and else of choices."""
    dyads = set(sample.table.dyads)
    choices: dict[str, list[float]] = defaultdict(list)
    probabilities: dict[str, list[float]] = defaultdict(list)
    has_probabilities = True
    for trial in every_order(trials):
        dyad, keys = _dyad(trial.question), _keys_of(trial.question, sample.labels)
        if dyad not in dyads or keys is None or trial.answer is None or trial.choice not in keys:
            continue
        choices[dyad].append(float(trial.choice == keys.positive))
        by_key = trial.answer.probabilities or {}
        if of_both := sum(by_key.get(key, 0.0) for key in keys):
            probabilities[dyad].append(by_key.get(keys.positive, 0.0) / of_both)
        else:
            has_probabilities = False

    basis: Basis = "votes" if kind == "people" else "choices"
    answers = choices
    if has_probabilities:
        basis, answers = "probabilities", probabilities
    return Respondent(name, kind, basis, {dyad: fmean(answers[dyad]) for dyad in answers})


def _crowds(
    path: Path, benchmark: Benchmark | None, sample: Sample, columns: Columns
) -> list[Respondent]:
    rated = benchmark or _as_set(sample)
    id_columns = (*rated.rules.other_id_columns, *DYAD_NAMES, "clip_id", "item")
    rated = replace(rated, rules=replace(rated.rules, other_id_columns=id_columns))
    if columns and DYAD in columns:
        columns = {"sample_id": columns[DYAD], **columns}
    ratings = read_ratings(path, rated, columns, strict=False)
    return [
        _respondent(_named(CROWD, modality), "people", (rating.trial for rating in given), sample)
        for modality, given in ratings.by_modality.items()
    ]


def _as_set(sample: Sample) -> Benchmark:
    """A table of labels as a set with one question a dyad, which ratings can be read against."""
    labels = sample.labels
    options = tuple(
        Option(label, label, (label.removesuffix("s"), f"{label}s"))
        for label in (labels.positive, labels.negative)
    )
    dyads = [*labels.by_dyad, *sample.left_out.get("no label", ())]
    return Benchmark(
        rules=Rules(name="labels", title=labels.path.name, id_column=DYAD, fixed_labels=True),
        folder=labels.path.parent,
        table=labels.path,
        clips={dyad: Clip(dyad, dyad, Path()) for dyad in dyads},
        questions=tuple(
            Question(Wording(dyad, "", "", options), dyad, labels.by_dyad.get(dyad), {})
            for dyad in dyads
        ),
    )


def _shipped_models(benchmark: Benchmark, sample: Sample, columns: Columns) -> list[Respondent]:
    questions = {question.id: question for question in benchmark.questions}
    models = []
    for system, answers in benchmark.definition.read_shipped(benchmark, columns).answers.items():
        trials = []
        for answer in answers:
            question = questions[answer.question_id]
            trials.append(Trial(question, benchmark.source_of(question), answer))
        models.append(_respondent(_named(system.name, system.modality), "shipped", trials, sample))
    return models


def _named(name: str, modality: str) -> str:
    return name if modality == ONLY_MODALITY else f"{name} · {modality}"
