"""Each clip as a file that a browser plays, made once and kept beside the database."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.preparing.derived import derive, is_outdated, video_hash
from thinslice.benchmarks.preparing.soundtrack import video_and_soundtrack_hash
from thinslice.benchmarks.preparing.websafe import (
    convert_sound,
    convert_span,
    mismatched_videos,
    websafe,
    websafe_files,
)
from thinslice.core.console import log
from thinslice.core.errors import InputError, MediaError, abridged, bulleted
from thinslice.core.records import Clip, FrameSpan
from thinslice.media.clips import media_files, media_hash
from thinslice.media.length import recording_seconds
from thinslice.media.spans import read_excerpt
from thinslice.media.worker import MediaWorkers
from thinslice.study.modalities import Presentation, video_comes_with_sound

PREPARING = "Preparing clips for the browser."
MAX_CLIP_MINUTES = 10
"""A browser holds a whole clip in memory before it plays, and a phone has little."""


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
    with MediaWorkers() as workers:
        if video_comes_with_sound(benchmark.rules):
            return _websafe_pairs(benchmark, folder, workers)
        _refuse_long_clips(benchmark, folder, "video" in modalities, workers)
        log.info(PREPARING)
        recordings = {}
        if "video" in modalities:
            _make_videos(benchmark, folder, "audio" in modalities["video"].inputs)
            recordings["video"] = _measured_videos(benchmark, folder, workers)
        if "audio" in modalities:
            recordings["audio"] = _sounds(benchmark, folder)
        return recordings


def require_every_clip(failures: Mapping[str, object]) -> None:
    """Refuse to serve if any clip failed. `failures` holds why, by clip."""
    if failures:
        heading = f"{len(failures):,} clips cannot be shown. Mend them, or take them out."
        reasons = dict.fromkeys(map(str, failures.values()))  # A recording's windows share one.
        raise InputError(bulleted(heading, list(reasons)))


def sound_hash(clip: Clip) -> str:
    """A hash of the file that the clip is heard from, and of its span."""
    return media_hash(clip, ["audio"])


def clip_seconds(clip: Clip, source: Path) -> float:
    """How long the clip lasts, found without decoding `source`, the file that it is a part of."""
    if isinstance(clip.span, FrameSpan):
        return read_excerpt(clip).seconds
    if clip.span is None:
        return recording_seconds(source)
    return (clip.span.end or recording_seconds(source)) - clip.span.start


def _refuse_long_clips(
    benchmark: Benchmark, folder: Path, is_seen: bool, workers: MediaWorkers
) -> None:
    """Refuse clips over `MAX_CLIP_MINUTES` before any is made. Those made earlier still serve."""
    too_long = []
    for clip in benchmark.clips.values():
        if any(path.exists() for path in websafe_files(folder, clip)):
            continue
        source = clip.video if is_seen else media_files(clip, ["audio"])[0]
        with contextlib.suppress(MediaError):  # Making the clip will say what is wrong.
            seconds = workers.call(source, clip_seconds, clip, source)
            if round(seconds) > 60 * MAX_CLIP_MINUTES:
                too_long.append(f"{clip.id}, of {source}: {seconds / 60:.1f} minutes")
    if too_long:
        fix = "Set window, in seconds," if benchmark.rules.is_codebook else "Give shorter spans"
        limit = f"A study's clips may last {MAX_CLIP_MINUTES} minutes at most."
        raise InputError(bulleted(f"{limit} {fix} in {benchmark.table}.", too_long))


def _websafe_pairs(
    benchmark: Benchmark, folder: Path, workers: MediaWorkers
) -> dict[str, dict[str, Recording]]:
    """A video and an MP3 with the same sound: those in the set's `websafe`, or else new ones."""
    home = benchmark.folder / "websafe"
    if not _is_up_to_date(home, benchmark):
        home = folder
        _refuse_long_clips(benchmark, home, True, workers)
        log.info(PREPARING)
        require_every_clip(websafe(benchmark, home).failures)
    videos = _measured_videos(benchmark, home, workers)
    sounds = {
        clip.id: Recording(_mp3(home, clip), videos[clip.id].seconds)
        for clip in benchmark.clips.values()
    }
    return {"video": videos, "audio": sounds}


def _is_up_to_date(folder: Path, benchmark: Benchmark) -> bool:
    """Whether the folder has both files of every clip, made from the videos as they are now."""
    files = [path for clip in benchmark.clips.values() for path in websafe_files(folder, clip)]
    if is_outdated(folder) or not all(path.is_file() for path in files):
        return False
    if mismatched := mismatched_videos(folder, benchmark):
        names = abridged([path.name for path in mismatched])
        log.warning(f"{folder} is not used, as it no longer matches {names}.")
    return not mismatched


def _make_videos(benchmark: Benchmark, folder: Path, with_sound: bool) -> None:
    made = derive(
        list(benchmark.clips.values()),
        folder,
        lambda clip: [_mp4(folder, clip)],
        convert_span,
        with_sound,
        benchmark.rules.is_codebook,
        fingerprint=video_and_soundtrack_hash if with_sound else video_hash,
    )
    require_every_clip(made.failures)


def _sounds(benchmark: Benchmark, folder: Path) -> dict[str, Recording]:
    clips = list(benchmark.clips.values())
    # A ledger has one entry for a clip, so the sounds cannot share the videos'.
    made = derive(
        clips,
        folder / "audio",
        lambda clip: [_mp3(folder, clip)],
        convert_sound,
        benchmark.rules.is_codebook,
        fingerprint=sound_hash,
    )
    require_every_clip(made.failures)
    return {
        clip.id: Recording(_mp3(folder, clip), made.clips[clip.id]["seconds"]) for clip in clips
    }


def _measured_videos(
    benchmark: Benchmark, folder: Path, workers: MediaWorkers
) -> dict[str, Recording]:
    videos = {}
    for clip in benchmark.clips.values():
        path = _mp4(folder, clip)
        videos[clip.id] = Recording(path, workers.call(path, recording_seconds, path))
    return videos


def _mp4(folder: Path, clip: Clip) -> Path:
    _, mp4 = websafe_files(folder, clip)
    return mp4


def _mp3(folder: Path, clip: Clip) -> Path:
    mp3, _ = websafe_files(folder, clip)
    return mp3
