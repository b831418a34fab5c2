"""What a study should achieve, and the plan that does so."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self, get_args

from thinslice.analysis.agreement.records import Kind
from thinslice.core.errors import InputError
from thinslice.stats.intervals import Interval
from thinslice.stats.power import MOST_CLIPS, Comparison, Design, Variation

CORRECT = "correct"
"""The variable of a keyed pilot that says whether an answer is right."""
LONGEST_TRIAL_SECONDS = 86_400


@dataclass(frozen=True, slots=True, kw_only=True)
class Goals:
    """What the study should achieve, and what is settled of its design."""

    reliability: float
    """Of the mean of a clip's ratings."""
    compare: str
    """What the raters' accuracy is compared with: `groups`, `chance` or `model`."""
    difference: float
    """The smallest difference in accuracy that matters, as a share."""
    power: float
    """The chance of detecting it."""
    correlation: float | None
    """How far the same clips are hard for both sides; `None` to take it from the pilot."""
    clips: int | None
    """How many clips there are; `None` if that is open."""
    block_size: int | None
    """How many clips a rater gets; `None` for as many as in the pilot."""
    seconds: float | None
    """How long a trial takes; `None` for as long as in the pilot."""

    def __post_init__(self) -> None:
        if self.compare not in get_args(Comparison):
            raise InputError(f"--compare is {self.compare!r}. Choose groups, chance or model.")
        if not 0 < self.reliability < 1:
            raise _refusal("reliability", self.reliability, "above 0 and under 1, such as 0.8")
        if not 0 < self.difference < 0.5:
            advice = "above 0 and under 0.5, such as 0.05 for 5 percentage points"
            raise _refusal("difference", self.difference, advice)
        if not 0.5 <= self.power < 1:
            raise _refusal("power", self.power, "from 0.5 to under 1, such as 0.8")
        if self.correlation is not None and not 0 <= self.correlation <= 1:
            raise _refusal("correlation", self.correlation, "from 0 to 1")
        if self.seconds is not None and not 0 < self.seconds <= LONGEST_TRIAL_SECONDS:
            raise _refusal("seconds", self.seconds, f"above 0 and up to {LONGEST_TRIAL_SECONDS:,}")
        for flag, count in (("clips", self.clips), ("block-size", self.block_size)):
            if count is not None and not 1 <= count <= MOST_CLIPS:
                raise _refusal(flag, count, f"from 1 to {MOST_CLIPS:,}")


def _refusal(flag: str, value: float, advice: str) -> InputError:
    return InputError(f"--{flag} is {value}; give a number {advice}.")


@dataclass(frozen=True, slots=True, kw_only=True)
class Workload:
    """A study's settings, and the work that they make."""

    clips: int
    """How many clips are rated."""
    ratings_per_clip: int
    """The study's setting: how many raters a clip gets, in each group."""
    block_size: int
    """The study's setting: how many clips a rater gets."""
    groups: int
    """How many groups of raters, or modalities, there are."""
    total_raters: int
    """How many people it takes, in all the groups."""
    seconds_per_trial: float | None
    """How long a trial takes; `None` if that is not known."""
    minutes: int | None
    """How long all the raters' trials take together, rounded up."""

    @classmethod
    def of(cls, design: Design, groups: int, seconds: float | None) -> Self:
        """The work of so many groups, each with this design."""
        return cls(
            clips=design.clips,
            ratings_per_clip=design.ratings_per_clip,
            block_size=design.block_size,
            groups=groups,
            total_raters=groups * design.raters,
            seconds_per_trial=seconds,
            minutes=None if seconds is None else math.ceil(groups * design.answers * seconds / 60),
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class ReliabilityPlan:
    """The raters that a clip needs, for its mean on one variable to be reliable."""

    kind: Kind
    """Whether the variable has categories, ranks or a scale."""
    raters: int | None
    """How many a clip needs; `None` if no number will do, or the pilot cannot say."""
    raters_range: tuple[int | None, int | None] | None
    """The same at the top and the bottom of `coefficient_interval`."""
    reliability: float
    """The goal."""
    basis: str
    """Which coefficient stands for one rater's reliability: `ICC(2)`, `ICC(1)` or `alpha`."""
    coefficient: float | None
    """Its value in the pilot."""
    coefficient_interval: Interval | None
    """Its 95% interval."""
    pilot_raters: int
    """How many people it is of."""
    pilot_clips: int
    """How many clips it is of."""
    study: Workload | None
    """The study that this variable alone calls for."""
    notes: Sequence[str]
    """Why a figure is lacking, and what could mislead."""


@dataclass(frozen=True, slots=True, kw_only=True)
class AccuracyPlan:
    """The clips and raters that it takes to detect a difference in accuracy."""

    kind: Literal["accuracy"] = "accuracy"
    """What tells it from a `ReliabilityPlan` in JSON."""
    raters: int
    """How many a clip needs, in each group."""
    clips: int
    """How many clips."""
    recordings: int
    """How many recordings those come from."""
    fewest_clips: int
    """With fewer clips than this, no number of raters will do."""
    comparison: Comparison
    """What the raters are compared with."""
    difference: float
    """The difference to detect."""
    accuracies: tuple[float, float]
    """The true accuracies that are planned for: the raters', and the other side's."""
    power: float
    """The goal."""
    expected_power: float
    """This design's power, by formula."""
    simulated_power: float | None
    """Its power in the simulation; `None` if it is too large to simulate."""
    simulated_false_alarms: float | None
    """How often the simulation found a difference where there was none."""
    simulations: int
    """How many studies were simulated."""
    pilot_accuracy: float
    """The share of the pilot's answers that are right."""
    pilot_raters: int
    """How many people gave them."""
    pilot_clips: int | None
    """How many clips they are about; `None` if the pilot does not name its clips."""
    variation: Variation
    """How they vary."""
    study: Workload
    """The settings, and the work."""
    alternatives: Sequence[Workload]
    """Other numbers of clips, with the raters that give the same power by formula."""
    notes: Sequence[str]
    """What is assumed, and what could mislead."""


@dataclass(frozen=True, slots=True, kw_only=True)
class StudyPlan:
    """What `thinslice study plan` reports."""

    variables: Mapping[str, ReliabilityPlan]
    """The raters that a clip needs on each variable."""
    study: Workload | None
    """The study that is enough for all of those that have a number."""
    accuracy: AccuracyPlan | None
    """The plan for a difference in accuracy, if the pilot has a key."""
    notes: Sequence[str]
    """How the pilot was read, and what in it needs a look."""

    def to_dict(self) -> dict[str, Any]:
        """What `study plan --json` prints: each variable's plan, under its name."""
        plans = {name: asdict(plan) for name, plan in self.variables.items()}
        if self.accuracy:
            plans[CORRECT] = asdict(self.accuracy)
        return plans
