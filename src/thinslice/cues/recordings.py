"""Sources with media: a FriendBench-format set, a lab's table of recordings, or plain files."""

import contextlib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from thinslice.annotation.formats.naming import MEDIA_SUFFIXES
from thinslice.annotation.reading import FORMATS
from thinslice.benchmarks.loading import load_benchmark
from thinslice.building.dyads.columns import ALIASES
from thinslice.core.console import log, progress
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import composed
from thinslice.core.tables import SUFFIXES, find_table
from thinslice.core.tables.header import loosely
from thinslice.core.tables.reader import opening_rows
from thinslice.cues import channels
from thinslice.cues.listening import Recorded, listen
from thinslice.cues.manifests import lab_setups, set_setups
from thinslice.cues.records import Conversation
from thinslice.cues.setups import Camera, Microphone, Setup
from thinslice.cues.turn_tables import COLUMNS as TURN_COLUMNS
from thinslice.media.worker import MediaWorkers

LAYOUT = "friendbench"
"""The benchmark whose reader opens any set of dyads."""
SOUND_SUFFIXES = {".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".wma"}
ANNOTATION_SUFFIXES = {kind.suffix for kind in FORMATS if kind.suffix} - {".json"}
# What tells one kind of table from another: its header has one name from each of the groups.
SET_HEADER = (["sample_id"],)
MANIFEST_HEADER = (
    [*ALIASES["video"], *ALIASES["audio"]],
    [*ALIASES["dyad_id"], *ALIASES["participant_id"]],
)
TURNS_HEADER = (TURN_COLUMNS["start"], [*TURN_COLUMNS["end"], *TURN_COLUMNS["duration"]])


def is_recorded(path: Path) -> bool:
    """Whether a source is a set, a table of recordings, a media file, or a folder of either.

    A folder that also has annotation files or a table of turns stands for those.
    """
    if _is_set(path) or _is_media(path) or _is_manifest(path):
        return True
    files = _files_in(path)
    if any(map(_is_manifest, files)):
        return True
    has_annotations = any(
        file.suffix.casefold() in ANNOTATION_SUFFIXES or _has_header(file, TURNS_HEADER)
        for file in files
    )
    return any(map(_is_media, files)) and not has_annotations


def read_recorded(paths: Sequence[Path], *, split: str | None = None) -> list[Conversation]:
    """The dyads in these sources. A file that cannot be used costs only the cues that need it."""
    setups = _setups(paths, split)
    dyads = []
    with MediaWorkers() as workers, progress("Recordings", len(setups)) as advance:
        for setup in setups:
            dyads.append(listen(setup, workers))
            advance(1)
    _tell_of_mixed(dyads)
    return list(dyads)


def _setups(paths: Sequence[Path], split: str | None) -> list[Setup]:
    setups = []
    media: list[Path] = []
    for path in paths:
        if _is_set(path):
            folder = path.parent if path.is_file() else path
            benchmark = load_benchmark(LAYOUT, folder if folder.exists() else None, split=split)
            setups += set_setups(benchmark)
            continue
        files = _files_in(path) if path.is_dir() else [path]
        if manifests := list(filter(_is_manifest, files)):
            setups += [setup for manifest in manifests for setup in lab_setups(manifest)]
        else:
            media += filter(_is_media, files)
    return setups + _plain_setups(media)


def _plain_setups(media: Sequence[Path]) -> list[Setup]:
    """A dyad for each file, named after it. A sound file goes with the video of the same name."""
    by_name: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in dict.fromkeys(media):
        by_name[path.parent, composed(path.stem)].append(path)
    setups = []
    for (_, name), paths in by_name.items():
        sounds = [path for path in paths if path.suffix.casefold() in SOUND_SUFFIXES]
        videos = [path for path in paths if path not in sounds]
        if len(sounds) > 1 or len(videos) > 1:
            listed = abridged([str(path) for path in paths])
            raise InputError(f"{listed} would all be the dyad {name}. Rename or leave out one.")
        first, *spare = *sounds, *videos
        setups.append(
            Setup(
                id=name,
                microphones=(Microphone(first),),
                spare_sound=spare[0] if spare else None,
                cameras=tuple(map(Camera, videos)),
            )
        )
    return setups


def _tell_of_mixed(dyads: Sequence[Recorded]) -> None:
    """Say how to get the cues of dyads whose voices could not be told apart."""
    reasons = (channels.MIXED, channels.SAME_VOICES, channels.BLEED)
    if mixed := [dyad.id for dyad in dyads if dyad.no_voices in reasons]:
        log.warning(
            f"The sound of {abridged(mixed, 3)} does not have one voice on each channel, which "
            "the cues of timing and voice need. Record each person on a channel of their own, or "
            "say who speaks when in the vad column of a table of recordings."
        )


def _is_set(path: Path) -> bool:
    """Whether it is a set's folder, its manifest or its benchmark's name."""
    if not path.exists():
        return str(path).casefold() == LAYOUT
    if path.is_file():
        return path.stem.casefold() == "metadata" and _has_header(path, SET_HEADER)
    folders = [path, path / "data", *path.glob("*/data")]
    return any(_is_set(table) for folder in folders if (table := find_table(folder, "metadata")))


def _is_media(path: Path) -> bool:
    return path.suffix.casefold() in MEDIA_SUFFIXES and not path.is_dir()


def _is_manifest(path: Path) -> bool:
    """Whether a table names media files, and has no times as a table of turns does."""
    return _has_header(path, MANIFEST_HEADER) and not _has_header(path, TURNS_HEADER)


def _has_header(path: Path, groups: Sequence[Sequence[str]]) -> bool:
    """Whether the file is a table whose header has a name from each group."""
    if path.is_file() and path.suffix.casefold() in SUFFIXES:
        with contextlib.suppress(InputError):  # Whoever reads it says what is wrong.
            for row in opening_rows(path):
                names = set(map(loosely, row))
                if all(names.intersection(map(loosely, group)) for group in groups):
                    return True
    return False


def _files_in(folder: Path) -> list[Path]:
    """A folder's own files, without hidden ones."""
    return sorted(path for path in folder.glob("[!.]*") if path.is_file())
