"""What a user chooses for fine-tuning. docs/finetuning.md gives the reasons for the defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from thinslice.core.errors import InputError

# These change speed and memory, never the result, so they may change on resuming.
MAY_CHANGE = ("gradient_checkpointing", "checkpoint_every")


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainSettings:
    rank: int = 16
    alpha: float | None = None
    """`None` for twice the rank."""
    dropout: float = 0.05
    target_modules: Sequence[str] = ()
    """Last names of the language model's linear layers, such as `q_proj`; empty for all."""
    learning_rate: float = 2e-4
    epochs: int = 3
    max_steps: int | None = None
    """In place of `epochs`."""
    accumulation: int = 8
    """Clips for each step, over all GPUs together."""
    validation_share: float = 0.1
    seed: int = 0
    gradient_checkpointing: bool | None = None
    """`None` for on, except on a CPU."""
    checkpoint_every: int = 10

    def __post_init__(self) -> None:
        positive = "rank", "alpha", "learning_rate", "epochs", "max_steps", "accumulation"
        for name in (*positive, "checkpoint_every"):
            if (value := getattr(self, name)) is not None and not 0 < value < float("inf"):
                raise InputError(f"--{name.replace('_', '-')} is {value}; it must be above 0.")
        for name in ("dropout", "validation_share"):
            if not 0 <= (value := getattr(self, name)) < 1:
                raise InputError(
                    f"--{name.replace('_', '-')} is {value}; it must be 0 or more, and below 1."
                )
