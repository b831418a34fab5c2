"""A balanced sample of the candidates, in which nobody appears twice."""

import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thinslice.building.dyads.candidates import (
    STATED,
    Candidate,
    all_columns,
    cell_name,
    clip_key,
    numbered,
    read_candidates,
)
from thinslice.building.dyads.records import FILE_ID, SIDES, PersonKey, person_key, seamless_key
from thinslice.building.dyads.solver import Problem
from thinslice.building.dyads.turns import POSITIONS
from thinslice.building.spellings import Spellings
from thinslice.core.console import log
from thinslice.core.errors import InputError, bulleted
from thinslice.core.files import located
from thinslice.core.tables import Row, RowFaults
from thinslice.core.tables.writing import write_csv

MAX_CELLS = 1000
LEVEL_WORDS = {"strangers": "stranger", "same_gender": "same", "mixed_gender": "mixed"}
OPPOSITE_LEVELS = ({"familiar", "stranger"}, {"mixed", "same"})

Levels = tuple[str, ...]
"""A cell of the design, as its level in each of `Design.crossed`."""


class NoSelectionError(InputError):
    """The candidates cannot fill the design. More of them might."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Design:
    """The cells that a selection fills: one for each combination of the label and the factors."""

    per_cell: int
    """How many dyads each cell gets, half of them early and half late."""
    seed: int = 0
    """Decides which of the possible selections is made."""
    label: str = "relationship"
    """The column that models and raters are to tell from a clip."""
    factors: Sequence[str] = ("vendor_id", "gender_config")
    """The columns that are crossed with the label, so that they cannot give it away."""
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The only values allowed, by column."""

    def __post_init__(self) -> None:
        if self.per_cell < 1:
            raise InputError(f"--per-cell is {self.per_cell}; it must be 1 or more.")

    @property
    def crossed(self) -> list[str]:
        """The columns that make a cell, in the order of its name: site, label, the rest."""
        site = ["vendor_id"] if "vendor_id" in self.factors else []
        return list(dict.fromkeys([*site, self.label, *self.factors]))


@dataclass(frozen=True, slots=True)
class Selection:
    """The clips that were chosen. It can stand for the path of its table."""

    table: Path
    """Where the rows were written."""
    rows: Sequence[Candidate]
    """The chosen candidates, under their new ids."""

    @property
    def cells(self) -> dict[str, int]:
        """How many dyads each cell has, by its name."""
        return dict(sorted(Counter(row["cell"] for row in self.rows).items()))

    def __fspath__(self) -> str:
        return str(self.table)


class _Usable(NamedTuple):
    """A candidate that the design allows."""

    row: Row
    levels: Levels
    people: frozenset[PersonKey]


def select_dyads(
    candidates: str | PathLike[str],
    out: str | PathLike[str],
    design: Design,
    *,
    earlier: Collection[tuple[str, ...]] = (),
) -> Selection:
    """Fill the design's cells from a table of candidates, with nobody twice, and write the choice.

    The clips whose `clip_key` is in `earlier` are kept if they can be. Raises `InputError`, naming
    the short cells, if there is no selection.
    """
    path = located(Path(candidates))
    out = Path(out)
    if located(out).resolve() == path.resolve() or out.is_dir():
        raise InputError(f"--out {out} is the candidates' table, or a folder. Name a new file.")
    # Sorted first, so that the same table in another order gives the same selection.
    usable = sorted(_read_usable(path, design), key=_content)
    random.Random(design.seed).shuffle(usable)
    cells = _cells(usable, design)
    kept = set()
    if earlier:
        kept = {number for number, clip in enumerate(usable) if clip_key(clip.row.cells) in earlier}

    chosen = []
    unsolved = []
    for part in _problem(usable, cells, kept).parts():
        numbers = part.solve(design.per_cell, kept)
        if numbers is None:
            unsolved.append(part)
        else:
            chosen += [usable[number] for number in numbers]
    if unsolved:
        raise NoSelectionError(_shortage(path, unsolved, cells, design.per_cell))
    if design.per_cell % 2:
        log.warning(f"With {design.per_cell} a cell, early and late differ by one in each.")
    rows = numbered([_labelled(clip, design) for clip in chosen])
    write_csv(out, all_columns(rows), rows)
    return Selection(out, rows)


def _read_usable(path: Path, design: Design) -> list[_Usable]:
    """The candidates that `keep` allows, less those that lack a level or a second person."""
    crossed = design.crossed
    required = ["file_id_a", "file_id_b", "temporal_position", *crossed, *design.keep]
    allowed = {
        column: {_level(Row(0, {column: value}), column).casefold() for value in values}
        for column, values in design.keep.items()
    }
    seen: dict[str, set[str]] = {column: set() for column in allowed}
    participants = Spellings("participant")
    left_out = Counter[str]()
    usable = []
    with RowFaults(path) as faults:
        for row in read_candidates(path, required).rows:
            with faults.at(row):
                if row.label("temporal_position") not in POSITIONS:
                    raise ValueError(
                        f"temporal_position is {row['temporal_position']!r}; use early or late"
                    )
                levels = tuple(_level(row, column) for column in crossed)
                people = frozenset(_person(row, side, participants) for side in SIDES)
                restricted = {column: _level(row, column).casefold() for column in allowed}
                for column, value in restricted.items():
                    seen[column].add(value)
                if any(value not in allowed[column] for column, value in restricted.items()):
                    continue
                if not all(levels):
                    left_out[f"with no {crossed[levels.index('')]}"] += 1
                elif len(people) < 2:
                    left_out["whose two ids may be one person"] += 1
                else:
                    usable.append(_Usable(row, levels, people))
    for column, values in allowed.items():
        if unknown := values - seen[column]:
            raise NoSelectionError(f"{path} has no {column} {min(unknown)!r}. Check --keep.")
    for why, count in left_out.items():
        log.warning(f"{count:,} candidates {why} are left out.")
    if not usable:
        raise NoSelectionError(f"{path} has no usable candidate. See what the scan rejected.")
    return usable


