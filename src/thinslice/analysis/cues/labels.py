"""Read each dyad's label, from a table or from a set."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from thinslice.analysis.cues.catalogue import DYAD, PARTICIPANTS
from thinslice.analysis.cues.table import ALIASES, LABEL, people_in
from thinslice.benchmarks import Benchmark, benchmark_in
from thinslice.benchmarks.built import Key
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import composed
from thinslice.core.tables import Row, RowFaults, read_table

LabelSource = str | PathLike[str] | Benchmark
"""A table of labels, a set's folder, a set file, or a set that is already read."""

NEGATIVE_WORDS = ("stranger", "strangers", "unfamiliar", "control", "no", "false", "0")
"""Labels that the other one is contrasted with, unless the user or the set says otherwise."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Labels:
    """Which of two labels each dyad has."""

    path: Path
    """The table that holds them, for messages."""
    by_dyad: Mapping[str, str]
    """Each labelled dyad's label. In a set, a dyad is a clip and a label is an option's key."""
    positive: str
    """The label that high scores and positive weights point to."""
    negative: str
    """The other label."""
    people: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Who takes part in each dyad, where the table says."""
    benchmark: Benchmark | None = None
    """The set, if they came from one."""


def read_labels(
    source: LabelSource,
    *,
    column: str = LABEL,
    positive: str | None = None,
    split: str | None = None,
    key: str | PathLike[str] | None = None,
) -> Labels:
    """Read a table of `dyad_id` and `column`, or a set's key. There must be just two labels.

    `positive` names the one that weights point to. `split` and `key` are as for `load_benchmark`.
    """
    if isinstance(source, Benchmark):
        return _of_set(source, positive, key)
    path = Path(source).expanduser()
    if not path.is_dir() and path.suffix.casefold() != ".toml":
        if split or key:
            raise InputError(f"{path} is a table, and not a set. Drop --split and --key.")
        return _of_table(path, column, positive)
    benchmark = benchmark_in(path, split, or_below=True)
    if benchmark is None:
        raise InputError(
            f"{path} is a folder that holds no set. Give a set's folder, or a table with "
            f"{DYAD} and {column}."
        )
    if column != LABEL:
        raise InputError(
            f"A set's labels are its key. For {column}, give its table: --labels {benchmark.table}"
        )
    return _of_set(benchmark, positive, key)


def _of_table(path: Path, column: str, positive: str | None) -> Labels:
    table = read_table(path, [DYAD, column], PARTICIPANTS, ALIASES)
    by_dyad: dict[str, str] = {}
    people: dict[str, tuple[str, ...]] = {}
    with RowFaults(path) as faults:
        for row in table.rows:
            with faults.at(row, row[DYAD]):
                if not (label := _label_in(row, column)):
                    continue
                if not row[DYAD]:
                    raise ValueError(f"{DYAD} is blank; fill it in")
                earlier = by_dyad.setdefault(composed(row[DYAD]), label)
                if earlier != label:
                    raise ValueError(f"an earlier row has {earlier}, and this {label}; keep one")
                people[composed(row[DYAD])] = people_in(row)
    positive, negative = _two_labels(path, by_dyad, positive)
    return Labels(path=path, by_dyad=by_dyad, positive=positive, negative=negative, people=people)


def _label_in(row: Row, column: str) -> str:
    """A label whatever its case and spacing. A code such as `-1` or `1.0` stays a number."""
    try:
        code = row.decimal(column)
    except ValueError:
        return row.label(column)
    return "" if code is None else f"{code:g}"


def _of_set(benchmark: Benchmark, positive: str | None, key: str | PathLike[str] | None) -> Labels:
    if key is not None:
        benchmark = Key.read(key).applied_to(benchmark)
    benchmark.require_references("learning from cues")
    questions = benchmark.selected
    by_dyad = {
        composed(question.clip_id): question.reference
        for question in questions
        if question.reference
    }
    offers = {frozenset(question.wording.option_texts.items()) for question in questions}
    if len({question.clip_id for question in questions}) < len(questions) or len(offers) > 1:
        raise InputError(
            f"{benchmark.table} does not ask one question of each clip, with the same options. "
            f"Give the labels as a table with {DYAD} and {LABEL}."
        )
    if positive is None and benchmark.rules.signal in by_dyad.values():
        positive = benchmark.rules.signal
    positive, negative = _two_labels(benchmark.table, by_dyad, positive)
    return Labels(
        path=benchmark.table,
        by_dyad=by_dyad,
        positive=positive,
        negative=negative,
        people=_people_of_set(benchmark),
        benchmark=benchmark,
    )


def _people_of_set(benchmark: Benchmark) -> dict[str, tuple[str, ...]]:
    """The people in the set's table, if that has columns for them."""
    rows = {row.number: row for row in read_table(benchmark.table, [], PARTICIPANTS, ALIASES).rows}
    return {
        composed(question.clip_id): people_in(rows[benchmark.rows[question.id]])
        for question in benchmark.selected
        if benchmark.rows.get(question.id) in rows
    }


def _two_labels(path: Path, by_dyad: Mapping[str, str], positive: str | None) -> tuple[str, str]:
    """The positive label, and then the other."""
    counts = Counter(by_dyad.values())
    if not counts:
        raise InputError(f"{path} gives no dyad a label. Fill in its column of labels.")
    listed = abridged([f"{label} ({count:,})" for label, count in counts.most_common()])
    if len(counts) == 1:
        raise InputError(f"{path} has only the label {listed}. Add dyads with the other label.")
    if len(counts) > 2:
        raise InputError(
            f"{path} has {len(counts):,} labels: {listed}. Cues are fitted to two. In a table of "
            "labels, merge some, or leave the other dyads' labels blank."
        )
    first, second = sorted(counts)
    if positive is None:
        is_reversed = first in NEGATIVE_WORDS or first.startswith("-")
        return (second, first) if is_reversed else (first, second)
    wanted = {positive, _label_in(Row(0, {LABEL: positive}), LABEL)}
    if first in wanted:
        return first, second
    if second in wanted:
        return second, first
    raise InputError(f"{path} has no label {positive!r}. Give --positive {first} or {second}.")
