"""The raters that a clip needs, from how far the pilot's raters agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from thinslice.analysis.agreement.panels import Panel
from thinslice.analysis.planning.records import Goals, ReliabilityPlan, Workload
from thinslice.stats.intervals import MIN_CLUSTERS, codes
from thinslice.stats.power import Design, raters_needed
from thinslice.stats.reliability import Estimate, Reliability
from thinslice.stats.replicates import Clusters

FEWEST_CLIPS = 3


class OneRater(NamedTuple):
    """How reliable one person's rating is."""

    basis: str
    """The coefficient that says so."""
    estimate: Estimate
    """Its value and interval."""
    clips: int
    """How many clips it is of."""


def plan_reliability(panel: Panel, goals: Goals, seconds: float | None) -> ReliabilityPlan:
    """Plan for one variable, from a panel of people. A trial takes `seconds`."""
    single = _one_rater(panel)
    value, interval = single.estimate
    raters = None if value is None else raters_needed(value, goals.reliability)
    raters_range = None
    if interval:
        low, high = interval
        raters_range = raters_needed(high, goals.reliability), raters_needed(low, goals.reliability)
    study = None
    if raters:
        clips = goals.clips or len(panel.items) + panel.lone_items
        block_size = goals.block_size or _usual_block(panel)
        study = Workload.of(Design(clips, raters, min(block_size, clips)), 1, seconds)
    return ReliabilityPlan(
        kind=panel.kind,
        raters=raters,
        raters_range=raters_range,
        reliability=goals.reliability,
        basis=single.basis,
        coefficient=value,
        coefficient_interval=interval,
        pilot_raters=len(panel.raters),
        pilot_clips=single.clips,
        study=study,
        notes=[*_doubts(panel, single, raters), *panel.notes],
    )


def study_for_all(plans: Sequence[ReliabilityPlan], modalities: int) -> Workload | None:
    """The study that is enough for every variable that has one, in each modality."""
    studies = [plan.study for plan in plans if plan.study]
    if not studies:
        return None
    design = Design(
        clips=max(study.clips for study in studies),
        ratings_per_clip=max(study.ratings_per_clip for study in studies),
        block_size=max(study.block_size for study in studies),
    )
    return Workload.of(design, modalities, studies[0].seconds_per_trial)


def _one_rater(panel: Panel) -> OneRater:
    """The share of a rating's variance that is the clip's, by the coefficient that fits."""
    if len(panel.items) < FEWEST_CLIPS:
        return OneRater("ICC(2)", Estimate(), len(panel.items))
    clusters = Clusters.of(codes([item.recording or item for item in panel.items]))
    reliability = Reliability(panel.ratings, clusters, weighted=panel.kind != "category")
    # Two categories are numbered 0 and 1, and so make a scale.
    if len(panel.categories) > 2:
        return OneRater("alpha", reliability.alpha("nominal"), len(panel.items))
    intraclass = reliability.intraclass()
    has_same_raters = intraclass.items == panel.is_given.all(1).sum()
    form = "2" if has_same_raters else "1"
    return OneRater(f"ICC({form})", intraclass.forms[form], intraclass.items)


def _usual_block(panel: Panel) -> int:
    """How many clips a rater of the pilot had, counting a share of those that only one rated."""
    shared = np.median(panel.is_given.sum(0))
    return max(1, round(float(shared) + panel.lone_items / len(panel.raters)))


def _doubts(panel: Panel, single: OneRater, raters: int | None) -> Iterator[str]:
    """Why there is no number, or why it is not to be trusted."""
    if len(panel.items) < FEWEST_CLIPS:
        yield f"Too few clips have two people's ratings: {len(panel.items)}. Rate more."
        return
    if single.estimate.value is None:
        yield "The ratings do not vary between clips, so they say nothing of reliability."
        return
    if raters is None:
        yield (
            "The raters agree no more than chance would have them, so no number of them gives a "
            "reliable mean. Reword the question, train the raters, or choose more varied clips."
        )
    elif single.estimate.interval is None:
        yield (
            f"This is a rough guess with no range, which takes {MIN_CLUSTERS} clips from different "
            "recordings whose ratings vary. Run a larger pilot."
        )
    elif single.estimate.interval[0] <= 0:
        yield "The pilot cannot rule out that the raters agree only by chance. Run a larger one."
    if single.clips < len(panel.items):
        yield f"It is of the {single.clips:,} of {len(panel.items):,} clips that everyone rated."
