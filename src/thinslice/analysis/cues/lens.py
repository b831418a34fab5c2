"""Brunswik's lens model: what each cue says of the label, and whose answers go with it."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from thinslice.analysis.cues.catalogue import DYAD
from thinslice.analysis.cues.choosing import choose_cues, confounds
from thinslice.analysis.cues.labels import Labels, LabelSource, read_labels
from thinslice.analysis.cues.respondents import Basis, Columns, Respondent, gather_respondents
from thinslice.analysis.cues.sample import Sample, join_labels
from thinslice.analysis.cues.slices import TablePath, slice_in_json
from thinslice.analysis.cues.table import LABEL, CueTable, read_cue_table, slice_option
from thinslice.analysis.raters.leaderboard import Kind, unlocked_data
from thinslice.analysis.raters.ratings import ALIASES, benchmark_for
from thinslice.analysis.scoring.runs import RunPath, ScoredRun, open_runs
from thinslice.benchmarks import Benchmark
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import composed
from thinslice.stats.correlation import MIN_DYADS, Correlation, rank_correlation
from thinslice.stats.intervals import Floats


@dataclass(frozen=True, slots=True, kw_only=True)
class CueUse:
    """How one crowd's or model's judgements go with the cues."""

    name: str
    """What tables call the respondent."""
    kind: Kind
    """Whether it is people, a model whose answers came with the data, or one of the user's runs."""
    basis: Basis
    """What its judgements are made from."""
    achievement: Correlation
    """Its judgements against the label."""
    use: Mapping[str, Correlation]
    """Each cue against its judgements."""
    use_within_label: Mapping[str, Correlation]
    """The same among dyads of one label. Merely being right gives none of this."""
    follows: Sequence[str]
    """The cues that are clearly valid, and clearly used in that direction. The strongest lead."""
    misses: Sequence[str]
    """The cues that are clearly valid, with no clear use."""
    misled_by: Sequence[str]
    """The cues that are clearly used, in a direction in which they are not clearly valid."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Lens:
    """Each cue's validity, beside each respondent's use of it."""

    dyads: int
    """How many dyads have cues and a label."""
    slice: float
    """The seconds that the cues are of, or `WHOLE`."""
    positive: str
    """The label that a positive correlation points to."""
    negative: str
    """The other label."""
    validity: Mapping[str, Correlation]
    """Each cue against the label, the strongest first."""
    respondents: Sequence[CueUse]
    """The crowds, then the runs, then the shipped models from the best down."""
    cues_left_out: Mapping[str, str]
    """The table's other cues, each with the reason."""
    notes: Sequence[str]
    """What else was left out or assumed."""

    def to_dict(self) -> dict[str, Any]:
        """What `cues lens --json` prints."""
        return asdict(self) | {"slice": slice_in_json(self.slice)}


def cue_lens(
    table: TablePath,
    runs: Sequence[RunPath] = (),
    *,
    labels: LabelSource | None = None,
    ratings: TablePath | None = None,
    slice: float | str | None = None,
    cues: Sequence[str] = (),
    positive: str | None = None,
    split: str | None = None,
    columns: Columns = None,
    key: RunPath | None = None,
) -> Lens:
    """Set each cue's validity beside its use by the runs, the raters and any shipped models.

    `labels` is a table or a set, by default the set of the runs or of the ratings. Of several
    slices the longest is taken, unless `slice` names another. `columns` maps our column names to
    those of the labels, the ratings and the shipped answers.
    """
    column = label_column(columns)
    cue_table = read_cue_table(table, [column])
    length = slice_option(slice) or cue_table.slices[-1]
    opened = open_runs(runs, key=key) if runs else []
    ratings_file = Path(ratings).expanduser() if ratings else None
    source = labels or set_beside(cue_table, opened, ratings_file, split)
    labelled = read_labels(source, column=column, positive=positive, split=split, key=key)
    _check_columns(columns, labelled, opened)
    return build_lens(cue_table.at(length), labelled, opened, ratings_file, columns, cues)


def label_column(columns: Columns) -> str:
    """The column that a table of labels has them in."""
    return (columns or {}).get(LABEL, LABEL)


def _check_columns(columns: Columns, labels: Labels, runs: Sequence[ScoredRun]) -> None:
    known = [LABEL, DYAD, *ALIASES]
    for benchmark in filter(None, [labels.benchmark, *(run.benchmark for run in runs[:1])]):
        known += benchmark.definition.shipped_columns
    if unknown := set(columns or ()) - set(known):
        choices = ", ".join(dict.fromkeys(known))
        raise InputError(f"There is no column {min(unknown)!r} to map. Choose from {choices}.")


