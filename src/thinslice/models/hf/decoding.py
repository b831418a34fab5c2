"""Pick tokens for a batch of replies until each one ends."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import torch

from thinslice.core.records import Prompt
from thinslice.models.hf import reasoning
from thinslice.models.hf.chat import Inputs, ends_in_letter
from thinslice.models.hf.network import Network, Reply, Sampler
from thinslice.models.hf.thinking import Thinking

Item = TypeVar("Item")

# Enough to hold the words that announce an answer, even at a token for each letter.
RECENT_TOKENS = 48


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    """The items in order, `size` at a time. The last batch may be shorter."""
    return (items[first : first + size] for first in range(0, len(items), size))


class Draft:
    """One reply as it is written, token by token, on the fast path or the plain one.

    A model that thinks or reasons goes through three stages: its thoughts, the opening of the
    reply, which is written for it, and the reply. Any other starts at the last, with the opening
    in its prompt.
    """

    def __init__(self, network: Network, prompt: Prompt, inputs: Inputs) -> None:
        """Refuses a prompt that, with its longest reply, is more than the model holds."""
        self._network = network
        self._prompt = prompt
        self._sampler = Sampler(prompt)
        self._thinking = network.chat.thinking_before(prompt)
        self._is_thinking = self._thinking is not None
        self._unread: deque[int] = deque()
        self._thoughts: list[int] = []
        self._opening: deque[int] = deque()
        self._first_logits: torch.Tensor | None = None
        self._tokens: list[int] = []
        self.most_tokens = 0 if ends_in_letter(prompt) else prompt.max_tokens
        """The most tokens that it can add to the prompt."""
        self.reply: Reply | None = None
        """The reply, once it is finished."""

        prompt_tokens = inputs["input_ids"].shape[1]
        self._most_thoughts = 0
        if self._thinking:
            self.most_tokens += len(self._opening_tokens(self._thinking.closing))
            self._most_thoughts = self._thinking.max_tokens
        if self._thinking and self._thinking.is_block:
            # Only a block may get less than its budget: if cut off, it fails and is not scored.
            room = network.room_left(prompt, prompt_tokens + self.most_tokens)
            self._most_thoughts = int(min(self._most_thoughts, room))
        self.most_tokens += self._most_thoughts
        network.room_left(prompt, prompt_tokens + self.most_tokens)

    def read_first(self, tokens: Sequence[int]) -> None:
        """Have `next_token` first give these: the end of the prompt, which is not yet read."""
        self._unread.extend(tokens)

    def next_token(self, logits: torch.Tensor) -> int | None:
        """The token to add, given the logits after the last one; `None` once `reply` is set."""
        if self._unread:
            return self._unread.popleft()
        if self._thinking and self._is_thinking:
            return self._think(self._thinking, logits)
        if self._opening:
            return self._opening.popleft()
        return self._answer(logits)

    def _think(self, thinking: Thinking, logits: torch.Tensor) -> int | None:
        token = self._sampler.pick(logits)
        if token in self._network.end_tokens:  # It is done, and has left the block open.
            self._open_reply(closing=thinking.closing)
            return self._opening.popleft()
        if not thinking.is_block:
            return self._reason(token, logits)
        self._thoughts.append(token)
        if self._has_written(thinking.closing_tag):
            self._open_reply(closing="")
            return token
        return self._unless_cut_off(token, logits)

    def _reason(self, token: int, logits: torch.Tensor) -> int | None:
        """Add a token of open reasoning, but stop short of the model's own letter.

        After that letter, the probabilities would be those of repeating it.
        """
        chat = self._network.chat
        written = chat.tokenizer.decode(self._thoughts[-RECENT_TOKENS:])
        piece = chat.tokenizer.decode([token])
        if piece.strip() in self._prompt.choices and reasoning.is_concluding(written):
            self._is_thinking = False
            return self._answer(logits)
        ending = reasoning.label_ending(written, piece)
        if ending is None:
            self._thoughts.append(token)
            return self._unless_cut_off(token, logits)
        label_tokens = [token] if ending == piece else self._encoded(ending)
        self._thoughts += label_tokens
        self._is_thinking = False
        self._opening.extend([*label_tokens, *self._encoded(chat.gap_before_letter(self._prompt))])
        return self._opening.popleft()

    def _unless_cut_off(self, token: int, logits: torch.Tensor) -> int | None:
        """The newest thought's token; or `None`, with the reply set, if it was the last allowed."""
        if len(self._thoughts) < self._most_thoughts:
            return token
        thoughts = tuple(self._thoughts)
        self.reply = Reply(self._prompt, logits, thoughts=thoughts, is_cut_off_thinking=True)
        return None

    def _has_written(self, tag: str) -> bool:
        """Whether the last thoughts spell the tag, which may take a token for each byte."""
        return tag in self._network.chat.tokenizer.decode(self._thoughts[-len(tag.encode()) :])

    def _open_reply(self, closing: str) -> None:
        self._is_thinking = False
        self._opening.extend(self._opening_tokens(closing))

    def _opening_tokens(self, closing: str) -> list[int]:
        return self._encoded(closing + self._network.chat.opening_after_thinking(self._prompt))

    def _encoded(self, text: str) -> list[int]:
        return list(self._network.chat.tokenizer.encode(text, add_special_tokens=False))

    def _answer(self, logits: torch.Tensor) -> int | None:
        if self._first_logits is None:
            self._first_logits = logits
        if not ends_in_letter(self._prompt):
            token = self._sampler.pick(logits)
            self._tokens.append(token)
            has_room = len(self._tokens) < self._prompt.max_tokens
            if has_room and token not in self._network.end_tokens:
                return token
        thoughts = tuple(self._thoughts) if self._thinking else None
        self.reply = Reply(self._prompt, self._first_logits, tuple(self._tokens), thoughts)
        return None


def generate(
    drafts: Sequence[Draft],
    first_logits: torch.Tensor,
    step: Callable[[Mapping[int, int]], torch.Tensor],
) -> Iterator[Reply]:
    """Give each draft's reply as soon as it is finished.

    `first_logits` is (draft, vocabulary). `step` takes the newest token of each unfinished
    reply, by its draft's index, and gives their next logits in that order.
    """
    unfinished, logits = list(range(len(drafts))), first_logits
    while True:
        newest = {}
        for index, row in zip(unfinished, logits, strict=True):
            draft = drafts[index]
            token = draft.next_token(row)
            if token is not None:
                newest[index] = token
            elif draft.reply:
                yield draft.reply
        if not newest:
            return
        unfinished, logits = list(newest), step(newest)
