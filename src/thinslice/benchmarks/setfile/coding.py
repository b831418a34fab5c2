"""The keys of a codebook that make coders' files its answer key. docs/mapping.md describes them."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from thinslice.annotation.mapping import Name, Names, TierMapping, pattern_with
from thinslice.core.tables.settings import OneOrMore, strictly

__all__ = ["CodersFiles", "TierMapping"]

FilePattern = Annotated[Name, pattern_with("coder", "recording")]


@strictly
@dataclass(frozen=True, kw_only=True)
class CodersFiles:
    """Where a lab's coders keep their codes, and how those make one key."""

    annotations: Annotated[list[FilePattern], OneOrMore] = field(default_factory=list)
    """Their files or folders. `*` is any text; `{coder}` and `{recording}` are those names."""
    key: Literal["majority", "unanimous"] = "majority"
    """How far the coders of a window must agree for it to get a reference."""
    key_coders: Names = field(default_factory=list)
    """The coders whose codes make the key. By default, all."""
