"""The demo's stories as a NEST-format set, on which any fixed answer scores chance."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from thinslice.benchmarks.built import SetRecord
from thinslice.benchmarks.nest import GROUPS, SUBTYPES, official_order
from thinslice.building.demo import drawing
from thinslice.building.demo.drawing import FPS
from thinslice.building.demo.scenes import SceneQuestion
from thinslice.building.demo.stories import PEOPLE, PREFIX, SECONDS, Story, deal_stories
from thinslice.core.errors import InputError
from thinslice.core.files import write_text
from thinslice.core.records import Option
from thinslice.media.encoding import write_video

LETTERS = "ABCD"
REPEATS = 3  # Of each answer, and of each letter, in a subtype.
DESCRIBED = 5  # Stories with an open question, whose answer is slow to generate.


def make_stories(folder: Path, seed: int = 0) -> Path:
    """Write 12 cartoon stories and the questions about them, and give the folder.

    Refuses a folder that holds other cartoons, as runs on those would be scored by the new key.
    """
    rng = random.Random(seed)
    stories = deal_stories(REPEATS, rng)
    text = "".join(json.dumps(row) + "\n" for row in _rows(stories, rng))
    table = folder / "questions.jsonl"
    drawing.claim_folder(folder)
    if table.exists() and table.read_bytes().splitlines() != text.encode().splitlines():
        raise InputError(
            f"{folder} holds other cartoons, from another --seed or release. Choose another --out, "
            "or remove the earlier demo's whole folder."
        )
    SetRecord(title="Cartoon stories").write(folder)
    write_text(table, text)
    for number, story in enumerate(stories, 1):
        times = (frame / FPS for frame in range(SECONDS * FPS))
        pictures = (drawing.picture(story.place, partial(story.draw, second)) for second in times)
        write_video(folder / "videos" / "synthetic" / f"{_video_id(number)}.mp4", pictures, FPS)
    return folder


def _rows(stories: Sequence[Story], rng: random.Random) -> list[dict[str, object]]:
    """The table's rows, story by story."""
    numbered = list(enumerate(stories, 1))
    letters: dict[str, str] = {}
    for code in SUBTYPES:
        letters |= _true_letters([_question_id(code, number) for number, _ in numbered], rng)
    rows = []
    for number, story in numbered:
        for question in story.choice_questions():
            letter = letters[_question_id(question.code, number)]
            texts = [option for option in question.options if option != question.answer]
            rng.shuffle(texts)
            texts.insert(LETTERS.index(letter), question.answer)
            options = [f"{key}. {text}" for key, text in zip(LETTERS, texts, strict=True)]
            rows.append(_row(number, question, letter, options))
        if number <= DESCRIBED:
            question = story.open_question()
            rows.append(_row(number, question, question.answer, options=[]))
    return rows


def _true_letters(question_ids: Sequence[str], rng: random.Random) -> dict[str, str]:
    """Each question's true letter, spread evenly both in the table and as a model is shown it.

    The reader shuffles options by the question's id, so about one deal in 45 is even in both.
    """
    blanks = [Option(letter, "") for letter in LETTERS]
    shown = {name: [blank.key for blank in official_order(name, blanks)] for name in question_ids}
    deck = list(LETTERS) * REPEATS
    while True:
        rng.shuffle(deck)
        letters = dict(zip(question_ids, deck, strict=True))
        places = Counter(shown[name].index(letter) for name, letter in letters.items())
        if max(places.values()) == REPEATS:
            return letters


def _row(
    number: int, question: SceneQuestion, truth: str, options: Sequence[str]
) -> dict[str, object]:
    video = _video_id(number)
    return {
        "question_id": _question_id(question.code, number),
        "segment_id": f"{video}_seg01",
        "video_id": video,
        "dataset": "synthetic",
        "start_frame": 0,
        "end_frame": SECONDS * FPS,
        "keyframe": FPS,
        "descriptions": json.dumps(PEOPLE),
        "prefix": PREFIX,
        "question_text": question.text,
        "ground_truth": truth,
        "question_group": GROUPS[question.code[0]],
        "subtype": SUBTYPES.get(question.code),
        "question_type": "multiple_choice" if options else "open_ended",
        "options": json.dumps(options) if options else None,
    }


def _question_id(code: str, number: int) -> str:
    return f"{code}_{number:04}"


def _video_id(number: int) -> str:
    return f"story{number:04}"
