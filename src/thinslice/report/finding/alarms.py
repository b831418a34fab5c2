"""What a reader must know before trusting any score on the page."""

from collections.abc import Callable, Iterator, Sequence

from thinslice.analysis.auditing import Audit
from thinslice.analysis.auditing.shortcuts import Shortcut
from thinslice.analysis.lead import Lead
from thinslice.analysis.raters.leaderboard import Leaderboard
from thinslice.analysis.scoring.ranking import Ranking
from thinslice.analysis.scoring.reading import MAX_UNPARSED_SHARE
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.summary import Score
from thinslice.report.finding.words import counted, named
from thinslice.report.views.layout import percent

# Each text with the test of a run's score that raises it. "Read with care" has the figures.
OF_RUNS: dict[str, Callable[[Score], object]] = {
    "Inflated by training on the videos that are scored": lambda score: score.seen_in_training,
    "Nearly one letter throughout, whatever the question": lambda score: (
        score.shown_letters and score.shown_letters.stuck_on
    ),
    f"No choice was found in over {MAX_UNPARSED_SHARE:.0%} of the replies": lambda score: (
        score.unparsed.share > MAX_UNPARSED_SHARE
    ),
    "Replies from more than one version of the model": lambda score: len(score.model_versions) > 1,
    "Incomplete, with questions left out of every count": lambda score: not score.complete,
}
RULES = {
    "constant": 'always answering "{rule}"',
    "shown_letter": "always taking the option shown as {rule}",
    "stored_letter": "always taking the option stored as {rule}",
    "longest": "always taking {rule}",
    "shortest": "always taking {rule}",
}
RULE_ON_COLUMN = "going by the column {kind}"
LONGEST_RULE = 60


def run_alarms(runs: Sequence[ScoredRun]) -> Iterator[str]:
    """Each fault of a run that spoils its score, with the runs that have it."""
    for text, applies in OF_RUNS.items():
        if names := [run.name for run in runs if applies(run.score)]:
            yield f"{text}: {named(names)}."


def ranking_alarms(ranking: Ranking, lead: Lead | None, board: Leaderboard) -> Iterator[str]:
    """What puts a ranking in doubt."""
    if lead:
        leaders = [run for run in ranking.ranked if run is lead.run or run.name in lead.tied]
        unseeing = [run.name for run in leaders if _sees_no_clip(run)]
        if unseeing and any(_sees_its_clip(run) for run in ranking.ranked):
            yield (
                f"No run that was shown the clips scores more than {named(unseeing)}, which saw "
                "none or the wrong ones."
            )
        if changed := [pair.second for pair in lead.comparisons if pair.changed_media]:
            yield f"Some clips differ in content between {lead.run.name} and {named(changed)}."
    if board.disagreements:
        results = counted(len(board.disagreements), "result")
        yield f"The set's own trials do not give {results} that it states."


def audit_alarms(audit: Audit) -> Iterator[str]:
    """The shortcuts that an audit found in a set's questions."""
    title = audit.title or audit.benchmark
    if alarms := [shortcut for shortcut in audit.shortcuts if shortcut.alarm]:
        worst = max(alarms, key=lambda one: (one.accuracy - one.chance) * one.questions)
        where = "" if worst.scope == "all" else f" on {worst.scope} questions"
        others = f" So do {len(alarms) - 1} more rules." if len(alarms) > 2 else ""
        if len(alarms) == 2:
            others = " So does one more rule."
        yield (
            f"The audit raised an alarm on {title}: without watching, {_rule_in_words(worst)}"
            f"{where} beats chance ({percent(worst.accuracy)} against {percent(worst.chance)})."
            f"{others}"
        )
    if audit.repeated_options:
        questions = counted(len(audit.repeated_options), "question")
        yield f"The audit raised an alarm on {title}: an option is repeated in {questions}."


def _rule_in_words(shortcut: Shortcut) -> str:
    rule = shortcut.rule
    if len(rule) > LONGEST_RULE:
        rule = f"{rule[:LONGEST_RULE]}…"
    return RULES.get(shortcut.kind, RULE_ON_COLUMN).format(rule=rule, kind=shortcut.kind)


def _sees_no_clip(run: ScoredRun) -> bool:
    return run.spec.other_clip or run.score.inputs == []


def _sees_its_clip(run: ScoredRun) -> bool:
    return bool(run.score.inputs) and not run.spec.other_clip
