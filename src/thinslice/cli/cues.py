"""The `cues` group, and its command that measures. The others add themselves to the group."""

from typer import Typer

commands = Typer()
cues = Typer(no_args_is_help=True, help="Measure what gives a relationship away.")
commands.add_typer(cues, name="cues")
