"""Read the options' probabilities from a server's log-probabilities."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from thinslice.core.records import Answer, Prompt, Status
from thinslice.models.prompts.replies import parse_choice
from thinslice.models.prompts.thinking import split_thinking

AROUND_A_LETTER = " \t\n\"'*().:▁Ġ"  # The last two are how tokenizers write a space.
SPECIAL_TOKEN = re.compile(r"<.+>")  # <|im_end|>


@dataclass(frozen=True, slots=True)
class Token:
    """One token of a model's output."""

    text: str
    """The token that was generated."""
    candidates: Sequence[tuple[str, float]]
    """The likeliest tokens at its place, each with its log-probability."""


def with_probabilities(prompt: Prompt, answer: Answer, tokens: Sequence[Token]) -> Answer:
    """Add the options' probabilities, and choose the likeliest option as a local model does.

    They are read where the reply gives its letter. A reply that gives none is left as it is: at
    its first word, an A is more likely an article than a choice.
    """
    if prompt.reply != "letter" or answer.status is not Status.ANSWERED:
        return answer
    if prompt.scale and not prompt.scale.has_single_digits:
        return answer  # Among one token's candidates, a 1 may be the start of 10.
    stated = parse_choice(
        answer.text, prompt.choices, is_cut_off=answer.truncated, scale=prompt.scale
    )
    token = _where_it_chooses(prompt, _tokens_of_reply(answer, tokens), stated) if stated else None
    by_key = _by_option(prompt, token) if token else {}
    mass = sum(by_key.values())
    if not mass > 0:
        return answer
    return replace(
        answer,
        choice=stated if prompt.temperature > 0 else max(by_key, key=by_key.__getitem__),
        probabilities={key: share / mass for key, share in by_key.items()},
        letter_mass=min(mass, 1.0),
    )


def _tokens_of_reply(answer: Answer, tokens: Sequence[Token]) -> Sequence[Token]:
    """Leave out the tokens of any thinking. None are left if the reply cannot be found."""
    thinking, reply = split_thinking(answer.text)
    tokens = [token for token in tokens if not SPECIAL_TOKEN.fullmatch(token.text)]
    if not thinking and not answer.reasoning:
        return tokens
    start = "".join(token.text for token in tokens).rfind(reply)
    if not reply or start < 0:
        return []
    for place, token in enumerate(tokens):
        start -= len(token.text)
        if start < 0:
            return tokens[place:]
    return []


def _where_it_chooses(prompt: Prompt, reply: Sequence[Token], stated: str) -> Token | None:
    """The first token that is the stated option's letter, and with which the reply chooses it."""
    so_far = ""
    for token in reply:
        so_far += token.text
        option = prompt.choices.get(token.text.strip(AROUND_A_LETTER))
        is_stated = option is not None and option.key == stated
        if is_stated and parse_choice(so_far, prompt.choices, scale=prompt.scale) == stated:
            return token
    return None


def _by_option(prompt: Prompt, token: Token) -> Mapping[str, float]:
    """Each option's probability at a token's place, over all spellings of its letter."""
    by_letter = dict.fromkeys(prompt.choices, 0.0)
    for text, log_probability in token.candidates:
        if (letter := text.strip(AROUND_A_LETTER)) in by_letter:
            by_letter[letter] += math.exp(min(log_probability, 0))
    return prompt.by_key(by_letter)
