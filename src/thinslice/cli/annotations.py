"""The annotations command."""

from typer import Typer

commands = Typer()
