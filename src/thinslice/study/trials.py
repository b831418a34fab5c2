"""Which of a set's questions raters are asked, and which of those share a screen."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.core.console import log
from thinslice.core.records import Question, Wording


@dataclass(frozen=True, slots=True)
class Trial:
    """One showing of a clip, with what is asked about it."""

    questions: tuple[Question, ...]
    """In the order asked."""
    is_rating: bool
    """False for a forced choice: one question with options, and then a confidence."""

    @property
    def id(self) -> str:
        """The id of its first question, by which it is stored."""
        return self.questions[0].id

    @property
    def clip_id(self) -> str:
        """The clip that it shows."""
        return self.questions[0].clip_id


@dataclass(frozen=True, slots=True)
class Shown:
    """One question in one modality."""

    wording: Wording
    """The question and its options."""
    seconds: float
    """How long it takes before an answer counts."""
    file: Path | None = None
    """The clip to play; `None` for text."""
    text: str | None = None
    """The transcript to read; `None` where a clip is played."""


class Layout(Enum):
    """How a study shares questions among trials."""

    BY_CLIP = auto()
    """A codebook's: a rating trial for each clip, with all of its questions."""
    BY_QUESTION = auto()
    """A trial for each question: a forced choice, unless it is open or on a scale."""
    ONLY_CHOICES = auto()
    """A forced choice for each question, even one on a scale, as format 1 had it."""

    def trials(self, questions: Iterable[Question]) -> list[Trial]:
        """The trials that ask these questions, in their order."""
        if self is Layout.BY_CLIP:
            by_clip = defaultdict(list)
            for question in questions:
                by_clip[question.clip_id].append(question)
            return [Trial(tuple(of_clip), is_rating=True) for of_clip in by_clip.values()]
        return [Trial((question,), self.is_rated(question)) for question in questions]

    def is_rated(self, question: Question) -> bool:
        """Whether the question is asked in a rating trial, and not as a forced choice."""
        if self is Layout.BY_QUESTION:
            return question.wording.scale is not None or not question.wording.options
        return self is Layout.BY_CLIP


def layout_of(benchmark: Benchmark, only_choices: bool) -> Layout:
    """The set's layout. `only_choices` is for a database that raters began with forced choices."""
    if only_choices:
        if benchmark.rules.is_codebook:
            log.warning(
                "Raters began this database with one question a trial, so it goes on that way. "
                "For rating scales and definitions, start another --db."
            )
        return Layout.ONLY_CHOICES
    return Layout.BY_CLIP if benchmark.rules.is_codebook else Layout.BY_QUESTION


def narrowed_to_asked(
    benchmark: Benchmark, layout: Layout, open_questions: bool | None
) -> Benchmark:
    """The selected questions that raters get, and their clips. Says how many are left out."""
    selected = tuple(benchmark.selected)
    closed = tuple(question for question in selected if question.wording.options)
    advice = ""
    if layout is Layout.ONLY_CHOICES:
        open_questions = False
    elif open_questions is None:
        open_questions = layout is Layout.BY_CLIP or not closed
        advice = " To ask them, set open_questions = true."
    asked = selected if open_questions else closed
    if left_out := len(selected) - len(asked):
        log.warning(f"Open questions are not asked, which leaves out {left_out:,}.{advice}")
    clips = {question.clip_id: benchmark.clips[question.clip_id] for question in asked}
    return replace(benchmark, clips=clips, questions=asked)
