"""The kinds of term. Each scores a block of rows, and lists one row's parts for an explanation."""

import math
from functools import cached_property
from typing import Any, Protocol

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


class Linear:
    """weights[c, j] * x, where x counts as 1 above `threshold` and as 0 otherwise, if one is set."""

    def __init__(self, weights: Table, threshold: float | None = None) -> None:
        self.weights = weights
        self._threshold = math.nan if threshold is None else threshold
        self._kernel = kernels.add_products if threshold is None else kernels.add_presences
        self._offsets = _row_offsets(weights.shape[1])

    @cached_property
    def _lines(self) -> Table:
        return _lines_of(self.weights)

    def add(
        self, X: Matrix, room: Table, scores: Table, fresh: bool, start: int, stop: int
    ) -> None:
        block = scores, fresh, start, stop
        if isinstance(X, SparseRows):
            model = self._lines, len(self.weights), self._threshold
            kernels.add_sparse_products(X.values, X.columns, X.starts, *model, *block)
        else:
            table = self.weights.reshape(len(self.weights), -1, 1)
            self._kernel(X, table, self._threshold, self._offsets, *_tiles(room, X), *block)

    def parts(self, row: Table) -> Table:
        return self.weights * (row if math.isnan(self._threshold) else row > self._threshold)


class Bells:
    """height - (scale * (x - centre))**2, from a table of (centre, scale, height) for each c, j.

    Unless it must skip missing cells, `add` leaves out the heights, which belong in the bias.
    """

    def __init__(self, table: Table, skip_missing: bool) -> None:
        self._table = table
        self._kernel = kernels.add_bells_if_present if skip_missing else kernels.add_bells
        self._offsets = _row_offsets(table.shape[1])

    def add(self, X: Dense, room: Table, scores: Table, fresh: bool, start: int, stop: int) -> None:
        tiles = _tiles(room, X)
        self._kernel(X, self._table, 0.0, self._offsets, *tiles, scores, fresh, start, stop)

    def parts(self, row: Table) -> Table:
        centres, scales, heights = np.moveaxis(self._table, 2, 0)
        return np.where(np.isnan(row), 0.0, heights - (scales * (row - centres)) ** 2)


class Lookup:
    """table[c, borders[j] + code]; nothing for a code that the table lacks."""

    def __init__(self, table: Table, borders: NDArray[np.int64], skip_missing: bool) -> None:
        self._table, self._borders, self._lines = table, borders, _lines_of(table)
        self._gap = 0.0 if skip_missing else math.nan

    def add(self, X: Dense, room: Table, scores: Table, fresh: bool, start: int, stop: int) -> None:
        model = self._borders, self._lines, len(self._table), self._gap
        kernels.add_lookups(X, *model, scores, fresh, start, stop)

    def parts(self, row: Table) -> Table:
        known = row < np.diff(self._borders)
        parts = np.zeros((len(self._table), len(row)))
        parts[:, known] = self._table[:, self._borders[:-1][known] + row[known].astype(np.int64)]
        return parts


def _row_offsets(width: int) -> NDArray[np.int64]:
    return np.arange(0, kernels.TURNED * width, width, np.int64)


def _tiles(room: Table, X: Dense) -> tuple[NDArray[Any], Table]:
    return room[WORKSPACE // 2 : WORKSPACE].view(X.dtype), room


def _lines_of(table: Table) -> Table:
    """The table column by column, and then enough zeros for a whole vector to be read."""
    lines = aligned_empty(table.size + kernels.CLASS_LANES, np.float64)
    lines[table.size :] = 0
    kernels.turn_table(table, lines)
    return lines
