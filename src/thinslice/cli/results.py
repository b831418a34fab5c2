"""Commands that read results."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.importing import Order
from thinslice.core.console import log
from thinslice.core.errors import InputError

commands = Typer()

Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Runs' or sweeps' folders.")]
Against = Annotated[
    Path | None, Option(metavar="RUN", help="Test each run against this baseline only.")
]
Columns = Annotated[
    list[str] | None, Option(metavar="OURS=THEIRS", help="A column's name in your tables.")
]
RatingsFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Raters' answers. [default: the data's human_ratings.csv]"),
]


@commands.command()
def score(
    target: Annotated[str, Argument(metavar="RUN|BENCH", help="A run folder, or a benchmark.")],
    predictions: Annotated[
        Path | None, Argument(help="After a benchmark: a table of predictions, or a tool's log.")
    ] = None,
    data: options.Data = None,
    split: options.Split = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Exclude ids that the table lacks.")
    ] = False,
    order: Order = None,
    reparse: Annotated[
        bool, Option("--reparse", help="First read the run's stored replies again, with no model.")
    ] = False,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Score a run, a table of predictions, or another tool's log."""
    from thinslice.cli import printing
    from thinslice.report.views import replies
    from thinslice.report.views.score import score_section

    if predictions is None:
        if order is not None:
            raise InputError("--order is for a file of predictions. A run knows its own: drop it.")
        result = thinslice.score(target, data=data, key=key, reparse=reparse)
    else:
        if reparse:
            raise InputError("--reparse is for a run. A file is read afresh each time: drop it.")
        benchmark = thinslice.load_benchmark(target, data, split=split, key=key)
        result = thinslice.score_predictions(
            benchmark, predictions, allow_missing=allow_missing, order=order
        )
    printing.show(json, result.to_dict(), [score_section(result)])
    if json:
        for caution in replies.cautions(result):
            log.warning(caution)


@commands.command()
def compare(
    runs: Runs, against: Against = None, key: options.Key = None, json: options.Json = False
) -> None:
    """Test runs against each other or a baseline, paired on their common questions."""
    from thinslice.analysis.scoring.overview import overview
    from thinslice.cli import printing
    from thinslice.report.views.baselines import overview_sections

    compared = overview(runs, against, key)
    printing.show(json, compared.to_dict(), overview_sections(compared))


@commands.command()
def export(
    runs: Runs,
    out: Annotated[
        Path,
        Option(metavar="FILE", help="A .csv, .parquet, .xlsx or .jsonl file, or .eaf for ELAN."),
    ],
    unsure: Annotated[
        float | None,
        Option(
            metavar="P",
            help="List only the windows whose code is missing, or has a probability under P. "
            "In ELAN files, mark them.",
        ),
    ] = None,
    key: options.Key = None,
) -> None:
    """Write a table with one row for each run and question, or a codebook's codes for ELAN."""
    print(thinslice.export_answers(runs, out, key=key, unsure=unsure))


@commands.command()
def ratings(
    table: Annotated[Path, Argument(metavar="RATINGS", help="One row for each rater and trial.")],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The data folder or set file that was rated.")
    ] = None,
    split: options.Split = None,
    column: Columns = None,
    json: options.Json = False,
) -> None:
    """Score human raters, alone and as a crowd."""
    from thinslice.cli import printing
    from thinslice.report.views.raters import ratings_section

    scores = thinslice.score_ratings(table, data, split=split, columns=_mapping(column))
    sections = [ratings_section(modality, score) for modality, score in scores.items()]
    printing.show(json, {modality: score.to_dict() for modality, score in scores.items()}, sections)


@commands.command()
def leaderboard(
    bench: options.Bench,
    runs: Annotated[list[Path] | None, Argument(metavar="[RUN]...", help="Runs to place.")] = None,
    data: options.Data = None,
    split: options.Split = None,
    ratings: RatingsFile = None,
    column: Columns = None,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Rank your runs beside a benchmark's raters, shipped models and published scores."""
    from thinslice.analysis.raters.ratings import ratings_beside
    from thinslice.benchmarks import rules_of
    from thinslice.benchmarks.loading import data_folder
    from thinslice.cli import printing
    from thinslice.report.views.leaderboard import leaderboard_section, published_section

    benchmark: thinslice.Benchmark | str = bench
    # Published scores need no data, and runs bring their own.
    has_raters_alone = not runs and (ratings or ratings_beside(data_folder(bench, data)))
    if data is not None or has_raters_alone or not rules_of(bench).published:
        benchmark = thinslice.load_benchmark(bench, data, split=split, key=key)
    board = thinslice.leaderboard(
        benchmark, runs or [], columns=_mapping(column), key=key, ratings=ratings
    )
    sections = [leaderboard_section(board)] if board.entries else []
    if board.rules.published:
        sections.append(published_section(board.rules.title, board.rules.published))
    printing.show(json, board.to_dict(), sections)


@commands.command()
def report(
    runs: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Runs' or sweeps' folders.")
    ] = None,
    out: Annotated[Path, Option(metavar="FILE", help="The page to write.")] = Path("report.html"),
    against: Against = None,
    note: Annotated[str, Option(help="Text for the top of the page.")] = "",
    audit: Annotated[
        list[Path] | None, Option(metavar="DIR", help="Include an audit's controls.")
    ] = None,
    ratings: RatingsFile = None,
    cues: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="Add the lens model, and the curve of several slices."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="TABLE|SET", help="The labels for --cues. [default: the runs' set]"),
    ] = None,
    column: Columns = None,
    with_media: Annotated[
        bool, Option("--with-media", help="Include frames, clips and transcripts.")
    ] = False,
    media_limit: Annotated[int, Option(min=1, metavar="N", help="Clips to include.")] = 200,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Also write tables, charts and predictions.")
    ] = None,
    key: options.Key = None,
) -> None:
    """Write one HTML file, which works offline, on runs, on raters' ratings, or on both."""
    page = thinslice.write_report(
        runs or [],
        out,
        against=against,
        note=note,
        audits=audit or [],
        ratings=ratings,
        columns=_mapping(column),
        with_media=with_media,
        media_limit=media_limit,
        export=export,
        key=key,
        cues=cues or [],
        labels=labels,
    )
    print(page)


def _mapping(columns: list[str] | None) -> dict[str, str]:
    return options.pairs("--column", columns, "OURS=THEIRS, like model=system")
