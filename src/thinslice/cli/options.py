"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from thinslice.cli.option_groups import Group, options_of
from thinslice.core.errors import InputError
from thinslice.runs.settings import Settings

Bench = Annotated[
    str,
    Argument(metavar="BENCH", help="nest, friendbench, an installed benchmark or a set file."),
]
Data = Annotated[
    Path | None,
    Option(metavar="DIR", help="The data folder. [default: data/BENCH, or the set file's folder]"),
]
Split = Annotated[
    str | None, Option("--split", "--config", metavar="NAME", help="The split or config to use.")
]
SkipBadRows = Annotated[
    bool, Option("--skip-bad-rows", help="Leave out rows that cannot be read, and say so.")
]
Key = Annotated[Path | None, Option(metavar="FILE", help="A blind set's private key.")]
Json = Annotated[bool, Option("--json", help="Print JSON instead of tables.")]
Limit = Annotated[int | None, Option(metavar="N", help="Only the first N questions.")]
Retries = Annotated[
    int, Option(min=0, metavar="N", help="Further tries after a failure that may pass.")
]
Device = Annotated[str, Option(help="For local models: auto, cpu, mps, cuda or cuda:N.")]
Dtype = Annotated[str, Option(help="For local models: auto, float32, bfloat16, float16 or int8.")]

run_settings = options_of(Settings)
"""The group with a flag for every run setting."""


def settings_named(*names: str) -> Group:
    """The group with a flag for each of these run settings."""
    return options_of(Settings, only=lambda setting: setting.name in names)


def listed(values: list[str] | None) -> list[str]:
    """The items of an option that may be repeated, or given as a comma list."""
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def pairs(flag: str, values: list[str] | None, example: str) -> dict[str, str]:
    """The items of a repeated option that are each written as NAME=VALUE."""
    for value in values or ():
        if "=" not in value:
            raise InputError(f"{flag} is {value!r}; write it as {example}.")
    return dict(value.split("=", 1) for value in values or ())
