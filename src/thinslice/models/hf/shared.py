"""Answer a clip's questions with one pass through the vision encoder and one over the prefix."""

from collections.abc import Iterator, Sequence
from typing import Any

from thinslice.core.records import Prompt, Stimulus
from thinslice.models.hf import stacked
from thinslice.models.hf.branches import Branches, Packed
from thinslice.models.hf.chat import Inputs, common_length, is_per_token
from thinslice.models.hf.decoding import batches, generate
from thinslice.models.hf.encodings import encoded
from thinslice.models.hf.network import Network, Reply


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
        yield from stacked.replies(network, prompts, [encoded(each, encodings) for each in inputs])
        return
    for group in groups:
        ids = [inputs[member]["input_ids"][0].tolist() for member in group]
        length = common_length(*(each[:-1] for each in ids))
        prefix = encoded(_first_tokens(inputs[group[0]], length), encodings)
        output, next_position = network.start(prefix, use_cache=True)
        encodings = encodings or encodings_in(network, output)
        branches = kind(network, output.cache, next_position)
        tails = [(prompts[m], each[length:]) for m, each in zip(group, ids, strict=True)]
        for generates in (False, True):
            chosen = [tail for tail in tails if (tail[0].reply != "letter") == generates]
            size = min(kind.batch_size(generates), network.batch_limit)
            if kind is not Packed:  # Each branch then holds its own copy of the prefix.
                size = min(size, network.sequences_that_fit(max(map(len, ids))))
            for some in batches(chosen, size):
                own, logits = [prompt for prompt, _ in some], branches.start([t for _, t in some])
                if generates:
                    yield from generate(network, own, logits, branches.step)
                else:
                    yield from map(Reply, own, logits)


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


def encodings_in(network: Network, output: Any) -> dict[str, Any]:
    """The vision encoder's results, where the model can take them back in place of pixels."""
    if "mm_encoder_outputs" not in network.parameters:
        return {}
    found = {kind: getattr(output, f"{kind}_outputs", None) for kind in ("image", "video")}
    return {kind: encoding for kind, encoding in found.items() if encoding is not None}
