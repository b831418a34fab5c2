"""Segments around keyframes, and the people in them under neutral names."""

import functools
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from thinslice.building.questions.annotations import FOREVER, Annotation
from thinslice.core.errors import InputError
from thinslice.core.records import Clip, FrameSpan
from thinslice.media.timeline import Timeline

COLOURS = ("red", "blue", "green", "yellow", "purple", "orange", "pink", "brown", "grey", "teal")
# In lower case these are taken for words. Any other name is replaced however it is written.
ALSO_WORDS = frozenset({
    *COLOURS, "bill", "bob", "chase", "dawn", "grace", "hope", "joy", "left", "mark", "may", "pat",
    "right", "rob", "rose", "skip", "sky", "will",
})  # fmt: skip
LATE_SECONDS = 0.5


@dataclass(frozen=True)
class Segment:
    id: str
    video_id: str
    video: Path
    frames: range
    keyframe: int
    start: float
    """This and the next two are seconds into the recording."""
    end: float
    key: float
    annotations: Sequence[Annotation]
    """Those that touch it."""
    colours: Mapping[str, str]
    """For everyone in the recording, by their name in the annotations."""

    def clip(self, dataset: str) -> Clip:
        span = FrameSpan(self.frames.start, self.frames.stop)
        return Clip(self.id, f"{dataset}/{self.video_id}", self.video, span)

    def of(self, *kinds: str) -> list[Annotation]:
        return [each for each in self.annotations if each.kind in kinds]

    def name(self, person: str) -> str:
        return self.colours[person].title()

    @functools.cached_property
    def people(self) -> dict[str, str]:
        """The description of each one present, in the order of their colours."""
        present = sorted(self.of("person"), key=lambda each: self.colours[each.person])
        return {each.person: self.neutral(each.text) for each in present}

    def neutral(self, text: str) -> str:
        """With colours for names. `the child` may be a name, and `a red ball` or `will` is not."""
        names = "|".join(map(re.escape, sorted(self.colours, key=len, reverse=True))) or "(?!)"

        def colour(found: re.Match[str]) -> str:
            article, written = (found[1] or "").strip().casefold(), found[2]
            name, opens_text = written.casefold(), not found.start()
            if written.islower():
                is_name = name not in ALSO_WORDS and len(name) > 2 and article not in ("a", "an")
            else:
                is_name = not (written == "A" and opens_text and re.match(r"A \w+ ", text))
            return self.name(name) if is_name else found[0]

        pattern = rf"(?<!\w)((?:the|an?|her|his|their) )?({names})(?!\w)"
        return re.sub(pattern, colour, text, flags=re.IGNORECASE)


def find_segments(
    video: Path,
    video_id: str,
    timeline: Timeline,
    annotations: Sequence[Annotation],
    reach: float,
    seed: int,
) -> Iterator[Segment]:
    """Annotators' times count from the start of the file, as a player shows them."""
    seconds = timeline.pts * float(timeline.time_base) - timeline.origin_seconds
    length = timeline.seconds(len(timeline)) - timeline.origin_seconds
    if late := [each for each in annotations if each.start > length + LATE_SECONDS]:
        raise InputError(
            f"{video.name} lasts {length:.1f} s, and a {late[0].kind} starts at "
            f"{late[0].start:g}. Give times in seconds, and check that it is the right video."
        )
    colours = _colours(video, annotations, random.Random(f"{seed} {video_id}"))

    def frame_at(time: float) -> int:
        return max(0, int(np.searchsorted(seconds, time + 1e-3, side="right")) - 1)

    keyframes = dict.fromkeys(map(frame_at, _key_times(annotations, reach, length)))
    for number, key in enumerate(sorted(keyframes), 1):
        first = frame_at(seconds[key] - reach)
        stop = max(key + 1, int(np.searchsorted(seconds, seconds[key] + reach - 1e-3)))
        start, end = float(seconds[first]), timeline.seconds(stop) - timeline.origin_seconds
        own = [each for each in annotations if each.overlaps(start, end)]
        place = range(first, stop), key, start, end, float(seconds[key])
        yield Segment(f"{video_id}_seg{number:02}", video_id, video, *place, own, colours)


def _key_times(annotations: Sequence[Annotation], reach: float, length: float) -> list[float]:
    """The marked ones. Without any: each description's middle, then actions not yet covered."""
    if marked := [(a.start + a.end) / 2 for a in annotations if a.kind == "keyframe"]:
        return marked
    times = [
        (a.start + a.end) / 2 for a in annotations if a.kind == "description" and a.end < FOREVER
    ]
    for action in (each for each in annotations if each.kind == "action"):
        if all(abs(action.start - time) >= reach for time in times):
            times.append(action.start)
    return times or [length / 2]


def _colours(video: Path, annotations: Sequence[Annotation], rng: random.Random) -> dict[str, str]:
    """At random, so that no colour is always the child's. A name that is a colour stays."""
    names = sorted({each.person for each in annotations if each.kind == "person"})
    if len(names) > len(COLOURS):
        raise InputError(f"{video.name} has {len(names)} people; the limit is {len(COLOURS)}.")
    free = [colour for colour in COLOURS if colour not in names]
    drawn = iter(rng.sample(free, len(set(names) - set(COLOURS))))
    return {name: name if name in COLOURS else next(drawn) for name in names}
