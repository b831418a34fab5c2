"""What goes into a report, in order."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from thinslice.analysis.agreement import agreement
from thinslice.analysis.agreement.columns import header_of
from thinslice.analysis.agreement.panels import NothingToCompareError
from thinslice.analysis.agreement.records import Choices
from thinslice.analysis.auditing import Audit, audit_questions
from thinslice.analysis.circumplex import planes_of
from thinslice.analysis.raters.export_names import is_long, is_study_export
from thinslice.analysis.raters.leaderboard import (
    Leaderboard,
    build_leaderboard,
    merit,
    unlocked_data,
)
from thinslice.analysis.raters.ratings import ratings_beside, read_ratings
from thinslice.analysis.scoring.comparison import compare_pairs
from thinslice.analysis.scoring.pairing import Pairing, RunPair
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.spread import Spread, spreads_of
from thinslice.analysis.scoring.wordings import Wordings, name_wordings
from thinslice.analysis.timelines import timelines_of
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.report import charts
from thinslice.report.charts import Chart
from thinslice.report.planes import plane_charts, planes_section, points_section
from thinslice.report.timelines import TimelineChart, timeline_chart
from thinslice.report.views.agreement import agreement_sections
from thinslice.report.views.audit import controls_section, shortcuts_section
from thinslice.report.views.baselines import baseline_sections, every_measure_section
from thinslice.report.views.checklist import checklist_section
from thinslice.report.views.comparison import against_best_section, comparison_section
from thinslice.report.views.keyless import answers_section
from thinslice.report.views.layout import Section
from thinslice.report.views.leaderboard import leaderboard_section, published_section
from thinslice.report.views.raters import ratings_section
from thinslice.report.views.score import cautions, score_section
from thinslice.report.views.spread import spread_section, wording_means_section, wordings_section
from thinslice.report.views.variables import key_note

Columns = Mapping[str, str] | None


@dataclass(frozen=True, slots=True)
class Folded:
    """Sections that the page shows on request."""

    title: str
    """What the reader clicks on."""
    sections: Sequence[Section]
    """What then appears."""


Item = Section | Chart | TimelineChart | Folded


@dataclass(frozen=True, slots=True)
class Chapter:
    """A part of the page that its menu leads to."""

    title: str
    """Its heading."""
    items: Sequence[Item]
    """Its text, tables and charts."""


def chapters(
    pairing: Pairing, audits: Sequence[Audit], ratings: Path | None, columns: Columns
) -> list[Chapter]:
    """A chapter for each set, then the baselines, wordings and audits, then each run in full."""
    runs = pairing.runs
    by_set = _by_set(runs)
    if ratings and len(by_set) > 1:
        raise InputError("--ratings is for one benchmark's runs. Report on each benchmark apart.")
    wordings = name_wordings(runs)
    contents = []
    for of_set in by_set:
        uses = _uses_of_ratings(of_set, ratings)
        items = list(
            _set_items(
                of_set, wordings, uses.scored, columns, against_best=not pairing.with_baselines
            )
        )
        items += _rating_items(of_set, uses.compared, columns)
        if of_set[0].rules.is_codebook:
            items += _timeline_items(of_set)
        contents.append(Chapter(of_set[0].rules.title, items))
    if baseline_items := list(_baseline_items(pairing.with_baselines, wordings)):
        contents.append(Chapter("Baselines", baseline_items))
    if len(set(wordings.of_run.values())) > 1 and wordings.named:
        contents.append(Chapter("Wordings", [wordings_section(wordings.named)]))
    if audit_items := list(_audit_items(runs, audits)):
        contents.append(Chapter("Audit", audit_items))
    details = [Folded(run.name, [score_section(run.score), checklist_section(run)]) for run in runs]
    return [*contents, Chapter("Runs", details)]


def ratings_chapter(ratings: Path, columns: Columns) -> Chapter:
    """What a table of ratings shows with no run beside it."""
    return Chapter(ratings.name, list(_rating_items([], ratings, columns)))


class _RatingsUses(NamedTuple):
    """What a report does with a set's table of ratings. Each is the table, or else `None`."""

    scored: Path | None
    """Score its raters against the key, beside the runs."""
    compared: Path | None
    """Compare its raters with each other and with the runs."""


def _uses_of_ratings(runs: Sequence[ScoredRun], given: Path | None) -> _RatingsUses:
    """The uses of the table that was given, or else of one that lies with the runs' data."""
    beside = (ratings_beside(run.stored.data_folder) for run in runs)
    ratings = given or next(filter(None, beside), None)
    if runs[0].is_keyless:
        return _RatingsUses(None, ratings)
    if not (ratings and runs[0].rules.is_codebook):
        return _RatingsUses(ratings, None)
    header = header_of(ratings, Choices())
    if not is_study_export(header):
        return _RatingsUses(ratings, None)
    return _RatingsUses(ratings if is_long(header) else None, ratings)


def _rating_items(
    runs: Sequence[ScoredRun], ratings: Path | None, columns: Columns
) -> Iterator[Item]:
    """Any planes of warmth and dominance, and how far the raters and the runs agree."""
    if planes := planes_of(runs, ratings, columns):
        yield planes_section(planes)
        yield from plane_charts(planes)
        yield Folded("Each clip's warmth and dominance", list(map(points_section, planes)))
    if ratings is None:
        return
    try:
        measured = agreement(ratings, *(run.stored.folder for run in runs), columns=columns)
    except NothingToCompareError as error:
        if not (runs or planes):
            raise
        log.warning(f"Agreement is left out of the report. {error}")
        reason = "It is not measured, as no clip has two raters of a scale or a category."
        yield Section("Agreement", [reason])
    else:
        yield Folded("Agreement with and among the raters", agreement_sections(measured))


