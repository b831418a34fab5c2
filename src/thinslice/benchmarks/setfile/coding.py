"""The keys of a codebook that make coders' files its answer key. docs/mapping.md describes them."""

from dataclasses import dataclass, field
from typing import Literal

from thinslice.annotation.mapping import Names, TierMapping
from thinslice.core.tables.settings import strictly

__all__ = ["CodersFiles", "TierMapping"]


@strictly
@dataclass(frozen=True, kw_only=True)
class CodersFiles:
    """Where a lab's coders keep their codes, and how those make one key."""

    annotations: Names = field(default_factory=list)
    """Their files or folders. `*` is any text; `{coder}` and `{recording}` are those names."""
    key: Literal["majority", "unanimous"] = "majority"
    """How far the coders of a window must agree for it to get a reference."""
    key_coders: Names = field(default_factory=list)
    """The coders whose codes make the key. By default, all."""
