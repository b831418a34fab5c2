"""What a build of questions made, and what it left out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from thinslice.benchmarks.preparing.derived import Made
from thinslice.building.questions.annotations import KINDS
from thinslice.building.questions.coders import CoderAgreement, Opinions
from thinslice.building.questions.templates import Draft

NEVER_ASKED = ("person", "keyframe")
WHY_UNASKED = (
    "An annotation is left out if it holds at no keyframe, if it is an action that no segment "
    "shows whole or a response to none, or if its people are not described. Attention needs two."
)


@dataclass(frozen=True, slots=True)
class Yield:
    """What came of one subtype's questions."""

    written: int
    """How many are in the set."""
    unbalanced: int = 0
    """Left out because their answer was too common, or too rare to be offered."""
    without_distractors: int = 0
    """Left out because three false options could not be found."""
    disputed: int = 0
    """Left out because the coders differ on their answer."""


@dataclass(frozen=True, slots=True)
class AnnotationUse:
    """What came of one kind's annotations."""

    annotations: int
    """How many there are, of all coders."""
    second_coders: int
    """How many are only compared, as another coder's are asked about."""
    unasked: int
    """How many of the rest gave no question, be it one that was then left out."""


@dataclass(frozen=True, slots=True)
class BuiltQuestions:
    """A set that was built from annotations. It can stand for its folder's path."""

    folder: Path
    """The new data folder."""
    subtypes: Mapping[str, Yield]
    """How many questions were written and left out, by subtype."""
    made: Made
    """The segments that were cut, and those that could not be."""
    kinds: Mapping[str, AnnotationUse] = field(default_factory=dict)
    """How many annotations were asked about and left out, by kind."""
    agreement: Sequence[CoderAgreement] = ()
    """How the coders agree, where several annotated the same thing."""

    def __fspath__(self) -> str:
        return str(self.folder)


def annotation_use(
    by_video: Mapping[Path, Opinions], drafts: Sequence[Draft]
) -> dict[str, AnnotationUse]:
    """Count, for each kind that there is, the annotations that no draft rests on."""
    asked = {(draft.segment.video, annotation) for draft in drafts for annotation in draft.basis}
    first, second, unasked = Counter[str](), Counter[str](), Counter[str]()
    for video, opinions in by_video.items():
        first.update(annotation.kind for annotation in opinions.first)
        second.update(annotation.kind for annotation in opinions.second)
        unasked.update(a.kind for a in opinions.first if (video, a) not in asked)
    return {
        kind: AnnotationUse(first[kind] + second[kind], second[kind], unasked[kind])
        for kind in KINDS
        if first[kind] and kind not in NEVER_ASKED
    }


def why_no_question(kinds: Mapping[str, AnnotationUse], subtypes: Mapping[str, Yield]) -> str:
    """The message for a build that left everything out, with what would help."""
    reasons = []
    if unasked := sum(use.unasked for use in kinds.values()):
        reasons.append(f"{unasked:,} annotations are not asked about. {WHY_UNASKED}")
    if lacking := sum(count.without_distractors for count in subtypes.values()):
        reasons.append(f"{lacking:,} questions lack three options that are false of their clip.")
    if disputed := sum(count.disputed for count in subtypes.values()):
        reasons.append(f"The coders differ on {disputed:,} questions.")
    fix = "Add ages, descriptions, or at least four different settings, activities or actions."
    return " ".join(["These annotations give no question.", *reasons, fix])
