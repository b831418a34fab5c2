"""Commands that make synthetic data: the demo, and the tutorial's practice folder."""

import contextlib
import logging
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import thinslice
from thinslice.cli.running import resumable

MODEL = "hf:HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
NOTE = (
    "Synthetic data: cartoons made by thinslice demo. Naming the things in view answers most "
    "questions, so the scores say nothing about social reasoning."
)

commands = Typer()
log = logging.getLogger("thinslice")


@commands.command()
def demo(
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("demo-output"),
    model: Annotated[str, Option(metavar="SPEC", help="The model to run.")] = MODEL,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the cartoons.")] = 0,
) -> None:
    """Make two small sets of cartoons, run a small model on them and write a report."""
    from thinslice.building.demo.showing import RUNS, make_sets, summary
    from thinslice.cli import printing

    runs, report = out / "runs", out / "report.html"
    outcomes = []
    with resumable(), contextlib.closing(thinslice.load_model(model)) as backend:
        log.info(NOTE)
        sets = make_sets(out / "data", seed)
        for number, run in enumerate(RUNS, 1):
            log.info(f"Run {number} of {len(RUNS)}: {run.name}")
            with _warnings_only():
                outcome = thinslice.run(sets[run.layout], backend, runs / run.name, run.settings)
            outcomes.append(outcome)
    thinslice.write_report(outcomes, report, note=NOTE)
    print()
    printing.print_section(summary(runs, backend.name))
    print(f"For one run in full: thinslice score {shlex.quote(str(outcomes[0].folder))}")
    print(f"The report is at {report.absolute()}")
    if not all(outcome.is_complete for outcome in outcomes):
        log.warning("The demo is incomplete. The same command asks the rest again.")
        raise Exit(1)


@contextlib.contextmanager
def _warnings_only() -> Iterator[None]:
    """Hold back routine notices, except under --debug, so that the demo fits on one screen."""
    level = log.level
    if level == logging.INFO:
        log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


@commands.command()
def practice(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new folder to write.")],
) -> None:
    """Make cartoon videos and two simulated coders' files, to follow the tutorial with."""
    from thinslice.building.demo import make_practice

    make_practice(folder)
    print(f"The videos are in {folder / 'visits'}, and the coders' files in {folder / 'coding'}.")
