"""The kinds of term. Each scores a block of rows, and lists one row's parts for an explanation."""

import math
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import kernels
from nearwood.algorithms.additive.kernels import TILE_COLUMNS, TILE_ROWS
from nearwood.algorithms.matrices import Dense, Matrix, SparseRows
from nearwood.runtime.buffers import aligned_empty

#: A block of scores begins with room for two tiles of X: one as given and one as float64.
WORKSPACE = 2 * TILE_ROWS * TILE_COLUMNS

Table = NDArray[np.float64]


class Term(Protocol):
    """What some columns add to each class's score. The caller has checked the width of X."""

    def add(self, X: Any, room: Table, scores: Table, fresh: bool, start: int, stop: int) -> None:
        """Score rows [start, stop), using `room` as scratch."""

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

    def add(
        self, X: Matrix, room: Table, scores: Table, fresh: bool, start: int, stop: int
    ) -> None:
        weights, block = self._weights, (scores, fresh, start, stop)
        if isinstance(X, SparseRows):
            add = kernels.sparse_kernel(kernels.class_lanes(weights.n_classes), self._by_presence)
            model = weights.padded, weights.n_classes, self._threshold
            add(X.values, X.columns, X.starts, *model, *block)
        else:
            add = kernels.add_presences if self._by_presence else kernels.add_products
            table = weights.table.reshape(-1, weights.n_classes, 1)
            add(X, table, self._threshold, self._offsets, *_tiles(room, X), *block)

    def parts(self, row: Table) -> Table:
        return self._weights.table.T * (row > self._threshold if self._by_presence else row)


class Bells:
    """height - (scale * (x - centre))**2, from a table of [column, class, (centre, scale, height)].

    Unless it must skip missing cells, `add` leaves out the heights, which belong in the bias.
    """

    def __init__(self, table: Table, skip_missing: bool) -> None:
        self._table = table
        self._kernel = kernels.add_bells_if_present if skip_missing else kernels.add_bells
        self._offsets = _row_offsets(len(table))

    def add(self, X: Dense, room: Table, scores: Table, fresh: bool, start: int, stop: int) -> None:
        tiles = _tiles(room, X)
        self._kernel(X, self._table, 0.0, self._offsets, *tiles, scores, fresh, start, stop)

    def parts(self, row: Table) -> Table:
        centres, scales, heights = self._table.T
        return np.where(np.isnan(row), 0.0, heights - (scales * (row - centres)) ** 2)


class Lookup:
    """table[c, borders[j] + code]; nothing for a code that the table lacks."""

    def __init__(self, table: Table, borders: NDArray[np.int64], skip_missing: bool) -> None:
        self._table, self._borders, self._lines = table, borders, Lines.of(table).padded
        self._gap = 0.0 if skip_missing else math.nan

    def add(self, X: Dense, room: Table, scores: Table, fresh: bool, start: int, stop: int) -> None:
        model = self._borders, self._lines, len(self._table), self._gap
        kernels.lookup_kernel(kernels.class_lanes(len(self._table)))(
            X, *model, scores, fresh, start, stop
        )

    def parts(self, row: Table) -> Table:
        known = row < np.diff(self._borders)
        parts = np.zeros((len(self._table), len(row)))
        parts[:, known] = self._table[:, self._borders[:-1][known] + row[known].astype(np.int64)]
        return parts


def _row_offsets(width: int) -> NDArray[np.int64]:
    return np.arange(0, kernels.TURNED * width, width, dtype=np.int64)


def _tiles(room: Table, X: Dense) -> tuple[NDArray[Any], Table]:
    return room[WORKSPACE // 2 : WORKSPACE].view(X.dtype), room
