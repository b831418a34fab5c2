"""The questions that a segment's annotations can answer, before their options are chosen.

A pattern is an annotation's text with `SELF` and `OTHER` in place of names, so that it can be
offered as a distractor about other people.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from thinslice.building.questions.ages import without_age
from thinslice.building.questions.annotations import AGES, ATTENTION, BEHAVIOUR, Annotation
from thinslice.building.questions.names import COLOURS
from thinslice.building.questions.segments import SLACK_SECONDS, Segment

OPEN = "O"  # The code of an open question, which has no subtype.
PEOPLE_LINE = "The people in this clip are named by colours, which say nothing of their looks."
RESPONSE_LINE = "Count as a response only what is directed at the other person."
NO_RESPONSE = (
    "none", "no", "nothing", "no response", "no reaction", "does nothing", "-", "does not respond",
    "does not react",
)  # fmt: skip
UNCLEAR_RESPONSE = ("unclear", "unsure", "unknown", "cannot tell", "?")
REACTIONS = dict.fromkeys(NO_RESPONSE, "No") | dict.fromkeys(UNCLEAR_RESPONSE, "Unclear")
FIXED_OPTIONS = {
    "C1": [group.option for group in AGES.values()],
    "B1": list(ATTENTION.values()),
    "I3": ["Yes", "No", "Unclear"],
}
RESPONSE_WITHIN_SECONDS = 3
RESPONSE_SEEN_SECONDS = 0.5  # How much of a response a segment must show.
SELF = "\0self"
OTHER = "\0other"
COLOUR_NAME = re.compile(rf"\b(?:{'|'.join(colour.title() for colour in COLOURS)})\b")
NAME_SEPARATOR = re.compile(r"\s*(?:[,;&+]|\band\b)\s*")  # As in `kim and sam`, or `kim, sam`.


@dataclass(slots=True)
class Draft:
    """A question and its true answer, to which options are added later."""

    code: str
    """NEST's code for its subtype, such as `C1`, or `OPEN`."""
    segment: Segment
    """What it is about."""
    text: str
    """What is asked."""
    answer: str
    """The true answer: a pattern, unless the options are fixed or the question is open."""
    basis: Sequence[Annotation]
    """The annotations that the answer comes from."""
    subject: str = ""
    """The name that `SELF` stands for: whom the options are about."""
    partner: str = ""
    """The name that `OTHER` stands for."""
    also_true: Sequence[str] = ()
    """The patterns that are true somewhere in the segment, and so cannot be distractors."""
    stated: str = ""
    """The answer's own wording, which a pattern cannot keep if it names several people."""
    people: Mapping[str, str] = field(default_factory=dict)
    """What the people whom the prefix lists look like, by colour."""
    options: Sequence[str] = ()
    """The options as they are shown, with the right one first."""

    def shown(self, pattern: str) -> str:
        """A pattern, worded as an option of this question."""
        text = self.stated if pattern == self.answer else pattern
        text = text.replace(SELF, self.subject).replace(OTHER, self.partner)
        if self.code in ("B3", "I1", "I2"):  # These patterns are verb phrases.
            text = f"{self.subject} {text}"
        return text[:1].upper() + text[1:]

    @property
    def is_disputed(self) -> bool:
        """Whether other coders' annotations leave the answer in doubt."""
        return any(map(self.segment.is_disputed, self.basis))

    @property
    def prefix(self) -> str:
        """The lines before the question: who is who, and what counts as a response."""
        lines = [PEOPLE_LINE] if self.people else []
        lines += [f"- {colour.title()}: {look}" for colour, look in self.people.items()]
        if self.code.startswith("I"):
            lines.append(RESPONSE_LINE)
        return "\n".join(lines)


def pattern(segment: Segment, annotation: Annotation) -> str:
    """The annotation's text in one form and without names, to be offered in any clip."""
    subject = segment.name(annotation.person) if annotation.person else ""

    def placeholder(name: re.Match[str]) -> str:
        return SELF if name[0] == subject else OTHER

    return COLOUR_NAME.sub(placeholder, _phrase(segment, annotation))


def _phrase(segment: Segment, annotation: Annotation) -> str:
    """The annotation's text, fit for the middle of a sentence: `Kim hugs Sam.` is `hugs Blue`."""
    text = segment.neutral(annotation).rstrip(". ")
    if annotation.kind in BEHAVIOUR:
        text = text.removeprefix(f"{segment.name(annotation.person)} ")
    names = {colour.title() for colour in segment.colours.values()}
    first_word = text.split(" ")[0].removesuffix("'s")
    keeps_capital = first_word in names or text[:2].isupper()
    return text if keeps_capital else text[:1].lower() + text[1:]


def drafts_of(segment: Segment) -> Iterator[Draft]:
    """Every question that the segment's annotations answer."""
    everyone = {segment.colours[person]: look for person, look in segment.people.items()}
    for group in (_contextual, _behavioural, _interpersonal, _open):
        for draft in group(segment):
            draft.people = draft.people or everyone
            yield draft


def _contextual(segment: Segment) -> Iterator[Draft]:
    """Age, location and main activity."""
    for person, look in segment.people.items():
        if age := _at_keyframe(segment, "age", person):
            text = f"Which age group is {segment.name(person)} in?"
            alone = {segment.colours[person]: without_age(look)}
            yield Draft("C1", segment, text, age.text, [age], people=alone)
    if setting := _at_keyframe(segment, "setting"):
        yield _drawn("C2", segment, "Where does this take place?", setting)
    if activity := _at_keyframe(segment, "activity"):
        yield _drawn("C3", segment, "What is the main activity?", activity)


