"""What a report makes of a table of ratings, apart from scoring it against a key."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thinslice.analysis.agreement import agreement
from thinslice.analysis.agreement.columns import header_of
from thinslice.analysis.agreement.panels import NothingToCompareError
from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.circumplex import planes_of
from thinslice.analysis.raters.export_names import is_long, is_study_export
from thinslice.analysis.raters.ratings import ratings_beside
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core.console import log
from thinslice.report.chapter import Chapter, Columns, Folded, Item
from thinslice.report.finding.raters import agreement_finding
from thinslice.report.planes import plane_charts, planes_section, points_section
from thinslice.report.views.agreement import agreement_sections
from thinslice.report.views.layout import Section

NOT_MEASURED = "not measured, as no clip has two raters of a scale or a category."


class RatingsUses(NamedTuple):
    """What a report does with a set's table of ratings. Each is the table, or else `None`."""

    scored: Path | None
    """Score its raters against the key, beside the runs."""
    compared: Path | None
    """Compare its raters with each other and with the runs."""


def uses_of_ratings(runs: Sequence[ScoredRun], given: Path | None) -> RatingsUses:
    """The uses of the table that was given, or else of one that lies with the runs' data."""
    beside = (ratings_beside(run.stored.data_folder) for run in runs)
    ratings = given or next(filter(None, beside), None)
    if runs[0].is_keyless:
        return RatingsUses(None, ratings)
    if not (ratings and runs[0].rules.is_codebook):
        return RatingsUses(ratings, None)
    header = header_of(ratings, Choices())
    if not is_study_export(header):
        return RatingsUses(ratings, None)
    return RatingsUses(ratings if is_long(header) else None, ratings)


def rating_chapter(
    title: str, runs: Sequence[ScoredRun], ratings: Path | None, columns: Columns
) -> Chapter:
    """Any planes of warmth and dominance, and how far the raters and the runs agree."""
    items: list[Item] = []
    if planes := planes_of(runs, ratings, columns):
        items += [planes_section(planes), *plane_charts(planes)]
        items.append(Folded("Each clip's warmth and dominance", list(map(points_section, planes))))
    if ratings is None:
        return Chapter(title, items)
    try:
        measured = agreement(ratings, *(run.stored.folder for run in runs), columns=columns)
    except NothingToCompareError as error:
        if not (runs or planes):
            raise
        log.warning(f"Agreement is left out of the report. {error}")
        items.append(Section("Agreement", [f"It is {NOT_MEASURED}"]))
        return Chapter(title, items, [f"The raters' agreement is {NOT_MEASURED}"])
    items.append(Folded("Agreement with and among the raters", agreement_sections(measured)))
    return Chapter(title, items, list(agreement_finding(measured)))
