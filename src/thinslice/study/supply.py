"""What can be given out now, going by the ratings held and the files that can be served."""

import random
from collections import Counter
from dataclasses import replace

from thinslice.study import assignment
from thinslice.study.database import Database
from thinslice.study.file_watch import FileWatch
from thinslice.study.materials import Materials
from thinslice.study.refusal import RefusedError
from thinslice.study.settings import StudySettings
from thinslice.study.trials import Trial

PAUSED = (
    "The study's clips cannot be loaded just now, and the researchers have been told. Keep this "
    "page open, or come back later."
)


class Supply:
    """Gives blocks to new raters, and another trial in place of one whose clip is faulty."""

    def __init__(self, database: Database, materials: Materials, settings: StudySettings) -> None:
        self.files = FileWatch(materials)
        self._database = database
        self._materials = materials
        self._settings = settings
        self._rng = random.SystemRandom()

    def is_full(self, now: float) -> bool:
        """Whether `next_block` would have none."""
        materials, target = self._servable(), self._settings.ratings_per_clip
        if target is None:
            return False
        held = self._held(now)
        return assignment.choose_modality(held, materials.questions, target, self._rng) is None

    def next_block(self, now: float) -> assignment.Block | None:
        """A new rater's block; `None` when the study is full."""
        return assignment.next_block(self._servable(), self._settings, self._held(now), self._rng)

    def substitute(self, lost: str, given: set[str], modality: str, now: float) -> Trial | None:
        """A trial to ask in place of the `lost` one; `None` if there is no other to give.

        `given` holds the ids of the rater's trials. Like a block, it prefers a clip that is new to
        them, then the label that keeps them balanced, and then the fewest ratings.
        """
        materials, held = self._materials, self._held(now)[modality]
        questions = {question.id: question for question in materials.questions}
        clips_given = {questions[trial_id].clip_id for trial_id in given}
        has_labels = materials.benchmark.rules.fixed_labels

        def cost(trial: Trial) -> tuple[bool, bool, int]:
            unbalances = has_labels and questions[trial.id].reference != questions[lost].reference
            return (
                trial.clip_id in clips_given,
                bool(unbalances),
                assignment.ratings_of(trial, held),
            )

        others = [
            trial
            for trial in materials.trials
            if given.isdisjoint(question.id for question in trial.questions)
        ]
        for trial in sorted(self._rng.sample(others, len(others)), key=cost):
            if self.files.can_serve(materials.shown[modality][trial.id].file):
                return trial
        return None

    def _held(self, now: float) -> dict[str, Counter[str]]:
        held = assignment.ratings_held(self._database, self._settings, now)
        return {modality: held[modality] for modality in self._materials.modalities}

    def _servable(self) -> Materials:
        """The materials less the clips known to be faulty. Refuses if that leaves none.

        Such a clip gains no ratings, so it would be in every block, and keep the study open.
        """
        faulty = self.files.known_faulty()
        if not faulty:
            return self._materials
        questions = [
            question
            for question in self._materials.questions
            if not any(
                shown[question.id].file in faulty for shown in self._materials.shown.values()
            )
        ]
        if not questions:
            raise RefusedError(503, PAUSED)
        return replace(self._materials, questions=questions)
