"""Small copies of what the runs were shown, for a page with media."""

import base64
import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.core.console import log, progress
from thinslice.core.errors import MediaError
from thinslice.core.records import Clip
from thinslice.media.clips import media_hash, read_stimulus
from thinslice.media.encoding import wav_bytes
from thinslice.media.pictures import upright_pictures
from thinslice.media.sampling import Clock, Sampling
from thinslice.media.spans import read_excerpt
from thinslice.media.worker import MediaWorkers
from thinslice.runs.swapping import with_other_clips

PREVIEW_PIXELS = 240
MAX_MEDIA_BYTES = 250 * 10**6
"""Clips are added until the page holds this much. Chromium reads no text of over 536 MB."""


class Frame(NamedTuple):
    """One picture that a run was shown."""

    url: str
    """The picture, as a data URL."""
    seconds: float
    """Its time from the start of the clip."""


class Preview(NamedTuple):
    """What the page has of one clip, for one run."""

    note: str = ""
    """Why it has nothing, or what is unusual about what it has."""
    frames: tuple[Frame, ...] = ()
    """Every frame that was shown, in the order shown."""
    recording: str = ""
    """The whole clip or its sound, as a data URL."""


@dataclass(frozen=True, slots=True)
class Previews:
    """The media of a page."""

    of_clips: Mapping[tuple[str, str], Preview]
    """Each preview, by the run's name and the clip's id."""
    gaps: Sequence[str]
    """What is left out and why, in sentences."""


class Source(NamedTuple):
    """The files behind a preview. Runs that were shown the same ones share one copy."""

    clip: Clip
    """Where its files are now."""
    inputs: tuple[str, ...]
    """Video, audio or both."""
    clock: Clock
    """How its frame numbers were read."""
    content_hash: str
    """A hash of the files as they were then."""
    uses_keyframe: bool
    """Whether that hash covers the clip's keyframe."""


class Copy(NamedTuple):
    """A source, made small."""

    frames: Mapping[int, Frame]
    """The frames that any run was shown, by their numbers in the video."""
    recording: str
    """The whole clip or its sound, as a data URL."""


class _Use(NamedTuple):
    """One run's sight of one clip. It has a source, or else the reason why not."""

    run: ScoredRun
    clip_id: str
    source: Source | None = None
    frames: tuple[int, ...] = ()
    reason: str = ""


class _Gap(NamedTuple):
    """Why a source has no copy: for the top of the page, and beside each answer."""

    reason: str
    detail: str = ""


def previews_of(runs: Sequence[ScoredRun], limit: int) -> Previews:
    """Preview the first `limit` clips for every run, and account for each that is left out."""
    uses = [use for run in runs for use in _uses_in(run)]
    frames_of: dict[Source, set[int]] = {}
    for use in uses:
        if use.source:
            frames_of.setdefault(use.source, set()).update(use.frames)
    copies = dict(_copies(frames_of, limit))
    of_clips = {}
    left_out: dict[str, set[tuple[str, str]]] = {}
    for use in uses:
        copy = copies[use.source] if use.source else _Gap(use.reason)
        if isinstance(copy, _Gap):
            left_out.setdefault(copy.reason, set()).add((use.run.spec.benchmark, use.clip_id))
            preview = Preview(f"The media are left out: {copy.detail or copy.reason}")
        else:
            frames = tuple(copy.frames[index] for index in use.frames)
            preview = Preview(_note_on(use), frames, copy.recording)
        of_clips[use.run.name, use.clip_id] = preview
    gaps = [
        f"The media of {len(clips):,} clip{'s' if len(clips) > 1 else ''} are left out: {reason}"
        for reason, clips in left_out.items()
    ]
    for gap in gaps:
        log.warning(gap)
    return Previews(of_clips, gaps)


def _uses_in(run: ScoredRun) -> Iterator[_Use]:
    inputs = tuple(name for name in run.spec.inputs if name != "transcript")
    if not inputs:
        return
    benchmark, records = run.benchmark, run.stored.shown()
    if benchmark and run.spec.other_clip:
        benchmark = with_other_clips(benchmark, run.spec.seed)
    clock: Clock = "paper" if run.spec.clock == "paper" else "card"
    for clip_id in dict.fromkeys(trial.question.clip_id for trial in run.trials):
        record = records.get(clip_id)
        if record is None:
            yield _Use(run, clip_id, reason=f"{run.name} has no record of showing them.")
        elif benchmark is None or clip_id not in benchmark.clips:
            yield _Use(run, clip_id, reason=f"they cannot be found in {run.stored.data_folder}.")
        else:
            clip = benchmark.clips[clip_id]
            source = Source(clip, inputs, clock, record["content_hash"], run.spec.uses_keyframe)
            yield _Use(run, clip_id, source, tuple(record["frame_indices"] or ()))


def _note_on(use: _Use) -> str:
    notes = []
    if use.run.spec.other_clip:
        notes.append("As a control, this is another clip than the question's.")
    if list(use.frames) != sorted(use.frames):
        notes.append("The frames were shuffled, and stand here in the order shown.")
    return " ".join(notes)


def _copies(
    frames_of: Mapping[Source, set[int]], limit: int
) -> Iterator[tuple[Source, Copy | _Gap]]:
    """Copy the sources while there is room. One that cannot be read takes up none."""
    clips: set[Clip] = set()
    size = 0
    with MediaWorkers() as workers, progress("Previews", len(frames_of)) as advance:
        for source, frames in frames_of.items():
            advance(1)
            if len(clips) >= limit and source.clip not in clips:
                yield source, _Gap(f"the page stops at --media-limit {limit}.")
                continue
            if size >= MAX_MEDIA_BYTES:
                yield source, _Gap(f"the page stops at {MAX_MEDIA_BYTES / 10**6:g} MB of media.")
                continue
            try:
                copy = workers.call(source.clip.video, small_copy, source, sorted(frames))
            except MediaError as error:
                log.warning(str(error))
                yield source, _Gap("their files are missing, damaged or changed.", str(error))
                continue
            clips.add(source.clip)
            size += len(copy.recording) + sum(len(frame.url) for frame in copy.frames.values())
            yield source, copy


def small_copy(source: Source, indices: Sequence[int]) -> Copy:
    """Shrink the clip, and its frames of these ascending numbers."""
    clip = source.clip
    if media_hash(clip, source.inputs, source.uses_keyframe) != source.content_hash:
        raise MediaError(f"{clip.id} has changed since the run.")
    sampling = Sampling(max_size=PREVIEW_PIXELS, clock=source.clock, as_file=True)
    stimulus = read_stimulus(clip, source.inputs, sampling)
    if stimulus.video is None:
        assert stimulus.sound is not None
        return Copy({}, _data_url("audio/wav", wav_bytes(stimulus.sound)))
    timeline, in_clip = read_excerpt(clip, source.clock)
    start = timeline.seconds(in_clip.start)
    frames = {}
    pictures = upright_pictures(timeline, indices, stimulus.video.size)
    for index, picture in zip(indices, pictures, strict=True):
        jpeg = io.BytesIO()
        Image.fromarray(picture).save(jpeg, "JPEG")
        seconds = timeline.seconds(index) - start
        frames[index] = Frame(_data_url("image/jpeg", jpeg.getvalue()), seconds)
    return Copy(frames, _data_url("video/mp4", stimulus.video.mp4))


def _data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
