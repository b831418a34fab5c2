"""The records that pass between benchmarks, models, runs and scores."""

from __future__ import annotations

import string
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

INPUTS = ("video", "audio", "transcript")
SAMPLE_RATE = 16_000
VARIABLE = "variable"
"""The tag that says which of a codebook's questions a question is."""

ReplyForm = Literal["letter", "reasoned", "text", "json"]


@dataclass(frozen=True, slots=True)
class FrameSpan:
    """A part of a recording, in frames."""

    start: int = 0
    """Its first frame, counted from 0."""
    end: int | None = None
    """One past its last frame; `None` to go on to the recording's end."""
    lag: int = 1
    """Frames by which the paper clock starts early. The card clock ignores it."""


@dataclass(frozen=True, slots=True)
class TimeSpan:
    """A part of a recording, in seconds as a player shows them."""

    start: float = 0.0
    """When it begins."""
    end: float | None = None
    """When it ends; `None` to go on to the recording's end."""


Span = FrameSpan | TimeSpan


@dataclass(frozen=True, slots=True)
class Clip:
    """Where one clip's media lie. A path may name a file that is missing."""

    id: str
    """Unique in its set, and fit to be a file's name."""
    source: str
    """The recording or dyad that it is from. Clips of one source are not independent."""
    video: Path
    """The file with its pictures, and with its sound unless that lies apart."""
    span: Span | None = None
    """The part of the files that is the clip; `None` when they hold exactly the clip."""
    sound: Path | None = None
    """A file with its sound, for when the video has none or is not among the inputs."""
    transcript: Path | None = None
    """A text file with what is said in it."""
    needs_sound_file: bool = False
    """Whether `sound` is always what is heard, whatever track the video has."""
    keyframe: int | None = None
    """The moment that its questions are about, in frames after its first; `None` if it has none."""
    cut_from: FrameSpan | None = None
    """For a clip that is a file of its own, which frames of its recording it holds."""


@dataclass(frozen=True, slots=True)
class Option:
    """One answer that a multiple-choice question offers."""

    key: str
    """Its name in the benchmark, wherever it is shown: a stored letter, or `familiar`."""
    text: str
    """What a respondent reads."""
    words: tuple[str, ...] = field(default=(), compare=False)
    """Words that name this option inside a sentence."""
    definition: str = ""
    """When to choose it, as a codebook says. A respondent reads this too."""

    @property
    def defined_text(self) -> str:
        """Its text with any definition after it, as it is shown."""
        return f"{self.text}: {self.definition}" if self.definition else self.text


@dataclass(frozen=True, slots=True)
class Scale:
    """The whole numbers that something is rated in."""

    first: int
    """The lowest."""
    last: int
    """The highest."""
    low: str = ""
    """What the lowest means; may be empty."""
    high: str = ""
    """What the highest means; may be empty."""

    @property
    def points(self) -> range:
        """Its numbers, from the lowest up."""
        return range(self.first, self.last + 1)

    @property
    def has_single_digits(self) -> bool:
        """Whether each number is one character, and so one token to any model."""
        return self.first >= 0 and self.last <= 9

    def expected(self, probabilities: Mapping[str, float]) -> float:
        """The mean rating, under probabilities that are by option key."""
        weighted = sum(point * probabilities.get(str(point), 0) for point in self.points)
        return weighted / sum(probabilities.values())


@dataclass(frozen=True, slots=True)
class Wording:
    """All that a respondent may know of a question. It has no room for the reference."""

    question_id: str
    """Unique in its set."""
    prefix: str
    """Context that comes before the question, such as who is who; may be empty."""
    text: str
    """The question itself."""
    options: tuple[Option, ...] = ()
    """The answers on offer, in the order shown; empty for an open question."""
    scale: Scale | None = None
    """What a rating is on. Its options are then the numbers, as both key and text."""
    as_slider: bool | None = field(default=None, compare=False)
    """Whether people get the scale as a slider; `None` to go by its length. No model is told."""

    @property
    def choices(self) -> dict[str, Option]:
        """The options by the label that they are shown under: a letter, or a rating's number."""
        if self.scale:
            return {option.key: option for option in self.options}
        return dict(zip(string.ascii_uppercase, self.options, strict=False))

    @property
    def option_texts(self) -> dict[str, str]:
        """Each option's text by its key, in the order shown."""
        return {option.key: option.text for option in self.options}

    def is_like(self, other: Wording) -> bool:
        """Whether the other asks the same and offers the same, in whatever order."""
        asks_the_same = (self.prefix, self.text) == (other.prefix, other.text)
        offers_the_same = self.options == other.options or set(self.options) == set(other.options)
        return asks_the_same and offers_the_same and self.scale == other.scale


@dataclass(frozen=True, slots=True)
class Window:
    """The part of a recording that a codebook's question is about."""

    file: Path
    """The recording, as an absolute path."""
    start: float
    """When the part begins, in seconds as a player shows them."""
    end: float
    """When it ends."""


