"""The command that turns annotation files of any format into one table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

commands = Typer()


@commands.command()
def annotations(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="ELAN, TextGrid, CHAT, WebVTT, SRT, Whisper JSON, RTTM, STM, BORIS or Datavyu "
            "files, tables, or folders of them.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write them to this .csv, .xlsx, .parquet or .jsonl."),
    ] = None,
    tier: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Only this tier. May be repeated, and may hold a *."),
    ] = None,
) -> None:
    """List the tiers and codes in annotation files, and write them as one table."""
    from thinslice.annotation.summary import summarise
    from thinslice.annotation.table import read_files, write_table
    from thinslice.cli import printing
    from thinslice.core.console import log
    from thinslice.core.tables.frames import check_writable
    from thinslice.report.views.annotations import annotations_section

    if out:
        check_writable(out)
    read = read_files(files, tier or ())
    if out:
        write_table(read, out)
    printing.print_section(annotations_section(summarise(read)))
    if out:
        log.info(f"Wrote {out}.")
