"""What a scan remembers of its costly checks, so that the same command again is quick."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from thinslice.building.dyads.records import Reason, RejectedError
from thinslice.core import VERSION
from thinslice.core.files import digest
from thinslice.core.journal import Journal
from thinslice.media.clips import READER_VERSION

FORMAT_VERSION = 1

Result = TypeVar("Result")


class Memory:
    """Each check's result or rejection, from the journal's `earlier` entries and from this scan."""

    def __init__(self, journal: Journal, earlier: Iterable[Mapping[str, Any]]) -> None:
        self._journal = journal
        self._entries = {entry["key"]: entry for entry in earlier if "key" in entry}

    def once(
        self, check: Callable[[], Result], files: Sequence[Path | None], choices: object
    ) -> Result:
        """Run a check, unless it has run on these files with these choices: then repeat its end.

        A check that could not be carried out is not remembered.
        """
        states = [_state(path) for path in files if path and path.exists()]
        key = digest(VERSION, READER_VERSION, states, choices)
        if key not in self._entries:
            self._entries[key] = _outcome(check)
            self._journal.append(
                {"format_version": FORMAT_VERSION, "key": key, **self._entries[key]}
            )
        entry = self._entries[key]
        if "reason" in entry:
            raise RejectedError(Reason[entry["reason"]], entry["detail"])
        result: Result = entry["result"]
        return result


def _state(path: Path) -> tuple[str, int, int]:
    stat = path.stat()
    return str(path), stat.st_size, stat.st_mtime_ns


def _outcome(check: Callable[[], object]) -> dict[str, object]:
    try:
        return {"result": check()}
    except RejectedError as error:
        if error.reason is Reason.FAILED:
            raise
        return {"reason": error.reason.name, "detail": error.detail}
