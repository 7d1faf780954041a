"""The loops that add terms to a block of scores, which is laid out as [tile, class, row in tile].

Dense rows are turned so that a lane stands for a row: two classes then fill a vector as well as
twenty do. Sparse rows and category codes pick lines of a table, where a lane stands for a class.
Each kernel overwrites the scores if they are `fresh`, and otherwise adds to them. A cell that is
not finite spoils every score of its row, so X needs no pass of its own to check it.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    convert,
    fma,
    get_lane,
    load,
    pointer,
    prefetch,
    splat,
    splat_as,
    store,
    transpose_block,
    where,
)

TILE_ROWS = 32
TILE_COLUMNS = 64
TURNED = 16  # The side of the square that `transpose_block` turns.
CLASS_LANES = 8


@inlined
def _turn_tile(
    X: NDArray, first_row: int, first_column: int, n_columns: int, offsets: Memory, tile: Memory
) -> None:
    """tile[j, i] = X[first_row + i, first_column + j], with zeros after the last row."""
    width = X.shape[1]
    corner = at(X, first_row * width + first_column)
    if (first_row + TILE_ROWS) * width + TURNED <= X.size:
        for i in range(0, TILE_ROWS, TURNED):
            for j in range(0, n_columns, TURNED):
                target = at(tile, j * TILE_ROWS + i)
                transpose_block(at(corner, i * width + j), offsets, target, TILE_ROWS)
    else:  # A square would reach past the end of X.
        cells = pointer(tile)
        for j in range(n_columns):
            store(cells, j * TILE_ROWS, splat_as(cells, 0, TILE_ROWS))
            for i in range(min(TILE_ROWS, len(X) - first_row)):
                cells[j * TILE_ROWS + i] = corner[i * width + j]


def _dense_kernel(read: Callable[..., Lanes], add_term: Callable[..., Lanes]) -> Compiled:
    """A kernel for total = add_term(total, read(x, threshold), table, place) over the columns.

    `table` is (classes, columns, numbers that the term needs).
    """

    @kernel
    def add_dense(
        X: NDArray,
        table: NDArray,
        threshold: float,
        offsets: NDArray,
        turned: NDArray,
        tile: NDArray,
        scores: NDArray,
        fresh: bool,
        start: int,
        stop: int,
    ) -> None:
        n_classes, width, depth = table.shape
        line = 64 // X.itemsize
        for row in range(start, stop, TILE_ROWS):
            for column in range(0, width, TILE_COLUMNS):
                n_columns = min(TILE_COLUMNS, width - column)
                _turn_tile(X, row, column, n_columns, offsets, turned)
                ahead = (row + TILE_ROWS) * width + column * TILE_ROWS
                for place in range(0, n_columns * TILE_ROWS, TILE_ROWS):
                    for cell in range(0, TILE_ROWS, line):
                        prefetch(X, ahead + place + cell)
                    x = convert(load(turned, place, TILE_ROWS), np.float64)
                    store(tile, place, read(x, threshold))
                for c in range(n_classes):
                    target = (row - start) * n_classes + c * TILE_ROWS
                    total = splat(0.0, TILE_ROWS)
                    if column or not fresh:
                        total = load(scores, target, TILE_ROWS)
                    numbers = at(table, (c * width + column) * depth)
                    for j in range(n_columns):
                        total = add_term(total, load(tile, j * TILE_ROWS, TILE_ROWS), numbers, j)
                    store(scores, target, total)

    return add_dense


@inlined
def _as_given(x: Lanes, _: float) -> Lanes:
    return x


@inlined
def _as_presence(x: Lanes, threshold: float) -> Lanes:
    zero_if_finite = x - x
    return where(x > threshold, zero_if_finite + 1.0, zero_if_finite)


@inlined
def _add_product(total: Lanes, x: Lanes, weights: Memory, j: int) -> Lanes:
    return fma(x, weights[j], total)


@inlined
def _add_bell(total: Lanes, x: Lanes, bells: Memory, j: int) -> Lanes:
    distance = (x - bells[3 * j]) * bells[3 * j + 1]
    return fma(-distance, distance, total)


@inlined
def _add_bell_if_present(total: Lanes, x: Lanes, bells: Memory, j: int) -> Lanes:
    return where(x == x, _add_bell(total + bells[3 * j + 2], x, bells, j), total)


add_products = _dense_kernel(_as_given, _add_product)
add_presences = _dense_kernel(_as_presence, _add_product)
add_bells = _dense_kernel(_as_given, _add_bell)
add_bells_if_present = _dense_kernel(_as_given, _add_bell_if_present)


@inlined
def _deposit(
    total: Lanes, scores: Memory, row: int, first_class: int, n_classes: int, fresh: bool
) -> None:
    """Move one row's totals for a run of classes to their places in the block."""
    lane = row % TILE_ROWS
    target = at(scores, (row - lane) * n_classes + first_class * TILE_ROWS + lane)
    for c in range(CLASS_LANES):
        if first_class + c < n_classes:
            target[c * TILE_ROWS] = get_lane(total, c) + (0.0 if fresh else target[c * TILE_ROWS])


@kernel
def add_sparse_products(
    values: NDArray,
    columns: NDArray,
    starts: NDArray,
    lines: NDArray,
    n_classes: int,
    threshold: float,
    scores: NDArray,
    fresh: bool,
    start: int,
    stop: int,
) -> None:
    """Add value * lines[column]; unless `threshold` is NaN, a value above it counts as 1."""
    value_at, column_at, last = pointer(values), pointer(columns), len(values) - 1
    for row in range(start, stop):
        for c in range(0, n_classes, CLASS_LANES):
            total = splat(0.0, CLASS_LANES)
            for entry in range(starts[row], starts[row + 1]):
                prefetch(lines, column_at[min(entry + 16, last)] * n_classes + c)
                x = splat(value_at[entry], CLASS_LANES)
                if threshold == threshold:
                    x = _as_presence(x, threshold)
                total = fma(x, load(lines, column_at[entry] * n_classes + c, CLASS_LANES), total)
            _deposit(total, scores, row - start, c, n_classes, fresh)


@kernel
def add_lookups(
    X: NDArray,
    borders: NDArray,
    lines: NDArray,
    n_classes: int,
    gap: float,
    scores: NDArray,
    fresh: bool,
    start: int,
    stop: int,
) -> None:
    """Add lines[borders[j] + code]. A code past its column's levels adds 0, and NaN adds `gap`."""
    border = pointer(borders)
    for row in range(start, stop):
        codes = at(X, row * X.shape[1])
        for c in range(0, n_classes, CLASS_LANES):
            total = splat(0.0, CLASS_LANES)
            for j in range(X.shape[1]):
                code = codes[j]
                if 0 <= code < border[j + 1] - border[j]:
                    total += load(lines, (border[j] + np.int64(code)) * n_classes + c, CLASS_LANES)
                else:
                    total += gap if code != code else 0.0 if 0 <= code < np.inf else np.nan
            _deposit(total, scores, row - start, c, n_classes, fresh)


@kernel
def turn_table(table: NDArray, lines: NDArray) -> None:
    """lines = table.T, flat; a strip at a time, which NumPy's copy does not do."""
    n_classes, width = table.shape
    source, target = pointer(table), pointer(lines)
    for first in range(0, width, TILE_COLUMNS):
        for c in range(n_classes):
            for j in range(first, min(first + TILE_COLUMNS, width)):
                target[j * n_classes + c] = source[c * width + j]
