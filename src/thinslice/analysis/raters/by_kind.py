"""People's and runs' accuracy on each kind of question, where a set has groups of kinds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from thinslice.analysis.raters.entries import Leaderboard
from thinslice.analysis.scoring.open_answers import JudgeScore, Mean
from thinslice.analysis.scoring.ranking import LEAST_SHARED
from thinslice.analysis.scoring.rates import UNTAGGED
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.benchmarks import Rules

PUBLISHED_PEOPLE = "Human"


@dataclass(frozen=True, slots=True, kw_only=True)
class KindScores:
    """How one respondent did, kind by kind."""

    name: str
    """The run, or which people."""
    by_kind: Mapping[str, float | None]
    """The accuracy on each kind that it was asked."""
    macro_accuracy: float | None
    """The mean of the groups' means."""
    judges: Sequence[JudgeScore] = ()
    """Its judges' scores of open answers, the latest first."""
    is_trained: bool = False
    """Whether its model learnt from labels."""
    unranked_because: str | None = None
    """Why its scores do not compare with the others'."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ByKind:
    """A set's respondents by its kinds of question."""

    rules: Rules
    """The set's rules."""
    kind_tag: str
    """The tag that tells the kinds apart."""
    groups: Mapping[str, str]
    """The group of each kind, with the kinds in the order of the set's paper."""
    published_people: KindScores | None
    """People's scores as the set's authors give them."""
    raters: Sequence[KindScores]
    """Single raters' scores in each modality of the ratings."""
    runs: Sequence[KindScores]
    """The runs, in the leaderboard's order."""
    judges: Sequence[str]
    """The fewest judges that give every judged run a score, with any that all have had first."""
    open_questions: int
    """The most open questions that any run was asked."""

    def is_partial(self, mean: Mean) -> bool:
        """Whether a judge's mean is of too few of the open questions to compare with others."""
        return mean.count < LEAST_SHARED * self.open_questions


def by_kind(board: Leaderboard, runs: Sequence[ScoredRun]) -> ByKind | None:
    """The board's people and runs by kind; `None` if the set has no groups of kinds."""
    rules = board.rules
    if rules.macro_levels is None:
        return None
    group_tag, kind_tag = rules.macro_levels
    groups = _groups_of_kinds(runs, rules, group_tag, kind_tag)
    if not groups:
        return None
    scored_runs = list(_runs(board, kind_tag))
    return ByKind(
        rules=rules,
        kind_tag=kind_tag,
        groups=groups,
        published_people=_published_people(rules),
        raters=list(_raters(board)) if kind_tag == rules.kind_tag else [],
        runs=scored_runs,
        judges=_judges(scored_runs, board.judge),
        open_questions=max(run.score.open.questions for run in runs),
    )


def _groups_of_kinds(
    runs: Sequence[ScoredRun], rules: Rules, group_tag: str, kind_tag: str
) -> dict[str, str]:
    """Kinds that the rules do not list follow in their groups, by name."""
    groups: dict[str, str] = {}
    for run in runs:
        scored_kinds = run.score.by.get(kind_tag, {})
        for tags in (trial.question.tags for trial in run.trials if not trial.is_open):
            if (kind := tags.get(kind_tag) or UNTAGGED) in scored_kinds:
                groups.setdefault(kind, tags.get(group_tag) or UNTAGGED)
    listed = [kind for kind, _ in rules.kind_headings if kind in groups]
    kinds = list(dict.fromkeys([*listed, *sorted(groups)]))
    group_order = [groups[kind] for kind in kinds]
    kinds.sort(key=lambda kind: group_order.index(groups[kind]))
    return {kind: groups[kind] for kind in kinds}


def _published_people(rules: Rules) -> KindScores | None:
    published = rules.published
    if not (published and published.people_by_kind):
        return None
    overall = next((score for score in published.scores if score.name == PUBLISHED_PEOPLE), None)
    source = f"published, {overall.version}" if overall and overall.version else "published"
    return KindScores(
        name=f"{PUBLISHED_PEOPLE} ({source})",
        by_kind=published.people_by_kind,
        macro_accuracy=overall.macro_accuracy if overall else None,
    )


def _raters(board: Leaderboard) -> Iterator[KindScores]:
    for modality, score in board.people.items():
        if score.by_subtype:
            yield KindScores(
                name=f"Human raters ({modality})" if len(board.people) > 1 else "Human raters",
                by_kind={kind: level.accuracy for kind, level in score.by_subtype.items()},
                macro_accuracy=score.macro_accuracy,
            )


def _runs(board: Leaderboard, kind_tag: str) -> Iterator[KindScores]:
    for entry in board.entries:
        if entry.kind == "run":
            score = board.runs[entry.name]
            yield KindScores(
                name=entry.name,
                by_kind={kind: rate.accuracy for kind, rate in score.by.get(kind_tag, {}).items()},
                macro_accuracy=score.macro_accuracy,
                judges=score.open.judges,
                is_trained=entry.is_trained,
                unranked_because=entry.unranked_because,
            )


def _judges(runs: Sequence[KindScores], shared: str | None) -> list[str]:
    judges = [shared] if shared else []
    for run in runs:
        if run.judges and not any(judge.name in judges for judge in run.judges):
            judges.append(run.judges[0].name)
    return judges
