"""One module per back end, chosen by a SPEC such as `hf:REPO`."""

from collections.abc import Callable
from typing import Any

from thinslice.core.errors import InputError, require_extra
from thinslice.core.records import Model
from thinslice.models.backend import Backend, as_backend
from thinslice.models.baseline import RandomModel
from thinslice.models.options import ModelOptions

__all__ = ["Backend", "ModelOptions", "load_model", "resolve_model"]


def _local(name: str, options: ModelOptions) -> Backend:
    require_extra("local", "A local model", "torch", "torchvision", "transformers", "accelerate")
    from thinslice.models.hf.model import LocalModel

    return LocalModel(name, options)


def _openai(name: str, options: ModelOptions) -> Backend:
    require_extra("hosted", "The openai: back end", "openai")
    from thinslice.models.hosted.openai import OpenAIModel

    return OpenAIModel(name, options)


def _anthropic(name: str, options: ModelOptions) -> Backend:
    require_extra("hosted", "The anthropic: back end", "anthropic")
    from thinslice.models.hosted.anthropic import AnthropicModel

    return AnthropicModel(name, options)


def _gemini(name: str, options: ModelOptions) -> Backend:
    require_extra("hosted", "The gemini: back end", "google.genai")
    from thinslice.models.hosted.gemini import GeminiModel

    return GeminiModel(name, options)


def _baseline(name: str, options: ModelOptions) -> Backend:
    if name != "random":
        raise InputError(f"There is no baseline {name!r}. Use baseline:random.")
    return RandomModel()


_BACKENDS: dict[str, Callable[[str, ModelOptions], Backend]] = {
    "hf": _local,
    "openai": _openai,
    "anthropic": _anthropic,
    "gemini": _gemini,
    "baseline": _baseline,
}


def load_model(spec: str = "hf:default", **options: Any) -> Backend:
    """The model that a SPEC names. `options` are the fields of `ModelOptions`."""
    kind, _, name = spec.partition(":")
    if kind not in _BACKENDS or not name:
        raise InputError(
            f"{spec!r} is not a model. Start it with {', '.join(f'{k}:' for k in _BACKENDS)}, "
            "as in hf:HuggingFaceTB/SmolVLM2-500M-Video-Instruct."
        )
    if options.get("base_url") and kind in ("hf", "baseline"):
        raise InputError(f"--base-url is for a served model. Use --model openai:{name}")
    if options.get("adapter") and kind != "hf":
        raise InputError(f"--adapter is for a local model, and not {spec}. Leave --model out.")
    return _BACKENDS[kind](name, ModelOptions(**options))


def resolve_model(model: Model | str) -> Backend:
    return load_model(model) if isinstance(model, str) else as_backend(model)
