"""The report's chapter on cues: the lens model, and the thin-slice curve."""

from collections.abc import Sequence
from pathlib import Path

from thinslice.analysis.cues.curve import build_curve
from thinslice.analysis.cues.labels import Labels, LabelSource, read_labels
from thinslice.analysis.cues.lens import build_lens, label_column, set_beside
from thinslice.analysis.cues.slices import Slices, TablePath, read_slices
from thinslice.analysis.scoring.runs import RunPath, ScoredRun
from thinslice.core.errors import InputError
from thinslice.report.chapter import Chapter, Columns, Folded, Item
from thinslice.report.cue_charts import curve_charts, lens_charts
from thinslice.report.finding.cues import curve_finding, lens_finding
from thinslice.report.views.layout import Section
from thinslice.report.views.lens import (
    CURVE_TITLE,
    MAX_FEATURED,
    curve_section,
    lens_sections,
    use_sections,
)


def cues_chapter(
    tables: TablePath | Sequence[TablePath],
    labels: LabelSource | None,
    runs: Sequence[ScoredRun],
    ratings: Path | None,
    columns: Columns,
    key: RunPath | None,
) -> Chapter:
    """The lens on the longest slice in the tables and, if they have several, the curve."""
    column = label_column(columns)
    slices = read_slices(tables, [column])
    longest = slices[max(slices)]
    source = labels or set_beside(longest, runs, ratings)
    # A run's set is already unlocked, and the key may be that of another run on the page.
    labelled = read_labels(source, column=column, key=key if labels or not runs else None)
    lens = build_lens(longest, labelled, runs, ratings, columns)
    validity, *uses = lens_sections(lens, side_by_side=MAX_FEATURED)
    items: list[Item] = [validity, *lens_charts(lens), *uses]
    if lens.respondents:
        items.append(Folded("Each respondent's use, with intervals", use_sections(lens)))
    finding = list(lens_finding(lens))
    if len(slices) > 1:
        curve = _on_curve(slices, labelled)
        items += curve.items
        finding += curve.finding
    return Chapter("Cues", items, finding)


def _on_curve(slices: Slices, labels: Labels) -> Chapter:
    """The curve or, as a page can do without it, the reason why there is none."""
    try:
        curve = build_curve(slices, labels)
    except InputError as error:
        return Chapter(CURVE_TITLE, [Section(CURVE_TITLE, [f"It is not drawn. {error}"])])
    items: list[Item] = [curve_section(curve), *curve_charts(curve)]
    return Chapter(CURVE_TITLE, items, list(curve_finding(curve)))
