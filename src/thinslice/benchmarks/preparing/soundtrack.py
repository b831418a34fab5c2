"""The sound that goes with a clip's frames: the video's own, or that of a file beside it."""

from thinslice.core.records import Clip
from thinslice.media.clips import media_hash, read_sound_file
from thinslice.media.container import read_contents
from thinslice.media.sound import Track, read_track
from thinslice.media.spans import file_seconds
from thinslice.media.timeline import Timeline


def soundtrack(clip: Clip, timeline: Timeline, frames: range) -> Track | None:
    """What is heard while these frames are on screen; `None` for a video without sound.

    Raises MediaError if the clip's own sound file is missing, has no sound or ends too soon.
    """
    if not (clip.sound and clip.needs_sound_file):
        return read_track(clip.video, timeline.span_seconds(frames))
    # This refuses what a run would. Its samples are a model's, and too coarse for people.
    read_sound_file(clip, clip.sound, "card")
    origin = read_contents(clip.sound).origin_seconds
    span = file_seconds(timeline, frames)
    assert span.end is not None
    return read_track(clip.sound, (origin + span.start, origin + span.end))


def video_and_soundtrack_hash(clip: Clip) -> str:
    """A hash of the files that a clip's pictures and `soundtrack` come from."""
    return media_hash(clip, ["video", "audio"] if clip.needs_sound_file else ["video"])
