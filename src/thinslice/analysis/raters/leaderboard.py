"""A set's leaderboard: runs beside its raters, its shipped models and its published scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.analysis.raters.against_crowd import AgainstCrowd, against_crowd
from thinslice.analysis.raters.crowd import summarise_ratings
from thinslice.analysis.raters.entries import (
    Disagreement,
    Entry,
    Kind,
    Leaderboard,
    entry_of,
    people_entries,
)
from thinslice.analysis.raters.ratings import (
    ALIASES,
    ONLY_MODALITY,
    Ratings,
    ratings_beside,
    read_ratings,
)
from thinslice.analysis.raters.votes import Votes, count_votes
from thinslice.analysis.scoring.ranking import (
    OTHER_DATA,
    Yardstick,
    declined_too_many,
    merit,
    rank_runs,
)
from thinslice.analysis.scoring.runs import RunPath, ScoredRun, open_runs
from thinslice.analysis.scoring.summary import Score, summarise
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Benchmark, Rules, rules_of
from thinslice.benchmarks.definition import CROWD, RATER_MEAN, Shipped, Stated, System
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.stats.paired import holm

__all__ = [
    "Disagreement",
    "Entry",
    "Kind",
    "Leaderboard",
    "build_leaderboard",
    "leaderboard",
    "unlocked_data",
]


def leaderboard(
    benchmark: Benchmark | str,
    runs: Sequence[RunPath] = (),
    *,
    columns: Mapping[str, str] | None = None,
    key: RunPath | None = None,
    ratings: RunPath | None = None,
) -> Leaderboard:
    """Place runs among all else that is known of a set.

    Given only a benchmark's name, the set is that of the first run, and no data are needed.
    `ratings` takes the place of the table in the set's folder.
    `columns` maps our column names to those of the set's ratings and shipped tables.
    """
    data = benchmark if isinstance(benchmark, Benchmark) else None
    rules = benchmark.rules if isinstance(benchmark, Benchmark) else rules_of(benchmark)
    opened = open_runs(runs, rules, key) if runs else []
    for run in opened:
        run.require_references("a leaderboard")
    if data is None and opened:
        rules, data = opened[0].rules, unlocked_data(opened[0])
    known = [*ALIASES, *(data.definition.shipped_columns if data else ())]
    if unknown := set(columns or ()) - set(known):
        choices = ", ".join(dict.fromkeys(known))
        raise InputError(f"There is no column {min(unknown)!r} to map. Choose from {choices}.")

    ratings_file, shipped = Path(ratings).expanduser() if ratings else None, None
    if data:
        shipped = data.definition.read_shipped(data, columns)
        ratings_file = ratings_file or ratings_beside(data.folder)
    rated = read_ratings(ratings_file, data, columns, strict=False) if ratings_file else None
    board = build_leaderboard(rules, opened, data, rated, shipped)
    if not board.entries and not rules.published:
        raise InputError(
            f"{rules.title} has no ratings/human_ratings.csv and no models' results in its "
            "folder. Give runs to place, or fetch the official release."
        )
    return board


def unlocked_data(run: ScoredRun) -> Benchmark | None:
    """A run's data, with the key that it was opened with; `None` if they cannot be read."""
    if run.benchmark and run.key:
        return run.key.applied_to(run.benchmark)
    return run.benchmark


def build_leaderboard(
    rules: Rules,
    runs: Sequence[ScoredRun],
    benchmark: Benchmark | None,
    ratings: Ratings | None = None,
    shipped: Shipped | None = None,
) -> Leaderboard:
    """Rank the runs with the ratings and shipped answers, which are of `benchmark`."""
    ratings, shipped = ratings or Ratings(rules), shipped or Shipped()
    people = summarise_ratings(ratings)
    votes = {modality: count_votes(rated) for modality, rated in ratings.by_modality.items()}

    shipped_trials = _shipped_trials(benchmark, shipped)
    whole = _answered_by_others(votes, shipped_trials)

    def model_entry(
        system: System, kind: Kind, score: Score, trials: Sequence[Trial], why_apart: str | None
    ) -> Entry:
        entry = replace(entry_of(system, kind, score), unranked_because=why_apart)
        if why_apart is None:
            crowd = against_crowd(trials, _crowd_for(system.modality, votes), rules)
            entry = replace(entry, against_crowd=crowd)
        if keyed := [trial for trial in trials if trial.is_keyed and not trial.is_open]:
            answered = sum(trial.coverage for trial in keyed if not trial.excluded_for)
            return replace(entry, trials=round(answered))  # Coders may have keyed only some.
        return entry

    entries = [entry for modality in people for entry in people_entries(modality, people[modality])]
    for system, trials in shipped_trials.items():
        score = summarise(trials, rules, system.name, None, {})
        why_apart = whole.misfit(trials) or declined_too_many(trials, rules)
        entries.append(model_entry(system, "shipped", score, trials, why_apart))
    disagreements = [] if shipped.stated is None else _disagreements(entries, shipped.stated)
    on_this_set = _runs_on(benchmark, rules, runs, same_table=bool(entries))
    ranking = rank_runs(on_this_set, whole)
    for run in runs:
        modality, why_apart = _modality_of(run, rules), ranking.apart.get(run)
        if run not in on_this_set or why_apart == OTHER_DATA:
            log.warning(f"{run.name} is on other data than {rules.title}, so it stands apart.")
            modality, why_apart = f"{modality}, other data", OTHER_DATA
        system = System(modality, run.name)
        entries.append(model_entry(system, "run", run.score, run.trials, why_apart))
    return Leaderboard(
        rules=rules,
        entries=_corrected(_ranked(entries, rules, ranking.judge)),
        people=people,
        runs={run.name: run.score for run in runs},
        checked=None if shipped.stated is None else len(shipped.stated),
        disagreements=disagreements,
        judge=ranking.judge,
    )


