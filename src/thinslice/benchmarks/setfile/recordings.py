"""Find a codebook's recordings, and name them."""

import glob
import itertools
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath

from thinslice.core.errors import InputError, abridged
from thinslice.core.files import digest
from thinslice.core.names import caseless, composed

MAX_RECORDINGS = 10_000
MAX_ID_LENGTH = 100
# What a folder, or a pattern that ends in *, stands for.
MEDIA_ENDINGS = frozenset({
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mod", ".mov", ".mp4",
    ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv",
    ".aac", ".aif", ".aiff", ".flac", ".m4a", ".mp3", ".ogg", ".opus", ".wav", ".wma",
})  # fmt: skip


@dataclass(frozen=True, slots=True)
class Recording:
    """One file that a codebook's `videos` names."""

    path: Path
    """Where it lies."""
    name: str
    """Its file's name without the ending, after as many folders as tell it from the others."""
    id: str
    """What its windows' ids begin with. Unlike the name, it stays when recordings are added."""


def find_recordings(patterns: Sequence[str], folder: Path, codebook: Path) -> list[Recording]:
    """The files that the patterns match, each once, pattern by pattern and then by path."""
    ids: dict[Path, str] = {}
    taken: set[str] = set()
    for pattern in patterns:
        root, wildcards = _split(pattern, folder)
        paths = sorted(itertools.islice(_matches(root, wildcards), MAX_RECORDINGS + 1))
        if not paths:
            raise _no_match(pattern, root, codebook)
        for path in paths:
            if path not in ids:
                ids[path] = _free_id(path.relative_to(root), pattern, taken)
                taken.add(caseless(ids[path]))
        if len(ids) > MAX_RECORDINGS:
            raise InputError(
                f"{codebook}: videos matches more than {MAX_RECORDINGS:,} files, which is the "
                "limit. Narrow it."
            )
    names = _names(list(ids), codebook)
    return [Recording(path, names[path], ids[path]) for path in ids]


def _split(pattern: str, folder: Path) -> tuple[Path, str]:
    """The folder that all of a pattern's matches lie under, and the pattern from there on."""
    path = Path(os.path.expanduser(pattern.replace("\\", "/")))  # noqa: PTH111  It never raises.
    if os.path.isdir(folder / path):  # noqa: PTH112  Nor does this, for a name that is too long.
        return folder / path, "*"
    fixed = list(itertools.takewhile(lambda part: not re.search("[*?]", part), path.parts[:-1]))
    return folder.joinpath(*fixed), "/".join(path.parts[len(fixed) :])


def _matches(root: Path, wildcards: str) -> Iterator[Path]:
    """The files under `root` that match, with their endings in any letter case.

    Hidden files do not, such as the `._visit.mp4` that macOS leaves on a shared drive.
    """
    stem, ending = os.path.splitext(wildcards)  # noqa: PTH122
    any_case = "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else c for c in ending)
    # Brackets are commoner in a file's name than as a wildcard.
    pattern = stem.replace("[", "[[]") + any_case
    for match in glob.iglob(pattern, root_dir=root, recursive=True):  # noqa: PTH207
        path = root / match
        is_wanted = not wildcards.endswith("*") or path.suffix.lower() in MEDIA_ENDINGS
        if is_wanted and not path.is_dir():
            yield path


def _no_match(pattern: str, root: Path, codebook: Path) -> InputError:
    if not os.path.isdir(root):  # noqa: PTH112
        there = f"There is no folder {root}."
    elif present := sorted(path.name for path in root.glob("[!.]*")):
        there = f"{root.absolute()} has {abridged(present)}."
    else:
        there = f"{root} is empty."
    return InputError(
        f"{codebook}: videos is {pattern!r}, which matches no recording. {there} Write the path "
        "from the codebook's folder, or give their folder to a command that takes --data."
    )


def _free_id(matched: PurePath, pattern: str, taken: set[str]) -> str:
    """The matched part of a path, fit to be a file's name, with a hash if that is taken."""
    plain = re.sub(r"[^\w.-]+", "_", composed(str(matched.with_suffix(""))))[:MAX_ID_LENGTH]
    if caseless(plain) not in taken:
        return plain
    return f"{plain}_{digest(pattern, matched.as_posix())[:8]}"


def _names(paths: Sequence[Path], codebook: Path) -> dict[Path, str]:
    """Each file's stem, after the fewest folders that make it unique."""
    parts = {path: path.absolute().with_suffix("").parts[1:] for path in paths}
    names: dict[Path, str] = {}
    for depth in range(1, max(map(len, parts.values())) + 1):
        tails = {path: composed("/".join(parts[path][-depth:])) for path in paths}
        uses = Counter(map(caseless, tails.values()))
        for path, tail in tails.items():
            if uses[caseless(tail)] == 1:
                names.setdefault(path, tail)
    if alike := [str(path) for path in paths if path not in names]:
        raise InputError(
            f"{codebook}: {abridged(alike)} differ only in their endings or letter case, so their "
            'codes could not be told apart. Name one ending in videos, as in "*.mp4".'
        )
    return names
