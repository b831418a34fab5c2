"""The questions that a segment's annotations can answer, before their options are chosen."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from thinslice.building.questions.annotations import AGES, ATTENTION, Annotation
from thinslice.building.questions.segments import COLOURS, Segment

PEOPLE_LINE = "The people in this clip are named by colours, which say nothing of their looks."
RESPONSE_LINE = "Count as a response only what is directed at the other person."
NO_RESPONSE = ("none", "no", "nothing", "no response", "no reaction", "does nothing", "-")
REACTIONS = dict.fromkeys((*NO_RESPONSE, "does not respond", "does not react"), "No")
REACTIONS |= dict.fromkeys(("unclear", "unsure", "unknown", "cannot tell", "?"), "Unclear")
FIXED_OPTIONS = {
    "C1": [*AGES.values()],
    "B1": [*ATTENTION.values()],
    "I3": ["Yes", "No", "Unclear"],
}
RESPONSE_WITHIN_SECONDS = 3
SELF, OTHER = "\0self", "\0other"
AGE_WORDS = re.compile(
    r"\b(?:\w+[- ](?:year|month)s?[- ]old|aged? \d+|young(?:er|est)?|old(?:er|est)?|elderly|"
    r"little|teenaged?|grown)\b ?",
    re.IGNORECASE,
)
AGE_NOUNS = re.compile(
    r"\b(?:(?:baby|infant|toddler|child|kid|boy|girl|preschooler|pupil|teen|teenager|adolescent|"
    r"adult|man|woman|lady|(?:grand)?(?:mother|father|parent|ma|pa)|mum|mom|dad|son|daughter|"
    r"teacher|caregiver|person)\b ?)+",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Draft:
    code: str
    segment: Segment
    text: str
    answer: str
    """As shown, for a fixed set of options or an open question. Otherwise a `pattern`."""
    subject: str = ""
    """The colour that the options are about."""
    partner: str = ""
    also_true: Sequence[str] = ()
    """Patterns."""
    stated: str = ""
    """The answer's own wording, which a pattern cannot keep if it names several people."""
    people: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[str] = ()
    """As shown, with the right one first."""

    def shown(self, pattern: str) -> str:
        text = self.stated if pattern == self.answer else pattern
        text = text.replace(SELF, self.subject).replace(OTHER, self.partner)
        text = f"{self.subject} {text}" if self.code in ("B3", "I1", "I2") else text
        return text[:1].upper() + text[1:]

    @property
    def prefix(self) -> str:
        lines = [f"- {colour.title()}: {look}" for colour, look in self.people.items()]
        return "\n".join(
            [*[PEOPLE_LINE] * bool(lines), *lines, *[RESPONSE_LINE] * (self.code[0] == "I")]
        )


def pattern(segment: Segment, annotation: Annotation) -> str:
    """Its text in one form, and without names, so that it can be offered in another clip."""
    own = segment.name(annotation.person) if annotation.person else ""
    return _NAME.sub(lambda found: SELF if found[0] == own else OTHER, _plain(segment, annotation))


_NAME = re.compile(rf"\b(?:{'|'.join(colour.title() for colour in COLOURS)})\b")


def _plain(segment: Segment, annotation: Annotation) -> str:
    text = segment.neutral(annotation.text).rstrip(". ")
    if annotation.kind in ("action", "response"):
        text = text.removeprefix(f"{segment.name(annotation.person)} ")
    names = {colour.title() for colour in segment.colours.values()}
    keeps_capital = text.split(" ")[0].removesuffix("'s") in names or text[:2].isupper()
    return text if keeps_capital else text[:1].lower() + text[1:]


def without_age(description: str) -> str:
    text = AGE_NOUNS.sub(
        lambda m: "person" + " " * m[0].endswith(" "), AGE_WORDS.sub("", description)
    )
    return re.sub(r"\b([Aa])n (?=[^aeiou])", r"\1 ", text).strip(" ,") or "a person"


def drafts_of(segment: Segment) -> Iterator[Draft]:
    everyone = {segment.colours[person]: look for person, look in segment.people.items()}
    for draft in (*_contextual(segment), *_behavioural(segment), *_interpersonal(segment)):
        draft.people = draft.people or everyone
        yield draft
    told = [
        a
        for a in segment.of("description")
        if a.overlaps(segment.key, segment.key) or _is_inside(segment, a)
    ]
    if told:
        story = " ".join(segment.neutral(each.text) for each in told)
        yield Draft(
            "O", segment, "Describe how the people in this clip interact.", story, people=everyone
        )


