"""Tie a database to its set and settings, so that an export needs neither."""

import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from thinslice.core.errors import InputError, abridged
from thinslice.media.clips import content_of
from thinslice.study import asks
from thinslice.study.database import Database
from thinslice.study.materials import Materials
from thinslice.study.modalities import MODALITY_OF_INPUT
from thinslice.study.settings import StudySettings
from thinslice.study.stored import FORCED_CHOICE, has_rating_trials, item_of, stored_items

RATING_TRIALS_FORMAT = 2
SOUND_SETTINGS = ("nest_sound", "sound")
PARTS_ASKED = {
    "prefix": "instructions",
    "question": "text",
    "options": "options",
    "definitions": "definitions or anchors",
    "scale": "scale",
    "type": "control",
    "max_length": "max_text_length",
}
"""What a message calls each key of an item's `asked`."""
RESTORE = "Raters have begun, so restore it, or start another --db."

Items = Mapping[str, dict[str, Any]]
"""What the `items` table holds of each question, by its id."""


def register(database: Database, materials: Materials, settings: StudySettings) -> None:
    """Store the questions, rules and settings. Once a rater has begun, refuses some changes."""
    rules = materials.benchmark.rules
    items = _items(materials)
    names = {name: modality.exported_as for name, modality in materials.modalities.items()}
    with database.transaction():
        if database.one("SELECT 1 FROM raters"):
            _check_settings(database, materials, asdict(settings))
            before = stored_items(database)
            _check_items(database, before, items)
            # A file that is away for one start must not come back as another.
            for question_id, then in before.items():
                items[question_id]["clip"] = then["clip"] | items[question_id]["clip"]
            _check_modalities(database, materials)
            names |= exported_modalities(database)
        else:
            database.all("DELETE FROM items")
        for question_id, item in items.items():
            database.all(
                """INSERT INTO items VALUES (?, ?)
                ON CONFLICT (id) DO UPDATE SET content = excluded.content""",
                question_id,
                json.dumps(item),
            )
        if materials.has_rating_trials:
            database.raise_version(RATING_TRIALS_FORMAT)
        database.set_fact("settings", asdict(settings))
        database.set_fact("benchmark", rules.name)
        database.set_fact("rules", rules.to_json())
        database.set_fact("modality_names", names)
        for name in ("progress_secret", "invitation", "cookie"):
            database.set_fact(name, database.fact(name) or secrets.token_urlsafe(18))


def began_with_choices(path: Path) -> bool:
    """Whether raters have begun this database with forced choices alone, which it then keeps."""
    if not path.is_file():
        return False
    with Database(path, create=True) as database:
        return bool(database.one("SELECT 1 FROM raters")) and not has_rating_trials(database)


def exported_modalities(database: Database) -> dict[str, str]:
    """What an export calls each modality. The first release stored none, and renamed none."""
    unchanged = {modality: modality for modality in MODALITY_OF_INPUT.values()}
    return dict(database.fact("modality_names", unchanged))


def _items(materials: Materials) -> Items:
    clips = materials.benchmark.clips
    hashes = {name: content_of(clip) for name, clip in clips.items()}
    items = {}
    for place, question in enumerate(materials.questions):
        is_rated = materials.layout.is_rated(question)
        kind = asks.type_of(question.wording) if is_rated else FORCED_CHOICE
        item = item_of(question, clips[question.clip_id], kind, materials.max_text_length)
        items[question.id] = item | {"clip": hashes[question.clip_id], "place": place}
    return items


def _check_settings(database: Database, materials: Materials, now: Mapping[str, Any]) -> None:
    """Refuse values under which the answers already given would mean something else."""
    then = database.fact("settings")
    fixed = ["confidence", "scale"] if materials.has_forced_choices else ["scale"]
    changed = [name for name in fixed if then.get(name) != now[name]]
    if _turns_sound_on(then) != _turns_sound_on(now):
        changed += [name for name in SOUND_SETTINGS if then.get(name) or now[name]]
    if now["open_questions"] and not (then.get("open_questions") or has_rating_trials(database)):
        changed.append("open_questions")
    if changed:
        raise InputError(f"{database.path} was begun with another {changed[0]} setting. {RESTORE}")


def _turns_sound_on(settings: Mapping[str, Any]) -> bool:
    return any(settings.get(name) for name in SOUND_SETTINGS)


def _check_items(database: Database, before: Items, items: Items) -> None:
    """Refuse a change to what raters saw. Questions may be added, and references corrected."""
    gone, swapped = [], []
    differences: dict[str, None] = {}  # As a set, in order.
    for question_id, then in before.items():
        now = items.get(question_id)
        if now is None:
            gone.append(question_id)
        elif parts := _reworded_parts(then["asked"], now["asked"]):
            gone.append(question_id)
            differences |= dict.fromkeys(parts)
        elif _has_other_files(then["clip"], now["clip"]):
            swapped.append(question_id)
    if gone:
        where = f" (other {', '.join(differences)})" if differences else ""
        raise InputError(
            f"{database.path} has {abridged(gone)}, now gone or reworded{where}. {RESTORE}"
        )
    if swapped:
        raise InputError(f"{database.path} has other clips for {abridged(swapped)}. {RESTORE}")


def _reworded_parts(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """What differs between two versions of all that raters see of a question."""
    parts = [name for key, name in PARTS_ASKED.items() if then.get(key) != now.get(key)]
    # A rating trial's answer is an option's place, so an open page would be misread.
    if not parts and "type" in then and list(then["options"]) != list(now["options"]):
        return ["order of options"]
    return parts


def _has_other_files(then: Mapping[str, str], now: Mapping[str, str]) -> bool:
    """Whether a file of a clip has changed. One that was added or removed does not count."""
    return any(then[kind] != now[kind] for kind in then.keys() & now.keys())


def _check_modalities(database: Database, materials: Materials) -> None:
    for (modality,) in database.all("SELECT DISTINCT modality FROM raters WHERE state = 'active'"):
        if modality not in materials.modalities:
            raise InputError(
                f"{database.path} has unfinished raters of the {modality} modality. {RESTORE}"
            )
