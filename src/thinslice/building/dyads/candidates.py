"""The table that passes from scan to select to render: a manifest, and where its media lie."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from thinslice.benchmarks.friendbench import COLUMNS
from thinslice.building.dyads.examining import Examined
from thinslice.building.dyads.records import SIDES, Dyad, PersonKey
from thinslice.core.files import digest
from thinslice.core.tables import Table, read_table

# Midway, on a log scale, between adults' typical 120 and 210 Hz.
PITCH_BOUNDARY_HZ = 160
SOURCE_COLUMNS = (
    "participant_a", "participant_b", "video_a", "video_b", "audio_a", "audio_b",
    "channel_a", "channel_b", "rotation_a", "rotation_b", "remote_a", "remote_b", "transcript",
)  # fmt: skip
"""What rendering needs, and the published manifest leaves out."""
FROM_VOICE = "estimated from voice pitch"
SUPPLIED = "estimate supplied in a table"
STATED = "stated_relationship"
"""Where the relationship goes when another label takes its column."""
SHORT_LABELS = {"familiar": "fam", "stranger": "str"}

Candidate = dict[str, str]
"""One clip's cells, by column."""


def candidate_rows(passed: Sequence[Examined]) -> Iterator[Candidate]:
    """A row for each clip that the scan found."""
    voice_genders = _genders_by_voice(passed)
    for dyad, findings in passed:
        dyad_cells = _dyad_cells(dyad, voice_genders)
        for position, clip in findings["clips"].items():
            yield dyad_cells | {
                "sample_id": f"{dyad.id}_{position}",
                "temporal_position": position,
                "clip_start": f"{clip['start']:.2f}",
                "clip_end": f"{clip['end']:.2f}",
                "clip_duration": f"{round(clip['end'], 2) - round(clip['start'], 2):.2f}",
                "n_turns": str(len(clip["lines"])),
                "transcript": "\n".join(clip["lines"]),
            }


def _genders_by_voice(passed: Sequence[Examined]) -> dict[PersonKey, str]:
    """From the pitch of all of a person's clips, so that they have one gender throughout."""
    pitches: dict[PersonKey, list[float]] = defaultdict(list)
    for dyad, findings in passed:
        for clip in findings["clips"].values():
            for person, pitch in zip(dyad.people, clip["pitches"], strict=True):
                if pitch:
                    pitches[dyad.key_of(person.participant)].append(pitch)
    return {
        person: "F" if statistics.median(hertz) >= PITCH_BOUNDARY_HZ else "M"
        for person, hertz in pitches.items()
    }


def _dyad_cells(dyad: Dyad, voice_genders: Mapping[PersonKey, str]) -> Candidate:
    """The cells that a dyad's early and late clips share."""
    row = dict(dyad.extra)
    for side, person, prompt in zip(SIDES, dyad.people, dyad.prompts, strict=True):
        by_voice = voice_genders.get(dyad.key_of(person.participant))
        personal = {
            "gender": person.gender or by_voice,
            "eo_prompt": prompt,
            "file_id": person.id,
            "participant": person.participant,
            "video": person.video,
            "audio": person.audio,
            "channel": person.channel,
            "rotation": person.rotation,
            "remote": person.remote,
        }
        for column, value in personal.items():
            row[f"{column}_{side}"] = "" if value is None else str(value)
    gender_config = _gender_config(row["gender_a"], row["gender_b"])
    sources = dict.fromkeys(SUPPLIED if person.gender else FROM_VOICE for person in dyad.people)
    return row | {
        "relationship": dyad.relationship,
        "vendor_id": dyad.site,
        "session_id": dyad.session,
        "gender_config": gender_config,
        "gender_source": "; ".join(sources),
        "cell": cell_name([dyad.site, dyad.relationship, gender_config]),
    }


def _gender_config(left: str, right: str) -> str:
    if not (left and right):
        return ""
    return "same" if left == right else "mixed"


def cell_name(levels: Sequence[str]) -> str:
    """A design cell's name as FriendBench writes it, such as `V00_fam_mixed`."""
    return "_".join(SHORT_LABELS.get(level, level) for level in levels if level)


def all_columns(rows: Sequence[Mapping[str, str]]) -> list[str]:
    """The header for these rows: FriendBench's columns, any others, then the sources."""
    present = dict.fromkeys(column for row in rows for column in row)
    others = [column for column in present if column and column not in (*COLUMNS, *SOURCE_COLUMNS)]
    sources = [column for column in SOURCE_COLUMNS if not rows or column in rows[0]]
    return [*COLUMNS, *others, *sources]


def read_candidates(path: Path, required: Sequence[str]) -> Table:
    """Read a table of candidates, a selection or a manifest, which must have these columns."""
    return read_table(path, list(dict.fromkeys(required)), [*COLUMNS, *SOURCE_COLUMNS])


def clip_key(row: Mapping[str, str]) -> tuple[str, ...]:
    """What identifies a clip from one table to the next, whatever its `sample_id`."""
    columns = ("vendor_id", "file_id_a", "file_id_b", "temporal_position")
    return tuple(row.get(column, "") for column in columns)


def numbered(rows: Sequence[Mapping[str, str]]) -> list[Candidate]:
    """The rows under ids that say nothing, in an order that has nothing to do with the label."""
    digits = max(3, len(str(len(rows) - 1)))
    renamed = []
    for number, row in enumerate(sorted(rows, key=lambda row: digest(clip_key(row)))):
        name = f"sample_{number:0{digits}}"
        renamed.append(
            {
                **row,
                "sample_id": name,
                "audio_path": f"audio/{name}.wav",
                "video_path": f"video/{name}.mp4",
                "text_path": f"text/{name}.txt",
            }
        )
    return renamed
