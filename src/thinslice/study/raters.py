"""A rater's way through the study. All of its state is in the database, so any restart resumes."""

import hashlib
import json
import random
import secrets
import sqlite3
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from thinslice.study import assignment
from thinslice.study.database import Database
from thinslice.study.materials import Materials
from thinslice.study.settings import StudySettings
from thinslice.study.steps import SOUND_TRIES, Script, Step
from thinslice.study.wording import TRIAL_CONSENT

# A browser's clock may run a little ahead of the server's.
PLAYED_SHARE = 0.9
RECEIPT_LETTERS = "BCDFGHJKMNPQRSTVWXZ"


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Raters:
    """A rater is known only by the token in their cookie, of which a hash is stored."""

    def __init__(
        self,
        database: Database,
        materials: Materials,
        settings: StudySettings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.database, self.materials, self.settings = database, materials, settings
        self.clock, self._rng = clock, random.SystemRandom()

    def find(self, token: str) -> sqlite3.Row | None:
        return self.database.one("SELECT * FROM raters WHERE token_hash = ?", _hashed(token))

    def current(self, token: str) -> dict[str, Any]:
        """The screen that this browser is at."""
        settings, rater = self.settings, self.find(token)
        if rater is None:
            return {"kind": "consent", "heading": settings.title, "text": self._consent}
        if rater["state"] == "no_sound":
            return {"kind": "no_sound"}
        if rater["state"] == "finished":
            code = settings.completion_code or rater["receipt"]
            return {
                "kind": "finished",
                "code": code,
                "receipt": rater["receipt"],
                "redirect": settings.redirect,
            }
        step, token = self._step(rater, rater["step"])
        script = self._script(rater)
        media = f"media/{token}" if script.file(step) else None
        return {"kind": step.kind, "step": rater["step"], "media": media, **script.view(step)}

    def join(self, token: str, platform: tuple[str | None, str | None, str | None]) -> None:
        """Record consent and assign a block. Joining again changes nothing."""
        database, materials, now = self.database, self.materials, self.clock()
        with database.transaction():
            if self.find(token):
                return
            if self.settings.prolific and not platform[0]:
                raise RefusedError(400, "This link lacks your Prolific ID. Open it from Prolific.")
            # Handing the session over would let anyone who knows an id into it.
            if database.one("SELECT 1 FROM raters WHERE platform_id = ?", platform[0]):
                raise RefusedError(409, "You began in another browser. Please go on there.")
            found = assignment.ratings_held(database, self.settings, now)
            held = {modality: found[modality] for modality in materials.shown}
            target = self.settings.ratings_per_clip
            modality = assignment.choose_modality(held, materials.questions, target, self._rng)
            if modality is None:
                raise RefusedError(409, "The study is full. Thank you for your interest.")
            draw = (
                assignment.balanced_block
                if materials.benchmark.rules.arms
                else assignment.varied_block
            )
            block = draw(materials.questions, held[modality], self.settings.block_size, self._rng)
            database.all("INSERT OR IGNORE INTO consents (text) VALUES (?)", self._consent)
            receipt = "".join(self._rng.choices(RECEIPT_LETTERS, k=10))
            (rater,) = database.all(
                """INSERT INTO raters (token_hash, receipt, platform_id, platform_study,
                    platform_session, consent, modality, started, last_answer)
                VALUES (?, ?, ?, ?, ?, (SELECT id FROM consents WHERE text = ?), ?, ?, ?)
                RETURNING *""",
                *(_hashed(token), receipt, *platform, self._consent, modality, now, now),
            )
            for number, step in enumerate(self._script(rater).steps(block, self._rng)):
                database.all(
                    "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?, NULL)",
                    *(rater["id"], number, step.kind, step.item),
                    *(secrets.token_urlsafe(24), json.dumps(step.plan)),
                )

    def answer(self, token: str, number: int, given: Mapping[str, Any]) -> None:
        """On disk when this returns. The first answer to a step stands, so resending is safe."""
        with self.database.transaction():
            rater, now = self._consenting(token), self.clock()
            if number < rater["step"]:
                return
            if number > rater["step"] or rater["state"] != "active":
                raise RefusedError(409, "That is not the current step. Reload the page.")
            script, (step, _) = self._script(rater), self._step(rater, number)
            try:
                answer = script.checked(step, given)
            except ValueError as error:
                raise RefusedError(422, f"The answer is not valid: {error}.") from None
            if 0 <= now - rater["last_answer"] < PLAYED_SHARE * script.seconds(step):
                raise RefusedError(425, "The clip cannot have finished yet.")
            self.database.all(
                "UPDATE steps SET answer = ? WHERE rater = ? AND number = ?",
                *(json.dumps(answer), rater["id"], number),
            )
            failed = step.kind == "attention" and not answer["passed"]
            self.database.all(
                """UPDATE raters SET step = ?, state = ?, last_answer = ?,
                    failed_checks = failed_checks + ? WHERE id = ?""",
                *(*self._after(rater, step, answer), now, failed, rater["id"]),
            )

    def media(self, token: str, media_token: str) -> Path:
        """Only the clip of the step that this rater is at."""
        if (rater := self.find(token)) and rater["state"] == "active":
            step, own = self._step(rater, rater["step"])
            if secrets.compare_digest(own.encode(), media_token.encode()) and (
                path := self._script(rater).file(step)
            ):
                return path
        raise RefusedError(404, "There is no such clip.")

    def withdraw(self, token: str) -> None:
        if rater := self.find(token):
            self.database.delete_rater(rater["id"])

    @property
    def _consent(self) -> str:
        return self.settings.consent or TRIAL_CONSENT

    def _consenting(self, token: str) -> sqlite3.Row:
        if (rater := self.find(token)) is None:
            raise RefusedError(403, "This browser has not joined the study. Reload the page.")
        return rater

    def _script(self, rater: sqlite3.Row) -> Script:
        return Script(self.materials, self.settings, rater["modality"])

    def _step(self, rater: sqlite3.Row, number: int) -> tuple[Step, str]:
        query = "SELECT * FROM steps WHERE rater = ? AND number = ?"
        (row,) = self.database.all(query, rater["id"], number)
        return Step(row["kind"], row["item"], json.loads(row["plan"])), row["token"]

    def _after(self, rater: sqlite3.Row, step: Step, answer: Mapping[str, Any]) -> tuple[int, str]:
        following = rater["step"] + 1
        if step.kind == "sound":
            tries_left = SOUND_TRIES - 1 - step.plan["try"]
            if answer["passed"]:
                return following + tries_left, "active"
            return following, "active" if tries_left else "no_sound"
        query = "SELECT 1 FROM steps WHERE rater = ? AND number = ?"
        return following, "active" if self.database.one(
            query, rater["id"], following
        ) else "finished"


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
