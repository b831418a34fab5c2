"""The keys of a codebook: a set file that asks the same questions of every recording.

docs/codebooks.md describes them.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from thinslice.annotation.variables import Variable
from thinslice.benchmarks.cells import LETTERS
from thinslice.benchmarks.rules import Rules
from thinslice.benchmarks.setfile.coding import CodersFiles, TierMapping
from thinslice.benchmarks.setfile.schema import FORMAT_VERSION, Name, Names
from thinslice.core.errors import nearest
from thinslice.core.names import caseless
from thinslice.core.records import VARIABLE, Option, Scale, Wording
from thinslice.core.tables.settings import read_settings, strictly

MAX_SCALE_POINTS = 201
MIN_WINDOW_SECONDS = 0.1
RECORDING = "{recording}"
SCALE_KEYS = ("from", "to", "low", "high", "anchors", "slider")


def _repeated(names: Iterable[str]) -> str | None:
    """A name that occurs twice, in any letter case; `None` if none does."""
    names = list(names)
    counts = Counter(map(caseless, names))
    return next((name for name in names if counts[caseless(name)] > 1), None)


def _with_definitions(options: Any) -> Any:
    """Options as a table of each with its definition. In a list, they have none."""
    if not isinstance(options, list | dict):
        raise ValueError('should be a list, such as ["yes", "no"], or a table of definitions')
    if any(type(option) not in (str, int) for option in options):
        raise ValueError(
            'should be texts in quotes. With definitions, write a table: { yes = "It is seen" }'
        )
    texts = [str(option).strip() for option in options]
    if twice := _repeated(texts):
        raise ValueError(f"has {twice!r} twice; keep one")
    if not 2 <= len(texts) <= len(LETTERS):
        raise ValueError(
            f"has {len(texts)}; give from 2 to {len(LETTERS)}, or leave it out for an open question"
        )
    if not all(texts):
        raise ValueError("has a blank option; fill it in or remove it")
    if isinstance(options, list):
        return dict.fromkeys(texts, "")
    return dict(zip(texts, options.values(), strict=True))


def _with_scale_keys(scale: Any) -> Any:
    """Check a scale's keys here, since Python cannot call a field `from`."""
    if not isinstance(scale, dict):
        raise ValueError('should be like { from = 1, to = 5, low = "cold", high = "warm" }')
    for key in scale:
        if key not in SCALE_KEYS:
            fix = f"the nearest is {nearest(key, SCALE_KEYS)}, of {', '.join(SCALE_KEYS)}"
            raise ValueError(f"has {key}, which is not a setting; {fix}")
    return scale


def _not_a_switch(seconds: Any) -> Any:
    if isinstance(seconds, bool):  # It would pass for 1 or 0.
        raise ValueError("should be a number of seconds, such as 10")
    return seconds


def _long_enough(seconds: float) -> float:
    if seconds < MIN_WINDOW_SECONDS:
        raise ValueError(f"is {seconds:g}; give {MIN_WINDOW_SECONDS} seconds or more")
    return seconds


Seconds = Annotated[float, BeforeValidator(_not_a_switch), AfterValidator(_long_enough)]
Trimmed = Annotated[Name, AfterValidator(str.strip)]


@strictly
@dataclass(frozen=True, kw_only=True)
class RatingScale:
    """A question's `scale`."""

    first: Annotated[int, Field(alias="from")]
    """Its lowest number."""
    last: Annotated[int, Field(alias="to")]
    """Its highest number."""
    low: str = ""
    """What the lowest number means."""
    high: str = ""
    """What the highest number means."""
    anchors: dict[int, str] = field(default_factory=dict)
    """What other numbers mean."""
    slider: bool | None = None
    """Whether a study shows it as a slider; `None` to go by its number of points."""

    def __post_init__(self) -> None:
        span = f"runs from {self.first} to {self.last}"
        if self.last <= self.first:
            raise ValueError(f"{span}; make `to` the larger number")
        if self.last - self.first >= MAX_SCALE_POINTS:
            raise ValueError(f"{span}; the limit is {MAX_SCALE_POINTS} points")
        for point in self.anchors:
            if not self.first <= point <= self.last:
                raise ValueError(f"{span}, but has an anchor at {point}; move it")


