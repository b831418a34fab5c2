"""How the leading run stands beside people, and beside the models that came with the data."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.lead import LEVEL, Lead
from thinslice.analysis.raters.against_crowd import AgainstCrowd
from thinslice.analysis.raters.leaderboard import Entry, Leaderboard
from thinslice.analysis.raters.ratings import ONLY_MODALITY
from thinslice.benchmarks import Rules
from thinslice.benchmarks.definition import CROWD
from thinslice.report.finding.words import (
    counted,
    evidence,
    gap_in_words,
    interval_in_words,
    mirrored,
    p_in_words,
)
from thinslice.report.views.layout import percent

PUBLISHED_PEOPLE = "Human"


def beside_people(lead: Lead, board: Leaderboard) -> Iterator[str]:
    """Compare with the set's raters, or else quote published people, or say that there are none."""
    leader = next(e for e in board.entries if e.kind == "run" and e.name == lead.run.name)
    people = [entry for entry in board.entries if entry.kind == "people"]
    if lead.mark.measure in ("similarity", "rouge_l"):
        yield from _on_open_questions(people)
        return
    people = [entry for entry in people if entry.headline is not None]
    if people:
        yield from _against_raters(leader, people)
    else:
        yield _without_raters(board.rules)
    shipped = (
        entry
        for entry in board.entries
        if entry.kind == "shipped" and entry.is_ranked and entry.modality == leader.modality
    )
    if leader.is_ranked and (best := next(shipped, None)):
        yield (
            f"Of the models that came with the data, the best on {best.modality} is {best.name}, "
            f"with {percent(best.headline)}."
        )


def _against_raters(leader: Entry, people: Sequence[Entry]) -> Iterator[str]:
    """Speak of those who had the leader's inputs or, if none did, of those who did best."""
    alike = [entry for entry in people if entry.modality in (leader.modality, ONLY_MODALITY)]
    modality = max(alike or people, key=lambda entry: entry.headline or 0).modality
    of_modality = [entry for entry in people if entry.modality == modality]
    scores = [
        f"{percent(entry.headline)} {'by majority vote' if entry.name == CROWD else 'singly'}"
        for entry in sorted(of_modality, key=lambda entry: entry.name == CROWD)
    ]
    who = "People" if modality == ONLY_MODALITY else f"People who were given {modality}"
    sentence = f"{who} score {' and '.join(scores)}"
    if leader.against_crowd:
        yield f"{sentence}."
        yield _against_crowd(leader.name, leader.against_crowd)
    elif alike or not leader.is_ranked:
        yield f"{sentence}, but not on the same questions, so the gap is not tested."
    else:
        yield f"{sentence}; {leader.name} had other inputs, so the gap is not tested."


def _against_crowd(name: str, crowd: AgainstCrowd) -> str:
    interval = crowd.interval if crowd.difference >= 0 else mirrored(crowd.interval)
    opening = f"On the {counted(crowd.dyads, 'question')} that both answered, {name}'s accuracy"
    if not crowd.untested_ties:
        return f"{opening} {_tested_gap(crowd)} ({evidence('accuracy', interval, crowd.p_holm)})."
    # The gap without the ties may have another size, or even the other sign.
    overall = f"{opening} {_gap(crowd.difference)} ({interval_in_words('accuracy', interval)})."
    tested = crowd.dyads - crowd.untested_ties
    if not tested:
        return f"{overall} Every vote is tied, so the gap is not tested."
    return (
        f"{overall} The test leaves out {counted(crowd.untested_ties, 'tied vote')}: on the other "
        f"{tested:,}, it {_tested_gap(crowd)} ({p_in_words(crowd.p_holm)})."
    )


def _tested_gap(crowd: AgainstCrowd) -> str:
    gap = _gap(crowd.tested_difference)
    if round(crowd.tested_difference, 4) == 0:
        return gap
    verdict = "is more than luck explains" if crowd.p_holm < LEVEL else "could be luck"
    return f"{gap}, which {verdict}"


def _gap(difference: float) -> str:
    if round(difference, 4) == 0:
        return "equals the majority's"
    side = "above" if difference > 0 else "below"
    return f"is {gap_in_words('accuracy', difference)} {side} the majority's"


def _on_open_questions(people: Sequence[Entry]) -> Iterator[str]:
    overlaps = [e.open.rouge_l for e in people if e.open and e.open.rouge_l is not None]
    if overlaps:
        yield f"People's own answers reach a word overlap of {percent(max(overlaps))}."
    else:
        yield "Open questions have no chance level, and no people's answers are here to compare."


def _without_raters(rules: Rules) -> str:
    published = rules.published.scores if rules.published else ()
    if people := next((score for score in published if score.name == PUBLISHED_PEOPLE), None):
        version = f" on {people.version}" if people.version else ""
        return (
            f"{rules.title}'s authors report {percent(people.macro_accuracy)} for people{version}, "
            "which is context and not a like-for-like test."
        )
    if rules.is_codebook:
        return (
            "The key is your coders' own, so the test that matters is whether a run agrees with "
            "them as well as they agree with each other. The agreement command makes it."
        )
    return "There are no human ratings to compare with."
