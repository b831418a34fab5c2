"""Reading all of a recording's windows: CPU time against two other ways, and peak memory.

    python perf/windows.py [--minutes 10] [--repeats 3] [--only time|memory]

The other ways are one plain PyAV decode of every frame and sample, which converts and keeps
nothing, and thinslice's own reader opened anew and sought for each window. thinslice's times
include hashing and indexing the file once. Memory is that of `thinslice run` on a codebook, with
its decoding process and a model that does nothing.
"""

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter
from decoding import ffmpeg, make_sources
from memory import peak_bytes

from thinslice.core.files import SETTLED_SECONDS
from thinslice.core.records import Clip, TimeSpan
from thinslice.media.clips import media_hash, read_stimulus
from thinslice.media.decoding import Decoder
from thinslice.media.length import recording_seconds
from thinslice.media.pictures import upright_picture
from thinslice.media.sampling import Sampling
from thinslice.media.sound import read_mono
from thinslice.media.spans import read_excerpt
from thinslice.media.windows import overlapping_spans

WINDOW_SECONDS = 10
INPUTS = ("video", "audio")
SAMPLING = Sampling(frames=8)
# Each window of a file that cannot be sought is decoded from the start, so keep that one short.
AVI_MINUTES = 2
QUESTION = '[[questions]]\nid = "moves"\ntext = "Does it move?"\noptions = ["yes", "no"]\n'
IDLE_MODEL = """
from thinslice import Answer

class Idle:
    name, accepts = "idle", {"video", "audio"}

    def answer(self, stimulus, prompts):
        return [Answer(prompt.question_id, "A") for prompt in prompts]
"""


def windows(source: Path, step: int) -> list[Clip]:
    starts = range(0, round(recording_seconds(source)) - WINDOW_SECONDS + 1, step)
    return [Clip("", "", source, TimeSpan(start, start + WINDOW_SECONDS)) for start in starts]


def in_one_pass(source: Path, step: int) -> None:
    clips = windows(source, step)
    for clip, spans in zip(clips, overlapping_spans(clips), strict=True):
        read_stimulus(clip, INPUTS, SAMPLING, overlapping=spans)


def seeking_each(source: Path, step: int) -> None:
    """The same frames and sound, from files that are opened for each window."""
    for clip in windows(source, step):
        timeline, frames = read_excerpt(clip)
        with contextlib.closing(Decoder(timeline)) as decoder:
            reformatter = VideoReformatter()
            for stored in decoder.frames(SAMPLING.pick(timeline, frames)):
                upright_picture(timeline, stored, timeline.size, reformatter)
        media_hash(clip, INPUTS)
        read_mono(source, timeline.span_seconds(frames))


def plain_decode(source: Path, _step: int) -> None:
    with av.open(source) as container:
        for _frame in container.decode(video=0, audio=0):
            pass


def cpu_seconds(route: Callable[[Path, int], None], source: Path, step: int) -> float:
    source.touch()  # Nothing that is remembered of the file then holds.
    time.sleep(SETTLED_SECONDS)
    started = time.process_time()
    route(source, step)
    return time.process_time() - started


def compare_times(label: str, source: Path, step: int, repeats: int) -> None:
    routes = in_one_pass, plain_decode, seeking_each
    rounds = [[cpu_seconds(route, source, step) for route in routes] for _ in range(repeats)]
    seconds = statistics.median(ours for ours, _, _ in rounds)
    of_plain = statistics.median(ours / plain for ours, plain, _ in rounds)
    of_seeking = statistics.median(ours / seeking for ours, _, seeking in rounds)
    print(
        f"{label}, a window every {step} s: {seconds:.1f} CPU s, {of_plain:.2f} of a plain "
        f"decode, {of_seeking:.2f} of seeking each window",
        flush=True,
    )


def peak_megabytes(source: Path, window: int | None, inputs: str) -> float:
    with tempfile.TemporaryDirectory(dir=source.parent) as scratch:
        codebook = Path(scratch, "codebook.toml")
        Path(scratch, source.name).hardlink_to(source)
        Path(scratch, "idle.py").write_text(IDLE_MODEL)
        cutting = f"window = {window}\n" if window else ""
        codebook.write_text(f'videos = "{source.name}"\n{cutting}{QUESTION}')
        command = [sys.executable, "-m", "thinslice", "run", str(codebook), "--inputs", inputs]
        command += ["--model", f"python:{scratch}/idle.py:Idle", "--out", f"{scratch}/run"]
        return peak_bytes(command, Path(scratch, "cache")) / 1e6


def compare_memory(minute: Path, hour: Path) -> None:
    for window in (WINDOW_SECONDS, None):
        for inputs in ("video", "video,audio"):
            short, long = (peak_megabytes(source, window, inputs) for source in (minute, hour))
            print(
                f"{'windows' if window else 'one clip'}, {inputs}: {short:.0f} MB for a minute, "
                f"{long:.0f} MB for an hour, {long / short:.2f}x",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, choices=(1, 10, 60), default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=("time", "memory"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["THINSLICE_CACHE"] = scratch
        sources = make_sources(Path(scratch))
        if args.only != "memory":
            avi = Path(scratch, "unsought.avi")
            ffmpeg("-i", sources[10], "-t", AVI_MINUTES * 60, "-c:v", "mpeg4", "-q:v", 5, avi)
            for step in (WINDOW_SECONDS, 2):
                compare_times(
                    f"{args.minutes} min of MP4", sources[args.minutes], step, args.repeats
                )
            compare_times(f"{AVI_MINUTES} min of AVI", avi, WINDOW_SECONDS, args.repeats)
        if args.only != "time":
            compare_memory(sources[1], sources[60])


if __name__ == "__main__":
    main()
