"""What more frames or more money buy: runs' scores against their frames and their cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from thinslice.analysis.scoring.deciding import DEFAULTS, deciding_settings
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.spread import MAY_DIFFER, telling_settings
from thinslice.analysis.scoring.wordings import Wordings
from thinslice.core.files import digest
from thinslice.runs.settings import SETTINGS
from thinslice.stats.intervals import Interval

FrameSetting = Literal["frames", "fps"]
QUESTIONS_PRICED = 1_000
"""A cost is given for this many questions."""
# Runs that are ranked together are on the same questions, however those were chosen.
OF_THE_QUESTIONS = {"split", "filters", "data_hash", "sample", "sample_seed"}
OF_THE_VIDEO = {setting.key for setting in SETTINGS if setting.about.needs is not None}


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """A run's headline score, and how much it took."""

    run: str
    """The run's name."""
    amount: float
    """Its frames, its frames a second or its dollars. A run without the video has 0 frames."""
    score: float
    """The macro mean where the rules have one, else accuracy."""
    interval: Interval | None
    """Its 95% interval."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FrameCurve:
    """Runs that differ only in their frames and seed."""

    model: str
    """The model's name."""
    settings: Mapping[str, Any]
    """Its value of each setting that another curve has otherwise."""
    outcomes: Sequence[Outcome]
    """The runs, from the fewest frames."""

    @property
    def means(self) -> dict[float, float]:
        """The mean score at each amount of frames, over seeds."""
        amounts = dict.fromkeys(outcome.amount for outcome in self.outcomes)
        return {
            amount: fmean(outcome.score for outcome in self.outcomes if outcome.amount == amount)
            for amount in amounts
        }


@dataclass(frozen=True, slots=True, kw_only=True)
class Costs:
    """Runs' scores against their dollars for `QUESTIONS_PRICED` questions."""

    outcomes: Sequence[Outcome]
    """The runs that cost something, cheapest first."""
    unbeaten: Sequence[Outcome]
    """Those of them that score higher than every cheaper run, and no lower than any as dear."""
    unpriced: Sequence[str]
    """The runs that had no prices or cost nothing, such as local models'."""


def frame_curves(
    runs: Sequence[ScoredRun], setting: FrameSetting, wordings: Wordings
) -> list[FrameCurve]:
    """A curve for each group of comparable runs that has two or more values of the setting.

    A run that differs only in lacking the video starts the curve, at 0. An imported run joins no
    curve, as too little is known of it.
    """
    runs = [run for run in runs if run.score.headline is not None and not run.spec.imported]
    settings = {run: _other_settings(run, wordings) for run in runs}
    groups: dict[str, list[ScoredRun]] = {}
    for run in runs:
        if "video" in run.spec.inputs and getattr(run.spec, setting):
            groups.setdefault(digest(settings[run]), []).append(run)
    varied = [
        group for group in groups.values() if len({getattr(r.spec, setting) for r in group}) > 1
    ]
    curves = []
    for group in varied:
        shared = settings[group[0]]
        outcomes = [_outcome(run, getattr(run.spec, setting)) for run in group]
        outcomes += [_outcome(run, 0) for run in runs if _lacks_only_video(settings[run], shared)]
        telling = telling_settings(shared, [settings[other[0]] for other in varied])
        if "adapter_name" in telling:
            telling.pop("adapter", None)  # Its name says enough, and its hash is long.
        curves.append(
            FrameCurve(
                model=shared["model"],
                settings=telling,
                outcomes=sorted(outcomes, key=lambda outcome: (outcome.amount, outcome.run)),
            )
        )
    return curves


def costs_of(runs: Sequence[ScoredRun]) -> Costs:
    """What each of some comparable runs cost, for the questions that it got a reply to."""
    outcomes, unpriced = [], []
    for run in runs:
        if run.score.headline is None:
            continue
        if run.score.cost:
            asked = sum(not trial.excluded_for for trial in run.trials)
            outcomes.append(_outcome(run, QUESTIONS_PRICED * run.score.cost / asked))
        else:
            unpriced.append(run.name)
    outcomes.sort(key=lambda outcome: (outcome.amount, -outcome.score))
    unbeaten = [
        outcome
        for outcome in outcomes
        if not any(_is_better_buy(other, outcome) for other in outcomes)
    ]
    return Costs(outcomes=outcomes, unbeaten=unbeaten, unpriced=unpriced)


def _is_better_buy(one: Outcome, other: Outcome) -> bool:
    # Rounded, so that equal values tie however they were summed.
    saving, gain = round(1 - one.amount / other.amount, 9), round(one.score - other.score, 9)
    return min(saving, gain) >= 0 and max(saving, gain) > 0


def _outcome(run: ScoredRun, amount: float) -> Outcome:
    score = run.score
    interval = score.macro_interval or score.interval
    return Outcome(run=run.name, amount=amount, score=score.headline or 0.0, interval=interval)


def _other_settings(run: ScoredRun, wordings: Wordings) -> dict[str, Any]:
    """All that the runs of a curve must share."""
    settings = DEFAULTS | deciding_settings(run.spec) | {"wording": wordings.of_run[run.name]}
    free = {"frames", "fps", *MAY_DIFFER, *OF_THE_QUESTIONS}
    return {key: value for key, value in settings.items() if key not in free}


def _lacks_only_video(settings: Mapping[str, Any], with_video: Mapping[str, Any]) -> bool:
    if set(settings["inputs"]) != set(with_video["inputs"]) - {"video"}:
        return False
    compared = (settings.keys() | with_video.keys()) - OF_THE_VIDEO - {"inputs"}
    return all(settings.get(key) == with_video.get(key) for key in compared)
