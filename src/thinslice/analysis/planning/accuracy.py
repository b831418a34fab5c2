"""The clips and raters that it takes to detect a difference in accuracy."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

from thinslice.analysis.planning.records import AccuracyPlan, Goals, Workload
from thinslice.analysis.planning.simulation import Simulated, simulate
from thinslice.analysis.planning.variation import ASSUMED_CORRELATION, KeyedPilot
from thinslice.core.errors import InputError
from thinslice.stats.intervals import wilson
from thinslice.stats.power import (
    FEWEST_CLUSTERS,
    MOST_CLIPS,
    MOST_RATINGS_PER_CLIP,
    Comparison,
    Contrast,
    Variation,
)

HARDEST_ACCURACY = 0.5
"""Answers vary most at this accuracy, so a plan for it is enough for any other."""
MARGIN = 2
"""With twice the fewest possible clips, the product of clips and raters is about its smallest."""
NARROW_MARGIN, WIDE_MARGIN = 1.25, 4


def plan_accuracy(pilot: KeyedPilot, goals: Goals, seconds: float | None) -> AccuracyPlan:
    """Choose a design by formula, and check it by simulation. A trial takes `seconds`."""
    variation = _variation(pilot, goals)
    contrast = _contrast(pilot.accuracy, variation, goals)
    fewest = contrast.fewest_clips(goals.power)
    if fewest is None:
        raise InputError(
            f"To detect {_goal(goals)} takes over {MOST_CLIPS:,} clips. Raise --difference."
        )
    block_size = goals.block_size or pilot.block_size
    # The pilot's own clips are at hand, so they are used unless they are far more than needed.
    at_hand = min(pilot.clips or 0, WIDE_MARGIN * fewest)
    clips = goals.clips or max(MARGIN * fewest, at_hand, block_size)
    design = contrast.design_with(clips, block_size, goals.power)
    if design is None:
        raise _out_of_reach(contrast, goals, clips, fewest)

    others = []
    if pilot.clips:
        sizes = {math.ceil(margin * fewest) for margin in (NARROW_MARGIN, MARGIN, WIDE_MARGIN)}
        sizes.add(pilot.clips)
        others = [contrast.design_with(size, block_size, goals.power) for size in sorted(sizes)]
    simulated = simulate(contrast, design)
    return AccuracyPlan(
        raters=design.ratings_per_clip,
        clips=clips,
        recordings=variation.recordings_for(clips),
        fewest_clips=fewest,
        comparison=contrast.comparison,
        difference=goals.difference,
        accuracies=(contrast.accuracy, contrast.other),
        power=goals.power,
        expected_power=contrast.power(design),
        simulated_power=simulated.power if simulated else None,
        simulated_false_alarms=simulated.false_alarms if simulated else None,
        simulations=simulated.studies if simulated else 0,
        pilot_accuracy=pilot.accuracy,
        pilot_raters=pilot.raters,
        pilot_clips=pilot.clips,
        variation=variation,
        study=Workload.of(design, contrast.groups, seconds),
        alternatives=[
            Workload.of(other, contrast.groups, seconds)
            for other in others
            if other and other != design
        ],
        notes=[*pilot.notes, *_doubts(pilot, goals, simulated)],
    )


def _variation(pilot: KeyedPilot, goals: Goals) -> Variation:
    """The pilot's variation, with the correlation to plan for."""
    if goals.correlation is not None:
        return replace(pilot.variation, correlation=goals.correlation)
    if goals.compare == "model":  # What modalities have in common says nothing of a model.
        return replace(pilot.variation, correlation=ASSUMED_CORRELATION)
    return pilot.variation


def _contrast(pilot_accuracy: float, variation: Variation, goals: Goals) -> Contrast:
    """The two accuracies to tell apart. Of the two directions, it takes the harder to detect."""
    if goals.compare == "chance":
        accuracy, other = HARDEST_ACCURACY + goals.difference, HARDEST_ACCURACY
    else:
        accuracy = pilot_accuracy
        other = accuracy + math.copysign(goals.difference, HARDEST_ACCURACY - accuracy)
    planned = variation.moved(pilot_accuracy, (accuracy + other) / 2)
    return Contrast(cast(Comparison, goals.compare), accuracy, other, planned)


def _goal(goals: Goals) -> str:
    return f"a difference of {goals.difference:g} with a power of {goals.power:g}"


def _out_of_reach(contrast: Contrast, goals: Goals, clips: int, fewest: int) -> InputError:
    """Why no design has so many clips."""
    if contrast.variation.recordings_for(clips) < FEWEST_CLUSTERS:
        return InputError(
            f"No number of raters will do with --clips {clips}, as the test needs clips from "
            f"{FEWEST_CLUSTERS} recordings. To detect {_goal(goals)} takes at least {fewest:,}."
        )
    if clips < fewest:
        return InputError(
            f"No number of raters can detect {_goal(goals)} on {clips:,} clips, as more raters do "
            f"not make up for few clips. It takes at least {fewest:,}. Raise --clips or "
            "--difference."
        )
    return InputError(
        f"To detect {_goal(goals)} on {clips:,} clips takes over {MOST_RATINGS_PER_CLIP:,} "
        "ratings of each. Raise --clips or --difference, or lower --block-size."
    )


def _doubts(pilot: KeyedPilot, goals: Goals, simulated: Simulated | None) -> Iterator[str]:
    """What the plan assumes, and where the simulation does not bear it out."""
    is_from_pilot = goals.compare == "groups" and pilot.shows_correlation
    needs_correlation = goals.compare != "chance" and pilot.variation.clips > 0
    if needs_correlation and goals.correlation is None and not is_from_pilot:
        yield (
            "The pilot cannot show whether the same clips are hard for both sides, so a "
            f"correlation of {ASSUMED_CORRELATION} is assumed. --correlation 0 is the safest."
        )
    if simulated is None:
        yield "The study is too large to simulate, so its power is by formula alone."
    elif wilson(simulated.power, simulated.studies)[1] < goals.power:
        yield "The simulation falls short of the power that was asked for. Raise --power a little."
