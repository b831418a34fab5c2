"""A run is a folder: its specification plus append-only answers."""

from thinslice.store.reading import StoredQuestion, StoredRun, open_run
from thinslice.store.spec import RunSpec
from thinslice.store.writing import RunWriter

__all__ = ["RunSpec", "RunWriter", "StoredQuestion", "StoredRun", "open_run"]
