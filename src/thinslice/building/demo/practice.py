"""A folder to practise on: cartoon visits, and two simulated coders' ELAN files of them."""

import math
import random
from collections.abc import Iterator, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from thinslice.annotation.elan_writing import ElanTier, Stretch, elan_text
from thinslice.building.demo import drawing
from thinslice.building.demo.drawing import PLACES, Canvas, Gaze
from thinslice.core.errors import InputError
from thinslice.core.files import write_text
from thinslice.media.encoding import write_video

VISITS = 8
EPISODES = 4
EPISODE_SECONDS = 10
FPS = 5
CODERS = ("coder1", "coder2")
ENERGIES = range(1, 6)
JUMP_PIXELS = 30  # For each step of energy above the lowest.
# How often a simulated coder gets the company wrong, and how often the energy by one point.
COMPANY_SLIPS = 0.03
ENERGY_SLIPS = 0.3


class Episode(NamedTuple):
    """What is true of ten seconds of a visit."""

    has_adult: bool
    """Whether an adult is with the child."""
    energy: int
    """How high the child jumps, from 1 for standing still to 5."""


def make_practice(folder: str | PathLike[str]) -> Path:
    """Write `visits/` and `coding/` into a new folder, for the tutorial. Gives the folder."""
    folder = Path(folder)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder.")
    drawing.claim_folder(folder)
    (folder / "visits").mkdir()
    rng = random.Random(0)
    for number in range(1, VISITS + 1):
        video = folder / "visits" / f"visit{number}.mp4"
        episodes = [Episode(rng.random() < 0.5, rng.choice(ENERGIES)) for _ in range(EPISODES)]
        write_video(video, _pictures(rng.choice(list(PLACES)), episodes), FPS)
        for coder in CODERS:
            path = folder / "coding" / f"{video.stem}_{coder}.eaf"
            write_text(path, elan_text(_coded(episodes, rng), coder, video, path))
    return folder


def _pictures(place: str, episodes: Sequence[Episode]) -> Iterator[NDArray[np.uint8]]:
    for episode in episodes:
        for frame in range(EPISODE_SECONDS * FPS):
            yield drawing.picture(place, partial(_draw, episode, frame / FPS))


def _draw(episode: Episode, second: float, canvas: Canvas) -> None:
    lift = JUMP_PIXELS * (episode.energy - 1) * abs(math.sin(3 * second))
    drawing.figure(canvas, "red", x=150, height=150, gaze=Gaze(1, 0), lift=lift)
    if episode.has_adult:
        drawing.figure(canvas, "blue", x=350, height=260, gaze=Gaze(-1, 0.5))


def _coded(episodes: Sequence[Episode], rng: random.Random) -> list[ElanTier]:
    """The tiers of a coder who slips now and then, and marks company in the lab's own shorthand."""
    company, energy = [], []
    for number, episode in enumerate(episodes):
        start, end = number * EPISODE_SECONDS, (number + 1) * EPISODE_SECONDS
        sees_adult = episode.has_adult != (rng.random() < COMPANY_SLIPS)
        company.append(Stretch(start, end, "TOG" if sees_adult else "SOLO"))
        rating = episode.energy
        if rng.random() < ENERGY_SLIPS:
            rating = rng.choice([point for point in ENERGIES if abs(point - rating) == 1])
        energy.append(Stretch(start, end, str(rating)))
    return [ElanTier("Social", company), ElanTier("Energy", energy)]
