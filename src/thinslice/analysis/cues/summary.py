"""What a table of measured cues holds: each cue's usual value, and why any is blank."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from thinslice.analysis.cues.catalogue import CUES, DYAD, MISSING, PARTICIPANTS, SLICE, Cue

if TYPE_CHECKING:
    import polars as pl

BETWEEN_REASONS = " | "


@dataclass(frozen=True, slots=True)
class Distribution:
    """One cue over the dyads that have it."""

    cue: Cue
    """The cue."""
    dyads: int
    """How many have it."""
    median: float
    """Its median."""
    quartiles: tuple[float, float]
    """The range of the middle half."""


@dataclass(frozen=True, slots=True)
class Blank:
    """Cues that are blank for one reason."""

    reason: str
    """Why."""
    cues: list[str]
    """Those that it leaves blank in any dyad."""
    dyads: list[str]
    """The dyads that it holds for."""


@dataclass(frozen=True, slots=True)
class SliceSummary:
    """The rows of one length of slice."""

    seconds: float | None
    """The length that was asked for; None for the whole."""
    dyads: int
    """How many were measured."""
    people: int
    """How many people are known to take part."""
    distributions: list[Distribution]
    """The cues that any dyad has."""
    blanks: list[Blank]
    """Why the rest are blank."""


def reasons_as_text(reasons: Mapping[str, str]) -> str:
    """The `missing` cell: `speech_rate, word_balance: the source has no words | …`."""
    cues_of: dict[str, list[str]] = defaultdict(list)
    for name in CUES:
        if name in reasons:
            cues_of[reasons[name].replace(BETWEEN_REASONS, " / ")].append(name)
    return BETWEEN_REASONS.join(f"{', '.join(cues)}: {why}" for why, cues in cues_of.items())


def reasons_in(text: str) -> dict[str, str]:
    """Each blank cue's reason, from a `missing` cell."""
    reasons = {}
    for part in filter(None, text.split(BETWEEN_REASONS)):
        cues, _, reason = part.partition(": ")
        reasons.update(dict.fromkeys(cues.split(", "), reason))
    return reasons


def summarise(table: "pl.DataFrame") -> list[SliceSummary]:
    """A summary for each length of slice in what `measure_cues` gives."""
    summaries = []
    for rows in table.partition_by(SLICE, maintain_order=True):
        people = {person for column in PARTICIPANTS for person in rows[column].drop_nulls()}
        summary = SliceSummary(
            seconds=rows[SLICE][0],
            dyads=rows.height,
            people=len(people),
            distributions=_distributions(rows),
            blanks=_blanks(rows),
        )
        summaries.append(summary)
    return summaries


def _distributions(rows: "pl.DataFrame") -> list[Distribution]:
    distributions = []
    for name, cue in CUES.items():
        values = rows[name].drop_nulls().to_numpy()
        if len(values):
            lower, median, upper = np.quantile(values, [0.25, 0.5, 0.75]).tolist()
            distributions.append(Distribution(cue, len(values), median, (lower, upper)))
    return distributions


def _blanks(rows: "pl.DataFrame") -> list[Blank]:
    cues_of: dict[str, set[str]] = defaultdict(set)
    dyads_of: dict[str, dict[str, None]] = defaultdict(dict)
    for dyad, missing in rows.select(DYAD, MISSING).iter_rows():
        for name, reason in reasons_in(missing).items():
            cues_of[reason].add(name)
            dyads_of[reason][dyad] = None
    blanks = [
        Blank(reason, [name for name in CUES if name in cues], list(dyads_of[reason]))
        for reason, cues in cues_of.items()
    ]
    return sorted(blanks, key=lambda blank: -len(blank.dyads))
