"""Which runs of a set can be ranked together, and in what order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from thinslice.analysis.scoring.open_answers import OpenScore
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.same_data import is_other_data
from thinslice.analysis.scoring.trials import Trial
from thinslice.benchmarks import Rules
from thinslice.benchmarks.base import Draw

LEAST_SHARED = 0.9
"""The share of their questions that two respondents must have in common to be ranked together."""
LEAST_LIKE_SAMPLE = 0.75
"""The same for the sizes of two samples, which vary as they take whole clips."""
MOST_DECLINED = 0.5
"""Past this share of replies without a choice, a score says little of what a model can see."""
MOST_DECLINED_FOR_FREE = 0.25
"""The same, where declining costs nothing, so that a model can keep to the easy questions."""
OTHER_DATA = "is on other data"
SAMPLE = "is on a sample"


@dataclass(frozen=True, slots=True)
class Yardstick:
    """The questions that a ranking is on."""

    ids: frozenset[str]
    """Their ids."""
    is_open: bool = False
    """Whether they are open questions, which rank only where there is no multiple choice."""

    @classmethod
    def of(cls, trials: Iterable[Trial]) -> "Yardstick":
        """The multiple-choice questions that a respondent was scored on, or else the open ones."""
        scorable = _scorable(trials)
        choices = frozenset(trial.question.id for trial in scorable if not trial.is_open)
        if choices or not scorable:
            return cls(choices)
        return cls(frozenset(trial.question.id for trial in scorable), is_open=True)

    def misfit(self, trials: Iterable[Trial]) -> str | None:
        """Why a score on the trials is not one on these questions; `None` if it nearly is."""
        asked = {trial.question.id for trial in _scorable(trials) if trial.is_open == self.is_open}
        shared, kind = len(asked & self.ids), "open" if self.is_open else "multiple-choice"
        if not asked:
            return f"has no score on {kind} questions"
        if shared < LEAST_SHARED * len(self.ids):
            return f"was scored on {shared:,} of the {len(self.ids):,} questions"
        if shared < LEAST_SHARED * len(asked):
            return f"was also scored on {len(asked) - shared:,} questions that others lack"
        return None


@dataclass(frozen=True, slots=True, kw_only=True)
class Ranking:
    """A set's runs: those that can be compared, in order, and those that cannot."""

    ranked: Sequence[ScoredRun]
    """The comparable runs, best first. There may be none."""
    apart: Mapping[ScoredRun, str]
    """Each other run with the reason, which follows its name in a sentence."""
    yardstick: Yardstick
    """The questions that the ranked runs were scored on."""
    judge: str | None
    """The latest judge to have scored the open answers of every ranked run that has any."""

    @property
    def runs(self) -> list[ScoredRun]:
        """The ranked runs, and then the rest."""
        return [*self.ranked, *self.apart]


def rank_runs(runs: Sequence[ScoredRun], whole: Yardstick | None = None) -> Ranking:
    """Rank one set's runs, setting apart those whose scores would not compare.

    The fullest run says which questions count, unless `whole`, which others answered, has more.
    """
    fullest = max(runs, key=_fullness, default=None)
    yardstick = Yardstick.of(fullest.trials if fullest else ())
    if whole and len(yardstick.ids) < LEAST_SHARED * len(whole.ids):
        yardstick, fullest = whole, None
    apart = {}
    for run in runs:
        if reason := _why_apart(run, yardstick, fullest):
            apart[run] = reason
    comparable = [run for run in runs if run not in apart]
    judge = _shared_judge([run.score.open for run in comparable])
    comparable.sort(key=lambda run: merit(run.score.headline, run.score.open, judge), reverse=True)
    return Ranking(ranked=comparable, apart=apart, yardstick=yardstick, judge=judge)


def runs_by_set(runs: Sequence[ScoredRun]) -> list[list[ScoredRun]]:
    """The runs of each set, in the order given."""
    groups: list[list[ScoredRun]] = []
    for run in runs:
        for group in groups:
            if run.is_keyless == group[0].is_keyless and any(map(run.shares_set_with, group)):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def merit(headline: float | None, open_score: OpenScore | None, judge: str | None) -> list[float]:
    """What ranks a respondent: multiple choice and then open answers, by this judge if any."""
    similarity = rouge_l = None
    if open_score:
        judged = open_score.by_judge(judge)
        similarity, rouge_l = judged.similarity.mean if judged else None, open_score.rouge_l
    # Rounded, so that equal means tie however they were summed.
    return [round(mark or 0.0, 9) for mark in (headline, similarity, rouge_l)]


def declined_too_many(trials: Iterable[Trial], rules: Rules) -> str | None:
    """How many questions got no choice, in words, if they are too many for a ranking."""
    choices = [trial for trial in _scorable(trials) if not trial.is_open]
    declined = sum(1 - trial.coverage for trial in choices)
    most = MOST_DECLINED if rules.declined_is_wrong else MOST_DECLINED_FOR_FREE
    if declined <= most * len(choices):
        return None
    return f"chose no option on {round(declined):,} of its {len(choices):,} questions"


def _scorable(trials: Iterable[Trial]) -> list[Trial]:
    return [trial for trial in trials if trial.is_keyed and not trial.excluded_for]


def _fullness(run: ScoredRun) -> tuple[int, bool, int]:
    """How fit a run is to say which questions count.

    A no-input run also answers the questions whose media are missing. That must not set every run
    with media apart, so a run gets credit for its missing media while they are the lesser part.
    """
    scored = len(_scorable(run.trials))
    lacking = sum(trial.is_keyed and trial.excluded_for == "missing_media" for trial in run.trials)
    return scored + lacking if lacking <= scored else scored, bool(run.spec.inputs), scored


def _why_apart(run: ScoredRun, yardstick: Yardstick, fullest: ScoredRun | None) -> str | None:
    if fullest and is_other_data(fullest, run):
        return OTHER_DATA
    draw, usual_draw = run.spec.draw, fullest.spec.draw if fullest else None
    if draw and not usual_draw:
        return SAMPLE
    misfit = yardstick.misfit(run.trials)
    # Samples of one size estimate the same score, whichever questions they drew.
    if misfit and not (draw and usual_draw and _is_like_sample(run, yardstick, usual_draw)):
        return misfit
    if seen := run.score.seen_in_training:
        return f"was trained on {len(seen):,} of the videos that it is scored on"
    return declined_too_many(run.trials, run.rules)


def _is_like_sample(run: ScoredRun, yardstick: Yardstick, usual: Draw) -> bool:
    """Whether a run's sample is from as many questions as the usual one, and about as large."""
    scored = Yardstick.of(run.trials)
    return (
        run.spec.draw is not None
        and run.spec.draw.of_questions == usual.of_questions
        and scored.is_open == yardstick.is_open
        and len(scored.ids) >= LEAST_LIKE_SAMPLE * len(yardstick.ids)
    )


def _shared_judge(scores: Sequence[OpenScore]) -> str | None:
    """The first judge that has scored nearly all the open answers of each that has any."""
    with_open = [score for score in scores if score.questions]
    counts = Counter(
        judge.name
        for score in with_open
        for judge in score.judges
        if judge.similarity.count >= LEAST_SHARED * score.questions
    )
    return next((name for name, count in counts.items() if count == len(with_open)), None)
