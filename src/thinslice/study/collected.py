"""What a study has collected, read from its database without anything that identifies a rater."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from thinslice.benchmarks import Rules, rules_of
from thinslice.study.database import Database
from thinslice.study.exclusions import KEPT
from thinslice.study.settings import SCALE_POINTS
from thinslice.study.setup import exported_modalities
from thinslice.study.stored import (
    StoredAnswer,
    StoredQuestion,
    has_forced_choices,
    stored_answers,
    stored_questions,
)
from thinslice.study.wording import CUES, SCALE_COLUMNS

Row = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Respondent:
    """One rater, as an export shows them."""

    about: Row
    """Their number, modality and questionnaires' answers, by column."""
    answers: Sequence[StoredAnswer]
    """What they answered in their trials, in order."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Collected:
    """All that an export is made from."""

    rules: Rules
    """The rules that the study was served under."""
    settings: Mapping[str, Any]
    """Its settings."""
    questions: Mapping[str, StoredQuestion]
    """Its questions by id, in the set's order."""
    rates_variables: bool
    """Whether each trial asked all of a codebook's variables of a clip."""
    respondents: Sequence[Respondent]
    """The raters to export who answered any trial."""


def collect(database: Database, raters: Sequence[tuple[sqlite3.Row, str]]) -> Collected:
    """Read the answers of these raters, each given with their standing, and number them."""
    settings, questions = database.fact("settings"), stored_questions(database)
    modality_names = exported_modalities(database)
    respondents: list[Respondent] = []
    for rater, standing in raters:
        if answers := stored_answers(database, rater["id"], questions):
            about = _questionnaires(database, rater["id"], settings["scale"])
            about["rater_id"] = f"R{len(respondents) + 1:03}"
            about["modality"] = modality_names[rater["modality"]]
            about["excluded"] = None if standing == KEPT else standing
            respondents.append(Respondent(about, answers))
    rules = _rules(database)
    return Collected(
        rules=rules,
        settings=settings,
        questions=questions,
        rates_variables=rules.is_codebook and not has_forced_choices(database),
        respondents=respondents,
    )


def _rules(database: Database) -> Rules:
    """The rules that the study was served under. The first release stored only their name."""
    stored = database.fact("rules")
    return Rules.from_json(stored) if stored else rules_of(database.fact("benchmark"))


def _questionnaires(database: Database, rater: int, scale: Mapping[str, Any] | None) -> Row:
    """A rater's answers to the items that they did not decline, with numbers as numbers."""
    query = "SELECT answer FROM steps WHERE rater = ? AND kind = 'form' AND answer IS NOT NULL"
    answers: Row = {}
    for step in database.all(query, rater):
        for column, text in json.loads(step["answer"]).items():
            if text:
                answers[column] = int(text) if column in (*CUES, *SCALE_COLUMNS) else text
    return answers | _scale_scores(answers, scale["reversed"]) if scale else answers


def _scale_scores(answers: Mapping[str, int], reversed_items: list[int]) -> Row:
    """Each answered item's score after reversing, with their total and mean if none is missing."""
    scores = {}
    for number, column in enumerate(SCALE_COLUMNS, 1):
        if point := answers.get(column):
            scores[column] = SCALE_POINTS + 1 - point if number in reversed_items else point
    if len(scores) < len(SCALE_COLUMNS):
        return scores
    total = sum(scores.values())
    return {**scores, "tsis_total": total, "tsis_mean": round(total / len(scores), 3)}
