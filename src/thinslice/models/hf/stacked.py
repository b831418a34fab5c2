"""Generate for several whole sequences as one batch, where they have no prefix to share."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch.nn.functional import pad
from transformers import DynamicCache, DynamicLayer

from thinslice.core.records import Prompt
from thinslice.models.hf.chat import Inputs
from thinslice.models.hf.decoding import batches, generate
from thinslice.models.hf.network import Network, Reply

STACKED_BATCH = 16
SPARE_TOKENS = 64
REPEATED_TOKENS = 4


def replies(
    network: Network, prompts: Sequence[Prompt], sequences: Sequence[Inputs]
) -> Iterator[Reply]:
    longest = max(each["input_ids"].shape[1] for each in sequences)
    fitting = network.sequences_that_fit(longest + max(p.max_tokens for p in prompts))
    for batch in batches(range(len(prompts)), min(STACKED_BATCH, network.batch_limit, fitting)):
        stacked = Stacked(network, [sequences[member] for member in batch])
        own = [prompts[member] for member in batch]
        yield from generate(network, own, stacked.first_logits, stacked.step)
        del stacked  # Before the next one is allocated.


class Stacked:
    """Each sequence is read alone. Their caches are then padded on the left and stacked.

    Keys already carry their positions, so padding them moves nothing. It needs full attention.
    """

    def __init__(self, network: Network, sequences: Sequence[Inputs]) -> None:
        self._network, self._rows = network, list(range(len(sequences)))
        self._replies: list[list[int]] = [[] for _ in sequences]
        self._guessed: deque[tuple[dict[int, int], torch.Tensor]] = deque()
        lengths = torch.tensor([inputs["input_ids"].shape[1] for inputs in sequences])
        longest = int(lengths.max())
        self._mask = (torch.arange(longest) >= (longest - lengths)[:, None]).long()
        self._cache = DynamicCache(config=network.module.config)
        self._cache.layers = [_RoomyLayer(len(sequences), longest) for _ in self._cache.layers]
        logits, positions = [], []
        for row, inputs in enumerate(sequences):
            output, position = network.start(inputs, use_cache=True)
            for layer, own in zip(self._cache.layers, output.cache.layers, strict=True):
                layer.fill(row, own.keys, own.values)
            logits.append(output.logits[0, -1].float().cpu())
            positions.append(position)
        self.first_logits, self._positions = torch.stack(logits), torch.tensor(positions)

    def step(self, tokens: Mapping[int, int]) -> torch.Tensor:
        """Add a token to each sequence named, and drop the others. Gives their logits.

        Small models fall into loops that run to the token limit. When every reply is repeating
        itself, the next tokens are guessed and read in one pass. A wrong guess is taken back.
        """
        for row, token in tokens.items():
            self._replies[row].append(token)
        if self._guessed and self._guessed[0][0] == tokens:
            return self._guessed.popleft()[1]
        self._take_back(len(self._guessed))
        if list(tokens) != self._rows:
            kept = torch.tensor([self._rows.index(row) for row in tokens])
            self._cache.reorder_cache(kept)
            self._mask, self._positions = self._mask[kept], self._positions[kept]
            self._rows = list(tokens)
        most = min(STACKED_BATCH, self._network.batch_limit) // len(tokens) - 1
        guesses = zip(*(_repetition(self._replies[row], most) for row in tokens), strict=False)
        steps = [list(tokens.values()), *guesses]
        places = torch.arange(len(steps))
        self._mask, positions = pad(self._mask, (0, len(steps)), value=1), self._positions
        self._positions = positions + len(steps)
        logits = self._network.extend(
            self._cache, torch.tensor(steps).T, positions[:, None] + places, places, self._mask
        )
        self._guessed = deque(
            (dict(zip(tokens, steps[n], strict=True)), logits[:, n]) for n in range(1, len(steps))
        )
        return logits[:, 0]

    def _take_back(self, count: int) -> None:
        self._cache.crop(-count)
        self._mask = self._mask[:, : self._mask.shape[1] - count]
        self._positions = self._positions - count


def _repetition(reply: Sequence[int], count: int) -> list[int]:
    """What comes next if the reply goes on as it did when it last ended this way."""
    for period in range(1, len(reply) - REPEATED_TOKENS + 1):
        if reply[-REPEATED_TOKENS - period : -period] == reply[-REPEATED_TOKENS:]:
            return [reply[n % period - period] for n in range(count)]
    return []


class _RoomyLayer(DynamicLayer):  # type: ignore[misc]
    """Writes new tokens into spare room. The usual layer copies all of itself at every step."""

    def __init__(self, rows: int, length: int) -> None:
        super().__init__()
        self._row_count, self._length, self.is_initialized = rows, length, True
        self._stores: list[torch.Tensor] = []  # keys and values: row, head, token, channel

    def fill(self, row: int, *states: torch.Tensor) -> None:
        self._stores = self._stores or [
            x.new_zeros(self._row_count, x.shape[1], self._length + SPARE_TOKENS, x.shape[3])
            for x in states
        ]
        for store, own in zip(self._stores, states, strict=True):
            store[row, :, self._length - own.shape[2] : self._length] = own[0]

    def update(self, keys: torch.Tensor, values: torch.Tensor, *_: Any, **__: Any) -> Any:
        first, self._length = self._length, self._length + keys.shape[2]
        if (short := self._length - self._stores[0].shape[2]) > 0:
            self._stores = [pad(store, (0, 0, 0, short + SPARE_TOKENS)) for store in self._stores]
        for store, new in zip(self._stores, (keys, values), strict=True):
            store[:, :, first : self._length] = new
        return tuple(store[:, :, : self._length] for store in self._stores)

    def crop(self, change: int) -> None:
        self._length += change

    def get_seq_length(self) -> int:
        return self._length

    def reorder_cache(self, kept: torch.Tensor) -> None:
        self._stores = [store[kept.to(store.device)] for store in self._stores]
