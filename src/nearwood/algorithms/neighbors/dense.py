"""Chooses the index for dense rows, from their shape and from the work asked so far.

An index is built only once the queries would have paid for it, so a fit costs almost nothing and a
few queries on a large table are just measured against every row.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import skim
from nearwood.algorithms.neighbors.axes import crowding
from nearwood.algorithms.neighbors.boxtree import BoxTree
from nearwood.algorithms.neighbors.columns import ColumnSkim, ColumnSweep
from nearwood.algorithms.neighbors.indexed import Index, IndexedScan, PassOn
from nearwood.algorithms.neighbors.leaves import GUIDE
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.algorithms.neighbors.repeats import first_copies, has_many_repeats
from nearwood.algorithms.neighbors.screen import MAX_WIDTH, Screen, can_resolve
from nearwood.algorithms.neighbors.space import space_of
from nearwood.algorithms.neighbors.stream import Stream

# Work is counted as queries * rows * (columns + 24).
_LEAST_WORK_TO_USE = 3e5
_LEAST_WORK_TO_BUILD = 3e6
_LEAST_WORK_TO_GUIDE = 1e9
_LEAST_QUERIES_TO_BUILD = 8
_LEAST_QUERIES_TO_GUIDE = 512
_LEAST_VALUES_TO_STREAM = 1 << 21
_FEW_QUERIES = 256
_MOST_VALUES_TO_SKIM = 1 << 15
_MOST_FRUGAL_VALUES = 1 << 20
_MOST_FRUGAL_WORK = 1e11  # About half a second.
_STRUCTURES: dict[str, Any] = {"tree": BoxTree, "sweep": ColumnSweep, "skim": ColumnSkim}


class _Built(NamedTuple):
    kind: str
    largest_k: float  # Surplus copies of a row are left out; infinity if none was.
    structure: Index


class DenseSearch(IndexedScan):
    """A `frugal` search skims a small table, though it takes milliseconds more than it might."""

    def __init__(self, X: NDArray[Any], has_gaps: bool, metric: Metric, frugal: bool) -> None:
        self._rows, self._metric, self._space = X, metric, space_of(metric, X, has_gaps)
        super().__init__(X, self._space.measure, self._space.measure_weights, metric.p)
        self._frugal = frugal
        self._asked = [0, 0]  # Queries so far, for each attempt.
        self._built: dict[int, _Built] = {}

    @cached_property
    def with_gaps(self) -> "DenseSearch":
        """The search for queries that have missing cells."""
        is_ready = self._space.unshared is not None
        return self if is_ready else DenseSearch(self._rows, True, self._metric, self._frugal)

    @cached_property
    def _kinds(self) -> list[str]:
        """The index for each attempt."""
        space = self._space
        if space.step is not None and space.unshared is None and self._suits_a_tree():
            return ["tree"]
        has_screen = space.is_euclidean and len(space.weights) <= MAX_WIDTH
        return ["screen"] * has_screen + ["sweep"] * (space.step is not None)

    def _suits_a_tree(self) -> bool:
        """Whether a query would read few leaves. That depends on the data as well as its width."""
        width = len(self._space.weights)
        if width <= 8 or width > GUIDE or self.n_rows < 8192:
            return width <= 12
        with np.errstate(all="ignore"):
            sample = self._space.points(self._rows[:: self.n_rows // 128])
            sample = sample * np.sqrt(self._space.importance())
        return not crowding(sample) > (0.28 if width <= 12 else 0.18)

    @cached_property
    def _has_many_repeats(self) -> bool:
        return self.n_rows > 4096 and has_many_repeats(self._rows)

    def _for_kernels(self, X: Any) -> Any:
        return self._space.for_measure(X)

    def _key_of(self, radii: NDArray[np.float64]) -> NDArray[np.float64]:
        return self._space.key_of(radii)

    def _index(self, attempt: int, n_queries: int, k: int, threads: int) -> Index | None:
        work = self.n_rows * (self._rows.shape[1] + 24)
        scan_work = work * self._space.cost
        if n_queries * scan_work < _LEAST_WORK_TO_USE and not self._frugal:
            return None
        if self._suits_a_skim(n_queries, work):
            self._asked[0] += n_queries
            return None if attempt else self._kept(0, "skim", k, threads)
        if attempt >= len(self._kinds):
            return None
        if attempt and not self._is_passed_on():
            # Two indexes would take too much memory to keep, so this one serves a single call.
            is_worth_it = n_queries >= 4 * _LEAST_QUERIES_TO_BUILD
            return self._build("sweep", k or np.inf, threads).structure if is_worth_it else None
        asked = self._asked[attempt] = self._asked[attempt] + n_queries
        if asked < _LEAST_QUERIES_TO_BUILD or asked * scan_work < _LEAST_WORK_TO_BUILD:
            return None
        kind = self._kinds[attempt]
        if kind == "screen" and asked >= max(_LEAST_QUERIES_TO_GUIDE, _LEAST_WORK_TO_GUIDE / work):
            kind = "guided screen"
        is_large = self._rows.size >= _LEAST_VALUES_TO_STREAM
        if kind == "screen" and asked == n_queries and is_large and not self._has_many_repeats:
            return Stream(self._space, self._rows)  # This first call may well be the only one.
        return self._kept(attempt, kind, k, threads)

    def _suits_a_skim(self, n_queries: int, work: int) -> bool:
        """Whether so few rows or queries would not repay a better index."""
        (n_rows, width), asked = self._rows.shape, self._asked[0] + n_queries
        if self._space.step is None or n_rows > skim.MAX_ROWS:
            return False
        if self._frugal and asked * work <= _MOST_FRUGAL_WORK:
            return n_rows * width <= _MOST_FRUGAL_VALUES
        if asked <= _FEW_QUERIES:
            return n_rows <= 4000 * width and n_rows * width <= 4 * _MOST_VALUES_TO_SKIM
        return n_rows <= 400 * width and n_rows * width <= _MOST_VALUES_TO_SKIM

    def _kept(self, attempt: int, kind: str, k: int, threads: int) -> Index:
        """The stored index of an attempt, built anew if it is of another kind or for a lower k."""
        built, needed = self._built.get(attempt), k or np.inf
        if built is None or built.kind != kind or built.largest_k < needed:
            built = None  # The old index goes before the new one comes.
            self._built.pop(attempt, None)
            built = self._built[attempt] = self._build(kind, needed, threads)
        return built.structure

    def _is_passed_on(self) -> bool:
        """Whether the first index serves no query at all."""
        first = self._built.get(0)
        return first is not None and isinstance(first.structure, PassOn)

    def _build(self, kind: str, k: float, threads: int) -> _Built:
        rows, largest_k = None, np.inf
        if k < np.inf and self._has_many_repeats:
            rows, largest_k = first_copies(self._rows, int(k)), k
        arguments = self._space, self._space.points(self._rows), rows, threads
        if kind == "guided screen" and not can_resolve(*arguments[:2]):
            return _Built(kind, np.inf, PassOn())
        if kind.endswith("screen"):
            return _Built(kind, largest_k, Screen(*arguments, is_guided=kind != "screen"))
        return _Built(kind, largest_k, _STRUCTURES[kind](*arguments))
