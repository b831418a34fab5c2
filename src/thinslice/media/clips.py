"""From a clip's files to what a respondent is shown."""

import contextlib
import random
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from thinslice.core.errors import MediaError
from thinslice.core.files import digest, file_digest
from thinslice.core.records import SAMPLE_RATE, Clip, Frames, Span, Stimulus, TimeSpan, Video
from thinslice.media.container import damaged, read_contents, require_file
from thinslice.media.decoding import Decoder, keep_frames
from thinslice.media.encoding import write_span, write_thinned
from thinslice.media.length import read_extent, recording_seconds
from thinslice.media.mixing import mixed_tracks
from thinslice.media.pictures import sample_frames
from thinslice.media.sampling import Sampling, at_rate
from thinslice.media.sound import Samples, Track, has_sound, read_mono, read_tracks, read_window
from thinslice.media.spacing import uniform
from thinslice.media.spans import (
    MAX_OVERRUN_SECONDS,
    Clock,
    Excerpt,
    excerpt_of,
    file_seconds,
    keyframe_index,
    read_excerpt,
)
from thinslice.media.timeline import read_timeline

FILE_CRF = 23
# Goes up when some recording gives other pictures or sound, to outdate what was made of them.
READER_VERSION = 2


def media_files(clip: Clip, inputs: Collection[str]) -> list[Path]:
    """The files that these inputs come from. The first is required."""
    files = [clip.video] if "video" in inputs else []
    if "audio" not in inputs:
        return files
    if clip.sound and (clip.sound.exists() or clip.needs_sound_file):
        return [*files, clip.sound]
    if files or clip.video.exists():
        return [clip.video]
    return [clip.sound or clip.video]


def media_hash(clip: Clip, inputs: Collection[str], with_keyframe: bool = False) -> str:
    """Changes whenever the content behind these inputs does, wherever the files lie.

    `with_keyframe` is for frames that are taken around the keyframe, and so change with it.
    """
    contents = []
    for path in media_files(clip, inputs):
        require_file(path)
        try:
            contents.append(file_digest(path))
        except OSError as error:
            raise damaged(path, str(error.strerror).lower()) from None
    span = clip.span and (clip.span.start, clip.span.end)
    if not contents:
        return ""
    return digest(contents, span, clip.keyframe) if with_keyframe else digest(contents, span)


def content_of(clip: Clip) -> dict[str, str]:
    """A hash of each of its files that is there: what the clip is, whatever it is called."""
    span = clip.span and (clip.span.start, clip.span.end)
    files = {"video": clip.video, "sound": clip.sound, "transcript": clip.transcript}
    return {
        kind: digest(file_digest(path), span)
        for kind, path in files.items()
        if path and path.is_file()
    }


def read_stimulus(
    clip: Clip,
    inputs: Collection[str],
    sampling: Sampling,
    with_frames: bool = True,
    overlapping: Sequence[Span] = (),
) -> Stimulus:
    """Decode what the inputs show.

    `with_frames` is false for a caller that has the frames. `overlapping` holds the spans to be
    read next that begin inside this clip, whose frames are then decoded along with its own.
    """
    content_hash = media_hash(clip, inputs, sampling.uses_keyframe)
    if with_frames and "video" in inputs:
        keep_frames(read_timeline(clip.video), _frames_of(clip.video, overlapping, sampling))
    has_frames = with_frames and "video" in inputs and not sampling.as_file
    frames = read_frames(clip, sampling) if has_frames else None
    sound = None
    if "audio" in inputs:
        sound = read_sound(clip, inputs, sampling.clock)
        if sound is None:
            raise MediaError(
                f"{media_files(clip, inputs)[-1]} has no sound track. Leave audio out of --inputs."
            )
    video = _as_file(clip, sampling, sound) if "video" in inputs and sampling.as_file else None
    return Stimulus(frames=frames, sound=sound, content_hash=content_hash, video=video)


def _frames_of(video: Path, spans: Sequence[Span], sampling: Sampling) -> set[int]:
    """The frames that will be decoded for these spans, as far as a span alone tells."""
    indices: set[int] = set()
    for span in () if sampling.uses_keyframe else spans:
        with contextlib.suppress(MediaError):  # That clip fails when its turn comes.
            timeline, frames = excerpt = excerpt_of(read_timeline(video), span, sampling.clock)
            if not sampling.as_file:
                indices.update(sampling.pick(timeline, frames))
            elif _is_thinned(excerpt, sampling):
                indices.update(at_rate(timeline, frames, _looks_a_second(excerpt, sampling)))
            else:
                indices.update(frames)
    return indices


def _looks_a_second(excerpt: Excerpt, sampling: Sampling) -> float:
    """The rate at which a model is to look at the clip's file."""
    return sampling.fps or min(sampling.frames or 1, len(excerpt.frames)) / excerpt.seconds


def _is_thinned(excerpt: Excerpt, sampling: Sampling) -> bool:
    looks = round(_looks_a_second(excerpt, sampling) * excerpt.seconds)
    return sampling.thinned and looks < len(excerpt.frames)


