"""A study's questions and answers, as its database holds them. Reading needs no set."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any, Literal

from thinslice.core.records import VARIABLE, Clip, Option, Question, Scale, Wording
from thinslice.study import asks
from thinslice.study.database import Database

Kind = Literal["forced choice"] | asks.AskType
FORCED_CHOICE: Kind = "forced choice"
TextsByKey = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredQuestion:
    """A question as it was when the study was last served."""

    wording: Wording
    """What raters read. A scale's anchors are the definitions of its options."""
    clip_id: str | None
    """The clip that it asks about; `None` in a file that only the first release served."""
    recording: str | None
    """That clip's source; `None` likewise."""
    start: float | None
    """When a codebook's window begins, in seconds; `None` for another set."""
    end: float | None
    """When it ends."""
    variable: str | None
    """Which of a codebook's questions it is; `None` for another set."""
    reference: str | None
    """The right option's key, or the reference description; `None` without one."""
    tags: Mapping[str, str]
    """The set's columns about it."""

    @property
    def id(self) -> str:
        """The question's id in its set."""
        return self.wording.question_id


@dataclass(frozen=True, slots=True, kw_only=True)
class StoredAnswer:
    """One rater's answer to one question."""

    question: StoredQuestion
    """What they were asked."""
    trial: int
    """Which of their trials asked it, from 1."""
    response: str | int
    """An option's key, a scale's number, or a text."""
    confidence: int | None
    """How sure they were, from 1; `None` in a rating trial."""
    rt_ms: int
    """The time from the start of playing or reading until the whole trial was answered."""
    decision_ms: int
    """The same, from when it could first be answered."""


def item_of(question: Question, clip: Clip, kind: Kind, max_text_length: int) -> dict[str, Any]:
    """What the `items` table keeps of a question. `asked` holds all that raters see of it."""
    wording = question.wording
    asked: dict[str, Any] = {
        "prefix": wording.prefix,
        "question": wording.text,
        "options": wording.option_texts,
    }
    if kind != FORCED_CHOICE:
        asked |= {"type": kind, "definitions": asks.definitions(wording)}
        if wording.scale:
            asked |= {"scale": asdict(wording.scale), "options": {}}  # Its points follow from it.
        if kind == "text":
            asked["max_length"] = max_text_length
    item: dict[str, Any] = {
        "asked": asked,
        "clip_id": clip.id,
        "source": clip.source,
        "reference": question.reference,
        "tags": dict(question.tags),
    }
    if window := question.window:
        item["window"] = [window.start, window.end]
    return item


def stored_items(database: Database) -> dict[str, dict[str, Any]]:
    """What `item_of` gave for each question, by id, in the set's order."""
    rows = database.all("SELECT * FROM items ORDER BY rowid")
    items = {row["id"]: json.loads(row["content"]) for row in rows}
    return dict(sorted(items.items(), key=lambda entry: entry[1].get("place", 0)))


def stored_questions(database: Database) -> dict[str, StoredQuestion]:
    """The study's questions by id, in the set's order."""
    items = stored_items(database)
    return {question_id: _question(question_id, item) for question_id, item in items.items()}


def stored_answers(
    database: Database, rater: int, questions: Mapping[str, StoredQuestion]
) -> list[StoredAnswer]:
    """A rater's answers in the order given, one for each question, without the practice."""
    steps = database.all(
        """SELECT item, answer FROM steps
        WHERE rater = ? AND kind = 'trial' AND answer IS NOT NULL ORDER BY number""",
        rater,
    )
    answers = []
    for number, step in enumerate(steps, 1):
        answer = json.loads(step["answer"])
        responses = answer.get("responses") or {step["item"]: answer["response"]}
        answers += [
            StoredAnswer(
                question=questions[question_id],
                trial=number,
                response=response,
                confidence=answer.get("confidence"),
                rt_ms=answer["rt_ms"],
                decision_ms=answer["decision_ms"],
            )
            for question_id, response in responses.items()
        ]
    return answers


def has_rating_trials(database: Database) -> bool:
    """Whether any question is asked in a rating trial."""
    query = "SELECT 1 FROM items WHERE json_extract(content, '$.asked.type') IS NOT NULL"
    return database.one(f"{query} LIMIT 1") is not None


def has_forced_choices(database: Database) -> bool:
    """Whether any question is asked as a forced choice, with a confidence."""
    query = "SELECT 1 FROM items WHERE json_extract(content, '$.asked.type') IS NULL"
    return database.one(f"{query} LIMIT 1") is not None


def _question(question_id: str, item: Mapping[str, Any]) -> StoredQuestion:
    asked = item["asked"]
    scale = Scale(**asked["scale"]) if "scale" in asked else None
    definitions = tuple(asked.get("definitions", {}).items())
    options = _options(tuple(asked["options"].items()), scale, definitions)
    start, end = item.get("window", (None, None))
    return StoredQuestion(
        wording=Wording(question_id, asked["prefix"], asked["question"], options, scale),
        clip_id=item.get("clip_id"),
        recording=item.get("source"),
        start=start,
        end=end,
        variable=item["tags"][VARIABLE] if "window" in item else None,
        reference=item["reference"],
        tags=item["tags"],
    )


@lru_cache  # Every clip of a codebook has the same options, and a slider may have 201.
def _options(texts: TextsByKey, scale: Scale | None, definitions: TextsByKey) -> tuple[Option, ...]:
    if scale:
        texts = tuple((str(point), str(point)) for point in scale.points)
    defined = dict(definitions)
    return tuple(Option(key, text, definition=defined.get(key, "")) for key, text in texts)
