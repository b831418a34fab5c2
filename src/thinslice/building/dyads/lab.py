"""A lab's own table of recordings, with one row for each person in each dyad."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from thinslice.building.dyads.columns import ALIASES, channel_in, file_in, gender_in, rotation_in
from thinslice.building.dyads.records import (
    Dyad,
    PersonKey,
    Reason,
    Recording,
    RejectedError,
    Rejection,
    check_stable,
    person_key,
)
from thinslice.building.spellings import Spellings
from thinslice.core.errors import InputError
from thinslice.core.tables import Row, RowFaults, Table, read_table

REQUIRED = ("dyad_id", "participant_id", "relationship", "video")
OPTIONAL = (
    "audio", "channel", "site", "gender", "prompt", "transcript", "vad", "speaker", "rotation",
)  # fmt: skip
DEFAULT_SITE = "lab"


class _Member(NamedTuple):
    """One person in one dyad."""

    row: Row
    recording: Recording


def read_recordings(path: Path) -> tuple[list[Dyad], list[Rejection]]:
    """The table's dyads, and the rejections of those whose rows do not make a usable pair."""
    table = read_table(path, REQUIRED, OPTIONAL, ALIASES)
    if not table.rows:
        raise InputError(f"{path} has a header but no recordings.")
    groups = _members_by_dyad(table)
    extras = [column for column in table.columns if column not in (*REQUIRED, *OPTIONAL)]
    personal = {column for column in extras if _partners_ever_differ(column, groups)}

    paired = []
    rejections = []
    for members in groups:
        try:
            paired.append(_dyad(members, extras, personal))
        except RejectedError as error:
            rejections.append(Rejection(members[0].row["dyad_id"], error.reason, error.detail))

    sessions: dict[frozenset[PersonKey], dict[str, str]] = defaultdict(dict)
    for dyad in paired:
        sessions[dyad.pair][dyad.session] = dyad.relationship
    stable = []
    for dyad in paired:
        try:
            check_stable(dyad.session, sessions[dyad.pair])
            stable.append(dyad)
        except RejectedError as error:
            rejections.append(Rejection(dyad.id, error.reason, error.detail))
    return stable, rejections


def _members_by_dyad(table: Table) -> list[list[_Member]]:
    """The rows, checked and grouped by their site and dyad."""
    groups: dict[tuple[str, str], list[_Member]] = defaultdict(list)
    sites = Spellings("site")
    dyad_ids = Spellings("dyad_id")
    participant_ids = Spellings("participant_id")
    with RowFaults(table.path) as faults:
        for row in table.rows:
            with faults.at(row):
                for column in ("dyad_id", "participant_id", "video"):
                    if not row[column]:
                        raise ValueError(f"{column} is blank; fill it in")
                site = row.nullable("site")
                sites.check(site)
                dyad_ids.check(row["dyad_id"], within=site)
                participant_ids.check(row["participant_id"], within=site)
                members = groups[site, row["dyad_id"]]
                if members:
                    _require_same_relationship(members[0].row, row)
                members.append(_Member(row, _recording(row, table.path.parent)))
    return list(groups.values())


def _require_same_relationship(first: Row, second: Row) -> None:
    stated = {_relationship(first), _relationship(second)} - {""}
    if len(stated) > 1:
        raise ValueError(f"relationship differs from row {first.number}; change one")


def _partners_ever_differ(column: str, groups: Sequence[Sequence[_Member]]) -> bool:
    """If they do, the column is about the person, and not about the dyad."""
    for members in groups:
        values = {member.row.label(column) for member in members} - {""}
        if len(values) > 1:
            return True
    return False


def _dyad(members: Sequence[_Member], extras: Sequence[str], personal: Collection[str]) -> Dyad:
    """Join two rows. Of the `extras` columns, the `personal` ones are kept for each side."""
    site = members[0].row.nullable("site") or DEFAULT_SITE
    people = {person_key(site, member.recording.participant) for member in members}
    if len(members) != 2 or len(people) != 2:
        numbers = ", ".join(str(member.row.number) for member in members)
        raise RejectedError(Reason.NO_PARTNER, f"rows {numbers}")
    left, right = members
    relationship = _relationship(left.row) or _relationship(right.row)
    if not relationship:
        raise RejectedError(Reason.NO_RELATIONSHIP)
    extra = {}
    for column in extras:
        if column in personal:
            extra[f"{column}_a"] = left.row.nullable(column)
            extra[f"{column}_b"] = right.row.nullable(column)
        else:
            extra[column] = left.row.nullable(column) or right.row.nullable(column)
    left_prompt = left.row.nullable("prompt")
    right_prompt = right.row.nullable("prompt")
    return Dyad(
        id=left.row["dyad_id"],
        site=site,
        session=left.row["dyad_id"],
        people=(left.recording, right.recording),
        relationship=relationship,
        prompts=(left_prompt or right_prompt, right_prompt or left_prompt),
        extra=extra,
    )


def _relationship(row: Row) -> str:
    label = row.label("relationship")
    return "stranger" if label == "strangers" else label


def _recording(row: Row, folder: Path) -> Recording:
    transcript = speech_file(row, "transcript", folder)
    activity = speech_file(row, "vad", folder)
    video = file_in(row, "video", folder)
    if video is None:
        raise ValueError("video is blank; fill it in")
    return Recording(
        id=f"{row['dyad_id']}_{row['participant_id']}",
        participant=row["participant_id"],
        video=video,
        audio=file_in(row, "audio", folder) or video,
        channel=channel_in(row, "channel"),
        transcript=transcript,
        activity=activity,
        speaker=row.nullable("speaker"),
        rotation=rotation_in(row, "rotation"),
        gender=gender_in(row),
    )


def speech_file(row: Row, column: str, folder: Path) -> Path | None:
    """A file that must exist if it is named, or the scan would silently detect speech itself."""
    path = file_in(row, column, folder)
    if path and not path.is_file():
        raise ValueError(f"{column} {path} does not exist; correct it or leave it blank")
    return path