def _is_inside(segment: Segment, annotation: Annotation) -> bool:
    return segment.start - 0.05 <= annotation.start and annotation.end <= segment.end + 0.05


def _at_key(segment: Segment, kind: str, person: str | None = None) -> Annotation | None:
    """The one that holds at the keyframe. If two disagree there, neither is asked about."""
    found = [
        each
        for each in segment.of(kind)
        if each.start - 0.05 <= segment.key < each.end and person in (None, each.person)
    ]
    return found[0] if len({each.text.casefold() for each in found}) == 1 else None


def _during(segment: Segment, annotation: Annotation) -> str:
    start, end = (max(0.0, time - segment.start) for time in (annotation.start, annotation.end))
    return f"between {start:.1f} and {end:.1f} seconds"


def _drawn(code: str, segment: Segment, text: str, answer: Annotation, partner: str = "") -> Draft:
    """A question whose other options are to come from other annotations."""
    kinds = ("action", "response") if answer.kind in ("action", "response") else (answer.kind,)
    is_personal = answer.kind not in ("setting", "activity")
    true = [a for a in segment.of(*kinds) if not is_personal or a.person == answer.person]
    subject, stated = segment.name(answer.person) if is_personal else "", _plain(segment, answer)
    others = [*_NAME.findall(stated), partner, *map(segment.name, segment.people)]
    partner = next((name for name in others if name and name != subject), "")
    also_true = [pattern(segment, each) for each in true]
    return Draft(code, segment, text, pattern(segment, answer), subject, partner, also_true, stated)


def _contextual(segment: Segment) -> Iterator[Draft]:
    for person, look in segment.people.items():
        if age := _at_key(segment, "age", person):
            text = f"Which age group is {segment.name(person)} in?"
            yield Draft(
                "C1", segment, text, age.text, people={segment.colours[person]: without_age(look)}
            )
    if setting := _at_key(segment, "setting"):
        yield _drawn("C2", segment, "Where does this take place?", setting)
    if activity := _at_key(segment, "activity"):
        yield _drawn("C3", segment, "What is the main activity?", activity)


def _behavioural(segment: Segment) -> Iterator[Draft]:
    when = f"at {segment.key - segment.start:.1f} seconds"
    for listed in dict.fromkeys(each.person for each in segment.of("attention")):
        named = [
            name for name in re.split(r"\s*(?:[,;&+]|\band\b)\s*", listed) if name in segment.people
        ]
        pair = named if len(named) > 1 else list(segment.people)
        if len(pair) > 1 and (attention := _at_key(segment, "attention", listed)):
            who = " and ".join(sorted(map(segment.name, pair)))
            yield Draft("B1", segment, f"What attention do {who} share {when}?", attention.text)
    for person in segment.people:
        if looking := _at_key(segment, "looking", person):
            yield _drawn(
                "B2", segment, f"What is {segment.name(person)} looking at, {when}?", looking
            )
    for action in _actions(segment):
        text = f"What does {segment.name(action.person)} do {_during(segment, action)}?"
        yield _drawn("B3", segment, text, action)


def _actions(segment: Segment) -> list[Annotation]:
    return [
        a for a in segment.of("action") if _is_inside(segment, a) and a.person in segment.people
    ]


def _interpersonal(segment: Segment) -> Iterator[Draft]:
    """A response belongs to the latest action by someone else that began before it."""
    by_action: dict[tuple[Annotation, str], Annotation] = {}
    for response in segment.of("response"):
        before = [
            action
            for action in segment.of("action")
            if action.person != response.person
            and action.start <= response.start <= action.end + RESPONSE_WITHIN_SECONDS
        ]
        is_seen = response.start < segment.end - 0.5 and response.person in segment.people
        if before and is_seen and before[-1] in _actions(segment):
            by_action.setdefault((before[-1], response.person), response)
    for (action, _), response in by_action.items():
        actor, responder = segment.name(action.person), segment.name(response.person)
        reaction = REACTIONS.get(response.text.casefold().rstrip("."), "Yes")
        event = f"when {actor} {_plain(segment, action)}, {_during(segment, action)}"
        yield Draft("I3", segment, f"Does {responder} respond {event}?", reaction)
        if reaction == "Yes":
            yield _drawn("I1", segment, f"How does {responder} respond {event}?", response, actor)
            at = f"At {response.start - segment.start:.1f} seconds"
            text = f"{at}, {responder} {_plain(segment, response)}. What brings this about?"
            yield _drawn("I2", segment, text, action, responder)
