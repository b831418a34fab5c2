"""A protocol fixes a prompt's wording, its order and the decoding settings."""

import traceback
import zlib
from dataclasses import dataclass, replace
from typing import Literal

import jinja2

from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.records import Frames, Prompt, ReplyForm, Wording
from thinslice.models.prompts.keyframe import EXAMPLE_SECONDS
from thinslice.models.prompts.options import listed_options
from thinslice.models.prompts.reasoning import REASON_FIRST, REASON_THEN_RATE, asks_for_reasoning
from thinslice.models.prompts.sandbox import LimitError, render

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

# The official prompt's parts, in its order and in our words.
PAPER = """\
{% if prefix %}
{{ prefix }}
Question: {{ question }}
{% else %}
{{ question }}
{% endif %}
{% if transcript %}

[What is said in the clip: "{{ transcript }}"]
{% endif %}
{% if options %}

{{ options }}

Give only the letter of the option that you choose.
{% endif %}

Reply in JSON, with your answer and then one line of reasoning:
{"answer": "...", "reasoning": "..."}
"""

NUMBER_ONLY = "Answer with only the number."
# A run records its template, so these two stay as they are, and a rating gets a copy of each.
FOR_RATINGS = {
    FAST: FAST.replace("Answer with the letter of the best option.", NUMBER_ONLY),
    PAPER: PAPER.replace("the letter of the option that", "the number that"),
}

MARKS = {part: f"<{part}>" for part in ("question", "options", "transcript", "prefix")}
EXAMPLE_PARTS: dict[str, str | float | None] = {**MARKS, "keyframe": EXAMPLE_SECONDS}
"""What a template is checked on."""
PARTS = tuple(EXAMPLE_PARTS)
"""The variables that a template may use."""
FOR_EVERY_ROW = (
    "Make it work for every question, as with {% if %}: prefix and options may be empty, and "
    "transcript and keyframe may be none."
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Protocol:
    """How every question of a run is put to the model."""

    name: str
    """What `--protocol` calls it."""
    template: str
    """Jinja text that makes a prompt from the `PARTS`."""
    system: str | None
    """The system message, if there is one."""
    media_first: bool
    """Whether frames and sound come before the text, so that questions share their encoding."""
    json_reply: bool
    """Whether the model is asked for JSON, rather than a letter or plain text."""
    temperature: float
    """The sampling temperature; 0 takes the likeliest token."""
    max_tokens: int
    """The longest reply. A hosted model's thinking tokens come on top."""
    clock: Literal["card", "paper"]
    """How frame numbers become times, unless the run sets `--clock`."""
    max_size: int | None
    """A frame's longest side in pixels, unless the run sets `--max-size`; `None` for any."""
    max_pixels: int | None = None
    """A frame's largest area for a model whose tokens grow with it, unless the run sets one."""
    frames_as_video: bool = False
    """Whether a server gets the frames as one video, and not as images."""
    reasoned: bool = False
    """Whether the model reasons before it answers."""
    seed: int = 0
    """The run's seed, from which each prompt's is derived."""

    def prompt(
        self, wording: Wording, transcript: str | None = None, keyframe: float | None = None
    ) -> Prompt:
        """Word one question. Raises `InputError` if the template fails on it."""
        template = self.template
        if wording.scale:
            template = FOR_RATINGS.get(template) or f"{template.rstrip()}\n{NUMBER_ONLY}"
        parts = {
            "prefix": wording.prefix,
            "question": wording.text,
            "options": listed_options(wording),
            "transcript": transcript,
            "keyframe": keyframe,
        }
        try:
            text = render(template, parts)
        except Exception as error:
            place = f"Question {wording.question_id} cannot be worded by the template"
            raise _template_error(place, error, FOR_EVERY_ROW) from error
        text = text.strip()
        if self.reasoned and wording.options and not self._has_own_instruction:
            text += f"\n{REASON_THEN_RATE if wording.scale else REASON_FIRST}"
        return Prompt(
            question_id=wording.question_id,
            text=text,
            choices=wording.choices,
            system=self.system,
            media_first=self.media_first,
            reply=self._kind_of_reply(wording),
            temperature=self.temperature,
            max_tokens=self.max_tokens,
            # Its own seed makes a sampled reply independent of which questions came before.
            seed=zlib.crc32(f"{self.seed} {wording.question_id}".encode()) >> 1,
            frames_as_video=self.frames_as_video,
            thinks=self.reasoned,
            scale=wording.scale,
        )

    @property
    def asks_for_reasoning(self) -> bool:
        """Whether its own wording asks the model to reason."""
        return asks_for_reasoning(f"{self.system or ''}\n{self.template}")

    @property
    def _has_own_instruction(self) -> bool:
        return self.asks_for_reasoning and "Answer:" in f"{self.system}{self.template}"

    def _kind_of_reply(self, wording: Wording) -> ReplyForm:
        if self.json_reply:
            return "json"
        if not wording.options:
            return "text"
        return "reasoned" if self.reasoned else "letter"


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
    "paper": Protocol(
        name="paper",
        template=PAPER,
        system="You answer questions about short video clips.",
        media_first=False,
        json_reply=True,
        temperature=0.1,
        max_tokens=256,
        clock="paper",
        max_size=None,
        max_pixels=512 * 512,
    ),
}
"""The protocols by name: `fast` shares work between questions, and `paper` follows NEST's."""


