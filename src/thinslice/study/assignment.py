"""Give each new rater the modality and the clips that have the fewest ratings."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from thinslice.core.records import Question
from thinslice.study.database import Database
from thinslice.study.settings import StudySettings


def ratings_held(
    database: Database, settings: StudySettings, now: float
) -> dict[str, Counter[str]]:
    """By modality and question: ratings that count, or are under way.

    An abandoned or excluded block holds none, and so its clips are the next to be given out.
    """
    rows = database.all(
        """SELECT modality, item, count(*) FROM raters JOIN steps ON rater = raters.id
        WHERE kind = 'trial' AND failed_checks <= ?
            AND (state = 'finished' OR state = 'active' AND last_answer > ?)
        GROUP BY modality, item""",
        settings.max_failed_checks,
        now - 60 * settings.abandon_minutes,
    )
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for modality, item, count in rows:
        held[modality][item] = count
    return held


def choose_modality(
    held: Mapping[str, Counter[str]],
    questions: Sequence[Question],
    target: int | None,
    rng: random.Random,
) -> str | None:
    """`None` when every one has reached the target."""
    short = [
        modality
        for modality, counts in held.items()
        if target is None or any(counts[question.id] < target for question in questions)
    ]
    return min(rng.sample(short, len(short)), key=lambda m: held[m].total(), default=None)


def balanced_block(
    questions: Sequence[Question], held: Counter[str], size: int, rng: random.Random
) -> list[Question]:
    """Equally many of each label, to within one where `size` does not divide."""
    by_label: dict[object, list[Question]] = defaultdict(list)
    for question in _least_rated(questions, held, rng):
        by_label[question.reference].append(question)
    each = min(size // len(by_label), *map(len, by_label.values()))
    block = [question for own in by_label.values() for question in own[:each]]
    if each == size // len(by_label):
        spare = [question for own in by_label.values() for question in own[each : each + 1]]
        block += _least_rated(spare, held, rng)[: size - len(block)]
    return rng.sample(block, len(block))


def varied_block(
    questions: Sequence[Question], held: Counter[str], size: int, rng: random.Random
) -> list[Question]:
    """For sets with many questions a clip, where one question may give away another's answer.

    Clips differ while they can. Then come the least rated, and of those the ones that even out
    the place of the right option and the subtypes.
    """
    ranked, clips = _least_rated(questions, held, rng), Counter[str]()
    turns = {}
    for question in ranked:
        turns[question.id] = clips[question.clip_id]
        clips[question.clip_id] += 1
    pool = sorted(ranked, key=lambda question: turns[question.id])[: 8 * size]
    block, used = list[Question](), Counter[object]()

    def traits(question: Question) -> tuple[object, ...]:
        place = [option.key for option in question.wording.options].index(str(question.reference))
        return ("clip", question.clip_id), place, question.tags.get("subtype")

    def cost(question: Question) -> tuple[int, ...]:
        clip, place, subtype = traits(question)
        return used[clip], held[question.id], used[place] + used[subtype]

    while pool and len(block) < size:
        pool.remove(best := min(pool, key=cost))
        block.append(best)
        used.update(traits(best))
    return rng.sample(block, len(block))


def _least_rated(
    questions: Sequence[Question], held: Counter[str], rng: random.Random
) -> list[Question]:
    return sorted(rng.sample(questions, len(questions)), key=lambda question: held[question.id])
