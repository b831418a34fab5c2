"""The command that plans a study from a pilot."""

import shutil
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import thinslice
from thinslice.cli import options
from thinslice.cli.study import study

Names = list[str] | None


@study.command()
def plan(
    ratings: Annotated[
        list[Path],
        Argument(metavar="RATINGS...", help="The pilot, in any form that `agreement` reads."),
    ],
    reliability: Annotated[
        float, Option(metavar="R", help="The reliability wanted of a clip's mean rating.")
    ] = 0.8,
    compare: Annotated[
        str | None,
        Option(
            metavar="WITH",
            help="For a keyed pilot: groups (two groups of raters, or two modalities), chance "
            "or model. [default: groups]",
        ),
    ] = None,
    difference: Annotated[
        float | None,
        Option(metavar="D", help="The difference in accuracy to detect. [default: 0.1]"),
    ] = None,
    power: Annotated[
        float | None, Option(metavar="P", help="The chance of detecting it. [default: 0.8]")
    ] = None,
    correlation: Annotated[
        float | None,
        Option(
            metavar="R",
            help="How far the same clips are hard for both sides. [default: the pilot's, or 0.5]",
        ),
    ] = None,
    clips: Annotated[int | None, Option(metavar="N", help="How many clips you have.")] = None,
    block_size: Annotated[
        int | None, Option(metavar="N", help="Clips for each rater. [default: as in the pilot]")
    ] = None,
    seconds: Annotated[
        float | None, Option(metavar="S", help="The time of a trial. [default: as in the pilot]")
    ] = None,
    set_file: Annotated[
        Path | None, Option("--set", metavar="SETFILE", help="The set file that was rated.")
    ] = None,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="The data folder that was rated, to tell clips' recordings."),
    ] = None,
    column: Annotated[
        Names,
        Option(
            metavar="OURS=THEIRS",
            help="Your name for a column of `agreement`, or for correct, key, response or rt_ms.",
        ),
    ] = None,
    variable: Annotated[
        Names, Option(metavar="NAME", help="Only these variables, or columns.")
    ] = None,
    rater: Annotated[
        Names, Option(metavar="NAME", help="Only these raters, or raters' columns.")
    ] = None,
    model: Annotated[Names, Option(metavar="RATER", help="A model, which is left out.")] = None,
    kind: Annotated[
        Names, Option(metavar="VARIABLE=KIND", help="A variable is a category, ordinal or a scale.")
    ] = None,
    missing: Annotated[
        Names, Option(metavar="TEXT", help="What marks a missing rating, such as 99.")
    ] = None,
    window: Annotated[
        float | None,
        Option(metavar="SECONDS", help="The window, for timed codes with no codebook."),
    ] = None,
    json: options.Json = False,
) -> None:
    """Work out from a pilot how many raters and clips a study needs."""
    from thinslice.cli import printing
    from thinslice.core.console import log
    from thinslice.report.views.plan import plan_sections

    planned = thinslice.plan_study(
        *ratings,
        reliability=reliability,
        compare=compare,
        difference=difference,
        power=power,
        correlation=correlation,
        clips=clips,
        block_size=block_size,
        seconds=seconds,
        set_file=set_file,
        data=data,
        columns=options.pairs("--column", column, "OURS=THEIRS, like correct=hit"),
        variables=options.listed(variable),
        raters=options.listed(rater),
        models=options.listed(model),
        kinds=options.pairs("--kind", kind, "VARIABLE=KIND, like gaze=category"),
        missing=options.listed(missing),
        window=window,
    )
    printing.show(
        json, planned.to_dict(), plan_sections(planned, shutil.get_terminal_size().columns)
    )
    if json:
        for note in planned.notes:
            log.warning(note)
