"""Run Qwen3.5's recurrent layers on the fast path: quickly, and along the branches of a tree."""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn import functional
from transformers.activations import ACT2FN
from transformers.cache_utils import LinearAttentionLayer

from thinslice.models.hf import delta_rule, gpu_kernels
from thinslice.models.hf.delta_rule import Tokens

# The classes whose `forward` is the one that `_output` and `_recur` follow.
KNOWN_LAYERS = {"Qwen3_5GatedDeltaNet", "Qwen3_5MoeGatedDeltaNet"}
# Where `delta_rule` does the arithmetic. Elsewhere transformers does, with any kernels installed.
OWN_ARITHMETIC = {"cpu"}


class _Projected(NamedTuple):
    """A layer's input as the recurrence takes it. All are (row, token, channel or head)."""

    mixed: torch.Tensor
    """Queries, keys and values side by side, before the convolution."""
    decay: torch.Tensor
    strength: torch.Tensor


_FoundAndState = tuple[torch.Tensor, torch.Tensor]
Recurrence = Callable[[Any, _Projected, Any], torch.Tensor]
"""From a layer, its input and the cache, what each token finds: (row, token, head, channel)."""


class RecurrentLayers:
    """A model's recurrent layers of a known kind, if it has any.

    Inside one of its contexts, they read tokens in that way. Outside, as on the plain path, they
    are transformers' own.
    """

    def __init__(self, module: Any) -> None:
        self.by_index = {
            part.layer_idx: part for part in module.modules() if type(part).__name__ in KNOWN_LAYERS
        }
        """The layers, by their place in the model and in its cache."""
        if self.by_index:
            gpu_kernels.warn_if_missing(module.device.type)

    def state_bytes(self) -> int:
        """What these layers hold for one sequence, however long it is."""
        total = 0
        for layer in self.by_index.values():
            total += layer.value_dim * layer.head_k_dim * torch.float32.itemsize
            total += layer.conv1d.weight.numel() * layer.conv1d.weight.element_size()
        return total

    def in_rows(self) -> contextlib.AbstractContextManager[None]:
        """A context in which each row of a batch continues that row of the cache, as usual."""
        return self._reading(_along_rows)

    def in_leaves(self) -> contextlib.AbstractContextManager[None]:
        """A context in which each token of one sequence continues its own row of the cache."""
        return self._reading(_along_leaves)

    def in_tree(
        self, prefix: Sequence[Any], paths: Sequence[Sequence[int]], *, keeps_states: bool
    ) -> contextlib.AbstractContextManager[None]:
        """A context in which one sequence is a tree that grows from the `prefix` cache layers.

        A path lists a branch's places in the sequence. With `keeps_states`, the cache is left with
        a row for each branch.
        """
        if not self.by_index:
            return contextlib.nullcontext()
        taps = max(layer.conv_kernel_size for layer in self.by_index.values())
        return self._reading(_Tree(prefix, paths, taps, keeps_states).read)

    @contextlib.contextmanager
    def _reading(self, recurrence: Recurrence) -> Iterator[None]:
        usual = {layer: layer.forward for layer in self.by_index.values()}
        try:
            for layer in usual:
                layer.forward = functools.partial(_output, layer, recurrence)
            yield
        finally:
            for layer, forward in usual.items():
                layer.forward = forward


def _output(
    layer: Any, recurrence: Recurrence, hidden_states: torch.Tensor, cache: Any, **_: Any
) -> Any:
    """What the layer gives. Only the recurrence needs to know how the tokens are related."""
    rate = functional.softplus(layer.in_proj_a(hidden_states).float() + layer.dt_bias)
    projected = _Projected(
        mixed=layer.in_proj_qkv(hidden_states),
        decay=-layer.A_log.float().exp() * rate,
        strength=layer.in_proj_b(hidden_states).sigmoid(),
    )
    found = recurrence(layer, projected, cache).reshape(-1, layer.head_v_dim)
    gated = layer.norm(found, layer.in_proj_z(hidden_states).reshape(found.shape))
    return layer.out_proj(gated.view(*hidden_states.shape[:2], -1))


def _along_rows(layer: Any, projected: _Projected, cache: Any) -> torch.Tensor:
    return _recur(layer, projected, cache, cache.get_recurrent_state(layer.layer_idx))


def _along_leaves(layer: Any, projected: _Projected, cache: Any) -> torch.Tensor:
    as_rows = _Projected(*(part.transpose(0, 1) for part in projected))
    return _along_rows(layer, as_rows, cache).transpose(0, 1)


