"""Tables that list recordings: a FriendBench-format set's, and a lab's."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.benchmarks.base import Benchmark
from thinslice.building.dyads import lab
from thinslice.building.dyads.candidates import read_candidates
from thinslice.building.dyads.columns import ALIASES, channel_in, file_in, rotation_in
from thinslice.building.dyads.records import FILE_ID, SIDES, Recording, seamless_key
from thinslice.building.spellings import Spellings
from thinslice.core.errors import InputError
from thinslice.core.names import composed
from thinslice.core.tables import Row, RowFaults, read_table
from thinslice.cues.people import without_labels
from thinslice.cues.setups import Camera, Microphone, Setup

REQUIRED = ("dyad_id", "participant_id")
OPTIONAL = ("video", "audio", "channel", "site", "transcript", "vad", "speaker", "rotation")


def set_setups(benchmark: Benchmark) -> list[Setup]:
    """A set's dyads, by their `sample_id`. A kind of file that no dyad has is not looked for."""
    rows = read_candidates(benchmark.table, ["sample_id"]).rows
    people = {row["sample_id"]: _people_in_set(row) for row in rows}
    clips = benchmark.clips.values()
    has_video = any(clip.video.exists() for clip in clips)
    has_sound = any(clip.sound and clip.sound.exists() for clip in clips)
    has_text = any(clip.transcript and clip.transcript.exists() for clip in clips)
    setups = []
    for clip in clips:
        sound = clip.sound if has_sound else None
        # The video comes first, as the sound file is usually a mix.
        first_sound = clip.video if has_video else sound
        setups.append(
            Setup(
                id=clip.id,
                people=people.get(clip.id, ()),
                microphones=(Microphone(first_sound),) if first_sound else (),
                spare_sound=sound if has_video else None,
                cameras=(Camera(clip.video),) if has_video else (),
                text=clip.transcript if has_text else None,
            )
        )
    return setups


def _people_in_set(row: Row) -> tuple[str, ...]:
    """Who takes part, from file ids in Seamless's form or the builder's. Others name nobody."""
    people = []
    session_prefix = f"{row['session_id']}_"
    for side in SIDES:
        file_id = row[f"file_id_{side}"]
        if seamless := FILE_ID.fullmatch(file_id):
            key = seamless_key(seamless["site"], seamless["participant"])
            people.append(f"V{key.site:0>2}/P{key.participant:0>4}")
        elif row["session_id"] and file_id.startswith(session_prefix):
            people.append(_person(row.nullable("vendor_id"), file_id.removeprefix(session_prefix)))
    return tuple(people) if len(set(people)) == 2 else ()


def _person(site: str, participant: str) -> str:
    """One id for a person, as sites may number their participants alike."""
    return participant if site in ("", lab.DEFAULT_SITE) else f"{site}/{participant}"


def lab_setups(path: Path) -> list[Setup]:
    """The dyads in the builder's table of recordings, which here needs no relationship or video."""
    table = read_table(path, REQUIRED, OPTIONAL, ALIASES)
    if not table.rows:
        raise InputError(f"{path} has a header but no recordings.")
    dyads: dict[tuple[str, str], list[tuple[Row, Recording]]] = defaultdict(list)
    spellings = {column: Spellings(column) for column in ("site", *REQUIRED)}
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                site = row.nullable("site")
                spellings["site"].check(site)
                for column in REQUIRED:
                    if not row[column]:
                        raise ValueError(f"{column} is blank; fill it in")
                    spellings[column].check(row[column], within=site)
                dyad = composed(row["dyad_id"])
                dyads[site, dyad].append((row, _recording(row, path.parent)))

    sites_with_id = Counter(dyad for _, dyad in dyads)
    setups = []
    sites = {}
    with RowFaults(path) as faults:
        for (site, dyad), members in dyads.items():
            rows, recordings = zip(*members, strict=True)
            with faults.at(rows[-1], dyad):
                name = f"{site}/{dyad}" if sites_with_id[dyad] > 1 else dyad
                setups.append(_setup(name, rows, recordings))
                sites[name] = site
    people = without_labels({setup.id: setup.people for setup in setups})
    return [
        replace(setup, people=tuple(_person(sites[setup.id], name) for name in people[setup.id]))
        for setup in setups
    ]


def _recording(row: Row, folder: Path) -> Recording:
    video = file_in(row, "video", folder)
    audio = file_in(row, "audio", folder) or video
    if audio is None:
        raise ValueError("video and audio are both blank; fill one in")
    return Recording(
        id=f"{row['dyad_id']}_{row['participant_id']}",
        participant=composed(row["participant_id"]),
        video=video or audio,
        audio=audio,
        channel=channel_in(row, "channel"),
        transcript=lab.speech_file(row, "transcript", folder),
        activity=lab.speech_file(row, "vad", folder),
        speaker=row.nullable("speaker"),
        rotation=rotation_in(row, "rotation"),
    )


def _setup(name: str, rows: Sequence[Row], members: tuple[Recording, ...]) -> Setup:
    people = tuple(member.participant for member in members)
    if len(people) != 2 or people[0] == people[1]:
        raise ValueError(
            f"its rows name {', '.join(people)}; a dyad needs one row for each of two people"
        )
    first, second = members
    if first.audio == second.audio and (first.channel is None) != (second.channel is None):
        raise ValueError("only one of the two has a channel; fill in both, or neither")
    microphones = dict.fromkeys(Microphone(member.audio, member.channel) for member in members)
    cameras = {member.video: Camera(member.video, member.rotation or 0) for member in members}
    are_both_filmed = all(row.nullable("video") for row in rows)
    has_speech_files = any(member.activity or member.transcript for member in members)
    return Setup(
        id=name,
        people=people,
        microphones=tuple(microphones),
        cameras=tuple(cameras.values()) if are_both_filmed else (),
        members=members if has_speech_files else (),
    )
