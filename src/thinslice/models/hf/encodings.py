"""Keep what the vision encoder made of some pixels, so that no later run encodes them again."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable
from typing import Any

import torch
import transformers
from transformers.utils import ModelOutput

from thinslice.core.caches import shrink
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.files import cache_folder, replacing
from thinslice.models.hf.chat import Inputs
from thinslice.models.hf.kernels import quick_kernels

CACHE, LIMIT_VARIABLE, DEFAULT_GIGABYTES = "encodings", "THINSLICE_ENCODINGS_GB", "10"
SLACK = 0.02
# The parts of the encoder's output that the language model reads, where that is known.
USED_FIELDS = {
    "smolvlm": ("pooler_output",),
    "qwen3_vl": ("pooler_output", "deepstack_features"),
    "qwen3_5": ("pooler_output",),
}
QWEN_INPUTS = {"image": "pixel_values", "video": "pixel_values_videos"}


def encoded(inputs: Inputs, encodings: dict[str, Any]) -> Inputs:
    """With the encodings in place of the pixels, if there are any yet."""
    if not encodings:
        return inputs
    rest = {name: value for name, value in inputs.items() if not name.startswith("pixel_values")}
    return rest | {"mm_encoder_outputs": dict(encodings)}


class Encodings:
    def __init__(self, module: Any, revision: str) -> None:
        """`revision` names the weights, and anything done to them since loading."""
        self._module = module
        self._fields = USED_FIELDS.get(module.config.model_type, ())
        self._identity = (
            f"{revision} {module.dtype} {module.device.type} {transformers.__version__}"
        )
        self._unlisted = float("inf")
        try:
            self._limit = float(os.environ.get(LIMIT_VARIABLE, DEFAULT_GIGABYTES)) * 1e9
        except ValueError:
            raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes, or 0.") from None

    def of(self, inputs: Inputs) -> dict[str, Any]:
        """The model's `mm_encoder_outputs` for these inputs; empty for another architecture."""
        if not self._fields:
            return {}
        if self._module.config.model_type == "smolvlm":
            return {"image": self._frame_by_frame(inputs)} if "pixel_values" in inputs else {}
        return {
            kind: self._cached(
                getattr(self._module, f"get_{kind}_features"),
                inputs[name],
                inputs[f"{kind}_grid_thw"],
            )
            for kind, name in QWEN_INPUTS.items()
            if name in inputs
        }

    def _frame_by_frame(self, inputs: Inputs) -> Any:
        """SmolVLM sees each frame alone, so an encoding serves any order or choice of frames."""
        pixels, masks = (
            inputs[name].split(1, 1) for name in ("pixel_values", "pixel_attention_mask")
        )
        encode = self._module.get_image_features
        frames = [self._cached(encode, *frame) for frame in zip(pixels, masks, strict=True)]
        return ModelOutput({"pooler_output": [frame.pooler_output[0] for frame in frames]})

    def _cached(self, encode: Callable[..., Any], *tensors: torch.Tensor) -> Any:
        """Keyed by the pixels as the encoder gets them, so preprocessing is part of the key."""
        key = hashlib.sha256(f"{self._identity} {[tensor.shape for tensor in tensors]}".encode())
        for tensor in tensors:
            key.update(tensor.contiguous().numpy().data)
        path, device = cache_folder(CACHE) / key.hexdigest(), self._module.device
        if self._limit > 0:
            with contextlib.suppress(OSError, RuntimeError, EOFError, pickle.UnpicklingError):
                found = torch.load(path, map_location=device, weights_only=True)
                path.touch()
                return ModelOutput(found)
        with quick_kernels(self._module):
            output = encode(*(tensor.to(device) for tensor in tensors), return_dict=True)
        fields = {name: getattr(output, name) for name in self._fields}
        if self._limit > 0:
            try:
                with replacing(path) as scratch:
                    torch.save(fields, scratch)
                self._count(path.stat().st_size)
            except (OSError, RuntimeError):
                log.warning(f"{path.parent} cannot be written, so encodings are not kept.")
                self._limit = 0
        return ModelOutput(fields)

    def _count(self, added: int) -> None:
        """The folder is listed only now and then. Other processes may be filling it too."""
        self._unlisted += added
        if self._unlisted > SLACK * self._limit:
            shrink(CACHE, (1 - SLACK) * self._limit)
            self._unlisted = 0
