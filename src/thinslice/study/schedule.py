"""A rater's rows in the `steps` table."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from thinslice.study.database import Database
from thinslice.study.steps import Step

SKIPPED = "skipped"
"""The `kind` of a step that was left out, because its file could not be served."""


class Scheduled(NamedTuple):
    """A step as it is stored."""

    step: Step
    """What was drawn for the rater."""
    media_token: str
    """The name under which its clip is served."""


@dataclass(frozen=True, slots=True)
class Schedule:
    """One rater's steps, numbered from 0."""

    database: Database
    """The study's file."""
    rater: int
    """The id of the rater's row."""

    def __getitem__(self, number: int) -> Scheduled:
        query = "SELECT * FROM steps WHERE rater = ? AND number = ?"
        (row,) = self.database.all(query, self.rater, number)
        return Scheduled(Step(row["kind"], row["item"], json.loads(row["plan"])), row["token"])

    def kind_at(self, number: int) -> str | None:
        """The kind of the step with this number; `None` if there is none."""
        query = "SELECT kind FROM steps WHERE rater = ? AND number = ?"
        row = self.database.one(query, self.rater, number)
        return row["kind"] if row else None

    def items(self) -> set[str]:
        """The ids of all the trials that the rater was given, or is yet to be."""
        query = "SELECT item FROM steps WHERE rater = ? AND item IS NOT NULL"
        return {row["item"] for row in self.database.all(query, self.rater)}

    def add(self, number: int, step: Step) -> None:
        """Store a step under a number that is free."""
        self.database.all(
            "INSERT INTO steps (rater, number, kind, item, token, plan) VALUES (?, ?, ?, ?, ?, ?)",
            self.rater,
            number,
            step.kind,
            step.item,
            secrets.token_urlsafe(24),
            json.dumps(step.plan),
        )

    def insert(self, number: int, step: Step) -> None:
        """Store a step under this number, and move those from there on up by one."""
        # By way of negative numbers, as no two rows may share one even for a moment.
        aside = "UPDATE steps SET number = -(number + 1) WHERE rater = ? AND number >= ?"
        back = "UPDATE steps SET number = -number WHERE rater = ? AND number < 0"
        self.database.all(aside, self.rater, number)
        self.database.all(back, self.rater)
        self.add(number, step)

    def save_answer(self, number: int, answer: Mapping[str, Any]) -> None:
        """Store the answer to a step."""
        query = "UPDATE steps SET answer = ? WHERE rater = ? AND number = ?"
        self.database.all(query, json.dumps(answer), self.rater, number)

    def skip(self, number: int) -> None:
        """Mark a step as left out, so that it counts as no rating."""
        query = "UPDATE steps SET kind = ? WHERE rater = ? AND number = ?"
        self.database.all(query, SKIPPED, self.rater, number)
