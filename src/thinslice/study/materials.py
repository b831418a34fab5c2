"""What a study shows: each question with its browser-ready media, a practice trial, and beeps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.core.errors import InputError
from thinslice.core.records import Question, Wording
from thinslice.runs.transcripts import transcripts_for
from thinslice.study import asks, practice, sound_check
from thinslice.study.modalities import Presentation, presentations
from thinslice.study.practice import PRACTICE
from thinslice.study.recordings import Recording, prepare_recordings, require_every_clip
from thinslice.study.settings import StudySettings
from thinslice.study.trials import Layout, Shown, Trial, layout_of, narrowed_to_asked


@dataclass(frozen=True, kw_only=True)
class Materials:
    """All that a study's raters may be shown."""

    benchmark: Benchmark
    """The set, narrowed to the questions that are asked and their clips."""
    questions: Sequence[Question]
    """The questions to rate: all but those about the practice clip."""
    layout: Layout
    """How they are shared among trials."""
    modalities: Mapping[str, Presentation]
    """The modalities that raters are shared among."""
    shown: Mapping[str, Mapping[str, Shown]]
    """What each trial shows, by modality and then by question id or `PRACTICE`."""
    practice_asks: Mapping[str, Sequence[Wording]]
    """What the practice asks, by modality; nothing where it is a forced choice."""
    beeps: Mapping[int, Path]
    """The sound check's files, by their number of beeps."""
    max_text_length: int
    """The most characters in an answer to an open question."""

    @cached_property
    def trials(self) -> list[Trial]:
        """The trials that blocks are drawn from."""
        return self.layout.trials(self.questions)

    @cached_property
    def has_forced_choices(self) -> bool:
        """Whether any trial is a forced choice."""
        return not all(trial.is_rating for trial in self.trials)

    @cached_property
    def has_rating_trials(self) -> bool:
        """Whether any trial is not."""
        return any(trial.is_rating for trial in self.trials)

    @cached_property
    def max_text_bytes(self) -> int:
        """The most that free text can add to one request, in any script."""
        texts = max(
            sum(not question.wording.options for question in trial.questions)
            for trial in self.trials
        )
        return texts * self.max_text_length * asks.MAX_BYTES_A_CHARACTER

    def has_sound(self, modality: str) -> bool:
        """Whether the raters of this modality hear the clips."""
        return "audio" in self.modalities[modality].inputs


def prepare_materials(
    benchmark: Benchmark, settings: StudySettings, folder: Path, *, only_choices: bool = False
) -> Materials:
    """Make the study's media in `folder`, or find them there. Refuses a set it cannot show.

    `only_choices` is for a database that raters began with forced choices alone.
    """
    if benchmark.is_blind:
        benchmark.require_references("a study")
    modalities = presentations(benchmark, settings)
    layout = layout_of(benchmark, only_choices)
    benchmark = narrowed_to_asked(benchmark, layout, settings.open_questions)
    set_aside = practice.set_aside(benchmark, layout.trials(benchmark.questions), settings.practice)
    practice_clips = {trial.clip_id for trial in set_aside}
    rated = [question for question in benchmark.questions if question.clip_id not in practice_clips]
    if not rated:
        setting = "practice" if set_aside else "open_questions = false"
        raise InputError(f"{benchmark.table} has no question left to rate. Take out {setting}.")

    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    beeps = {count: sound_check.write_beeps(folder, count) for count in sound_check.BEEPS}
    recordings = prepare_recordings(benchmark, modalities, folder)
    shown, practice_asks = {}, {}
    for modality in modalities:
        if modality == "text":
            by_question = _trials_to_read(benchmark, settings.reading_seconds)
        else:
            by_question = _trials_to_play(benchmark, recordings[modality])
        if set_aside:
            by_question[PRACTICE] = by_question[set_aside[0].id]
            practice_asks[modality] = _asks_of(set_aside[0])
        else:
            by_question[PRACTICE] = practice.neutral(modality, folder, beeps)
            practice_asks[modality] = _neutral_asks(by_question[PRACTICE].wording, layout, rated)
        shown[modality] = by_question
    return Materials(
        benchmark=benchmark,
        questions=rated,
        layout=layout,
        modalities=modalities,
        shown=shown,
        practice_asks=practice_asks,
        beeps=beeps,
        max_text_length=settings.max_text_length,
    )


def _asks_of(trial: Trial) -> list[Wording]:
    return [question.wording for question in trial.questions] if trial.is_rating else []


def _neutral_asks(neutral: Wording, layout: Layout, rated: Sequence[Question]) -> list[Wording]:
    """What to ask of the neutral clip, so that its controls are those of the trials."""
    if layout is Layout.BY_CLIP:
        return _asks_of(layout.trials(rated)[0])
    if not all(map(layout.is_rated, rated)):
        return []
    # A table's question is about its own clip, and would give that away.
    return [replace(neutral, options=())]


def _trials_to_read(benchmark: Benchmark, seconds: float) -> dict[str, Shown]:
    transcripts = transcripts_for(benchmark, None, "card")
    require_every_clip(transcripts.failures)
    return {
        question.id: Shown(question.wording, seconds, text=transcripts.texts[question.clip_id])
        for question in benchmark.questions
    }


def _trials_to_play(benchmark: Benchmark, recordings: Mapping[str, Recording]) -> dict[str, Shown]:
    trials = {}
    for question in benchmark.questions:
        recording = recordings[question.clip_id]
        trials[question.id] = Shown(question.wording, recording.seconds, recording.file)
    return trials
