"""Find a model in a folder or on the Hub, pinned to its exact content."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import huggingface_hub
import transformers
from huggingface_hub import errors as hub_errors
from huggingface_hub.utils.tqdm import enable_progress_bars

from thinslice.core.errors import InputError
from thinslice.core.files import digest, file_digest

CONTENT_SUFFIXES = {".safetensors", ".bin", ".json", ".jinja", ".txt", ".model"}


@dataclass(frozen=True, slots=True)
class Checkpoint:
    source: str
    """A repository, or a folder's absolute path."""
    revision: str
    """The commit, or a hash of the folder's files."""
    is_folder: bool

    @classmethod
    def find(cls, name: str) -> Self:
        """`name` is a folder, `owner/repo` or `owner/repo@revision`."""
        folder = Path(name).expanduser()
        if folder.is_dir():
            if not (folder / "config.json").is_file():
                raise InputError(f"{folder} has no config.json. Give a saved model's folder.")
            return cls(str(folder.resolve()), folder_digest(folder), True)
        repository, _, revision = name.partition("@")
        try:
            config = huggingface_hub.hf_hub_download(
                repository, "config.json", revision=revision or None
            )
        except hub_errors.GatedRepoError:
            raise InputError(
                f"{repository} is gated. Accept its terms at https://huggingface.co/{repository}, "
                "then run: hf auth login"
            ) from None
        except (OSError, ValueError, hub_errors.EntryNotFoundError) as error:
            raise InputError(
                f"{name} is not a folder, and could not be fetched from the Hugging Face Hub "
                f"({type(error).__name__}). Check the name and the connection."
            ) from None
        return cls(repository, Path(config).parent.name, False)

    def load(self, kind: Any, **arguments: Any) -> Any:
        """`kind.from_pretrained`, which never runs code from the repository."""
        with self._explained():
            pin = {} if self.is_folder else {"revision": self.revision}
            return kind.from_pretrained(self.source, trust_remote_code=False, **pin, **arguments)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        transformers.logging.disable_progress_bar()
        enable_progress_bars()  # The line above also silences downloads, which need theirs.
        try:
            yield
        except Exception as error:
            reason = " ".join(str(error).split())[:400]
            raise InputError(f"transformers cannot load {self.source}: {reason}") from error


def folder_digest(folder: Path) -> str:
    files = sorted(p for p in folder.iterdir() if p.is_file() and p.suffix in CONTENT_SUFFIXES)
    return digest([(path.name, file_digest(path)) for path in files])
