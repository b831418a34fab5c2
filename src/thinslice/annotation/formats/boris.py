"""BORIS's exports of events: aggregated, with a row for each, or tabular, with START and STOP."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath

from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.formats.plain import COLUMNS as PLAIN_COLUMNS
from thinslice.annotation.formats.plain import refuse_totals
from thinslice.annotation.records import Annotation, Contents
from thinslice.core.console import log
from thinslice.core.names import composed
from thinslice.core.tables import Row, RowFaults, Table, read_table
from thinslice.core.tables.header import folded
from thinslice.core.tables.reader import opening_rows

COLUMNS = {
    "behavior": ["Behavior"],
    "start": ["Start (s)", "Time"],
    "stop": ["Stop (s)"],
    "status": ["Status", "Behavior type"],
    "observation": ["Observation id"],
    "media": ["Media file name", "Media file path", "Media file"],
    "source": ["Source"],
    "offset": ["Time offset (s)"],
    "subject": ["Subject"],
    "category": ["Behavioral category"],
    "coder": PLAIN_COLUMNS["coder"],  # An independent variable, if the lab made one.
}
WITHOUT_CATEGORY = "behavior"
"""The tier of the behaviors that are in no category."""
NO_CATEGORY = ("", "Not defined")
NO_SUBJECT = "No focal subject"
NO_MEDIA = ("", "live", "not found")


@dataclass(frozen=True, slots=True)
class _Observation:
    """What the events of one observation have in common."""

    name: str
    recording: str
    media: str
    coder: str


def is_header(cells: Sequence[str]) -> bool:
    """Whether a row is the header of either export, in BORIS 7 or later."""
    names = set(map(folded, cells))
    is_aggregated = {"start_s", "stop_s"} <= names
    is_tabular = "time" in names and not names.isdisjoint({"status", "behavior_type"})
    return "behavior" in names and (is_aggregated or is_tabular)


def read(path: Path) -> Contents:
    """The events, each on the tier of its behavioral category, with the behavior as its text."""
    table = read_table(path, ["behavior", "start"], list(COLUMNS)[2:], COLUMNS)
    rows_by_observation = defaultdict(list)
    for row in _with_preamble(table):
        rows_by_observation[row["observation"]].append(row)
    observations = [_observation(path, rows) for rows in rows_by_observation.values()]
    annotations = []
    with RowFaults(path) as faults:
        for observation in _kept_apart(observations):
            rows = rows_by_observation[observation.name]
            annotations += _events(table, rows, observation, faults)
    return Contents(annotations=annotations)


def _with_preamble(table: Table) -> list[Row]:
    """The rows, with the facts that the older tabular export has above its header."""
    if "observation" in table.columns:
        return list(table.rows)
    facts: dict[str, str] = {}
    for label, value, *_ in (cells for cells in opening_rows(table.path) if len(cells) > 1):
        for name in ("observation", "offset", "coder"):
            if folded(label) in map(folded, COLUMNS[name]):
                facts.setdefault(name, value)
    return [Row(row.number, facts | dict(row.cells)) for row in table.rows]


def _observation(path: Path, rows: Sequence[Row]) -> _Observation:
    """An observation is of its media file. One of several files, or of none, keeps its own name."""
    name = rows[0]["observation"]
    files = {row["media"] for row in rows if row.nullable("media").casefold() not in NO_MEDIA}
    coder = rows[0].nullable("coder")
    first_player = rows[0]["source"].partition("|")[0]  # player #1:a.mp4;b.mp4|player #2:c.mp4
    if first_player.startswith("player #") and ";" in first_player:
        files = set(first_player.split(";"))
    if len(files) == 1:
        media = files.pop()
        return _Observation(name, composed(PureWindowsPath(media).stem), media, coder)
    recording = name or named_after(path)
    if files:
        log.warning(
            f"{path.name}: {recording} plays {len(files)} media files in a row and its times run "
            "on through them, so it is read as one recording of that name."
        )
    return _Observation(name, recording, "", coder)


def _kept_apart(observations: Sequence[_Observation]) -> Iterator[_Observation]:
    """Two observations of one video are two codings of it, so their names serve as coders."""
    uses = Counter((observation.recording, observation.coder) for observation in observations)
    for observation in observations:
        if uses[observation.recording, observation.coder] > 1:
            yield replace(observation, coder=observation.name)
        else:
            yield observation


def _events(
    table: Table, rows: Sequence[Row], observation: _Observation, faults: RowFaults
) -> list[Annotation]:
    """One observation's events. A STOP row ends the open event with its subject and modifiers."""
    modifiers = [column for column in table.columns if column.startswith("modifier")]
    events: list[Annotation] = []
    open_events: dict[tuple[str, ...], int] = {}
    for row in rows:
        with faults.at(row):
            refuse_totals(table, row)
            event = _event(row, observation, modifiers)
            state = (event.participant, event.text, *event.codes.values())
            status = row["status"].upper()
            if status == "STOP":
                if state not in open_events:
                    raise ValueError(f"{event.text} stops, but has not started; add its START")
                place = open_events.pop(state)
                events[place] = replace(events[place], end=event.end)
                continue
            if status == "START":
                if state in open_events:
                    raise ValueError(f"{event.text} starts again before it stops; add its STOP")
                open_events[state] = len(events)
            events.append(event)
    for event in (events[place] for place in open_events.values()):
        faults.messages.append(
            f"{event.place}: {event.text} never stops; use Fix unpaired events in BORIS"
        )
    return events


def _event(row: Row, observation: _Observation, modifiers: Sequence[str]) -> Annotation:
    start = row.seconds("start")
    stop = row.seconds("stop")
    if start is None:
        raise ValueError("it has no time; export the events with their times")
    if stop is None and row["status"].upper() == "STATE":
        raise ValueError(f"{row['behavior']} never stops; use Fix unpaired events in BORIS")
    offset = row.decimal("offset") or 0  # BORIS adds it to the time that the player shows.
    modifier = "|".join(filter(None, map(row.nullable, modifiers)))
    return Annotation(
        recording=observation.recording,
        tier=WITHOUT_CATEGORY if row.nullable("category") in NO_CATEGORY else row["category"],
        participant="" if row["subject"] == NO_SUBJECT else row["subject"],
        coder=observation.coder,
        start=round(start - offset, 6),
        end=round((start if stop is None else stop) - offset, 6),
        text=row["behavior"],
        codes={"modifiers": modifier} if modifier else {},
        media=observation.media,
        place=f"row {row.number}",
    )
