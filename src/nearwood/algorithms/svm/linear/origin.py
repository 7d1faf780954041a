"""Columns that lie far from zero, such as dates or latitudes, are measured from their middle.

The penalty covers the intercept, so it could never grow large enough to make up for such a column,
and the model would be useless. Other columns are left as they are.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.svm.linear.rows import Vector

_NEAREST = 10  # To zero, of a column that is far from it.
_RANGES_AWAY = 16
_SAMPLE = 64


def far_middles(table: NDArray[np.floating]) -> Vector:
    """The middle of each column that is over 16 of its ranges from zero, and 0 for the others."""
    if not np.count_nonzero(np.abs(table[0]) > _NEAREST):
        return np.zeros(table.shape[1])
    found, suspects = _middles(table[:: 1 + len(table) // _SAMPLE])
    if suspects.any():
        found[suspects] = _middles(table[:, suspects])[0]
    return found


def _middles(cells: NDArray[np.floating]) -> tuple[Vector, NDArray[np.bool_]]:
    low, high = cells.min(axis=0).astype(np.float64), cells.max(axis=0).astype(np.float64)
    nearest = np.maximum(low, -high)
    far = nearest > np.maximum(_NEAREST, _RANGES_AWAY * (high - low))
    return np.where(far & (high > low), low / 2 + high / 2, 0.0), far


def recentre(X: Matrix) -> tuple[Matrix, Vector]:
    """X with its far columns moved, and what was taken from each column. Rows have no repeats."""
    if not isinstance(X, SparseRows):
        middles = far_middles(X)
        return (X - middles if middles.any() else X), middles
    middles, first = np.zeros(X.n_columns), slice(0, X.starts[1])
    if not np.any(np.abs(X.values[first]) > _NEAREST):
        return X, middles
    # A far column has no zeros, so it is stored in every row.
    full = np.bincount(X.columns, minlength=X.n_columns) == len(X)
    entries = np.flatnonzero(full[X.columns])
    entries = entries[np.argsort(X.columns[entries], kind="stable")]
    middles[full] = far_middles(X.values[entries].reshape(-1, len(X)).T)
    return replace(X, values=X.values - middles[X.columns]), middles
