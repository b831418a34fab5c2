"""Which of a lab's tiers hold a variable, and what the codes on them stand for."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field

from thinslice.core.tables.settings import OneOrMore, strictly

Name = Annotated[str, Field(pattern=r"\S")]
Names = Annotated[list[Name], OneOrMore]
Texts = Annotated[list[Annotated[str, Field(coerce_numbers_to_str=True)]], OneOrMore]
Meaning = Annotated[Name, Field(coerce_numbers_to_str=True)]


@strictly
@dataclass(frozen=True, kw_only=True)
class TierChoice:
    """Where a variable is in a lab's files, and how its codes are to be read."""

    tier: Names = field(default_factory=list)
    """Its tiers, in which `*` is any text and `{coder}` a coder's name. By default, its own name."""
    participant: Name | None = None
    """Whose annotations to take, where a tier is about several people."""
    code_from: Name | None = None
    """Which of an annotation's named codes to read, or `tier`. By default, its text."""
    codes: dict[str, Meaning] = field(default_factory=dict)
    """What each of the lab's codes stands for. `*` is any other code."""
    ignore: Texts = field(default_factory=list)
    """Codes that are about something else, and count as unmarked time. `*` is any other code."""


@strictly
@dataclass(frozen=True, kw_only=True)
class TierMapping(TierChoice):
    """A choice of tiers, and how their timed codes become one code for each window."""

    uncoded: Meaning | None = None
    """The option that unmarked time stands for. Without it, such time is unknown."""
    unusable: Texts = field(default_factory=list)
    """Codes that say that the coder could not tell, such as `off camera`."""
    rule: Literal["most", "mean", "any"] | None = None
    """What makes a window's code. By default `most` for a category, and `mean` for a scale."""
    coverage: Annotated[float, Field(ge=0, le=1)] | None = None
    """The share of a window that must be known for it to get a code. By default, half."""
