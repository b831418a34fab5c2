"""Any annotation files as one table."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from thinslice.annotation.reading import is_annotation_file, read_annotations, tier_of
from thinslice.annotation.records import AnnotationFile, Tier
from thinslice.core.console import log
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import located
from thinslice.core.names import caseless
from thinslice.core.tables.frames import write_frame
from thinslice.core.tables.reader import holds_another_table

if TYPE_CHECKING:
    import polars as pl

COLUMNS = ("recording", "tier", "participant", "coder", "start", "end", "text")
TIMES = ("start", "end")
MOST_TIERS_LISTED = 40


def annotations(*files: str | os.PathLike[str], tiers: Sequence[str] = ()) -> "pl.DataFrame":
    """One row for each annotation, utterance or event in the files, with times in seconds.

    A folder stands for the annotation files in it. `tiers` keeps only those that it names.
    """
    return as_frame(read_files(map(Path, files), tiers))


def read_files(paths: Iterable[Path], tiers: Sequence[str] = ()) -> list[AnnotationFile]:
    """Read files and folders, each file once, so that one table can hold them without a merger."""
    distinct = {path.resolve(): path for path in annotation_files_in(paths)}
    files = [read_annotations(path) for path in distinct.values()]
    return _kept_apart(_with_only(files, tiers) if tiers else files)


def as_frame(files: Sequence[AnnotationFile]) -> "pl.DataFrame":
    """The files' annotations, in the table's columns."""
    import polars as pl

    rows = [annotation for file in files for annotation in file.annotations]
    return pl.DataFrame(
        {column: [getattr(row, column) for row in rows] for column in COLUMNS},
        schema={column: pl.Float64 if column in TIMES else pl.String for column in COLUMNS},
    )


def write_table(files: Sequence[AnnotationFile], out: Path) -> None:
    """Write the files' annotations in the format of `out`'s ending, but never over an original."""
    existing = located(out)
    if existing.exists():
        if any(existing.samefile(file.path) for file in files):
            raise InputError(f"--out {out} is one of the files that are read. Choose another.")
        if holds_another_table(existing, COLUMNS):
            raise InputError(
                f"--out {out} exists, and was not written by this command. Choose another."
            )
    write_frame(as_frame(files), out)


def annotation_files_in(paths: Iterable[Path]) -> Iterator[Path]:
    """The files themselves, and the annotation files in each folder."""
    for path in map(located, paths):
        if not path.is_dir():
            yield path
            continue
        visible = (file for file in sorted(path.rglob("[!.~]*")) if file.is_file())
        inside = list(filter(is_annotation_file, visible))
        if not inside:
            raise InputError(f"There are no annotation files in {path}. Check the path.")
        yield from inside


def _with_only(files: Sequence[AnnotationFile], patterns: Sequence[str]) -> list[AnnotationFile]:
    names = list(dict.fromkeys(tier.name for file in files for tier in file.tiers))
    kept = set()
    for pattern in patterns:
        matches = [name for name in names if caseless(name) == caseless(pattern)] or [
            name for name in names if fnmatchcase(caseless(name), caseless(pattern))
        ]
        if not matches:
            known = abridged(names, MOST_TIERS_LISTED)
            raise InputError(f"No tier is called {pattern}. The tiers are: {known}.")
        kept.update(matches)
    return [
        replace(
            file,
            tiers=tuple(tier for tier in file.tiers if tier.name in kept),
            annotations=tuple(row for row in file.annotations if row.tier in kept),
        )
        for file in files
    ]


def _kept_apart(files: Sequence[AnnotationFile]) -> list[AnnotationFile]:
    """Where files fill the same tier of one recording, each file's name is made its coder."""
    holders: dict[Tier, list[Path]] = defaultdict(list)
    for file in files:
        for tier in set(map(tier_of, file.annotations)):
            holders[tier].append(file.path)
    alike = sorted({path for paths in holders.values() if len(paths) > 1 for path in paths})
    if not alike:
        return list(files)
    log.warning(
        f"{abridged([path.name for path in alike], 3)} code the same tiers of a recording, and "
        "do not name different coders. The coder column tells them apart by their file names."
    )
    shared_folder = os.path.commonpath([path.absolute().parent for path in alike])
    labels = {path: path.absolute().relative_to(shared_folder).as_posix() for path in alike}
    return [_coded_by(file, labels[file.path]) if file.path in labels else file for file in files]


def _coded_by(file: AnnotationFile, label: str) -> AnnotationFile:
    def coder(named: str) -> str:
        return f"{named} ({label})" if named else label

    return replace(
        file,
        tiers=tuple(replace(tier, coder=coder(tier.coder)) for tier in file.tiers),
        annotations=tuple(replace(row, coder=coder(row.coder)) for row in file.annotations),
    )
