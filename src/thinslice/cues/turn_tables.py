"""A table of turns: a row for each, with its dyad, its speaker, its times and perhaps its words."""

import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from thinslice.analysis.cues.catalogue import DYAD_NAMES
from thinslice.annotation import Annotation
from thinslice.annotation.formats import plain
from thinslice.annotation.formats.naming import recording_names
from thinslice.annotation.reading import PLAIN_TABLE, SUFFIXES, check_times, format_of
from thinslice.building.spellings import Spellings
from thinslice.core.errors import InputError
from thinslice.core.names import composed
from thinslice.core.tables import Row, RowFaults, Table, read_table
from thinslice.core.tables.header import loosely
from thinslice.core.tables.reader import opening_rows
from thinslice.core.tables.rows import DECIMAL
from thinslice.cues.lines import Line, count_words
from thinslice.cues.merged import refuse_merged

TIME_PREFIXES = ("", "turn ", "utterance ", "t ")  # turn_start_ms or tStart
COLUMNS = {
    "participant_id": [
        "participant_id", "speaker_id", *plain.COLUMNS["participant"], "person_id", "subject_id",
        "talker",
    ],
    **{
        column: [f"{prefix}{name}" for prefix in TIME_PREFIXES for name in plain.COLUMNS[column]]
        for column in ("start", "end", "duration")
    },
    "recording": [*DYAD_NAMES, *plain.COLUMNS["recording"]],
    "words": [
        "words", "word_count", "n_words", "num_words", "text", "transcript", "utterance", "word",
    ],
}  # fmt: skip
"""What each column may be called, in order of preference."""
REQUIRED = ("participant_id", "start")
UNITS = tuple(loosely(unit) for unit in (*plain.SECONDS, *plain.MILLISECONDS) if unit)
LONGEST_USUAL_SECONDS = 100
"""Rows whose median length is over this are likelier to be in milliseconds."""


def is_turn_table(path: Path) -> bool:
    """Whether a file is to be read as a table of turns, and not as tiers of annotations."""
    if path.suffix.casefold() not in SUFFIXES or format_of(path) not in (PLAIN_TABLE, None):
        return False
    for row in filter(plain.is_header, opening_rows(path)):
        names = set(map(loosely, row))
        has_speakers = not names.isdisjoint(map(loosely, COLUMNS["participant_id"]))
        has_tiers = not names.isdisjoint(plain.LOOSE_NAMES["tier"])
        # Beside a speaker, a column such as `type` only describes the turn.
        return "tier" not in names and (has_speakers or not has_tiers)
    return True


def read_turn_table(path: Path) -> list[Line]:
    """Every row of a table of turns. Without a column of dyads, the file is one conversation."""
    # Beside a `dyad`, a column called `recording` is kept only if it is asked for by another name.
    aliases = COLUMNS | {"spare_recording": ["recording"]}
    table = read_table(path, REQUIRED, [name for name in aliases if name not in REQUIRED], aliases)
    if "end" not in table.columns and "duration" not in table.columns:
        raise InputError(f"{path} has no column end or duration. Add one: a gap needs both times.")
    if not table.rows:
        raise InputError(f"{path} has a header, but no turns. Check that it is the right file.")
    dyads = recording_names({row["recording"] for row in table.rows})
    spellings = Spellings("the dyad"), Spellings("the speaker")
    words_in = _word_counter(table)
    turns, lines = [], []
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                plain.refuse_totals(table, row)
                turn = _turn(table, row, dyads[row["recording"]] or plain.only_recording(table))
                spellings[0].check(turn.recording)
                spellings[1].check(turn.participant)
                turns.append(turn)
                lines.append(Line.of(turn, path, turn.participant, words_in(row)))
    check_times(path, turns)
    plain.refuse_unmarked_milliseconds(table, turns)
    _refuse_implausible_lengths(table, lines)
    refuse_merged(table, lines, [column for column in table.columns if column not in COLUMNS])
    return lines


def _refuse_implausible_lengths(table: Table, lines: Sequence[Line]) -> None:
    """Refuse turns that last minutes under a heading with no unit, as milliseconds would."""
    column = "end" if "end" in table.columns else "duration"
    heading = table.headings[column]
    if loosely(heading).endswith(UNITS) or ":" in table.rows[0][column]:
        return
    usual = statistics.median((line.end or 0) - (line.start or 0) for line in lines)
    if usual > LONGEST_USUAL_SECONDS:
        raise InputError(
            f"{table.path}: a usual row lasts {usual:,.0f}, which may be milliseconds. Add the "
            f"unit to each time's heading, as in {heading}_ms or {heading}_s."
        )


def _turn(table: Table, row: Row, dyad: str) -> Annotation:
    """A row's dyad, speaker and times. Raises ValueError if one is blank."""
    if not row["participant_id"]:
        raise ValueError(f"{table.headings['participant_id']} is blank; say who speaks")
    for column in ("start", "end" if "end" in table.columns else "duration"):
        if not row.nullable(column):
            raise ValueError(f"{table.headings[column]} is missing; fill it in, or delete the row")
    start, end = plain.times_of(table, row)
    return Annotation(
        recording=composed(dyad),
        tier="",
        participant=composed(row["participant_id"]),
        start=start,
        end=end,
        text="",
        place=f"row {row.number}",
    )


def _word_counter(table: Table) -> Callable[[Row], int | None]:
    """How to count a row's words. The column holds counts if most of its cells are numbers."""
    cells = [cell for row in table.rows if (cell := row.nullable("words"))]
    if 2 * sum(DECIMAL.fullmatch(cell) is not None for cell in cells) > len(cells):
        return lambda row: row.integer("words") if row.nullable("words") else None
    return lambda row: count_words(row["words"]) if cells else None
