"""The lens model and the thin-slice curve as tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from thinslice.analysis.cues.catalogue import title_of
from thinslice.analysis.cues.curve import Curve, CurvePoint
from thinslice.analysis.cues.lens import CueUse, Lens
from thinslice.analysis.cues.slices import slice_title
from thinslice.analysis.cues.table import WHOLE
from thinslice.core.errors import abridged
from thinslice.report.views.layout import (
    Block,
    Cell,
    Section,
    Table,
    number,
    number_range,
    percent,
    percent_range,
)
from thinslice.stats.correlation import MIN_DYADS, Correlation

MAX_FEATURED = 10
"""How many respondents get a column and a chart. A release may ship the answers of a hundred."""
SIDE_BY_SIDE = 5
"""How many of those columns fit a terminal."""
CURVE_TITLE = "Held-out accuracy by length of slice"
STARS = "* marks a 95% interval that excludes 0, as 1 in 20 will by chance."
NO_RESPONDENTS = "To see who relies on these cues, add runs or ratings of the same clips."
USE = (
    "Use is a cue's rank correlation with a respondent's answers, and achievement is that of the "
    "answers with the label. Cues go together, so use does not prove that a cue is noticed."
)
WITHIN_LABEL = (
    "Within label is the use among dyads of the same label. A respondent who is right for other "
    "reasons seems to use every valid cue, but has no use within label."
)


def lens_sections(lens: Lens, side_by_side: int = SIDE_BY_SIDE) -> list[Section]:
    """Each cue's validity, and then its use by the first respondents, so many to a table."""
    sections = [Section("Validity of each cue", list(_validities(lens)))]
    if lens.respondents:
        sections.append(Section("Use of each cue", list(_uses(lens, side_by_side))))
    return sections


def use_sections(lens: Lens) -> list[Section]:
    """A table for each respondent, with the intervals and the use within label."""
    sections = []
    if len(lens.respondents) > MAX_FEATURED:
        sections.append(Section("All respondents", [_respondents_table(lens.respondents)]))
    for place, respondent in enumerate(lens.respondents):
        rows = [
            [
                title_of(cue),
                *_with_interval(respondent.use[cue]),
                *_with_interval(respondent.use_within_label[cue]),
            ]
            for cue in lens.validity
        ]
        table = Table(["Cue", "Use", "95% CI", "Within label", "95% CI"], rows)
        blocks: list[Block] = [table] if place else [WITHIN_LABEL, table]
        sections.append(Section(f"Use by {respondent.name}", blocks))
    return sections


def _validities(lens: Lens) -> Iterator[Block]:
    of_what = "whole conversations" if lens.slice == WHOLE else f"{slice_title(lens.slice)} slices"
    yield (
        f"Validity is a cue's rank correlation with the label, here in {of_what}. Above 0, more "
        f"of the cue goes with {lens.positive}, and below 0 with {lens.negative}."
    )
    rows = [
        [title_of(cue), *_with_interval(validity), f"{validity.dyads:,}"]
        for cue, validity in lens.validity.items()
    ]
    yield Table(["Cue", "Validity", "95% CI", "Dyads"], rows)
    yield STARS
    cues_by_reason = defaultdict(list)
    for cue, reason in lens.cues_left_out.items():
        cues_by_reason[reason].append(cue)
    for reason, cues in cues_by_reason.items():
        yield f"Cues left out, as {reason}: {abridged(cues, 3)}."
    yield from lens.notes
    if not lens.respondents:
        yield NO_RESPONDENTS


def _uses(lens: Lens, side_by_side: int) -> Iterator[Block]:
    featured = lens.respondents[:MAX_FEATURED]
    yield USE
    yield _respondents_table(featured)
    for start in range(0, len(featured), side_by_side):
        shown = featured[start : start + side_by_side]
        rows = [
            [title_of(cue), _starred(validity), *(_starred(one.use[cue]) for one in shown)]
            for cue, validity in lens.validity.items()
        ]
        headings = [f"Use {start + place}" for place in range(1, len(shown) + 1)]
        yield Table(["Cue", "Validity", *headings], rows)
    yield from map(_reading, featured)
    if len(featured) < len(lens.respondents):
        yield (
            f"These are the first {len(featured)} of {len(lens.respondents):,} respondents. With "
            "--each, and on request in a report, each has a table."
        )


def _respondents_table(respondents: Sequence[CueUse]) -> Table:
    rows = [
        [
            f"{place}. {respondent.name}",
            respondent.basis,
            f"{respondent.achievement.dyads:,}",
            *_with_interval(respondent.achievement),
        ]
        for place, respondent in enumerate(respondents, 1)
    ]
    return Table(["Respondent", "From", "Dyads", "Achievement", "95% CI"], rows, 2)


def _reading(respondent: CueUse) -> str:
    name = respondent.name
    if respondent.achievement.dyads < MIN_DYADS:
        return f"{name} answered too few dyads: a correlation needs {MIN_DYADS}."
    if respondent.achievement.r is None:
        return f"{name} gave every dyad the same answer, or answered dyads of only one label."
    lists = {
        "Valid and used": respondent.follows,
        "Valid, with no clear use": respondent.misses,
        "Used, but not clearly valid that way": respondent.misled_by,
    }
    lines = [
        f"  {heading}: {abridged(list(map(title_of, cues)), 3)}."
        for heading, cues in lists.items()
        if cues
    ]
    return "\n".join([f"{name}:", *lines]) if lines else f"{name}: no cue is clearly valid or used."


def _starred(correlation: Correlation) -> Cell:
    shown = number(correlation.r)
    return Cell(f"{shown}*", shown.values) if correlation.direction else shown


def _with_interval(correlation: Correlation) -> list[str]:
    return [_starred(correlation), number_range(correlation.interval)]


def curve_section(curve: Curve) -> Section:
    """Held-out accuracy at each length, and how far each falls short of the longest."""
    scores = [
        [
            _length(point),
            f"{len(point.weights):,}",
            number(point.auc),
            number_range(point.interval),
            percent(point.balanced_accuracy),
            percent_range(point.balanced_accuracy_interval),
        ]
        for point in curve.points
    ]
    *shorter, longest = curve.points
    differences = [
        [_length(point), number(point.auc_difference), number_range(point.auc_difference_interval)]
        for point in shorter
    ]
    blocks: list[Block] = [
        f"A model of the label is fitted at each length, on the same {curve.dyads:,} dyads and the "
        f"same {curve.folds} folds. Chance is an AUC of 0.50 and a balanced accuracy of 50%.",
        Table(["Slice", "Cues", "AUC", "95% CI", "Balanced accuracy", "95% CI"], scores),
        Table([f"Against {slice_title(longest.slice)}", "AUC difference", "95% CI"], differences),
    ]
    return Section(CURVE_TITLE, [*blocks, *curve.notes])


def _length(point: CurvePoint) -> str:
    if point.slice == WHOLE and point.seconds:
        return f"whole (median {point.seconds:,.0f} s)"
    return slice_title(point.slice)
