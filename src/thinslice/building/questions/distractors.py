"""Options that give nothing away: no text, length or letter is right more often than chance."""

import bisect
import functools
import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from rapidfuzz import fuzz

from thinslice.benchmarks.nest import official_order
from thinslice.building.questions.templates import OTHER, SELF, Draft
from thinslice.core.records import Option

OPTIONS = 4
FILLERS = frozenset({"a", "an", "the", "at", "to", "in", "on", "with", "of", "and", "is"})
ALIKE = 85
NEAREST, NEEDIEST, TRIES, PASSES = 24, 8, 24, 3
# Against the balance, which matters more.
SPREAD_WEIGHT = 0.3


def balanced(
    drafts: Sequence[Draft], levels: Sequence[str] | None, rng: random.Random
) -> tuple[list[Draft], list[str]]:
    """Drop questions whose answer is so common that always giving it would beat chance.

    With a fixed set of `levels`, those too rare to be balanced are no longer offered.
    """
    counts = Counter(draft.answer for draft in drafts)
    if levels is None:
        fair = max(counts.values())
        while fair > 1 and fair * OPTIONS > sum(min(count, fair) for count in counts.values()):
            fair -= 1
        offered = list(counts)
    else:
        ranked = sorted(levels, key=lambda level: -counts[level])
        kept = {
            size: sum(min(counts[level], _cap(counts[ranked[size - 1]])) for level in ranked[:size])
            for size in range(2, len(levels) + 1)
        }
        size = max(size for size, count in kept.items() if 2 * count >= max(kept.values()))
        fair, offered = counts[ranked[size - 1]], [x for x in levels if x in ranked[:size]]
    room = dict.fromkeys(offered, _cap(fair))
    chosen = set()
    for index in rng.sample(range(len(drafts)), len(drafts)):
        if room.get(drafts[index].answer):
            room[drafts[index].answer] -= 1
            chosen.add(index)
    return [drafts[index] for index in sorted(chosen)], offered


def _cap(fair: int) -> int:
    """An excess within chance variation is no shortcut."""
    return max(2, fair + math.isqrt(fair) // 2)


@functools.lru_cache(maxsize=2**16)
def _words(pattern: str) -> str:
    words = re.findall(r"\w+", pattern.replace(SELF, " ").replace(OTHER, " someone ").casefold())
    return " ".join(word for word in words if word not in FILLERS) or pattern


@functools.lru_cache(maxsize=2**18)
def are_alike(first: str, second: str) -> bool:
    """Also where one's words are all in the other: who `waves at Blue` also `waves`."""
    return fuzz.token_set_ratio(_words(first), _words(second)) >= ALIKE


class _Balance:
    """How far each rule that needs no video is from chance, summed over the questions."""

    def __init__(self) -> None:
        self.gains: dict[object, float] = defaultdict(float)

    def add(self, draft: Draft, others: Sequence[str], sign: int = 1) -> None:
        for rule, gain in self._gains(draft, others):
            self.gains[rule] += sign * gain

    def cost(self, draft: Draft, others: Sequence[str]) -> float:
        lengths = [len(draft.shown(text)) for text in (draft.answer, *others)]
        spread = SPREAD_WEIGHT * (max(lengths) - min(lengths)) / max(lengths)
        return spread + sum(
            g * (2 * self.gains[rule] + g) for rule, g in self._gains(draft, others)
        )

    @staticmethod
    def _gains(draft: Draft, others: Sequence[str]) -> Iterator[tuple[object, float]]:
        yield from ((text, -1 / OPTIONS) for text in others)
        lengths = sorted(len(draft.shown(text)) for text in (draft.answer, *others))
        own = len(draft.shown(draft.answer))
        for rank, length in enumerate(lengths):
            yield rank, (length == own) / lengths.count(own) - 1 / OPTIONS


def give_distractors(drafts: Sequence[Draft], spare: Iterable[str], rng: random.Random) -> None:
    """Set the options of each question for which three can be found.

    They come from the other questions' answers, so that each text is right once in four times
    that it is offered. `spare` texts are never right, and so are a last resort.
    """
    balance, pool = (
        _Balance(),
        sorted({draft.answer for draft in drafts}, key=lambda x: (len(x), x)),
    )
    spare = sorted(set(spare) - set(pool))
    for draft in drafts:
        balance.gains[draft.answer] += 1 - 1 / OPTIONS
    chosen: dict[int, list[str]] = {}
    for _ in range(PASSES):
        for turn, index in enumerate(rng.sample(range(len(drafts)), len(drafts))):
            if turn % max(1, len(pool) // 50) == 0:
                neediest = sorted(pool, key=lambda text: -balance.gains[text])[:NEEDIEST]
            draft = drafts[index]
            if index in chosen:
                balance.add(draft, chosen[index], -1)
            middle = bisect.bisect(pool, len(draft.answer), key=len)
            near = pool[max(0, middle - NEAREST) : middle + NEAREST]
            likely = [text for text in dict.fromkeys([*neediest, *near]) if _is_false(draft, text)]
            likely.sort(key=lambda text: -balance.gains[text])
            tries = [_distinct(likely), chosen.get(index)]
            tries += (_distinct(rng.sample(top := likely[: 4 + n], len(top))) for n in range(TRIES))
            if not any(tries):
                rest = (
                    text
                    for text in [*pool, *rng.sample(spare, len(spare))]
                    if _is_false(draft, text)
                )
                tries = [_distinct(rest)]
            if found := list(filter(None, tries)):
                chosen[index] = min(found, key=lambda others: balance.cost(draft, others))
                balance.add(draft, chosen[index])
    for index, others in chosen.items():
        drafts[index].options = [drafts[index].shown(x) for x in (drafts[index].answer, *others)]


def _is_false(draft: Draft, text: str) -> bool:
    has_names = (draft.partner or OTHER not in text) and (draft.subject or SELF not in text)
    return bool(has_names) and not any(are_alike(text, true) for true in draft.also_true)


def _distinct(texts: Iterable[str]) -> list[str] | None:
    found: list[str] = []
    for text in texts:
        if not any(are_alike(text, other) for other in found):
            found.append(text)
        if len(found) == OPTIONS - 1:
            return found
    return None


class Letters:
    """Places right answers evenly, both as stored and as NEST's shuffle shows them."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._counts = rng, Counter[tuple[str, int]]()

    def arrange(self, question_id: str, options: Sequence[str]) -> tuple[list[str], int]:
        """The options in their stored order, and where the first of them has gone."""
        places = [Option(str(place), "") for place in range(len(options))]
        shown = {int(o.key): at for at, o in enumerate(official_order(question_id, places))}
        stored = min(
            self._rng.sample(sorted(shown), len(shown)),
            key=lambda at: self._counts["stored", at] + self._counts["shown", shown[at]],
        )
        self._counts.update([("stored", stored), ("shown", shown[stored])])
        others = self._rng.sample(options[1:], len(options) - 1)
        return [*others[:stored], options[0], *others[stored:]], stored
