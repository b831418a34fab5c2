"""Answers as a tidy table: a row for each reply. docs/results.md lists the columns."""

import contextlib
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from thinslice.analysis.elan_export import export_elan, is_elan_file
from thinslice.analysis.scoring.open_answers import RANGES, overlap_of, verdict_of
from thinslice.analysis.scoring.runs import RunPath, ScoredRun, open_runs
from thinslice.analysis.scoring.trials import UNANSWERED, Trial, every_order
from thinslice.analysis.unsure import export_unsure
from thinslice.benchmarks import definition_of
from thinslice.core.errors import InputError
from thinslice.core.tables.frames import check_writable, write_frame
from thinslice.core.tables.reader import holds_another_table
from thinslice.runs.store import reading

BEFORE_TAGS = dict.fromkeys(
    ("run", "model", "set", "inputs", "protocol", "question_id", "clip_id", "source"), pl.String
)
# Only in a table that has a run in several orders.
ORDER_COLUMNS = {"order": pl.Int64, "shown_options": pl.String, "weight": pl.Float64}
AFTER_TAGS = {
    "question": pl.String,
    "reference": pl.String,
    "reference_text": pl.String,
    "choice": pl.String,
    "choice_text": pl.String,
    "shown_letter": pl.String,
    "correct": pl.Int64,
    "status": pl.String,
    "text": pl.String,
    "error": pl.String,
    "confidence": pl.Float64,
    "rouge_l": pl.Float64,
    "judge": pl.String,
    "similarity": pl.Float64,
    "recall": pl.Float64,
    "input_tokens": pl.Int64,
    "output_tokens": pl.Int64,
    "reasoning": pl.String,
    "finish_reason": pl.String,
    "model_version": pl.String,
}
# Only in a table that has a codebook's run. `rating` is a scale's choice, always as a number.
WINDOW_COLUMNS = {"start": pl.Float64, "end": pl.Float64}
RATING_COLUMNS = {"rating": pl.Int64, "expected": pl.Float64}
# 12 and -0.5, but not 007 or an id too long for a float.
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")


def answer_table(*runs: RunPath, key: RunPath | None = None) -> pl.DataFrame:
    """A row for each run and question, with the answer and whether it is right.

    The mean of `correct` is a run's accuracy: it is empty wherever a trial does not count.
    A question that was asked in several orders has a row for each, and the mean is by `weight`.
    `key` is the private file of a blind set, without which there are no references.
    """
    return _table(open_runs(runs, key=key))


def export_answers(
    runs: Sequence[RunPath],
    out: RunPath,
    *,
    key: RunPath | None = None,
    unsure: float | None = None,
) -> Path:
    """Write `answer_table` as .csv, .parquet, .xlsx or .jsonl, or a codebook's codes as .eaf.

    `unsure` is a probability. A table then lists only the windows whose code is missing or less
    likely than that, and ELAN files mark them. Gives the file, or the folder of several ELAN files.
    """
    out = Path(out)
    if is_elan_file(out):
        return export_elan(open_runs(runs, key=key), out, unsure)
    try:
        check_writable(out)
    except InputError as error:
        raise InputError(f"{error} A codebook's run may also go to .eaf.") from None
    opened = open_runs(runs, key=key)
    if unsure is not None:
        return export_unsure(opened, out, unsure)
    for run in opened:
        if out.resolve() in [path.resolve() for path in _files_needed(run)]:
            raise InputError(f"--out {out} is a file that {run.name} needs. Choose another.")
    has_codebook = any(run.rules.is_codebook for run in opened)
    if has_codebook and holds_another_table(out, list(BEFORE_TAGS)):  # Such as a coder's sheet.
        raise InputError(f"--out {out} exists, and is not an earlier export. Choose another.")
    write_frame(_table(opened), out)
    return out


def _files_needed(run: ScoredRun) -> list[Path]:
    """The run's own files, its table of questions, and any coders' files that are its key."""
    stored = run.stored
    names = (reading.QUESTIONS_FILE, reading.ANSWERS_FILE, reading.CLIPS_FILE)
    needed = [stored.data_table, *(stored.folder / name for name in names)]
    if stored.set_file and run.rules.is_codebook:
        with contextlib.suppress(InputError):  # A run is exported without its codebook.
            needed += definition_of(stored.set_file).key_files(stored.data_folder)
    return needed


def _table(runs: Sequence[ScoredRun]) -> pl.DataFrame:
    trials = [trial for run in runs for trial in every_order(run.trials)]
    rows = [row for run in runs for trial in run.trials for row in _rows(run, trial)]
    after_tags = _columns_after_tags(runs)

    def column(name: str, kind: Any) -> pl.Series:
        return _series(name, [row.get(name) for row in rows], kind)

    probabilities = _probability_columns(trials)
    taken = {*BEFORE_TAGS, *after_tags, *(series.name for series in probabilities)}
    return pl.DataFrame(
        [
            *(column(name, kind) for name, kind in BEFORE_TAGS.items()),
            *_tag_columns(trials, taken),
            *(column(name, kind) for name, kind in after_tags.items()),
            *probabilities,
        ]
    )


