"""Fit the label to the cues of one set, and test the model on another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thinslice.analysis.cues.choosing import choose_cues
from thinslice.analysis.cues.folds import MIN_TO_LEARN, can_learn
from thinslice.analysis.cues.held_out import HeldOut, arrangements, scored, unnamed_people
from thinslice.analysis.cues.model import learn
from thinslice.analysis.cues.results import CueFit
from thinslice.analysis.cues.sample import Sample
from thinslice.analysis.cues.table import slice_name
from thinslice.core.errors import InputError, abridged

NOT_IN_TEST = "not measured in the test set"


def fit_and_test(
    training: Sample, test: Sample, *, cues: Sequence[str], permutations: int, seed: int
) -> CueFit:
    """Learn from the training dyads that share nobody with the test, and predict all of that."""
    training = _apart_from(test, training)
    columns = zip(test.table.cues, test.table.values.T, strict=True)
    tested = {cue for cue, column in columns if not np.isnan(column).all()}
    used, left_out = choose_cues(training, cues, test=test.table)
    if not tested.intersection(used):
        raise InputError(
            f"{test.table.path} has none of the cues that {training.table.path} has "
            f"({abridged(used)}). Measure both from the same kind of source."
        )
    left_out |= {cue: NOT_IN_TEST for cue in used if cue not in tested}
    used = [cue for cue in used if cue in tested]

    values = training.table.with_cues(used).values
    model = learn(values, training.is_positive[:, None], training.pairs, seed)
    labels = arrangements(test, permutations, seed)
    log_odds = model.log_odds(test.table.with_cues(used).values)
    notes = [*unnamed_people(training), *unnamed_people(test)]
    if training.table.slices != test.table.slices:
        learnt, predicted = (slice_name(sample.table.slices[0]) for sample in (training, test))
        notes.append(f"The model learnt from the slice {learnt}, and is tested on {predicted}.")
    held_out = HeldOut(
        sample=test,
        labels=labels,
        log_odds=np.broadcast_to(log_odds, labels.shape),  # The test's labels taught it nothing.
        cues=used,
        cues_left_out=left_out,
        weights=model.weights.T,
        training_dyads=len(values),
        trained_on=f"{len(values):,} dyads of another set, {training.table.path.name}",
        training_left_out={
            f"{reason} (training set)": dyads for reason, dyads in training.left_out.items()
        },
        notes=list(dict.fromkeys(notes)),
    )
    return scored(held_out, seed)


def _apart_from(test: Sample, training: Sample) -> Sample:
    """The training sample, less the dyads that the test has too, or has a person of."""
    test_people = {person for people in test.people for person in people}
    # Where the labels rename people, the cue tables' names may be all that the two sets share.
    test_speakers = {person for row in test.table.rows for person in row.people}
    test_rows = {row.dyad: row for row in test.table.rows}
    has_same_labels = training.labels.path.resolve() == test.labels.path.resolve()
    shared = []
    for row, people in zip(training.table.rows, training.people, strict=True):
        # Two sets may each number their dyads from 1, so an id alone does not make one the same.
        twin = test_rows.get(row.dyad)
        is_copy = twin is not None and np.array_equal(twin.values, row.values, equal_nan=True)
        shares_a_person = test_people.intersection(people) or test_speakers.intersection(row.people)
        if is_copy or (twin and has_same_labels) or shares_a_person:
            shared.append(row.dyad)
    kept = ~np.isin(training.table.dyads, shared)
    if not can_learn(training.is_positive[kept]):
        raise InputError(_too_few(training, test, len(shared)))
    left_out = dict(training.left_out)
    if shared:
        left_out["a person who is in the test set"] = shared
    return replace(
        training,
        table=training.table.among(set(training.table.dyads).difference(shared)),
        is_positive=training.is_positive[kept],
        people=tuple(named for named, keep in zip(training.people, kept, strict=True) if keep),
        pairs=training.pairs.among(kept),
        left_out=left_out,
    )


def _too_few(training: Sample, test: Sample, shared: int) -> str:
    problem = f"Too few dyads to learn from: the model needs {MIN_TO_LEARN} of each label"
    if not shared:
        return f"{problem}. Add dyads to {training.table.path}."
    return (
        f"{problem}, and {shared:,} of the {len(training.people):,} in {training.table.path} "
        f"share a person with {test.table.path}. Test on other people. If the two sets only use "
        "the same ids, give one set's ids a prefix."
    )
