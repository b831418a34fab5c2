"""Make files from each clip, and make them again only when their source or settings change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from thinslice.core.console import progress
from thinslice.core.errors import InputError, MediaError
from thinslice.core.files import digest, file_digest
from thinslice.core.journal import Journal, read_journal, sole_writer
from thinslice.core.records import Clip
from thinslice.media.clips import READER_VERSION, media_hash
from thinslice.media.worker import MediaWorkers

LEDGER = "made.jsonl"
LEDGER_VERSION = 1
ENCODING_DEADLINE_SECONDS = 1800


@dataclass(slots=True)
class Made:
    """What came of making files from each clip."""

    folder: Path
    """Where the files and their ledger are."""
    clips: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    """What was measured of each clip's files, by the clip's id."""
    kept: int = 0
    """How many of those clips were already up to date."""
    failures: dict[str, str] = field(default_factory=dict)
    """Why a clip's files could not be made, by the clip's id."""


def derive(
    clips: Sequence[Clip],
    folder: Path,
    outputs: Callable[[Clip], Sequence[Path]],
    make: Callable[..., Mapping[str, Any]],
    *settings: object,
    fingerprint: Callable[..., str] | None = None,
) -> Made:
    """Call `make(clip, *outputs, *settings)` in a worker for each clip that needs it.

    `fingerprint(clip)` hashes its sources, where those are more than its video.
    """
    _refuse_overwriting(clips, outputs)
    folder.mkdir(parents=True, exist_ok=True)
    made = Made(folder)
    with (
        sole_writer(folder / ".lock", str(folder)),
        Journal(folder / LEDGER) as ledger,
        MediaWorkers(ENCODING_DEADLINE_SECONDS) as workers,
        progress("Clips", len(clips)) as advance,
    ):
        earlier = _rows_by_clip(folder)
        for clip in clips:
            paths = outputs(clip)
            try:
                media = workers.call(clip.video, fingerprint or video_hash, clip)
                source = source_hash(media, *settings)
                row = earlier.get(clip.id, {})
                is_current = row.get("source") == source and _is_by_this_reader(row)
                if is_current and row.get("files") == _contents(paths):
                    made.kept += 1
                else:
                    facts = workers.call(clip.video, make, clip, *paths, *settings)
                    row = {
                        "format_version": LEDGER_VERSION,
                        "clip_id": clip.id,
                        "source": source,
                        "reader_version": READER_VERSION,
                        "files": _contents(paths),
                        "facts": facts,
                    }
                    ledger.append(row)
                made.clips[clip.id] = row["facts"]
            except MediaError as error:
                made.failures[clip.id] = str(error)
            advance(1)
    return made


def is_outdated(folder: Path) -> bool:
    """Whether the folder's ledger has files from a release that read some recordings otherwise."""
    return not all(map(_is_by_this_reader, _rows_by_clip(folder).values()))


def recorded_sources(
    folder: Path, clips: Sequence[Clip], outputs: Callable[[Clip], Sequence[Path]]
) -> dict[str, str | None]:
    """What the ledger says that each clip's files were made from, as a `source_hash`.

    It is `None` if the files have changed since. A clip that the ledger lacks is left out.
    """
    rows = _rows_by_clip(folder)
    sources = {}
    for clip in clips:
        if row := rows.get(clip.id):
            is_intact = row.get("files") == _contents(outputs(clip))
            sources[clip.id] = row.get("source") if is_intact else None
    return sources


def source_hash(media: str, *settings: object) -> str:
    """One hash of a clip's `fingerprint` and the settings that its files are made with."""
    return digest(media, settings)


def _rows_by_clip(folder: Path) -> dict[object, Mapping[str, Any]]:
    return {row.get("clip_id"): row for row in read_journal(folder / LEDGER)}


def _is_by_this_reader(row: Mapping[str, Any]) -> bool:
    return row.get("reader_version") == READER_VERSION


def video_hash(clip: Clip) -> str:
    """A hash of the clip's pictures as a source: the default `fingerprint`."""
    return media_hash(clip, ["video"])


def _refuse_overwriting(clips: Sequence[Clip], outputs: Callable[[Clip], Sequence[Path]]) -> None:
    originals = {path.resolve() for clip in clips for path in (clip.video, clip.sound) if path}
    for clip in clips:
        for path in outputs(clip):
            if path.resolve() in originals:
                raise InputError(f"This would overwrite the original {path}. Choose another --out.")


def _contents(paths: Sequence[Path]) -> list[str | None]:
    """Each file's hash, or None if it is missing."""
    return [file_digest(path) if path.is_file() else None for path in paths]
