"""Check `study plan` on studies that share no code with its formula or its own simulation.

Raters answer by a logistic model, and get the least rated clips. A pilot is drawn and planned from,
and the planned study is then run with the difference and without it. Each is tested with the
errors that `thinslice ratings` uses. The rates are means over the pilots.

    python perf/study_plan.py [--pilots 40] [--studies 100]
"""

import argparse
import functools
import math
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, stdtrit

import thinslice
from thinslice.stats.intervals import crossed

BLOCK_SIZE = 32
DIFFERENCE = 0.1
CORRELATION = 0.5
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


class World(NamedTuple):
    """The truth. Spreads are standard deviations in log odds."""

    name: str
    accuracy: float
    of_recordings: float
    of_clips: float
    of_raters: float
    clips_per_recording: int
    pilot_clips: int
    pilot_raters: int
    """In each of the pilot's two modalities."""


WORLDS = (
    World("96 clips, 2 × 30 raters", 0.6, 0, 0.9, 0.3, 1, 96, 30),
    World("32 clips, 2 × 6 raters", 0.6, 0, 0.9, 0.3, 1, 32, 6),
    World("4 clips a recording, 85% right", 0.85, 0.8, 0.8, 0.6, 4, 160, 30),
)


class Answers(NamedTuple):
    right: np.ndarray
    raters: np.ndarray
    clips: np.ndarray


@functools.cache
def level(accuracy, *spreads):
    """The log odds at which the mean over such spreads is this accuracy."""
    spread = math.hypot(*spreads)
    return brentq(
        lambda x: np.average(expit(x + spread * NODES), weights=WEIGHTS) - accuracy, -20, 20
    )


def ease_for_two(world, clips, rng):
    """How easy each clip is for each of two sides."""
    recordings = np.arange(clips) // world.clips_per_recording
    first, second = (
        rng.normal(0, world.of_recordings, clips)[recordings] + rng.normal(0, world.of_clips, clips)
        for _ in range(2)
    )
    return first, CORRELATION * first + math.sqrt(1 - CORRELATION**2) * second


def answers(world, ease, raters, block_size, accuracy, rng):
    held, blocks = np.zeros(len(ease)), []
    for _ in range(raters):
        blocks.append(np.argsort(held + rng.random(len(ease)))[:block_size])
        held[blocks[-1]] += 1
    clips, who = np.concatenate(blocks), np.repeat(np.arange(raters), block_size)
    odds = level(accuracy, world.of_recordings, world.of_clips, world.of_raters)
    odds += ease[clips] + rng.normal(0, world.of_raters, raters)[who]
    return Answers((rng.random(len(clips)) < expit(odds)).astype(float), who, clips)


def write_pilot(world, path, rng):
    rows = ["rater_id,clip_id,recording,modality,response,correct"]
    for name, ease in zip(
        ("audio", "video"), ease_for_two(world, world.pilot_clips, rng), strict=True
    ):
        given = answers(world, ease, world.pilot_raters, BLOCK_SIZE, world.accuracy, rng)
        for right, rater, clip in zip(given.right.astype(int), *given[1:], strict=True):
            recording = clip // world.clips_per_recording
            rows.append(f"{name}{rater},c{clip},v{recording},{name},{'BA'[right]},{right}")
    path.write_text("\n".join(rows))


def finds(world, plan, accuracy, rng):
    """Whether one run of the plan finds a difference, if the raters have this accuracy."""
    study, other = plan.study, plan.accuracies[1]
    raters = study.total_raters // study.groups
    ease, other_ease = ease_for_two(world, study.clips, rng)
    first = answers(world, ease, raters, study.block_size, accuracy, rng)
    gaps, who, clips = first
    if plan.comparison == "chance":
        gaps = gaps - other
    elif plan.comparison == "model":
        odds = level(other, world.of_recordings, world.of_clips) + other_ease
        gaps = gaps - (rng.random(study.clips) < expit(odds))[clips]
    else:
        second = answers(world, other_ease, raters, study.block_size, other, rng)
        # Values whose mean is the difference, and whose spread is each group's about its own mean.
        deviations = [2 * (gaps - gaps.mean()), -2 * (second.right - second.right.mean())]
        gaps = np.concatenate(deviations) + gaps.mean() - second.right.mean()
        who, clips = np.r_[who, raters + second.raters], np.r_[clips, second.clips]
    mean = crossed(gaps, np.ones(len(gaps)), who, clips // world.clips_per_recording)
    return abs(mean.mean) > stdtrit(mean.degrees_of_freedom, 0.975) * math.sqrt(mean.variance)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pilots", type=int, default=40)
    parser.add_argument("--studies", type=int, default=100, help="for each pilot")
    arguments, rng = parser.parse_args(), np.random.default_rng(1)
    print("| Pilot | Comparison | Clips | Raters | Its own power | Power | False alarms |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pilot.csv"
        for world in WORLDS:
            for comparison in ("groups", "chance", "model"):
                results = []
                for _ in range(arguments.pilots):
                    write_pilot(world, path, rng)
                    plan = thinslice.plan_study(
                        path, compare=comparison, difference=DIFFERENCE
                    ).accuracy
                    rates = [
                        np.mean(
                            [finds(world, plan, accuracy, rng) for _ in range(arguments.studies)]
                        )
                        for accuracy in plan.accuracies
                    ]
                    results.append(
                        [plan.clips, plan.study.total_raters, plan.simulated_power, *rates]
                    )
                clips, raters, *rates = np.mean(results, 0)
                cells = [world.name, comparison, f"{clips:.0f}", f"{raters:.0f}"]
                print(
                    "|", " | ".join([*cells, *(f"{rate:.1%}" for rate in rates)]), "|", flush=True
                )


if __name__ == "__main__":
    main()
