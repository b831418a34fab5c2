"""Gather what is wrong with a table's rows, to refuse them all at once."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from thinslice.core.errors import InputError, bulleted
from thinslice.tables.reader import Row


class RowFaults:
    def __init__(self, path: Path) -> None:
        self._path, self._faults = path, list[str]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: object, *_: object) -> None:
        if self._faults and error is None:
            raise InputError(bulleted(f"{self._path} has rows to correct:", self._faults))

    @contextlib.contextmanager
    def at(self, place: Row | str) -> Iterator[None]:
        """A ValueError in here is this row's fault."""
        try:
            yield
        except ValueError as error:
            self._faults.append(
                f"{f'row {place.number}' if isinstance(place, Row) else place}: {error}"
            )
