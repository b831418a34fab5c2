"""Turn a stimulus and prompts into a model's input tensors."""

import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from thinslice.core.errors import InputError
from thinslice.core.records import Prompt, Stimulus
from thinslice.models.hf.media import Media
from thinslice.models.hf.reasoning import reasoning_of
from thinslice.models.hf.template import Template, media_part
from thinslice.models.hf.thinking import AFTER_BLOCK, Thinking
from thinslice.models.prompts.protocols import frame_times

Inputs = dict[str, Any]

# Starting the reply for the model puts the answer, and not a preamble, in the next token.
REPLY_OPENINGS = {"letter": "Answer:", "reasoned": "Answer:", "json": '{"answer": "', "text": ""}
MATCHES_NOTHING = "(?!)"
ZERO_WIDTH_SPACE = "\u200b"


@dataclass(frozen=True, slots=True, kw_only=True)
class Begun(Prompt):
    """A prompt whose reply is begun further than usual, to read the token that comes next."""

    opening: str
    """What is written for the model, such as `Answer: 1`."""


class Chat:
    """Puts prompts and media into a model's chat format.

    It wraps a processor, or the bare tokenizer of a text-only model.
    """

    def __init__(
        self, processor: Any, thinking_tokens: int | None = None, *, is_trained_direct: bool = False
    ) -> None:
        """`thinking_tokens` is the budget of a model that thinks; `None` for the default.

        A model that `is_trained_direct` thinks by default only where a prompt asks it to.
        """
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        self.media = Media(processor)
        """How it takes pictures and sound."""
        self._template = Template(processor)
        self._moves_first = functools.cache(self._template.moves_first)
        self._control_tokens = self._control_token_pattern()
        self.thinking_tokens = thinking_tokens
        """The budget that the user gave, if any."""
        unasked_tokens = 0 if is_trained_direct and thinking_tokens is None else thinking_tokens
        self.thinking = Thinking.opened_by(self._template.after_question(), unasked_tokens)
        """The block that the template leaves open for the model; `None` if it leaves none."""
        self.has_thinking_switch = self._template.has_thinking_switch()
        """Whether the template thinks only when it is told to, or thinks otherwise then."""
        self.asked_thinking = self._block_when_asked()
        """The block in which it thinks when a prompt asks it to; `None` if none is known."""

    def _block_when_asked(self) -> Thinking | None:
        template_end = self._template.after_question(thinks=True)
        opened = Thinking.opened_by(template_end, self.thinking_tokens)
        if opened or not self.has_thinking_switch:
            return opened
        # The template knows the model's own tags better than a vocabulary that others share.
        vocabulary = " ".join(self.tokenizer.get_added_vocab())
        in_template = Thinking.named_in(str(self.processor.chat_template), self.thinking_tokens)
        return in_template or Thinking.named_in(vocabulary, self.thinking_tokens)

    def _control_token_pattern(self) -> re.Pattern[str]:
        """Matches any token that steers the model, such as `<image>` or `[INST]`."""
        special = list(self.tokenizer.get_added_vocab())
        for kind in ("image", "video", "audio"):
            if placeholder := getattr(self.processor, f"{kind}_token", None):
                special.append(str(placeholder))
        control = [token for token in special if token[0] in "<[" and len(token) > 2]
        return re.compile("|".join(map(re.escape, control)) or MATCHES_NOTHING)

    def inputs(self, stimulus: Stimulus, prompt: Prompt) -> Inputs:
        """The tensors for one prompt with its media, as a batch of one."""
        text = self._render(stimulus, prompt)
        encoded = self.processor(
            text=[text],
            return_tensors="pt",
            add_special_tokens=self._adds_start_token(text),
            **self.media.arguments(stimulus),
        )
        return self.media.on_true_clock(dict(encoded), stimulus.frames)

    def all_inputs(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> list[Inputs]:
        """The same as `inputs` for each prompt, but the media are processed only once."""
        first = self.inputs(stimulus, prompts[0])
        texts = [self._render(stimulus, prompt) for prompt in prompts]
        tokenised = self.tokenizer(texts, add_special_tokens=self._adds_start_token(texts[0]))
        first_ids = tokenised["input_ids"][0]
        inputs = []
        for prompt, ids in zip(prompts, tokenised["input_ids"], strict=True):
            at_end = self.question_comes_last(stimulus, prompt)
            swapped = _with_other_text(first, first_ids, ids, at_end=at_end)
            inputs.append(swapped or self.inputs(stimulus, prompt))
        return inputs

    def length_before_question(self, stimulus: Stimulus, prompt: Prompt, ids: list[int]) -> int:
        """How many of the prompt's `ids` come before its wording, which must follow the media."""
        texts = [self._render(stimulus, prompt), self._render(stimulus, replace(prompt, text=""))]
        worded, blank = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        from_question = worded[common_length(worded, blank) :]
        return len(ids) - common_length(ids[::-1], from_question[::-1])

    def question_comes_last(self, stimulus: Stimulus, prompt: Prompt) -> bool:
        """Whether no media follow the question, by the prompt's wish or the template's habit."""
        return prompt.media_first or all(map(self._moves_first, self.media.kinds(stimulus)))

    def thinking_before(self, prompt: Prompt) -> Thinking | None:
        """What the model writes before it replies to this prompt; `None` if it replies at once."""
        block = self.asked_thinking if prompt.thinks else self.thinking
        if block and block.max_tokens:
            return block
        if prompt.reply == "reasoned":
            return reasoning_of(prompt.max_tokens + (self.thinking_tokens or 0))
        return None

    def switches_thinking_on(self, prompt: Prompt) -> bool:
        """Whether this prompt has the template's switch on, which may change the chat's start."""
        thinking = self.thinking_before(prompt)
        return prompt.thinks and thinking is not None and thinking.is_block

    def generates(self, prompt: Prompt) -> bool:
        """Whether the reply takes tokens one by one, and is not a letter read in one pass."""
        return not ends_in_letter(prompt) or self.thinking_before(prompt) is not None

    @contextlib.contextmanager
    def without_thinking(self) -> Iterator[None]:
        """A context in which a block that no prompt asks for is closed empty."""
        usual = self.thinking
        self.thinking = replace(usual, max_tokens=0) if usual else None
        try:
            yield
        finally:
            self.thinking = usual

    def opening_after_thinking(self, prompt: Prompt) -> str:
        """What is written for the model between its thinking block and its answer."""
        return self._with_opening(AFTER_BLOCK, prompt)

    def gap_before_letter(self, prompt: Prompt) -> str:
        """The space after `Answer:`, where it is a token of its own and not part of the letter."""
        return " " if self._space_stands_alone(next(iter(prompt.choices), "A")) else ""

    def spellings(self, letter: str) -> list[int]:
        """The tokens that are this letter, with or without a space before it."""
        forms = letter, f" {letter}"
        return sorted({self.tokenizer.encode(form, add_special_tokens=False)[-1] for form in forms})

    def reply_tokens(self, prompt: Prompt, reply: str, ends: Collection[int]) -> list[int]:
        """What the model should generate after `inputs`, to give this reply and then stop."""
        is_joined = prompt.reply == "json" or self._render(Stimulus(), prompt)[-1].isspace()
        text = self._as_text(reply if is_joined else f" {reply}")
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        if prompt.reply == "letter" and ends_in_letter(prompt):
            # Only the next token is read, and some tokenizers put a bare space before the letter.
            tokens = tokens[-1:]
        return [*tokens, self._end_of_turn(ends)]

    def _end_of_turn(self, ends: Collection[int]) -> int:
        """Of a model's several end tokens, the one with which its template closes a turn."""
        tokens = self.tokenizer.encode(self._template.after_question(), add_special_tokens=False)
        return int(next((token for token in tokens if token in ends), self.tokenizer.eos_token_id))

    def _as_text(self, words: str) -> str:
        """Keep words as words: a question that quotes `<image>` must not gain a control token."""
        return self._control_tokens.sub(_broken_up, words)

    def _adds_start_token(self, text: str) -> bool:
        """Whether to add the start token. As in transformers, a processor does if it is missing."""
        start = self.tokenizer.bos_token
        return self.processor is not self.tokenizer and not (start and text.startswith(start))

    def _render(self, stimulus: Stimulus, prompt: Prompt) -> str:
        """The chat as text, with placeholders for the media, up to where the model takes over."""
        rendered = self._render_question(stimulus, prompt)
        thinking = self.thinking_before(prompt)
        if thinking and thinking.is_block:
            return rendered + thinking.opening
        if self.thinking:
            rendered += self.thinking.closing + AFTER_BLOCK
        if thinking:
            return _continued(rendered, thinking.opening)
        return self._with_opening(rendered, prompt)

    def _render_question(self, stimulus: Stimulus, prompt: Prompt) -> str:
        words = self._as_text(prompt.text)
        media = [media_part(kind) for kind in self.media.kinds(stimulus)]
        # Fixed text between media and question also keeps their tokens from merging.
        lead = ""
        if media and prompt.media_first:
            lead = f"{frame_times(stimulus.frames)}\n" if stimulus.frames else "\n"
        elif not self.question_comes_last(stimulus, prompt):
            words += "\n"
        return self._template.render(
            prompt.system,
            words,
            media,
            lead=lead,
            media_first=prompt.media_first,
            thinks=self.switches_thinking_on(prompt),
        )

    def _with_opening(self, text: str, prompt: Prompt) -> str:
        """The text, and then the start of the reply, up to where the answer goes."""
        if isinstance(prompt, Begun):
            return _continued(text, prompt.opening)
        if opening := REPLY_OPENINGS[prompt.reply]:
            text = _continued(text, opening)
        if ends_in_letter(prompt):
            text += self.gap_before_letter(prompt)
        return text

    def _space_stands_alone(self, label: str) -> bool:
        """Whether the space before a label is its own token, as it often is before a digit."""
        texts = ["Answer: ", f"Answer: {label}"]
        before, whole = self.tokenizer(texts, add_special_tokens=False)["input_ids"]
        return bool(whole[: len(before)] == before)

    def check_template(self, inputs: Sequence[str]) -> None:
        """Refuse inputs that the chat template would skip, as some do with unknown media."""
        for name in ("video", "audio"):
            if name in inputs and self._template.drops(self.media.kind_of(name)):
                raise InputError(
                    f"This model's chat template drops {name}. Leave it out of --inputs."
                )


def ends_in_letter(prompt: Prompt) -> bool:
    """Whether the answer is one token, a letter or a digit, and is read from its probabilities."""
    is_one_token = prompt.scale is None or prompt.scale.has_single_digits
    return prompt.reply in ("letter", "reasoned") and is_one_token


def common_length(*sequences: Sequence[int]) -> int:
    """How many leading tokens all the sequences share."""
    for length, tokens in enumerate(zip(*sequences, strict=False)):
        if len(set(tokens)) > 1:
            return length
    return min(map(len, sequences))


def is_per_token(value: object, inputs: Inputs) -> bool:
    """Whether this value of `inputs` is a tensor with an entry for each token."""
    return isinstance(value, torch.Tensor) and value.shape[:2] == inputs["input_ids"].shape


def _continued(text: str, words: str) -> str:
    """The text and then the words, with a space between if there is none."""
    return text + words if text[-1].isspace() else f"{text} {words}"


def _broken_up(match: re.Match[str]) -> str:
    """The token with an invisible mark inside, so that the tokenizer no longer knows it."""
    token = match[0]
    return token[0] + ZERO_WIDTH_SPACE + token[1:]


def _with_other_text(
    processed: Inputs, old_ids: list[int], new_ids: list[int], *, at_end: bool
) -> Inputs | None:
    """Swap one question's tokens for another's, leaving the expanded media as they are.

    The id lists have the media as placeholders. Gives `None` if the swap would touch the media.
    """

    def text_last(tensor: torch.Tensor) -> torch.Tensor:
        """A question before the media is swapped back to front. Doing this twice undoes it."""
        return tensor if at_end else tensor.flip(1)

    if not at_end:
        old_ids, new_ids = old_ids[::-1], new_ids[::-1]
    shared = common_length(old_ids, new_ids)
    old_tail, new_tail = old_ids[shared:], new_ids[shared:]
    expanded = text_last(processed["input_ids"])[0].tolist()
    kept = len(expanded) - len(old_tail)
    if expanded[kept:] != old_tail:
        return None
    swapped = dict(processed)
    for name, value in processed.items():
        if is_per_token(value, processed):
            head = text_last(value)[:, :kept]  # 1, token, ...
            tail = _for_text_tokens(name, value, new_tail)
            swapped[name] = text_last(torch.cat([head, tail], dim=1))
    return swapped


def _for_text_tokens(name: str, like: torch.Tensor, ids: list[int]) -> torch.Tensor:
    """What a per-token input holds for plain text: its ids, ones to attend to it, or zeros."""
    if name == "input_ids":
        return like.new_tensor([ids])
    return like.new_full((1, len(ids), *like.shape[2:]), 1 if name == "attention_mask" else 0)
