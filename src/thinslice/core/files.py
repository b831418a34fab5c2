"""Whole-or-nothing writes, content hashes and the cache folder."""

import contextlib
import hashlib
import json
import os
import re
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

import platformdirs

from thinslice.core.accents import located as located

# A file changed within one tick of the file system's clock can change again unnoticed.
SETTLED_SECONDS = 2
SHA256_DIGITS = 64

# Without a cache to write to, a recording would be hashed again for each of its windows.
_unwritten_digests: dict[Path, str] = {}


def cache_root() -> Path:
    """The folder of all caches: THINSLICE_CACHE, or else the system's usual place."""
    root = os.environ.get("THINSLICE_CACHE") or platformdirs.user_cache_dir("thinslice")
    return Path(root).expanduser()


def cache_folder(purpose: str) -> Path:
    """The folder of one cache. It is made if it can be, so it may not exist."""
    folder = cache_root() / purpose
    with contextlib.suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # It holds participants' words.
    return folder


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 to the disk, whole or not at all. A lone surrogate is written as its escape."""
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.write(text.encode("utf-8", "backslashreplace"))
        file.flush()
        os.fsync(file.fileno())


def short_name(name: str) -> str:
    """The last part of a model's or run's name, fit for a file name."""
    last_part = re.split(r"[/\\:]", name)[-1]
    return re.sub(r"[^\w.-]+", "_", last_part).lstrip(".")[:60]


def digest(*values: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def file_state(path: Path) -> str:
    """A key to remember facts of a file by. It changes if that is written, touched or replaced."""
    stat = path.stat()
    return digest(
        str(path.resolve()), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    )


def file_digest(path: Path) -> str:
    """The file's SHA-256, remembered until the file is written, touched or replaced."""
    memo = cache_folder("hashes") / file_state(path)
    if memo in _unwritten_digests:
        return _unwritten_digests[memo]
    is_settled = time.time() - path.stat().st_ctime > SETTLED_SECONDS
    with contextlib.suppress(OSError, ValueError):
        remembered = memo.read_text()
        if len(remembered) == SHA256_DIGITS:
            return remembered
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    if is_settled:
        try:
            write_text(memo, content)
        except OSError:  # Not worth a warning from each worker process.
            _unwritten_digests[memo] = content
    return content
