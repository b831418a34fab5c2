"""Give each new rater the modality and the clips that have the fewest ratings."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from thinslice.core.records import Question
from thinslice.study.database import Database
from thinslice.study.materials import Materials
from thinslice.study.settings import StudySettings
from thinslice.study.trials import Layout, Trial

# A varied block is picked from this many times its size, so that a large set takes no longer.
CANDIDATES_A_TRIAL = 8


class Block(NamedTuple):
    """What one rater is asked."""

    modality: str
    """How they get the clips."""
    questions: list[Question]
    """The questions, in the order asked. Those of one trial are together."""


def ratings_held(
    database: Database, settings: StudySettings, now: float
) -> dict[str, Counter[str]]:
    """How many ratings count or are under way, by modality and then by question id.

    An abandoned or excluded block holds none, and so its clips are the next to be given out.
    """
    rows = database.all(
        """SELECT modality, item, json_extract(plan, '$.asks') AS asks, count(*)
        FROM raters JOIN steps ON rater = raters.id
        WHERE kind = 'trial' AND failed_checks <= ?
            AND (state = 'finished' OR state = 'active' AND last_answer > ?)
        GROUP BY modality, item, asks""",
        settings.max_failed_checks,
        now - 60 * settings.abandon_minutes,
    )
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for modality, item, asks, count in rows:
        for question_id in json.loads(asks) if asks else [item]:
            held[modality][question_id] += count
    return held


def ratings_of(trial: Trial, held: Counter[str]) -> int:
    """The ratings of the trial's least rated question. One that was added later has fewer."""
    return min(held[question.id] for question in trial.questions)


def next_block(
    materials: Materials,
    settings: StudySettings,
    held: Mapping[str, Counter[str]],
    rng: random.Random,
) -> Block | None:
    """The next rater's block, given the `ratings_held`; `None` when the study is full."""
    rules, questions = materials.benchmark.rules, materials.questions
    on_offer = {modality: held[modality] for modality in materials.modalities}
    modality = choose_modality(on_offer, questions, settings.ratings_per_clip, rng)
    if modality is None:
        return None
    if materials.layout is Layout.BY_CLIP:
        trials = spread_block(materials, held[modality], settings.block_size, rng)
        chosen = [question for trial in trials for question in trial.questions]
    elif rules.fixed_labels:
        chosen = balanced_block(questions, held[modality], settings.block_size, rng)
    else:
        chosen = varied_block(questions, held[modality], settings.block_size, rng, rules.kind_tag)
    return Block(modality, chosen)


def choose_modality(
    held: Mapping[str, Counter[str]],
    questions: Sequence[Question],
    target: int | None,
    rng: random.Random,
) -> str | None:
    """The least rated modality; `None` when every question has `target` ratings in each."""
    unfilled = [
        modality
        for modality, counts in held.items()
        if target is None or any(counts[question.id] < target for question in questions)
    ]
    shuffled = rng.sample(unfilled, len(unfilled))
    return min(shuffled, key=lambda modality: held[modality].total(), default=None)


def spread_block(
    materials: Materials, held: Counter[str], size: int, rng: random.Random
) -> list[Trial]:
    """The least rated clips, in random order. Among equals, recordings are taken in turn."""
    taken = Counter[tuple[int, str]]()
    ranks = {}
    shuffled = rng.sample(materials.trials, len(materials.trials))
    for trial in shuffled:
        ratings = ratings_of(trial, held)
        recording = materials.benchmark.clips[trial.clip_id].source
        ranks[trial.id] = (ratings, taken[ratings, recording])
        taken[ratings, recording] += 1
    block = sorted(shuffled, key=lambda trial: ranks[trial.id])[:size]
    return rng.sample(block, len(block))


def balanced_block(
    questions: Sequence[Question], held: Counter[str], size: int, rng: random.Random
) -> list[Question]:
    """The least rated questions, equally many of each label, in random order.

    Where `size` does not divide, some labels get one more. Where a label has too few questions,
    the block is smaller.
    """
    by_label: dict[str | None, list[Question]] = defaultdict(list)
    for question in _least_rated_first(questions, held, rng):
        by_label[question.reference].append(question)
    wanted_a_label = size // len(by_label)
    taken_a_label = min(wanted_a_label, *map(len, by_label.values()))
    block: list[Question] = []
    runners_up: list[Question] = []
    for of_label in by_label.values():
        block += of_label[:taken_a_label]
        runners_up += of_label[taken_a_label : taken_a_label + 1]
    if taken_a_label == wanted_a_label:
        block += _least_rated_first(runners_up, held, rng)[: size - len(block)]
    return rng.sample(block, len(block))


def varied_block(
    questions: Sequence[Question],
    held: Counter[str],
    size: int,
    rng: random.Random,
    kind_tag: str | None = None,
) -> list[Question]:
    """Questions about different clips, in random order: one may give away another's answer.

    Clips differ while they can. Then come the least rated, and of those the ones that even out
    the place of the right option and the values of `kind_tag`.
    """
    ranked = _least_rated_first(questions, held, rng)
    candidates = _clips_in_turn(ranked)[: CANDIDATES_A_TRIAL * size]
    clips_used = Counter[str]()
    places_used = Counter[int | None]()
    kinds_used = Counter[str | None]()

    def kind_of(question: Question) -> str | None:
        return question.tags.get(kind_tag) if kind_tag else None

    def cost(question: Question) -> tuple[int, int, int]:
        sameness = places_used[_place_of_key(question)] + kinds_used[kind_of(question)]
        return clips_used[question.clip_id], held[question.id], sameness

    block: list[Question] = []
    while candidates and len(block) < size:
        best = min(candidates, key=cost)
        candidates.remove(best)
        block.append(best)
        clips_used[best.clip_id] += 1
        places_used[_place_of_key(best)] += 1
        kinds_used[kind_of(best)] += 1
    return rng.sample(block, len(block))


def _least_rated_first(
    questions: Sequence[Question], held: Counter[str], rng: random.Random
) -> list[Question]:
    """The questions by their number of ratings, with ties in random order."""
    return sorted(rng.sample(questions, len(questions)), key=lambda question: held[question.id])


def _clips_in_turn(questions: Sequence[Question]) -> list[Question]:
    """The first question of each clip, then the second of each, and so on."""
    seen = Counter[str]()
    turns = {}
    for question in questions:
        turns[question.id] = seen[question.clip_id]
        seen[question.clip_id] += 1
    return sorted(questions, key=lambda question: turns[question.id])


def _place_of_key(question: Question) -> int | None:
    """Where the right option is shown, from 0; `None` for an open or keyless question."""
    if question.reference is None or not question.wording.options:
        return None
    return [option.key for option in question.wording.options].index(question.reference)
