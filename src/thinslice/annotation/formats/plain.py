"""A lab's own table of timed codes, and the table that `thinslice annotations` writes."""

import re
import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.annotation.formats import SPEECH
from thinslice.annotation.formats.naming import named_after, recording_names
from thinslice.annotation.records import Annotation, Contents, Tier
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.tables import Row, RowFaults, Table, read_table
from thinslice.core.tables.header import loosely

SECONDS = ("", "s", "sec", "secs", "seconds", "ss.msec", "hh:mm:ss.ms", "hh:mm:ss", "mm:ss")
MILLISECONDS = ("ms", "msec", "milliseconds")
START_NAMES = ("start", "begin", "onset", "tmin", "from", "time", "timestamp")
LATEST_PLAUSIBLE_SECONDS = 6 * 3600
LONGEST_PLAUSIBLE_SECONDS = 1000
IN_MILLISECONDS = re.compile(r"(?<!ss)(ms|msec|milliseconds)$")


def _with_units(*names: str) -> list[str]:
    """Each name with each unit: `start`, `start (s)`, and ELAN's `Begin Time - msec`."""
    return [
        f"{name} {word} {unit}".strip()
        for name in names
        for unit in (*SECONDS, *MILLISECONDS)
        for word in ("", "time")
    ]


COLUMNS = {
    "start": _with_units(*START_NAMES),
    "end": _with_units("end", "stop", "offset", "tmax", "to", "finish"),
    "duration": _with_units("duration", "dur"),
    "recording": [
        "recording", "video", "file", "video_id", "recording_id", "filename", "media",
        "media_file", "video_file", "video_name", "session", "session_id", "dyad_id", "dyad",
    ],
    "tier": ["tier", "type", "kind", "tier_name", "variable", "track", "layer"],
    "participant": [
        "participant", "person", "who", "speaker", "subject", "actor", "participant_id",
        "speaker_id",
    ],
    "coder": ["coder", "annotator", "rater", "observer", "coder_id", "rater_id"],
    "text": [
        "text", "value", "annotation", "code", "label", "transcript", "utterance", "behavior",
        "behaviour", "event", "content", "trial_type",
    ],
}  # fmt: skip
"""What each column may be called, in order of preference. Case and punctuation do not matter."""
LOOSE_NAMES = {column: set(map(loosely, names)) for column, names in COLUMNS.items()}
RATED_ITEMS = {"clipid", "sampleid", "questionid", "item"}
NOT_CODES = {"filepath", "id", "comment", "comments", "note", "notes", "remarks"}
TOTALS = ("total", "totals", "sum")
NAMED_CODE = re.compile(r"(\w+)=(.*?)(?:; (?=\w+=)|\Z)", re.DOTALL)  # hand=left; look=1


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row names a start time and more. One that names a rated item heads ratings."""
    names = set(map(loosely, cells))
    columns = {column for column in COLUMNS if not names.isdisjoint(LOOSE_NAMES[column])}
    says_more = not columns.isdisjoint({"end", "duration", "text", "recording"})
    return "start" in columns and says_more and names.isdisjoint(RATED_ITEMS)


def read(path: Path) -> Contents:
    """A row's code is in its text column. Without that or a tier column, each column is a tier."""
    table = read_table(path, ["start"], list(COLUMNS)[1:], COLUMNS)
    recordings = recording_names({row["recording"] for row in table.rows})
    tier_columns = _tier_columns(table)
    annotations = []
    tiers: dict[Tier, None] = {}
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                refuse_totals(table, row)
                recording = recordings[row["recording"]] or only_recording(table)
                annotation = _annotation(table, row, recording)
                if not tier_columns:
                    annotations.append(annotation)
                for tier, code in _codes_by_tier(table, row, tier_columns, annotation):
                    tiers[tier] = None
                    if code:
                        annotations.append(replace(annotation, tier=tier.name, text=code))
    refuse_unmarked_milliseconds(table, annotations)
    return Contents(annotations=annotations, tiers=list(tiers))


