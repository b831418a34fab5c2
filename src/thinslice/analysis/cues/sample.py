"""Join a cue table to its labels: the dyads that a model learns from or is tested on."""

from dataclasses import dataclass

import numpy as np

from thinslice.analysis.cues.catalogue import DYAD
from thinslice.analysis.cues.labels import Labels
from thinslice.analysis.cues.table import CueTable
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.stats.dyadic import Flags, Pairs


@dataclass(frozen=True, slots=True, kw_only=True)
class Sample:
    """The labelled dyads of one slice, sorted by id."""

    table: CueTable
    """Their cues, a row for each."""
    labels: Labels
    """Where their labels came from, and which is the positive one."""
    is_positive: Flags
    """Whether each has the positive label."""
    people: tuple[tuple[str, ...], ...]
    """Each one's people, as far as the labels or the cue table name them."""
    pairs: Pairs
    """The same, numbered for resampling."""
    left_out: dict[str, list[str]]
    """The dyads that are not here, by the reason."""

    @property
    def counts(self) -> dict[str, int]:
        """How many dyads have each label, with the positive one first."""
        positives = int(self.is_positive.sum())
        return {self.labels.positive: positives, self.labels.negative: len(self.people) - positives}


def join_labels(table: CueTable, labels: Labels) -> Sample:
    """The dyads that have both a label and some cue. The table must be of one slice."""
    table = table.at(None)
    measured = set(table.dyads)
    if not measured & labels.by_dyad.keys():
        raise InputError(
            f"No {DYAD} of {table.path} ({abridged(table.dyads, 3)}) is in {labels.path} "
            f"({abridged(list(labels.by_dyad), 3)}). Give the labels of these dyads."
        )
    blank = {row.dyad for row in table.rows if np.isnan(row.values).all()}
    left_out = {
        "no label": sorted(measured - labels.by_dyad.keys()),
        "no row of cues": sorted(labels.by_dyad.keys() - measured),
        "only blank cues": sorted(blank & labels.by_dyad.keys()),
    }
    table = table.among(labels.by_dyad.keys() - blank)
    is_positive = np.array([labels.by_dyad[dyad] == labels.positive for dyad in table.dyads], bool)
    if is_positive.all() or not is_positive.any():
        absent = labels.negative if is_positive.any() else labels.positive
        raise InputError(
            f"No dyad with cues in {table.path} is labelled {absent} in {labels.path}. Measure "
            "dyads of both labels."
        )
    people = _people(table, labels)
    return Sample(
        table=table,
        labels=labels,
        is_positive=is_positive,
        people=people,
        pairs=Pairs.of(people),
        left_out={reason: dyads for reason, dyads in left_out.items() if dyads},
    )


def _people(table: CueTable, labels: Labels) -> tuple[tuple[str, ...], ...]:
    """Each dyad's people: by the labels if they lack nobody, and else by the cue table first.

    A source's speakers may have names such as `d01_left`, which hide that a person recurs.
    """
    labelled = tuple(labels.people.get(row.dyad, ()) for row in table.rows)
    rows = list(zip(table.rows, labelled, strict=True))
    if all(len(named) >= len(row.people) for row, named in rows):
        return labelled
    if ignored := [row.dyad for row, named in rows if row.people and set(named) - set(row.people)]:
        log.warning(
            f"{labels.path} names other people than {table.path} in {abridged(ignored, 3)}. They "
            "count only once it names both people of every dyad."
        )
    return tuple(row.people or named for row, named in rows)
