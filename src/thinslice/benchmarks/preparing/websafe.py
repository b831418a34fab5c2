"""Clips that any browser plays, at one loudness. `websafe` follows FriendBench's recipe."""

import re
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.preparing.derived import Made, derive, recorded_sources, source_hash
from thinslice.benchmarks.preparing.soundtrack import soundtrack, video_and_soundtrack_hash
from thinslice.core.errors import InputError, MediaError
from thinslice.core.records import SAMPLE_RATE, Clip
from thinslice.media import loudness
from thinslice.media.clips import media_files, read_sound
from thinslice.media.container import remembered
from thinslice.media.encoding import write_mp3, write_span
from thinslice.media.sound import TRACK_RATE, Track, read_mono, read_track
from thinslice.media.spans import read_excerpt
from thinslice.media.timeline import read_timeline

HEIGHT = 720
WIDTH = 2560  # Two cameras side by side. A phone's decoder may refuse a much wider picture.
CRF = 21
TARGET_LUFS = -20.0
TOLERANCE_LU = 1.5
MONO_KILOBITS = 96
MP3_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)


def websafe(
    benchmark: Benchmark, out: str | PathLike[str] | None = None, *, bitrate: str | int = "192k"
) -> Made:
    """Write `audio/<id>.mp3` and `video/<id>.mp4` under `out`, or the data folder's `websafe`."""
    if "video" not in benchmark.rules.inputs:
        raise InputError(
            f"{benchmark.set_file or benchmark.folder} has no video to convert. A study needs "
            "none: study serve prepares its own clips."
        )
    kilobits = _kilobits(bitrate)
    folder = Path(out or benchmark.folder / "websafe")
    clips, outputs = list(benchmark.clips.values()), partial(websafe_files, folder)
    return derive(clips, folder, outputs, convert, kilobits, fingerprint=video_and_soundtrack_hash)


def websafe_files(folder: Path, clip: Clip) -> tuple[Path, Path]:
    """Where a clip's MP3 and its MP4 lie in a folder of browser clips."""
    return folder / "audio" / f"{clip.id}.mp3", folder / "video" / f"{clip.id}.mp4"


def mismatched_videos(folder: Path, benchmark: Benchmark) -> list[Path]:
    """The videos that have changed since the folder's files were made, or whose files have.

    The ledger tells by content. Of files that another tool made, only the times tell.
    """
    clips = [clip for clip in benchmark.clips.values() if clip.video.is_file()]
    recorded = recorded_sources(folder, clips, partial(websafe_files, folder))
    mismatched = []
    for clip in clips:
        if clip.id in recorded:
            media = video_and_soundtrack_hash(clip)
            is_same = any(source_hash(media, rate) == recorded[clip.id] for rate in MP3_KILOBITS)
        else:
            is_same = all(_is_older(clip.video, path) for path in websafe_files(folder, clip))
        if not is_same:
            mismatched.append(clip.video)
    return mismatched


def _is_older(source: Path, made: Path) -> bool:
    """Whether the source was written, and also put in its place, before the other file was."""
    # A file that is moved, or copied with its times, keeps its mtime but not its ctime.
    placed = max(source.stat().st_ctime, source.lstat().st_ctime)
    return source.stat().st_mtime <= made.stat().st_mtime and placed <= made.stat().st_ctime


def _kilobits(bitrate: str | int) -> int:
    """192 from `192k`, `192000` or `192`. Refuses a rate that MP3 does not have."""
    stated = re.fullmatch(r"(\d+?)(k|000)?", str(bitrate).strip().lower())
    if not stated or int(stated[1]) not in MP3_KILOBITS:
        choices = ", ".join(f"{rate}k" for rate in MP3_KILOBITS)
        raise InputError(f"--abr is {bitrate!r}; MP3 allows {choices}.")
    return int(stated[1])


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    """The size scaled down, never up, to fit in `WIDTH` and `HEIGHT`."""
    width, height = size
    scale = min(1.0, WIDTH / width, HEIGHT / height)
    return round(width * scale), round(height * scale)


