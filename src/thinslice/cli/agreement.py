"""The command that measures how far coders and models agree."""

import shutil
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options

commands = Typer()


@commands.command()
def agreement(
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="SOURCE...", help="Runs, annotation files, tables of ratings, or their folders."
        ),
    ] = None,
    set_file: Annotated[
        Path | None,
        Option("--set", metavar="SETFILE", help="The codebook, with its windows and variables."),
    ] = None,
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="For timed codes with no codebook or run. [default: 1]"),
    ] = None,
    variable: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these variables, or columns.")
    ] = None,
    rater: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only these raters, or raters' columns.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(metavar="RATER", help="A rater in a table that is a model.")
    ] = None,
    kind: Annotated[
        list[str] | None,
        Option(metavar="VARIABLE=KIND", help="A variable is a category, ordinal or a scale."),
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="OURS=THEIRS",
            help="Your name for the column rater, item, recording, start, end, variable or value.",
        ),
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="What marks a missing rating, such as 99.")
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write the figures to this .csv, .xlsx, .parquet or .jsonl."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Measure how far coders agree with each other, and models with them."""
    from thinslice.cli import printing
    from thinslice.core.console import log
    from thinslice.core.tables.frames import check_writable
    from thinslice.report.views.agreement import agreement_sections

    if out:
        check_writable(out)
    result = thinslice.agreement(
        *sources or (),
        set_file=set_file,
        variables=options.listed(variable),
        raters=options.listed(rater),
        models=options.listed(model),
        kinds=options.pairs("--kind", kind, "VARIABLE=KIND, like gaze=category"),
        columns=options.pairs("--column", column, "OURS=THEIRS, like rater=initials"),
        missing=options.listed(missing),
        window=window,
    )
    if out:
        result.write_table(out)
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    printing.show(json, result.to_dict(), agreement_sections(result, width))
    if json:
        for note in result.notes:
            log.warning(note)
    if out:
        log.info(f"Wrote {out}.")
