"""One face for every search: checks the queries, and hands them to what suits the metric."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, as_dense, require_finite
from nearwood.algorithms.neighbors.dense import DenseSearch
from nearwood.algorithms.neighbors.given import (
    FunctionScan,
    Precomputed,
    SciPyScan,
    require_distances,
)
from nearwood.algorithms.neighbors.metrics import TAKE_MISSING, Metric
from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.algorithms.neighbors.scan import Scan
from nearwood.algorithms.neighbors.sparse import SparseSearch, to_sparse
from nearwood.errors import InputError
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import Memory, bits, load, load_first, prefetch
from nearwood.runtime.threads import blocks, run_in_blocks

_DENSE_CELLS = 1 << 23  # Sparse queries of a dense table are filled in so many cells at a time.
_CHECKED_CELLS = 1 << 19
_LANES = 16


def check_rows(X: Matrix, metric: Metric, threads: int) -> bool:
    """Refuse values that the metric cannot take, and say whether any is missing."""
    values = X.values if isinstance(X, SparseRows) else as_dense(X).reshape(-1)
    is_finite = run_in_blocks(
        _are_finite,
        values,
        n_rows=len(values),
        block_rows=_CHECKED_CELLS,
        threads=threads if len(values) > 2 * _CHECKED_CELLS else 1,
    )
    if not all(is_finite):
        allowed = metric.name in TAKE_MISSING and not isinstance(X, SparseRows)
        require_finite(X, allow_missing=allowed, threads=threads)
    if metric.name == "precomputed":
        require_distances(X)
    return not all(is_finite)


@kernel
def _are_finite(values: Memory, start: int, stop: int) -> bool:
    """x - x is NaN unless x is finite. With nothing to write, this runs at the speed of memory."""
    whole = stop - (stop - start) % _LANES
    last = load_first(values, whole, stop - whole, _LANES)
    faults = bits(last - last != 0)
    for i in range(start, whole, _LANES):
        prefetch(values, i + 64 * _LANES)
        some = load(values, i, _LANES)
        faults |= bits(some - some != 0)
    return not faults


class Search:
    """Searches X, or only the given `rows` of it."""

    def __init__(
        self,
        X: Matrix,
        has_missing: bool,
        metric: Metric,
        rows: NDArray[np.int64] | None,
        frugal: bool,
    ) -> None:
        self._metric, self._rows = metric, rows
        if metric.name == "haversine" and X.shape[1] != 2:
            raise InputError(
                "Haversine distance only valid in 2 dimensions: latitude, then longitude, in "
                f"radians. X has {X.shape[1]} columns."
            )
        self._scan: Scan
        self._is_sparse: bool | None = None  # The form that queries must take, if it matters.
        if metric.name == "precomputed":
            self._scan = Precomputed(len(X), rows)
        else:
            self._scan = self._choose(X if rows is None else X[rows], has_missing, frugal)

    def _choose(self, X: Matrix, has_missing: bool, frugal: bool) -> Scan:
        self._is_sparse = isinstance(X, SparseRows)
        if self._metric.function is not None:
            return FunctionScan(X, self._metric)
        if isinstance(X, SparseRows):
            if 6 * len(X.values) < len(X) * X.shape[1] and X.shape[1] > 16:
                return SparseSearch(X, self._metric)
            X, self._is_sparse = X.to_dense(), False
        if self._metric.formula == "scipy":
            return SciPyScan(X, self._metric)
        return DenseSearch(as_dense(X), has_missing, self._metric, frugal)

    def nearest(self, Q: Matrix, k: int, threads: int) -> Neighbors:
        """The k nearest rows of each query."""
        parts = [scan.nearest(part, k, threads) for scan, part, _ in self._parts(Q, threads)]
        if len(parts) > 1:
            parts = [Neighbors(*map(np.concatenate, zip(*parts, strict=True)))]
        return self._renumber(parts[0])

    def within(self, Q: Matrix, radii: NDArray[np.float64], threads: int) -> Neighborhoods:
        """The rows within each query's radius."""
        parts = [s.within(part, radii[span], threads) for s, part, span in self._parts(Q, threads)]
        return self._renumber(Neighborhoods.chain(parts))

    def _parts(self, Q: Matrix, threads: int) -> Any:
        """The scan, the queries in its form, and where they stand in Q."""
        if len(Q) == 0:
            raise InputError("X has 0 rows. Pass at least one.")
        scan, Q = self._scan, Q if isinstance(Q, SparseRows) else as_dense(Q)
        if check_rows(Q, self._metric, threads):
            if isinstance(scan, DenseSearch):
                scan = scan.with_gaps
            else:
                require_finite(Q)
        if self._is_sparse is False and isinstance(Q, SparseRows):
            for start, stop in blocks(len(Q), max(1, _DENSE_CELLS // Q.shape[1])):
                yield scan, Q[start:stop].to_dense(), slice(start, stop)
        else:
            yield scan, to_sparse(Q) if self._is_sparse else Q, slice(None)

    def _renumber(self, found: Any) -> Any:
        return found if self._rows is None else found._replace(rows=self._rows[found.rows])
