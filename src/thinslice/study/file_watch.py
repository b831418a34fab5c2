"""Notice when a file that a study relies on goes missing or changes."""

from pathlib import Path
from typing import NamedTuple

from thinslice.core.console import log
from thinslice.core.errors import InputError, MediaError, abridged
from thinslice.core.files import file_digest
from thinslice.media.container import file_version
from thinslice.study.database import Database
from thinslice.study.materials import Materials
from thinslice.study.setup import RESTORE

Version = tuple[int, ...]


class _Checked(NamedTuple):
    """A file's hash, and its `file_version` when that was taken."""

    version: Version
    content: str


class FileWatch:
    """Compares the files that raters are sent, and their sources, with how they were at the start.

    Only this decides that a clip is faulty. A browser's word is not taken, or raters could skip.
    """

    def __init__(self, materials: Materials) -> None:
        served = {
            shown.file
            for trials in materials.shown.values()
            for shown in trials.values()
            if shown.file
        }
        self._last_checked: dict[Path, _Checked] = {}
        self._at_start = {path: self._content(path) for path in served}
        self._reported: set[Path] = set()
        clips = materials.benchmark.clips.values()
        sources = {path for clip in clips for path in (clip.video, clip.sound) if path}
        self._sources = {path: _size_and_time(path) for path in sources}

    def can_serve(self, path: Path | None) -> bool:
        """Whether a step that plays this file, or none, can be given. Logs each fault once."""
        return path is None or self._fault(path) is None

    def faults(self) -> dict[Path, str]:
        """What is wrong with each file that cannot be served now."""
        checked = {path: self._fault(path) for path in sorted({*self._at_start, *self._reported})}
        return {path: fault for path, fault in checked.items() if fault}

    def known_faulty(self) -> set[Path]:
        """The files that have failed a check, and still do. Quick, as it looks at no others."""
        return {path for path in list(self._reported) if self._fault(path)}

    def changed_sources(self) -> list[Path]:
        """The recordings that have been written or replaced since their clips were made."""
        return sorted(
            path
            for path, at_start in self._sources.items()
            if _size_and_time(path) not in (at_start, None)
        )

    def _fault(self, path: Path) -> str | None:
        try:
            content = self._content(path)
        except (MediaError, OSError):
            fault = "is missing or cannot be read"
        else:
            if self._at_start.setdefault(path, content) == content:
                self._reported.discard(path)
                return None
            fault = "has been damaged or replaced"
        if path not in self._reported:
            self._reported.add(path)
            log.error(
                f"{path} {fault}, so raters do not get it. Put it back, or start the study again "
                "to have it made anew."
            )
        return fault

    def _content(self, path: Path) -> str:
        """The file's hash, which is taken again only once the file has been touched."""
        version = file_version(path)
        checked = self._last_checked.get(path)
        if checked is None or checked.version != version:
            checked = self._last_checked[path] = _Checked(version, file_digest(path))
        return checked.content


def check_clips_without_source(database: Database, materials: Materials) -> None:
    """Once raters have begun, refuse other files in a `websafe` folder that came without videos.

    `register` knows a clip by its video. Without that, only the file that is played can tell.
    """
    clips = materials.benchmark.clips
    files = {
        shown[question.id].file
        for shown in materials.shown.values()
        for question in materials.questions
        if not clips[question.clip_id].video.exists()
    }
    websafe = materials.benchmark.folder / "websafe"
    now = {path.name: file_digest(path) for path in files if path and path.is_relative_to(websafe)}
    then = database.fact("websafe", {}) if database.one("SELECT 1 FROM raters") else {}
    if swapped := sorted(name for name in now.keys() & then.keys() if now[name] != then[name]):
        raise InputError(f"{websafe} has other clips for {abridged(swapped)}. {RESTORE}")
    if now:
        database.set_fact("websafe", then | now)


def _size_and_time(path: Path) -> Version | None:
    """Enough to tell a new recording by; `None` if it is away. A hash would hold raters up."""
    try:
        stat = path.stat()
    except OSError:
        return None
    return stat.st_size, stat.st_mtime_ns
