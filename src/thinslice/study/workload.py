"""Tell the researcher what a rating study asks of each rater, before anyone is invited."""

import math
from statistics import fmean

from thinslice.core.console import log
from thinslice.study.materials import Materials
from thinslice.study.settings import StudySettings

LONG_BLOCK_SECONDS = 3600


def describe_workload(materials: Materials, settings: StudySettings) -> None:
    """Log a block's size and length, and the raters needed. Warns of settings that do not fit."""
    trials = materials.trials
    size = min(settings.block_size, len(trials))
    seconds = size * max(
        fmean(shown[trial.id].seconds for trial in trials) for shown in materials.shown.values()
    )
    length = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
    log.info(
        f"Each rater gets {size:,} of {len(trials):,} trials: about {length}, plus their answering."
    )
    if target := settings.ratings_per_clip:
        raters = math.ceil(target * len(trials) / size) * len(materials.modalities)
        log.info(f"ratings_per_clip = {target} takes at least {raters:,} raters.")
    if seconds > LONG_BLOCK_SECONDS:
        log.warning("That is over an hour. To share the clips among more raters, lower block_size.")
    if not materials.has_forced_choices and settings.confidence != StudySettings().confidence:
        log.warning("confidence is not asked in a rating trial. Add it to the codebook as a scale.")
