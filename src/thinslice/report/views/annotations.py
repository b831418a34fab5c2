"""The tiers and codes that `annotations` found, laid out."""

import itertools
from collections import Counter
from collections.abc import Sequence

from thinslice.annotation.records import Annotation
from thinslice.annotation.summary import Overlap, Summary, TierSummary
from thinslice.core.errors import abridged
from thinslice.report.views.layout import Block, Section, Table

MOST_TIERS = 40
MOST_CODES = 10
MOST_OVERLAPS = 3
MOST_WORDS = 4
LONGEST_CODE = 30
CODES_WIDTH = 90


def annotations_section(summary: Summary) -> Section:
    """A row for each tier, with its commonest codes, and then what may need a second look."""
    formats = ", ".join(_counted(count, f"{name} file") for name, count in summary.formats.items())
    blocks: list[Block] = []
    if summary.recordings:
        recordings = _counted(len(summary.recordings), "recording")
        blocks += [f"Of {recordings}: {abridged(summary.recordings)}", _tiers(summary)]
    if len(summary.tiers) > MOST_TIERS:
        blocks.append(f"And the tiers {abridged(list(summary.tiers)[MOST_TIERS:], MOST_TIERS)}.")
    if summary.untimed:
        blocks.append(f"Without a time: {_counted(summary.untimed, 'annotation')}.")
    if summary.overlaps:
        blocks.append(_overlaps(summary.overlaps))
    return Section(f"{_counted(summary.annotations, 'annotation')} in {formats}", blocks)


def _tiers(summary: Summary) -> Table:
    tiers = dict(list(summary.tiers.items())[:MOST_TIERS])
    columns = {
        "Tier": list(tiers),
        "Participants": [abridged(list(tier.participants), 3) for tier in tiers.values()],
        "Coders": [abridged(list(tier.coders), 3) for tier in tiers.values()],
        "Codes": [_codes(tier) for tier in tiers.values()],
        "Annotations": [f"{tier.texts.total():,}" for tier in tiers.values()],
    }
    filled = {heading: cells for heading, cells in columns.items() if any(cells)}
    return Table(list(filled), list(zip(*filled.values(), strict=True)), len(filled) - 1)


def _codes(tier: TierSummary) -> str:
    """The commonest codes with their counts. Free text is only counted."""
    seldom_repeats = len(tier.texts) > tier.texts.total() / 2
    are_sentences = any(len(text.split()) > MOST_WORDS for text in tier.texts)
    if seldom_repeats and len(tier.texts) > (1 if are_sentences else MOST_CODES):
        return f"{len(tier.texts):,} different texts"
    codes = [f"{_short(text)} ({count:,})" for text, count in tier.texts.most_common()]
    widths = itertools.accumulate(len(code) + len(", ") for code in codes)
    return abridged(codes, sum(width <= CODES_WIDTH for width in widths))


def _overlaps(overlaps: Sequence[Overlap]) -> str:
    by_tier = Counter(overlap.later.tier for overlap in overlaps)
    counts = abridged([f"{tier} ({count:,})" for tier, count in by_tier.items()])
    lines = [f"Annotations overlap on {counts}. All are kept. For example:"]
    for earlier, later in overlaps[:MOST_OVERLAPS]:
        lines.append(f"  - {later.recording}, {later.tier}: {_timed(earlier)} and {_timed(later)}")
    return "\n".join(lines)


def _timed(annotation: Annotation) -> str:
    return f"{_short(annotation.text)} at {annotation.start:.3f}–{annotation.end:.3f} s"


def _short(text: str) -> str:
    line = " ".join(text.split()) or "no text"
    return line if len(line) <= LONGEST_CODE else f"{line[: LONGEST_CODE - 3]}..."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
