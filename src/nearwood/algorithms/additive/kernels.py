"""The loops that add terms to a block of scores, which is laid out as [tile, class, row in tile].

Dense rows are turned so that a lane stands for a row: two classes then fill a vector as well as
twenty do. Sparse rows and category codes pick lines of a table, where a lane stands for a class.
Each kernel overwrites the scores if they are `fresh`, and otherwise adds to them. A cell that is
not finite spoils every score of its row, so X needs no pass of its own to check it.
"""

from collections.abc import Callable
from functools import cache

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
MOST_CLASS_LANES = 16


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
    """A kernel for total = add_term(total, read(x, threshold), numbers) over the columns.

    `table` is (columns, classes, the numbers that a term needs).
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
        width, n_classes, depth = table.shape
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
                    numbers = at(table, (column * n_classes + c) * depth)
                    for j in range(n_columns):
                        x = load(tile, j * TILE_ROWS, TILE_ROWS)
                        total = add_term(total, x, at(numbers, j * n_classes * depth))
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
def _add_product(total: Lanes, x: Lanes, weight: Memory) -> Lanes:
    return fma(x, weight[0], total)


@inlined
def _add_bell(total: Lanes, x: Lanes, bell: Memory) -> Lanes:
    distance = (x - bell[0]) * bell[1]
    return fma(-distance, distance, total)


@inlined
def _add_bell_if_present(total: Lanes, x: Lanes, bell: Memory) -> Lanes:
    return where(x == x, _add_bell(total + bell[2], x, bell), total)


add_products = _dense_kernel(_as_given, _add_product)
add_presences = _dense_kernel(_as_presence, _add_product)
add_bells = _dense_kernel(_as_given, _add_bell)
add_bells_if_present = _dense_kernel(_as_given, _add_bell_if_present)


def class_lanes(n_classes: int) -> int:
    """How many classes to score at once. A vector far wider than a line would load in vain."""
    return 2 if n_classes <= 2 else 8 if n_classes <= 8 else MOST_CLASS_LANES


@inlined
def _deposit(
    total: Lanes,
    lanes: int,
    scores: Memory,
    row: int,
    first_class: int,
    n_classes: int,
    fresh: bool,
) -> None:
    """Move one row's totals for a run of classes to their places in the block."""
    place = row & TILE_ROWS - 1
    target = at(scores, (row - place) * n_classes + first_class * TILE_ROWS + place)
    for c in range(lanes):
        if first_class + c < n_classes:
            target[c * TILE_ROWS] = get_lane(total, c) + (0.0 if fresh else target[c * TILE_ROWS])


@cache
def sparse_kernel(lanes: int, by_presence: bool) -> Compiled:
    """A kernel that adds value * lines[column] for each entry."""
    read = _as_presence if by_presence else _as_given

    @kernel
    def add_sparse(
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
        value_at, column_at, last = pointer(values), pointer(columns), len(values) - 1
        for row in range(start, stop):
            for c in range(0, n_classes, lanes):
                total = splat(0.0, lanes)
                for entry in range(pointer(starts)[row], pointer(starts)[row + 1]):
                    if lanes > 2:  # The table is then too large for the cache.
                        ahead = column_at[min(entry + 32, last)] * n_classes + c
                        for offset in range(0, lanes, 8):
                            prefetch(lines, ahead + offset)
                    line = load(lines, column_at[entry] * n_classes + c, lanes)
                    total = fma(read(splat(value_at[entry], lanes), threshold), line, total)
                _deposit(total, lanes, scores, row - start, c, n_classes, fresh)

    return add_sparse


@cache
def lookup_kernel(lanes: int) -> Compiled:
    """A kernel that adds lines[borders[j] + code]: 0 for a code past the levels, `gap` for NaN."""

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
        border = pointer(borders)
        for row in range(start, stop):
            codes = at(X, row * X.shape[1])
            for c in range(0, n_classes, lanes):
                total = splat(0.0, lanes)
                for j in range(X.shape[1]):
                    code = codes[j]
                    if 0 <= code < border[j + 1] - border[j]:
                        total += load(lines, (border[j] + np.int64(code)) * n_classes + c, lanes)
                    else:
                        total += gap if code != code else 0.0 if 0 <= code < np.inf else np.nan
                _deposit(total, lanes, scores, row - start, c, n_classes, fresh)

    return add_lookups
