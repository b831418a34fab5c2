"""What goes into a report, in order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.analysis.auditing import Audit, audit_questions
from thinslice.analysis.scoring.comparison import Comparison, compare_pairs
from thinslice.analysis.scoring.conditions import grid_of
from thinslice.analysis.scoring.pairing import Pairing
from thinslice.analysis.scoring.ranking import Ranking, rank_runs, runs_by_set
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.wordings import Wordings, name_wordings
from thinslice.core.errors import InputError
from thinslice.report.chapter import Chapter, Columns, Folded, Item
from thinslice.report.finding.alarms import audit_alarms
from thinslice.report.finding.experiments import baselines_finding, controls_finding
from thinslice.report.rating_chapter import rating_chapter
from thinslice.report.set_chapter import set_chapter
from thinslice.report.views.audit import controls_section, shortcuts_section
from thinslice.report.views.baselines import baseline_sections, every_measure_section
from thinslice.report.views.checklist import checklist_section
from thinslice.report.views.score import score_section
from thinslice.report.views.spread import wordings_section

__all__ = ["Chapter", "Columns", "Folded", "Item", "chapters", "ratings_chapter"]


def chapters(
    pairing: Pairing, audits: Sequence[Audit], ratings: Path | None, columns: Columns
) -> list[Chapter]:
    """A chapter for each set, then the baselines, wordings and audits, then each run in full."""
    runs = pairing.runs
    sets = runs_by_set(runs)
    if ratings and len(sets) > 1:
        raise InputError("--ratings is for one benchmark's runs. Report on each benchmark apart.")
    wordings, has_baselines = name_wordings(runs), bool(pairing.with_baselines)
    # The tests of all sets are corrected together.
    tests = compare_pairs(pair for pair in pairing.with_baselines if not pair.run.is_keyless)
    rankings = list(map(rank_runs, sets))
    contents = []
    for of_set, ranking in zip(sets, rankings, strict=True):
        grid = grid_of(of_set, wordings, tests)
        contents.append(
            set_chapter(ranking, grid, wordings, ratings, columns, has_baselines=has_baselines)
        )
    contents = _told_apart(contents, rankings)
    if tests:
        contents.append(_baselines_chapter(tests, rankings, wordings))
    if len(set(wordings.of_run.values())) > 1 and wordings.named:
        contents.append(Chapter("Wordings", [wordings_section(wordings.named)]))
    if (of_audits := _audit_chapter(runs, audits)).items:
        contents.append(of_audits)
    return [*contents, Chapter("Runs", list(map(_in_full, runs)))]


def ratings_chapter(ratings: Path, columns: Columns) -> Chapter:
    """What a table of ratings shows with no run beside it."""
    return rating_chapter(ratings.name, [], ratings, columns)


def _in_full(run: ScoredRun) -> Folded:
    sections = score_section(run.score), checklist_section(run)
    return Folded(run.name, [replace(section, run=run.name) for section in sections])


def _told_apart(of_sets: Sequence[Chapter], rankings: Sequence[Ranking]) -> list[Chapter]:
    """The sets' chapters. Where different data have one title, each is named after a run on it."""
    titles = Counter(chapter.title for chapter in of_sets)
    return [
        replace(chapter, title=f"{chapter.title} (the data of {ranking.runs[0].name})")
        if titles[chapter.title] > 1
        else chapter
        for chapter, ranking in zip(of_sets, rankings, strict=True)
    ]


def _baselines_chapter(
    tests: Sequence[Comparison], rankings: Sequence[Ranking], wordings: Wordings
) -> Chapter:
    """Each run against its baseline."""
    items: list[Item] = [*baseline_sections(tests, wordings, others_are_in="the table below")]
    every_measure = every_measure_section(tests)
    items.append(Folded(every_measure.title, [every_measure]))
    ranked = {run.name for ranking in rankings for run in ranking.ranked}
    return Chapter("Baselines", items, list(baselines_finding(tests, ranked)))


def _audit_chapter(runs: Sequence[ScoredRun], given: Sequence[Audit]) -> Chapter:
    """The audits that were given, and a search for shortcuts in each set of questions."""
    fullest = {run.spec.data_hash: run for run in sorted(runs, key=lambda run: len(run.trials))}
    searches = [*given, *(audit_questions(run.trials, run.rules) for run in fullest.values())]
    items: list[Item] = [controls_section(audit) for audit in given if audit.controls]
    alarms: list[str] = []
    for audit in searches:
        section = shortcuts_section(audit)
        item = section if audit.alarms else Folded(f"{section.title} (no alarm)", [section])
        if (audit.shortcuts or audit.alarms) and item not in items:
            items.append(item)
            alarms += audit_alarms(audit)
    finding = [sentence for audit in given for sentence in controls_finding(audit)]
    return Chapter("Audit", items, finding, list(dict.fromkeys(alarms)))
