"""The researcher's page. It names no rater, and shows no answer."""

from collections import Counter

import jinja2

from thinslice.study import exclusions
from thinslice.study.assignment import ratings_held
from thinslice.study.raters import Raters

STANDINGS = (exclusions.KEPT, "under way", "abandoned", exclusions.ATTENTION, exclusions.NO_SOUND)
_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("thinslice.study"), autoescape=True)


def progress_page(raters: Raters) -> str:
    database, settings = raters.database, raters.settings
    counts, now = Counter[tuple[str, str]](), raters.clock()
    for rater in database.all("SELECT * FROM raters"):
        standing = exclusions.standing(rater, settings.max_failed_checks)
        if standing == exclusions.UNFINISHED:
            is_recent = now - rater["last_answer"] < 60 * settings.abandon_minutes
            standing = "under way" if is_recent else "abandoned"
        counts[rater["modality"], standing] += 1
    finished, columns = ratings_held(database, settings, float("inf")), {}
    for modality in raters.materials.shown:
        each = [finished[modality][question.id] for question in raters.materials.questions]
        columns[modality] = {f"Raters: {name}": counts[modality, name] for name in STANDINGS} | {
            "Ratings kept": sum(each),
            "Fewest for a question": min(each),
            "Most for a question": max(each),
        }
    return _TEMPLATES.get_template("progress.html").render(
        settings=settings,
        columns=columns,
        questions=len(raters.materials.questions),
        withdrawn=database.fact("withdrawn", 0),
    )
