"""Where several people annotated the same thing: whose work to ask about, and how they agree."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from thinslice.annotation.mapping import TierMapping, listed, plain
from thinslice.annotation.marks import milliseconds
from thinslice.annotation.unmapped import UNMARKED
from thinslice.annotation.variables import Value, Variable
from thinslice.annotation.window_rules import Mark, NoCode, Stretch, tally, window_value
from thinslice.building.questions.annotations import BEHAVIOUR, STATES, Annotation
from thinslice.core.errors import InputError
from thinslice.stats.agreement import cohen_kappa

COMPARED = ("age", *STATES, *BEHAVIOUR)  # Descriptions are never worded alike.
WINDOW_MILLISECONDS = 1000

ByVideo = Mapping[Path, Sequence[Annotation]]


@dataclass(frozen=True, slots=True)
class CoderAgreement:
    """How two coders agree on one kind of annotation, second by second."""

    kind: str
    """The kind."""
    coders: tuple[str, str]
    """The two, the one whose annotations are asked about first."""
    videos: int
    """How many videos both annotated."""
    seconds: int
    """How many windows of a second were compared."""
    agreement: float
    """The share of those to which they give the same code, or both none."""
    kappa: float | None
    """Cohen's κ; `None` if they only ever give one code."""


class Opinions(NamedTuple):
    """One video's annotations, split by who made them."""

    first: list[Annotation]
    """Those that questions are made from: one coder's for each kind and person."""
    second: list[Annotation]
    """Other coders' annotations of the same."""


def ranked_coders(by_video: ByVideo, preferred: Sequence[str]) -> list[str]:
    """The coders: the preferred ones, then by how many videos they annotated, then by name."""
    videos = Counter(
        coder for annotations in by_video.values() for coder in {a.coder for a in annotations}
    )
    coders = sorted(videos, key=lambda coder: (-videos[coder], coder))
    by_plain_name = {plain(coder): coder for coder in coders}
    if unknown := [name for name in preferred if plain(name) not in by_plain_name]:
        raise InputError(
            f"key_coders has {listed(unknown)}, and the coders are {listed(filter(None, coders))}."
        )
    return list(dict.fromkeys([*(by_plain_name[plain(name)] for name in preferred), *coders]))


def opinions(annotations: Sequence[Annotation], coders: Sequence[str]) -> Opinions:
    """Give each kind and person to the first of the ranked coders who annotated it."""
    first_coders = {
        subject: min(by_coder, key=coders.index)
        for subject, by_coder in _by_subject(annotations).items()
    }
    split = Opinions([], [])
    for annotation in annotations:
        is_first = annotation.coder == first_coders[annotation.subject]
        (split.first if is_first else split.second).append(annotation)
    return split


def coder_agreement(
    by_video: ByVideo, lengths: Mapping[Path, float], coders: Sequence[str]
) -> list[CoderAgreement]:
    """The agreement of each pair of coders on each kind, over all that both annotated."""
    pairs: dict[tuple[str, str, str], list[tuple[Value, Value]]] = defaultdict(list)
    videos: dict[tuple[str, str, str], set[Path]] = defaultdict(set)
    for video, annotations in by_video.items():
        for (kind, _), by_coder in _by_subject(annotations).items():
            if kind not in COMPARED or len(by_coder) < 2:
                continue
            last_end = max(annotation.end for work in by_coder.values() for annotation in work)
            length = min(math.ceil(min(last_end, lengths[video])), lengths[video])
            codes = {coder: _by_second(work, length) for coder, work in by_coder.items()}
            for one, other in itertools.combinations(sorted(codes, key=coders.index), 2):
                videos[kind, one, other].add(video)
                pairs[kind, one, other] += [
                    (first, second)
                    for first, second in zip(codes[one], codes[other], strict=True)
                    if not isinstance(first, NoCode) and not isinstance(second, NoCode)
                ]
    return [
        CoderAgreement(
            kind=kind,
            coders=(one, other),
            videos=len(videos[kind, one, other]),
            seconds=len(both),
            agreement=sum(first == second for first, second in both) / len(both),
            kappa=cohen_kappa([first for first, _ in both], [second for _, second in both]),
        )
        for (kind, one, other), both in sorted(pairs.items())
        if both
    ]


def _by_subject(
    annotations: Sequence[Annotation],
) -> dict[tuple[str, str], dict[str, list[Annotation]]]:
    """The annotations by their kind and person, and then by their coder."""
    grouped: dict[tuple[str, str], dict[str, list[Annotation]]] = defaultdict(dict)
    for annotation in annotations:
        grouped[annotation.subject].setdefault(annotation.coder, []).append(annotation)
    return grouped


def _by_second(annotations: Sequence[Annotation], length: float) -> list[Value | NoCode]:
    """The code that covers most of each second, up to `length`."""
    marks = [
        Mark(milliseconds(a.start), milliseconds(min(a.end, max(length, a.start))), a.code)
        for a in annotations
    ]
    variable = Variable("", options=(UNMARKED,), mapping=TierMapping(uncoded=UNMARKED))
    end = milliseconds(length)
    windows = [
        Stretch(start, min(start + WINDOW_MILLISECONDS, end))
        for start in range(0, end, WINDOW_MILLISECONDS)
    ]
    return [window_value(marked, variable) for marked in tally(marks, windows)]