class _Tree:
    """Lays a tree out as a row for each branch, just for the recurrence, which is the cheap part.

    A row is padding, the prefix's last tokens, which the convolution looks back on, and the
    branch. Only the branch changes the state.
    """

    def __init__(
        self, prefix: Sequence[Any], paths: Sequence[Sequence[int]], taps: int, keeps_states: bool
    ) -> None:
        self._prefix = prefix
        self._keeps_states = keeps_states
        self._taps = taps
        width = taps + max(map(len, paths))
        # Indices into the prefix's last tokens followed by the nodes.
        rows = [[*range(taps), *(taps + node for node in path)] for path in paths]
        self._sources = torch.tensor([[0] * (width - len(row)) + row for row in rows])
        # A node that several branches share is in several rows, with the same result in each.
        all_sources = self._sources.flatten().tolist()
        place_of_source = {source: place for place, source in enumerate(all_sources)}
        node_sources = range(taps, len(place_of_source))
        self._places = torch.tensor([place_of_source[source] for source in node_sources])

    def read(self, layer: Any, projected: _Projected, cache: Any) -> torch.Tensor:
        """The recurrence for the tree's nodes."""
        device = projected.mixed.device
        self._sources, self._places = self._sources.to(device), self._places.to(device)
        prefix = self._prefix[layer.layer_idx]
        before_nodes = (0, 0, self._taps, 0)
        rows = _Projected(
            mixed=torch.cat([prefix.conv_states[0][0].T, projected.mixed[0]])[self._sources],
            decay=functional.pad(projected.decay[0], before_nodes)[self._sources],
            strength=functional.pad(projected.strength[0], before_nodes)[self._sources],
        )
        state = prefix.recurrent_states[0].repeat(len(self._sources), 1, 1, 1)
        cache.layers[layer.layer_idx] = LinearAttentionLayer()
        found = _recur(layer, rows, cache if self._keeps_states else None, state)
        return found.flatten(0, 1)[self._places][None]


def _recur(
    layer: Any, projected: _Projected, cache: Any, state: torch.Tensor | None
) -> torch.Tensor:
    """Run the recurrence from `state`, which may be overwritten. A cache gets the new states."""
    convolution, rule = _their_convolution, _their_rule
    if projected.mixed.device.type in OWN_ARITHMETIC:
        convolution, rule = _own_convolution, _own_rule
    mixed = convolution(layer, projected.mixed, cache)
    query, key, value = mixed.split([layer.key_dim, layer.key_dim, layer.value_dim], dim=-1)
    tokens = Tokens(
        query.unflatten(-1, (-1, layer.head_k_dim)),
        key.unflatten(-1, (-1, layer.head_k_dim)),
        value.unflatten(-1, (-1, layer.head_v_dim)),
        projected.decay,
        projected.strength,
    )
    found, state = rule(layer, tokens, state)
    if cache is not None:
        cache.update_recurrent_state(state, layer.layer_idx)
    return found


def _own_convolution(layer: Any, mixed: torch.Tensor, cache: Any) -> Any:
    count = mixed.shape[1]
    if cache is not None:  # It puts the tokens that it holds before the new ones.
        taps = layer.conv_kernel_size
        mixed = cache.update_conv_state(mixed.mT, layer.layer_idx, conv_kernel_size=taps).mT
    return ACT2FN[layer.activation](delta_rule.convolve(mixed, layer.conv1d.weight, count))


def _own_rule(layer: Any, tokens: Tokens, state: torch.Tensor | None) -> _FoundAndState:
    if state is None:
        shape = len(tokens.key), layer.num_v_heads, layer.head_k_dim, layer.head_v_dim
        state = tokens.key.new_zeros(shape, dtype=torch.float32)
    return delta_rule.read(tokens, state), state


def _their_convolution(layer: Any, mixed: torch.Tensor, cache: Any) -> Any:
    convolve = sys.modules[type(layer).__module__].causal_conv1d_forward
    return convolve(layer.conv1d, mixed.mT, cache, layer.layer_idx, layer.activation).mT


def _their_rule(layer: Any, tokens: Tokens, state: torch.Tensor | None) -> _FoundAndState:
    """Despite their names, these functions call flash-linear-attention if it is installed."""
    source = sys.modules[type(layer).__module__]
    rule = source.torch_chunk_gated_delta_rule
    if state is not None and tokens.key.shape[1] == 1:
        rule = source.torch_recurrent_gated_delta_rule
    found, new_state = rule(
        tokens.query,
        tokens.key,
        tokens.value,
        g=tokens.decay,
        beta=tokens.strength,
        initial_state=state,
        output_final_state=True,
        use_qk_l2norm_in_kernel=True,
    )
    return found, new_state
