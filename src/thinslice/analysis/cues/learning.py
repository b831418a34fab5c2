"""`cues fit`, from files to a result."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from thinslice.analysis.cues.fitting import PERMUTATIONS, fit_sample
from thinslice.analysis.cues.labels import Labels, LabelSource, read_labels
from thinslice.analysis.cues.results import CueFit
from thinslice.analysis.cues.sample import Sample, join_labels
from thinslice.analysis.cues.saving import check_folder, save_fit
from thinslice.analysis.cues.table import LABEL, CueTable, read_cue_table, slice_option
from thinslice.analysis.cues.transfer import fit_and_test
from thinslice.core.errors import InputError, abridged

Location = str | PathLike[str]


def fit_cues(
    table: Location,
    labels: LabelSource,
    *,
    out: Location | None = None,
    slice: float | str | None = None,
    cues: Sequence[str] = (),
    column: str = LABEL,
    positive: str | None = None,
    test: Location | None = None,
    test_labels: LabelSource | None = None,
    folds: int | None = None,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    arm: str | None = None,
    split: str | None = None,
    key: Location | None = None,
) -> CueFit:
    """Learn the label from a table of cues, and score that on people who were held out.

    `labels` is a table with `dyad_id` and `column`, or a set, with its `split` and `key`.
    `slice` chooses among the table's slices, in seconds or as `whole`, and `cues` among its cues.
    With `test`, another table of cues is predicted, whose labels are `test_labels` or `labels`.
    `out` gets the results. Where the predicted dyads are a set's, it is also a run, in `arm`.
    """
    _check_options(test, test_labels, folds, seed)
    length = slice_option(slice)
    known = read_labels(labels, column=column, positive=positive, split=split, key=key)
    cue_table = read_cue_table(table, [column]).at(length)
    if test is None:
        training = predicted = join_labels(cue_table, known)
    else:
        test_table = read_cue_table(test, [column])
        test_table = test_table.at(length if len(test_table.slices) > 1 else None)
        to_predict = known if test_labels is None else _like(known, test_labels, column)
        training = _beside(cue_table, test_table, known)
        predicted = _beside(test_table, cue_table, to_predict)

    benchmark = predicted.labels.benchmark
    if arm and not (benchmark and out):
        raise InputError("--arm is for the run that --out makes of a set. Drop it, or give both.")
    inputs = benchmark.rules.arm_inputs(arm) if benchmark and arm else None
    folder = None if out is None else Path(out).expanduser()
    if folder:
        sources = [known.path, cue_table.path, predicted.labels.path, predicted.table.path]
        check_folder(folder, sources, is_run=benchmark is not None)

    cues = [cues] if isinstance(cues, str) else cues
    if test is None:
        fit = fit_sample(training, cues=cues, folds=folds, permutations=permutations, seed=seed)
    else:
        fit = fit_and_test(training, predicted, cues=cues, permutations=permutations, seed=seed)
    if folder:
        save_fit(fit, predicted, folder, inputs)
    return fit


def _check_options(
    test: Location | None, test_labels: LabelSource | None, folds: int | None, seed: int
) -> None:
    if test is None and test_labels is not None:
        raise InputError("--test-labels needs the cues of those dyads. Give them with --test.")
    if test is not None and folds is not None:
        raise InputError("With --test, nothing is held out in folds. Drop --folds.")
    if seed < 0:
        raise InputError(f"--seed is {seed}; it must be 0 or more.")


def _like(known: Labels, source: LabelSource, column: str) -> Labels:
    """The test set's labels, which must be the two that the model learns."""
    labels = read_labels(source, column=column)
    learnt, tested = ([each.positive, each.negative] for each in (known, labels))
    if set(learnt) != set(tested):
        raise InputError(
            f"{labels.path} has the labels {abridged(tested)}, but {known.path} has "
            f"{abridged(learnt)}. Name them alike."
        )
    return replace(labels, positive=known.positive, negative=known.negative)


def _beside(table: CueTable, other: CueTable, labels: Labels) -> Sample:
    """One of two sets. Where one table labels both, the other's dyads are not missing from it."""
    elsewhere = set(other.dyads).difference(table.dyads)
    by_dyad = {dyad: label for dyad, label in labels.by_dyad.items() if dyad not in elsewhere}
    return join_labels(table, replace(labels, by_dyad=by_dyad or labels.by_dyad))