def _as_file(clip: Clip, sampling: Sampling, sound: Samples | None) -> Video:
    """Always encoded anew, so that no soundtrack, title or subtitle comes along unasked."""
    timeline, frames = excerpt = read_excerpt(clip, sampling.clock)
    size, fps = sampling.fit(timeline.size), _looks_a_second(excerpt, sampling)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "clip.mp4"
        track = None if sound is None else Track(sound[None], SAMPLE_RATE)
        if _is_thinned(excerpt, sampling):
            write_thinned(path, timeline, frames, size, track, fps=fps, crf=FILE_CRF)
        else:
            write_span(path, timeline, frames, size, track, crf=FILE_CRF, in_a_hurry=True)
        return Video(path.read_bytes(), fps, excerpt.seconds, (frames.start, frames.stop), size)


def read_frames(clip: Clip, sampling: Sampling) -> Frames:
    """Decode the clip's sampled frames, out of order if the sampling shuffles them."""
    timeline, in_clip = read_excerpt(clip, sampling.clock)
    keyframe = keyframe_index(timeline, clip, sampling.clock) if sampling.uses_keyframe else None
    frames = sample_frames(timeline, in_clip, sampling, keyframe)
    if sampling.shuffle_seed is None:
        return frames
    order = list(range(len(frames.indices)))
    rng = random.Random(f"{sampling.shuffle_seed} {clip.id}")
    while len(order) > 1 and order == sorted(order):
        rng.shuffle(order)
    return replace(
        frames, pixels=frames.pixels[order], indices=tuple(frames.indices[i] for i in order)
    )


def keyframe_seconds(clip: Clip, clock: Clock) -> float:
    """When the clip's keyframe appears, from the start of the clip."""
    timeline, frames = read_excerpt(clip, clock)
    return timeline.seconds(keyframe_index(timeline, clip, clock)) - timeline.seconds(frames.start)


def verify_video(path: Path, frames: range | None = None) -> None:
    """Raise unless the file is whole and both ends of the frames decode."""
    timeline = read_timeline(path)
    if timeline.keyframes is not None:  # Otherwise, reading the timeline decoded every frame.
        with contextlib.closing(Decoder(timeline)) as decoder:  # The file may be moved next.
            list(decoder.frames(uniform(frames or range(len(timeline)), 2)))


def read_sound(clip: Clip, inputs: Collection[str], clock: Clock) -> Samples | None:
    """The clip's sound, over the same span as its pictures; `None` if no file has any."""
    path = _heard_from(clip, inputs)
    return None if path is None else read_sound_file(clip, path, clock)


def read_sound_file(clip: Clip, path: Path, clock: Clock) -> Samples:
    """The clip's span of one file's sound: its video's, or that of a file apart from it."""
    span = _span_heard(clip, path, clock)
    if span and isinstance(clip.span, TimeSpan):
        return read_window(path, span)
    return read_mono(path, span)


def has_plain_sound(clip: Clip, clock: Clock) -> bool:
    """Whether the clip's sound is just the mean of one track's channels during its frames.

    The first reader took that for every clip, so only then does what was made of it still hold.
    """
    path = _heard_from(clip, ["audio"])
    if path is None:
        return True
    if read_extent(path).restarts or (
        _is_video(clip, path) and read_excerpt(clip, clock).timeline.edges
    ):
        return False
    tracks = read_tracks(path, _span_heard(clip, path, clock), SAMPLE_RATE)
    return np.array_equal(mixed_tracks(tracks, SAMPLE_RATE), tracks[0].mean(0)) and len(tracks) == 1


def _heard_from(clip: Clip, inputs: Collection[str]) -> Path | None:
    files = [clip.sound] if clip.sound and clip.needs_sound_file else media_files(clip, inputs)
    return next((path for path in files if has_sound(path)), None)


def _is_video(clip: Clip, path: Path) -> bool:
    return path == clip.video and read_contents(path).has_pictures


def _span_heard(clip: Clip, path: Path, clock: Clock) -> tuple[float, float] | None:
    """The clip's start and end on the clock of the file that it is heard from; `None` for all."""
    if _is_video(clip, path):
        timeline, frames = read_excerpt(clip, clock)
        return timeline.span_seconds(frames)
    if clip.span is None:
        return None
    # A file that lies apart from the video is taken to start when the video does.
    span = (
        clip.span if isinstance(clip.span, TimeSpan) else file_seconds(*read_excerpt(clip, clock))
    )
    origin, length = read_contents(path).origin_seconds, recording_seconds(path)
    end = length if span.end is None else span.end
    if end <= span.start or end > length + MAX_OVERRUN_SECONDS:
        raise MediaError(
            f"{path} lasts {length:.2f} s, so {span.start:g} to {end:g} s are not all in it. "
            "Give the sound of the whole recording."
        )
    return origin + span.start, origin + end