def _level(row: Row, column: str) -> str:
    """A factor's value in one spelling. A lab's own sites stay as they are written."""
    if column == "vendor_id":
        site = row.nullable(column)
        return site.upper() if FILE_ID.match(row["file_id_a"]) else site
    label = row.label(column)
    return LEVEL_WORDS.get(label, label)


def _person(row: Row, side: str, participants: Spellings) -> PersonKey:
    file_id = row[f"file_id_{side}"]
    if parts := FILE_ID.fullmatch(file_id):
        return seamless_key(parts["site"], parts["participant"])
    name = row.nullable(f"participant_{side}") or file_id.rpartition("_P")[2]
    if not name:
        raise ValueError(f"file_id_{side} is blank; fill it in")
    person = person_key(row["vendor_id"], name)
    participants.check(name, within=person.site)
    return person


def _content(clip: _Usable) -> tuple[tuple[str, ...], Levels, str]:
    """A sort key that does not depend on the row's place in its table."""
    return clip_key(clip.row.cells), clip.levels, clip.row["clip_start"]


def _cells(usable: Sequence[_Usable], design: Design) -> list[Levels]:
    """Every combination of the levels that occur, so that an empty cell is noticed."""
    levels_by_column = []
    for place, column in enumerate(design.crossed):
        levels = {clip.levels[place] for clip in usable}
        for opposites in OPPOSITE_LEVELS:  # Friends alone are no design, unless asked for.
            if levels < opposites and column not in design.keep:
                levels = opposites
        levels_by_column.append(sorted(levels))
    count = math.prod(map(len, levels_by_column))
    if count > MAX_CELLS:
        raise InputError(
            f"These factors make {count:,} cells; the limit is {MAX_CELLS:,}. Drop one."
        )
    return list(itertools.product(*levels_by_column))


def _problem(usable: Sequence[_Usable], cells: Sequence[Levels], kept: Collection[int]) -> Problem:
    """The candidates as the solver's numbers. A pair's clips for one place count as one."""
    cell_numbers = {levels: number for number, levels in enumerate(cells)}
    person_numbers: dict[PersonKey, int] = {}
    clip_numbers: dict[tuple[int, ...], int] = {}
    for number, clip in enumerate(usable):
        for person in sorted(clip.people):  # A set's order differs from one process to the next.
            person_numbers.setdefault(person, len(person_numbers))
        people = sorted(person_numbers[person] for person in clip.people)
        position = POSITIONS.index(clip.row.label("temporal_position"))
        key = (cell_numbers[clip.levels], position, *people)
        if key not in clip_numbers or number in kept:
            clip_numbers[key] = number
    clips = np.array([(number, *key) for key, number in clip_numbers.items()])
    return Problem(clips, range(len(cells)))


def _labelled(clip: _Usable, design: Design) -> Candidate:
    """A chosen row, with its levels in one spelling and its label under `relationship`."""
    levels = dict(zip(design.crossed, clip.levels, strict=True))
    row = {**clip.row.cells, **levels}
    if not design.label.startswith("relationship"):
        row[STATED] = clip.row["relationship"]
    row["relationship"] = levels[design.label]
    row["cell"] = cell_name(clip.levels)
    row["temporal_position"] = clip.row.label("temporal_position")
    return row


def _shortage(
    path: Path, unsolved: Sequence[Problem], cells: Sequence[Levels], per_cell: int
) -> str:
    """The message that names the short cells, and the largest size that works."""
    lines = []
    largest_even = per_cell
    for part in unsolved:
        filled = part.best_fill(per_cell)
        for cell in part.cells:
            early, late = filled[cell, 0], filled[cell, 1]
            if early + late < per_cell:
                lines.append(
                    f"{cell_name(cells[cell])}: {early} early and {late} late can be filled, "
                    f"from {part.dyads_in(cell):,} dyads"
                )
        largest_even = part.largest(min(largest_even + 1, per_cell), even=True)
    largest = str(largest_even)
    odd = largest_even + 1
    if odd < per_cell and all(part.solve(odd) is not None for part in unsolved):
        largest += f" ({odd} if early and late may differ by one)"
    heading = f"{path} allows no selection of {per_cell} a cell with nobody twice. These are short:"
    return (
        f"{bulleted(heading, lines)}\nThe largest --per-cell that works is {largest}. "
        "Or leave a site or a level out, with --keep COLUMN=VALUES."
    )
