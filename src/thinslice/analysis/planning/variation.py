"""Estimate from a keyed pilot how far clips and raters differ in accuracy."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from thinslice.analysis.planning.trials import Mark
from thinslice.core.errors import InputError, abridged
from thinslice.stats.intervals import MIN_CLUSTERS, codes
from thinslice.stats.power import Variation, variance_components

FEWEST_RATERS = 3
FEW_RATERS = 10
FEW_RECORDINGS = 20
ASSUMED_CORRELATION = 0.5


class NoEstimateError(InputError):
    """A pilot cannot show how far clips and raters differ."""


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyedPilot:
    """What a keyed pilot shows."""

    accuracy: float
    """The share of its answers that are right."""
    raters: int
    """How many people gave them."""
    clips: int | None
    """How many clips they are about; `None` if it does not name them."""
    block_size: int
    """How many answers the middle rater gave."""
    variation: Variation
    """How they vary. Its correlation is between modalities, where that can be estimated."""
    shows_correlation: bool
    """Whether it could be. If not, `ASSUMED_CORRELATION` stands in."""
    notes: Sequence[str]
    """What is left out, and what could mislead."""


class _Parts(NamedTuple):
    """The variance of one answer, and how much of it each cause makes."""

    total: float
    raters: float
    clips: float = 0
    recordings: float = 0


def summarise(marks: Sequence[Mark]) -> KeyedPilot:
    """Estimate within each modality, and pool. Raises `NoEstimateError` if none is enough."""
    _check_one_key(marks)
    by_modality = _grouped(marks, lambda mark: mark.modality)
    lacks = {name: lack for name, group in by_modality.items() if (lack := _lack(group))}
    reasons = abridged([f"{name or 'it'} {lack}" for name, lack in lacks.items()])
    groups = [group for name, group in by_modality.items() if name not in lacks]
    if not groups:
        raise NoEstimateError(
            f"The pilot is too small to plan for a difference in accuracy: {reasons}. That takes "
            f"{FEWEST_RATERS} raters, and {MIN_CLUSTERS} clips from different recordings that two "
            "of them answered, some wrongly."
        )
    marks = [mark for group in groups for mark in group]
    weights = [len(group) for group in groups]
    parts = _Parts(*np.average([_parts(group) for group in groups], 0, weights).tolist())
    of_clips = _share(parts.clips, parts.total)
    correlation = _correlation(groups, parts.clips)
    clips_in = Counter({_clip(mark): _recording(mark) for mark in marks}.values())
    raters = len({mark.rater for mark in marks})
    has_clips = _names_clips(marks)

    notes = [f"Left out, as too small: {reasons}."] if lacks else []
    if not has_clips:
        notes.append(
            "The pilot does not say which clip an answer is about, so all clips count as equally "
            "hard, and the plan is too small if they are not. Name them with --column item=NAME."
        )
    if raters < FEW_RATERS or (has_clips and len(clips_in) < FEW_RECORDINGS):
        notes.append(
            f"With under {FEW_RATERS} raters or {FEW_RECORDINGS} recordings, a pilot shows only "
            "roughly how far they differ, so the plan may be well off."
        )
    return KeyedPilot(
        accuracy=fmean(mark.is_right for mark in marks),
        raters=raters,
        clips=clips_in.total() if has_clips else None,
        block_size=round(median(Counter((m.modality, m.rater) for m in marks).values())),
        variation=Variation(
            clips=of_clips,
            recordings=min(of_clips, _share(parts.recordings, parts.total)),
            raters=min(1 - of_clips, _share(parts.raters, parts.total)),
            # As the average clip finds it, since large recordings weigh more in an accuracy.
            clips_per_recording=sum(size**2 for size in clips_in.values()) / clips_in.total(),
            correlation=ASSUMED_CORRELATION if correlation is None else correlation,
        ),
        shows_correlation=correlation is not None,
        notes=notes,
    )


def _check_one_key(marks: Sequence[Mark]) -> None:
    if not marks:
        raise NoEstimateError(
            "A difference in accuracy takes a pilot with a key, and no answer here is marked right "
            "or wrong. Name the column that does so with --column correct=NAME, or give --column "
            "key=NAME and --column response=NAME."
        )
    variables = list(dict.fromkeys(mark.variable for mark in marks))
    if len(variables) > 1:
        raise NoEstimateError(
            f"Several variables have a key: {abridged(variables)}. To plan for a difference in "
            "accuracy, choose one with --variable."
        )


def _clip(mark: Mark) -> Hashable:
    return mark.item


def _recording(mark: Mark) -> Hashable:
    return mark.item and (mark.item.recording or mark.item)


def _names_clips(marks: Iterable[Mark]) -> bool:
    return all(mark.item for mark in marks)


def _grouped(marks: Iterable[Mark], key: Callable[[Mark], Hashable]) -> dict[Hashable, list[Mark]]:
    groups = defaultdict(list)
    for mark in marks:
        groups[key(mark)].append(mark)
    return groups


def _share(part: float, whole: float) -> float:
    return min(1.0, max(0.0, part / whole))


def _lack(marks: Sequence[Mark]) -> str | None:
    """What keeps one modality's answers from showing how they vary, if anything does."""
    raters = len({mark.rater for mark in marks})
    if raters < FEWEST_RATERS:
        return f"has {raters} {'rater' if raters == 1 else 'raters'}"
    if len(marks) < 2 * raters:
        return "has under two answers for each rater"
    if len({mark.is_right for mark in marks}) == 1:
        return f"has only {'right' if marks[0].is_right else 'wrong'} answers"
    answered_twice = [group[0] for group in _grouped(marks, _clip).values() if len(group) > 1]
    recordings = len(set(map(_recording, answered_twice)))
    if _names_clips(marks) and recordings < MIN_CLUSTERS:
        return f"has two answers about a clip in {recordings} of its recordings"
    return None


def _parts(marks: Sequence[Mark]) -> _Parts:
    right = np.array([mark.is_right for mark in marks], dtype=np.float64)
    total, raters = float(right.var(ddof=1)), codes([mark.rater for mark in marks])
    if not _names_clips(marks):
        return _Parts(total, *variance_components(right, [raters]))
    clips, recordings = codes(list(map(_clip, marks))), codes(list(map(_recording, marks)))
    if clips.max() == recordings.max():
        return _Parts(total, *variance_components(right, [raters, clips]))
    of_raters, within, between = variance_components(right, [raters, clips, recordings])
    return _Parts(total, of_raters, within + between, between)


def _correlation(groups: Sequence[Sequence[Mark]], clip_variance: float) -> float | None:
    """How far the same clips are hard in each modality; `None` if the pilot cannot show it.

    Luck is unrelated between modalities, so the covariance of their clips' means is free of it.
    """
    means = [
        {clip: fmean(m.is_right for m in marks) for clip, marks in _grouped(group, _clip).items()}
        for group in groups
    ]
    covariances = []
    for first, second in itertools.combinations(means, 2):
        pairs = [(first[clip], second[clip]) for clip in first if clip in second]
        if len(pairs) >= FEW_RECORDINGS:
            covariances.append(np.cov(pairs, rowvar=False)[0, 1])
    if not covariances or clip_variance <= 0:
        return None
    return _share(fmean(covariances), clip_variance)
