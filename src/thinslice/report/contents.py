"""What goes into a report, in order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from thinslice.analysis.auditing import Audit, audit_questions
from thinslice.analysis.scoring.comparison import Comparison, compare_pairs
from thinslice.analysis.scoring.conditions import grid_of
from thinslice.analysis.scoring.pairing import Pairing
from thinslice.analysis.scoring.ranking import rank_runs, runs_by_set
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.wordings import Wordings, name_wordings
from thinslice.core.errors import InputError
from thinslice.report.chapter import Chapter, Columns, Folded, Item
from thinslice.report.rating_items import rating_items
from thinslice.report.set_chapter import set_chapter
from thinslice.report.views.audit import controls_section, shortcuts_section
from thinslice.report.views.baselines import baseline_sections, every_measure_section
from thinslice.report.views.checklist import checklist_section
from thinslice.report.views.layout import Section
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
    contents = []
    for of_set in sets:
        ranking, grid = rank_runs(of_set), grid_of(of_set, wordings, tests)
        contents.append(
            set_chapter(ranking, grid, wordings, ratings, columns, has_baselines=has_baselines)
        )
    if baseline_items := list(_baseline_items(tests, wordings)):
        contents.append(Chapter("Baselines", baseline_items))
    if len(set(wordings.of_run.values())) > 1 and wordings.named:
        contents.append(Chapter("Wordings", [wordings_section(wordings.named)]))
    if audit_items := list(_audit_items(runs, audits)):
        contents.append(Chapter("Audit", audit_items))
    return [*contents, Chapter("Runs", list(map(_in_full, runs)))]


def ratings_chapter(ratings: Path, columns: Columns) -> Chapter:
    """What a table of ratings shows with no run beside it."""
    return Chapter(ratings.name, list(rating_items([], ratings, columns)))


def _in_full(run: ScoredRun) -> Folded:
    sections = score_section(run.score), checklist_section(run)
    return Folded(run.name, [replace(section, run=run.name) for section in sections])


def _baseline_items(tests: Sequence[Comparison], wordings: Wordings) -> Iterator[Item]:
    """Each run against its baseline."""
    if tests:
        yield from baseline_sections(tests, wordings, others_are_in="the table below")
        every_measure = every_measure_section(tests)
        yield Folded(every_measure.title, [every_measure])


def _audit_items(runs: Sequence[ScoredRun], audits: Sequence[Audit]) -> Iterator[Section]:
    yield from (controls_section(audit) for audit in audits if audit.controls)
    # One search for shortcuts in each set of questions, from the run that has the most of them.
    fullest = {run.spec.data_hash: run for run in sorted(runs, key=lambda run: len(run.trials))}
    for run in fullest.values():
        audit = audit_questions(run.trials, run.rules)
        if audit.shortcuts:
            yield shortcuts_section(audit)
