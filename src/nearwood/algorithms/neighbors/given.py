"""Searches on distances that someone else supplies: SciPy, a function, a table or a graph."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, kernel_ready
from nearwood.algorithms.neighbors.metrics import BOOLEAN, Metric
from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.algorithms.neighbors.scan import Scan
from nearwood.errors import InputError


class SciPyScan(Scan):
    """Options that no kernel takes: weights on most metrics, and an ill-conditioned matrix."""

    def __init__(self, X: Any, metric: Metric) -> None:
        self.n_rows, self._options = len(X), metric.options
        self._X = self._convert(X)

    def _convert(self, X: Any) -> NDArray[Any]:
        return X != 0 if self._options["metric"] in BOOLEAN else np.asarray(X, np.float64)

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        from scipy.spatial.distance import cdist

        return cdist(self._convert(Q[start:stop]), self._X, **self._options)


class FunctionScan(Scan):
    """A Python function of two rows, or of two tables. It is called from one thread only."""

    def __init__(self, X: Matrix, metric: Metric) -> None:
        self.n_rows, self._metric = len(X), metric
        self._X = self._arguments(X)

    def _arguments(self, X: Matrix) -> Any:
        table = X.to_scipy() if isinstance(X, SparseRows) else X.astype(np.float64)
        if self._metric.name == "pairwise":
            return table
        return [table[i : i + 1] for i in range(len(X))] if isinstance(X, SparseRows) else [*table]

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        function, options = self._metric.function, self._metric.options
        queries = self._arguments(Q[start:stop])
        if self._metric.name == "pairwise":
            table = function(queries, self._X, **options)
        else:
            table = [[function(query, row, **options) for row in self._X] for query in queries]
        table = np.asarray(table)
        has_none = table.dtype == object and None in table  # As a float, it would pass for NaN.
        if has_none or table.size != (stop - start) * self.n_rows:
            raise InputError("The metric must return one number for each pair of rows.")
        return kernel_ready(table, np.float64).reshape(stop - start, self.n_rows)

    def _each_table(self, use: Any, Q: Any, threads: int) -> list[Any]:
        return super()._each_table(use, Q, 1)


class Precomputed(Scan):
    """Each query is a row of distances. In a sparse row, what is not stored is out of reach.

    A sparse row's columns may be in any order, but none may come twice.
    """

    def __init__(self, n_rows: int, columns: NDArray[np.int64] | None) -> None:
        """`columns` picks the training rows that count, if not all do."""
        self.n_rows, self._columns = n_rows if columns is None else len(columns), columns

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        table = Q[start:stop] if self._columns is None else Q[start:stop, self._columns]
        return kernel_ready(table, np.float64)

    def nearest(self, Q: Any, k: int, threads: int) -> Neighbors:
        if not isinstance(Q, SparseRows):
            return super().nearest(Q, k, threads)
        is_ranked = _is_ranked(Q)
        stored = self._stored(Q) if is_ranked else self._stored(Q.ordered()).nearest_first(threads)
        if (fewest := stored.sizes.min()) < k:
            raise InputError(
                f"{k} neighbors per samples are required, but some samples have only {fewest} in "
                "the graph. Ask for fewer, or store more."
            )
        return stored.first(k)

    def within(self, Q: Any, radii: NDArray[np.float64], threads: int) -> Neighborhoods:
        if not isinstance(Q, SparseRows):
            return super().within(Q, radii, threads)
        near = np.flatnonzero(Q.values <= radii.repeat(np.diff(Q.starts)))
        Q = SparseRows(Q.values[near], Q.columns[near], near.searchsorted(Q.starts), Q.n_columns)
        return self._stored(Q.ordered())

    def _stored(self, Q: SparseRows) -> Neighborhoods:
        stored = Neighborhoods(Q.values, Q.columns.astype(np.int64), Q.starts)
        if self._columns is None:
            return stored
        stored = stored.only(np.isin(stored.rows, self._columns))
        return stored._replace(rows=np.searchsorted(self._columns, stored.rows))


def _is_ranked(graph: SparseRows) -> bool:
    """Whether each row lists the nearest first and, in a tie, the earlier."""
    values, columns, follows = graph.values, graph.columns, np.ones(len(graph.values) + 1, bool)
    is_tie_in_order = (values[1:] == values[:-1]) & (columns[1:] > columns[:-1])
    follows[1:-1] = (values[1:] > values[:-1]) | is_tie_in_order
    follows[graph.starts] = True
    return bool(follows.all())


def require_distances(X: Matrix) -> None:
    """Refuse a table of distances with a negative one."""
    values = X.values if isinstance(X, SparseRows) else X
    if values.size and values.min() < 0:
        raise InputError(
            "Negative values in data passed to precomputed distance matrix. If they are "
            "similarities, turn them into distances first."
        )
