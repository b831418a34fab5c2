"""What a built set says of itself, and a blind set's key. docs/formats.md describes both."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from thinslice.benchmarks.base import Benchmark
from thinslice.core.errors import InputError, abridged
from thinslice.core.files import replacing, write_text
from thinslice.core.records import Question

SET_FILE = "thinslice-set.json"
FORMAT_VERSION = 1


@dataclass(frozen=True, slots=True, kw_only=True)
class SetRecord:
    made_by: str | None = None
    """`render`, `questions` or `blind`; `None` for a folder that was not built."""
    question: str | None = None
    other_prompts: bool = False
    """Whether the people may have had another prompt than an either-or question."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """The wording of each, where they are not FriendBench's own two."""

    @property
    def is_blind(self) -> bool:
        return self.made_by == "blind"

    @classmethod
    def read(cls, folder: Path) -> Self:
        if not (path := folder / SET_FILE).is_file():
            return cls()
        stored = _read(path, "a set's record")
        labels = stored.get("labels", {})
        if not isinstance(labels, dict) or len(labels) == 1 or len(labels) > 26:
            raise InputError(f"{path}: labels must give the wording of 2 to 26 labels.")
        wording = {str(key): str(text) for key, text in labels.items()}
        rest = {
            name: stored[name]
            for name in ("made_by", "question", "other_prompts")
            if name in stored
        }
        return cls(labels=wording, **rest)

    def claim(self, folder: Path) -> None:
        """Write the record, unless the folder holds something else than an earlier such build."""
        self.check_free(folder)
        stored = {"format_version": FORMAT_VERSION, **asdict(self)}
        write_text(folder / SET_FILE, json.dumps(stored, indent=2, ensure_ascii=False) + "\n")

    def check_free(self, folder: Path) -> None:
        is_taken = folder.is_file() or any(folder.glob("[!.]*"))
        if is_taken and self.read(folder).made_by != self.made_by:
            raise InputError(f"{folder} holds other files. Choose another --out.")


@dataclass(frozen=True, slots=True)
class Entry:
    original_id: str
    reference: str
    source: str
    tags: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Key:
    secret: str
    """The public ids are made from it, so a second build gives the same ones."""
    entries: Mapping[str, Entry]

    @classmethod
    def read(cls, file: str | PathLike[str]) -> Self:
        stored = _read(path := Path(file), "a key from `thinslice build blind`")
        try:
            return cls(stored["secret"], {k: Entry(**v) for k, v in stored["entries"].items()})
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is not a key from `thinslice build blind`.") from None

    def write(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.touch(0o600)
            scratch.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}))

    def unlock(self, questions: Mapping[str, Question]) -> dict[str, tuple[Question, str]]:
        """Each question with its reference and tags, and its true source."""
        if unknown := [name for name in questions if name not in self.entries]:
            raise InputError(
                f"The key lacks {abridged(unknown)}. Give the key that was made with this set."
            )
        return {
            name: (replace(question, reference=entry.reference, tags=entry.tags), entry.source)
            for name, question in questions.items()
            for entry in [self.entries[name]]
        }

    def applied_to(self, benchmark: Benchmark) -> Benchmark:
        unlocked = self.unlock({question.id: question for question in benchmark.questions}).values()
        clips = {q.clip_id: replace(benchmark.clips[q.clip_id], source=own) for q, own in unlocked}
        return replace(benchmark, questions=tuple(q for q, _ in unlocked), clips=clips)


def blind_error(what: object) -> InputError:
    return InputError(f"{what} is of a blind set, and has no answers to go by. Give --key FILE.")


def require_references(benchmark: Benchmark) -> None:
    if benchmark.is_blind:
        raise blind_error(benchmark.folder)


def _read(path: Path, what: str) -> dict[str, Any]:
    try:
        stored: dict[str, Any] = json.loads(path.read_bytes())
        is_later = stored["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} cannot be read as {what} ({error}). Check the file.") from None
    if is_later:
        raise InputError(f"{path} is from a later thinslice. Upgrade thinslice.")
    return stored
