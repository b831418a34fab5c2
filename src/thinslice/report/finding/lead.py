"""Which run leads, whether that lead is real, and how it stands against chance."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.lead import Lead, Rival, mark_of
from thinslice.analysis.raters.leaderboard import Leaderboard
from thinslice.analysis.scoring.comparison import Measure
from thinslice.analysis.scoring.ranking import Ranking
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.report.finding.people import beside_people
from thinslice.report.finding.words import (
    MOST_NAMED,
    counted,
    evidence,
    gap_in_words,
    mark_in_words,
    mirrored,
    named,
)
from thinslice.report.views.layout import percent

CHANCE = {
    "above": "That is clearly above chance, which is {chance}.",
    "above, as the best of several": (
        "That is above chance ({chance}), but the best of {runs} runs could be so by luck."
    ),
    "unclear": "That cannot be told from chance, which is {chance}.",
    "below": "That is below chance, which is {chance}.",
}


def set_finding(ranking: Ranking, lead: Lead | None, board: Leaderboard) -> Iterator[str]:
    """What the runs on a set with a key show."""
    if lead is None:
        yield from _without_ranking(ranking)
        return
    yield _who_leads(lead, ranking)
    if lead.against_chance:
        runs = len(ranking.ranked)
        yield CHANCE[lead.against_chance].format(chance=percent(lead.chance), runs=runs)
    yield from _whether_real(lead)
    yield from _if_trained(lead, ranking)
    yield from beside_people(lead, board)
    if ranking.apart:
        yield f"Not ranked: {_reasons(ranking)}."


def keyless_finding(runs: Sequence[ScoredRun]) -> Iterator[str]:
    """What can be said of runs on a set without a key."""
    yield "This set has no answer key, so no run is scored or ranked."
    answered = {run.name: run.score.answered + run.score.open.answered for run in runs}
    if len(runs) == 1:
        (run,) = runs
        asked = counted(len(run.trials), "question")
        yield f"{run.name} answered {answered[run.name]:,} of {asked}."
    elif short := [run.name for run in runs if answered[run.name] < len(run.trials)]:
        yield f"Of {len(runs):,} runs, {named(short)} left some questions without an answer."
    else:
        yield f"Each of the {len(runs):,} runs answered every question that it was asked."


def _without_ranking(ranking: Ranking) -> Iterator[str]:
    yield f"No run can be ranked: {_reasons(ranking)}."
    run, *others = ranking.runs
    if not others and (mark := mark_of(run)):
        questions = counted(mark.questions, "question")
        yield f"It has {mark_in_words(mark)} on {questions}, which compares with no other score."


def _reasons(ranking: Ranking) -> str:
    reasons = [f"{run.name} {reason}" for run, reason in ranking.apart.items()]
    if len(reasons) > MOST_NAMED:
        reasons[MOST_NAMED:] = [f"the leaderboard lists {len(reasons) - MOST_NAMED:,} more"]
    return "; ".join(reasons)


def _who_leads(lead: Lead, ranking: Ranking) -> str:
    score = f"{mark_in_words(lead.mark)} on {_questions(lead, ranking)}"
    if lead.mark.measure == "similarity":
        score += f", as judged by {ranking.judge}"
    if len(ranking.ranked) == 1:
        return f"{lead.run.name} has {score}."
    field = f"{len(ranking.ranked):,} {'comparable ' if ranking.apart else ''}runs"
    if not lead.tied:
        return f"Of {field}, {lead.run.name} leads, with {score}."
    tied = f"Of {field}, {named([lead.run.name, *lead.tied])} tie for the lead"
    if not lead.rivals:
        tied = f"No run leads: the {field} tie"
    return f"{tied}. {lead.run.name} has {score}."


def _questions(lead: Lead, ranking: Ranking) -> str:
    count, draw = lead.mark.questions, lead.run.spec.draw
    noun = "open question" if ranking.yardstick.is_open else "question"
    if draw:
        return f"a sample of {counted(count, noun)}"
    if lead.set_size and count < lead.set_size:
        noun = noun if ranking.yardstick.is_open else "multiple-choice question"
        return f"{count:,} of the set's {lead.set_size:,} {noun}s"
    return counted(count, noun)


def _whether_real(lead: Lead) -> Iterator[str]:
    """Test the lead over the best run that is not clearly behind, or else over the next."""
    if not lead.rivals:
        return
    close = [rival for rival in lead.rivals if not rival.is_beaten]
    rival = (close or lead.rivals)[0]
    if rival.test is None:
        yield f"It shares no question with {rival.name}, so its lead cannot be tested."
    else:
        yield _gap_to(rival, rival.test, lead)
    if len(lead.rivals) == 1:
        return
    below = f"the {len(lead.rivals):,} runs below it"
    if not close:
        yield f"It is clearly ahead of each of {below}."
    else:
        yield f"It is clearly ahead of {len(lead.rivals) - len(close) or 'none'} of {below}."


def _gap_to(rival: Rival, test: Measure, lead: Lead) -> str:
    figures = evidence(test.name, mirrored(test.interval), test.p_holm)
    shared = f"the {counted(test.count, 'question')} that both answered"
    if test.difference >= 0:
        return f"On {shared}, it is not ahead of {rival.name} ({figures})."
    opening = "Its" if test.count == lead.mark.questions else f"On {shared}, its"
    verdict = "is more than luck explains" if rival.is_beaten else "could be luck"
    gap = gap_in_words(test.name, test.difference)
    return f"{opening} lead of {gap} over {rival.name} {verdict} ({figures})."


def _if_trained(lead: Lead, ranking: Ranking) -> Iterator[str]:
    if not lead.run.score.is_trained:
        return
    sentence = f"{lead.run.name} has learnt from labels, so its score is not zero-shot"
    untrained = next((run for run in ranking.ranked if not run.score.is_trained), None)
    if untrained and (mark := mark_of(untrained, ranking.judge)):
        sentence += f"; the best run that has not is {untrained.name}, with {mark_in_words(mark)}"
    yield f"{sentence}."
