"""The agreement command."""

from typer import Typer

commands = Typer()
