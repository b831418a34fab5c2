"""The probabilities of a scale's numbers, where one may take several tokens, as 10 and -3 do.

The question is asked once for each way that a number can have begun, and the next token's
probabilities are multiplied along each number. The askings share all but their last few tokens.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, replace

import torch

from thinslice.core.records import Answer, Prompt
from thinslice.models.hf.chat import REPLY_OPENINGS, Begun, Chat, common_length, ends_in_letter
from thinslice.models.hf.network import Network, Reply
from thinslice.models.hf.reading import answer_from, likeliest_of

Tokens = tuple[int, ...]


def is_read_in_steps(chat: Chat, prompt: Prompt) -> bool:
    """Whether a prompt is such a rating. A model that thinks first writes its number out."""
    is_long_rating = prompt.reply == "letter" and not ends_in_letter(prompt)
    return is_long_rating and chat.thinking_before(prompt) is None


def answers_with_ratings(
    network: Network, prompts: Sequence[Prompt], ask: Callable[[Sequence[Prompt]], Iterator[Reply]]
) -> Iterator[Answer]:
    """Answer one clip's prompts by a single call of `ask`, with such ratings in their steps."""
    asked: list[Prompt] = []
    ratings: dict[str, _Rating] = {}
    for prompt in prompts:
        if is_read_in_steps(network.chat, prompt):
            ratings[prompt.question_id] = rating = _Rating(network.chat, prompt)
            asked += rating.steps()
        else:
            asked.append(prompt)
    for reply in ask(asked):
        if not isinstance(reply.prompt, Begun):
            yield answer_from(network, reply)
        elif answer := ratings[reply.prompt.question_id].answer_after(reply.prompt, reply.logits):
            yield answer


class _Rating:
    """One rating, as the tree of its numbers' tokens."""

    def __init__(self, chat: Chat, prompt: Prompt) -> None:
        self._prompt = prompt
        replies = [f"{REPLY_OPENINGS[prompt.reply]} {number}" for number in prompt.choices]
        spelled = chat.tokenizer(replies, add_special_tokens=False)["input_ids"]
        self._numbers: list[Tokens] = [tuple(tokens) for tokens in spelled]
        self._shared = common_length(*self._numbers)
        self._next_tokens: dict[Tokens, set[int]] = {}
        for number in self._numbers:
            for length in range(self._shared, len(number)):
                self._next_tokens.setdefault(number[:length], set()).add(number[length])
        self._beginnings = {
            chat.tokenizer.decode(tokens, clean_up_tokenization_spaces=False): tokens
            for tokens in self._next_tokens
        }
        self._chances: dict[Tokens, dict[int, float]] = {}

    def steps(self) -> list[Begun]:
        """The prompts to ask: one for each beginning after which a token is to be chosen."""
        unscaled = replace(self._prompt, scale=None)  # A step is one token, like a letter.
        alike = {part.name: getattr(unscaled, part.name) for part in fields(Prompt)}
        return [Begun(**alike, opening=text) for text in self._beginnings]

    def answer_after(self, step: Begun, logits: torch.Tensor) -> Answer | None:
        """Take one step's logits. Gives the answer once all of the steps are in."""
        beginning, chances = self._beginnings[step.opening], logits.double().softmax(-1)
        self._chances[beginning] = {
            token: float(chances[token]) for token in self._next_tokens[beginning]
        }
        if len(self._chances) < len(self._beginnings):
            return None
        by_number = torch.tensor(list(map(self._chance_of, self._numbers)), dtype=torch.float64)
        return likeliest_of(self._prompt, by_number.log())

    def _chance_of(self, number: Tokens) -> float:
        """The probability of writing this number, and not going on to a longer one."""
        chance = max(0.0, 1 - sum(self._chances.get(number, {}).values()))
        for length in range(self._shared, len(number)):
            chance *= self._chances[number[:length]][number[length]]
        return chance
