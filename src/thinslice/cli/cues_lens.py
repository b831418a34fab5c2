"""The commands `cues lens` and `cues curve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options
from thinslice.cli.results import Columns

commands = Typer()

Cues = Annotated[
    list[str] | None, Option("--cue", metavar="NAME", help="Only these cues. May be repeated.")
]
LabelColumn = Annotated[str, Option(metavar="NAME", help="The column of labels in a table.")]


@commands.command()
def lens(
    table: Annotated[Path, Argument(metavar="TABLE", help="Each dyad's cues.")],
    runs: Annotated[
        list[Path] | None, Argument(metavar="[RUN]...", help="Runs or sweeps on the same clips.")
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="TABLE|SET", help="[default: the set that was run or rated]"),
    ] = None,
    ratings: Annotated[
        Path | None, Option(metavar="FILE", help="[default: the set's human_ratings.csv]")
    ] = None,
    slice_seconds: Annotated[
        str | None, Option("--slice", metavar="SECONDS", help="[default: the table's longest]")
    ] = None,
    cue: Cues = None,
    each: Annotated[
        bool, Option("--each", help="Add a table for each respondent, with intervals.")
    ] = False,
    label_column: LabelColumn = "relationship",
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that positive numbers point to.")
    ] = None,
    split: options.Split = None,
    column: Columns = None,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Show each cue's validity, beside how much the crowd and each model rely on it."""
    from thinslice.cli import printing
    from thinslice.report.views.lens import lens_sections, use_sections

    result = thinslice.cue_lens(
        table,
        runs or [],
        labels=labels,
        ratings=ratings,
        slice_seconds=slice_seconds,
        cues=options.listed(cue),
        label_column=label_column,
        positive=positive,
        split=split,
        columns=options.pairs("--column", column, "OURS=THEIRS, like rater_id=worker"),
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
        int | None, Option(metavar="N", help="[default: 5 to 10, as for `cues fit`]")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="For the folds.")] = 0,
    label_column: LabelColumn = "relationship",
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
        label_column=label_column,
        split=split,
        key=key,
    )
    printing.show(json, result.to_dict(), [curve_section(result)])
