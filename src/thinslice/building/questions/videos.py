"""Find the video that an annotation names, though it may have moved since."""

import mimetypes
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from thinslice.annotation import AnnotationFile, Tier
from thinslice.annotation.notes import Notes
from thinslice.annotation.recordings import Recordings, words_of
from thinslice.benchmarks.nest import VIDEO_SUFFIXES
from thinslice.core.errors import abridged
from thinslice.core.files import located
from thinslice.core.names import caseless, composed

ANOTHER_VIDEO = "These files' linked videos are not found, so one of a like name is taken"
ON_TWO_COMPUTERS = "Coders link these videos in different folders, and each is taken as one video"


class _NotFoundError(ValueError):
    """No video has the name."""


class _Mention(NamedTuple):
    """How one file of annotations names a video."""

    name: str
    annotations: Path
    folders: tuple[str, ...]
    """Those that it puts the video in, outermost first, as far as they are known."""
    coder: str
    """Who made the file; empty unless it or its name says."""


class VideoFinder:
    """Looks in the folder of videos, if there is one, and otherwise beside the annotations."""

    def __init__(self, videos: Path | None, notes: Notes) -> None:
        self._notes = notes
        self._videos = videos
        self._found: dict[tuple[str, Path], Path] = {}
        self._mentions: dict[Path, list[_Mention]] = defaultdict(list)

    def video_of(
        self, file: AnnotationFile, tiers: Sequence[Tier], link: str, *, is_only_one: bool
    ) -> Path:
        """The video that the tiers link or, if that is not there, one of a like name.

        Raises ValueError unless that is clear.
        """
        tier = tiers[0]
        media_type, _ = mimetypes.guess_type(link)
        name = tier.recording if (media_type or "").startswith("audio/") else link
        coder = _stated_coder(file, tiers)
        try:
            return self._find(name, file.path, coder)
        except _NotFoundError:
            # Its notes are not wanted: here, a file without a video is an error.
            stems = Recordings(self._stems_near(file.path))
            stem = stems.meant_by(file, tier, Notes(), is_only_one=is_only_one)
            if stem is None:
                raise
        video = self._find(stem, file.path, coder)
        if tier.media and caseless(stem) != caseless(tier.recording):
            self._notes.add(ANOTHER_VIDEO, f"{file.path} ({link} as {video.name})")
        return video

    def _stems_near(self, annotations: Path) -> set[str]:
        files = (file for root in self._roots(annotations) for file in located(root).glob("[!.]*"))
        return {file.stem for file in files if file.suffix.casefold() in VIDEO_SUFFIXES}

    def _roots(self, annotations: Path) -> list[Path]:
        beside = annotations.parent
        return [self._videos] if self._videos else [beside, beside / "videos"]

    def _find(self, name: str, annotations: Path, coder: str) -> Path:
        """The video that this file means by `name`. Raises ValueError unless that is clear."""
        if (name, annotations) not in self._found:
            stated = Path(name.replace("\\", "/"))
            video = self._search(stated, annotations)
            self._claim(video, _Mention(name, annotations, _folders_of(stated, annotations), coder))
            self._found[name, annotations] = video
        return self._found[name, annotations]

    def _search(self, stated: Path, annotations: Path) -> Path:
        """Try the whole path, then less and less of it: C:/lab/day1/a, lab/day1/a, day1/a, a."""
        roots = self._roots(annotations)
        for dropped in range(len(stated.parts)):
            for root in roots:
                matches = _files_called(root.joinpath(*stated.parts[dropped:]))
                if len(matches) > 1:
                    names = abridged([path.name for path in matches])
                    raise ValueError(f"the video {stated.name} could be {names}; name one exactly")
                if matches:
                    return matches[0].resolve()
        raise _NotFoundError(
            f"the video {stated.name} is not in {roots[0]}; give its folder with --videos"
        )

    def _claim(self, video: Path, mention: _Mention) -> None:
        """Refuse to take videos of one name, in different folders, for the same file."""
        for earlier in self._mentions[video]:
            from_inside = zip(reversed(earlier.folders), reversed(mention.folders), strict=False)
            if all(one == other for one, other in from_inside):
                continue
            if earlier.coder and mention.coder and earlier.coder != mention.coder:
                self._notes.add(ON_TWO_COMPUTERS, video.name)
            else:
                raise ValueError(
                    f"{mention.name}, and {earlier.name} in {earlier.annotations}, are in "
                    f"different folders, but only {video} is found for both; give each its "
                    "own path, or name them alike if they are one video"
                )
        self._mentions[video].append(mention)


def _stated_coder(file: AnnotationFile, tiers: Sequence[Tier]) -> str:
    """The tiers' annotators, or else what the file's name adds to its video's: `visit_anna`."""
    if coders := {caseless(tier.coder) for tier in tiers if tier.coder}:
        return " ".join(sorted(coders))
    in_name, in_video = set(words_of(file.path.stem)), set(words_of(tiers[0].recording))
    return " ".join(sorted(in_name - in_video)) if in_video < in_name else ""


def _folders_of(stated: Path, annotations: Path) -> tuple[str, ...]:
    """The folders of the file that the path leads to, or else those that the path spells out."""
    matches = _files_called(annotations.parent / stated)
    path = matches[0].resolve() if matches else stated
    return tuple(composed(part) for part in path.parent.parts if part != "..")


def _files_called(path: Path) -> list[Path]:
    """This file; or else those that add a video's ending; or else either, in another case."""
    exact = located(path)
    if exact.is_file():
        return [exact]
    neighbours = sorted(located(path.parent).glob("*"))
    for spelling in (composed, caseless):
        stem = spelling(path.name)
        matches = [
            file
            for file in neighbours
            if spelling(file.name) == stem
            or (spelling(file.stem) == stem and file.suffix.casefold() in VIDEO_SUFFIXES)
        ]
        if files := [match for match in matches if match.is_file()]:
            return files
    return []
