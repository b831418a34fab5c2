"""Each span of a video as a file of its own, in the layout of NEST's official scripts."""

import shutil
from os import PathLike
from pathlib import Path
from typing import Any

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.preparing.derived import Made, derive
from thinslice.benchmarks.preparing.soundtrack import soundtrack, video_and_soundtrack_hash
from thinslice.core.console import log
from thinslice.core.errors import InputError, MediaError
from thinslice.core.files import replacing
from thinslice.core.records import Clip
from thinslice.media.encoding import write_span, write_with_sound
from thinslice.media.sampling import Sampling
from thinslice.media.spans import Clock, read_excerpt
from thinslice.media.timeline import read_timeline

CRF = 18


def cut(
    benchmark: Benchmark, out: str | PathLike[str] | None = None, *, clock: Clock = "card"
) -> Made:
    """Write `segments/<dataset>/{silent,audio}/<clip id>.mp4` under `out` or the data folder.

    A clip that is a whole file is left as it is. A set file's clips have no `<dataset>` folder.
    """
    if "video" not in benchmark.rules.inputs:
        raise InputError(f"{benchmark.set_file or benchmark.folder} has no video to cut.")
    clips = [clip for clip in benchmark.clips.values() if clip.span]
    if not clips:
        raise InputError(f"The clips in {benchmark.folder} are already cut.")
    if whole := len(benchmark.clips) - len(clips):
        log.info(f"Clips that are whole files, and need no cutting: {whole:,}.")
    folder = Path(out or benchmark.folder) / "segments"

    def outputs(clip: Clip) -> list[Path]:
        # A set file's source is any cell, so it says nothing of where a clip belongs.
        home = folder if benchmark.set_file else folder / _dataset(clip)
        return [home / kind / f"{clip.id}.mp4" for kind in ("silent", "audio")]

    checked_clock = Sampling(clock=clock).clock
    return derive(
        clips, folder, outputs, cut_clip, checked_clock, fingerprint=video_and_soundtrack_hash
    )


def _dataset(clip: Clip) -> str:
    """`lab` for the source `lab/video`; nothing for a source that starts with no folder's name."""
    name, slash, _ = clip.source.partition("/")
    is_plain = name != ".." and Path(name).name == name
    return name if slash and is_plain else ""


def cut_clip(clip: Clip, silent: Path, sounding: Path, clock: Clock) -> dict[str, Any]:
    """Write the clip without its sound and with it, and give the facts for the ledger.

    Raises MediaError if a file comes out with another number of frames.
    """
    timeline, frames = read_excerpt(clip, clock)
    write_span(silent, timeline, frames, timeline.size, crf=CRF)
    sound = soundtrack(clip, timeline, frames)
    if sound:
        write_with_sound(sounding, silent, sound)
    else:
        with replacing(sounding) as scratch:
            shutil.copyfile(silent, scratch)
    for path in (silent, sounding):
        written = len(read_timeline(path))
        if written != len(frames):
            path.unlink()
            raise MediaError(f"{path} came out with {written} frames in place of {len(frames)}.")
    return {"first_frame": frames.start, "frames": len(frames), "has_sound": sound is not None}
