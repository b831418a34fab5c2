"""A FriendBench-format set: friends stand close, sway together and tease; strangers do not."""

import itertools
import math
import random
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from thinslice.benchmarks.built import SetRecord
from thinslice.benchmarks.friendbench.reader import shown_order
from thinslice.benchmarks.friendbench.rules import OPTIONS
from thinslice.building.demo import drawing
from thinslice.building.demo.drawing import FPS, Canvas, Gaze
from thinslice.core.files import write_text
from thinslice.core.records import SAMPLE_RATE
from thinslice.core.tables.writing import write_csv
from thinslice.media.encoding import wav_bytes, write_video
from thinslice.media.sound import Samples

SECONDS = 4
TURN_COUNT = 3
TOPICS = (("fly", "be invisible"), ("live by the sea", "live in the hills"), ("sing", "dance"))
TURNS = {
    "familiar": ("I would {0}.", "Of course you would, you said so all last summer.", "Oh, hush."),
    "stranger": ("I would {0}. And you?", "I would {1}. Where are you from?", "From up north."),
}
PITCH_HZ = {"F": 220, "M": 120}


def make_dyads(folder: Path, dyads: int = 8, seed: int = 0, *, even_letters: bool = False) -> Path:
    """Write cartoon pairs, balanced over label, genders and position, and give the folder.

    With `even_letters`, each label is shown as A for half of its dyads, and as B for the rest.
    """
    drawing.claim_folder(folder)
    rng = random.Random(seed)
    data = folder / "synthetic" / "data"
    SetRecord(title="Cartoon dyads").write(data.parent)
    design = itertools.cycle(itertools.product(("early", "late"), ("mixed", "same"), TURNS))
    cells = rng.sample(list(itertools.islice(design, dyads)), dyads)
    labels = [label for _, _, label in cells]
    numbers = _numbers_for_even_letters(labels) if even_letters else range(dyads)
    rows = []
    for number, (position, genders, label) in zip(numbers, cells, strict=True):
        sample = _sample_id(number)
        topic = rng.choice(TOPICS)
        place = rng.choice(list(drawing.PLACES))
        partner_gender = "M" if genders == "mixed" else "F"
        # The number makes every dyad's sound differ.
        sound = _voices(label, PITCH_HZ["F"], PITCH_HZ[partner_gender] + number)
        _film(label, place, sound, data / "video" / f"{sample}.mp4")
        (data / "audio").mkdir(exist_ok=True)
        (data / "audio" / f"{sample}.wav").write_bytes(wav_bytes(sound))
        write_text(data / "text" / f"{sample}.txt", _transcript(label, topic))
        prompt = "Would you rather {} or {}?".format(*topic)
        rows.append(
            {
                "sample_id": sample,
                "relationship": label,
                "gender_a": "F",
                "gender_b": partner_gender,
                "gender_config": genders,
                "temporal_position": position,
                "clip_duration": SECONDS,
                "n_turns": TURN_COUNT,
                "cell": f"SYN_{label[:3]}_{genders}",
                "eo_prompt_a": prompt,
                "eo_prompt_b": prompt,
                "vendor_id": "SYN",
                "session_id": f"{number:04}",
                "file_id_a": f"{sample}_a",
                "file_id_b": f"{sample}_b",
                "clip_start": 0,
                "clip_end": SECONDS,
                "audio_path": f"audio/{sample}.wav",
                "video_path": f"video/{sample}.mp4",
                "text_path": f"text/{sample}.txt",
            }
        )
    write_csv(data / "metadata.csv", list(rows[0]), rows)
    return folder


def _sample_id(number: int) -> str:
    return f"sample_{number:03}"


def _numbers_for_even_letters(labels: Sequence[str]) -> list[int]:
    """A number for each dyad, skipping some, since a dyad's id decides its options' order."""
    wants_first = {label: itertools.cycle((True, False)) for label in labels}
    numbers: list[int] = []
    unused = itertools.count()
    for label in labels:
        is_wanted_first = next(wants_first[label])
        for number in unused:
            is_first = shown_order(_sample_id(number), OPTIONS)[0].key == label
            if is_first == is_wanted_first:
                numbers.append(number)
                break
    return numbers


def _voices(label: str, first_hz: int, second_hz: int) -> Samples:
    """Two tones that take turns. Strangers leave longer pauses."""
    time = np.arange(SECONDS * SAMPLE_RATE) / SAMPLE_RATE
    turn = (time * TURN_COUNT // SECONDS).astype(int)
    pitch = np.array([first_hz, second_hz])[turn % 2]
    spoken_share = 0.95 if label == "familiar" else 0.6
    speaking = time * TURN_COUNT / SECONDS - turn < spoken_share

    sound: Samples = (0.3 * np.sin(2 * np.pi * pitch * time) * speaking).astype(np.float32)
    return sound


def _transcript(label: str, topic: tuple[str, str]) -> str:
    return "".join(
        f"Speaker {turn % 2 + 1}: {line.format(*topic)}\n" for turn, line in enumerate(TURNS[label])
    )


def _film(label: str, place: str, sound: Samples, path: Path) -> None:
    times = (frame / FPS for frame in range(SECONDS * FPS))
    pictures = (drawing.picture(place, partial(_draw, label, second)) for second in times)
    write_video(path, pictures, FPS, sound)


def _draw(label: str, second: float, canvas: Canvas) -> None:
    for colour, side in (("red", -1), ("blue", 1)):
        if label == "familiar":
            x = drawing.WIDTH / 2 + side * 60 + 10 * math.sin(4 * second)
            gaze = Gaze(-side, 0)
        else:
            x = drawing.WIDTH / 2 + side * 150
            gaze = Gaze(0, 0.9)
        drawing.figure(canvas, colour, x, 240, gaze)
