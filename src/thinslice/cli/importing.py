"""The command that makes a run from another tool's results."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import thinslice
from thinslice.cli import options

if TYPE_CHECKING:
    from thinslice.runs.importing import Imported

commands = Typer()

Order = Annotated[
    str | None,
    Option(
        metavar="stored|shown",
        help="How options were lettered, if the file does not show it: as in the benchmark's "
        "table, or as thinslice shows them.",
    ),
]


@commands.command("import")
def import_(
    bench: options.Bench,
    file: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="A table of predictions, the results of the benchmark's official code, "
            "lmms-eval's samples or an Inspect log.",
        ),
    ],
    out: Annotated[Path, Option(metavar="RUN", help="The run's folder.")],
    data: options.Data = None,
    split: options.Split = None,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="The model's name. [default: as in the file]"),
    ] = None,
    order: Order = None,
    inputs: Annotated[
        str | None,
        Option(
            metavar="LIST", help="What the model got: none, or any of video, audio, transcript."
        ),
    ] = None,
    arm: Annotated[
        str | None,
        Option(metavar="NAME", help="What the model got, by the benchmark's name for it."),
    ] = None,
    epoch: Annotated[
        int | None, Option(metavar="N", help="Which of an Inspect log's epochs to import.")
    ] = None,
    allow_missing: Annotated[
        bool, Option("--allow-missing", help="Exclude questions that the file lacks.")
    ] = False,
    skip_bad_rows: options.SkipBadRows = False,
) -> None:
    """Make a run from a table of predictions or another tool's log."""
    from thinslice.core.console import log

    benchmark = thinslice.load_benchmark(bench, data, split=split, skip_bad_rows=skip_bad_rows)
    imported = thinslice.import_run(
        benchmark,
        file,
        out,
        name=name,
        order=order,
        allow_missing=allow_missing,
        inputs=inputs,
        arm=arm,
        epoch=epoch,
    )
    log.info(_summary(imported))
    print(imported.folder)


def _summary(imported: Imported) -> str:
    """What was imported, and the chief things that are not known of it."""
    from thinslice.report.views.score import unknown_in_words

    spec = imported.spec
    origin = spec.imported or {}
    counts = [f"{count:,} {status.value}" for status, count in imported.statuses.items()]
    if imported.missing:
        counts.append(f"{imported.missing:,} missing")
    return (
        f"Imported {spec.model} from {origin['tool']}: {', '.join(counts)}. "
        f"Order of options: {origin['order']}. "
        f"Not known: {unknown_in_words(origin)}."
    )
