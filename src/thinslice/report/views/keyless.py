"""What runs on a set without a key chose, side by side."""

from collections.abc import Iterator, Sequence

from thinslice.analysis.scoring.runs import ScoredRun
from thinslice.report.views.layout import Block, Section, Table, number
from thinslice.report.views.score import KEYLESS, share_cells

UNCHECKED = (
    "A model's codes need checking against people's. Name your coders' files in the codebook, or "
    "give them to thinslice agreement."
)


def answers_section(runs: Sequence[ScoredRun]) -> Section:
    """How many questions each run answered, and how often it gave each answer."""
    rules = runs[0].rules
    title = f"{rules.title} answers"
    if rules.is_codebook:  # Its variables have different options, which do not add up.
        return Section(title, [f"{KEYLESS} {UNCHECKED}", _counts(runs, []), *_by_variable(runs)])
    names = sorted({name for run in runs for name in run.score.distribution})
    return Section(title, [KEYLESS, _counts(runs, names)])


def _counts(runs: Sequence[ScoredRun], options: Sequence[str]) -> Table:
    rows = [
        [
            run.name,
            f"{run.score.questions + run.score.open.questions:,}",
            f"{run.score.answered + run.score.open.answered:,}",
            f"{len(run.score.excluded):,}",
            *share_cells(run.score.distribution, options),
        ]
        for run in runs
    ]
    return Table(["Run", "Asked", "Answered", "Excluded", *options], rows)


def _by_variable(runs: Sequence[ScoredRun]) -> Iterator[Block]:
    """A table for each category and scale, with a row for each run that asked about it."""
    kinds = {name: summary.kind for run in runs for name, summary in run.score.variables.items()}
    for name, kind in kinds.items():
        by_run = {
            run.name: run.score.variables[name] for run in runs if name in run.score.variables
        }
        if kind == "scale":
            rows = [
                [run, *map(number, (summary.mean, summary.sd, summary.mean_expected))]
                for run, summary in by_run.items()
            ]
            yield Table([name, "Mean", "SD", "Mean expected"], rows)
        elif kind == "category":
            codes = {code: None for summary in by_run.values() for code in summary.counts}
            rows = [[run, *share_cells(summary.counts, codes)] for run, summary in by_run.items()]
            yield Table([name, *codes], rows)
