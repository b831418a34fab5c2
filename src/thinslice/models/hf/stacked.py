"""Generate for several whole sequences as one batch, where they have no prefix to share."""

from collections.abc import Mapping, Sequence

import torch
from torch.nn.functional import pad

from thinslice.models.hf.chat import Inputs
from thinslice.models.hf.network import Network


class Stacked:
    """Each sequence is read alone. Their caches are then padded on the left and stacked.

    Keys already carry their positions, so padding them moves nothing. It needs full attention.
    """

    def __init__(self, network: Network, sequences: Sequence[Inputs]) -> None:
        self._network, self._rows = network, list(range(len(sequences)))
        caches, logits, positions = [], [], []
        for inputs in sequences:
            output, position = network.start(inputs, use_cache=True)
            caches.append(output.cache)
            logits.append(output.logits[0, -1].float().cpu())
            positions.append(position)
        self.first_logits, self._positions = torch.stack(logits), torch.tensor(positions)
        lengths = torch.tensor([cache.get_seq_length() for cache in caches])
        longest = int(lengths.max())
        self._mask = (torch.arange(longest) >= (longest - lengths)[:, None]).long()
        self._cache = caches[0]
        for layers in zip(*(cache.layers for cache in caches), strict=True):
            for name in ("keys", "values"):  # batch, head, token, channel
                states = (getattr(layer, name) for layer in layers)
                stacked = torch.cat([pad(x, (0, 0, longest - x.shape[2], 0)) for x in states])
                for layer in layers:
                    setattr(layer, name, stacked)  # Frees each sequence's own copy at once.

    def step(self, tokens: Mapping[int, int]) -> torch.Tensor:
        """Add a token to each sequence named, and drop the others. Gives their logits."""
        if list(tokens) != self._rows:
            kept = torch.tensor([self._rows.index(row) for row in tokens])
            self._cache.reorder_cache(kept)
            self._mask, self._positions = self._mask[kept], self._positions[kept]
            self._rows = list(tokens)
        self._mask, positions = pad(self._mask, (0, 1), value=1), self._positions[:, None]
        self._positions = self._positions + 1
        added = torch.tensor(list(tokens.values()))[:, None]
        return self._network.extend(self._cache, added, positions, torch.tensor([0]), self._mask)[
            :, 0
        ]
