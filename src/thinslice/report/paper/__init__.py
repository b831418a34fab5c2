"""The tables that a paper prints: models by kind of question, by arm, and by condition."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.raters.by_arm import by_arm
from thinslice.analysis.raters.by_kind import by_kind
from thinslice.analysis.raters.entries import Leaderboard
from thinslice.analysis.scoring.conditions import Grid
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.report.paper.arms import arms_section
from thinslice.report.paper.conditions import conditions_section
from thinslice.report.paper.kinds import kinds_section
from thinslice.report.views.layout import Section


def paper_tables(
    board: Leaderboard, runs: Sequence[ScoredRun], grid: Grid | None
) -> Iterator[Section]:
    """Each table that one set's rules and runs allow. An experiment's runs have a `grid`."""
    if grid:
        yield conditions_section(grid, board)
    if kinds := by_kind(board, runs):
        yield kinds_section(kinds)
    arms = by_arm(board)
    if len(arms) > 1 or any(arm.raters for arm in arms):  # A lone score makes no table.
        yield arms_section(arms, board.rules)
