"""Parse, call, print. Commands import what they call when they run, to keep `--help` quick."""

import io
import logging
import os
import sys
from typing import Annotated

import typer

import thinslice
from thinslice.cli import (
    agreement,
    annotations,
    building,
    cues,
    cues_fit,
    cues_lens,
    data,
    demo,
    importing,
    planning,  # noqa: F401  It adds its command to `study`.
    results,
    running,
    study,
    training,
)
from thinslice.cli.jobs import CommandsByJob
from thinslice.core.errors import AccessError, InputError, ThinsliceError

app = typer.Typer(
    cls=CommandsByJob,
    help=thinslice.__doc__,
    epilog="New here? Start with `thinslice demo`. For more, give a command --help.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
GROUPS = (
    demo,
    data,
    running,
    importing,
    results,
    annotations,
    agreement,
    cues,
    training,
    building,
    study,
)
for group in GROUPS:
    app.add_typer(group.commands)
cues.cues.add_typer(cues_fit.commands)
cues.cues.add_typer(cues_lens.commands)


class _Notices(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._shown_once: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        from thinslice.core.console import printable, stderr

        if getattr(record, "once", False):
            if record.getMessage() in self._shown_once:
                return
            self._shown_once.add(record.getMessage())
        style = {logging.WARNING: "yellow", logging.ERROR: "red"}.get(record.levelno)
        stderr.print(printable(self.format(record)), style=style)


def _show_version(asked: bool) -> None:
    if asked:
        print(thinslice.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show tracebacks.")] = False,
) -> None:
    logging.getLogger("thinslice").setLevel(logging.DEBUG if debug else logging.INFO)


def main() -> None:
    """Run the command, turning an error that is meant for the user into a message and a status."""
    log = logging.getLogger("thinslice")
    log.handlers, log.propagate = [_Notices()], False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A legacy console cannot show d′.
    try:
        app(prog_name="thinslice")
    except (ThinsliceError, OSError) as error:
        log.debug("", exc_info=True)
        if isinstance(error, OSError):
            place = f"{os.fsdecode(error.filename)}: " if error.filename else ""
            log.error(f"Error: {place}{error.strerror or error}. Check the path and the disk.")
        else:
            log.error(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError | AccessError | OSError) else 1)
