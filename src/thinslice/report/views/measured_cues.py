"""What `cues measure` found: each cue's usual value, and why the others are blank."""

from collections.abc import Sequence

from thinslice.analysis.cues.summary import Blank, SliceSummary
from thinslice.core.errors import MAX_LISTED, abridged
from thinslice.report.views.layout import Block, Section, Table, number, number_range


def measured_sections(summaries: Sequence[SliceSummary]) -> list[Section]:
    """A section for each length of slice."""
    return [_section(summary) for summary in summaries]


def _section(summary: SliceSummary) -> Section:
    dyads = "1 dyad" if summary.dyads == 1 else f"{summary.dyads:,} dyads"
    people = f" of {summary.people:,} people" if summary.people > 1 else ""
    length = "whole" if summary.seconds is None else f"the first {summary.seconds:g} s"
    blocks: list[Block] = []
    if summary.distributions:
        blocks.append(_table(summary))
    blocks += [_why_blank(blank, summary.dyads) for blank in summary.blanks[:MAX_LISTED]]
    if len(summary.blanks) > MAX_LISTED:
        blocks.append("The column `missing` has the other reasons.")
    if not summary.people and summary.dyads > 1:
        blocks.append(
            "The source does not say who takes part. If people recur across dyads, fill in "
            "participant_1 and participant_2 before fitting."
        )
    return Section(f"{dyads}{people}, {length}", blocks)


def _table(summary: SliceSummary) -> Table:
    if summary.dyads == 1:
        rows = [[one.cue.name, one.cue.unit, number(one.median)] for one in summary.distributions]
        return Table(("Cue", "Unit", "Value"), rows, text_columns=2)
    rows = [
        [
            one.cue.name,
            one.cue.unit,
            f"{one.dyads:,}",
            number(one.median),
            number_range(one.quartiles),
        ]
        for one in summary.distributions
    ]
    return Table(("Cue", "Unit", "Dyads", "Median", "Middle half"), rows, text_columns=2)


def _why_blank(blank: Blank, dyads: int) -> str:
    where = "" if len(blank.dyads) == dyads else f" in {abridged(blank.dyads, 3)}"
    return f"Blank{where}, as {blank.reason}: {abridged(blank.cues, 3)}."
