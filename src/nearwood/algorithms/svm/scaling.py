"""The passes over a raw table: its variance, and its rows centred, scaled and rounded."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense, Matrix, SparseRows, require_finite
from nearwood.algorithms.svm.panels import WORD, Points
from nearwood.algorithms.svm.problems import Floats
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import convert, fma, lane_sum, load_first, splat, store_first
from nearwood.runtime.threads import run_in_blocks

#: From this many features on, products are quicker than squared differences.
WIDE = 24
_SAMPLE, _ROWS_FOR_MEANS = 32, 256
_LANES = 16
_BLOCK_VALUES = 1 << 18
_NO_COLUMNS, _NO_STARTS = np.zeros(0, np.int32), np.zeros(0, np.int64)


def variance(X: Matrix, threads: int) -> float:
    """The variance of all cells taken together."""
    with np.errstate(over="ignore", invalid="ignore"):
        found = _sparse_variance(X) if isinstance(X, SparseRows) else _dense_variance(X, threads)
    if not math.isfinite(found):
        require_finite(X)
    return found


def _dense_variance(X: Dense, threads: int) -> float:
    n_rows, width = X.shape
    origin = X[0].astype(np.float64)  # Sums about a row of the table do not cancel.

    def add_block(start: int, stop: int) -> Floats:
        sums = np.empty((2, width))
        _add_moments(X, origin, sums, start, stop)
        return sums

    block_rows = max(64, _BLOCK_VALUES // width)
    sums = run_in_blocks(add_block, n_rows=n_rows, block_rows=block_rows, threads=threads)
    shift, square = sum(sums[1:], sums[0]) / n_rows
    means = origin + shift
    between = means - means.sum() / width
    return float((square - shift * shift + between * between).sum() / width)


def _sparse_variance(X: SparseRows) -> float:
    n_cells = len(X) * X.n_columns
    mean = X.values.sum() / n_cells
    squares = np.square(X.values - mean).sum() + (n_cells - len(X.values)) * mean * mean
    return float(squares / n_cells)


@kernel
def _add_moments(X: Dense, origin: Floats, sums: Floats, start: int, stop: int) -> None:
    width = X.shape[1]
    for k in range(0, width, _LANES):
        first = load_first(origin, k, width - k, _LANES)
        total = squares = splat(0.0, _LANES)
        for i in range(start, stop):
            x = convert(load_first(X, i * width + k, width - k, _LANES), np.float64) - first
            total, squares = total + x, fma(x, x, squares)
        store_first(sums, k, width - k, total)
        store_first(sums, width + k, width - k, squares)


def choose_centre(X: Dense) -> Floats:
    """Each column's mean in a sample or, in a wide table, any value that fills a quarter of the
    column: zeros cost nothing in a product.
    """
    rows, origin = X[:: 1 + len(X) // _ROWS_FOR_MEANS], X[0].astype(np.float64)
    with np.errstate(over="ignore", invalid="ignore"):
        means = origin + (rows - origin).sum(axis=0) / len(rows)
    if X.shape[1] < WIDE or len(X) < _SAMPLE:
        return means
    sample = np.sort(X[np.arange(_SAMPLE) * len(X) // _SAMPLE], axis=0)
    starts_run = sample[: -_SAMPLE // 4] == sample[_SAMPLE // 4 :]
    common = sample[starts_run.argmax(axis=0), np.arange(X.shape[1])]
    return np.where(starts_run.any(axis=0), common, means)


def dense_points(X: Dense, centre: Floats, scale: float, dtype: Any, threads: int) -> Points:
    """(X - centre) * scale, rounded last, so that a large offset costs no digits."""
    n_rows, width = X.shape
    values, norms = np.empty(X.size + WORD, dtype), np.empty(n_rows, dtype)
    arguments, block_rows = (X, centre, scale, values, norms), 1 + _BLOCK_VALUES // width
    run_in_blocks(_rescale, *arguments, n_rows=n_rows, block_rows=block_rows, threads=threads)
    return Points(values, _NO_COLUMNS, _NO_STARTS, norms, width)


@kernel
def _rescale(
    X: Dense,
    centre: Floats,
    scale: float,
    values: NDArray[Any],
    norms: NDArray[Any],
    start: int,
    stop: int,
) -> None:
    width = X.shape[1]
    for i in range(start, stop):
        squares = splat(0.0, _LANES)
        for k in range(0, width, _LANES):
            x = convert(load_first(X, i * width + k, width - k, _LANES), np.float64)
            x = (x - load_first(centre, k, width - k, _LANES)) * scale
            squares = fma(x, x, squares)
            store_first(values, i * width + k, width - k, convert(x, values.dtype.type))
        norms[i] = lane_sum(squares)


def sparse_points(X: Matrix, scale: float, dtype: Any) -> Points:
    """X * scale, as sparse rows whichever way X is stored."""
    if not isinstance(X, SparseRows):
        rows, columns = np.nonzero(X)
        starts = np.searchsorted(rows, np.arange(len(X) + 1))
        X = SparseRows(X[rows, columns].astype(float), columns.astype(np.int32), starts, X.shape[1])
    with np.errstate(over="ignore", invalid="ignore"):
        values = X.values * scale
        norms = np.bincount(X.row_numbers(), values * values, len(X))
        return Points(values.astype(dtype), X.columns, X.starts, norms.astype(dtype), X.n_columns)


def precomputed_points(K: Dense) -> Points:
    """Rows that hold their own similarities, in the solver's type."""
    values = K.astype(np.float64, copy=False).reshape(-1)
    return Points(values, _NO_COLUMNS, _NO_STARTS, np.zeros(0), K.shape[1])
