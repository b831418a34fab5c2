"""Commands that collect ratings."""

import contextlib
import logging
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.jobs import Subcommands

commands = Typer()
study = Typer(cls=Subcommands, no_args_is_help=True, help="Collect human ratings in the browser.")
commands.add_typer(study, name="study")
log = logging.getLogger("thinslice")

Db = Annotated[Path, Option(metavar="FILE", help="The study's database.")]


@study.command()
def serve(
    bench: options.Bench,
    db: Db,
    data: options.Data = None,
    settings: Annotated[
        Path | None,
        Option("--settings", "--config", metavar="FILE", help="TOML: consent and design."),
    ] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="The split or config to use.")] = None,
    key: options.Key = None,
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, Option(metavar="N", help="The port to listen on; 0 picks a free one.")
    ] = 8000,
) -> None:
    """Serve the study until Ctrl-C. The same command again goes on with it."""
    design = thinslice.StudySettings.read(settings) if settings else None
    benchmark = thinslice.load_benchmark(bench, data, split=split, key=key)
    with contextlib.suppress(KeyboardInterrupt):
        thinslice.serve_study(benchmark, db, design, host=host, port=port)
    log.info(f"Next: thinslice study export --db {shlex.quote(str(db))} --out human_ratings.csv")


@study.command()
def export(
    db: Db,
    out: Annotated[
        Path, Option(metavar="FILE", help="The ratings: .csv, .xlsx, .parquet, or .sav for SPSS.")
    ],
    wide: Annotated[
        bool, Option("--wide", help="A column for each question, not a row for each answer.")
    ] = False,
    payments: Annotated[Path | None, Option(metavar="FILE", help="Also list whom to pay.")] = None,
    keep_excluded: Annotated[
        bool, Option("--keep-excluded", help="Include excluded raters, with the reason.")
    ] = False,
) -> None:
    """Write the ratings without raters' ids, and a data dictionary beside them."""
    exported = thinslice.export_study(
        db, out, payments=payments, keep_excluded=keep_excluded, wide=wide
    )
    counts = {"kept": 0, **exported.raters, "withdrew": exported.withdrawn}
    print(f"{exported.table}: {exported.trials:,} trials")
    print(f"Raters: {', '.join(f'{count:,} {status}' for status, count in counts.items())}")
    log.info(f"{exported.dictionary} describes each column.")


@study.command()
def withdraw(
    db: Db, rater: Annotated[str, Argument(help="The rater's platform id, or their receipt.")]
) -> None:
    """Delete all of one rater's data."""
    thinslice.withdraw_rater(db, rater)
    log.info("Deleted. Export again, and replace any earlier export or backup.")
