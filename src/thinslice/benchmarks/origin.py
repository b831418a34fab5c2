"""Where a data folder came from, and what could not be had."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

from thinslice.core.errors import InputError
from thinslice.core.files import write_text

FILE = "thinslice-fetch.json"


@dataclass(slots=True, kw_only=True)
class Origin:
    format_version: int = 1
    repository: str | None = None
    revision: str | None = None
    files: list[str] = field(default_factory=list)
    """What was taken from the Hub at that revision, as paths in the data folder."""
    mapping: str | None = None
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why each source video that was tried is missing, by `dataset/video_id`."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        """An empty record for a folder that was not fetched."""
        path = folder / FILE
        if not path.is_file():
            return cls()
        try:
            stored = json.loads(path.read_bytes())
            if stored["format_version"] > cls().format_version:
                raise InputError(f"{path} is from a later thinslice. Upgrade thinslice.")
            return cls(**stored)
        except (ValueError, TypeError, KeyError) as error:
            raise InputError(f"{path} is damaged ({error}). Delete it and fetch again.") from None

    @classmethod
    def of(cls, table: Path) -> tuple[Self, set[Path]]:
        """The record that lists this table, in its own folder or the snapshot's root above it.

        It comes with the full path of every file that it lists.
        """
        path = table.parent.resolve() / table.name
        for folder in path.parents[:3]:
            origin = cls.read(folder)
            if path.relative_to(folder).as_posix() in origin.files:
                return origin, {folder / name for name in origin.files}
        return cls(), set()

    def write(self, folder: Path) -> None:
        write_text(folder / FILE, json.dumps(asdict(self), indent=2) + "\n")
