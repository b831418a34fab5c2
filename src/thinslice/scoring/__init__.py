"""Scores are derived from stored answers, and never need the model again."""

from os import PathLike
from pathlib import Path

from thinslice.benchmarks import Benchmark, rules_of
from thinslice.scoring.predictions import prediction_trials
from thinslice.scoring.summary import Score, summarise
from thinslice.scoring.trials import run_trials
from thinslice.store import open_run
from thinslice.store.verdicts import read_judges

__all__ = ["Score", "score", "score_predictions"]


def score(run: str | PathLike[str], *, data: str | PathLike[str] | None = None) -> Score:
    """Score a run folder. `data` names a data folder whose answer key is to count."""
    stored = open_run(run)
    rules = rules_of(stored.spec.benchmark)
    trials, judges = run_trials(stored, data), read_judges(stored.folder)
    return summarise(trials, rules, stored.spec.model, stored.spec, stored.unavailable, judges)


def score_predictions(
    benchmark: Benchmark, predictions: str | PathLike[str], *, allow_missing: bool = False
) -> Score:
    """Score a table of ids and predictions, in which a blank declines a trial."""
    path = Path(predictions)
    trials = prediction_trials(benchmark, path, allow_missing=allow_missing)
    return summarise(trials, benchmark.rules, path.name, None, benchmark.unavailable)
