"""Settings that belong to a back end and not to the questions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelOptions:
    device: str = "auto"
    dtype: str = "auto"
    plain: bool = False
    """Ask a local model one question at a time, as the reference does."""
    adapter: str | Path | None = None
    """A LoRA adapter's folder, for a local model."""

    base_url: str | None = None
    concurrency: int = 8
    """Requests in flight."""
    clips_in_flight: int | None = None
    """`None` for as many as requests."""
    retries: int = 5
    timeout: float = 120
    """Seconds for one request."""
    reasoning_effort: str | None = None
    thinking_tokens: int | None = None
    """Added to the reply's budget. `None` adds some for models known to think."""
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    max_images: int | None = None
    max_request_mb: float | None = None
