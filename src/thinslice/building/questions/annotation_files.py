"""A lab's annotation files, in any format, as each video's annotations of the ten kinds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

from thinslice import annotation as formats
from thinslice.annotation.coders import CodedTier, coded_tiers, is_model, with_coders_apart
from thinslice.annotation.mapping import listed, tiers_listed
from thinslice.annotation.notes import Notes
from thinslice.annotation.reading import tier_of
from thinslice.building.questions.annotations import (
    FOREVER,
    KINDS,
    OF_A_PERSON,
    Annotation,
    person_called,
)
from thinslice.building.questions.kind_mapping import KindMapping, Use, uses_of
from thinslice.building.questions.tier_annotations import annotations_on
from thinslice.building.questions.videos import VideoFinder
from thinslice.building.spellings import Spellings
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.tables import RowFaults

UNUSED = "These tiers are not used; --mapping can say what they hold"
BY_A_MODEL = "These tiers are a model's, and are not used"

WithoutVideo = dict[tuple[Path, str], ValueError]
"""Why a video was not found, by the annotation file and the name that it has for it."""


def read_annotations(
    paths: Sequence[Path], videos: Path | None, mapping: KindMapping | None = None
) -> dict[Path, list[Annotation]]:
    """Each video's annotations, of every coder, in order of time. A folder stands for its files."""
    mapping = mapping or KindMapping()
    notes = Notes()
    finder = VideoFinder(videos, notes)
    without_video: WithoutVideo = {}
    tiers: list[CodedTier] = []
    for path in _files(paths):
        tiers += _tiers_in(formats.read_annotations(path), finder, without_video, notes)
    uses, unused = uses_of(tiers, mapping)

    # In a table that was written for this command, another type or a blank text is a slip.
    tables = {tier.path for tier in tiers if tier.format == "table"}
    strict = set() if mapping.tiers else tables & set(map(located, paths))
    for tier in unused:
        if tier.path in strict:
            raise _unknown_type(tier, tiers)
        notes.add(UNUSED, tier.name)

    by_video = _read_uses(uses, without_video, strict, notes)
    if not any(by_video.values()):
        fix = f" {tiers_listed(tiers)}. Say what they hold with --mapping." if tiers else ""
        raise InputError(
            f"There are no annotations in {abridged(list(map(str, paths)))} to use.{fix}"
        )
    for sentence in notes.sentences():
        log.warning(sentence)

    in_time = attrgetter("start", "end", "kind", "person", "text", "coder")
    return {
        video: sorted(_with_people(video, by_video[video], mapping), key=in_time)
        for video in sorted(by_video)
        if by_video[video]
    }


def _read_uses(
    uses: Sequence[Use], without_video: WithoutVideo, strict: set[Path], notes: Notes
) -> dict[Path, set[Annotation]]:
    """Each video's annotations. A file with faults is refused with all of them."""
    by_video: dict[Path, set[Annotation]] = defaultdict(set)
    described = Spellings("person")
    for path, of_file in _by_file(uses, notes).items():
        with RowFaults(path) as faults:
            for use in of_file:
                video = use.tier.recording
                with faults.at(use.tier.annotations[0].place):
                    if error := without_video.get((path, video)):
                        raise error
                    if use.kind.name == "person":  # Elsewhere, a name may be in any case.
                        described.check(use.tier.participant, within=video)
                    annotations = annotations_on(use, faults, notes, is_strict=path in strict)
                    by_video[Path(video)].update(annotations)
    return by_video


def _files(paths: Sequence[Path]) -> list[Path]:
    """The files, and the annotation files under the folders, each once."""
    files: list[Path] = []
    for path in map(located, paths):
        if path.is_dir():
            inside = [file for file in sorted(path.rglob("[!.]*")) if file.is_file()]
            files += filter(formats.is_annotation_file, inside)
        else:
            files.append(path)
    return list({file.resolve(): file for file in files}.values())


def _tiers_in(
    file: formats.AnnotationFile,
    finder: VideoFinder,
    without_video: WithoutVideo,
    notes: Notes,
) -> Iterator[CodedTier]:
    """People's tiers, with their video's path as their recording.

    A video that is not found matters only if one of its tiers is used, so why is kept for later.
    """
    by_link: dict[str, dict[formats.Tier, list[formats.Annotation]]] = defaultdict(dict)
    for tier in file.tiers:
        by_link[tier.media or tier.recording][tier] = []
    for annotation in file.annotations:
        link = annotation.media or annotation.recording
        by_link[link].setdefault(tier_of(annotation), []).append(annotation)

    for link, tiers in by_link.items():
        try:
            video = finder.video_of(file, list(tiers), link, is_only_one=len(by_link) == 1)
        except ValueError as error:
            video = Path(link)
            without_video[file.path, str(video)] = error
        for coded in coded_tiers(file, tiers, video.stem):
            if is_model(coded.coder):
                notes.add(BY_A_MODEL, coded.place)
            else:
                yield replace(coded, recording=str(video))


def _by_file(uses: Sequence[Use], notes: Notes) -> dict[Path, list[Use]]:
    """The uses of tiers that have anything on them, with their coders told apart."""
    filled = [use for use in uses if use.tier.annotations]
    apart = with_coders_apart([use.tier for use in filled], notes)
    by_file = defaultdict(list)
    for use, tier in zip(filled, apart, strict=True):
        by_file[tier.path].append(Use(tier, use.kind))
    return by_file


def _unknown_type(tier: CodedTier, tiers: Sequence[CodedTier]) -> InputError:
    present = listed(other.name for other in tiers if other.path == tier.path)
    return InputError(
        f"{tier.path}, {tier.annotations[0].place}: type is {tier.name!r}; use "
        f"{', '.join(KINDS)}, or say what it holds with --mapping. The file has {present}."
    )


def _with_people(
    video: Path, annotations: set[Annotation], mapping: KindMapping
) -> set[Annotation]:
    """The annotations and the mapping's people. Refused if someone is never described."""
    described = {annotation.person for annotation in annotations if annotation.kind == "person"}
    people = {
        Annotation("person", person_called(name), 0.0, FOREVER, look)
        for name, look in mapping.people.items()
        if person_called(name) not in described
    }
    named = {annotation.person for annotation in annotations if annotation.kind in OF_A_PERSON}
    if unknown := named - described - {person.person for person in people}:
        raise InputError(
            f"{video.name}: nothing says what {min(unknown)} looks like. Add a person "
            "annotation for them, or a line under [people] in --mapping, or correct the name."
        )
    return annotations | people
