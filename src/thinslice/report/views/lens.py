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
    Section,
    Table,
    number,
    number_range,
    percent,
    percent_range,
)
from thinslice.stats.correlation import MIN_DYADS, Correlation

MAX_FEATURED = 12
"""How many respondents get a column and a chart. A release may ship the answers of a hundred."""
SIDE_BY_SIDE = 4
CURVE_TITLE = "Held-out accuracy by length of slice"
NO_RESPONDENTS = "To see who relies on these cues, add runs or ratings of the same clips."
STARS = "* marks a 95% interval that excludes 0, as 1 in 20 will by chance."
NO_PROOF = "Cues go together, so use does not prove that a cue is noticed."
WITHIN_LABEL = (
    "Within label is the use among dyads of the same label. A respondent who is right for other "
    "reasons seems to use every valid cue, but has no use within label."
)


def lens_sections(lens: Lens) -> list[Section]:
    """Validity beside use, and then what each respondent follows and misses."""
    sections = [Section("Validity and use of each cue", list(_side_by_side(lens)))]
    if lens.respondents:
        sections.append(Section("Who relies on what", list(_readings(lens))))
    return sections


def use_sections(lens: Lens) -> list[Section]:
    """A table for each respondent, with the intervals and the use within label."""
    sections = []
    for respondent in lens.respondents:
        rows = [
            [
                title_of(cue),
                _starred(validity),
                *_with_interval(respondent.use[cue]),
                *_with_interval(respondent.use_within_label[cue]),
            ]
            for cue, validity in lens.validity.items()
        ]
        table = Table(["Cue", "Validity", "Use", "95% CI", "Within label", "95% CI"], rows)
        blocks: list[Block] = [table] if sections else [WITHIN_LABEL, table]
        sections.append(Section(f"Use of cues: {respondent.name}", blocks))
    return sections


def _side_by_side(lens: Lens) -> Iterator[Block]:
    of_what = "whole conversations" if lens.slice == WHOLE else f"{slice_title(lens.slice)} slices"
    yield (
        f"{lens.dyads:,} dyads, {of_what}. Validity is a cue's rank correlation with the label. "
        f"Above 0, more of the cue goes with {lens.positive}, and below with {lens.negative}."
    )
    if lens.respondents:
        yield "Under each respondent is its use: the cue's rank correlation with its answers."
    featured = lens.respondents[:MAX_FEATURED]
    for start in range(0, max(1, len(featured)), SIDE_BY_SIDE):
        yield _uses_table(lens, featured[start : start + SIDE_BY_SIDE])
    yield f"{STARS} {NO_PROOF if lens.respondents else NO_RESPONDENTS}"
    yield from _gaps(lens)
    cues_by_reason = defaultdict(list)
    for cue, reason in lens.cues_left_out.items():
        cues_by_reason[reason].append(cue)
    yield from (f"Left out ({why}): {abridged(cues)}." for why, cues in cues_by_reason.items())
    yield from lens.notes


def _uses_table(lens: Lens, respondents: Sequence[CueUse]) -> Table:
    rows = [
        [
            title_of(cue),
            *_with_interval(validity),
            *(_starred(respondent.use[cue]) for respondent in respondents),
        ]
        for cue, validity in lens.validity.items()
    ]
    names = [respondent.name for respondent in respondents]
    return Table(["Cue", "Validity", "95% CI", *names], rows)


def _gaps(lens: Lens) -> Iterator[str]:
    """Which cues rest on fewer dyads than the rest."""
    counts = [
        f"{title_of(cue)} ({validity.dyads:,})"
        for cue, validity in lens.validity.items()
        if validity.dyads < lens.dyads
    ]
    if counts:
        yield f"Cues that fewer dyads have: {abridged(counts)}."


def _readings(lens: Lens) -> Iterator[Block]:
    rows = [
        [
            respondent.name,
            respondent.basis,
            f"{respondent.achievement.dyads:,}",
            *_with_interval(respondent.achievement),
        ]
        for respondent in lens.respondents
    ]
    yield "Achievement is the rank correlation of a respondent's answers with the label."
    yield Table(["Respondent", "From", "Dyads", "Achievement", "95% CI"], rows, 2)
    yield from map(_reading, lens.respondents[:MAX_FEATURED])
    if len(lens.respondents) > MAX_FEATURED:
        yield (
            f"The first {MAX_FEATURED} are set side by side. `cues lens --each` and the report "
            "have a table for each of them all."
        )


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


def _starred(correlation: Correlation) -> str:
    """The star comes first, so that the digits line up at the right."""
    return f"*{number(correlation.r)}" if correlation.direction else number(correlation.r)


def _with_interval(correlation: Correlation) -> list[str]:
    return [_starred(correlation), number_range(correlation.interval)]


def curve_section(curve: Curve) -> Section:
    """Held-out accuracy at each length, and how far each falls short of the longest."""
    scores = [
        [
            _length(point),
            f"{point.cues:,}",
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
