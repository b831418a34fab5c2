"""What a benchmark supplies to thinslice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from thinslice.core.errors import InputError

if TYPE_CHECKING:
    from thinslice.benchmarks.base import Benchmark
    from thinslice.benchmarks.logs import Log
    from thinslice.benchmarks.origin import Origin
    from thinslice.benchmarks.rules import Rules
    from thinslice.core.records import Answer, Clip, Question
    from thinslice.core.tables import Table

CROWD = "Human crowd"
RATER_MEAN = "Human rater"


class Definition:
    """All that is particular to one benchmark. A subclass needs only `rules` and `read`."""

    rules: Rules
    """How it is run, scored and titled."""
    fetch_options: frozenset[str] = frozenset()
    """The keywords that its `fetch` takes, beyond `revision` and `retries`."""
    shipped_columns: tuple[str, ...] = ()
    """The columns of its shipped tables, which `--column` may map."""

    def read(self, folder: Path, split: str | None) -> Benchmark:
        """Read a data folder. A bad row goes into `faults`, and anything worse is raised."""
        raise InputError(f"{type(self).__name__} cannot read {folder}. Give it a `read` method.")

    def default_folder(self) -> Path:
        """The data folder when none is given."""
        return Path("data") / self.rules.name

    def holds(self, folder: Path, split: str | None) -> bool:
        """Whether a folder is laid out as this benchmark, for commands that take no BENCH."""
        return False

    def split_in(self, folder: Path, split: str | None) -> str | None:
        """What to ask of `folder` for the split that a run was made on."""
        return split

    def fetch(self, folder: Path, *, revision: str | None, retries: int, **options: Any) -> Origin:
        """Download the official release into a folder, or go on downloading it."""
        raise InputError(f"{self.rules.title} has no download. Put its files in {folder}.")

    def key_files(self, folder: Path) -> list[Path]:
        """The files beside its table that its answer key is read from."""
        return []

    def read_shipped(self, benchmark: Benchmark, columns: Mapping[str, str] | None) -> Shipped:
        """The models' answers and stated results that lie in the data folder."""
        return Shipped()

    def read_log(self, benchmark: Benchmark, path: Path) -> Log | None:
        """Read a file or folder of its official code's results; `None` for anything else."""
        return None

    def key_in_ratings(self, ratings: Table) -> Sequence[Question]:
        """The questions that a table of ratings holds the key of, for scoring without the set."""
        return ()

    def blind_layout(self, out: Path) -> BlindLayout:
        """How the public part of a blind copy is written to `out`."""
        raise InputError(f"A blind copy of {self.rules.title} cannot be made: it has no layout.")


class System(NamedTuple):
    """A respondent on a leaderboard."""

    modality: str
    """The arm that it answered in."""
    name: str
    """A model's name, `CROWD` or `RATER_MEAN`."""


@dataclass(frozen=True, slots=True)
class Stated:
    """An accuracy as a benchmark's authors print it."""

    accuracy: float
    """From 0 to 1."""
    rounding: float
    """How far the true value may be from one written with this many decimals."""


@dataclass(frozen=True, slots=True)
class Shipped:
    """The results that come with a benchmark's data."""

    answers: Mapping[System, Sequence[Answer]] = field(default_factory=dict)
    """What each model answered."""
    stated: Mapping[System, Stated] | None = None
    """The accuracies that the authors state; `None` without such a table."""


class BlindLayout(Protocol):
    """Writes a blind set in a benchmark's own layout, so that its reader takes it."""

    stem: str
    """What each clip's new id starts with."""

    def revealed(self, questions: Sequence[Question]) -> Iterator[str]:
        """Ids of the questions whose answer follows from which other questions are asked."""

    def disguised(self, question: Question, clip_id: str, alias: str, seed: str) -> Question:
        """The question under its public id, with nothing left that leads to its answer."""

    def media(self, clip: Clip) -> list[Path]:
        """Where a clip's video goes, and then its sound if that lies apart."""

    def transcript(self, clip: Clip) -> Path:
        """Where a clip's transcript goes."""

    def write_table(self, questions: Sequence[Question], frames: Mapping[str, int]) -> None:
        """Write the public table. `frames` gives each clip's length."""
