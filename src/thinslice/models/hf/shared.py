"""Answer a clip's questions with one pass through the vision encoder and one over the prefix."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import torch

from thinslice.core.records import Prompt, Stimulus
from thinslice.models.hf.branches import Branches, Packed
from thinslice.models.hf.chat import Inputs, common_length, is_per_token
from thinslice.models.hf.network import Network, Reply, Sampler
from thinslice.models.hf.stacked import Stacked

STACKED_BATCH = 16

Item = TypeVar("Item")


def replies(
    network: Network, stimulus: Stimulus, prompts: Sequence[Prompt], kind: type[Branches]
) -> Iterator[Reply]:
    inputs = network.chat.all_inputs(stimulus, prompts)
    for prompt, each in zip(prompts, inputs, strict=True):
        network.check_length(each, prompt)
    encodings = network.encodings.of(inputs[0])
    groups = _sharing_a_prefix(stimulus, prompts)
    generate_apart = len(groups) == len(prompts) > 1 and all(p.reply != "letter" for p in prompts)
    if generate_apart and encodings and kind is Packed:
        for batch in _batches(groups, min(STACKED_BATCH, network.batch_limit)):
            stacked = Stacked(network, [_encoded(inputs[only], encodings) for (only,) in batch])
            own = [prompts[only] for (only,) in batch]
            yield from _generate(network, own, stacked.first_logits, stacked.step)
        return
    for group in groups:
        ids = [inputs[member]["input_ids"][0].tolist() for member in group]
        length = common_length(*(each[:-1] for each in ids))
        prefix = _encoded(_first_tokens(inputs[group[0]], length), encodings)
        output, next_position = network.start(prefix, use_cache=True)
        encodings = encodings or _encodings(network, output)
        branches = kind(network, output.cache, next_position)
        tails = [(prompts[m], each[length:]) for m, each in zip(group, ids, strict=True)]
        for generates in (False, True):
            chosen = [tail for tail in tails if (tail[0].reply != "letter") == generates]
            for some in _batches(chosen, min(kind.batch_size(generates), network.batch_limit)):
                own, logits = [prompt for prompt, _ in some], branches.start([t for _, t in some])
                if generates:
                    yield from _generate(network, own, logits, branches.step)
                else:
                    yield from map(Reply, own, logits)


def _batches(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[first : first + size] for first in range(0, len(items), size))


def _encoded(inputs: Inputs, encodings: dict[str, Any]) -> Inputs:
    """With the encodings in place of the pixels, if there are any yet."""
    if not encodings:
        return inputs
    rest = {name: value for name, value in inputs.items() if not name.startswith("pixel_values")}
    return rest | {"mm_encoder_outputs": dict(encodings)}


def _sharing_a_prefix(stimulus: Stimulus, prompts: Sequence[Prompt]) -> list[list[int]]:
    """Groups of prompts that are the same up to the end of the media."""
    has_media = stimulus.frames is not None or stimulus.sound is not None
    groups: dict[object, list[int]] = {}
    for index, prompt in enumerate(prompts):
        key = (prompt.system,) if prompt.media_first or not has_media else index
        groups.setdefault(key, []).append(index)
    return list(groups.values())


def _first_tokens(inputs: Inputs, length: int) -> Inputs:
    return {k: v[:, :length] if is_per_token(v, inputs) else v for k, v in inputs.items()}


def _encodings(network: Network, output: Any) -> dict[str, Any]:
    """The vision encoder's results, where the model can take them back in place of pixels."""
    if "mm_encoder_outputs" not in network.parameters:
        return {}
    found = {kind: getattr(output, f"{kind}_outputs", None) for kind in ("image", "video")}
    return {kind: encoding for kind, encoding in found.items() if encoding is not None}


def _generate(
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
