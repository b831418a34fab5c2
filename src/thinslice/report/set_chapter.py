"""A report's chapter on one set."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from thinslice.analysis.lead import lead_of
from thinslice.analysis.raters.leaderboard import (
    Leaderboard,
    build_leaderboard,
    unlocked_data,
)
from thinslice.analysis.raters.ratings import read_ratings
from thinslice.analysis.scoring.comparison import compare_pairs
from thinslice.analysis.scoring.conditions import Grid
from thinslice.analysis.scoring.ranking import Ranking
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.spread import Spread, spreads_of
from thinslice.analysis.scoring.wordings import Wordings
from thinslice.analysis.timelines import timelines_of
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.report import charts
from thinslice.report.chapter import Chapter, Columns, Folded, Item
from thinslice.report.finding.alarms import ranking_alarms, run_alarms
from thinslice.report.finding.lead import keyless_finding, set_finding
from thinslice.report.paper import paper_tables
from thinslice.report.rating_chapter import rating_chapter, uses_of_ratings
from thinslice.report.timelines import TimelineChart, timeline_chart
from thinslice.report.tradeoffs import tradeoff_items
from thinslice.report.views.comparison import against_best_section, comparison_section
from thinslice.report.views.keyless import answers_section
from thinslice.report.views.layout import Section
from thinslice.report.views.leaderboard import leaderboard_section, published_section
from thinslice.report.views.raters import ratings_section
from thinslice.report.views.score import cautions
from thinslice.report.views.spread import spread_section, wording_means_section
from thinslice.report.views.variables import key_note

MOST_CAUTIONS_UNFOLDED = 3


def set_chapter(
    ranking: Ranking,
    grid: Grid | None,
    wordings: Wordings,
    ratings: Path | None,
    columns: Columns,
    *,
    has_baselines: bool,
) -> Chapter:
    """The runs of one set, beside each other and beside people."""
    runs, rules = ranking.runs, ranking.runs[0].rules
    uses = uses_of_ratings(runs, ratings)
    items = list(_caution_items(runs))
    alarms = list(run_alarms(runs))
    if runs[0].is_keyless:
        finding = list(keyless_finding(runs))
        items.append(answers_section(runs))
    else:
        board = _board(runs, uses.scored, columns)
        lead = lead_of(ranking)
        finding = list(set_finding(ranking, lead, board))
        alarms += ranking_alarms(ranking, lead, board)
        items += _before_and_after(runs)
        items += paper_tables(board, runs, grid)
        items += _board_items(board, ranking)
        items += tradeoff_items(ranking.ranked, wordings)
        items += _spread_sections(spreads_of(runs, wordings))
        if lead and lead.comparisons and not has_baselines:
            items.append(against_best_section(lead.comparisons, wordings))
        items += _people_items(board)
    of_raters = rating_chapter(rules.title, runs, uses.compared, columns)
    items += of_raters.items
    if rules.is_codebook:
        items += _timeline_items(runs)
    return Chapter(rules.title, items, [*finding, *of_raters.finding], alarms)


def _caution_items(runs: Sequence[ScoredRun]) -> Iterator[Item]:
    """Each run's cautions. Many are folded, as the grave ones are also alarms at the top."""
    warnings = [f"{run.name}. {text}" for run in runs for text in cautions(run.score)]
    section = Section("Read with care", list(warnings))
    if len(warnings) > MOST_CAUTIONS_UNFOLDED:
        yield Folded(f"{section.title}: {len(warnings):,} notes on these runs", [section])
    elif warnings:
        yield section


def _people_items(board: Leaderboard) -> Iterator[Item]:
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


def _board_items(board: Leaderboard, ranking: Ranking) -> Iterator[Item]:
    runs = ranking.ranked or ranking.runs
    rules, best = board.rules, runs[0].score
    if best.questions:
        yield charts.headlines(board, best.headline_chance)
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
