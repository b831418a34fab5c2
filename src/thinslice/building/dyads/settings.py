"""What a user chooses for a scan."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike

from thinslice.core.errors import InputError

PLAIN_EITHER_OR = ("307", "371", "385", "477", "489")


@dataclass(frozen=True, slots=True, kw_only=True)
class ScanSettings:
    prompts: Sequence[str] = PLAIN_EITHER_OR
    """Seamless's `prompt_hash` numbers, or `all`."""
    sites: Sequence[str] = ()
    tables: str | PathLike[str] | None = None
    """The folder of Seamless's relationships.csv and interactions.csv."""
    genders: str | PathLike[str] | None = None
    rotations: str | PathLike[str] | None = None

    seconds: float = 20
    """The length aimed at. A clip may be a quarter shorter or longer."""
    min_turns: int = 4
    min_speech: float = 2
    """Seconds, by each person."""
    max_silence: float = 0.4
    max_clipping: float = 0.001
    max_length_gap: float = 0.1

    transcriber: str = "hf:default"
    language: str | None = None
    allow_upload: bool = False

    download: bool = False
    mirror: str | None = None
    """An address with Seamless's folders and tables, in place of the official ones."""
    enough: int | None = None
    """Download no more sound for a site and label that has this many separate dyads."""

    def __post_init__(self) -> None:
        for each in fields(self):
            value, must_be_positive = getattr(self, each.name), each.name in ("seconds", "enough")
            if isinstance(value, int | float) and not (
                value > 0 if must_be_positive else value >= 0
            ):
                least = "above 0" if must_be_positive else "0 or more"
                raise InputError(f"--{each.name.replace('_', '-')} is {value}; it must be {least}.")

    @property
    def quality(self) -> tuple[float, ...]:
        limits = self.max_silence, self.max_clipping, self.max_length_gap
        return tuple(map(float, (self.seconds, self.min_turns, self.min_speech, *limits)))
