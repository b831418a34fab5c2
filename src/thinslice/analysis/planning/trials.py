"""Read what a pilot's rows hold besides ratings: whether each is right, and how long it took."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from thinslice.analysis.agreement.columns import (
    OTHER_IDS,
    PARTICIPANTS,
    ROLES,
    columns_called,
    header_of,
    roles_in,
    table_under,
)
from thinslice.analysis.agreement.models import is_export
from thinslice.analysis.agreement.records import RESPONSE, Choices, Item, is_among
from thinslice.analysis.agreement.screening import NO_RATING, is_declared_missing, number_in
from thinslice.analysis.agreement.table_items import item_columns, items_in
from thinslice.analysis.planning.records import CORRECT
from thinslice.annotation.coders import is_model
from thinslice.benchmarks.answers import number_or_truth
from thinslice.core.errors import InputError, abridged
from thinslice.core.names import caseless
from thinslice.core.tables import Row, RowFaults, Table

TRIAL_COLUMNS = {
    CORRECT: [CORRECT, "is correct"],
    "key": [],
    RESPONSE: [RESPONSE, *ROLES["value"]],
    "rt_ms": ["rt ms", "response time ms", "reaction time ms"],
}
"""The columns that `agreement` has no use for, and what they may be called."""
MARKING = {CORRECT, "key"}
"""The columns of which either says whether an answer is right."""
SHORTEST_TRIAL_SECONDS = 0.3


class Mark(NamedTuple):
    """Whether one person's answer about one clip was right."""

    modality: str
    """What they were shown; empty if the table does not say."""
    rater: str
    """Who they are."""
    item: Item | None
    """The clip; `None` if the table does not say."""
    variable: str
    """Which of a codebook's questions it answers; empty in any other set."""
    is_right: bool
    """Whether it matches the key."""


@dataclass(slots=True)
class Trials:
    """What the pilot's tables say of people's trials."""

    marks: list[Mark] = field(default_factory=list)
    """The answers that have a key."""
    seconds: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """Each rater's response times."""
    modalities: set[str] = field(default_factory=set)
    """What the raters were shown."""
    key_columns: list[str] = field(default_factory=list)
    """The columns that the marks are from, which hold no ratings."""
    notes: list[str] = field(default_factory=list)
    """What was left out."""

    @property
    def usual_seconds(self) -> float | None:
        """The mean time of a trial for the middle rater, whom another's long break cannot move."""
        return median(map(fmean, self.seconds.values())) if self.seconds else None


def read_trials(
    tables: Sequence[Path], choices: Choices, columns: Mapping[str, str], *, with_times: bool
) -> Trials:
    """Read those of the tables that have marks or times. `columns` names `TRIAL_COLUMNS`."""
    trials = Trials()
    headers = {path: header_of(path, choices) for path in tables}
    known = list(dict.fromkeys(column for header in headers.values() for column in header))
    for name in columns.values():
        if not is_among(name, known):
            found = abridged(known, 20) or "none"
            raise InputError(f"--column names {name!r}, and no table has it (found: {found}).")
    for path, header in headers.items():
        roles = _roles(header, choices, columns)
        if not with_times:
            roles.pop("rt_ms", None)
        if not is_export(header) and roles.keys() & {*MARKING, "rt_ms", "modality"}:
            _TrialReader(table_under(header, path), roles, choices).add_to(trials)
    if (seconds := trials.usual_seconds) and seconds < SHORTEST_TRIAL_SECONDS:
        trials.seconds.clear()
        trials.notes.append(
            f"The response times are left out, as {1000 * seconds:.0f} ms is too short for a "
            "trial. Write them in milliseconds, with no separator of thousands."
        )
    return trials


def lacks_clips(table: Path, choices: Choices, columns: Mapping[str, str]) -> bool:
    """Whether a table has marks, and nothing to say which clip each is about."""
    header = header_of(table, choices)
    roles = _roles(header, choices, columns)
    return bool(roles.keys() & MARKING) and not _names_clips(header, roles)


def _names_clips(header: Sequence[str], roles: Mapping[str, str]) -> bool:
    return bool(roles.keys() & {"item", "recording"} or columns_called(OTHER_IDS, header))


