"""A rater's way through the study. All of its state is in the database, so any restart resumes."""

import hashlib
import random
import secrets
import sqlite3
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from thinslice.study import screens, sound_check
from thinslice.study.database import Database, StorageError
from thinslice.study.materials import Materials
from thinslice.study.refusal import RefusedError
from thinslice.study.schedule import SKIPPED, Schedule
from thinslice.study.screens import Screen
from thinslice.study.settings import StudySettings
from thinslice.study.steps import Script, Step
from thinslice.study.supply import PAUSED, Supply

# A browser's clock may run a little ahead of the server's.
PLAYED_SHARE = 0.9
RECEIPT_LETTERS = "BCDFGHJKMNPQRSTVWXZ"
RECEIPT_LENGTH = 10


class PlatformIds(NamedTuple):
    """What a recruiting platform, or the lab, put in a rater's link. Each may be missing."""

    participant: str | None
    """Who the rater is there."""
    study: str | None
    """The platform's id of the study."""
    session: str | None
    """Its id of this rater's submission."""


class NotWithdrawnError(StorageError):
    """A rater asked to be deleted, and the study's file could not be written."""

    def __init__(self, cause: StorageError, receipt: str) -> None:
        super().__init__(
            f"A rater asked to withdraw, but {cause} If their page does not get through, run: "
            f"thinslice study withdraw {receipt} --db FILE"
        )
        self.receipt = receipt


