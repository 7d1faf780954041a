"""Search with no index: tabulate the distance to every row, a few queries at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import (
    Distances,
    Neighbors,
    empty_neighbors,
    rank_table,
)
from nearwood.runtime.threads import blocks, each

_TABLE_CELLS = 1 << 17
_MOST_TABLE_CELLS = 1 << 22


class Scan(ABC):
    """Brute force on a subclass's `tabulate`."""

    n_rows: int
    #: Queries that share a pass over the rows, even if their table then outgrows the cache.
    least_queries = 1

    @abstractmethod
    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        """The distance from each query in a range to each row."""

    def nearest(self, Q: Any, k: int, threads: int) -> Neighbors:
        """The k nearest rows of each query."""
        found = empty_neighbors(len(Q), k)

        def rank(table: Distances, start: int, stop: int) -> None:
            if k > 32 and k * k > 3 * self.n_rows:  # A sorted list of k costs about k * k to keep.
                table = np.fmin(table, np.inf)  # NaN comes last.
                near = Neighborhoods.in_table(table, np.partition(table, k - 1)[:, k - 1])
                found.distances[start:stop], found.rows[start:stop] = near.nearest_first(1).first(k)
            else:
                rank_table(table, start, *found)

        self._each_table(rank, Q, threads)
        return found

    def within(self, Q: Any, radii: NDArray[np.float64], threads: int) -> Neighborhoods:
        """The rows that are no farther from each query than its radius, in the table's order."""

        def pick(table: Distances, start: int, stop: int) -> Neighborhoods:
            return Neighborhoods.in_table(table, radii[start:stop])

        return Neighborhoods.chain(self._each_table(pick, Q, threads))

    def _each_table(self, use: Any, Q: Any, threads: int) -> list[Any]:
        least = min(self.least_queries, _MOST_TABLE_CELLS // self.n_rows)
        ranges = blocks(len(Q), max(1, least, _TABLE_CELLS // self.n_rows))
        inner = 1 if len(ranges) >= threads else threads

        def work(part: tuple[int, int]) -> Any:
            return use(self.tabulate(Q, *part, inner), *part)

        return each(work, ranges, threads)
