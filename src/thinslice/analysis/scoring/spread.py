"""The mean and spread of runs that differ only in seed, in wording, or in both."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any, NamedTuple

from thinslice.analysis.scoring.deciding import DEFAULTS, deciding_settings
from thinslice.analysis.scoring.runs import RunPath, ScoredRun, open_runs
from thinslice.analysis.scoring.wordings import WORDING_KEYS, Wordings, name_wordings
from thinslice.core.files import digest
from thinslice.runs.store.spec import IDENTITY
from thinslice.stats.spread import deviation, pooled_deviation

MAY_DIFFER = {"seed", *WORDING_KEYS, "code_version", "data_revision", "seen_in_training"}
"""The keys of run.json in which the runs of a group may differ."""
# These differ between any two models, so they are worth naming only between runs of one.
OF_THE_MODEL = {*IDENTITY, "served_model"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Spread:
    """The headline scores of a group of runs that differ only in seed or wording."""

    model: str
    """The model's name."""
    settings: Mapping[str, Any]
    """The group's value of each other setting that varies among the runs given."""
    measure: str
    """The headline: `macro_accuracy` or `accuracy`, or `rouge_l` where all questions are open."""
    runs: Sequence[str]
    """The runs that count, one for each seed and wording."""
    seeds: Sequence[int]
    """Their seeds."""
    mean: float
    """The mean of their scores."""
    sd: float | None
    """The standard deviation of their scores."""
    range: tuple[float, float]
    """The lowest score and the highest."""
    sd_over_seeds: float | None
    """The standard deviation within a wording, pooled; `None` if no wording has two seeds."""
    sd_over_wordings: float | None
    """That of the wordings' means, on the seeds that all have; `None` without two, or any."""
    by_wording: Mapping[str, float]
    """The mean score of each wording, by its name."""
    incomplete: Sequence[str]
    """The runs among them that have excluded questions."""
    repeats: Sequence[str]
    """Runs that are left out, as another has the same seed and wording."""

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints for this group."""
        return asdict(self)


class _Headline(NamedTuple):
    measure: str
    value: float


class _Cell(NamedTuple):
    """What tells the runs of a group apart."""

    wording: str
    seed: int


@dataclass(frozen=True, slots=True)
class _Member:
    run: ScoredRun
    headline: _Headline
    cell: _Cell
    settings: dict[str, Any]


def spreads(*runs: RunPath, key: RunPath | None = None) -> list[Spread]:
    """The mean and spread over seeds and wordings, in runs and sweeps' folders."""
    opened = open_runs(runs, key=key)
    for run in opened:
        run.require_references("a mean over seeds and wordings")
    return spreads_of(opened, name_wordings(opened))


def spreads_of(runs: Sequence[ScoredRun], wordings: Wordings) -> list[Spread]:
    """Summarise each group of two or more runs that differ only in seed or wording.

    An imported run joins no group, as too little is known of it.
    """
    fixed_samples = {_sample_seed(run) for run in runs if _sample_seed(run) != run.spec.seed}
    members = []
    for run in runs:
        headline = _headline(run)
        if headline and not run.spec.imported:
            cell = _Cell(wordings.of_run[run.name], run.spec.seed)
            members.append(_Member(run, headline, cell, _other_settings(run, fixed_samples)))
    groups: dict[str, list[_Member]] = {}
    for member in members:
        groups.setdefault(_group_key(member), []).append(member)
    leaders = [group[0].settings for group in groups.values()]
    return [
        _spread(group, telling_settings(group[0].settings, leaders))
        for group in groups.values()
        if len({member.cell for member in group}) > 1
    ]


def _headline(run: ScoredRun) -> _Headline | None:
    score = run.score
    if score.macro_accuracy is not None:
        return _Headline("macro_accuracy", score.macro_accuracy)
    if score.accuracy is not None:
        return _Headline("accuracy", score.accuracy)
    if score.open.rouge_l is not None:
        return _Headline("rouge_l", score.open.rouge_l)
    return None


def _sample_seed(run: ScoredRun) -> int | None:
    return run.spec.other_settings.get("sample_seed")


def _other_settings(run: ScoredRun, fixed_samples: set[int | None]) -> dict[str, Any]:
    """All that the runs of a group must share.

    A sample's seed counts only if some run set it apart from its seed. Otherwise it follows the
    seed, and the change of sample is part of the spread over seeds.
    """
    settings = DEFAULTS | deciding_settings(run.spec)
    if _sample_seed(run) not in fixed_samples:
        settings["sample_seed"] = None
    return {key: value for key, value in settings.items() if key not in MAY_DIFFER}


def _group_key(member: _Member) -> str:
    """Equal for runs with the same other settings, on the same questions or samples of them."""
    run = member.run
    questions = None if member.settings["sample"] else sorted(run.stored.questions)
    return digest(member.settings, member.headline.measure, questions)


def telling_settings(
    settings: Mapping[str, Any], of_all: Sequence[Mapping[str, Any]]
) -> dict[str, Any]:
    """A group's value of each setting, other than the model, that another group has otherwise."""
    of_model = [other for other in of_all if other["model"] == settings["model"]]
    telling = {}
    for key, value in settings.items():
        rivals = of_model if key in OF_THE_MODEL else of_all
        if key != "model" and any(rival.get(key) != value for rival in rivals):
            telling[key] = value
    return telling


def _spread(group: Sequence[_Member], settings: Mapping[str, Any]) -> Spread:
    by_cell: dict[_Cell, _Member] = {}
    for member in group:
        rival = by_cell.get(member.cell)
        if rival is None or (member.run.score.complete and not rival.run.score.complete):
            by_cell[member.cell] = member
    counted = [member.run for member in by_cell.values()]
    values = [member.headline.value for member in by_cell.values()]
    scores: dict[str, dict[int, float]] = {}
    for cell, member in by_cell.items():
        scores.setdefault(cell.wording, {})[cell.seed] = member.headline.value
    return Spread(
        model=group[0].run.spec.model,
        settings=settings,
        measure=group[0].headline.measure,
        runs=[run.name for run in counted],
        seeds=sorted({cell.seed for cell in by_cell}),
        mean=fmean(values),
        sd=deviation(values),
        range=(min(values), max(values)),
        sd_over_seeds=pooled_deviation(list(by_seed.values()) for by_seed in scores.values()),
        sd_over_wordings=_sd_over_wordings(scores),
        by_wording={wording: fmean(by_seed.values()) for wording, by_seed in scores.items()},
        incomplete=[run.name for run in counted if not run.score.complete],
        repeats=[member.run.name for member in group if member.run not in counted],
    )


def _sd_over_wordings(scores: Mapping[str, Mapping[int, float]]) -> float | None:
    """Only the seeds that every wording has count, so that a seed's luck is not a wording's."""
    shared = set.intersection(*(set(by_seed) for by_seed in scores.values()))
    if not shared:
        return None
    return deviation([fmean(by_seed[seed] for seed in shared) for by_seed in scores.values()])
