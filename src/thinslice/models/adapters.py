"""A peft adapter's folder, and the record of how it was trained. docs/formats.md describes it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike
from pathlib import Path
from typing import Any, Self

from thinslice.core.errors import InputError
from thinslice.core.files import digest, file_digest

FORMAT_VERSION = 1
RECORD_FILE = "training.json"
CONFIG_FILE = "adapter_config.json"
WEIGHTS_FILE = "adapter_model.safetensors"
WORK_FOLDER = "in-progress"
CHECKPOINT_FILE = "checkpoint.pt"


@dataclass(frozen=True, slots=True)
class TrainingVideo:
    source: str
    role: str
    """`train`, or `validation`, which chose the checkpoint and so counts as seen too."""
    files: Mapping[str, int]
    """The size of each by its SHA-256, so that a renamed copy is recognised."""


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingRecord:
    model: str
    revision: str
    dtype: str
    condition: Mapping[str, Any]
    """Inputs, sampling and prompts, under the names that a run gives them."""
    settings: Mapping[str, Any]
    examples_hash: str
    videos: Sequence[TrainingVideo]
    code_version: str
    result: Mapping[str, Any] | None = None
    """`None` until training has finished."""

    @property
    def revision_is_of_a_folder(self) -> bool:
        return Path(self.model.removeprefix("hf:")).is_absolute()

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (path := folder / RECORD_FILE).exists():
            return None
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] > FORMAT_VERSION:
                raise InputError(f"{path} is from a later thinslice. Upgrade to use it.")
            known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
            known["videos"] = [TrainingVideo(**each) for each in stored["videos"]]
            return cls(**known)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged ({error!r}). Restore it from a copy.") from None


@dataclass(frozen=True, slots=True)
class Adapter:
    folder: Path
    content_hash: str
    base: str | None
    """The repository or folder that its configuration names."""
    record: TrainingRecord | None
    """`None` for an adapter that was trained elsewhere."""

    @classmethod
    def open(cls, path: str | PathLike[str]) -> Self:
        folder = Path(path).expanduser().absolute()
        record = TrainingRecord.read(folder)
        if record and record.result is None:
            raise InputError(f"{folder} is not fully trained. Give its train command again.")
        for name in (CONFIG_FILE, WEIGHTS_FILE):
            if not (folder / name).is_file():
                raise InputError(f"{folder} has no {name}. Give a peft adapter's folder.")
        try:
            config = json.loads((folder / CONFIG_FILE).read_bytes())
            kind, base = config["peft_type"], config.get("base_model_name_or_path")
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{folder / CONFIG_FILE} is damaged ({error!r}). Restore it."
            ) from None
        if kind != "LORA":
            raise InputError(f"{folder} is a {kind} adapter. Only LoRA adapters can be run.")
        content = digest(file_digest(folder / CONFIG_FILE), file_digest(folder / WEIGHTS_FILE))
        return cls(folder, content, base, record)
