"""Find and read the files that a codebook's `annotations` names."""

import glob
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from thinslice.annotation import is_annotation_file, read_annotations
from thinslice.annotation.coders import is_model
from thinslice.annotation.mapping import pattern_regex
from thinslice.annotation.records import Annotation, AnnotationFile, Tier
from thinslice.core.errors import InputError
from thinslice.core.names import composed

MAX_FILES = 20_000
NAME = re.compile(r"\{\w+\}")  # {coder}

Named = TypeVar("Named", Tier, Annotation)


def find_files(patterns: Iterable[str], folder: Path) -> dict[Path, dict[str, str]]:
    """The files that the patterns match, each once, with the coder and recording in its path."""
    named: dict[Path, tuple[Path, dict[str, str]]] = {}
    for pattern in patterns:
        matches = _matches(pattern.replace("\\", "/"), folder)
        if not matches:
            raise InputError(
                f"annotations is {pattern!r}, which matches no annotation file in "
                f"{folder.absolute()}. Correct it, or take it out until there are some."
            )
        for path, names in matches.items():
            named.setdefault(path.resolve(), (path, names))
    return dict(named.values())


def _matches(pattern: str, folder: Path) -> dict[Path, dict[str, str]]:
    """Hidden files are no match. Nor is any but an annotation file, where no ending is given."""
    if pattern.startswith("~/"):
        folder, pattern = Path.home(), pattern.removeprefix("~/")
    pattern = Path(pattern).as_posix()
    if (folder / pattern).is_dir():
        pattern = f"{pattern}/**/*".removeprefix("./")
    in_pattern = pattern_regex(pattern, character="[^/]")

    # The regular expression picks among a folder's files, as it knows no letter case.
    folders, slash, _ = pattern.rpartition("/")
    wide = NAME.sub("*", folders + slash).replace("[", "[[]") + "*"
    matches = {}
    for name in glob.iglob(wide, root_dir=folder, recursive=True):  # noqa: PTH207
        fit = in_pattern.fullmatch(composed(name))
        path = folder / name
        if fit and path.is_file() and (not pattern.endswith("*") or is_annotation_file(path)):
            matches[path] = fit.groupdict()
        if len(matches) > MAX_FILES:
            raise InputError(f"annotations matches over {MAX_FILES:,} files, the limit. Narrow it.")
    return dict(sorted(matches.items()))


def read_named(path: Path, names: Mapping[str, str]) -> AnnotationFile:
    """Read a file. A coder or recording that its path gives counts over what it says itself."""
    file = read_annotations(path)
    if not names:
        return file
    is_of_one_recording = len({tier.recording for tier in file.tiers}) == 1

    def renamed(entry: Named) -> Named:
        coder = entry.coder if is_model(entry.coder) else names.get("coder", entry.coder)
        recording = names.get("recording") if is_of_one_recording else None
        return replace(entry, coder=coder, recording=recording or entry.recording)

    tiers, annotations = map(renamed, file.tiers), map(renamed, file.annotations)
    return replace(file, tiers=tuple(tiers), annotations=tuple(annotations))
