"""Choose clips so that every cell is full and nobody appears twice, as an integer program."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from scipy.sparse.csgraph import connected_components

from thinslice.building.dyads.swapping import find_by_swapping
from thinslice.core.errors import InputError

TIME_LIMIT_SECONDS = 300
# Saying which cells are short needs a good answer, not a proven best one.
EXPLAINING_SECONDS = 3
FIRST_SAMPLE = 4
LARGE = 200
SOLVED, INFEASIBLE = 0, 2

Numbers = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Problem:
    """Rows of (number, cell, position, person, person), in the seeded order of preference."""

    clips: Numbers
    cells: Sequence[int]

    def parts(self) -> Iterator["Problem"]:
        """Cells that share no participant, as those of different sites, are solved apart."""
        count, cell = max(self.cells) + 1, np.repeat(self.clips[:, 1], 2)
        people = count + self.clips[:, 3:].ravel()
        size = int(people.max(initial=count)) + 1
        links = sparse.coo_array((np.ones(len(cell)), (cell, people)), shape=(size, size))
        part_of = connected_components(links, directed=False)[1]
        for part in np.unique(part_of[list(self.cells)]):
            cells = [each for each in self.cells if part_of[each] == part]
            yield Problem(self.clips[part_of[self.clips[:, 1]] == part], cells)

    def solve(self, per_cell: int, keep: Collection[int] = ()) -> list[int] | None:
        """The chosen clips' numbers, or `None` where it is proven that there is no selection."""
        if per_cell == 0:
            return []
        if per_cell > self._counted_bound():
            return None
        ranks, size = self._ranks(), FIRST_SAMPLE * per_cell
        is_kept = np.isin(self.clips[:, 0], list(keep))
        if is_kept.any() and (found := self._among(is_kept | (ranks < size), per_cell, is_kept)):
            return found
        if per_cell * len(self.cells) > LARGE and (
            found := find_by_swapping(self.clips.tolist(), self._places(per_cell))
        ):
            return found
        # A selection among a few is one among all, and far quicker to find.
        for exact_split in (True, False) if per_cell % 2 else (True,):
            if found := self._among(ranks < size, per_cell, None, exact_split):
                return found
        if per_cell > self.relaxed_bound(even=per_cell % 2 == 0):
            return None
        while size <= ranks.max():
            size *= 3
            if found := self._among(ranks < size, per_cell, None, False):
                return found
        return None

    def largest(self, below: int, *, even: bool) -> int:
        """The largest size under `below` that works."""
        step = 2 if even else 1
        high = min(below - 1, self._counted_bound()) // step
        if high == 0 or self.solve(high * step) is not None:
            return high * step
        low, high = 0, min(high - 1, self.relaxed_bound(even=even) // step)
        trial = high  # The relaxation is usually tight.
        while low < high:
            low, high = (low, trial - 1) if self.solve(trial * step) is None else (trial, high)
            trial = (low + high + 1) // 2
        return low * step

    def best_fill(self, per_cell: int) -> Counter[tuple[int, int]]:
        """Clips by cell and position, when as many places as possible are filled."""
        if not len(self.clips):
            return Counter()
        clips = self.clips[self._ranks() < 3 * FIRST_SAMPLE * per_cell]
        people, strata, cells = self._matrices(clips)
        limits = [(people, 0, 1), (strata, 0, (per_cell + 1) // 2), (cells, 0, per_cell)]
        options = {"time_limit": EXPLAINING_SECONDS}
        ones = np.ones(len(clips))
        result = optimize.milp(
            -ones, constraints=limits, integrality=ones, bounds=(0, 1), options=options
        )
        chosen = clips[result.x > 0.5] if result.x is not None else clips[:0]
        return Counter(map(tuple, chosen[:, 1:3].tolist()))

    def relaxed_bound(self, *, even: bool) -> int:
        """No larger size works even if clips could be taken in part."""
        people, strata, cells = self._matrices(self.clips)
        # The last variable is the size. A position holds at least half of it, less a half if odd.
        blocks = [[people, None], [-strata, np.full((strata.shape[0], 1), 0.5)]]
        blocks.append([-cells, np.ones((cells.shape[0], 1))])
        limits = np.repeat(
            [1, 0 if even else 0.5, 0], [part.shape[0] for part in (people, strata, cells)]
        )
        costs = np.append(np.zeros(len(self.clips)), -1)
        result = optimize.linprog(costs, sparse.block_array(blocks), limits, method="highs-ipm")
        return int(-result.fun + 1e-6)

    def _places(self, per_cell: int) -> dict[tuple[int, int], int]:
        """The odd one is early and late by turns."""
        return {
            (cell, position): (per_cell + (cell % 2 == position)) // 2
            for cell in self.cells
            for position in (0, 1)
        }

    def _counted_bound(self) -> int:
        counts = Counter(map(tuple, self.clips[:, 1:3].tolist()))
        pairs = [(counts[cell, 0], counts[cell, 1]) for cell in self.cells]
        by_clips = min(min(early + late, 2 * min(early, late) + 1) for early, late in pairs)
        return min(by_clips, len(np.unique(self.clips[:, 3:])) // (2 * len(self.cells)))

    def _ranks(self) -> Numbers:
        """Each clip's place within its cell and position, with those of unused people first."""
        uses, layers = Counter[tuple[int, int, int]](), []
        for _, cell, position, *pair in self.clips.tolist():
            keys = [(cell, position, person) for person in pair]
            layers.append(min(uses[key] for key in keys) + 0.5 * any(uses[key] for key in keys))
            uses.update(keys)
        ranks, taken = np.empty(len(layers), np.int64), defaultdict[int, int](int)
        strata = (2 * self.clips[:, 1] + self.clips[:, 2]).tolist()
        for index in np.argsort(layers, kind="stable").tolist():
            ranks[index] = taken[strata[index]]
            taken[strata[index]] += 1
        return ranks

    def _matrices(self, clips: Numbers) -> tuple[sparse.csr_array, ...]:
        def membership(rows: Numbers, count: int, each: int = 1) -> sparse.csr_array:
            columns = np.repeat(np.arange(len(clips)), each)
            return sparse.csr_array(
                (np.ones(len(rows)), (rows, columns)), shape=(count, len(clips))
            )

        names, people = np.unique(clips[:, 3:].ravel(), return_inverse=True)
        cell = np.searchsorted(self.cells, clips[:, 1])
        return (
            membership(people, len(names), 2),
            membership(2 * cell + clips[:, 2], 2 * len(self.cells)),
            membership(cell, len(self.cells)),
        )

    def _among(
        self,
        mask: NDArray[np.bool_],
        per_cell: int,
        fixed: NDArray[np.bool_] | None,
        exact_split: bool = False,
    ) -> list[int] | None:
        clips = self.clips[mask]
        people, strata, cells = self._matrices(clips)
        low = list(self._places(per_cell).values()) if exact_split else per_cell // 2
        result = optimize.milp(
            np.zeros(len(clips)),
            constraints=[(people, 0, 1), (strata, low, np.inf), (cells, per_cell, per_cell)],
            integrality=np.ones(len(clips)),
            bounds=(0 if fixed is None else fixed[mask].astype(float), 1),
            options={"time_limit": TIME_LIMIT_SECONDS},
        )
        if result.status not in (SOLVED, INFEASIBLE):
            raise InputError(
                f"In {TIME_LIMIT_SECONDS} s, the solver neither found a selection of {per_cell} a "
                "cell nor showed that there is none. Lower --per-cell."
            )
        return None if result.status == INFEASIBLE else clips[result.x > 0.5, 0].tolist()
