"""Segments around keyframes, and the people in them under neutral names."""

import bisect
import functools
import random
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thinslice.annotation.window_rules import greatest
from thinslice.building.questions.annotations import FOREVER, STATES, Annotation
from thinslice.building.questions.coders import Opinions
from thinslice.building.questions.names import COLOURS, ROLES, with_colours
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.records import Clip, FrameSpan
from thinslice.media.timeline import Timeline

LATE_SECONDS = 0.5  # How long after its video's end an annotation may start.
ROUNDING_SECONDS = 1e-3
SLACK_SECONDS = 0.05  # Annotations' edges do not fall exactly on frames.


@dataclass(frozen=True)
class Segment:
    """The stretch of a recording around one keyframe, which its questions are about."""

    id: str
    """Its name in the set, such as `lab0001_seg02`."""
    video_id: str
    """The recording's name in the set, which hides that of its file."""
    video: Path
    """The recording's file."""
    frames: range
    """The recording's frames that it covers."""
    keyframe: int
    """The frame that it is centred on, counted from the recording's first."""
    start: float
    """When it begins, in seconds into the recording."""
    end: float
    """When it ends, in seconds into the recording."""
    key_time: float
    """When the keyframe is shown, in seconds into the recording."""
    annotations: Sequence[Annotation]
    """The annotations that touch it, in order of time."""
    colours: Mapping[str, str]
    """The colour of everyone in the recording, by their name in the annotations."""
    second_opinions: Sequence[Annotation] = ()
    """Other coders' annotations that hold at the keyframe."""

    def clip(self, dataset: str) -> Clip:
        """The segment as a span of the lab's own file, from which it can be cut."""
        span = FrameSpan(self.frames.start, self.frames.stop)
        return Clip(self.id, f"{dataset}/{self.video_id}", self.video, span)

    def of(self, *kinds: str) -> list[Annotation]:
        """Its annotations of these kinds."""
        return [annotation for annotation in self.annotations if annotation.kind in kinds]

    def holds_at_keyframe(self, annotation: Annotation) -> bool:
        """Whether the annotation is true of the keyframe."""
        return annotation.start - SLACK_SECONDS <= self.key_time < annotation.end

    def is_disputed(self, annotation: Annotation) -> bool:
        """Whether as many coders give something else at the keyframe as give this."""
        if annotation.kind not in ("age", *STATES):
            return False  # Two coders seldom cut or word an action alike, so the first decides.
        votes = {(annotation.coder, annotation.code)} | {
            (other.coder, other.code)
            for other in self.second_opinions
            if other.subject == annotation.subject and self.holds_at_keyframe(other)
        }
        return greatest(Counter(code for _, code in votes)) != annotation.code

    def name(self, person: str) -> str:
        """What questions call this person, such as `Red`."""
        return self.colours[person].title()

    @functools.cached_property
    def people(self) -> dict[str, str]:
        """The description of each one present, in the order of their colours."""
        present = sorted(self.of("person"), key=lambda look: self.colours[look.person])
        return {look.person: self.neutral(look) for look in present}

    def neutral(self, annotation: Annotation) -> str:
        """The annotation's text, with people's names replaced by their colours."""
        colours = self.colours
        if annotation.kind == "person" and annotation.person in ROLES:
            # `the mother, in a cardigan` describes her by what she is.
            colours = {
                name: colour for name, colour in colours.items() if name != annotation.person
            }
        is_of_people = annotation.kind not in ("setting", "activity")
        return with_colours(annotation.text, colours, roles_too=is_of_people)


class _Timed:
    """Annotations, of which those at any time are found quickly."""

    def __init__(self, annotations: Sequence[Annotation]) -> None:
        self._annotations = annotations
        self._starts = np.array([annotation.start for annotation in annotations])
        self._ends = np.array([annotation.end for annotation in annotations])

    def touching(self, start: float, end: float) -> list[Annotation]:
        places = np.flatnonzero((self._starts <= end) & (start <= self._ends))
        return [self._annotations[place] for place in places.tolist()]


def length_of(timeline: Timeline) -> float:
    """How many seconds a player shows the video to last."""
    return timeline.seconds(len(timeline)) - timeline.origin_seconds


