"""The thin-slice curve: held-out accuracy against the length of the slice."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from statistics import median
from typing import Any

import numpy as np

from thinslice.analysis.cues.catalogue import FULL_SHARE
from thinslice.analysis.cues.choosing import confounds
from thinslice.analysis.cues.fitting import fit_sample
from thinslice.analysis.cues.held_out import unnamed_people
from thinslice.analysis.cues.labels import Labels, LabelSource, read_labels
from thinslice.analysis.cues.results import CueFit
from thinslice.analysis.cues.sample import Sample, join_labels
from thinslice.analysis.cues.slices import (
    Slices,
    TablePath,
    read_slices,
    slice_in_json,
    slice_title,
)
from thinslice.analysis.cues.table import LABEL, WHOLE
from thinslice.core.console import progress
from thinslice.core.errors import InputError, abridged
from thinslice.stats.dyadic import auc_replicates
from thinslice.stats.intervals import Floats, Interval

MAX_SLICES = 30


@dataclass(frozen=True, slots=True, kw_only=True)
class CurvePoint:
    """How well the label is told from slices of one length."""

    slice: float
    """The seconds that were asked for, or `WHOLE`."""
    seconds: float | None
    """The same or, of whole conversations, their median length if the table gives it."""
    weights: Mapping[str, float]
    """The weight of each cue that the model had, largest first."""
    auc: float
    """The held-out area under the ROC curve."""
    interval: Interval
    """Its 95% interval."""
    balanced_accuracy: float
    """The mean of the two labels' held-out recalls."""
    balanced_accuracy_interval: Interval
    """Its 95% interval."""
    auc_difference: float | None
    """The AUC less that of the longest slice; `None` for the longest itself."""
    auc_difference_interval: Interval | None
    """Its 95% interval, paired on the dyads."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Curve:
    """A model of the label at each length of slice, on the same dyads and folds."""

    dyads: int
    """How many dyads have a label, and cues at every length."""
    folds: int | None
    """How many folds they were held out in."""
    positive: str
    """The label that positive weights point to."""
    points: Sequence[CurvePoint]
    """A point for each length, from the shortest."""
    notes: Sequence[str]
    """What was left out or assumed."""

    def to_dict(self) -> dict[str, Any]:
        """What `cues curve --json` prints."""
        points = [asdict(point) | {"slice": slice_in_json(point.slice)} for point in self.points]
        return asdict(self) | {"points": points}


def cue_curve(
    tables: TablePath | Sequence[TablePath],
    labels: LabelSource,
    *,
    cues: Sequence[str] = (),
    folds: int | None = None,
    seed: int = 0,
    column: str = LABEL,
    split: str | None = None,
    key: TablePath | None = None,
) -> Curve:
    """Fit the label at each length of slice in the cue tables, as `fit_cues` does at one."""
    slices = read_slices(tables, [column])
    labelled = read_labels(labels, column=column, split=split, key=key)
    return build_curve(slices, labelled, cues=cues, folds=folds, seed=seed)


def build_curve(
    slices: Slices,
    labels: Labels,
    *,
    cues: Sequence[str] = (),
    folds: int | None = None,
    seed: int = 0,
) -> Curve:
    """The curve through slices that are already read. `cues` narrows it to some of the columns."""
    _check_count(slices)
    samples, notes = _alike_samples(slices, labels)
    fits = {}
    with progress("Fitting slices", len(samples)) as advance:
        for length, sample in samples.items():
            try:
                fits[length] = fit_sample(sample, cues=cues, folds=folds, permutations=0, seed=seed)
            except InputError as error:
                raise InputError(f"At the slice {slice_title(length)}: {error}") from None
            advance(1)
    longest = fits[max(fits)]
    points = [_point(length, samples[length], fits[length], longest) for length in fits]
    notes += [
        *_short_dyads(samples),
        *unnamed_people(samples[max(samples)]),
        *_confounds(samples, fits),
    ]
    return Curve(
        dyads=longest.dyads,
        folds=longest.folds,
        positive=longest.positive,
        points=points,
        notes=notes,
    )


def _check_count(slices: Slices) -> None:
    length, table = next(iter(slices.items()))
    if len(slices) == 1:
        raise InputError(
            f"{table.path} has only the slice {slice_title(length)}, and a curve needs two. "
            "Measure more, as with --slice 20 --slice 60 --slice whole."
        )
    if len(slices) > MAX_SLICES:
        raise InputError(
            f"{table.path} makes {len(slices):,} lengths of slice, and the limit is {MAX_SLICES}. "
            "Its column slice should hold the seconds that were asked for."
        )


def _alike_samples(slices: Slices, labels: Labels) -> tuple[dict[float, Sample], list[str]]:
    """Each length's sample, cut down to the dyads and columns that all have, with notes on that."""
    tables = list(slices.values())
    every_cue = list(dict.fromkeys(cue for table in tables for cue in table.cues))
    shared_cues = [cue for cue in every_cue if all(cue in table.cues for table in tables)]
    files = abridged(list(dict.fromkeys(str(table.path) for table in tables)))
    if not shared_cues:
        raise InputError(f"No cue is in all of {files}. Give tables with the same columns.")
    slices = {length: table.with_cues(shared_cues) for length, table in slices.items()}
    usable = [set(join_labels(table, labels).table.dyads) for table in slices.values()]
    shared_dyads = set.intersection(*usable)
    if not shared_dyads:
        raise InputError(f"No dyad has cues at every slice of {files}. Measure the same dyads.")
    samples = {
        length: replace(join_labels(table.among(shared_dyads), labels), left_out={})
        for length, table in slices.items()
    }
    _check_people(list(samples.values()))

    measured = {dyad for table in tables for dyad in table.dyads}
    left_out = {
        "Dyads left out for having no label": measured - labels.by_dyad.keys(),
        "Dyads left out for lacking cues at some length": labels.by_dyad.keys() - shared_dyads,
        "Cues left out for not being in every table": set(every_cue) - set(shared_cues),
    }
    notes = [f"{what}: {abridged(sorted(names))}." for what, names in left_out.items() if names]
    return samples, notes


