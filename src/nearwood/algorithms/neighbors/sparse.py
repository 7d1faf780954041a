"""Searches on sparse rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.neighbors.metrics import Metric
from nearwood.algorithms.neighbors.scan import Scan


def to_sparse(X: Matrix) -> SparseRows:
    """X as sparse rows."""
    if isinstance(X, SparseRows):
        return X
    rows, columns = np.nonzero(X)
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    values = X[rows, columns].astype(np.float64)
    return SparseRows(values, columns.astype(np.int32), starts, X.shape[1])


class SparseSearch(Scan):
    def __init__(self, X: SparseRows, metric: Metric) -> None:
        if metric.name != "cosine":
            raise ValueError("Sparse rows take only the cosine metric.")
        self.n_rows, self._X = len(X), self._unit(X).T.tocsr()

    def _unit(self, X: SparseRows) -> Any:
        rows = X.row_numbers()
        lengths = np.sqrt(np.bincount(rows, X.values**2, len(X)))
        values = X.values / np.where(lengths > 0, lengths, 1)[rows]
        return SparseRows(values, X.columns, X.starts, X.n_columns).to_scipy()

    def tabulate(self, Q: Any, start: int, stop: int, threads: int) -> NDArray[np.float64]:
        return np.maximum(1 - (self._unit(Q[start:stop]) @ self._X).toarray(), 0)
