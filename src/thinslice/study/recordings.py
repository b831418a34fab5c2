"""Each clip as a file that a browser plays, made once and kept beside the database."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.preparing.derived import derive, is_outdated, video_hash
from thinslice.benchmarks.preparing.soundtrack import video_and_soundtrack_hash
from thinslice.benchmarks.preparing.websafe import convert_sound, convert_span, websafe
from thinslice.core.console import log
from thinslice.core.errors import InputError, bulleted
from thinslice.core.records import Clip
from thinslice.media.clips import media_hash
from thinslice.media.length import recording_seconds
from thinslice.media.worker import MediaWorkers
from thinslice.study.modalities import Presentation, video_comes_with_sound

PREPARING = "Preparing clips for the browser."


class Recording(NamedTuple):
    """One clip, ready to be played."""

    file: Path
    """An MP4 or an MP3."""
    seconds: float
    """How long it plays."""


def prepare_recordings(
    benchmark: Benchmark, modalities: Mapping[str, Presentation], folder: Path
) -> dict[str, dict[str, Recording]]:
    """The files for those modalities that are played, by modality and then by clip."""
    if not modalities.keys() & {"video", "audio"}:
        return {}
    if video_comes_with_sound(benchmark.rules):
        return _websafe_pairs(benchmark, folder)
    log.info(PREPARING)
    recordings = {}
    if "video" in modalities:
        recordings["video"] = _videos(benchmark, folder, "audio" in modalities["video"].inputs)
    if "audio" in modalities:
        recordings["audio"] = _sounds(benchmark, folder)
    return recordings


def require_every_clip(failures: Mapping[str, object]) -> None:
    """Refuse to serve if any clip failed. `failures` holds why, by clip."""
    if failures:
        heading = f"{len(failures):,} clips cannot be shown. Mend them, or remove their rows."
        raise InputError(bulleted(heading, [str(reason) for reason in failures.values()]))


def sound_hash(clip: Clip) -> str:
    """A hash of the file that the clip is heard from, and of its span."""
    return media_hash(clip, ["audio"])


def _websafe_pairs(benchmark: Benchmark, folder: Path) -> dict[str, dict[str, Recording]]:
    """A video and an MP3 with the same sound: those in the set's `websafe`, or else new ones."""
    home = benchmark.folder / "websafe"
    if not _is_up_to_date(home, benchmark):
        home = folder
        log.info(PREPARING)
        require_every_clip(websafe(benchmark, home).failures)
    videos = _measured_videos(benchmark, home)
    sounds = {
        clip.id: Recording(_mp3(home, clip), videos[clip.id].seconds)
        for clip in benchmark.clips.values()
    }
    return {"video": videos, "audio": sounds}


def _is_up_to_date(folder: Path, benchmark: Benchmark) -> bool:
    """Whether the folder has both files of every clip, and none is older than its video."""
    if is_outdated(folder):
        return False
    for clip in benchmark.clips.values():
        for path in (_mp4(folder, clip), _mp3(folder, clip)):
            if not path.is_file():
                return False
            if clip.video.exists() and path.stat().st_mtime < clip.video.stat().st_mtime:
                return False
    return True


def _videos(benchmark: Benchmark, folder: Path, with_sound: bool) -> dict[str, Recording]:
    made = derive(
        list(benchmark.clips.values()),
        folder,
        lambda clip: [_mp4(folder, clip)],
        convert_span,
        with_sound,
        fingerprint=video_and_soundtrack_hash if with_sound else video_hash,
    )
    require_every_clip(made.failures)
    return _measured_videos(benchmark, folder)


def _sounds(benchmark: Benchmark, folder: Path) -> dict[str, Recording]:
    clips = list(benchmark.clips.values())
    # A ledger has one entry for a clip, so the sounds cannot share the videos'.
    made = derive(
        clips,
        folder / "audio",
        lambda clip: [_mp3(folder, clip)],
        convert_sound,
        fingerprint=sound_hash,
    )
    require_every_clip(made.failures)
    return {
        clip.id: Recording(_mp3(folder, clip), made.clips[clip.id]["seconds"]) for clip in clips
    }


def _measured_videos(benchmark: Benchmark, folder: Path) -> dict[str, Recording]:
    videos = {}
    with MediaWorkers() as workers:
        for clip in benchmark.clips.values():
            path = _mp4(folder, clip)
            videos[clip.id] = Recording(path, workers.call(path, recording_seconds, path))
    return videos


def _mp4(folder: Path, clip: Clip) -> Path:
    return folder / "video" / f"{clip.id}.mp4"


def _mp3(folder: Path, clip: Clip) -> Path:
    return folder / "audio" / f"{clip.id}.mp3"
