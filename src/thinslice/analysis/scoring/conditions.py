"""A set's runs as a grid: which model each is of, and under which condition."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from thinslice.analysis.scoring.comparison import UNKNOWN, Comparison, Measure
from thinslice.analysis.scoring.deciding import DEFAULTS, deciding_settings
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.wordings import WORDING_KEYS, Wordings
from thinslice.runs.settings import SETTINGS, has_effect
from thinslice.runs.store.spec import show_value

NAMED_FIRST = ("inputs", "protocol", "reply", "frames", "fps", "wording")
"""Where several settings change together, the first of these names the condition."""
VERSIONS_OF_A_MODEL = ("adapter_name", "revision", "dtype", "server", "thinking_tokens")
"""The keys of run.json that tell apart runs of models with one name."""
MAX_VERSION_CHARACTERS = 24

Settings = Mapping[str, str]
"""The value, in words, of each setting that can matter to a run."""


class Place(NamedTuple):
    """Where a run stands in the grid."""

    model: str
    """Its model, with any version that sets it apart."""
    condition: str
    """Its settings that vary, as `frames 8, wording W1`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    """How a model did under a condition."""

    run: str
    """The run's name."""
    score: float | None
    """Its score on the grid's measure."""
    baseline: str | None
    """The run that it was tested against, if any."""
    difference: Measure | None
    """The run minus that baseline; `None` if they have no question in common."""
    is_baseline: bool
    """Whether some run was tested against this one."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Grid:
    """Models by conditions, each in the order of the runs."""

    measure: str
    """`macro_accuracy` or `accuracy`, or `rouge_l` where all questions are open."""
    outcomes: Mapping[Place, Outcome]
    """What each run scored. A model need not have met every condition."""
    also_varying: Sequence[str]
    """Settings that change along with those that name the conditions."""

    @property
    def models(self) -> list[str]:
        """The models."""
        return list(dict.fromkeys(place.model for place in self.outcomes))

    @property
    def conditions(self) -> list[str]:
        """The conditions."""
        return list(dict.fromkeys(place.condition for place in self.outcomes))

    @property
    def has_baselines(self) -> bool:
        """Whether any run was tested against another."""
        return any(outcome.baseline for outcome in self.outcomes.values())


def grid_of(
    runs: Sequence[ScoredRun], wordings: Wordings, tests: Sequence[Comparison]
) -> Grid | None:
    """Arrange one set's runs, with their `tests` against baselines.

    Gives `None` unless they are an experiment: several conditions, with either baselines or
    several models that each met more than one condition.
    """
    settings = [_settings(run, wordings) for run in runs]
    naming, also_varying = _varying(settings)
    if not naming:
        return None
    measure = _measure(runs)
    outcomes: dict[Place, Outcome] = {}
    for run, of_run in zip(runs, settings, strict=True):
        condition = ", ".join(f"{key} {of_run[key]}" for key in naming if key in of_run)
        place = Place(_model(run, runs), condition)
        if place in outcomes:
            place = Place(f"{place.model} ({run.name})", condition)
        outcomes[place] = _outcome(run, measure, tests)
    grid = Grid(measure=measure, outcomes=outcomes, also_varying=also_varying)
    conditions_met = Counter(place.model for place in outcomes)
    is_crossed = sum(count > 1 for count in conditions_met.values()) > 1
    return grid if grid.has_baselines or is_crossed else None


def _settings(run: ScoredRun, wordings: Wordings) -> Settings:
    values = DEFAULTS | deciding_settings(run.spec)
    settings = {"wording": wordings.of_run[run.name]}
    for setting in SETTINGS:
        key = setting.key
        if key in values and key not in WORDING_KEYS and has_effect(setting, run.spec.inputs):
            settings[key] = show_value(values[key]) if run.spec.knows(key) else UNKNOWN
    return settings


def _varying(settings: Sequence[Settings]) -> tuple[list[str], list[str]]:
    """The settings that tell the conditions apart, and those that only change along with them."""

    def count_conditions(keys: Sequence[str]) -> int:
        return len({tuple(of_run.get(key) for key in keys) for of_run in settings})

    naming: list[str] = []
    also_varying = []
    for key in dict.fromkeys([*NAMED_FIRST, *(key for of_run in settings for key in of_run)]):
        if count_conditions([*naming, key]) > count_conditions(naming):
            naming.append(key)
        elif len({of_run[key] for of_run in settings if key in of_run}) > 1:
            also_varying.append(key)
    return naming, also_varying


def _model(run: ScoredRun, runs: Sequence[ScoredRun]) -> str:
    namesakes = [other.spec for other in runs if other.spec.model == run.spec.model]
    versions = []
    for key in VERSIONS_OF_A_MODEL:
        value = getattr(run.spec, key)
        if value is not None and any(getattr(spec, key) != value for spec in namesakes):
            versions.append(f"{key.removesuffix('_name')} {str(value)[:MAX_VERSION_CHARACTERS]}")
    return ", ".join([run.spec.model, *versions])


def _measure(runs: Sequence[ScoredRun]) -> str:
    if any(run.score.macro_accuracy is not None for run in runs):
        return "macro_accuracy"
    return "accuracy" if any(run.score.questions for run in runs) else "rouge_l"


def _outcome(run: ScoredRun, measure: str, tests: Sequence[Comparison]) -> Outcome:
    test = next((test for test in tests if test.second == run.name), None)
    differences = {tested.name: tested for tested in test.measures} if test else {}
    return Outcome(
        run=run.name,
        score=run.score.open.rouge_l if measure == "rouge_l" else run.score.headline,
        baseline=test.first if test else None,
        difference=differences.get(measure),
        is_baseline=any(test.first == run.name for test in tests),
    )