@dataclass(frozen=True, slots=True)
class Question:
    """A question about a clip, with what is needed to score its answer."""

    wording: Wording
    """The part that a respondent sees."""
    clip_id: str
    """The clip that it asks about."""
    reference: str | None
    """The right option's key, or the reference description; `None` where the set has none."""
    tags: Mapping[str, str]
    """Columns that scores are broken down by."""
    window: Window | None = None
    """What a codebook's question is about, even where a control shows another clip."""

    @property
    def id(self) -> str:
        """The question's id in its set."""
        return self.wording.question_id


@dataclass(frozen=True, slots=True)
class Frames:
    """Upright pictures with their place in the source and their time in the clip."""

    pixels: NDArray[np.uint8]
    """The pictures, as frame × height × width × RGB."""
    indices: tuple[int, ...]
    """Each picture's frame number in the source."""
    seconds: tuple[float, ...]
    """Each picture's time from the start of the clip."""
    clip_seconds: float
    """How long the whole clip lasts."""


@dataclass(frozen=True, slots=True)
class Video:
    """The whole clip as a file, for a model that picks frames itself."""

    mp4: bytes = field(repr=False)
    """The file's content."""
    fps: float
    """The rate at which the model is to look."""
    seconds: float
    """How long it lasts."""
    span: tuple[int, int]
    """Its first frame in the source, and one past its last."""
    size: tuple[int, int]
    """Its width and height in pixels."""


@dataclass(frozen=True, slots=True)
class Stimulus:
    """What a respondent is shown. It holds no path, name or label."""

    frames: Frames | None = None
    """The sampled pictures, if video is among the inputs."""
    sound: NDArray[np.float32] | None = None
    """Mono samples at `SAMPLE_RATE`, if audio is among the inputs."""
    transcript: str | None = None
    """What is said, if that is among the inputs. It is also part of each prompt's text."""
    content_hash: str = ""
    """Changes whenever the files behind the pictures and sound do."""
    video: Video | None = None
    """The clip as a file, in place of `frames`, for a back end that asks for one."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """One question as it is put to a model."""

    question_id: str
    """The id that the answer must carry."""
    text: str
    """The user's turn, with the question and its lettered options."""
    choices: Mapping[str, Option] = field(default_factory=dict)
    """The options by the letter shown, or by a rating's number; empty for an open question."""
    system: str | None = None
    """The system message, if there is one."""
    media_first: bool = True
    """Whether the media come before the text."""
    reply: ReplyForm = "text"
    """The form of reply that the text asks for. `reasoned` is reasoning that ends in a letter."""
    temperature: float = 0.0
    """The temperature to sample at; 0 takes the likeliest token."""
    max_tokens: int = 128
    """The longest reply to generate."""
    seed: int = 0
    """Seeds this one reply."""
    frames_as_video: bool = False
    """Whether a server is to get the frames as one video, and not as images."""
    thinks: bool = False
    """Whether a model whose thinking can be switched on is to think first."""
    scale: Scale | None = None
    """What a rating is on. The reply is then a number, where `reply` speaks of a letter."""

    def by_key(self, by_letter: Mapping[str, float]) -> dict[str, float]:
        """Turn numbers by the letter shown into numbers by option key, as `Answer` takes them."""
        return {self.choices[letter].key: number for letter, number in by_letter.items()}


class Status(StrEnum):
    """How asking a question turned out."""

    ANSWERED = "answered"
    UNPARSED = "unparsed"
    REFUSED = "refused"
    FAILED = "failed"
    MISSING_MEDIA = "missing_media"

    @property
    def is_final(self) -> bool:
        """Whether the respondent had its say, so that the question is not asked again."""
        return self not in (Status.FAILED, Status.MISSING_MEDIA)


@dataclass(frozen=True, slots=True)
class Answer:
    """A model's reply or a person's click. A model need only give the first two fields."""

    question_id: str
    """The question that it answers."""
    text: str = ""
    """The reply as it was given. A letter in it is the one shown."""
    status: Status = Status.ANSWERED
    """How asking turned out."""
    choice: str | None = None
    """The chosen option's key, whatever order was shown. It is read from `text` if not given."""
    probabilities: Mapping[str, float] | None = None
    """Each option's probability by its key, summing to 1. See `Prompt.by_key`."""
    letter_mass: float | None = None
    """The probability that the model gave to any permitted letter."""
    truncated: bool = False
    """Whether the reply ran out of tokens."""
    error: str | None = None
    """Why there is no usable reply."""
    usage: Mapping[str, int] | None = None
    """`input_tokens`, `cached_tokens` and `output_tokens`, as the provider counted them."""
    reasoning: str | None = None
    """What the model thought before it replied. It is stored, and never scored."""
    finish_reason: str | None = None
    """Why the reply ended, in the provider's words, such as `stop` or `length`."""
    model_version: str | None = None
    """The model that the provider says it served, such as `gpt-5-mini-2025-08-07`."""
    parser_version: int | None = field(default=None, compare=False)
    """The version of the parser that read `text`; `None` if none did. thinslice sets it."""


class Model(Protocol):
    """Anything that answers a clip's questions. `Backend` lists what else it may offer."""

    @property
    def name(self) -> str:
        """What runs record it as. Change it when the answers would change."""

    @property
    def accepts(self) -> frozenset[str]:
        """Which of `video`, `audio` and `transcript` it takes."""

    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterable[Answer]:
        """Give one answer per prompt, in any order. Each is stored as soon as it is yielded."""
