"""Tie a database to its set and settings, so that an export needs neither."""

import json
import secrets
from dataclasses import asdict
from typing import Any

from thinslice.core.errors import InputError, abridged
from thinslice.core.records import Question
from thinslice.media.clips import content_of
from thinslice.study.database import Database
from thinslice.study.materials import Materials
from thinslice.study.settings import StudySettings

# Under other values, the answers already given would mean something else.
FIXED_ONCE_BEGUN = ("confidence", "scale", "nest_sound")


def register(database: Database, materials: Materials, settings: StudySettings) -> None:
    clips = {name: content_of(clip) for name, clip in materials.benchmark.clips.items()}
    items, chosen = (
        {q.id: _content(q, clips[q.clip_id]) for q in materials.questions},
        asdict(settings),
    )
    with database.transaction():
        if database.one("SELECT 1 FROM raters"):
            _check_unchanged(database, items, chosen, materials)
        else:
            database.all("DELETE FROM items")
        for name, content in items.items():
            database.all(
                """INSERT INTO items VALUES (?, ?)
                ON CONFLICT (id) DO UPDATE SET content = excluded.content""",
                name,
                json.dumps(content),
            )
        database.set_fact("settings", chosen)
        database.set_fact("benchmark", materials.benchmark.rules.name)
        for name in ("progress_secret", "invitation", "cookie"):
            database.set_fact(name, database.fact(name) or secrets.token_urlsafe(18))


def _content(question: Question, clip: dict[str, str]) -> dict[str, Any]:
    wording = question.wording
    options = {option.key: option.text for option in wording.options}
    asked = {"prefix": wording.prefix, "question": wording.text, "options": options}
    return {
        "asked": asked,
        "clip": clip,
        "reference": question.reference,
        "tags": dict(question.tags),
    }


def _check_unchanged(
    database: Database, items: dict[str, Any], chosen: dict[str, Any], materials: Materials
) -> None:
    """Questions may be added, and references corrected."""
    fix = "Raters have begun, so restore it, or start another --db."
    earlier = database.fact("settings")
    if changed := [name for name in FIXED_ONCE_BEGUN if earlier.get(name) != chosen[name]]:
        raise InputError(f"{database.path} was begun with another {changed[0]} setting. {fix}")
    stored = {row["id"]: json.loads(row["content"]) for row in database.all("SELECT * FROM items")}
    if gone := [
        name for name in stored if items.get(name, {}).get("asked") != stored[name]["asked"]
    ]:
        raise InputError(f"{database.path} has {abridged(gone)}, now gone or reworded. {fix}")
    if swapped := [
        name
        for name, then in stored.items()
        if any(items[name]["clip"].get(kind, own) != own for kind, own in then["clip"].items())
    ]:
        raise InputError(f"{database.path} has other clips for {abridged(swapped)}. {fix}")
    active = database.all("SELECT DISTINCT modality FROM raters WHERE state = 'active'")
    if dropped := [row[0] for row in active if row[0] not in materials.shown]:
        raise InputError(
            f"{database.path} has unfinished raters of the {dropped[0]} modality. {fix}"
        )
