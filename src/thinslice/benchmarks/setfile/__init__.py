"""Set files: a table of questions with its videos, or a codebook, described in TOML."""

from pathlib import Path

from thinslice.benchmarks.base import Benchmark
from thinslice.benchmarks.definition import Definition
from thinslice.benchmarks.setfile.codebook import Codebook, read_codebook_file
from thinslice.benchmarks.setfile.key import coders_files, with_key
from thinslice.benchmarks.setfile.questions import read_questions
from thinslice.benchmarks.setfile.schema import FORMAT_VERSION, QuestionTable
from thinslice.benchmarks.setfile.windows import read_codebook
from thinslice.core.errors import InputError
from thinslice.core.stored import check_version
from thinslice.core.tables.settings import read_settings, read_toml

__all__ = ["SetFile"]

CODEBOOK_KEYS = frozenset({"videos", "questions", "window"})


class SetFile(Definition):
    """The definition that a TOML file gives. It is data, and can run no code."""

    def __init__(self, path: Path) -> None:
        keys = read_toml(path)
        if isinstance(version := keys.get("format_version"), int):
            check_version(path, version, FORMAT_VERSION)
        self._path = path
        self._form: Codebook | QuestionTable
        if "table" not in keys and "columns" not in keys and CODEBOOK_KEYS & keys.keys():
            self._form = read_codebook_file(path)
        else:
            self._form = read_settings(path, QuestionTable)
        self.rules = self._form.rules(path)

    def default_folder(self) -> Path:
        """The set file's own folder, which its paths are relative to."""
        return self._path.parent

    def key_files(self, folder: Path) -> list[Path]:
        """The coders' files that a codebook names."""
        return coders_files(self._form, folder) if isinstance(self._form, Codebook) else []

    def read(self, folder: Path, split: str | None) -> Benchmark:
        """Read the table that the file maps, or the recordings that it codes."""
        if split is not None:
            raise InputError(
                f"{self._path} is one set, so it has no split {split!r}. Write a set file for "
                "each split."
            )
        if isinstance(self._form, Codebook):
            return with_key(read_codebook(self._form, self._path, folder), self._form)
        return read_questions(self._form, self.rules, self._path, folder)