def _check_people(samples: Sequence[Sample]) -> None:
    """Refuse slices that disagree on who takes part, which would give them other folds."""
    first = samples[0]
    for other in samples[1:]:
        for dyad, people, others in zip(first.table.dyads, first.people, other.people, strict=True):
            if people != others:
                raise InputError(
                    f"{dyad} has other participants at {slice_title(first.table.slices[0])} in "
                    f"{first.table.path} than at {slice_title(other.table.slices[0])} in "
                    f"{other.table.path}. Name the same people in both rows."
                )


def _point(length: float, sample: Sample, fit: CueFit, longest: CueFit) -> CurvePoint:
    difference, interval = None, None
    if fit is not longest:
        difference = fit.auc - longest.auc
        margin = sample.pairs.margin(_areas(fit, sample) - _areas(longest, sample))
        if margin:  # Two perfect scores have none.
            interval = max(-1.0, difference - margin), min(1.0, difference + margin)
    return CurvePoint(
        slice=length,
        seconds=_median_seconds(sample) if length == WHOLE else length,
        weights=fit.weights,
        auc=fit.auc,
        interval=fit.interval,
        balanced_accuracy=fit.balanced_accuracy,
        balanced_accuracy_interval=fit.balanced_accuracy_interval,
        auc_difference=difference,
        auc_difference_interval=interval,
    )


def _areas(fit: CueFit, sample: Sample) -> Floats:
    scores = np.array([fit.scores[dyad] for dyad in sample.table.dyads])
    return auc_replicates(scores, sample.is_positive, sample.pairs)


def _median_seconds(sample: Sample) -> float | None:
    lengths = [row.seconds for row in sample.table.rows if row.seconds]
    return median(lengths) if lengths else None


def _short_dyads(samples: Mapping[float, Sample]) -> list[str]:
    """A note for each length that some conversations do not reach."""
    notes = []
    for length, sample in samples.items():
        lengths = [row.seconds for row in sample.table.rows if row.seconds is not None]
        short = sum(seconds < FULL_SHARE * length for seconds in lengths)
        if short and length != WHOLE:
            notes.append(
                f"Dyads that are shorter than {slice_title(length)}, and count with all that they "
                f"have: {short:,}."
            )
    return notes


def _confounds(samples: Mapping[float, Sample], fits: Mapping[float, CueFit]) -> list[str]:
    """Each sign that the labels were recorded differently, with the lengths that show it."""
    lengths_by_note: dict[str, list[str]] = {}
    for length, sample in samples.items():
        for note in confounds(sample, list(fits[length].weights)):
            lengths_by_note.setdefault(note, []).append(slice_title(length))
    return [f"Slice {', '.join(lengths)}: {note}" for note, lengths in lengths_by_note.items()]