def _crowd_for(modality: str, votes: Mapping[str, Mapping[str, Votes]]) -> Mapping[str, Votes]:
    """The votes that a model meets. Ratings that name no modality meet every model."""
    return votes.get(modality) or votes.get(ONLY_MODALITY, {})


def _answered_by_others(
    votes: Mapping[str, Mapping[str, Votes]], shipped: Mapping[System, Sequence[Trial]]
) -> Yardstick:
    """The questions of the fullest crowd or shipped model."""
    crowds = [Yardstick(frozenset(of_modality)) for of_modality in votes.values()]
    models = map(Yardstick.of, shipped.values())
    return max([*crowds, *models], key=lambda one: len(one.ids), default=Yardstick(frozenset()))


def _modality_of(run: ScoredRun, rules: Rules) -> str:
    if not run.spec.knows("inputs"):
        return "inputs unknown"
    return rules.arm_of(run.spec.inputs) if rules.arms else ",".join(run.spec.inputs) or "none"


def _runs_on(
    benchmark: Benchmark | None, rules: Rules, runs: Sequence[ScoredRun], *, same_table: bool
) -> list[ScoredRun]:
    """The runs that are of this set, in any split or version.

    With `same_table`, as when raters have answered it, a title alone does not show that.
    """
    if benchmark is None:
        certain = [run for run in runs if run.rules.title == rules.title]
    else:
        table, content = benchmark.table.resolve(), benchmark.content_hash
        certain = [
            run
            for run in runs
            if run.stored.data_table.resolve() == table or run.spec.data_hash == content
        ]
        # An untitled set file shares its title with any of its name.
        if not (certain or same_table or benchmark.set_file):
            certain = [run for run in runs if run.rules.title == rules.title]
    return [run for run in runs if any(map(run.shares_set_with, certain))]


def _shipped_trials(benchmark: Benchmark | None, shipped: Shipped) -> dict[System, list[Trial]]:
    if benchmark is None:
        return {}
    questions = {question.id: question for question in benchmark.questions}
    trials: dict[System, list[Trial]] = {system: [] for system in shipped.answers}
    for system, answers in shipped.answers.items():
        for answer in answers:
            question = questions[answer.question_id]
            trials[system].append(Trial(question, benchmark.source_of(question), answer))
    return trials


def _ranked(entries: Sequence[Entry], rules: Rules, judge: str | None) -> list[Entry]:
    """Best first, within each arm if the set has arms. The unranked follow in the order given."""
    ranked = [entry for entry in entries if entry.is_ranked]
    ranked.sort(key=lambda entry: merit(entry.headline, entry.open, judge), reverse=True)
    if rules.arms:
        order = list(dict.fromkeys([*rules.arms, *(entry.modality for entry in entries)]))
        ranked.sort(key=lambda entry: order.index(entry.modality))
    return [*ranked, *(entry for entry in entries if not entry.is_ranked)]


def _corrected(entries: Sequence[Entry]) -> list[Entry]:
    """In each modality, the shipped models are one family of tests, and the runs another."""
    families: dict[tuple[str, Kind], dict[int, AgainstCrowd]] = {}
    for place, entry in enumerate(entries):
        if entry.against_crowd:
            families.setdefault((entry.modality, entry.kind), {})[place] = entry.against_crowd
    corrected = list(entries)
    for tests in families.values():
        p_values = holm([test.p_value for test in tests.values()])
        for (place, test), p_holm in zip(tests.items(), p_values, strict=True):
            corrected[place] = replace(entries[place], against_crowd=replace(test, p_holm=p_holm))
    return corrected


def _disagreements(entries: Sequence[Entry], stated: Mapping[System, Stated]) -> list[Disagreement]:
    rebuilt = {System(entry.modality, entry.name): entry.accuracy for entry in entries}
    disagreements = []
    for system in {**stated, **rebuilt}:
        theirs, ours = stated.get(system), rebuilt.get(system)
        if theirs is None:
            agrees = ours is None or system.name in (CROWD, RATER_MEAN)
        else:
            agrees = ours is not None and abs(theirs.accuracy - ours) <= theirs.rounding + 1e-9
        if not agrees:
            disagreements.append(
                Disagreement(
                    modality=system.modality,
                    name=system.name,
                    stated=theirs.accuracy if theirs else None,
                    rebuilt=ours,
                )
            )
    return disagreements