@strictly
@dataclass(frozen=True, kw_only=True)
class CodebookQuestion(TierMapping):
    """One variable: a category if it has options, a rating if it has a scale, and else open."""

    id: Trimmed
    """The variable's name in tables and tiers."""
    text: Trimmed
    """The question."""
    options: Annotated[dict[str, str], BeforeValidator(_with_definitions)] = field(
        default_factory=dict
    )
    """Each category in order, with its definition, which may be empty."""
    scale: Annotated[RatingScale | None, BeforeValidator(_with_scale_keys)] = None
    """The whole numbers that it is rated in."""

    def __post_init__(self) -> None:
        if self.options and self.scale:
            raise ValueError("has both options and a scale; keep one")
        if not self.id.isprintable():
            raise ValueError(f"has the id {self.id!r}; write it on one line, without tabs")

    def wording(self, instructions: str = "") -> Wording:
        """The question as a respondent sees it, under the variable's id."""
        if self.scale is None:
            options = tuple(
                Option(text, text, definition=definition.strip())
                for text, definition in self.options.items()
            )
            return Wording(self.id, instructions, self.text, options)
        scale = Scale(self.scale.first, self.scale.last, self.scale.low, self.scale.high)
        points = tuple(
            Option(str(point), str(point), definition=self.scale.anchors.get(point, "").strip())
            for point in scale.points
        )
        return Wording(self.id, instructions, self.text, points, scale, self.scale.slider)

    def variable(self) -> Variable:
        """The question as it is looked for in coders' files."""
        ends = (self.scale.first, self.scale.last) if self.scale else None
        return Variable(self.id, tuple(self.options), ends, mapping=self)


@strictly
@dataclass(frozen=True, kw_only=True)
class Codebook(CodersFiles):
    """A lab's questions, and the recordings to ask them of."""

    format_version: int = FORMAT_VERSION
    """The version of the set-file format."""
    title: Name | None = None
    """What scores and reports call it; without it, the file's name."""
    videos: Annotated[Names, Field(min_length=1)]
    """The recordings: files, folders or patterns such as `visits/*.mp4`."""
    transcript: Name | None = None
    """Each recording's transcript, as a path in which `{recording}` stands for its name."""
    window: Seconds | None = None
    """The length of each part that is coded; `None` for whole recordings."""
    step: Seconds | None = None
    """The time from one window's start to the next one's; without it, the window's length."""
    instructions: str = ""
    """What a respondent reads before each question, such as who is who."""
    questions: Annotated[list[CodebookQuestion], Field(min_length=1)]
    """The variables, in order."""

    def __post_init__(self) -> None:
        if self.step and not self.window:
            raise ValueError("it has a step but no window; add the window's length in seconds")
        if twice := _repeated(question.id for question in self.questions):
            raise ValueError(f"two questions have the id {twice!r}; change one")
        if self.transcript and re.search("[{}]", self.transcript.replace(RECORDING, "")):
            raise ValueError(f"transcript is {self.transcript!r}; its only name is {RECORDING}")

    def rules(self, path: Path) -> Rules:
        """The rules of the codebook, whose file is at `path`."""
        title = self.title or path.stem
        return Rules(
            name=f"set:{title}",
            title=title,
            breakdowns=(VARIABLE,),
            kind_tag=VARIABLE,
            source_name="recordings",
            is_codebook=True,
            is_release=False,
        )


def read_codebook_file(path: Path) -> Codebook:
    """Read and check a codebook's keys. Its recordings are not looked at."""
    return read_settings(path, Codebook)
