"""How right and how quick the cues of sound and motion are, on recordings with known answers.

python perf/cue_signals.py ../shared/real
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np

import thinslice
from thinslice.building.dyads.detection import Detector
from thinslice.cues import channels
from thinslice.media.encoding import write_video
from thinslice.media.panels import panel
from thinslice.media.sound import Track

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.recorded import RATE, Call, film, later, wander, write_sound

FRAMES = 1500  # The call's 30 seconds.
TIMING = ("turns", "median_gap", "overlap", "talk_balance")
LAGS = (0, 0.3, -0.7, 1.2, -2, 2.8)


def turns(speech: Path, scratch: Path) -> None:
    call = Call.read(speech)
    reference = thinslice.measure_cues(speech / "sample.rttm").select(TIMING).row(0, named=True)
    print(f"Reference turns: {reference}")
    for bleed in (60, 20, 9):
        sounds = call.microphones(bleed)
        detected = Detector("", None).spans(channels.levelled(sounds))
        agreement = np.mean(
            [
                channels.mask_of(heard, FRAMES) == channels.mask_of(spans, FRAMES)
                for heard, spans in zip(detected, call.spans, strict=True)
            ]
        )
        table = thinslice.measure_cues(write_sound(scratch / "call.wav", sounds))
        cues = table.select(TIMING).row(0, named=True)
        print(f"Partner {bleed} dB down: {agreement:.1%} of frames agree, {cues}")


def lags(scratch: Path) -> None:
    true_lags = {}
    for fps in (6, 15, 25, 30):
        for lag in LAGS:
            seed = len(true_lags)
            true_lags[f"follows{seed}"] = abs(lag)
            film(scratch / f"follows{seed}.mp4", wander(seed), later(wander(seed), lag), fps=fps)
            film(scratch / f"apart{seed}.mp4", wander(100 + seed), wander(200 + seed), fps=fps)
    rows = thinslice.measure_cues(scratch).to_dicts()
    following = [row for row in rows if row["dyad_id"] in true_lags]
    errors = [abs(row["motion_lag"] - true_lags[row["dyad_id"]]) for row in following]
    print(f"Lag in {len(errors)} drawn videos: off by {max(errors):.1f} s at most")
    for kind in ("follows", "apart"):
        found = [row["motion_synchrony"] for row in rows if row["dyad_id"].startswith(kind)]
        print(f"Synchrony, {kind}: mean {np.mean(found):.2f}, {min(found):.2f} to {max(found):.2f}")


def write_footage(path: Path, footage: Path, start: float, lag: float, call: Call) -> None:
    """Real footage beside itself `lag` seconds later: 20 s at 720p and 30 fps, with the call."""
    halves = [panel(footage, 0, time, 600, 30, (640, 720)) for time in (start, start + lag)]
    sound = Track(call.microphones()[:, 10 * RATE :], RATE)
    write_video(path, map(np.hstack, zip(*halves, strict=True)), 30, sound)


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def footage_and_speed(real: Path, scratch: Path, clips: int) -> None:
    call = Call.read(real / "speech")
    footage = real / "footage" / "videos" / "intel" / "intel0001.mp4"
    for number, lag in enumerate((0.5, 1.5, 2.5)):
        write_footage(scratch / f"{number:03}.mp4", footage, 10 + 40 * number, lag, call)
    found = thinslice.measure_cues(scratch)["motion_lag"].to_list()
    print(f"Real footage, 0.5, 1.5 and 2.5 s behind itself: {found}")
    for number in range(3, clips):
        (scratch / f"{number:03}.mp4").hardlink_to(scratch / f"{number % 3:03}.mp4")
    before = cpu_seconds()
    thinslice.measure_cues(scratch)
    print(f"{clips} clips of 20 s, 1280x720 at 30 fps: {cpu_seconds() - before:.0f} s of CPU time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("real", type=Path, help="the folder of third-party samples")
    parser.add_argument("--clips", type=int, default=6, help="how many clips to time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        turns(arguments.real / "speech", Path(tempfile.mkdtemp(dir=scratch)))
        lags(Path(tempfile.mkdtemp(dir=scratch)))
        footage_and_speed(arguments.real, Path(tempfile.mkdtemp(dir=scratch)), arguments.clips)


if __name__ == "__main__":
    main()
