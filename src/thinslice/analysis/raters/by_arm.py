"""The best model beside the crowd and single raters, in each arm of a set."""

from dataclasses import dataclass
from math import isclose

from thinslice.analysis.raters.entries import Entry, Leaderboard
from thinslice.benchmarks.definition import CROWD, RATER_MEAN


@dataclass(frozen=True, slots=True, kw_only=True)
class ArmResult:
    """Who did best in one arm. A respondent that the arm lacks is `None`."""

    arm: str
    """The arm's name."""
    best_model: Entry | None
    """The first of the ranked models that have not learnt from labels, shipped or run."""
    models: int
    """How many models it is the best of."""
    tied: int
    """How many of the others have the same score."""
    crowd: Entry | None
    """The raters' majority vote."""
    raters: Entry | None
    """The mean of single raters."""


def by_arm(board: Leaderboard) -> list[ArmResult]:
    """A result for each of the set's arms in which anyone has a ranked score."""
    results = []
    for arm in board.rules.arms:
        entries = [
            entry
            for entry in board.entries
            if entry.modality == arm and entry.is_ranked and entry.headline is not None
        ]
        people = {entry.name: entry for entry in entries if entry.kind == "people"}
        models = [entry for entry in entries if entry.kind != "people" and not entry.is_trained]
        if not (people or models):
            continue
        scores = [model.headline or 0.0 for model in models]
        results.append(
            ArmResult(
                arm=arm,
                best_model=models[0] if models else None,
                models=len(models),
                tied=sum(isclose(score, scores[0]) for score in scores[1:]),
                crowd=people.get(CROWD),
                raters=people.get(RATER_MEAN),
            )
        )
    return results
