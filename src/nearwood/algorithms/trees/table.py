"""The features in the form that the grower reads, made once for all trees.

The best splitter needs only the order of a column, so it gets *ranks*: whole numbers of one, two
or four bytes, whatever the precision of the values. The random splitter gets the values. Either
are stored by column for large nodes and, unless that takes too much memory, by row for small ones.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense, Matrix, SparseRows, kernel_ready, require_finite
from nearwood.algorithms.trees.constants import BLOCK_CELLS, LANES
from nearwood.algorithms.trees.padded import Padded, padded, transposed
from nearwood.algorithms.trees.ranking import rank_bytes, rank_columns
from nearwood.errors import InputError
from nearwood.runtime.threads import run_in_blocks

_MAX_BY_ROW_BYTES = 1 << 29  # Past this the second copy costs more memory than it is worth.
_SMALL_SPARSE_CELLS = 1 << 16
_BYTE_LEVELS = np.arange(255, -1, -1, dtype=np.float64)


@dataclass(frozen=True)
class Table:
    """Fields that do not apply are empty. The workspace takes all of them but `X`."""

    X: Matrix
    has_missing: bool = False
    top_key: int = 0
    cell_bytes: int = 0
    by_column: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    by_row: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))
    # Sparse: each column's entries as key << 32 | row, rising. Key k stands for levels[k].
    column_starts: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    column_entries: NDArray[np.int64] = field(default_factory=lambda: np.zeros(0, np.int64))
    levels: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0))
    zero_key: int = 0
    # Dense: a key k below n_kept_levels stands for levels[column * level_stride + k].
    n_kept_levels: int = 0
    level_stride: int = 0

    def free_cells(self) -> None:
        """Give their memory back while workspaces still point to it. No tree may grow after."""
        for cells in (self.by_column, self.by_row):
            cells.resize(0, refcheck=False)


def make_table(
    X: Matrix, order: NDArray[np.int32], n_levels: NDArray[np.int32], ranked: bool, threads: int
) -> Table:
    """The table of X's rows in the given order. It refuses values that a tree cannot take."""
    categories = np.flatnonzero(n_levels)
    if isinstance(X, SparseRows):
        require_finite(X)
        X = X.ordered()
        if (
            len(X) * X.n_columns > max(4 * len(X.values), _SMALL_SPARSE_CELLS)
            and not n_levels.any()
        ):
            return _sparse_table(X, order)
        X = X.to_dense()
    for j in categories.tolist():
        _require_codes(X[:, j], j, n_levels[j])
    if ranked and not len(categories) and (small := rank_bytes(X, order, threads)):
        cells = _dense_fields(X, transposed(small, threads), small)
        return Table(**cells, top_key=255, levels=_BYTE_LEVELS, n_kept_levels=256)
    if not ranked:
        require_finite(X, allow_missing=True, threads=threads)
        cells = _dense_fields(X, *_copy_values(X, order, threads))
        return Table(**cells, has_missing=bool(np.isnan(X.min())), top_key=1)
    by_column, has_missing, top_key, levels = rank_columns(X, order, n_levels, threads)
    by_row = transposed(by_column, threads) if _affords_copy(by_column.cells) else None
    rewrites_keys = has_missing or len(categories)
    return Table(
        **_dense_fields(X, by_column, by_row),
        has_missing=has_missing,
        top_key=top_key,
        levels=levels,
        n_kept_levels=0 if rewrites_keys else levels.shape[1],
        level_stride=levels.shape[1],
    )


def _affords_copy(cells: NDArray[Any]) -> bool:
    return cells.nbytes <= _MAX_BY_ROW_BYTES


def _copy_values(X: Dense, order: NDArray[np.int32], threads: int) -> tuple[Padded, Padded | None]:
    """X in the given order: by column and, if memory allows, by row."""
    if _affords_copy(X):
        by_row = padded(X.shape, X.dtype)
        X.take(order, axis=0, out=by_row.cells, mode="clip")
        return transposed(by_row, threads), by_row
    by_column = padded(X.shape[::-1], X.dtype)

    def copy_rows(start: int, stop: int) -> None:
        by_column.cells[:, start:stop] = X.take(order[start:stop], axis=0).T

    step = max(BLOCK_CELLS // 4 // X.shape[1], LANES)
    run_in_blocks(copy_rows, n_rows=len(X), block_rows=step, threads=threads)
    return by_column, None


def _dense_fields(X: Dense, by_column: Padded, by_row: Padded | None) -> dict[str, Any]:
    return {
        "X": kernel_ready(X, X.dtype),
        "cell_bytes": by_column.cells.itemsize,
        "by_column": by_column.memory,
        "by_row": by_row.memory if by_row and _affords_copy(by_row.cells) else np.zeros(0, "u1"),
    }


def _require_codes(column: NDArray[Any], number: int, n_levels: int) -> None:
    if np.any((column < 0) | (column > n_levels) | (column > np.floor(column))):
        raise InputError(
            f"Column {number} is a category, so it must hold whole numbers from 0 to {n_levels}."
        )


def _sparse_table(X: SparseRows, order: NDArray[np.int32]) -> Table:
    stored = np.flatnonzero(X.values)
    values, columns = X.values.take(stored), X.columns.take(stored)
    negated, keys = np.unique(np.append(-values, 0.0), return_inverse=True)
    position = np.empty(len(X), np.int64)
    position[order] = np.arange(len(X))
    entries = keys[:-1] << 32 | position.take(X.row_numbers().take(stored))
    by_key = entries.argsort()
    by_column = columns.take(by_key).astype(np.int64) << 32 | np.arange(len(entries))
    by_column.sort()
    starts = np.concatenate([[0], np.bincount(columns, minlength=X.n_columns).cumsum()])
    return Table(
        X,
        top_key=len(negated),
        column_starts=starts,
        column_entries=entries.take(by_key.take(by_column & 0xFFFFFFFF)),
        levels=0.0 - negated,
        zero_key=int(keys[-1]),
    )
