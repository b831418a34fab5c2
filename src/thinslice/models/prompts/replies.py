"""The one reply parser, for every back end and for judges."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from thinslice.core.records import Answer, Option, Prompt, Scale, Status
from thinslice.models.prompts.choices import find_choice, states_an_answer, weighs_an_option
from thinslice.models.prompts.thinking import split_thinking

PARSER_VERSION = 2
"""Stored with each answer that `interpret` has read. Raise it when any reply would read anew."""
TOKEN_LIMIT = ("length", "max_tokens", "max_output_tokens", "model_length")
"""What providers give as a finish reason, in either case, when a reply ran out of tokens."""
JSON_ANSWER = re.compile(
    r"""
    ["']answer["'] \s*:\s*
    (?: "(?P<json>(?:[^"\\]|\\.)*+)    # "answer": "B    The JSON may have been cut off.
      | '(?P<python>[^']*)'            # 'answer': 'B'
    )
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
CUT_OFF = (
    "The reply was cut off: thinking used up its tokens. Raise --thinking-tokens (for a model of "
    "your own, --max-tokens), or lower --reasoning-effort."
)
CUT_OFF_UNDECIDED = (
    "The reply was cut off while it was still weighing the options. Raise --thinking-tokens, or "
    "--max-tokens with a new --out."
)


def interpret(prompt: Prompt, answer: Answer) -> Answer:
    """Fill in the choice and status that the answer's text amounts to.

    Thinking blocks move from the text to `reasoning`. A reply that was cut off before it had
    decided is failed. Without text or a choice, the likeliest option is chosen: the first shown,
    if several tie.
    """
    answer = _with_thinking_apart(answer)
    if (answer.finish_reason or "").lower() in TOKEN_LIMIT:
        answer = replace(answer, truncated=True)
    if answer.status is not Status.ANSWERED:
        return answer
    read = replace(answer, choice=None, parser_version=PARSER_VERSION)
    if _is_cut_off_before_reply(answer):
        return replace(read, status=Status.FAILED, truncated=True, error=CUT_OFF)
    if not prompt.choices:
        return read if reply_text(answer.text) else replace(read, status=Status.UNPARSED)
    keys = [option.key for option in prompt.choices.values()]
    if answer.choice in keys:
        return answer
    shares = answer.probabilities
    if shares and not answer.text.strip():
        return replace(answer, choice=max(keys, key=lambda key: shares.get(key, 0)))
    read = _with_choice_read(read, prompt.choices, prompt.scale)
    # Reasoning opens with what it is about to weigh, so there an opening option is no choice.
    is_cut_off_reasoning = prompt.reply == "reasoned" and read.truncated
    if is_cut_off_reasoning and read.choice and not states_an_answer(read.text, prompt.scale):
        return replace(read, choice=None, status=Status.FAILED, error=CUT_OFF_UNDECIDED)
    return read


def _with_thinking_apart(answer: Answer) -> Answer:
    reasoning, reply = split_thinking(answer.text)
    if reply == answer.text.strip():
        return answer
    thoughts = [thought for thought in (answer.reasoning, reasoning) if thought]
    return replace(answer, text=reply, reasoning="\n\n".join(thoughts) or None)


def _is_cut_off_before_reply(answer: Answer) -> bool:
    if answer.text.strip():
        return False
    if answer.choice or answer.probabilities:
        return answer.truncated and bool(answer.reasoning)
    # A user's model may not say why it ended. Thinking that leads to nothing then tells.
    return answer.truncated or (bool(answer.reasoning) and answer.finish_reason is None)


def _with_choice_read(answer: Answer, choices: Mapping[str, Option], scale: Scale | None) -> Answer:
    text = _choosing_part(answer.text, is_cut_off=answer.truncated)
    has_thought = bool(answer.reasoning)
    label = find_choice(
        text, choices, is_cut_off=answer.truncated, has_thought=has_thought, scale=scale
    )
    if label:
        return replace(answer, choice=choices[label].key)
    if answer.truncated and weighs_an_option(text, choices, scale):
        return replace(answer, status=Status.FAILED, error=CUT_OFF_UNDECIDED)
    return replace(answer, status=Status.UNPARSED)


def reply_text(reply: str) -> str:
    """The reply without thinking blocks, and out of its JSON wrapping if it has one."""
    reply = split_thinking(reply).reply
    wrapped = JSON_ANSWER.search(reply)
    return _unwrapped(wrapped) if wrapped else reply


def _unwrapped(wrapped: re.Match[str]) -> str:
    if wrapped["json"] is None:
        return wrapped["python"].strip()
    try:
        # An escape such as \ud83d, cut off from its other half, decodes to a lone surrogate.
        return well_formed(json.loads(f'"{wrapped["json"]}"', strict=False)).strip()
    except json.JSONDecodeError:
        return wrapped["json"].strip()


def _choosing_part(reply: str, *, is_cut_off: bool) -> str:
    """The JSON's answer; or the whole reply, if it has several or may only be drafting one."""
    answers = {_unwrapped(wrapped) for wrapped in JSON_ANSWER.finditer(reply)}
    may_be_draft = is_cut_off and not reply.lstrip().startswith(("{", "[", "`"))
    if len(answers) != 1 or may_be_draft:
        return reply
    return answers.pop()


def parse_choice(
    reply: str,
    choices: Mapping[str, Option],
    *,
    is_cut_off: bool = False,
    scale: Scale | None = None,
) -> str | None:
    """The key of the one option that the reply chooses. `choices` is by the label shown."""
    answer = _with_thinking_apart(Answer("", reply, truncated=is_cut_off))
    return _with_choice_read(answer, choices, scale).choice


def well_formed(text: str) -> str:
    """Give text that UTF-8 can hold: each lone surrogate, such as half an emoji, becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
