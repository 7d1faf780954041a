"""The kinds of term. Each scores a block of rows, and lists one row's parts for an explanation."""

import math
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import kernels
from nearwood.algorithms.additive.kernels import WORKSPACE
from nearwood.algorithms.matrices import Dense, Matrix, SparseRows
from nearwood.runtime.buffers import aligned_empty

Table = NDArray[np.float64]


class Term(Protocol):
    """What some columns add to each class's score. The caller has checked the width of X."""

    def add(self, X: Any, room: Table, fresh: bool, start: int, stop: int) -> None:
        """Score rows [start, stop). The scores lie in `room`, after a workspace."""

    def parts(self, row: Table) -> Table:
        """What each cell of one row adds, as (classes, columns)."""


class Lines:
    """A table with a line for each column and an entry for each class, then room for one vector."""

    def __init__(self, n_classes: int, n_columns: int) -> None:
        size = n_columns * n_classes
        self.padded = aligned_empty(size + kernels.MOST_CLASS_LANES, np.float64)
        self.padded[size:] = 0
        self.table = self.padded[:size].reshape(n_columns, n_classes)
        self.n_classes = n_classes

    @classmethod
    def of(cls, by_class: Table) -> Self:
        """From a table of (classes, columns)."""
        lines = cls(*by_class.shape)
        lines.fill(0, by_class)
        return lines

    def fill(self, first_column: int, by_class: Table) -> None:
        """Set a run of lines from a table of (classes, columns)."""
        part = self.table[first_column : first_column + by_class.shape[1]]
        if self.n_classes > 4:
            part[:] = by_class.T
        else:  # NumPy is slow when its inner loop is this short.
            for c, numbers in enumerate(by_class):
                part[:, c] = numbers


class Linear:
    """weight * x; with a `threshold`, x counts as 1 above it and as 0 otherwise."""

    def __init__(self, weights: Lines, threshold: float | None = None) -> None:
        self._weights, self._by_presence = weights, threshold is not None
        self._threshold = threshold or 0.0
        self._offsets = _row_offsets(len(weights.table))

    def add(self, X: Matrix, room: Table, fresh: bool, start: int, stop: int) -> None:
        weights, block = self._weights, (fresh, start, stop)
        if not isinstance(X, SparseRows):
            term = kernels.PRESENCE if self._by_presence else kernels.PRODUCT
            table = weights.table.reshape(-1, weights.n_classes, 1)
            kernels.add_dense(X, term, table, self._threshold, self._offsets, room, *block)
            return
        rows, scores = (X.values, X.columns, X.starts), room[WORKSPACE:]
        if weights.n_classes == 1 and not self._by_presence:
            products = np.empty(_most_in_a_tile(X.starts[start : stop + 1]) + kernels.ROW_LANES)
            kernels.add_sparse_line(*rows, weights.padded, products, scores, *block)
        else:
            add = kernels.sparse_kernel(kernels.class_lanes(weights.n_classes), self._by_presence)
            add(*rows, weights.padded, weights.n_classes, self._threshold, scores, *block)

    def parts(self, row: Table) -> Table:
        return self._weights.table.T * (row > self._threshold if self._by_presence else row)


class Bells:
    """height - (scale * (x - centre))**2, from a table of [column, class, (centre, scale, height)].

    Unless it must skip missing cells, `add` leaves out the heights, which belong in the bias.
    """

    def __init__(self, table: Table, skip_missing: bool) -> None:
        self._table = table
        self._term = kernels.BELL_IF_PRESENT if skip_missing else kernels.BELL
        self._offsets = _row_offsets(len(table))

    def add(self, X: Dense, room: Table, fresh: bool, start: int, stop: int) -> None:
        kernels.add_dense(X, self._term, self._table, 0.0, self._offsets, room, fresh, start, stop)

    def parts(self, row: Table) -> Table:
        centres, scales, heights = self._table.T
        return np.where(np.isnan(row), 0.0, heights - (scales * (row - centres)) ** 2)


class Lookup:
    """table[c, borders[j] + code]; nothing for a code that the table lacks."""

    def __init__(self, table: Table, borders: NDArray[np.int64], skip_missing: bool) -> None:
        self._table, self._borders, self._lines = table, borders, Lines.of(table).padded
        self._gap = 0.0 if skip_missing else math.nan

    def add(self, X: Dense, room: Table, fresh: bool, start: int, stop: int) -> None:
        model = self._borders, self._lines, len(self._table), self._gap
        kernels.lookup_kernel(kernels.class_lanes(len(self._table)))(
            X, *model, room[WORKSPACE:], fresh, start, stop
        )

    def parts(self, row: Table) -> Table:
        known = row < np.diff(self._borders)
        parts = np.zeros((len(self._table), len(row)))
        parts[:, known] = self._table[:, self._borders[:-1][known] + row[known].astype(np.int64)]
        return parts


def _most_in_a_tile(starts: NDArray[np.int64]) -> int:
    firsts = starts[:: kernels.TILE_ROWS]
    return max((firsts[1:] - firsts[:-1]).max(initial=0), starts[-1] - firsts[-1])


def _row_offsets(width: int) -> NDArray[np.int64]:
    return np.arange(0, kernels.TURNED * width, width, dtype=np.int64)
