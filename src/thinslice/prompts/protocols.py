"""A protocol fixes a prompt's wording, its order and the decoding settings."""

import functools
import string
import zlib
from dataclasses import dataclass, replace
from typing import Literal

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from thinslice.core.errors import InputError
from thinslice.core.records import Frames, Prompt, Wording

# What a clip's questions have in common comes first, so that it is computed once.
FAST = """\
{% if transcript %}
Transcript:
{{ transcript }}

{% elif transcript is not none %}
Nothing is said in this clip.

{% endif %}
{% if prefix %}
{{ prefix }}
{% endif %}
Question: {{ question }}
{% if options %}
{{ options }}
Answer with the letter of the best option.
{% else %}
Answer in a few sentences.
{% endif %}
"""

_JINJA = ImmutableSandboxedEnvironment(
    trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Protocol:
    name: str
    template: str
    system: str | None
    media_first: bool
    json_reply: bool
    temperature: float
    max_tokens: int
    clock: Literal["card", "paper"]
    max_size: int | None
    seed: int = 0

    def prompt(self, wording: Wording, transcript: str | None = None) -> Prompt:
        choices = dict(zip(string.ascii_uppercase, wording.options, strict=False))
        text = _compiled(self.template).render(
            prefix=wording.prefix,
            question=wording.text,
            options="\n".join(f"{letter}. {option.text}" for letter, option in choices.items()),
            transcript=transcript,
        )
        return Prompt(
            question_id=wording.question_id,
            text=text.strip(),
            choices=choices,
            system=self.system,
            media_first=self.media_first,
            reply="json" if self.json_reply else "letter" if choices else "text",
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            # Its own seed makes a sampled reply independent of which questions came before.
            seed=zlib.crc32(f"{self.seed} {wording.question_id}".encode()) >> 1,
        )


PROTOCOLS = {
    "fast": Protocol(
        name="fast",
        template=FAST,
        system=None,
        media_first=True,
        json_reply=False,
        temperature=0.0,
        max_tokens=128,
        clock="card",
        max_size=768,
    ),
}


def load_protocol(name: str, *, max_tokens: int | None = None, seed: int = 0) -> Protocol:
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. Choose {' or '.join(PROTOCOLS)}.")
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"--max-tokens is {max_tokens}; it must be 1 or more.")
    protocol = PROTOCOLS[name]
    return replace(protocol, max_tokens=max_tokens or protocol.max_tokens, seed=seed)


def frame_times(frames: Frames) -> str:
    """The true times, as text: processors round them, average them or leave them out."""
    times = ", ".join(f"{round(second, 2):g}" for second in frames.seconds)
    return f"Frame times in seconds: {times}."


@functools.cache
def _compiled(template: str) -> jinja2.Template:
    return _JINJA.from_string(template)
