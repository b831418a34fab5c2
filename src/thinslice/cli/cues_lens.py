"""The commands `cues lens` and `cues curve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options

commands = Typer()

Cues = Annotated[
    list[str] | None, Option("--cue", metavar="NAME", help="Only these cues. May be repeated.")
]


@commands.command()
def lens(
    table: Annotated[Path, Argument(metavar="TABLE", help="Each dyad's cues.")],
    runs: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Runs or sweeps on the same clips.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(
            metavar="TABLE|SET", help="Each dyad's label. [default: the set that was run or rated]"
        ),
    ] = None,
    ratings: Annotated[
        Path | None,
        Option(metavar="FILE", help="Raters' answers. [default: the set's human_ratings.csv]"),
    ] = None,
    length: Annotated[
        str | None,
        Option(
            "--slice",
            metavar="SECONDS|whole",
            help="Which slice to use. [default: the table's longest]",
        ),
    ] = None,
    cue: Cues = None,
    each: Annotated[
        bool, Option("--each", help="Add a table for each respondent, with intervals.")
    ] = False,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that positive numbers point to.")
    ] = None,
    split: options.Split = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="[OURS=]THEIRS",
            help="A column's name in your ratings or, without OURS=, the column of labels.",
        ),
    ] = None,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Show each cue's validity, beside how much the crowd and each model rely on it."""
    from thinslice.cli import printing
    from thinslice.report.views.lens import lens_sections, use_sections

    mapped = [name if "=" in name else f"relationship={name}" for name in column or ()]
    result = thinslice.cue_lens(
        table,
        runs or [],
        labels=labels,
        ratings=ratings,
        slice=length,
        cues=options.listed(cue),
        positive=positive,
        split=split,
        columns=options.pairs("--column", mapped, "OURS=THEIRS"),
        key=key,
    )
    sections = lens_sections(result)
    if each:
        sections += use_sections(result)
    printing.show(json, result.to_dict(), sections)


@commands.command()
def curve(
    tables: Annotated[
        list[Path], Argument(metavar="TABLE...", help="Cues at two or more lengths of slice.")
    ],
    labels: Annotated[
        Path, Option(metavar="TABLE|SET", help="A table with dyad_id and relationship, or a set.")
    ],
    cue: Cues = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="At most this many groups of people. [default: 10]")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the folds.")] = 0,
    column: Annotated[
        str, Option(metavar="NAME", help="The column of labels in their table.")
    ] = "relationship",
    split: options.Split = None,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Show held-out accuracy against the length of the slice."""
    from thinslice.cli import printing
    from thinslice.report.views.lens import curve_section

    result = thinslice.cue_curve(
        tables,
        labels,
        cues=options.listed(cue),
        folds=folds,
        seed=seed,
        column=column,
        split=split,
        key=key,
    )
    printing.show(json, result.to_dict(), [curve_section(result)])
