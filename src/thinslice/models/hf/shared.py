"""Answer a clip's questions with one pass through the vision encoder and one over the prefix."""

from collections.abc import Iterator, Sequence
from typing import Any

from thinslice.core.records import Prompt, Stimulus
from thinslice.models.hf.branches import Branches
from thinslice.models.hf.chat import Inputs, common_length, is_per_token
from thinslice.models.hf.network import Network, Reply, Sampler


def replies(
    network: Network, stimulus: Stimulus, prompts: Sequence[Prompt], kind: type[Branches]
) -> Iterator[Reply]:
    inputs = network.chat.all_inputs(stimulus, prompts)
    for prompt, each in zip(prompts, inputs, strict=True):
        network.check_length(each, prompt)
    encodings = network.encodings.of(inputs[0])
    for group in _sharing_a_prefix(stimulus, prompts):
        ids = [inputs[member]["input_ids"][0].tolist() for member in group]
        length = common_length(*(each[:-1] for each in ids))
        prefix = _first_tokens(inputs[group[0]], length)
        if encodings:
            prefix = {k: v for k, v in prefix.items() if not k.startswith("pixel_values")}
            prefix["mm_encoder_outputs"] = dict(encodings)
        output, next_position = network.start(prefix, use_cache=True)
        encodings = encodings or _encodings(network, output)
        branches = kind(network, output.cache, next_position)
        tails = [(prompts[m], each[length:]) for m, each in zip(group, ids, strict=True)]
        for generates in (False, True):
            chosen = [tail for tail in tails if (tail[0].reply != "letter") == generates]
            size = kind.batch_size(generates)
            for first in range(0, len(chosen), size):
                yield from _answer(network, branches, chosen[first : first + size])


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


def _answer(
    network: Network, branches: Branches, tails: Sequence[tuple[Prompt, list[int]]]
) -> Iterator[Reply]:
    prompts = [prompt for prompt, _ in tails]
    first_logits = logits = branches.start([tail for _, tail in tails])
    if prompts[0].reply == "letter":
        yield from map(Reply, prompts, logits)
        return
    samplers = [Sampler(prompt) for prompt in prompts]
    active: dict[int, list[int]] = {branch: [] for branch in range(len(prompts))}
    while True:
        for (branch, tokens), row in zip(list(active.items()), logits, strict=True):
            tokens.append(samplers[branch].pick(row))
            if tokens[-1] in network.end_tokens or len(tokens) == prompts[branch].max_tokens:
                yield Reply(prompts[branch], first_logits[branch], tuple(active.pop(branch)))
        if not active:
            return
        logits = branches.step({branch: tokens[-1] for branch, tokens in active.items()})