def _by_set(runs: Sequence[ScoredRun]) -> list[list[ScoredRun]]:
    groups: list[list[ScoredRun]] = []
    for run in runs:
        for group in groups:
            if run.is_keyless == group[0].is_keyless and any(map(run.shares_set_with, group)):
                group.append(run)
                break
        else:
            groups.append([run])
    return groups


def _set_items(
    runs: Sequence[ScoredRun],
    wordings: Wordings,
    ratings: Path | None,
    columns: Columns,
    *,
    against_best: bool,
) -> Iterator[Item]:
    spreads = spreads_of(runs, wordings)
    runs = sorted(runs, key=lambda run: merit(run.score.headline, run.score.open), reverse=True)
    runs.sort(key=lambda run: run.score.sample is not None)  # A whole run is the one to beat.
    if warnings := [f"{run.name}. {text}" for run in runs for text in cautions(run.score)]:
        yield Section("Read with care", list(warnings))
    if runs[0].is_keyless:
        yield answers_section(runs)
        return
    yield from _before_and_after(runs)
    board = _board(runs, ratings, columns)
    yield from _board_items(board, runs)
    yield from _spread_sections(spreads)
    if against_best and len(runs) > 1:
        yield against_best_section(compare_pairs((runs[0], run) for run in runs[1:]), wordings)
    if any(score.by_crowd_size for score in board.people.values()):
        yield charts.crowd_sizes(board.rules.title, board.people)
    if board.people:
        sections = [ratings_section(modality, score) for modality, score in board.people.items()]
        yield Folded("Human ratings in full", sections)


def _timeline_items(runs: Sequence[ScoredRun]) -> Iterator[TimelineChart]:
    timelines = timelines_of(runs)
    if timelines.recordings:
        yield timeline_chart(runs[0].rules.title, timelines)


def _spread_sections(spreads: Sequence[Spread]) -> Iterator[Section]:
    if spreads:
        yield spread_section(spreads)
    if reworded := [spread for spread in spreads if len(spread.by_wording) > 1]:
        yield wording_means_section(reworded)


def _baseline_items(pairs: Sequence[RunPair], wordings: Wordings) -> Iterator[Item]:
    """Each run against its baseline. The tests of all sets are corrected together."""
    tests = compare_pairs(pair for pair in pairs if not pair.run.is_keyless)
    if tests:
        yield from baseline_sections(tests, wordings, others_are_in="the table below")
        every_measure = every_measure_section(tests)
        yield Folded(every_measure.title, [every_measure])


def _board(runs: Sequence[ScoredRun], ratings_file: Path | None, columns: Columns) -> Leaderboard:
    """The leaderboard on the best run's data. A report can do without them."""
    best, ratings, shipped = runs[0], None, None
    benchmark = unlocked_data(best)
    if ratings_file:
        ratings = read_ratings(ratings_file, benchmark, columns, strict=False)
    if benchmark:
        try:
            shipped = benchmark.definition.read_shipped(benchmark, columns)
        except InputError as error:
            log.warning(f"The shipped models are left out. {error}")
    return build_leaderboard(best.rules, runs, benchmark, ratings, shipped)


def _board_items(board: Leaderboard, runs: Sequence[ScoredRun]) -> Iterator[Item]:
    rules, best = board.rules, runs[0].score
    if best.questions:
        yield charts.headlines(board, best.macro_chance or best.chance)
    yield leaderboard_section(board)
    if best.variables:
        yield Section("What accuracy is of", [key_note(best.variables)])
    if any(entry.detection.d_prime is not None for entry in board.entries):
        yield charts.sensitivity_and_bias(board)
    if rules.kind_tag and 0 < len(best.by.get(rules.kind_tag, ())) <= charts.MAX_KINDS:
        raters = board.people.get("video") or next(iter(board.people.values()), None)
        yield charts.by_kind(runs, rules.kind_tag, raters)
    if rules.published:
        published = published_section(rules.title, rules.published)
        yield Folded(f"{published.title}, for context", [published])


def _audit_items(runs: Sequence[ScoredRun], audits: Sequence[Audit]) -> Iterator[Section]:
    yield from (controls_section(audit) for audit in audits if audit.controls)
    # One search for shortcuts in each set of questions, from the run that has the most of them.
    fullest = {run.spec.data_hash: run for run in sorted(runs, key=lambda run: len(run.trials))}
    for run in fullest.values():
        audit = audit_questions(run.trials, run.rules)
        if audit.shortcuts:
            yield shortcuts_section(audit)


def _before_and_after(runs: Sequence[ScoredRun]) -> Iterator[Section]:
    """Each tuned run against those that differ only in lacking its adapter, or its own clips."""
    tuned = [run for run in runs if run.spec.adapter and not run.spec.other_clip]
    baselines = [run for run in runs if run.spec.other_clip or not run.spec.adapter]
    titles = {"adapter": "Before and after fine-tuning", "other_clip": "Does it watch?"}
    for difference, title in titles.items():
        pairs = [
            (baseline, run)
            for run in tuned
            for baseline in baselines
            if run.spec.conflicts(baseline.spec).keys() == {difference}
        ]
        for section in map(comparison_section, compare_pairs(pairs)):
            yield Section(f"{title} · {section.title}", section.blocks)