def find_segments(
    video: Path,
    video_id: str,
    timeline: Timeline,
    opinions: Opinions,
    reach: float,
    seed: int,
) -> Iterator[Segment]:
    """A segment for each keyframe of one video, reaching `reach` seconds to either side."""
    # Annotators' times count from the start of the file, as a player shows them.
    frame_times = timeline.pts * float(timeline.time_base) - timeline.origin_seconds
    length = length_of(timeline)
    annotations = opinions.first
    _check_ends(video, [*annotations, *opinions.second], length)
    first_opinions, second_opinions = _Timed(annotations), _Timed(opinions.second)
    colours = _colours(video, annotations, random.Random(f"{seed} {video_id}"))

    def frame_at(time: float) -> int:
        return max(0, int(np.searchsorted(frame_times, time + ROUNDING_SECONDS, side="right")) - 1)

    keyframes = {frame_at(time) for time in _key_times(annotations, reach, length)}
    for number, keyframe in enumerate(sorted(keyframes), 1):
        key_time = float(frame_times[keyframe])
        first = frame_at(key_time - reach)
        past_reach = int(np.searchsorted(frame_times, key_time + reach - ROUNDING_SECONDS))
        stop = max(keyframe + 1, past_reach)
        start = float(frame_times[first])
        end = timeline.seconds(stop) - timeline.origin_seconds
        yield Segment(
            id=f"{video_id}_seg{number:02}",
            video_id=video_id,
            video=video,
            frames=range(first, stop),
            keyframe=keyframe,
            start=start,
            end=end,
            key_time=key_time,
            annotations=first_opinions.touching(start, end),
            colours=colours,
            second_opinions=second_opinions.touching(key_time, key_time + SLACK_SECONDS),
        )


def _check_ends(video: Path, annotations: Sequence[Annotation], length: float) -> None:
    """Refuse an annotation that starts after the video, and report those that only end after it."""
    for annotation in annotations:
        if annotation.start > length + LATE_SECONDS:
            raise InputError(
                f"{video.name} lasts {length:.1f} s, and one {annotation.kind} starts at "
                f"{annotation.start:g}. Give times in seconds, and check that it is the right "
                "video."
            )
    if late := [a.end for a in annotations if length + LATE_SECONDS < a.end < FOREVER]:
        log.warning(
            f"{video.name} lasts {length:.1f} s, and annotations run past its end ({len(late):,}, "
            f"up to {max(late):g} s). Check that it is the right video."
        )


def _key_times(annotations: Sequence[Annotation], reach: float, length: float) -> list[float]:
    """The marked keyframes' times.

    Without any: each timed description's middle, the start of each action that is not yet within
    reach of one, and the middle of each episode, such as of attention, that holds none yet.
    """
    marked = [annotation.middle for annotation in annotations if annotation.kind == "keyframe"]
    if marked:
        return marked
    timed = [annotation for annotation in annotations if annotation.end < FOREVER]
    times = sorted(annotation.middle for annotation in timed if annotation.kind == "description")

    def add_unless_any_between(time: float, start: float, end: float) -> None:
        if bisect.bisect_right(times, start) >= bisect.bisect_left(times, end):
            bisect.insort(times, time)

    for action in (annotation for annotation in timed if annotation.kind == "action"):
        add_unless_any_between(action.start, action.start - reach, action.start + reach)
    # The shortest go first, since their keyframes also serve the longer ones around them.
    episodes = [annotation for annotation in timed if annotation.kind in STATES]
    for episode in sorted(episodes, key=lambda episode: episode.end - episode.start):
        end = min(episode.end, length)
        add_unless_any_between((episode.start + end) / 2, episode.start, end)
    return times or [length / 2]


def _colours(video: Path, annotations: Sequence[Annotation], rng: random.Random) -> dict[str, str]:
    """A random colour for each person, so that none is always the child's. `Red` stays red."""
    names = sorted({annotation.person for annotation in annotations if annotation.kind == "person"})
    if len(names) > len(COLOURS):
        raise InputError(f"{video.name} has {len(names)} people; the limit is {len(COLOURS)}.")
    free = [colour for colour in COLOURS if colour not in names]
    drawn = iter(rng.sample(free, len(set(names) - set(COLOURS))))
    return {name: name if name in COLOURS else next(drawn) for name in names}
