"""The practice trial: a clip that the settings set aside, or one that shows no participant."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.building.demo.scenes import RESPONSES, Scene, film
from thinslice.core.errors import InputError, nearest
from thinslice.core.records import Option, Wording
from thinslice.study import sound_check
from thinslice.study.trials import Shown, Trial

PRACTICE = "\0practice"
"""Stands for the practice trial among question ids."""
TRANSCRIPT = "Speaker 1: Would you rather have tea or coffee?\nSpeaker 2: Tea, please."
CARTOON_SECONDS = 6


def set_aside(benchmark: Benchmark, trials: Sequence[Trial], name: str | None) -> list[Trial]:
    """The trials that the `practice` setting names. The first is shown, and none is rated.

    It is the id of a question or of a clip, or else the name of a recording.
    """
    if not name:
        return []
    by_question = [trial for trial in trials if name in (asked.id for asked in trial.questions)]
    by_clip = [trial for trial in trials if trial.clip_id == name]
    by_source = [trial for trial in trials if benchmark.clips[trial.clip_id].source == name]
    if named := by_question or by_clip or by_source:
        return named
    if benchmark.rules.is_codebook:
        names = list(dict.fromkeys(clip.source for clip in benchmark.clips.values()))
    else:
        names = [trial.id for trial in trials]
    raise InputError(
        f"practice is {name!r}, which {benchmark.table} lacks. Give a question's id, a clip's id "
        f"or a recording's name; the nearest is {nearest(name, names)}."
    )


def neutral(modality: str, folder: Path, beeps: Mapping[int, Path]) -> Shown:
    """Practice at the controls that shows no participant, and teaches nothing about the labels."""

    def wording(text: str, *labels: str) -> Wording:
        return Wording(PRACTICE, "", text, tuple(Option(label, label) for label in labels))

    if modality == "text":
        return Shown(wording("What does Speaker 2 choose?", "Tea", "Coffee"), 0, text=TRANSCRIPT)
    if modality == "audio":
        question = wording("What did you hear?", "Beeps", "Voices")
        return Shown(question, sound_check.SECONDS, beeps[3])
    cartoon = folder / "practice.mp4"
    if not cartoon.exists():
        film(Scene("A garden", "Child", "ball", "Mutual gaze", "waves", "jumps"), cartoon)
    labels = [response.capitalize() for response in RESPONSES]
    question = wording("What does the blue figure do at the end?", *labels)
    return Shown(question, CARTOON_SECONDS, cartoon)