def _behavioural(segment: Segment) -> Iterator[Draft]:
    """Shared attention, the object of attention, and the event at a time."""
    when = f"at {segment.key_time - segment.start:.1f} seconds"
    for listed in dict.fromkeys(attention.person for attention in segment.of("attention")):
        named = [name for name in NAME_SEPARATOR.split(listed) if name in segment.people]
        sharers = named if len(named) > 1 else list(segment.people)
        attention = _at_keyframe(segment, "attention", listed)
        if attention and len(sharers) > 1:
            who = " and ".join(sorted(map(segment.name, sharers)))
            text = f"What attention do {who} share {when}?"
            yield Draft("B1", segment, text, attention.text, [attention])
    for person in segment.people:
        if looking := _at_keyframe(segment, "looking", person):
            text = f"What is {segment.name(person)} looking at, {when}?"
            yield _drawn("B2", segment, text, looking)
    for action in _whole_actions(segment):
        text = f"What does {segment.name(action.person)} do {_during(segment, action)}?"
        yield _drawn("B3", segment, text, action)


def _interpersonal(segment: Segment) -> Iterator[Draft]:
    """Whether someone responds to an action and, if they do, how and why."""
    for action, response in _exchanges(segment):
        actor = segment.name(action.person)
        responder = segment.name(response.person)
        reaction = REACTIONS.get(response.text.casefold().rstrip("."), "Yes")
        event = f"when {actor} {_phrase(segment, action)}, {_during(segment, action)}"
        yield Draft("I3", segment, f"Does {responder} respond {event}?", reaction, [response])
        if reaction == "Yes":
            yield _drawn("I1", segment, f"How does {responder} respond {event}?", response, actor)
            when = f"At {response.start - segment.start:.1f} seconds"
            text = f"{when}, {responder} {_phrase(segment, response)}. What brings this about?"
            yield _drawn("I2", segment, text, action, responder)


def _open(segment: Segment) -> Iterator[Draft]:
    """The open question, if a description holds at the keyframe or lies within the segment."""
    descriptions = [
        description
        for description in segment.of("description")
        if description.overlaps(segment.key_time, segment.key_time)
        or _is_inside(segment, description)
    ]
    if descriptions:
        text = "Describe how the people in this clip interact."
        yield Draft(OPEN, segment, text, " ".join(map(segment.neutral, descriptions)), descriptions)


def _exchanges(segment: Segment) -> Iterator[tuple[Annotation, Annotation]]:
    """Each action with each person's first response to it.

    A response belongs to the latest action by someone else that began before it.
    """
    answered = set()
    for response in segment.of("response"):
        causes = [
            action
            for action in segment.of("action")
            if action.person != response.person
            and action.start <= response.start <= action.end + RESPONSE_WITHIN_SECONDS
        ]
        is_in_time = response.start < segment.end - RESPONSE_SEEN_SECONDS
        if not (causes and is_in_time and response.person in segment.people):
            continue
        action = causes[-1]
        if action in _whole_actions(segment) and (action, response.person) not in answered:
            answered.add((action, response.person))
            yield action, response


def _drawn(code: str, segment: Segment, text: str, answer: Annotation, partner: str = "") -> Draft:
    """A question whose other options are to be drawn from other annotations."""
    truths = segment.of(*BEHAVIOUR) if answer.kind in BEHAVIOUR else segment.of(answer.kind)
    subject = ""
    if answer.kind not in ("setting", "activity"):
        subject = segment.name(answer.person)
        truths = [truth for truth in truths if truth.person == answer.person]
    stated = _phrase(segment, answer)
    possible_partners = [*COLOUR_NAME.findall(stated), partner, *map(segment.name, segment.people)]
    return Draft(
        code,
        segment,
        text,
        answer=pattern(segment, answer),
        basis=[answer],
        subject=subject,
        partner=next((name for name in possible_partners if name and name != subject), ""),
        also_true=[pattern(segment, truth) for truth in truths],
        stated=stated,
    )


def _at_keyframe(segment: Segment, kind: str, person: str | None = None) -> Annotation | None:
    """The annotation that holds at the keyframe. If two disagree there, neither is asked about."""
    holding = [
        annotation
        for annotation in segment.of(kind)
        if segment.holds_at_keyframe(annotation) and person in (None, annotation.person)
    ]
    texts = {annotation.text.casefold() for annotation in holding}
    return holding[0] if len(texts) == 1 else None


def _whole_actions(segment: Segment) -> list[Annotation]:
    """The actions that the segment shows from start to end."""
    return [
        action
        for action in segment.of("action")
        if _is_inside(segment, action) and action.person in segment.people
    ]


def _is_inside(segment: Segment, annotation: Annotation) -> bool:
    starts_inside = segment.start - SLACK_SECONDS <= annotation.start
    return starts_inside and annotation.end <= segment.end + SLACK_SECONDS


def _during(segment: Segment, annotation: Annotation) -> str:
    """The annotation's times in words, counted from the segment's start."""
    start = max(0.0, annotation.start - segment.start)
    end = max(0.0, annotation.end - segment.start)
    return f"between {start:.1f} and {end:.1f} seconds"
