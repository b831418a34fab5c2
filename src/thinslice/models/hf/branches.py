"""Continue one computed prefix along several questions at once."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from thinslice.models.hf.network import MAX_BATCH, Network


class Branches(ABC):
    """Each branch sees the prefix and its own tokens, exactly as if it were alone."""

    def __init__(self, network: Network, cache: Any, next_position: int) -> None:
        self._network, self._prefix, self._next_position = network, cache, next_position

    @staticmethod
    @abstractmethod
    def batch_size(generates: bool) -> int:
        """How many branches to start together."""

    @abstractmethod
    def start(self, tails: Sequence[Sequence[int]]) -> torch.Tensor:
        """Drop earlier branches and begin these. Gives each one's next-token logits."""

    @abstractmethod
    def step(self, tokens: Mapping[int, int]) -> torch.Tensor:
        """Add a token to each branch named. Gives their logits, in the same order."""


class Packed(Branches):
    """All branches in one sequence, as a tree in which a token attends only to its ancestors.

    The prefix is never copied, and text that some questions share is computed once too.
    It needs full attention in every layer.
    """

    def __init__(self, network: Network, cache: Any, next_position: int) -> None:
        super().__init__(network, cache, next_position)
        self._prefix_length: int = cache.get_seq_length()
        self._paths: list[list[int]] = []
        self._nodes = 0

    @staticmethod
    def batch_size(generates: bool) -> int:
        return MAX_BATCH

    def start(self, tails: Sequence[Sequence[int]]) -> torch.Tensor:
        self._prefix.crop(-self._nodes)
        nodes: dict[tuple[int, int], int] = {}  # (parent, token) to place in the sequence
        self._paths = []
        for tail in tails:
            path = [-1]
            for token in tail:
                path.append(nodes.setdefault((path[-1], token), len(nodes)))
            self._paths.append(path[1:])
        self._nodes = len(nodes)
        sees = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for places in map(torch.tensor, self._paths):
            sees[places[:, None], places] = places[:, None] >= places
        return self._extend([token for _, token in nodes], sees, [p[-1] for p in self._paths])

    def step(self, tokens: Mapping[int, int]) -> torch.Tensor:
        sees = torch.zeros(len(tokens), self._nodes + len(tokens), dtype=torch.bool)
        for row, branch in enumerate(tokens):
            self._paths[branch].append(self._nodes + row)
            sees[row, self._paths[branch]] = True
        self._nodes += len(tokens)
        return self._extend(list(tokens.values()), sees, list(range(len(tokens))))

    def _extend(self, tokens: list[int], sees: torch.Tensor, keep: list[int]) -> torch.Tensor:
        dtype = self._network.module.dtype
        mask = torch.zeros(1, 1, len(tokens), self._prefix_length + self._nodes, dtype=dtype)
        mask[0, 0, :, self._prefix_length :].masked_fill_(~sees, torch.finfo(dtype).min)
        positions = self._next_position + sees.sum(1) - 1
        return self._network.extend(
            self._prefix, torch.tensor([tokens]), positions[None], torch.tensor(keep), mask
        )[0]


class Forked(Branches):
    """Each branch on its own copy of the prefix, for sliding windows and recurrent layers."""

    @staticmethod
    def batch_size(generates: bool) -> int:
        # Padding after a question is harmless until something is generated after the padding.
        return 1 if generates else 8

    def start(self, tails: Sequence[Sequence[int]]) -> torch.Tensor:
        self._cache = copy.deepcopy(self._prefix)
        self._cache.reorder_cache(torch.zeros(len(tails), dtype=torch.long))
        longest = max(map(len, tails))
        tokens = torch.tensor([[*tail, *[tail[-1]] * (longest - len(tail))] for tail in tails])
        self._position = self._next_position + longest
        positions = torch.arange(self._next_position, self._position).expand(len(tails), -1)
        ends = torch.tensor([len(tail) - 1 for tail in tails])
        logits = self._network.extend(self._cache, tokens, positions, ends)
        return logits[range(len(tails)), range(len(tails))]

    def step(self, tokens: Mapping[int, int]) -> torch.Tensor:
        position = torch.tensor([[self._position]])
        self._position += 1
        return self._network.extend(
            self._cache, torch.tensor([[tokens[0]]]), position, torch.tensor([0])
        )[0]
