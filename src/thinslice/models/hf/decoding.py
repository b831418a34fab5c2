"""Pick tokens for a batch of replies until each one ends."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TypeVar

import torch

from thinslice.core.records import Prompt
from thinslice.models.hf.network import Network, Reply, Sampler

Item = TypeVar("Item")


def batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def generate(
    network: Network,
    prompts: Sequence[Prompt],
    first_logits: torch.Tensor,
    step: Callable[[Mapping[int, int]], torch.Tensor],
) -> Iterator[Reply]:
    logits = first_logits
    samplers = [Sampler(prompt) for prompt in prompts]
    active: dict[int, list[int]] = {branch: [] for branch in range(len(prompts))}
    while True:
        for (branch, tokens), row in zip(list(active.items()), logits, strict=True):
            tokens.append(samplers[branch].pick(row))
            if tokens[-1] in network.end_tokens or len(tokens) == prompts[branch].max_tokens:
                yield Reply(prompts[branch], first_logits[branch], tuple(active.pop(branch)))
        if not active:
            return
        logits = step({branch: tokens[-1] for branch, tokens in active.items()})
