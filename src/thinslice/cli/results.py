"""Commands that read results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options

commands = Typer()


@commands.command()
def score(
    target: Annotated[str, Argument(metavar="RUN|BENCH", help="A run folder, or a benchmark.")],
    predictions: Annotated[
        Path | None, Argument(help="After a benchmark: a table of ids and predictions.")
    ] = None,
    data: options.Data = None,
    split: options.Split = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Exclude ids that the table lacks.")
    ] = False,
    json: options.Json = False,
) -> None:
    """Score a run, or a table of predictions."""
    from thinslice.cli import printing

    if predictions is None:
        result = thinslice.score(target, data=data)
    else:
        benchmark = thinslice.load_benchmark(target, data, split=split)
        result = thinslice.score_predictions(benchmark, predictions, allow_missing=allow_missing)
    if json:
        printing.print_json(result.to_dict())
    else:
        from thinslice.report.score_tables import score_section

        printing.print_section(score_section(result))


@commands.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    note: Annotated[str, Option(help="Text for the top of the page.")] = "",
) -> None:
    """Write one HTML file with the scores of one or more runs."""
    print(thinslice.write_report(runs, out, note=note))
