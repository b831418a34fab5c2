"""The command that fits the label to a table of cues."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options

commands = Typer()


@commands.command()
def fit(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="The cues: dyad_id, and a column for each.")
    ],
    labels: Annotated[
        Path,
        Option(metavar="TABLE|SET", help="A table of dyad_id and relationship, or a set's folder."),
    ],
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Store the predictions and weights. On a set, it is a run."),
    ] = None,
    length: Annotated[
        str | None,
        Option("--slice", metavar="SECONDS|whole", help="Which slice, if the table has several."),
    ] = None,
    cue: Annotated[list[str] | None, Option(metavar="NAME", help="Only these cues.")] = None,
    column: Annotated[
        str, Option(metavar="NAME", help="The column of labels in their table.")
    ] = "relationship",
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that positive weights point to.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="TABLE", help="Fit on all of TABLE, and test on these cues.")
    ] = None,
    test_labels: Annotated[
        Path | None, Option(metavar="TABLE|SET", help="The test's labels. [default: --labels]")
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="N", help="At most this many groups of people. [default: 10]")
    ] = None,
    permutations: Annotated[
        int, Option(metavar="N", help="Shuffles of the labels. 0 skips the test.")
    ] = 999,
    seed: Annotated[int, Option(metavar="N", help="Seeds the folds and the shuffles.")] = 0,
    arm: Annotated[
        str | None, Option(metavar="NAME", help="The run's arm. [default: what the cues need]")
    ] = None,
    split: options.Split = None,
    key: options.Key = None,
    json: options.Json = False,
) -> None:
    """Learn the label from cues, and test that on people who were held out."""
    from thinslice.cli import printing
    from thinslice.core.console import log
    from thinslice.report.views.cue_fit import fit_sections

    result = thinslice.fit_cues(
        table,
        labels,
        out=out,
        slice=length,
        cues=options.listed(cue),
        column=column,
        positive=positive,
        test=test,
        test_labels=test_labels,
        folds=folds,
        permutations=permutations,
        seed=seed,
        arm=arm,
        split=split,
        key=key,
    )
    printing.show(json, result.to_dict(), fit_sections(result))
    if json:
        for note in result.notes:
            log.warning(note)
    if out:
        log.info(f"Wrote {out}.")