def set_beside(
    table: CueTable, runs: Sequence[ScoredRun], ratings: Path | None, split: str | None = None
) -> Benchmark:
    """The set that a run of these dyads was made on, or else the one that the ratings lie in."""
    dyads = set(table.dyads)
    sets = [benchmark for run in runs if (benchmark := unlocked_data(run))]
    for benchmark in sets:
        if not dyads.isdisjoint(map(composed, benchmark.clips)):
            return benchmark
    if sets:
        raise InputError(
            f"No dyad of {table.path} ({abridged(table.dyads, 3)}) is a clip of {sets[0].table}. "
            "Measure the cues of the set that was run."
        )
    if ratings and (benchmark := benchmark_for(ratings, None, split)):
        return benchmark
    raise InputError(f"The dyads of {table.path} need labels. Give a table or a set with --labels.")


def build_lens(
    table: CueTable,
    labels: Labels,
    runs: Sequence[ScoredRun],
    ratings: Path | None,
    columns: Columns,
    cues: Sequence[str] = (),
) -> Lens:
    """The lens on a table of one slice. `cues` narrows it to some of the columns."""
    sample = join_labels(table, labels)
    dyads = len(sample.is_positive)
    if dyads < MIN_DYADS:
        raise InputError(
            f"Only {dyads} dyads of {table.path} have cues and a label, and a correlation needs "
            f"{MIN_DYADS}. Measure and label more."
        )
    chosen, left_out = choose_cues(sample, cues)
    values = dict(zip(chosen, sample.table.with_cues(chosen).values.T, strict=True))
    is_positive = sample.is_positive.astype(np.float64)
    validity = {cue: rank_correlation(values[cue], is_positive, sample.pairs) for cue in chosen}
    validity = {cue: validity[cue] for cue in _strongest_first(validity)}

    gathered = gather_respondents(sample, runs, ratings, columns)
    uses = [_use_by(respondent, sample, values, validity) for respondent in gathered.respondents]
    shipped = [use for use in uses if use.kind == "shipped"]
    shipped.sort(key=lambda use: use.achievement.r or 0.0, reverse=True)
    return Lens(
        dyads=dyads,
        slice=table.slices[0],
        positive=_label_text(labels, labels.positive),
        negative=_label_text(labels, labels.negative),
        validity=validity,
        respondents=[*(use for use in uses if use.kind != "shipped"), *shipped],
        cues_left_out=left_out,
        notes=[*_sample_notes(sample), *confounds(sample, chosen), *gathered.notes],
    )


def _label_text(labels: Labels, label: str) -> str:
    """What to call a label. In a set whose keys are only letters, that is the option's text."""
    if labels.benchmark is None or labels.benchmark.rules.fixed_labels:
        return label
    return labels.benchmark.selected[0].wording.option_texts[label]


def _sample_notes(sample: Sample) -> list[str]:
    """Which dyads are left out, and whether the intervals could allow for people who recur."""
    notes = [
        f"Dyads left out for having {reason}: {abridged(dyads)}."
        for reason, dyads in sample.left_out.items()
    ]
    if not any(sample.people):
        notes.append("No participants are named, so each dyad counts as two people of its own.")
    return notes


def _use_by(
    respondent: Respondent,
    sample: Sample,
    values: Mapping[str, Floats],
    validity: Mapping[str, Correlation],
) -> CueUse:
    judged = np.array([respondent.judgements.get(dyad, np.nan) for dyad in sample.table.dyads])
    pairs, is_positive = sample.pairs, sample.is_positive
    use = {cue: rank_correlation(values[cue], judged, pairs) for cue in validity}
    used = [cue for cue in _strongest_first(use) if use[cue].direction]
    unused = [cue for cue in validity if use[cue].interval and not use[cue].direction]
    return CueUse(
        name=respondent.name,
        kind=respondent.kind,
        basis=respondent.basis,
        achievement=rank_correlation(judged, is_positive.astype(np.float64), pairs),
        use=use,
        use_within_label={
            cue: rank_correlation(values[cue], judged, pairs, is_positive) for cue in validity
        },
        follows=[cue for cue in used if use[cue].direction == validity[cue].direction],
        misses=[cue for cue in unused if validity[cue].direction],
        misled_by=[cue for cue in used if use[cue].direction != validity[cue].direction],
    )


def _strongest_first(by_cue: Mapping[str, Correlation]) -> list[str]:
    return sorted(by_cue, key=lambda cue: abs(by_cue[cue].r or 0.0), reverse=True)
