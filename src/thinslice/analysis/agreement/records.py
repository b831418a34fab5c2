"""What every source of ratings is read into, and what the user says of the sources."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from thinslice.core.errors import InputError
from thinslice.core.tables.header import loosely

Kind = Literal["category", "ordinal", "scale"]
KINDS: tuple[Kind, ...] = ("category", "ordinal", "scale")
RESPONSE = "response"
"""The one variable of a benchmark that is no codebook: the option chosen."""


class Item(NamedTuple):
    """One thing that is rated, by whatever its source says of it."""

    recording: str = ""
    """The recording that it is from. Items of one recording are not independent."""
    name: str = ""
    """Its id, such as a clip's or a question's."""
    start: float | None = None
    """When its window begins, in seconds."""
    end: float | None = None
    """When its window ends."""
    part: str = ""
    """What else tells it from other items, such as which participant is rated."""

    def __str__(self) -> str:
        times = "–".join(f"{time:g}" for time in (self.start, self.end) if time is not None)
        return " ".join(filter(None, [self.recording, self.name, times, self.part]))


class Rating(NamedTuple):
    """What one rater gave one item on one variable."""

    variable: str
    """What was rated, such as `warmth`."""
    rater: str
    """Who rated it. A model is `model: NAME`."""
    item: Item
    """Of what."""
    text: str
    """The code or number as it was written; empty where none was given."""
    source: str
    """The file or run that has it, for messages."""
    row: int = 0
    """Its row there, if that is a table."""
    modality: str = ""
    """What the rater was shown, in a study. Those who were shown other things are kept apart."""

    @property
    def place(self) -> str:
        """Where it is written, for messages."""
        return f"{self.source}, row {self.row}" if self.row else self.source


@dataclass(frozen=True, slots=True, kw_only=True)
class Choices:
    """What the user settles, in place of the rules by which sources are read."""

    variables: Sequence[str] = ()
    """The only variables to compare. A column with such a name is always a variable."""
    raters: Sequence[str] = ()
    """The only raters to compare. A column with such a name is a rater's."""
    models: Sequence[str] = ()
    """The raters in tables who are models."""
    kinds: Mapping[str, str] = field(default_factory=dict)
    """Variables' kinds, by their names."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """What the tables call the columns `rater`, `item`, `recording` and so on."""
    missing: Sequence[str] = ()
    """Further texts that stand for no rating, such as `99`."""
    window: float | None = None
    """The seconds in a window of timed codes, where no codebook or run has windows."""

    def __post_init__(self) -> None:
        if self.window is not None and not 0 < self.window < math.inf:
            raise InputError(f"--window is {self.window:g}; give a number of seconds above 0.")


def is_among(name: str, names: Sequence[str]) -> bool:
    """Whether a name is one of these, whatever its letter case and punctuation."""
    return loosely(name) in map(loosely, names)
