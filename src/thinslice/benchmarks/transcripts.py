"""Each clip's words from a data folder's files: a plain text whole, or its part of a timed file."""

import functools
import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Self

from thinslice.annotation import AnnotationFile, is_annotation_file, read_annotations
from thinslice.annotation.formats import SPEECH
from thinslice.annotation.formats.naming import named_after
from thinslice.annotation.reading import TIMED_SUFFIXES
from thinslice.annotation.speech import Transcript
from thinslice.benchmarks.base import Benchmark
from thinslice.core.console import log
from thinslice.core.errors import InputError, MediaError, abridged
from thinslice.core.names import caseless
from thinslice.core.records import Clip, FrameSpan, TimeSpan
from thinslice.core.tables import read_text
from thinslice.media.container import require_file
from thinslice.media.spans import Clock, file_seconds, read_excerpt
from thinslice.media.timeline import read_timeline
from thinslice.media.worker import MediaWorkers

FILES_KEPT = 8
"""A recording's clips come together, so few files need to stay in memory."""


class TranscriptFiles:
    """Reads clips' transcripts. Used in `with`, it says at the end what was chosen or left out."""

    def __init__(self, benchmark: Benchmark, workers: MediaWorkers, clock: Clock = "card") -> None:
        self._benchmark = benchmark
        self._sources_by_file: dict[Path | None, Counter[str]] = defaultdict(Counter)
        for clip in benchmark.clips.values():
            self._sources_by_file[clip.transcript][clip.source] += 1
        self._workers = workers
        self._clock = clock
        self._file = functools.lru_cache(FILES_KEPT)(_read)
        self._transcript = functools.lru_cache(FILES_KEPT)(self._speech_in)
        self._files_by_tiers: dict[str, list[str]] = {}
        self._clips_with_unplaced: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for tiers, files in self._files_by_tiers.items():
            log.info(
                f"In {abridged(files, 2)}, these tiers are taken as speech: {tiers}. To choose "
                "others, make a table of them with: thinslice annotations FILE --tier NAME"
            )
        if self._clips_with_unplaced:
            log.warning(
                f"In {abridged(self._clips_with_unplaced, 3)}, utterances without a time are left "
                "out, as they may lie on either side of the clip's edge."
            )

    def words(self, clip: Clip) -> str:
        """What is said in the clip. Raises MediaError if its file cannot tell."""
        folder = self._benchmark.folder
        path = clip.transcript or folder / "transcripts" / "<dataset>" / f"{clip.id}.txt"
        require_file(path)
        file = self._file(path)
        if isinstance(file, InputError):
            raise MediaError(str(file))
        is_codebook = self._benchmark.rules.is_codebook
        is_shared = self._sources_by_file[path].total() > 1
        if isinstance(file, str):
            # A table of questions may share a text on purpose, but a codebook's windows cannot.
            if is_codebook and is_shared:
                raise _cannot_be_cut(path)
            return file
        try:
            transcript = self._transcript(path, (clip.source, _recording(clip), clip.video.stem))
        except InputError as error:
            raise MediaError(str(error)) from None
        span = self._span(clip, path)
        is_whole_recording = is_codebook and not is_shared and not transcript.has_times
        if span is None or is_whole_recording:
            return transcript.excerpt().text
        if not transcript.has_times:
            raise _cannot_be_cut(path)
        excerpt = transcript.excerpt(span.start, math.inf if span.end is None else span.end)
        if excerpt.unplaced:
            self._clips_with_unplaced.append(clip.id)
        return excerpt.text

    def _speech_in(self, path: Path, names: tuple[str, ...]) -> Transcript:
        file = self._file(path)
        assert isinstance(file, AnnotationFile)
        # A table that is meant for all recordings must not give its only one to the others.
        is_of_all = file.format == "table" and len(self._sources_by_file[path]) > 1
        by_name = is_of_all and any(tier.media for tier in file.tiers)
        transcript = Transcript.of(file, names, by_name=by_name)
        if any(tier.name not in (tier.participant, SPEECH) for tier in file.tiers):
            tiers = abridged(list(dict.fromkeys(tier.name for tier in transcript.tiers)))
            files = self._files_by_tiers.setdefault(tiers, [])
            if path.name not in files:
                files.append(path.name)
        return transcript

    def _span(self, clip: Clip, path: Path) -> TimeSpan | None:
        """The clip's seconds in the file; `None` if the file is of just this clip."""
        if caseless(named_after(path)) == caseless(clip.id) != caseless(_recording(clip)):
            return None
        if isinstance(clip.span, FrameSpan) or clip.cut_from:
            return self._workers.call(clip.video, frames_in_seconds, clip, self._clock)
        return clip.span


def frames_in_seconds(clip: Clip, clock: Clock) -> TimeSpan:
    """When a clip that is given in frames is in its recording."""
    if clip.cut_from is None:
        return file_seconds(*read_excerpt(clip, clock))
    timeline = read_timeline(clip.video)
    # The recording is not at hand, so it is taken to run at the rate of the cut throughout.
    start, end = timeline.span_seconds(range(len(timeline)))
    cut_start = clip.cut_from.start * (end - start) / len(timeline)
    return TimeSpan(cut_start, cut_start + end - start)


def _read(path: Path) -> AnnotationFile | str | InputError:
    """A timed file, a plain text, or why it is neither, which is as worth remembering."""
    try:
        if path.suffix.casefold() in TIMED_SUFFIXES or is_annotation_file(path):
            return read_annotations(path)
        return read_text(path).strip()
    except InputError as error:
        return error


def _recording(clip: Clip) -> str:
    return clip.source.rpartition("/")[2]


def _cannot_be_cut(path: Path) -> MediaError:
    return MediaError(
        f"{path} has no times, so it cannot be cut to a part of the recording. Give a timed "
        "transcript, or make one with: thinslice transcribe"
    )