def load_protocol(
    name: str, *, template: str | None = None, max_tokens: int | None = None, seed: int = 0
) -> Protocol:
    """Give the named protocol, with the run's template, token limit and seed in place."""
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. Choose {' or '.join(PROTOCOLS)}.")
    if max_tokens is not None and max_tokens < 1:
        raise InputError(f"--max-tokens is {max_tokens}; it must be 1 or more.")
    protocol = PROTOCOLS[name]
    return replace(
        protocol,
        template=template or protocol.template,
        max_tokens=max_tokens or protocol.max_tokens,
        seed=seed,
    )


def check_template(template: str, name: str, *, has_transcript: bool) -> None:
    """Refuse a user's template that does not render, or that would leave something out."""
    try:
        text = render(template, EXAMPLE_PARTS).lower()
        render(template, {**EXAMPLE_PARTS, "prefix": "", "options": "", "transcript": None})
    except Exception as error:
        fix = f"A template is Jinja text that may use {', '.join(PARTS)}."
        raise _template_error(name, error, fix) from error
    needed = ["question", "options"]
    if has_transcript:
        needed.append("transcript")
    for part in needed:
        if MARKS[part] not in text:
            raise InputError(f"{name} would leave out the {part}. Add {{{{ {part} }}}} to it.")
    if MARKS["prefix"] not in text:
        log.warning(f"{name} has no {{{{ prefix }}}}, so the model is not told who is who.")


def frame_times(frames: Frames) -> str:
    """The frames' true times, as text: processors round them, average them or leave them out."""
    times = ", ".join(f"{round(second, 2):g}" for second in frames.seconds)
    return f"Frame times in seconds: {times}."


def _template_error(place: str, error: Exception, fix: str) -> InputError:
    """Say where and why a template failed. One that ran away has a fix of its own."""
    if line := _template_line(error):
        place += f", line {line}"
    reason = str(error).rstrip(".") or type(error).__name__
    if isinstance(error, RecursionError):
        reason = "it calls itself without end, or nests too deeply"
    if isinstance(error, LimitError | RecursionError | OverflowError | MemoryError):
        fix = "Shorten its loops, recursion and repetition."
    return InputError(f"{place}: {reason}. {fix}")


def _template_line(error: Exception) -> int | None:
    if isinstance(error, jinja2.TemplateSyntaxError):
        return error.lineno
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
    return lines[-1] if lines else None
