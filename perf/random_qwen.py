"""The shapes of Qwen's releases with random weights, made on the device without a download."""

import json
from pathlib import Path
from typing import NamedTuple

import tokenizers
import torch
import transformers as tf

import thinslice
from thinslice.models.hf.chat import Chat
from thinslice.models.hf.hardware import DTYPES
from thinslice.models.hf.network import Network

MARKS = ("image_pad", "video_pad", "vision_start", "vision_end")
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }}: {% for part in turn.content %}"
    "{% if part.type == 'text' %}{{ part.text }}"
    "{% else %}<|vision_start|><|{{ part.type }}_pad|><|vision_end|>{% endif %}"
    "{% endfor %}<end>{% endfor %}assistant:"
)
# In Qwen3.5, one layer in this many has full attention. The others are recurrent.
FULL_ATTENTION_INTERVAL = 4


class Shape(NamedTuple):
    """A release's configuration, as far as it decides the model's work."""

    title: str
    config_class: type
    text: dict
    vision: dict
    ties_embeddings: bool


_ROPE = {"rope_type": "default", "mrope_interleaved": True}
_QWEN3_5 = {
    "vocab_size": 248_320,
    "head_dim": 256,
    "linear_num_key_heads": 16,
    "linear_key_head_dim": 128,
    "linear_value_head_dim": 128,
    "rope_parameters": _ROPE
    | {"rope_theta": 1e7, "mrope_section": [11, 11, 10], "partial_rotary_factor": 0.25},
}
SHAPES = {
    "qwen3-vl-8b": Shape(
        "Qwen3-VL-8B",
        tf.Qwen3VLConfig,
        text={
            "vocab_size": 151_936,
            "num_hidden_layers": 36,
            "hidden_size": 4096,
            "intermediate_size": 12288,
            "num_attention_heads": 32,
            "num_key_value_heads": 8,
            "head_dim": 128,
            "rope_parameters": _ROPE | {"rope_theta": 5e6, "mrope_section": [24, 20, 20]},
        },
        vision={
            "depth": 27,
            "hidden_size": 1152,
            "intermediate_size": 4304,
            "num_heads": 16,
            "deepstack_visual_indexes": [8, 16, 24],
        },
        ties_embeddings=False,
    ),
    "qwen3.5-4b": Shape(
        "Qwen3.5-4B",
        tf.Qwen3_5Config,
        text={
            **_QWEN3_5,
            "num_hidden_layers": 32,
            "hidden_size": 2560,
            "intermediate_size": 9216,
            "num_attention_heads": 16,
            "num_key_value_heads": 4,
            "linear_num_value_heads": 32,
        },
        vision={"depth": 24, "hidden_size": 1024, "intermediate_size": 4096, "num_heads": 16},
        ties_embeddings=True,
    ),
    "qwen3.5-0.8b": Shape(
        "Qwen3.5-0.8B",
        tf.Qwen3_5Config,
        text={
            **_QWEN3_5,
            "num_hidden_layers": 24,
            "hidden_size": 1024,
            "intermediate_size": 3584,
            "num_attention_heads": 8,
            "num_key_value_heads": 2,
            "linear_num_value_heads": 16,
        },
        vision={"depth": 12, "hidden_size": 768, "intermediate_size": 3072, "num_heads": 12},
        ties_embeddings=True,
    ),
}


def tokenizer_for(texts: list[str], size: int | None = None):
    """Learnt from the prompts, so that they take about as many tokens as with the real one.

    Made-up words fill it to `size`, since a run fails a reply that is cut off without any text.
    """
    learnt = tokenizers.ByteLevelBPETokenizer()
    learnt.train_from_iterator([*texts, "A B C D"], min_frequency=1, show_progress=False)
    saved = json.loads(learnt.to_str())
    vocabulary = saved["model"]["vocab"]
    if size is not None:
        special_tokens = len(MARKS) + 1
        for token in range(len(vocabulary), size - special_tokens):
            vocabulary[f"word{token}"] = token
    return tf.PreTrainedTokenizerFast(
        tokenizer_object=tokenizers.Tokenizer.from_str(json.dumps(saved)),
        eos_token="<end>",
        pad_token="<end>",
        extra_special_tokens={f"{m.removesuffix('_pad')}_token": f"<|{m}|>" for m in MARKS},
    )


def _shortened(shape: Shape, layers: int) -> Shape:
    """The shape with this many layers in each tower. A hybrid keeps one of each kind at least."""
    text = shape.text | {"num_hidden_layers": layers}
    vision = shape.vision | {"depth": layers}
    if "deepstack_visual_indexes" in vision:
        vision["deepstack_visual_indexes"] = [0]
    if shape.config_class is tf.Qwen3_5Config and layers < FULL_ATTENTION_INTERVAL:
        kinds = ["linear_attention"] * max(1, layers - 1) + ["full_attention"]
        text |= {"num_hidden_layers": len(kinds), "layer_types": kinds}
    return shape._replace(text=text, vision=vision)


def _narrowed(shape: Shape, vocabulary: int) -> Shape:
    """The shape with tiny widths. Heads keep their size, which positions and kernels depend on."""
    text = shape.text | {"vocab_size": vocabulary, "hidden_size": 64, "intermediate_size": 96}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1}
    if shape.config_class is tf.Qwen3_5Config:
        text |= {"linear_num_key_heads": 1, "linear_num_value_heads": 2}
    vision = shape.vision | {"hidden_size": 32, "intermediate_size": 48, "num_heads": 2}
    return shape._replace(text=text, vision=vision)


def _config(shape: Shape, words):
    names = [mark.removesuffix("_pad") for mark in MARKS]
    ids = {f"{name}_token_id": getattr(words, f"{name}_token_id") for name in names}
    return shape.config_class(
        text_config=shape.text | {"max_position_embeddings": 262_144},
        vision_config=shape.vision | {"out_hidden_size": shape.text["hidden_size"]},
        tie_word_embeddings=shape.ties_embeddings,
        **ids,
    )


def random_qwen(
    folder: Path,
    texts: list[str],
    layers: int | None,
    shape: str = "qwen3-vl-8b",
    *,
    tiny: bool = False,
    **options,
):
    """A local model of a shape in `SHAPES`. `options` are those of `load_model`.

    `layers` cuts both towers short, to try a script on a small machine. `tiny` narrows them too.
    """
    chosen = SHAPES[shape]
    words = tokenizer_for(texts, size=None if tiny else chosen.text["vocab_size"])
    if layers:
        chosen = _shortened(chosen, layers)
    if tiny:
        chosen = _narrowed(chosen, len(words))
    config = _config(chosen, words)
    processor = tf.Qwen3VLProcessor(
        tf.Qwen2VLImageProcessor(patch_size=16),
        words,
        tf.Qwen3VLVideoProcessor(size={"shortest_edge": 4096, "longest_edge": 25_165_824}),
        chat_template=TEMPLATE,
    )
    config.save_pretrained(folder)
    model = thinslice.load_model(f"hf:{folder}", **options)
    torch.manual_seed(0)
    with model.device:
        module = tf.AutoModelForMultimodalLM.from_config(config, dtype=DTYPES[model.dtype])
    model.name = f"{chosen.title}'s shape, {module.num_parameters() / 1e9:.2f}B random weights"
    model.chat = Chat(processor)
    model.network = Network(module, model.chat, "random")
    return model
