"""A study's TOML file. docs/study.md describes each key."""

from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field

from thinslice.core.tables.settings import OneOrMore, read_settings, strictly

Modality = Literal["text", "audio", "video"]
Count = Annotated[int, Field(ge=1)]
Address = Annotated[str, Field(pattern=r"^https?://[^/\s]+")]
SCALE_ITEMS = 7
SCALE_POINTS = 7
MAX_TEXT_LENGTH = 5000


@strictly
@dataclass(frozen=True, kw_only=True)
class Scale:
    """A questionnaire of seven statements, each rated from 1 to 7."""

    items: Annotated[list[str], Field(min_length=SCALE_ITEMS, max_length=SCALE_ITEMS)]
    """The statements."""
    reversed: list[Annotated[int, Field(ge=1, le=SCALE_ITEMS)]] = field(default_factory=list)
    """The numbers, from 1, of those that are scored as 8 minus the answer."""
    prompt: str = "How well does each statement describe you?"
    """The heading above the statements."""
    low: str = "Very poorly"
    """The label of 1."""
    high: str = "Very well"
    """The label of 7."""


@strictly
@dataclass(frozen=True, kw_only=True)
class StudySettings:
    """A study's texts, its design, and how raters reach it."""

    title: str = "A study of first impressions"
    """The heading of the consent page."""
    consent: str | None = None
    """The lab's consent text. Without one, raters are told that the study is a trial."""
    instructions: str | None = None
    """What raters read before they begin, in place of the general instructions."""
    modalities: Annotated[list[Modality], OneOrMore] = field(default_factory=list)
    """Those to share raters among; empty for the set's arms, or else its default input."""
    sound: bool | None = None
    """Whether videos are heard too; `None` for only where the benchmark's own video is."""
    nest_sound: bool = False
    """The first release's name for `sound = true`."""
    block_size: Count = 32
    """How many trials a rater gets, if the set has that many."""
    ratings_per_clip: Count | None = None
    """New raters are turned away once every clip has this many, given or under way."""
    practice: str | None = None
    """A question, clip or recording to set aside for practice, in place of a cartoon."""
    open_questions: bool | None = None
    """Whether they are asked; `None` for only in a codebook, or a set that has no others."""
    max_text_length: Annotated[int, Field(ge=1, le=MAX_TEXT_LENGTH)] = 500
    """The most characters in an answer to an open question."""
    reading_seconds: Annotated[float, Field(ge=0)] = 5
    """How long a transcript is shown before it can be answered."""
    confidence: Annotated[list[str], Field(min_length=2, max_length=9)] = field(
        default_factory=lambda: ["Guessing", "Slightly sure", "Fairly sure", "Very sure", "Certain"]
    )
    """The labels of a forced choice's confidence scale, which are stored as 1 upward."""
    attention_checks: Annotated[int, Field(ge=0, le=20)] = 2
    """How many checks that say what to choose are spread among the trials."""
    max_failed_checks: Annotated[int, Field(ge=0)] = 1
    """How many of those a rater may fail and still be kept."""
    scale: Scale | None = None
    """A questionnaire to ask after the trials."""
    abandon_minutes: Annotated[float, Field(gt=0)] = 30
    """How long a rater may give no answer before their block is given out again."""
    completion_code: Annotated[str, Field(pattern=r"^[\w-]{1,40}$")] | None = None
    """The code on the last screen; without one, each rater gets their receipt."""
    prolific: bool = False
    """Whether links must carry a rater's id, and raters are sent back to Prolific."""
    completion_url: Address | None = None
    """Where raters are sent at the end, if not to Prolific."""
    public_url: Address | None = None
    """The address at which others reach the study. Joining then needs an invitation."""
    requests_a_second: Annotated[float, Field(gt=0)] = 20
    """How often one rater may call the server."""
    new_raters_a_minute: Annotated[float, Field(gt=0)] = 60
    """How many raters may join from one address."""

    def __post_init__(self) -> None:
        if self.nest_sound and self.sound is False:
            raise ValueError("nest_sound is another name for sound, and they differ; keep one")
        if self.prolific and not self.completion_code:
            raise ValueError("prolific needs the study's completion_code; add it")
        if self.public_url and not self.consent:
            raise ValueError("public_url needs your lab's consent text; add consent")

    @classmethod
    def read(cls, file: str | PathLike[str]) -> Self:
        """Read a TOML file. Refuses one with an unknown key or a bad value."""
        return read_settings(Path(file), cls)

    @property
    def redirect(self) -> str | None:
        """Where a rater is sent at the end; `None` to leave them on the last screen."""
        if self.prolific:
            return f"https://app.prolific.com/submissions/complete?cc={self.completion_code}"
        return self.completion_url
