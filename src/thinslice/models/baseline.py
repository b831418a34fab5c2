"""Chance, as a model."""

import random
from collections.abc import Iterator, Sequence

from thinslice.core.records import INPUTS, Answer, Prompt, Stimulus
from thinslice.models.backend import Backend


class RandomModel(Backend):
    """Picks a letter by the prompt's seed. It has no description to give to an open question."""

    name = "baseline:random"
    accepts = frozenset(INPUTS)

    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterator[Answer]:
        for prompt in prompts:
            letters = list(prompt.choices) or ["I do not know."]
            yield Answer(prompt.question_id, random.Random(prompt.seed).choice(letters))
