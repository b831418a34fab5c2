"""Which of text, audio and video a set is rated in, and what a rater of each is given."""

from collections.abc import Collection
from dataclasses import dataclass

from thinslice.benchmarks import Benchmark, Rules
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.study.settings import StudySettings

MODALITY_OF_INPUT = {"video": "video", "audio": "audio", "transcript": "text"}
"""Richest first."""


@dataclass(frozen=True, slots=True)
class Presentation:
    """How the clips reach the raters of one modality."""

    inputs: tuple[str, ...]
    """The inputs of a run that is given what they are."""
    exported_as: str
    """Their `modality` in an export. A leaderboard puts them beside the runs of that name."""


def presentations(benchmark: Benchmark, settings: StudySettings) -> dict[str, Presentation]:
    """The study's modalities, by name. Refuses one that the set cannot give."""
    rules = benchmark.rules
    usual = _usual_modalities(rules)
    offered = usual
    if benchmark.set_file:  # It has no way to name arms, so each of its inputs may be one.
        offered = [MODALITY_OF_INPUT[name] for name in rules.inputs]
    if not offered:
        raise InputError(
            f"{benchmark.set_file or rules.title} has no video, audio or transcript, so raters "
            "would have nothing to go by. Name one of them."
        )
    chosen = list[str](settings.modalities) or usual
    if not set(chosen) <= set(offered):
        quoted = " or ".join(f'"{modality}"' for modality in offered)
        raise InputError(
            f"{rules.title} is rated on {' or '.join(offered)}. Use modalities = {quoted}."
        )
    return {modality: _presentation(modality, benchmark, settings) for modality in chosen}


def video_comes_with_sound(rules: Rules) -> bool:
    """Whether the benchmark itself, whatever a study's settings, has its video heard too."""
    with_video = [inputs for inputs in _usual_inputs(rules) if "video" in inputs]
    return bool(with_video) and all("audio" in inputs for inputs in with_video)


def _usual_inputs(rules: Rules) -> list[tuple[str, ...]]:
    """The inputs of each arm or, without arms, those of a run that names none."""
    return list(rules.arms.values()) or [rules.default_inputs]


def _usual_modalities(rules: Rules) -> list[str]:
    modalities = [_richest_modality(inputs) for inputs in _usual_inputs(rules) if inputs]
    return list(dict.fromkeys(modalities))


def _richest_modality(inputs: Collection[str]) -> str:
    return next(modality for name, modality in MODALITY_OF_INPUT.items() if name in inputs)


def _presentation(modality: str, benchmark: Benchmark, settings: StudySettings) -> Presentation:
    rules = benchmark.rules
    inputs: tuple[str, ...]
    if modality == "text":
        inputs = ("transcript",)
    elif modality == "audio":
        inputs = ("audio",)
    else:
        inputs = _video_inputs(benchmark, settings)

    if rules.arms:
        return Presentation(inputs, rules.arm_of(inputs))
    if settings.nest_sound and not benchmark.set_file:
        return Presentation(inputs, modality)  # As the first release exported it.
    return Presentation(inputs, ",".join(inputs))


def _video_inputs(benchmark: Benchmark, settings: StudySettings) -> tuple[str, ...]:
    if video_comes_with_sound(benchmark.rules):
        if settings.sound is False:
            raise InputError(
                f"{benchmark.rules.title}'s video is rated with its sound. Take out sound = false."
            )
        return ("video", "audio")
    if settings.sound or settings.nest_sound:
        return ("video", "audio")
    if settings.sound is None and benchmark.rules.is_codebook:
        log.info("The videos are shown silent, as models get them. To hear them, set sound = true.")
    elif settings.sound is None and any(clip.needs_sound_file for clip in benchmark.clips.values()):
        log.info("The videos are shown silent. To play their audio files too, set sound = true.")
    return ("video",)
