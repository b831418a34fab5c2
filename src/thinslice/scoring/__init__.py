"""Scores are derived from stored answers, and never need the model again."""

from os import PathLike
from pathlib import Path

from thinslice.benchmarks import Benchmark
from thinslice.scoring.predictions import prediction_trials
from thinslice.scoring.runs import ScoredRun
from thinslice.scoring.summary import Score, summarise

__all__ = ["Score", "score", "score_predictions"]


def score(run: str | PathLike[str], *, data: str | PathLike[str] | None = None) -> Score:
    """Score a run folder. `data` names a data folder whose answer key is to count."""
    return ScoredRun(run, data).score


def score_predictions(
    benchmark: Benchmark, predictions: str | PathLike[str], *, allow_missing: bool = False
) -> Score:
    """Score a table of ids and predictions, in which a blank declines a trial."""
    path = Path(predictions)
    trials = prediction_trials(benchmark, path, allow_missing=allow_missing)
    return summarise(trials, benchmark.rules, path.name, None, benchmark.unavailable)
