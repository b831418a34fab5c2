"""Notice several conversations under one dyad's id, whose turns would be laid over each other."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from thinslice.building.dyads.speech_files import Span
from thinslice.building.dyads.turns import joined
from thinslice.core.errors import InputError
from thinslice.core.tables import Table
from thinslice.cues.lines import Line, by_dyad

MOST_DOUBLED = 0.05
"""The share of speech that may overlap the same person's. Real transcripts have under 0.01."""


def is_doubled(lines: Iterable[Line]) -> bool:
    """Whether people often say two things at once. A line that is there twice counts once."""
    spans_of: dict[str, set[Span]] = defaultdict(set)
    for line in lines:
        if line.speaker and line.start is not None and line.end is not None:
            spans_of[line.speaker].add((line.start, line.end))
    listed = sum(end - start for spans in spans_of.values() for start, end in spans)
    spoken = sum(end - start for spans in spans_of.values() for start, end in joined(spans))
    return listed - spoken > MOST_DOUBLED * listed


def refuse_merged(table: Table, lines: Sequence[Line], spare_columns: Iterable[str]) -> None:
    """Refuse a dyad that falls into sound conversations by a column that was not read.

    `lines` has one for each of the table's rows.
    """
    lines_of = by_dyad(lines)
    dyad = next((dyad for dyad in lines_of if _is_crowded(lines_of[dyad])), None)
    if dyad is None:
        return
    conversations_by: dict[str, int] = {}
    for column in spare_columns:
        parts: dict[str, list[Line]] = defaultdict(list)
        for row, line in zip(table.rows, lines, strict=True):
            if line.dyad == dyad:
                parts[row[column]].append(line)
        if all(_speakers_in(part) == 2 and not is_doubled(part) for part in parts.values()):
            conversations_by[table.headings[column]] = len(parts)
    if not conversations_by:
        return
    heading = min(conversations_by, key=conversations_by.__getitem__)
    fix = f"Rename {heading} to dyad_id."
    if "recording" in table.columns:
        fix = f"Give each its own {table.headings['recording']}, or keep one {heading}."
    raise InputError(
        f"{table.path}: {dyad} holds {conversations_by[heading]:,} conversations, which the column "
        f"{heading} tells apart. {fix}"
    )


def _is_crowded(lines: Sequence[Line]) -> bool:
    return _speakers_in(lines) > 2 or is_doubled(lines)


def _speakers_in(lines: Sequence[Line]) -> int:
    return len({line.speaker for line in lines})