def _roles(header: Sequence[str], choices: Choices, chosen: Mapping[str, str]) -> dict[str, str]:
    """The column for each of `agreement`'s roles and of ours, where there is one."""
    roles = roles_in(header, choices)
    names = {"rater": PARTICIPANTS, "modality": ["modality"], **TRIAL_COLUMNS}
    for role, usual in names.items():
        if called := columns_called([chosen[role]] if role in chosen else usual, header):
            roles.setdefault(role, called[0])
    if "key" in roles and RESPONSE not in roles:
        raise InputError("--column key needs the answers too. Add --column response=NAME.")
    return roles


@dataclass(frozen=True, slots=True)
class _TrialReader:
    table: Table
    roles: Mapping[str, str]
    choices: Choices

    def add_to(self, trials: Trials) -> None:
        marks: dict[Hashable, Mark] = {}
        unmarked = 0
        with RowFaults(self.table.path) as faults:
            for row, item in zip(self.table.rows, self._items(), strict=True):
                with faults.at(row):
                    if (rater := self._person(row)) is None:
                        continue
                    modality = row.label(self.roles.get("modality", ""))
                    trials.modalities.add(modality)
                    if seconds := self._seconds(row):
                        trials.seconds[rater].append(seconds)
                    if (is_right := self._is_right(row)) is None:
                        unmarked += 1
                        continue
                    variable = self._cell(row, "variable")
                    mark = Mark(modality, rater, item, variable, is_right)
                    trial = modality, rater, item or row.number, variable
                    if marks.setdefault(trial, mark) != mark:
                        raise ValueError(f"{rater} is both right and wrong on {item}; keep one row")
        if marks and unmarked:
            trials.notes.append(
                f"{self.table.path}: rows that are neither right nor wrong are left out of the "
                f"accuracy: {unmarked:,}."
            )
        trials.marks += marks.values()
        trials.key_columns += [self.roles[role] for role in self.roles.keys() & MARKING]

    def _items(self) -> Sequence[Item | None]:
        """Each row's clip, as `agreement` finds it. Times alone need none."""
        if not (self.roles.keys() & MARKING and _names_clips(self.table.columns, self.roles)):
            return [None for _ in self.table.rows]
        free = [column for column in self.table.columns if column not in self.roles.values()]
        return items_in(self.table, item_columns(self.table, self.roles, free))

    def _cell(self, row: Row, role: str) -> str:
        return row[self.roles[role]] if role in self.roles else ""

    def _person(self, row: Row) -> str | None:
        """The row's rater; `None` for a model, or for one whom `--rater` leaves out."""
        name = self._cell(row, "rater") if "rater" in self.roles else self.table.path.stem
        if not name:
            raise ValueError(f"{self.roles['rater']} is blank; fill it in, or delete the row")
        if is_model(name) or is_among(name, [*self.choices.models, "model"]):
            return None
        is_wanted = not self.choices.raters or is_among(name, self.choices.raters)
        return caseless(name) if is_wanted else None

    def _given(self, row: Row, role: str) -> str:
        """The cell, or nothing where it stands for a missing value."""
        text = self._cell(row, role)
        is_missing = text.casefold() in NO_RATING or is_declared_missing(text, self.choices.missing)
        return "" if is_missing else text

    def _seconds(self, row: Row) -> float | None:
        if not (text := self._given(row, "rt_ms")) or text == "None":
            return None
        milliseconds = number_in(text)
        if milliseconds is None or milliseconds < 0:
            raise ValueError(
                f"{self.roles['rt_ms']} is {text!r}; write milliseconds, or give --seconds"
            )
        return milliseconds / 1000

    def _is_right(self, row: Row) -> bool | None:
        if "key" in self.roles:
            key, response = self._given(row, "key"), self._given(row, RESPONSE)
            return _answer(key) == _answer(response) if key and response else None
        if not (text := self._given(row, CORRECT)) or text == "None":
            return None
        column = self.roles[CORRECT]
        if (mark := number_or_truth(row, column)) not in (0, 1):
            raise ValueError(
                f"{column} is {text!r}; write 1 or 0, or if this is the right answer give "
                f"--column key={column}"
            )
        return mark == 1


def _answer(text: str) -> str | float:
    """The same for `1` and `1.0`, and for `Old` and `old`."""
    number = number_in(text)
    return caseless(text) if number is None else number
