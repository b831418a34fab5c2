"""From a codebook to its benchmark: each of its questions, about each window of each recording."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from thinslice.benchmarks.base import Benchmark
from thinslice.benchmarks.setfile.clips import NO_VIDEO
from thinslice.benchmarks.setfile.codebook import RECORDING, Codebook
from thinslice.benchmarks.setfile.lengths import Length, length_of
from thinslice.benchmarks.setfile.recordings import Recording, find_recordings
from thinslice.core.errors import InputError, MediaError
from thinslice.core.files import located
from thinslice.core.records import VARIABLE, Clip, Question, TimeSpan, Window
from thinslice.media.worker import MediaWorkers

MAX_QUESTIONS = 500_000
"""The most windows times variables. 100 hours in windows of 10 s leave room for 13 variables."""
SLIVER_SECONDS = 1.0
"""Less than this at a recording's end gets no window, unless it is half of one."""


def read_codebook(codebook: Codebook, path: Path, folder: Path) -> Benchmark:
    """The codebook as a keyless benchmark, with the recordings that cannot be read in `faults`."""
    lengths, faults = _measured(find_recordings(codebook.videos, folder, path))
    _refuse_too_many(codebook, lengths, path)
    wordings = [question.wording(codebook.instructions.strip()) for question in codebook.questions]
    clips, questions = {}, []
    for recording, length in lengths.items():
        for window in windows_of(recording.path.absolute(), length.seconds, codebook):
            clip = _clip(recording, length, window, codebook, folder)
            clips[clip.id] = clip
            for wording in wordings:
                asked = replace(wording, question_id=f"{clip.id}:{wording.question_id}")
                tags = {"recording": recording.name, VARIABLE: wording.question_id}
                questions.append(Question(asked, clip.id, None, tags, window))
    rules = codebook.rules(path)
    if lengths and not any(length.has_pictures for length in lengths.values()):
        rules = replace(rules, inputs=("audio", "transcript"), default_inputs=("audio",))
    return Benchmark(
        rules=rules,
        folder=folder,
        table=path,
        clips=clips,
        questions=tuple(questions),
        faults=tuple(faults),
        set_file=path,
    )


def windows_of(file: Path, seconds: float, codebook: Codebook) -> list[Window]:
    """A recording's windows, to the millisecond. The last is the first that reaches its end."""
    if codebook.window is None:
        return [Window(file, 0.0, seconds)]
    step = codebook.step or codebook.window
    starts = (n * step for n in range(_count(seconds, codebook)))
    return [
        Window(file, round(start, 3), min(round(start + codebook.window, 3), seconds))
        for start in starts
    ]


def _count(seconds: float, codebook: Codebook) -> int:
    """How many windows a recording has: one, and each further one that adds more than a sliver."""
    if codebook.window is None:
        return 1
    step = codebook.step or codebook.window
    sliver = min(SLIVER_SECONDS, codebook.window / 2, step / 2)
    # A window adds what lies after both its own start and the end of the one before it.
    second_adds_from = max(step, codebook.window)
    further = math.floor(round((seconds - sliver - second_adds_from) / step, 6)) + 1
    return 1 + max(0, further)


def _measured(recordings: list[Recording]) -> tuple[dict[Recording, Length], list[str]]:
    """The length of each recording that can be coded, and what is wrong with the others."""
    lengths, faults = {}, []
    with MediaWorkers() as workers:
        for recording in recordings:
            try:
                lengths[recording] = length_of(recording.path, workers)
            except MediaError as error:
                faults.append(str(error))
    videos = {recording: length for recording, length in lengths.items() if length.has_pictures}
    if not videos:
        return lengths, faults
    faults += [
        f"{recording.path} has only sound, and other recordings have pictures. Narrow videos, and "
        "give sound files a codebook of their own."
        for recording in lengths
        if recording not in videos
    ]
    return videos, faults


def _refuse_too_many(codebook: Codebook, lengths: Mapping[Recording, Length], path: Path) -> None:
    windows = sum(_count(length.seconds, codebook) for length in lengths.values())
    if (questions := windows * len(codebook.questions)) > MAX_QUESTIONS:
        raise InputError(
            f"{path} makes {questions:,} questions about {windows:,} windows; the limit is "
            f"{MAX_QUESTIONS:,}. Raise window or step, which are in seconds, or split the "
            "recordings between codebooks."
        )


def _clip(
    recording: Recording, length: Length, window: Window, codebook: Codebook, folder: Path
) -> Clip:
    transcript = None
    if codebook.transcript:
        relative = codebook.transcript.replace("\\", "/").replace(RECORDING, recording.name)
        transcript = located(folder / relative)
    times = f"_{window.start:.10g}-{window.end:.10g}" if codebook.window else ""
    return Clip(
        id=recording.id + times,
        source=recording.name,
        video=recording.path if length.has_pictures else folder / NO_VIDEO,
        span=TimeSpan(window.start, window.end),
        sound=None if length.has_pictures else recording.path,
        transcript=transcript,
        needs_sound_file=not length.has_pictures,
    )
