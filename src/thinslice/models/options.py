"""Settings that belong to a back end and not to the questions."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelOptions:
    device: str = "auto"
    dtype: str = "auto"
    plain: bool = False
    """Ask a local model one question at a time, as the reference does."""