class Raters:
    """A study's raters. Each is known only by the token in their cookie, whose hash is stored."""

    def __init__(
        self,
        database: Database,
        materials: Materials,
        settings: StudySettings,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.database = database
        self.materials = materials
        self.settings = settings
        self.clock = clock
        self.supply = Supply(database, materials, settings)
        self._rng = random.SystemRandom()

    def find(self, token: str) -> sqlite3.Row | None:
        """The row of the rater with this token; `None` if they have not joined."""
        return self.database.one("SELECT * FROM raters WHERE token_hash = ?", _hashed(token))

    def first_screen(self, platform: PlatformIds) -> Screen:
        """What someone who has not joined is shown. Only those who could join are asked to."""
        self._refuse_id_in_use(platform.participant)
        if self.supply.is_full(self.clock()):
            return screens.FULL
        return screens.consent(self.settings)

    def current(self, rater: sqlite3.Row) -> Screen:
        """The screen that a rater is at, once any step whose file is faulty has been left out."""
        while rater["state"] == "active" and not self.supply.files.can_serve(self._file(rater)):
            rater = self._leave_out(rater)
        if rater["state"] == "active":
            screen = self._step_screen(rater)
        elif rater["state"] == "finished":
            screen = screens.finished(self.settings, rater["receipt"])
        else:
            screen = {"kind": "no_sound"}
        return screen | {"may_begin_anew": rater["platform_id"] is None}

    def join(self, token: str, platform: PlatformIds) -> None:
        """Record consent and assign a block. Joining again changes nothing."""
        now = self.clock()
        with self.database.transaction():
            if self.find(token):
                return
            self._refuse_id_in_use(platform.participant)
            block = self.supply.next_block(now)
            if block is None:
                raise RefusedError(409, "The study is full. Thank you for your interest.")
            rater = self._add_rater(token, platform, block.modality, now)
            for number, step in enumerate(self._script(rater).steps(block.questions, self._rng)):
                self._schedule(rater).add(number, step)

    def answer(self, token: str, number: int, sent: Mapping[str, Any]) -> None:
        """Put the answer to a step on disk, and move the rater on.

        The first answer to a step stands, so it is safe to send one again.
        """
        with self.database.transaction():
            rater = self.find(token)
            now = self.clock()
            if rater is None:
                raise RefusedError(403, "This browser has not joined the study. Reload the page.")
            if number < rater["step"]:
                return
            if number > rater["step"] or rater["state"] != "active":
                raise RefusedError(409, "That is not the current step. Reload the page.")
            script = self._script(rater)
            step = self._schedule(rater)[number].step
            try:
                answer = script.checked(step, sent)
            except ValueError as error:
                raise RefusedError(422, f"The answer is not valid: {error}.") from None
            if 0 <= now - rater["last_answer"] < PLAYED_SHARE * script.seconds(step):
                raise RefusedError(425, "The clip cannot have finished yet.")
            self._save(rater, step, answer)

    def media(self, token: str, media_token: str) -> Path:
        """The file of the step that this rater is at. Refuses any other, and a faulty one."""
        rater = self.find(token)
        if rater and rater["state"] == "active":
            expected = self._schedule(rater)[rater["step"]].media_token
            path = self._file(rater)
            if path and secrets.compare_digest(expected.encode(), media_token.encode()):
                if not self.supply.files.can_serve(path):
                    raise RefusedError(410, "This clip cannot be loaded. Reload the page to go on.")
                return path
        raise RefusedError(404, "There is no such clip.")

    def withdraw(self, token: str) -> Screen:
        """Delete all the data of the rater with this token, and say whether there were any."""
        rater = self.find(token)
        if rater is None:
            return screens.NOTHING_FOUND
        try:
            self.database.delete_rater(rater["id"])
        except StorageError as error:
            raise NotWithdrawnError(error, rater["receipt"]) from None
        return screens.WITHDRAWN

    def _script(self, rater: sqlite3.Row) -> Script:
        return Script(self.materials, self.settings, rater["modality"])

    def _schedule(self, rater: sqlite3.Row) -> Schedule:
        return Schedule(self.database, rater["id"])

    def _file(self, rater: sqlite3.Row) -> Path | None:
        return self._script(rater).file(self._schedule(rater)[rater["step"]].step)

    def _step_screen(self, rater: sqlite3.Row) -> Screen:
        schedule, script = self._schedule(rater), self._script(rater)
        step, media_token = schedule[rater["step"]]
        media = f"media/{media_token}" if script.file(step) else None
        screen = {"kind": step.kind, "step": rater["step"], "media": media, **script.view(step)}
        if schedule.kind_at(rater["step"] - 1) == SKIPPED:
            screen["notice"] = screens.CLIP_LEFT_OUT
        return screen

    def _refuse_id_in_use(self, participant: str | None) -> None:
        # Handing the session over would let anyone who knows an id into it.
        if self.database.one("SELECT 1 FROM raters WHERE platform_id = ?", participant):
            raise RefusedError(409, "You began in another browser. Please go on there.")

    def _add_rater(
        self, token: str, platform: PlatformIds, modality: str, now: float
    ) -> sqlite3.Row:
        consent = screens.consent(self.settings)["text"]
        self.database.all("INSERT OR IGNORE INTO consents (text) VALUES (?)", consent)
        receipt = "".join(self._rng.choices(RECEIPT_LETTERS, k=RECEIPT_LENGTH))
        (rater,) = self.database.all(
            """INSERT INTO raters (token_hash, receipt, platform_id, platform_study,
                platform_session, consent, modality, started, last_answer)
            VALUES (?, ?, ?, ?, ?, (SELECT id FROM consents WHERE text = ?), ?, ?, ?)
            RETURNING *""",
            _hashed(token),
            receipt,
            platform.participant,
            platform.study,
            platform.session,
            consent,
            modality,
            now,
            now,
        )
        return rater

    def _save(self, rater: sqlite3.Row, step: Step, answer: Mapping[str, Any]) -> None:
        """Store the answer to the rater's current step, and where it leads."""
        self._schedule(rater).save_answer(rater["step"], answer)
        if step.kind == "attention" and not answer["passed"]:
            query = "UPDATE raters SET failed_checks = failed_checks + 1 WHERE id = ?"
            self.database.all(query, rater["id"])
        if step.kind == "sound":
            self._move_on(rater, sound_check.steps_ahead(step.plan, answer["passed"]))
        else:
            self._move_on(rater)

    def _leave_out(self, rater: sqlite3.Row) -> sqlite3.Row:
        """Move the rater past their step, to another trial if there is one. Gives their new row."""
        schedule, number = self._schedule(rater), rater["step"]
        step = schedule[number].step
        if step.kind == "sound":  # Nobody may go on without it.
            raise RefusedError(503, PAUSED)
        with self.database.transaction():
            schedule.skip(number)
            trial = step.item and self.supply.substitute(
                step.item, schedule.items(), rater["modality"], self.clock()
            )
            if trial:
                # A step of its own, or a late answer about the lost clip would be taken for it.
                schedule.insert(number + 1, self._script(rater).in_place_of(step, trial))
            return self._move_on(rater)

    def _move_on(self, rater: sqlite3.Row, steps: int | None = 1) -> sqlite3.Row:
        """Go so many steps ahead, or for `None` end as one who cannot hear. Gives the new row."""
        number = rater["step"] + (steps or 1)
        if steps is None:
            state = "no_sound"
        else:
            state = "active" if self._schedule(rater).kind_at(number) else "finished"
        query = "UPDATE raters SET step = ?, state = ?, last_answer = ? WHERE id = ? RETURNING *"
        (moved,) = self.database.all(query, number, state, self.clock(), rater["id"])
        return moved


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
