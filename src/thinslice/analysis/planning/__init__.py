"""Plan a study from a pilot. docs/study-plan.md gives the rules.

The pilot's panels give the raters for a reliable mean. Its right and wrong answers, if it has a
key, give the clips and raters that detect a difference in accuracy.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.agreement.sources import sources_and_set_file
from thinslice.analysis.planning.accuracy import plan_accuracy
from thinslice.analysis.planning.pilot import read_pilot
from thinslice.analysis.planning.records import Goals, StudyPlan
from thinslice.analysis.planning.reliability import FEWEST_CLIPS, plan_reliability, study_for_all
from thinslice.analysis.planning.variation import NoEstimateError, summarise
from thinslice.core.errors import InputError

__all__ = ["StudyPlan", "plan_study"]

Location = str | PathLike[str]


def plan_study(
    *ratings: Location,
    reliability: float = 0.8,
    compare: str | None = None,
    difference: float | None = None,
    power: float | None = None,
    correlation: float | None = None,
    clips: int | None = None,
    block_size: int | None = None,
    seconds: float | None = None,
    set_file: Location | None = None,
    data: Location | None = None,
    variables: Sequence[str] = (),
    raters: Sequence[str] = (),
    models: Sequence[str] = (),
    kinds: Mapping[str, str] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Sequence[str] = (),
    window: float | None = None,
) -> StudyPlan:
    """Work out from a pilot's ratings how many raters and clips a study needs.

    The arguments up to `seconds` are the fields of `Goals`. A keyed pilot is by default planned
    for two groups that differ by 0.1, with a power of 0.8. `data` is the set that was rated, which
    says what clips share a recording. The rest are as for `agreement`.
    """
    goals = Goals(
        reliability=reliability,
        compare="groups" if compare is None else compare,
        difference=0.1 if difference is None else difference,
        power=0.8 if power is None else power,
        correlation=correlation,
        clips=clips,
        block_size=block_size,
        seconds=seconds,
    )
    choices = Choices(
        variables=variables,
        raters=raters,
        models=models,
        kinds=kinds or {},
        columns=columns or {},
        missing=missing,
        window=window,
    )
    paths, set_path = sources_and_set_file(ratings, set_file)
    pilot = read_pilot(paths, set_path, Path(data) if data else None, choices, seconds)
    plans = {panel.name: plan_reliability(panel, goals, pilot.seconds) for panel in pilot.panels}
    has_panel = any(len(panel.items) >= FEWEST_CLIPS for panel in pilot.panels)
    asks_for_accuracy = any(goal is not None for goal in (compare, difference, power, correlation))

    accuracy, notes = None, list(pilot.notes)
    if pilot.marks or asks_for_accuracy:
        try:
            accuracy = plan_accuracy(summarise(pilot.marks), goals, pilot.seconds)
        except NoEstimateError as error:
            if asks_for_accuracy or not has_panel:
                raise
            notes.append(str(error))
    elif not has_panel:
        raise InputError(
            f"The pilot is too small to plan from. That takes {FEWEST_CLIPS} clips that two "
            "people have both rated, and a useful range takes some 30. Models do not count."
        )
    study = study_for_all(list(plans.values()), pilot.modalities)
    return StudyPlan(variables=plans, study=study, accuracy=accuracy, notes=notes)
