"""The `cues` group, and its command that measures. The others add themselves to the group."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.jobs import Subcommands
from thinslice.core.errors import InputError

commands = Typer()
cues = Typer(cls=Subcommands, no_args_is_help=True, help="Measure what gives a relationship away.")
commands.add_typer(cues, name="cues")


@cues.command()
def measure(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...",
            help="A table of turns, annotation files, recordings or their manifest, a "
            "FriendBench-format set, or folders of them.",
        ),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write the cues to this .csv, .xlsx, .parquet or .jsonl."),
    ] = None,
    slices: Annotated[
        list[str] | None,
        Option(
            "--slice",
            metavar="SECONDS",
            help="Only the first seconds of each. Several, such as 20,60,whole, give a row each.",
        ),
    ] = None,
    tier: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A tier that holds speech. May be repeated, and may hold a *."),
    ] = None,
    split: options.Split = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the shuffled pairs.")] = 0,
) -> None:
    """Measure each dyad's turn-taking, voices and movement."""
    from thinslice.analysis.cues.summary import summarise
    from thinslice.cli import printing
    from thinslice.core.console import log
    from thinslice.report.views.measured_cues import measured_sections

    lengths = [_seconds(text) for text in options.listed(slices)]
    table = thinslice.measure_cues(
        *sources, slices=lengths, tiers=tier or (), split=split, seed=seed, out=out
    )
    printing.show(False, None, measured_sections(summarise(table)))
    if out:
        log.info(f"Wrote {out}.")


def _seconds(text: str) -> float | None:
    if text.casefold() == "whole":
        return None
    try:
        return float(text.removesuffix("s"))
    except ValueError:
        raise InputError(f"--slice is {text!r}; give a number of seconds, or whole.") from None
