"""Where encodings are kept: on disk up to a limit, and the latest of the rest in memory."""

import contextlib
import io
import math
import os
import pickle
import sqlite3
import time
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from typing import IO, Any

import torch

from thinslice.core.caches import ENCODINGS, index_of
from thinslice.core.console import log
from thinslice.core.errors import InputError
from thinslice.core.files import cache_folder, replacing
from thinslice.models.hf.encoding_index import Index
from thinslice.models.passes import LIMIT_VARIABLE, LeftOut, Pass

DEFAULT_GIGABYTES = "10"
# For what the disk does not keep, so that the runs of a sweep still share a clip.
MEMORY_BYTES = 500_000_000
# The most bytes that `torch.save` adds to the numbers.
FILE_OVERHEAD = 1600
TENSOR_OVERHEAD = 400

Fields = dict[str, Any]
"""The encoder's results by name: tensors, or lists of them."""


class _Recent:
    """The encodings that were used last, saved as for the disk so that they take no GPU memory."""

    def __init__(self) -> None:
        self._saved = OrderedDict[str, bytes]()
        self._bytes = 0

    def get(self, key: str) -> io.BytesIO | None:
        if key not in self._saved:
            return None
        self._saved.move_to_end(key)
        return io.BytesIO(self._saved[key])

    def put(self, key: str, saved: bytes) -> None:
        self._saved[key] = saved
        self._bytes += len(saved)
        while self._bytes > MEMORY_BYTES:
            _, oldest = self._saved.popitem(last=False)
            self._bytes -= len(oldest)


class EncodingStore:
    """Encodings by key. Other processes may be using the same folder."""

    def __init__(self, cache: str = ENCODINGS, share_of_limit: float = 1.0) -> None:
        self._cache = cache
        self._limit_bytes = share_of_limit * _limit_bytes()
        self._is_writable = True
        self._is_set_aside = False
        self._in_memory = _Recent()
        self._begin(Pass())  # For questions that belong to no run.

    def begin_pass(self, current: Pass) -> None:
        """Count what follows as part of this pass, unless that is so already."""
        if current != self._pass:
            self._begin(current)

    def _begin(self, current: Pass) -> None:
        self._pass = current
        self._index: Index | None = None
        self._left_out: list[LeftOut] = []
        if self._limit_bytes > 0 and self._is_writable:
            # What stayed in memory would never be offered to the disk again.
            self._in_memory = _Recent()

    @contextlib.contextmanager
    def set_aside(self) -> Iterator[None]:
        """A context in which it gives and keeps nothing."""
        self._is_set_aside = True
        try:
            yield
        finally:
            self._is_set_aside = False

    def left_out(self, current: Pass) -> list[LeftOut]:
        """What this pass has made, and the disk had no room for."""
        return self._left_out if current == self._pass else []

    def get(self, key: str, device: torch.device) -> Fields | None:
        """The encoding, on the device; `None` if it is not kept or its file is damaged."""
        if self._is_set_aside:
            return None
        if saved := self._in_memory.get(key):
            return dict(torch.load(saved, map_location=device, weights_only=True))
        if self._limit_bytes <= 0:
            return None
        try:
            path = cache_folder(self._cache) / key
            fields: Fields = torch.load(path, map_location=device, weights_only=True)
        except (OSError, RuntimeError, EOFError, pickle.UnpicklingError):
            return None
        if self._is_writable:
            with self._writing() as index:
                index.note_use(key)
        return fields

    def put(self, key: str, fields: Fields, started: float) -> None:
        """Keep an encoding if there is room. `started` is the `perf_counter` when it was begun."""
        if self._is_set_aside:
            return
        device = tensors_in(fields)[0].device
        if device.type != "cpu":
            torch.accelerator.synchronize(device)  # Until then, the work is only queued.
        seconds = time.perf_counter() - started
        has_disk = self._limit_bytes > 0 and self._is_writable
        if has_disk and self._put_on_disk(key, fields, seconds):
            return
        if self._pass.repeats_clips:
            file = io.BytesIO()
            _save(fields, file)
            self._in_memory.put(key, file.getvalue())

    def _put_on_disk(self, key: str, fields: Fields, seconds: float) -> bool:
        # Reckoned and not measured: on a large GPU, saving takes longer than encoding.
        tensors = tensors_in(fields)
        size = FILE_OVERHEAD + sum(tensor.nbytes + TENSOR_OVERHEAD for tensor in tensors)
        with self._writing() as index, index.offering(key, size) as verdict:
            if verdict.has_room:
                with replacing(cache_folder(self._cache) / key) as path, path.open("wb") as file:
                    _save(fields, file)
                return True
            self._left_out.append(
                LeftOut(key, size, seconds, verdict.was_made_before, verdict.held_bytes)
            )
        return False

    @contextlib.contextmanager
    def _writing(self) -> Iterator[Index]:
        """Give the index. If the block cannot write, warn, and write nothing from then on."""
        folder = cache_folder(self._cache)
        index_path = cache_folder(index_of(self._cache)) / "index.sqlite"
        self._index = self._index or Index(index_path, folder, self._limit_bytes, self._pass)
        try:
            yield self._index
        except (OSError, RuntimeError, sqlite3.Error) as error:
            if isinstance(error, RuntimeError) and not isinstance(error.__context__, OSError):
                raise  # It is the device's, and not how `torch.save` reports a full disk.
            log.warning(
                f"{folder} cannot be written ({error}), so {self._cache} are not kept for later."
            )
            self._is_writable = False


def _limit_bytes() -> float:
    with contextlib.suppress(ValueError):
        gigabytes = float(os.environ.get(LIMIT_VARIABLE, DEFAULT_GIGABYTES))
        if not math.isnan(gigabytes):
            return gigabytes * 1e9
    raise InputError(f"{LIMIT_VARIABLE} must be a number of gigabytes, or 0.")


def tensors_in(value: Any) -> list[torch.Tensor]:
    """Every tensor in a value, however deep in lists and mappings, in order."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in tensors_in(part)]
    return [value] if isinstance(value, torch.Tensor) else []


def _save(fields: Fields, file: IO[bytes]) -> None:
    torch.save(_alone_on_cpu(fields), file)


def _alone_on_cpu(value: Any) -> Any:
    """The tensors on the CPU. `torch.save` writes all that lies behind a view, so one is copied."""
    if isinstance(value, list | tuple):
        return type(value)(map(_alone_on_cpu, value))
    if isinstance(value, dict):
        return {name: _alone_on_cpu(part) for name, part in value.items()}
    if isinstance(value, torch.Tensor):
        return value.to("cpu", copy=value.untyped_storage().nbytes() > value.nbytes)
    return value
