"""One timed annotation, and how a lab's words for it are read."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from thinslice.annotation.mapping import plain
from thinslice.core.names import composed
from thinslice.core.tables.rows import NULLS, Row

KINDS = (
    "person", "age", "setting", "activity", "attention", "looking", "action", "response",
    "description", "keyframe",
)  # fmt: skip
KIND_WORDS = {
    "location": "setting",
    "main_activity": "activity",
    "shared_attention": "attention",
    "object_of_attention": "looking",
    "gaze": "looking",
    "people": "person",
}
OF_A_PERSON = ("person", "age", "looking", "action", "response")
TIMED = ("attention", "looking", "action", "response", "keyframe")
STATES = ("setting", "activity", "attention", "looking")
BEHAVIOUR = ("action", "response")
FOREVER = float("inf")


class AgeGroup(NamedTuple):
    """A band of ages, which lasts until the next one begins."""

    first_year: int
    """The youngest age in it."""
    option: str
    """How a question offers it."""


AGES = {
    "toddler": AgeGroup(0, "Toddler (3 or under)"),
    "child": AgeGroup(4, "Child (4 to 12)"),
    "adolescent": AgeGroup(13, "Adolescent (13 to 18)"),
    "adult": AgeGroup(19, "Adult (over 18)"),
}
AGE_WORDS = {"infant": "toddler", "baby": "toddler", "teenager": "adolescent", "teen": "adolescent"}
STATED_AGE = re.compile(
    r"""                        # 4, 2.5, 2;06, 18_months, 3_years_old
    (?P<number>\d{1,3})
    (?:[.,;][\d.]*)?            # CHAT writes two and a half years as 2;06.
    _?
    (?:years?(?:_old)? | y | (?P<months>months?))?
    """,
    re.VERBOSE,
)
ATTENTION = {"mutual_gaze": "Mutual gaze", "common_object": "A common object", "neither": "Neither"}
ATTENTION_WORDS = {
    "mutual": "mutual_gaze",
    "joint": "common_object",
    "joint_attention": "common_object",
    "a_common_object": "common_object",
    "none": "neither",
}


@dataclass(frozen=True, slots=True)
class Annotation:
    """Something that an annotator says is true of a stretch of one video."""

    kind: str
    """What it tells: one of `KINDS`."""
    person: str
    """Whom it is about, in lower case; empty where the kind has nobody."""
    start: float
    """Seconds from the start of the file."""
    end: float
    """Seconds from the start of the file; `FOREVER` if no end is given."""
    text: str
    """The annotator's words. An age or a kind of attention is worded as its option."""
    coder: str = ""
    """Who made it."""

    @property
    def subject(self) -> tuple[str, str]:
        """Its kind, and whom it is about where that matters. Coders compete on one subject."""
        return self.kind, self.person if self.kind in (*OF_A_PERSON, "attention") else ""

    @property
    def code(self) -> str:
        """Its text, as two coders' are compared."""
        return self.text.casefold().rstrip(". ")

    @property
    def middle(self) -> float:
        """The second halfway through it."""
        return (self.start + self.end) / 2

    def overlaps(self, start: float, end: float) -> bool:
        """Whether it shares any moment with this span, be it only an edge."""
        return self.start <= end and start <= self.end


def kind_called(name: str) -> str | None:
    """The kind that a tier's name or a type is, also as a plural or in another word for it."""
    label = _label(name)
    kind = KIND_WORDS.get(label, label)
    return next((known for known in (kind, kind.removesuffix("s")) if known in KINDS), None)


def person_called(name: str) -> str:
    """A person's name in one spelling; empty for a program's word for a missing value."""
    person = plain(name)
    return "" if person in NULLS else person


def annotation_of(
    kind: str, person: str, start: float | None, end: float | None, text: str
) -> Annotation:
    """Check an annotation, whose blank times mean the whole video. Raises ValueError."""
    if kind == "keyframe" and end is None:
        end = start
    if kind in OF_A_PERSON and not person:
        raise ValueError(
            f"the {kind} needs its person; fill that in, or give participant in --mapping"
        )
    if not text and kind != "keyframe":
        raise ValueError("the text is blank; fill it in, or remove the annotation")
    if kind in TIMED and (start is None or end is None):
        raise ValueError(f"the {kind} needs its start and end")
    return Annotation(kind, person, start or 0.0, FOREVER if end is None else end, text)


def worded(kind: str, text: str) -> str:
    """An age or a kind of attention as its option, and any other text tidied. Raises ValueError."""
    if text and kind == "age":
        return _age_group(text).option
    if text and kind == "attention":
        return _attention(text)
    return " ".join(composed(text).split())


def _age_group(text: str) -> AgeGroup:
    label = _label(text)
    name = AGE_WORDS.get(label, label)
    if name in AGES:
        return AGES[name]
    stated = STATED_AGE.fullmatch(label)
    if not stated:
        raise ValueError(f"age is {text!r}; give years, or one of {', '.join(AGES)}")
    years = int(stated["number"]) // 12 if stated["months"] else int(stated["number"])
    return next(group for group in reversed(AGES.values()) if years >= group.first_year)


def _attention(text: str) -> str:
    # A label would take this word for a missing value.
    label = "none" if text.casefold() == "none" else _label(text)
    level = ATTENTION_WORDS.get(label, label)
    if level not in ATTENTION:
        raise ValueError(
            f"attention is {text!r}; use mutual gaze, common object or neither, or say which it "
            "stands for under codes in --mapping"
        )
    return ATTENTION[level]


def _label(text: str) -> str:
    """The text as a table's category is read: `Main activity` is `main_activity`."""
    return Row(0, {"text": text.strip()}).label("text")
