"""Open answers: judges' verdicts, and word overlap, which needs no judge."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rapidfuzz.distance import Indel

from thinslice.analysis.scoring.trials import Trial
from thinslice.runs.store.verdicts import StoredJudge
from thinslice.stats.intervals import Interval, codes, jackknife, mean_interval

RANGES = {"similarity": 3, "recall": 1}


@dataclass(frozen=True, slots=True, kw_only=True)
class Mean:
    """The mean of one measure over open answers."""

    count: int
    """How many answers it covers."""
    mean: float | None
    """Their mean; `None` if there are none."""
    interval: Interval | None
    """Its 95% interval."""
    failures: int = 0
    """How many answers the judge failed on. They are left out."""


@dataclass(frozen=True, slots=True, kw_only=True)
class JudgeScore:
    """What one judge made of the open answers."""

    name: str
    """The judge's folder in the run."""
    spec: Mapping[str, Any]
    """Its model, prompts and rubric."""
    similarity: Mean
    """How close the answers are to the references, from 0 to 3."""
    recall: Mean
    """The share of the references' claims that the answers state."""


@dataclass(frozen=True, slots=True, kw_only=True)
class OpenScore:
    """How a respondent did on open questions."""

    questions: int
    """How many were asked, less those excluded."""
    answered: int
    """How many got any text."""
    judged: int
    """How many the latest judge has scored for similarity."""
    similarity: float | None
    """That judge's mean similarity, from 0 to 3."""
    recall: float | None
    """That judge's mean recall."""
    judge_failures: int
    """How many of that judge's verdicts failed."""
    rouge_l: float | None
    """The mean word overlap with the references; `None` in a keyless set."""
    rouge_l_interval: Interval | None
    """Its 95% interval."""
    judges: Sequence[JudgeScore]
    """Every judge's scores, the latest first."""

    def by_judge(self, name: str | None) -> JudgeScore | None:
        """The scores of the judge with this name; `None` if it has not judged these answers."""
        return next((judge for judge in self.judges if judge.name == name), None)


def rouge_l(reference: str, candidate: str) -> float:
    """The F-measure of the longest common subsequence of words, without stemming."""
    first, second = (re.findall(r"[^\W_]+", text.lower()) for text in (reference, candidate))
    return Indel.normalized_similarity(first, second) if first and second else 0.0


def overlap_of(trial: Trial) -> float:
    """The ROUGE-L of an open answer against its reference."""
    return rouge_l(str(trial.question.reference), trial.description)


def verdict_of(trial: Trial, judge: StoredJudge, metric: str) -> Mapping[str, Any]:
    """A judge's verdict on an answer; empty if it has not been judged."""
    if not trial.description:
        return {"score": 0}  # A refusal or an empty answer counts as a wrong choice does.
    return judge.verdicts.get((metric, trial.verdict_key), {})


def score_open(trials: Sequence[Trial], judges: Sequence[StoredJudge]) -> OpenScore:
    """Score open trials by word overlap, and by each judge's stored verdicts."""
    scores = [
        JudgeScore(
            name=judge.name,
            spec=judge.spec,
            similarity=_judged_mean(trials, judge, "similarity"),
            recall=_judged_mean(trials, judge, "recall"),
        )
        for judge in judges
    ]
    first = scores[0] if scores else None
    overlap = _mean([(trial, overlap_of(trial)) for trial in trials if trial.is_keyed], 1)
    return OpenScore(
        questions=len(trials),
        answered=sum(bool(trial.description) for trial in trials),
        judged=first.similarity.count if first else 0,
        similarity=first.similarity.mean if first else None,
        recall=first.recall.mean if first else None,
        judge_failures=first.similarity.failures + first.recall.failures if first else 0,
        rouge_l=overlap.mean,
        rouge_l_interval=overlap.interval,
        judges=scores,
    )


def _judged_mean(trials: Sequence[Trial], judge: StoredJudge, metric: str) -> Mean:
    verdicts = [(trial, verdict_of(trial, judge, metric)) for trial in trials]
    scored = [(trial, verdict["score"]) for trial, verdict in verdicts if "score" in verdict]
    if not any(trial.description for trial, _ in scored):
        scored = []  # Zeros for refusals alone are not this judge's mean.
    return _mean(scored, RANGES[metric], sum("error" in verdict for _, verdict in verdicts))


def _mean(scored: Sequence[tuple[Trial, float]], most: float, failures: int = 0) -> Mean:
    if not scored:
        return Mean(count=0, mean=None, interval=None, failures=failures)
    sample = jackknife([value for _, value in scored], codes([trial.source for trial, _ in scored]))
    interval = mean_interval(sample, 0, most)
    return Mean(count=len(scored), mean=sample.mean, interval=interval, failures=failures)