def convert_span(clip: Clip, mp4: Path, with_sound: bool, is_window: bool) -> dict[str, Any]:
    """Write the clip as an MP4 that is silent or in mono, and give its number of frames.

    With `is_window`, it stays as loud as it is beside the rest of its recording.
    """
    timeline, frames = read_excerpt(clip)
    sound = None
    if with_sound:
        heard = soundtrack(clip, timeline, frames) if clip.needs_sound_file else _mono(clip)
        if heard is None:
            raise MediaError(f"{clip.video} has no sound track. Leave the sound setting off.")
        sound = _levelled(heard, clip, is_window)
    write_span(mp4, timeline, frames, _fitted(timeline.size), sound, crf=CRF)
    return {"frames": len(frames)}


def convert_sound(clip: Clip, mp3: Path, is_window: bool) -> dict[str, Any]:
    """Write the clip's sound alone as an MP3 in mono, and give its length in seconds."""
    heard = _mono(clip)
    if heard is None:
        source = media_files(clip, ["audio"])[0]
        raise MediaError(f"{source} has no sound track. Leave audio out of modalities.")
    write_mp3(mp3, _levelled(heard, clip, is_window), 1000 * MONO_KILOBITS)
    return {"seconds": heard.samples.shape[1] / heard.rate}


def _levelled(heard: Track, clip: Clip, is_window: bool) -> Track:
    """The sound in mono, with the gain that brings it, or a window's recording, to the target."""
    if not is_window:
        return loudness.normalised(heard, TARGET_LUFS, per_channel=False)
    # With a gain for each window, a whisper, a shout and a pause would all be equally loud.
    whole = _recording_lufs(media_files(clip, ["audio"])[0])
    gain_db = TARGET_LUFS - whole if whole > loudness.SILENT_LUFS else 0
    gained = Track(heard.samples * np.float32(10 ** (gain_db / 20)), heard.rate)
    return loudness.normalised(gained, loudness.loudness(gained), per_channel=False)  # Its peaks.


@remembered
def _recording_lufs(path: Path) -> float:
    return loudness.loudness(Track(read_mono(path)[None], SAMPLE_RATE))


def _mono(clip: Clip) -> Track | None:
    """The clip's sound as a model gets it; `None` if it has none."""
    samples = read_sound(clip, ["audio"], "card")
    return None if samples is None else Track(samples[None], SAMPLE_RATE)


def convert(clip: Clip, mp3: Path, mp4: Path, kilobits: int) -> dict[str, Any]:
    """Write the clip's MP3 and MP4 at the target loudness, and give what is measured of them.

    Raises MediaError if the clip has no sound track, or a file misses frames or the loudness.
    """
    timeline, frames = read_excerpt(clip)
    original = soundtrack(clip, timeline, frames)
    if original is None:
        raise MediaError(
            f"{clip.video} has no sound track. Use the video as it was released, or name its "
            "sound with audio in a set file."
        )
    per_speaker = loudness.has_a_channel_per_speaker(original)
    sound = loudness.normalised(original, TARGET_LUFS, per_channel=per_speaker)
    write_mp3(mp3, sound, 1000 * kilobits)
    write_span(mp4, timeline, frames, _fitted(timeline.size), sound, crf=CRF)

    written = read_timeline(mp4)
    if len(written) != len(frames):
        raise MediaError(f"{mp4} came out with {len(written)} frames in place of {len(frames)}.")
    is_silent = loudness.loudness(sound) <= loudness.SILENT_LUFS
    silence = Track(np.zeros_like(sound.samples), TRACK_RATE)
    tracks = {path: read_track(path) or silence for path in (mp3, mp4)}
    levels = {path: loudness.loudness(track) for path, track in tracks.items()}
    for path, level in levels.items():
        if abs(level - TARGET_LUFS) > TOLERANCE_LU and not is_silent:
            raise MediaError(
                f"{path} came out at {level:.1f} LUFS in place of {TARGET_LUFS:.0f}. "
                f"Check {clip.video} for clicks, or raise --abr."
            )
    return {
        "size": list(written.size),
        "per_speaker": per_speaker,
        "is_silent": is_silent,
        "mp3_lufs": levels[mp3],
        "mp4_lufs": levels[mp4],
        "channel_lufs": loudness.channel_loudness(tracks[mp3]),
    }
