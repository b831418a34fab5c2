"""The tables that a paper prints: models by kind of question, by arm, and by condition."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.raters.by_arm import by_arm
from thinslice.analysis.raters.by_kind import by_kind
from thinslice.analysis.raters.entries import Leaderboard
from thinslice.analysis.scoring.comparison import Comparison
from thinslice.analysis.scoring.conditions import grid_of
from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.analysis.scoring.wordings import Wordings
from thinslice.report.paper.arms import arms_section
from thinslice.report.paper.conditions import conditions_section
from thinslice.report.paper.kinds import kinds_section
from thinslice.report.views.layout import Section


def paper_tables(
    board: Leaderboard, runs: Sequence[ScoredRun], wordings: Wordings, tests: Sequence[Comparison]
) -> Iterator[Section]:
    """Each table that one set's rules and runs allow.

    `runs` are in the order given, and `tests` are of runs against their baselines.
    """
    if grid := grid_of(runs, wordings, tests):
        yield conditions_section(grid, board)
    if kinds := by_kind(board, runs):
        yield kinds_section(kinds)
    if arms := by_arm(board):
        yield arms_section(arms, board.rules)
