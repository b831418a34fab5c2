"""What the caches hold, and keeping them within bounds."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from thinslice.core.errors import InputError
from thinslice.core.files import cache_folder

# Not `uploads`: it lists files that are still to be deleted from a provider.
CLEARABLE = ("encodings", "transcripts", "claims", "hashes")


def cache_sizes() -> dict[str, int]:
    """In bytes."""
    return {name: sum(stat.st_size for _, stat in _entries(name)) for name in CLEARABLE}


def clear_caches(names: Collection[str] = CLEARABLE) -> None:
    if unknown := set(names) - set(CLEARABLE):
        raise InputError(f"There is no cache {min(unknown)!r}. Choose from {', '.join(CLEARABLE)}.")
    for name in names:
        shrink(name, 0)


def shrink(name: str, most_bytes: float) -> int:
    """Remove the files used longest ago until the cache fits. Gives its size."""
    entries = sorted(_entries(name), key=lambda entry: -entry[1].st_mtime_ns)
    size = sum(stat.st_size for _, stat in entries)
    while entries and (size > most_bytes or not most_bytes):
        path, stat = entries.pop()
        path.unlink(missing_ok=True)
        size -= stat.st_size
    return size


def _entries(name: str) -> list[tuple[Path, os.stat_result]]:
    entries = []
    for path in cache_folder(name).rglob("*"):
        with contextlib.suppress(FileNotFoundError):  # Another run may be shrinking it too.
            if path.is_file():
                entries.append((path, path.stat()))
    return entries
