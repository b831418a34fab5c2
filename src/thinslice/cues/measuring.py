"""`cues measure`: from sources to a table with a row for each dyad and length of slice."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from thinslice.analysis.cues import catalogue
from thinslice.analysis.cues.catalogue import CUES, FULL_SHARE, SIGNAL_CUES, Needs
from thinslice.analysis.cues.summary import reasons_as_text, reasons_in
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged, bulleted
from thinslice.core.files import located
from thinslice.core.tables.frames import check_writable, write_frame
from thinslice.core.tables.reader import holds_another_table
from thinslice.cues.records import Conversation, Measured
from thinslice.cues.setups import NO_SOUND, NO_VIDEO
from thinslice.cues.signals import measure_signals
from thinslice.cues.sources import read_conversations
from thinslice.cues.turn_taking import measure_turn_taking

if TYPE_CHECKING:
    import polars as pl

FIRST_COLUMNS = (catalogue.DYAD, *catalogue.PARTICIPANTS, catalogue.SLICE, catalogue.SECONDS)
DECIMALS = 6
LACKING = {Needs.SOUND: NO_SOUND, Needs.VIDEO: NO_VIDEO}

CueRow = dict[str, str | float | None]


def measure_cues(
    *sources: str | os.PathLike[str],
    slices: Sequence[float | None] = (),
    tiers: Sequence[str] = (),
    split: str | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
) -> "pl.DataFrame":
    """The cues of each dyad in tables of turns, annotation files, recordings or a set.

    `slices` are lengths in seconds, and None among them is the whole; each gives a dyad one row.
    `tiers` names the tiers of speech in annotation files, `split` the part of a set, and `seed`
    draws the shuffled pairs. A cue that a source cannot give is null, and `missing` says why.
    """
    lengths = _checked(slices)
    if out:
        _check_replaceable(Path(out))
    conversations = read_conversations(list(map(Path, sources)), tiers=tiers, split=split)
    rows = [row for seconds in lengths for row in _rows(conversations, seconds, seed)]
    _check_any_measured(rows)
    table = _as_frame(rows)
    if out:
        write_frame(table, Path(out))
    return table


def _checked(slices: Sequence[float | None]) -> list[float | None]:
    """The lengths from the shortest to the whole, each once."""
    for seconds in slices:
        if seconds is not None and not 0 < seconds < math.inf:
            raise InputError(f"--slice is {seconds:g}; give a number of seconds over 0, or whole.")
    return sorted(set(slices or [None]), key=lambda seconds: seconds or math.inf)


def _check_replaceable(out: Path) -> None:
    """Only an earlier table of cues may be replaced, which no source can be."""
    check_writable(out)
    if holds_another_table(located(out), FIRST_COLUMNS):
        raise InputError(
            f"--out {out} exists, and was not written by this command. Choose another."
        )


def _rows(
    conversations: Sequence[Conversation], seconds: float | None, seed: int
) -> Iterator[CueRow]:
    stretches = {one.id: stretch for one in conversations if (stretch := one.opening(seconds))}
    if seconds:
        short = [dyad for dyad, part in stretches.items() if part.seconds < FULL_SHARE * seconds]
        if short:
            log.warning(
                f"These are shorter than --slice {seconds:g}, and are measured whole: "
                f"{abridged(short)}."
            )
    recorded = [one for one in conversations if one.sound or one.video]
    signals = measure_signals(recorded, stretches, seed=seed) if recorded else {}
    unrecorded = Measured({}, {cue.name: LACKING[cue.needs] for cue in SIGNAL_CUES})

    for conversation in conversations:
        measured = unrecorded | signals.get(conversation.id, Measured())
        measured |= measure_turn_taking(conversation, seconds)
        stretch = stretches.get(conversation.id)
        yield {
            catalogue.DYAD: conversation.id,
            **dict(zip(catalogue.PARTICIPANTS, sorted(conversation.people), strict=False)),
            catalogue.SLICE: seconds,
            catalogue.SECONDS: round(stretch.seconds, DECIMALS) if stretch else None,
            **{name: round(value, DECIMALS) for name, value in measured.values.items()},
            catalogue.MISSING: reasons_as_text(measured.reasons),
        }


def _check_any_measured(rows: Sequence[CueRow]) -> None:
    if any(not CUES.keys().isdisjoint(row) for row in rows):
        return
    dyads_of: dict[str, dict[str, None]] = defaultdict(dict)
    for row in rows:
        reasons: Mapping[str, str] = reasons_in(str(row[catalogue.MISSING]))
        dyads_of[reasons["turns"]][str(row[catalogue.DYAD])] = None
    faults = [f"{abridged(list(dyads), 3)}: {reason}" for reason, dyads in dyads_of.items()]
    heading = (
        "No cue can be measured. Turns need two speakers who are named, or a channel each, and "
        "a slice needs times:"
    )
    raise InputError(bulleted(heading, faults))


def _as_frame(rows: Sequence[CueRow]) -> "pl.DataFrame":
    import polars as pl

    schema = {
        **dict.fromkeys((catalogue.DYAD, *catalogue.PARTICIPANTS), pl.String),
        **dict.fromkeys((catalogue.SLICE, catalogue.SECONDS), pl.Float64),
        **{name: pl.Int64 if cue.is_count else pl.Float64 for name, cue in CUES.items()},
        catalogue.MISSING: pl.String,
    }
    return pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema=schema)