def _columns_after_tags(runs: Sequence[ScoredRun]) -> dict[str, Any]:
    """The usual columns, with those that only these runs need, and the type of each."""
    has_codebook = any(run.rules.is_codebook for run in runs)
    columns: dict[str, Any] = dict(WINDOW_COLUMNS) if has_codebook else {}
    if any(run.spec.orders > 1 for run in runs):
        columns |= ORDER_COLUMNS
    for name, kind in AFTER_TAGS.items():
        columns[name] = kind
        if has_codebook and name == "choice_text":
            columns |= RATING_COLUMNS
    wordings = (trial.question.wording for run in runs for trial in run.trials if not trial.is_open)
    if has_codebook and {wording.scale is not None for wording in wordings} == {True}:
        columns |= {"choice": pl.Int64, "reference": pl.Int64}
    return columns


def _rows(run: ScoredRun, trial: Trial) -> Iterator[dict[str, object]]:
    """A row for each order. Where one is missing, no other is marked, as in the score."""
    orders = trial.orders
    counted = [trial.counts(run.rules) and order.counts(run.rules) for order in orders]
    for place, order in enumerate(orders):
        row = _row(run, order) | {"question_id": trial.question.id, "order": place + 1}
        if order.is_order_known and not order.is_open and not order.question.wording.scale:
            row["shown_options"] = ",".join(order.question.wording.option_texts)
        if counted[place]:
            row |= {"correct": int(order.is_correct), "weight": 1 / sum(counted)}
        yield row


def _row(run: ScoredRun, trial: Trial) -> dict[str, object]:
    question, answer = trial.question, trial.answer
    texts = question.wording.option_texts
    row: dict[str, object] = {
        "run": run.name,
        "model": run.spec.model,
        "set": run.rules.title,
        "inputs": (",".join(run.spec.inputs) or "none") if run.spec.knows("inputs") else None,
        "protocol": run.spec.protocol if run.spec.knows("protocol") else None,
        "clip_id": question.clip_id,
        "source": trial.source,
        "question": question.wording.text,
        "reference": question.reference,
        "reference_text": texts.get(question.reference or "", question.reference),
        "status": answer.status.value if answer else UNANSWERED,
    }
    if question.window:
        row |= {"start": question.window.start, "end": question.window.end}
    if answer is None:
        return row
    row |= {
        "text": answer.text,
        "error": answer.error,
        "reasoning": answer.reasoning,
        "finish_reason": answer.finish_reason,
        "model_version": answer.model_version,
    }
    row |= {name: (answer.usage or {}).get(name) for name in ("input_tokens", "output_tokens")}
    if trial.choice in texts:
        row["choice"], row["choice_text"] = trial.choice, texts[trial.choice]
        row["shown_letter"] = trial.shown_letter
        row["confidence"] = (answer.probabilities or {}).get(trial.choice)
        if scale := question.wording.scale:
            row["rating"] = int(trial.choice)
            row["expected"] = scale.expected(answer.probabilities) if answer.probabilities else None
    if trial.is_open and trial.is_keyed and not trial.excluded_for:
        row["rouge_l"] = overlap_of(trial)
        for judge in run.judges[:1]:
            row["judge"] = judge.name
            row |= {metric: verdict_of(trial, judge, metric).get("score") for metric in RANGES}
    return row


def _series(name: str, values: Sequence[Any], kind: Any) -> pl.Series:
    if kind is pl.String:  # An older run may hold half of a character, which no format can.
        values = [text and text.encode(errors="replace").decode() for text in values]
    return pl.Series(name, values, kind, strict=False)


def _tag_columns(trials: Sequence[Trial], taken: set[str]) -> list[pl.Series]:
    """A column for each tag, of numbers if it holds only those. A name in use gains `tag_`."""
    columns = []
    for tag in dict.fromkeys(tag for trial in trials for tag in trial.question.tags):
        name = tag
        while name in taken:
            name = f"tag_{name}"
        taken = taken | {name}
        values = [trial.question.tags.get(tag) or None for trial in trials]
        series, distinct = _series(name, values, pl.String), set(filter(None, values))
        if _are_numbers(distinct):
            has_decimals = any("." in value for value in distinct)
            series = series.cast(pl.Float64 if has_decimals else pl.Int64)
        columns.append(series)
    return columns


def _are_numbers(texts: set[str]) -> bool:
    """Whether each is a number, and none the same number as another, as 2.1 and 2.10 are."""
    if not texts or not all(map(PLAIN_NUMBER.fullmatch, texts)):
        return False
    return len(set(map(float, texts))) == len(texts)


def _numbers_first(key: str) -> tuple[float, str]:
    """Sorts a scale's keys by their value, before any others."""
    return (float(key), "") if PLAIN_NUMBER.fullmatch(key) else (math.inf, key)


def _probability_columns(trials: Sequence[Trial]) -> list[pl.Series]:
    """`p_A`, `p_B` and so on, by option key, if any answer has probabilities."""
    shares = [(trial.answer and trial.answer.probabilities) or {} for trial in trials]
    keys = sorted({key for by_key in shares for key in by_key}, key=_numbers_first)
    return [_series(f"p_{key}", [by_key.get(key) for by_key in shares], pl.Float64) for key in keys]
