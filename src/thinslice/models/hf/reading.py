"""Read a model's logits and tokens as an answer."""

from dataclasses import replace

import torch

from thinslice.core.errors import ThinsliceError
from thinslice.core.records import Answer, Prompt, Status
from thinslice.models.hf.chat import REPLY_OPENINGS, ends_in_letter
from thinslice.models.hf.network import OVERFLOW_MESSAGE, Network, Reply, Sampler
from thinslice.models.hf.reasoning import without_label
from thinslice.models.prompts.thinking import split_thinking

CUT_OFF_MESSAGE = (
    "The reply was cut off while the model was thinking. Raise --thinking-tokens, or give 0 to "
    "skip the thinking. If the model's context is what ran out, lower --frames."
)


def answer_from(network: Network, reply: Reply) -> Answer:
    """The answer that a reply amounts to, with the thinking before it kept apart."""
    thinking = network.chat.thinking_before(reply.prompt)
    if thinking and not thinking.is_block:
        return _reasoned(network, reply, thinking.opening)
    if reply.is_cut_off_thinking:
        answer = Answer(
            reply.prompt.question_id,
            status=Status.FAILED,
            error=CUT_OFF_MESSAGE,
            truncated=True,
            finish_reason="length",
        )
    elif ends_in_letter(reply.prompt):
        answer = _letter(network, reply)
    else:
        answer = _text(network, reply)
    if reply.thoughts is None:
        return answer
    thoughts = network.chat.tokenizer.decode(reply.thoughts, skip_special_tokens=True)
    reasoning = "\n\n".join(split_thinking(thoughts)).strip()  # All of it, without the tags.
    return replace(
        answer, reasoning=reasoning or None, finish_reason=answer.finish_reason or "stop"
    )


def _reasoned(network: Network, reply: Reply, opening: str) -> Answer:
    """The letter after open reasoning. Reasoning that was cut off is left to the parser."""
    tokenizer = network.chat.tokenizer
    # Decoded together, as some tokenizers drop the space at the start of a text.
    tokens = [*tokenizer.encode(opening, add_special_tokens=False), *(reply.thoughts or ())]
    reasoning = tokenizer.decode(tokens, skip_special_tokens=True).strip()
    if reply.is_cut_off_thinking:
        return Answer(reply.prompt.question_id, reasoning, truncated=True, finish_reason="length")
    answer = _letter(network, reply) if ends_in_letter(reply.prompt) else _text(network, reply)
    finish_reason = answer.finish_reason or "stop"
    return replace(answer, reasoning=without_label(reasoning), finish_reason=finish_reason)


def _letter(network: Network, reply: Reply) -> Answer:
    """Choose among the letters by their probabilities as the reply's first token."""
    choices = reply.prompt.choices
    log_probabilities = reply.logits.double().log_softmax(-1)  # vocabulary
    by_letter = torch.stack(
        [log_probabilities[network.chat.spellings(letter)].logsumexp(0) for letter in choices]
    )
    return likeliest_of(reply.prompt, by_letter)


def likeliest_of(prompt: Prompt, by_letter: torch.Tensor) -> Answer:
    """Choose the likeliest option, or draw one by temperature, given their log-probabilities.

    The answer's probabilities are the model's own at any temperature.
    """
    choices, shares = prompt.choices, by_letter.softmax(0)
    if shares.isnan().any():
        raise ThinsliceError(OVERFLOW_MESSAGE)
    letter = list(choices)[Sampler(prompt).pick(by_letter)]
    return Answer(
        prompt.question_id,
        letter,
        choice=choices[letter].key,
        probabilities={
            option.key: share
            for option, share in zip(choices.values(), shares.tolist(), strict=True)
        },
        letter_mass=float(by_letter.logsumexp(0).exp()),
    )


def _text(network: Network, reply: Reply) -> Answer:
    """Decode a generated reply, with the opening that was written for the model."""
    ended = reply.tokens[-1] in network.end_tokens
    tokens = reply.tokens[:-1] if ended else reply.tokens
    text = network.chat.tokenizer.decode(tokens, skip_special_tokens=True)
    text = REPLY_OPENINGS[reply.prompt.reply] + text
    return Answer(
        reply.prompt.question_id,
        text.strip(),
        truncated=not ended,
        finish_reason="stop" if ended else "length",
    )
