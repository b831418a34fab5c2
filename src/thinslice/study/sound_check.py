"""The check that a rater can hear: three right counts of beeps in a row, in up to three tries.

A guess is right once in 5, so a try is passed once in 125, and the check by 2.4% of guessers.
"""

import random
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from thinslice.core.files import replacing
from thinslice.core.records import SAMPLE_RATE
from thinslice.media.encoding import wav_bytes

TRIES = 3
ROUNDS = 3
BEEPS = (1, 2, 3, 4, 5)  # So that the key to press is the count.
OPTIONS = {str(count): "1 beep" if count == 1 else f"{count} beeps" for count in BEEPS}
BEEP_SECONDS = 0.4
BEEP_HERTZ = 660
SECONDS = max(BEEPS) * BEEP_SECONDS

Plan = Mapping[str, int]
"""One count: its `try` and its `round` in that, of `rounds`, and the place of the `right` option.

The first release had one round in a try, and stored neither `round` nor `rounds`.
"""


def plans(rng: random.Random) -> Iterator[Plan]:
    """Draw every count that a rater might be asked for."""
    for attempt in range(TRIES):
        for number in range(ROUNDS):
            right = rng.randrange(len(BEEPS))
            yield {"right": right, "try": attempt, "round": number, "rounds": ROUNDS}


def steps_ahead(plan: Plan, is_right: bool) -> int | None:
    """How many steps on an answer to this count leads; `None` if the last try has failed."""
    rounds = plan.get("rounds", 1)
    rounds_left = rounds - 1 - plan.get("round", 0)
    tries_left = TRIES - 1 - plan["try"]
    if is_right:
        return 1 if rounds_left else 1 + tries_left * rounds
    return 1 + rounds_left if tries_left else None


def view(plan: Plan) -> dict[str, Any]:
    """What the browser gets of a count."""
    number, rounds = plan.get("round", 0), plan.get("rounds", 1)
    text = "Turn your sound on, with headphones if you have them."
    if number > 0:
        text = "That was right. Here is another."
    elif plan["try"] > 0:
        text = f"That was not right, so the check begins again. {text}"
    return {
        "options": list(OPTIONS.values()),
        "text": text,
        "question": "How many beeps do you hear?",
        "heading": f"Sound check, {number + 1} of {rounds}" if rounds > 1 else "Sound check",
        "player": "audio",
        "replay": True,
    }


def write_beeps(folder: Path, count: int) -> Path:
    """Write a file with this many beeps. All last equally long, so only hearing tells how many."""
    times = np.arange(round(SECONDS * SAMPLE_RATE)) / SAMPLE_RATE
    swell = np.sin(2 * np.pi * times / BEEP_SECONDS).clip(0)
    swell[times >= count * BEEP_SECONDS] = 0
    samples = 0.2 * swell * np.sin(2 * np.pi * BEEP_HERTZ * times)
    path = folder / f"beeps-{count}.wav"
    with replacing(path) as scratch:
        scratch.write_bytes(wav_bytes(samples.astype(np.float32)))
    return path
