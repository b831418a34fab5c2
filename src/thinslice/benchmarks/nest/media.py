"""Where a segment's files lie in a NEST data folder."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from thinslice.annotation.reading import TIMED_SUFFIXES
from thinslice.core.names import caseless, composed
from thinslice.core.records import Clip, FrameSpan

VIDEO_SUFFIXES = (
    ".mp4", ".mov", ".m4v", ".mkv", ".webm", ".mts", ".m2ts", ".ts", ".avi", ".mpg", ".mpeg",
    ".wmv", ".flv", ".3gp", ".ogv", ".mxf", ".dv", ".vob",
)  # fmt: skip
# The official extractor starts these two frames early, and all others one.
LATE_SEGMENTS = frozenset(
    f"childplay{video:04}_seg{segment:02}"
    for video, segments in ((4, 3), (19, 2), (76, 2))
    for segment in range(1, segments + 1)
)


@dataclass(frozen=True, slots=True)
class Place:
    """Which frames of which video a segment is."""

    dataset: str
    """The corpus, which is also a folder's name."""
    video: str
    """The video's id, which is its file's name without the ending."""
    start: int
    """Its first frame."""
    end: int
    """One past its last frame."""


def find_clips(folder: Path, segments: Mapping[str, Place]) -> dict[str, Clip]:
    """Each segment as a span of its source video or, where that is absent, as its cut file."""
    names = set(segments)
    for place in segments.values():
        names |= {place.dataset, place.video}
    finder = _Finder(folder, names)
    return {segment: _clip(segment, place, finder) for segment, place in segments.items()}


class _Finder:
    """Finds files in any letter case, listing each folder once.

    A file that is spelled exactly as one of the table's `names` is never taken for another name.
    """

    def __init__(self, folder: Path, names: Collection[str]) -> None:
        self.folder = folder
        self._names = set(map(composed, names))
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, *parts: str, suffixes: Sequence[str]) -> Path | None:
        parent = self.folder
        for part in parts[:-1]:
            parent = self._entry(parent, part, [""]) or parent / part
        return self._entry(parent, parts[-1], suffixes)

    def _entry(self, parent: Path, name: str, suffixes: Sequence[str]) -> Path | None:
        in_another_case = None
        for suffix in suffixes:
            for path in self._listing(parent).get(caseless(name + suffix), ()):
                spelling = composed(path.stem if suffix else path.name)
                if spelling == composed(name):
                    return path
                if spelling not in self._names:
                    in_another_case = in_another_case or path
        return in_another_case

    def _listing(self, parent: Path) -> dict[str, list[Path]]:
        if parent not in self._listings:
            self._listings[parent] = defaultdict(list)
            # In reverse, so that an ending in lower case comes before the same in capitals.
            for path in sorted(parent.glob("*"), reverse=True):
                self._listings[parent][caseless(path.name)].append(path)
        return self._listings[parent]


def _clip(segment: str, place: Place, finder: _Finder) -> Clip:
    dataset, source = place.dataset, f"{place.dataset}/{place.video}"
    whole = finder.find("videos", dataset, place.video, suffixes=(*VIDEO_SUFFIXES, ""))
    transcript = _transcript(segment, place, finder)
    span = FrameSpan(place.start, place.end, lag=2 if segment in LATE_SEGMENTS else 1)
    if whole is None:
        silent = finder.find("segments", dataset, "silent", segment, suffixes=[".mp4"])
        sounding = finder.find("segments", dataset, "audio", segment, suffixes=[".mp4"])
        if cut := silent or sounding:
            expected = finder.folder / "segments" / dataset / "audio" / f"{segment}.mp4"
            sound = sounding or expected
            return Clip(segment, source, cut, sound=sound, transcript=transcript, cut_from=span)
        whole = finder.folder / "videos" / dataset / f"{place.video}.mp4"
    return Clip(segment, source, whole, span, transcript=transcript)


def _transcript(segment: str, place: Place, finder: _Finder) -> Path | None:
    """The segment's own file, or else a timed one of its whole video, as CHILDES has."""
    of_segment = finder.find(
        "transcripts", place.dataset, segment, suffixes=(".txt", *TIMED_SUFFIXES)
    )
    return of_segment or finder.find(
        "transcripts", place.dataset, place.video, suffixes=TIMED_SUFFIXES
    )
