"""Benchmarks are data in a published layout, plus a small reader."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from thinslice.benchmarks import friendbench, nest
from thinslice.benchmarks.base import Benchmark, Rules
from thinslice.benchmarks.built import Key
from thinslice.benchmarks.origin import Origin
from thinslice.core.errors import InputError

__all__ = ["NAMES", "Benchmark", "Rules", "load_benchmark", "read_benchmark", "rules_of"]

_READERS = {"nest": nest.read, "friendbench": friendbench.read}
_RULES = {rules.name: rules for rules in (nest.RULES, friendbench.RULES)}
NAMES = tuple(_RULES)


def rules_of(name: str) -> Rules:
    if name.casefold() not in _RULES:
        raise InputError(f"There is no benchmark {name!r}. Choose {' or '.join(NAMES)}.")
    return _RULES[name.casefold()]


def data_folder(name: str, data: str | PathLike[str] | None) -> Path:
    return Path(data).expanduser() if data is not None else Path("data") / rules_of(name).name


def read_benchmark(
    name: str, data: str | PathLike[str] | None = None, *, split: str | None = None
) -> Benchmark:
    """Like `load_benchmark`, but bad rows are listed in `faults` instead of raised."""
    read, folder = _READERS[rules_of(name).name], data_folder(name, data)
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"The data folder {folder} {problem}. Give the right one with --data.")
    benchmark = read(folder, split)
    origin, fetched = Origin.of(benchmark.table)
    missing = {clip.source for clip in benchmark.clips.values() if not clip.video.exists()}
    unavailable = {name: why for name, why in origin.unavailable.items() if name in missing}
    media = (p for c in benchmark.clips.values() for p in (c.video, c.sound, c.transcript) if p)
    is_public = (
        origin.repository is not None
        and origin.repository == benchmark.rules.public_repository
        and all(path.resolve() in fetched for path in media if path.exists())
    )
    return replace(
        benchmark, revision=origin.revision, unavailable=unavailable, is_public=is_public
    )


def load_benchmark(
    name: str,
    data: str | PathLike[str] | None = None,
    *,
    split: str | None = None,
    skip_bad_rows: bool = False,
    key: str | PathLike[str] | None = None,
) -> Benchmark:
    """Read `nest` or `friendbench` from a data folder, by default `data/<name>`.

    `split` names one of NEST's tables or one of FriendBench's configs. `key` unlocks a blind set.
    """
    benchmark = read_benchmark(name, data, split=split).without_faults(skip=skip_bad_rows)
    return benchmark if key is None else Key.read(key).applied_to(benchmark)
