"""The records that pass between benchmarks, models, runs and scores."""

from __future__ import annotations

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


@dataclass(frozen=True, slots=True)
class FrameSpan:
    """Frames `start` to `end` of a source: zero-based, end exclusive, `None` for its last."""

    start: int = 0
    end: int | None = None
    lag: int = 1
    """Frames by which the official NEST extractor starts early. Only the paper clock uses it."""


@dataclass(frozen=True, slots=True)
class Clip:
    """Where one clip's media lie. A path may name a file that is missing."""

    id: str
    source: str
    """The recording or dyad. Clips of one source are not independent."""
    video: Path
    span: FrameSpan | None = None
    """`None` when the files hold exactly the clip."""
    sound: Path | None = None
    transcript: Path | None = None


@dataclass(frozen=True, slots=True)
class Option:
    key: str
    """The option in the benchmark's own terms: a stored letter, or `familiar`."""
    text: str
    words: tuple[str, ...] = field(default=(), compare=False)
    """Words that name this option inside a sentence."""


@dataclass(frozen=True, slots=True)
class Wording:
    """All that a respondent may know of a question. It has no room for the reference."""

    question_id: str
    prefix: str
    text: str
    options: tuple[Option, ...] = ()
    """In the order shown; empty for an open question."""


@dataclass(frozen=True, slots=True)
class Question:
    wording: Wording
    clip_id: str
    reference: str | None
    """The right option's key, or the reference description."""
    tags: Mapping[str, str]
    """Columns that scores are broken down by."""

    @property
    def id(self) -> str:
        return self.wording.question_id


@dataclass(frozen=True, slots=True)
class Frames:
    """Upright pictures with their place in the source and their time in the clip."""

    pixels: NDArray[np.uint8]
    """Frame, height, width, RGB."""
    indices: tuple[int, ...]
    seconds: tuple[float, ...]
    clip_seconds: float


@dataclass(frozen=True, slots=True)
class Video:
    """The whole clip as a file, for a model that picks frames itself."""

    mp4: bytes = field(repr=False)
    fps: float
    """The rate at which the model is to look."""
    seconds: float
    span: tuple[int, int]
    """Its first frame in the source, and one past its last."""
    size: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Stimulus:
    """What a respondent is shown. It holds no path, name or label."""

    frames: Frames | None = None
    sound: NDArray[np.float32] | None = None
    """Mono, at `SAMPLE_RATE`."""
    transcript: str | None = None
    """Also part of each prompt's text."""
    content_hash: str = ""
    video: Video | None = None
    """In place of `frames`, for a back end that asks for a file."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """One question as it is put to a model."""

    question_id: str
    text: str
    choices: Mapping[str, Option] = field(default_factory=dict)
    """By the letter shown; empty for an open question."""
    system: str | None = None
    media_first: bool = True
    reply: Literal["letter", "text", "json"] = "text"
    temperature: float = 0.0
    max_tokens: int = 128
    seed: int = 0


class Status(StrEnum):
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
    text: str = ""
    status: Status = Status.ANSWERED
    choice: str | None = None
    """An option's key, whatever order was shown."""
    probabilities: Mapping[str, float] | None = None
    """By option key, summing to 1."""
    letter_mass: float | None = None
    """The probability that the model gave to any permitted letter."""
    truncated: bool = False
    error: str | None = None
    usage: Mapping[str, int] | None = None
    """`input_tokens`, `cached_tokens` and `output_tokens`, as the provider counted them."""


class Model(Protocol):
    """Anything that answers a clip's questions."""

    @property
    def name(self) -> str:
        """Recorded in the run. Change it when the answers would change."""

    @property
    def accepts(self) -> frozenset[str]:
        """Which of `video`, `audio` and `transcript` it takes."""

    def answer(self, stimulus: Stimulus, prompts: Sequence[Prompt]) -> Iterable[Answer]:
        """One answer per prompt, in any order. Each is stored as soon as it is yielded."""
