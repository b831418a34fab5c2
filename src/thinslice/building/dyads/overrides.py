"""A user's tables of genders and rotations, which override what the recordings say."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.building.dyads.columns import ALIASES, gender_in, rotation_in
from thinslice.building.dyads.records import Dyad, PersonKey, Recording
from thinslice.building.dyads.settings import ScanSettings
from thinslice.core.console import log
from thinslice.core.errors import abridged
from thinslice.core.names import caseless, composed
from thinslice.core.tables import RowFaults, read_table


def with_overrides(dyads: Sequence[Dyad], settings: ScanSettings) -> list[Dyad]:
    """The dyads, with the genders and rotations of the tables that the settings name."""
    genders = {}
    if settings.genders and dyads:
        genders = _read_genders(Path(settings.genders), dyads)
        if not any(person in genders for dyad in dyads for person in dyad.pair):
            log.warning(f"{settings.genders} names nobody in these recordings. Check its ids.")
    rotations = {}
    if settings.rotations:
        everyone = [person for dyad in dyads for person in dyad.people]
        rotations = read_rotations(Path(settings.rotations), everyone)
        if not rotations:
            log.warning(f"{settings.rotations} names none of these files. Check its ids.")

    def overridden(dyad: Dyad, person: Recording) -> Recording:
        gender = genders.get(dyad.key_of(person.participant), person.gender)
        return replace(person, gender=gender, rotation=rotations.get(person, person.rotation))

    changed = []
    for dyad in dyads:
        left, right = (overridden(dyad, person) for person in dyad.people)
        changed.append(replace(dyad, people=(left, right)))
    return changed


def _read_genders(path: Path, dyads: Sequence[Dyad]) -> dict[PersonKey, str]:
    required = ["participant_id", "gender"]
    if len({dyad.site for dyad in dyads}) > 1:  # An id alone could then be several people's.
        required.append("site")
    genders: dict[PersonKey, str] = {}
    with RowFaults(path) as faults:
        for row in read_table(path, required, ["site"], ALIASES).rows:
            with faults.at(row):
                person = dyads[0].key_of(row["participant_id"], row["site"])
                gender = gender_in(row)
                if gender and genders.setdefault(person, gender) != gender:
                    raise ValueError(f"an earlier row gives {row['participant_id']} another gender")
    return genders


def read_rotations(path: Path, recordings: Iterable[Recording]) -> dict[Recording, int]:
    """The degrees clockwise that the table gives, for those of the recordings that it names.

    A row may be spelled in any case, so long as it fits only one video.
    """
    by_name: dict[str, set[Recording]] = defaultdict(set)
    by_caseless_name: dict[str, set[Recording]] = defaultdict(set)
    for recording in recordings:
        for name in _names_of(recording):
            by_name[composed(name)].add(recording)
            by_caseless_name[caseless(name)].add(recording)

    rotations: dict[Recording, int] = {}
    table = read_table(path, ["file_id", "rotation"], (), {"file_id": ("file_id", "file")})
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row):
                degrees = rotation_in(row, "rotation")
                if degrees is None:
                    continue
                name = row["file_id"].replace("\\", "/")
                named = by_name[composed(name)] or by_caseless_name[caseless(name)]
                videos = sorted({str(recording.video) for recording in named})
                if len(videos) > 1:
                    raise ValueError(
                        f"{name} could be {abridged(videos)}; name one exactly, with its folder"
                    )
                for recording in named:
                    if rotations.setdefault(recording, degrees) != degrees:
                        raise ValueError(f"an earlier row gives {name} another rotation")
    return rotations


def _names_of(recording: Recording) -> Iterator[str]:
    """Its id, its video's stem, and each end of its video's path: `a.mp4`, `d01/a.mp4`, ..."""
    yield recording.id
    yield recording.video.stem
    parts = recording.video.parts
    for first in range(len(parts)):
        yield Path(*parts[first:]).as_posix()