def refuse_totals(table: Table, row: Row) -> None:
    """Raise ValueError for a spreadsheet's last row of sums, which would pass for an annotation."""
    if row is table.rows[-1] and row.label(table.columns[0]) in TOTALS:
        raise ValueError("it looks like a row of totals; delete it")


def refuse_unmarked_milliseconds(table: Table, annotations: Sequence[Annotation]) -> None:
    """Refuse times that look like milliseconds under a plain `start`, as in Whisper's TSV."""
    heading = table.headings["start"]
    is_own_table = {"recording", "tier", "participant", "coder"} <= set(table.headings.values())
    if is_own_table or loosely(heading).removesuffix("time") not in ("", *START_NAMES):
        return
    if not all(row["start"].isdigit() for row in table.rows if row.nullable("start")):
        return
    spans = [(one.start, one.end) for one in annotations if one.start is not None and one.end]
    if not spans:
        return
    latest = max(end for _, end in spans)
    usual_length = statistics.median(end - start for start, end in spans)
    if latest > LATEST_PLAUSIBLE_SECONDS or usual_length >= LONGEST_PLAUSIBLE_SECONDS:
        raise InputError(
            f"{table.path}: its times run to {latest:,.0f}, which may be milliseconds. Add the "
            f"unit to each time's heading, as in {heading}_ms or {heading}_s."
        )


def _tier_columns(table: Table) -> list[str]:
    """The columns that are tiers, in a table with one for each variable."""
    known = NOT_CODES.union(*LOOSE_NAMES.values())
    uses = Counter(column for column in table.columns if loosely(column) not in known)
    if "text" in table.columns or "tier" in table.columns:
        if uses:
            spare = abridged([table.headings[column] for column in uses])
            log.info(f"{table.path.name}: these columns are not read: {spare}.")
        return []
    for column, count in uses.items():
        if count > 1:
            raise InputError(
                f"{table.path}: the column {table.headings[column]} appears twice. Rename one."
            )
    return list(uses)


def _codes_by_tier(
    table: Table, row: Row, columns: Sequence[str], shared: Annotation
) -> Iterator[tuple[Tier, str]]:
    for column in columns:
        tier = Tier(
            recording=shared.recording,
            name=table.headings[column],
            participant=shared.participant,
            coder=shared.coder,
            media=shared.media,
        )
        yield tier, row[column]


def only_recording(table: Table) -> str:
    """The recording of a row that names none. Raises ValueError if it should have."""
    if "recording" in table.columns:
        raise ValueError(f"{table.headings['recording']} is blank; fill it in")
    return named_after(table.path)


def times_of(table: Table, row: Row) -> tuple[float | None, float | None]:
    """A row's start and end in seconds, whatever its unit. Raises ValueError for a bad time."""
    start = _seconds(table, row, "start")
    end = _seconds(table, row, "end")
    if "end" not in table.columns and start is not None:
        end = round(start + (_seconds(table, row, "duration") or 0), 6)
    return start, end


def _annotation(table: Table, row: Row, recording: str) -> Annotation:
    start, end = times_of(table, row)
    text = row["text"]
    return Annotation(
        recording=recording,
        tier=row["tier"] or _default_tier(table, row),
        participant=row["participant"],
        coder=row["coder"],
        start=start,
        end=end,
        text=text,
        codes=dict(NAMED_CODE.findall(text)) if NAMED_CODE.match(text) else {},
        media=row["recording"],
        place=f"row {row.number}",
    )


def _default_tier(table: Table, row: Row) -> str:
    """Without a tier column, the codes' own heading names it, and a transcript's speaker."""
    if "tier" in table.columns:
        return ""
    heading = table.headings.get("text", "")
    if loosely(heading) in ("", "text", "transcript", "utterance"):
        return row["participant"] or SPEECH
    return heading


def _seconds(table: Table, row: Row, column: str) -> float | None:
    time = row.seconds(column)
    if time is None or ":" in row[column]:
        return time
    return time / 1000 if IN_MILLISECONDS.search(loosely(table.headings[column])) else time
