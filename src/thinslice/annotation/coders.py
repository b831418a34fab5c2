"""Who coded each tier of an annotation file."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from thinslice.annotation.notes import Notes
from thinslice.annotation.reading import tier_of
from thinslice.annotation.recordings import WORD, Recordings, words_of
from thinslice.annotation.records import Annotation, AnnotationFile, Tier
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless, composed

MODEL_PREFIX = "model:"
LONG_NUMBER = re.compile(r"\d\d")  # Coders are numbered 1 and 2, and participants 01 and 02.
FURTHER_TIER = re.compile(r" #\d+$")  # A model's overlapping windows go on to `gaze #2`.
EMPTY = "These files are empty"
SAME_CODER = (
    "These files have the same name or annotator as another of their recording. Each counts as a "
    "coder of its own, so remove any that is a copy"
)
IN_PARTS = "These files have one coder's tier in parts that follow each other, and are joined"


@dataclass(frozen=True, slots=True, kw_only=True)
class CodedTier:
    """One coder's work on one tier of one recording."""

    path: Path
    """The file that it is in."""
    format: str
    """What that file was read as."""
    recording: str
    """The recording that it is about."""
    name: str
    """What the lab calls it."""
    participant: str
    """Whom it is about; empty if the file does not say."""
    coder: str
    """Who coded it."""
    annotations: Sequence[Annotation]
    """What is marked on it."""
    as_read: Tier
    """The tier as its file has it, before any mapping."""

    @property
    def plain_name(self) -> str:
        """Its name without its coder's: `gaze`, for Anna's `gaze_anna` or `Anna gaze`."""
        if is_model(self.coder):
            return FURTHER_TIER.sub("", self.name)
        coder = re.escape(composed(self.coder))
        # A name after an @ is a participant's.
        at_either_end = rf"^{coder}[\W_]+|(?:[^\w@]|_)+{coder}[)\]]?$"
        return re.sub(at_either_end, "", composed(self.name), flags=re.IGNORECASE) or self.name

    @property
    def origin(self) -> tuple[Path, Tier]:
        """What tells it from every other tier, however it is renamed."""
        return self.path, self.as_read

    @property
    def place(self) -> str:
        """Where it is, for messages."""
        return f"{self.path} tier {self.name}"


def is_model(coder: str) -> bool:
    """Whether the coder is a model, as in a file that `export` wrote."""
    return caseless(coder).startswith(MODEL_PREFIX)


def tiers_about(
    files: Sequence[AnnotationFile], recordings: Sequence[str], notes: Notes
) -> list[CodedTier]:
    """The files' tiers, each with its coder and with one of these recordings."""
    known = Recordings(recordings, files)
    tiers: list[CodedTier] = []
    for file in files:
        by_recording = tiers_by_recording(file)
        if not by_recording:
            notes.add(EMPTY, str(file.path))
        for of_recording in by_recording.values():
            first = next(iter(of_recording))
            if recording := known.meant_by(file, first, notes, is_only_one=len(by_recording) == 1):
                tiers += coded_tiers(file, of_recording, recording)
    if not tiers:
        raise InputError(
            f"No tier in {abridged([str(file.path) for file in files])} is about any of the "
            f"recordings {abridged(recordings, 20)}. Link each file to its video, or name it alike."
        )
    return tiers


def tiers_by_recording(file: AnnotationFile) -> dict[str, dict[Tier, list[Annotation]]]:
    """Each tier's annotations, under the name that the file has for its recording."""
    grouped: dict[str, dict[Tier, list[Annotation]]] = defaultdict(lambda: defaultdict(list))
    for tier in file.tiers:
        grouped[tier.recording][tier] = []
    for annotation in file.annotations:
        grouped[annotation.recording][tier_of(annotation)].append(annotation)
    return grouped


def coded_tiers(
    file: AnnotationFile, tiers: dict[Tier, list[Annotation]], recording: str
) -> Iterator[CodedTier]:
    """A file's tiers of one recording. Where one names no coder, the file's path does.

    In a file of several observations, such as `visit1_anna` and `visit1_ben`, their ids do.
    """
    has_several = len({tier.recording for tier in file.tiers}) > 1
    for tier, annotations in tiers.items():
        observation = tier.recording if has_several and not tier.media else ""
        from_id = "_".join(_words_besides(observation, recording))
        linked = tier.recording if tier.media else ""
        yield CodedTier(
            path=file.path,
            format=file.format,
            recording=recording,
            name=tier.name,
            participant=tier.participant,
            coder=tier.coder or from_id or _coders_in(file.path, f"{recording} {linked}")[0],
            annotations=annotations,
            as_read=tier,
        )


def _coders_in(path: Path, recording: str) -> list[str]:
    """What the file's name, and then each folder's, has besides the recording's."""
    # As in p01_anna.eaf, which links GOPR7.mp4.
    has_own_id = set(words_of(recording)).isdisjoint(words_of(path.stem))
    names = []
    for name in [path.stem, *reversed(path.absolute().parent.parts)]:
        words = _words_besides(name, recording)
        if has_own_id and name == path.stem:
            words = [word for word in words if not LONG_NUMBER.search(word)]
        if words:
            names.append("_".join(words))
    return names or [path.name]


def _words_besides(name: str, recording: str) -> list[str]:
    taken = words_of(recording)
    return [word for word in WORD.findall(composed(name)) if caseless(word) not in taken]


def with_coders_apart(tiers: Sequence[CodedTier], notes: Notes) -> list[CodedTier]:
    """The tiers, with one spelling for each coder, and no coder twice on a stretch of a tier.

    A file that was made from another keeps its annotator, though someone else codes it.
    """
    spellings: dict[str, str] = {}
    same_work: dict[tuple[str, ...], list[CodedTier]] = defaultdict(list)
    for tier in tiers:
        spellings.setdefault(caseless(tier.coder), tier.coder)
        same_work[_work(tier)].append(tier)

    apart = []
    for tier in tiers:
        coder = spellings[caseless(tier.coder)]
        others = [other for other in same_work[_work(tier)] if other.path != tier.path]
        if any(_cover_the_same(tier, other) for other in others):
            name = _own_name(tier, others)
            is_from_path = not tier.as_read.coder and tier.coder in _coders_in(
                tier.path, tier.recording
            )
            coder = name if is_from_path else f"{coder} ({name})"
            notes.add(SAME_CODER, str(tier.path))
        elif others:
            notes.add(IN_PARTS, str(tier.path))
        apart.append(replace(tier, coder=coder))
    return apart


def _own_name(tier: CodedTier, others: Sequence[CodedTier]) -> str:
    """The nearest part of the tier's path that none of the others' has."""
    taken = {name for other in others for name in _coders_in(other.path, tier.recording)}
    distinct = [name for name in _coders_in(tier.path, tier.recording) if name not in taken]
    return distinct[0] if distinct else str(tier.path)


def _cover_the_same(one: CodedTier, other: CodedTier) -> bool:
    """Whether neither tier is over before the other begins. One without times covers all."""

    def is_before(first: CodedTier, second: CodedTier) -> bool:
        ends = [annotation.end for annotation in first.annotations if annotation.end is not None]
        starts = [mark.start for mark in second.annotations if mark.start is not None]
        return max(ends, default=math.inf) <= min(starts, default=-math.inf)

    return not is_before(one, other) and not is_before(other, one)


def _work(tier: CodedTier) -> tuple[str, ...]:
    return tuple(map(caseless, (tier.coder, tier.recording, tier.name, tier.participant)))
