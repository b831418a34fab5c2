"""Each clip's words: from the data folder's own files, or from Whisper through a cache."""

import contextlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from thinslice.benchmarks import Benchmark
from thinslice.benchmarks.transcripts import TranscriptFiles
from thinslice.core.caches import remember
from thinslice.core.console import progress
from thinslice.core.errors import InputError, MediaError, require_extra
from thinslice.core.files import cache_folder, digest
from thinslice.core.records import Clip
from thinslice.media.clips import READER_VERSION, has_plain_sound, media_hash, read_sound
from thinslice.media.sampling import Clock
from thinslice.media.worker import MediaWorkers

FORMAT_VERSION = 1
SOUND = ("audio",)


@dataclass(frozen=True, slots=True)
class Transcriber:
    """All that decides what Whisper writes down."""

    model: str
    """Its repository or folder."""
    revision: str
    """The commit or hash of its weights."""
    language: str | None
    """The language that it was told; `None` where it detected one."""

    def __str__(self) -> str:
        language = f" ({self.language})" if self.language else ""
        return f"hf:{self.model}@{self.revision}{language}"


@dataclass(slots=True)
class Transcripts:
    """The words of a benchmark's selected clips."""

    transcriber: Transcriber | None = None
    """What made them; `None` for the data folder's own files."""
    texts: dict[str, str] = field(default_factory=dict)
    """Each transcript, by clip."""
    failures: dict[str, MediaError] = field(default_factory=dict)
    """Why a clip has none."""
    kept: int = 0
    """How many came from the cache."""

    def to_dict(self) -> dict[str, Any]:
        """What `transcribe --json` prints."""
        failures = {clip: str(error) for clip, error in self.failures.items()}
        made_by = asdict(self.transcriber) if self.transcriber else {}
        return made_by | {"transcripts": self.texts, "failures": failures}


def transcribe(
    benchmark: Benchmark,
    model: str = "hf:default",
    *,
    language: str | None = None,
    clock: Clock = "card",
    device: str = "auto",
    dtype: str = "auto",
) -> Transcripts:
    """Whisper's transcript of each clip, kept by the content of its media."""
    require_extra("local", "Transcribing", "torch", "transformers", "silero_vad")
    from thinslice.models.hf.speech import Whisper

    whisper = Whisper(model.removeprefix("hf:"), language, device, dtype)
    transcriber = Transcriber(
        whisper.checkpoint.source, whisper.checkpoint.revision, whisper.language
    )
    result, clips = Transcripts(transcriber), _clips(benchmark)
    with MediaWorkers() as workers, progress("Transcripts", len(clips)) as advance:
        for clip in clips:
            try:
                path = (
                    _folder(clip, workers)
                    / f"{digest(asdict(transcriber), clip.span and clock)}.json"
                )
                if entry := _valid_entry(path, clip, clock, workers):
                    result.kept += 1
                    with contextlib.suppress(OSError):
                        path.touch()  # The latest transcriber is the one that runs use.
                else:
                    sound = workers.call(clip.video, read_sound, clip, SOUND, clock)
                    text = "" if sound is None else whisper.transcribe(sound)
                    entry = {
                        "format_version": FORMAT_VERSION,
                        "reader_version": READER_VERSION,
                        "by": asdict(transcriber),
                        "text": text,
                    }
                    remember(path, json.dumps(entry))
                result.texts[clip.id] = entry["text"]
            except MediaError as error:
                result.failures[clip.id] = error
            advance(1)
    return result


def transcripts_for(benchmark: Benchmark, model: str | None, clock: Clock) -> Transcripts:
    """A run's transcripts, all from one place.

    That is `model` if given; else the folder's own files; else the Whisper last used on the clips.
    """
    if model is not None:
        return transcribe(benchmark, model, clock=clock)
    if any(clip.transcript for clip in benchmark.clips.values()):
        return _from_files(benchmark, clock)
    if last := _last_transcriber(_clips(benchmark)):
        model = last.model if Path(last.model).is_dir() else f"{last.model}@{last.revision}"
        return transcribe(benchmark, model, language=last.language, clock=clock)
    raise InputError(
        f"The clips in {benchmark.folder} have no transcripts yet. Make them with: "
        f"thinslice transcribe {benchmark.as_arguments}"
    )


def _clips(benchmark: Benchmark) -> list[Clip]:
    names = dict.fromkeys(question.clip_id for question in benchmark.selected)
    return [benchmark.clips[name] for name in names]


def _from_files(benchmark: Benchmark, clock: Clock) -> Transcripts:
    result = Transcripts()
    with MediaWorkers() as workers, TranscriptFiles(benchmark, workers, clock) as files:
        for clip in _clips(benchmark):
            try:
                result.texts[clip.id] = files.words(clip)
            except MediaError as error:
                result.failures[clip.id] = error
    return result


def _folder(clip: Clip, workers: MediaWorkers) -> Path:
    return cache_folder("transcripts") / workers.call(clip.video, media_hash, clip, SOUND)


def _read_entry(path: Path) -> dict[str, Any] | None:
    try:
        entry: dict[str, Any] = json.loads(path.read_bytes())
        return entry if entry["format_version"] == FORMAT_VERSION else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _valid_entry(
    path: Path, clip: Clip, clock: Clock, workers: MediaWorkers
) -> dict[str, Any] | None:
    """The cached entry, unless it was made of other sound than the clip gives now."""
    entry = _read_entry(path)
    if entry is None or entry.get("reader_version") == READER_VERSION:
        return entry
    if not workers.call(clip.video, has_plain_sound, clip, clock):
        return None
    remember(path, json.dumps(entry | {"reader_version": READER_VERSION}))
    return entry


def _last_transcriber(clips: Sequence[Clip]) -> Transcriber | None:
    with MediaWorkers() as workers:
        for clip in clips:
            try:
                paths = list(_folder(clip, workers).glob("*.json"))
            except MediaError:
                continue
            for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True):
                if entry := _read_entry(path):
                    return Transcriber(**entry["by"])
    return None
