"""The researcher's page. It names no rater, and shows no answer."""

import math
from collections import Counter, defaultdict
from typing import NamedTuple

from thinslice.core.errors import MAX_LISTED
from thinslice.study import exclusions
from thinslice.study.assignment import ratings_held, ratings_of
from thinslice.study.pages import render
from thinslice.study.raters import Raters
from thinslice.study.schedule import SKIPPED
from thinslice.study.trials import Layout

UNDER_WAY = "under way"
ABANDONED = "abandoned"
STANDINGS = (exclusions.KEPT, UNDER_WAY, ABANDONED, exclusions.ATTENTION, exclusions.NO_SOUND)


class Share(NamedTuple):
    """How many of the ratings that are wanted have been given by raters who are kept."""

    done: int
    """Ratings beyond the target do not count, as they make up for no other clip's."""
    wanted: int
    """The target, times the trials and the modalities that it holds for."""

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means done."""
        return 100 * self.done // self.wanted


def progress_page(raters: Raters) -> str:
    """The page's HTML: any faulty files, the share done, and counts for each modality."""
    materials, files = raters.materials, raters.supply.files
    # At the end of time no block is under way, so only finished ones count.
    finished = ratings_held(raters.database, raters.settings, now=math.inf)
    ratings = {
        modality: [ratings_of(trial, finished[modality]) for trial in materials.trials]
        for modality in materials.modalities
    }
    target = raters.settings.ratings_per_clip or 1
    every_count = [count for counts in ratings.values() for count in counts]
    (skipped,) = raters.database.all("SELECT count(*) AS steps FROM steps WHERE kind = ?", SKIPPED)
    return render(
        "progress.html",
        settings=raters.settings,
        unit="clip" if materials.layout is Layout.BY_CLIP else "question",
        trials=len(materials.trials),
        ratings=ratings,
        share=_share(every_count, target),
        shares={modality: _share(counts, target) for modality, counts in ratings.items()},
        standings=STANDINGS,
        raters=_standings(raters),
        withdrawn=raters.database.fact("withdrawn", 0),
        faults=list(files.faults().items()),
        changed_sources=files.changed_sources(),
        skipped=skipped["steps"],
        most_listed=MAX_LISTED,
    )


def _share(counts: list[int], target: int) -> Share:
    return Share(sum(min(count, target) for count in counts), target * len(counts))


def _standings(raters: Raters) -> dict[str, Counter[str]]:
    """How many raters have each of `STANDINGS`, by modality."""
    settings = raters.settings
    now = raters.clock()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for rater in raters.database.all("SELECT * FROM raters"):
        standing = exclusions.standing(rater, settings.max_failed_checks)
        if standing == exclusions.UNFINISHED:
            is_recent = now - rater["last_answer"] < 60 * settings.abandon_minutes
            standing = UNDER_WAY if is_recent else ABANDONED
        counts[rater["modality"]][standing] += 1
    return counts
