"""The loops that add terms to a block of scores, which is laid out as [tile, class, row in tile].

Dense rows are turned so that a lane stands for a row: two classes then fill a vector as well as
twenty do. Sparse rows and category codes pick lines of a table, where a lane stands for a class.
Each kernel overwrites the scores if they are `fresh`, and otherwise adds to them. A cell that is
not finite spoils every score of its row, so X needs no pass of its own to check it.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.buffers import CACHE_LINE
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    convert,
    first_lanes,
    fma,
    gather,
    get_lane,
    lane_sum,
    lanes_in,
    load,
    pointer,
    prefetch,
    recast,
    splat,
    splat_as,
    store,
    transpose_block,
    where,
)

TILE_ROWS = 32
TILE_COLUMNS = 64
#: A block of scores begins with room for two tiles of X.
WORKSPACE = 2 * TILE_ROWS * TILE_COLUMNS
TURNED = 16  # The side of the square that `transpose_block` turns.
MOST_CLASS_LANES = 16
ROW_LANES = 32
#: The terms of a dense table.
PRODUCT, PRESENCE, BELL, BELL_IF_PRESENT = range(4)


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
        for j in range(n_columns):
            store(tile, j * TILE_ROWS, splat_as(tile, 0, TILE_ROWS))
            for i in range(min(TILE_ROWS, len(X) - first_row)):
                tile[j * TILE_ROWS + i] = corner[i * width + j]


@kernel
def add_dense(
    X: NDArray,
    term: int,
    table: NDArray,
    threshold: float,
    offsets: NDArray,
    room: NDArray,
    fresh: bool,
    start: int,
    stop: int,
) -> None:
    """`table` is (columns, classes, the numbers that the term needs).

    `room` holds a tile as float64, then the tile as given, then the scores.
    """
    width, n_classes, depth = table.shape
    tile, turned = pointer(room), recast(at(room, WORKSPACE // 2), X.dtype.type)
    for row in range(start, stop, TILE_ROWS):
        for column in range(0, width, TILE_COLUMNS):
            n_columns = min(TILE_COLUMNS, width - column)
            _turn_tile(X, row, column, n_columns, pointer(offsets), turned)
            ahead = (row + TILE_ROWS) * width + column * TILE_ROWS
            for place in range(0, n_columns * TILE_ROWS, TILE_ROWS):
                for cell in range(0, TILE_ROWS, lanes_in(X, CACHE_LINE)):
                    prefetch(X, ahead + place + cell)
                x = convert(load(turned, place, TILE_ROWS), np.float64)
                store(tile, place, _as_presence(x, threshold) if term == PRESENCE else x)
            for c in range(n_classes):
                target = WORKSPACE + (row - start) * n_classes + c * TILE_ROWS
                total = splat(0.0, TILE_ROWS)
                if column or not fresh:
                    total = load(room, target, TILE_ROWS)
                numbers = at(table, (column * n_classes + c) * depth)
                total = _add_columns(total, term, tile, n_columns, numbers, n_classes * depth)
                store(room, target, total)


@inlined
def _add_columns(
    total: Lanes, term: int, tile: Memory, n_columns: int, numbers: Memory, stride: int
) -> Lanes:
    if term == BELL:
        for j in range(n_columns):
            total = _add_bell(total, load(tile, j * TILE_ROWS, TILE_ROWS), at(numbers, j * stride))
    elif term == BELL_IF_PRESENT:
        for j in range(n_columns):
            x, bell = load(tile, j * TILE_ROWS, TILE_ROWS), at(numbers, j * stride)
            total = where(x == x, _add_bell(total + bell[2], x, bell), total)
    else:
        for j in range(n_columns):
            total = fma(load(tile, j * TILE_ROWS, TILE_ROWS), numbers[j * stride], total)
    return total


@inlined
def _as_given(x: Lanes, _: float) -> Lanes:
    return x


@inlined
def _as_presence(x: Lanes, threshold: float) -> Lanes:
    zero_if_finite = x - x
    return where(x > threshold, zero_if_finite + 1.0, zero_if_finite)


@inlined
def _add_bell(total: Lanes, x: Lanes, bell: Memory) -> Lanes:
    distance = (x - bell[0]) * bell[1]
    return fma(-distance, distance, total)


def class_lanes(n_classes: int) -> int:
    """How many classes to score at once. A vector far wider than a line would load in vain."""
    return min(max(2, 1 << (n_classes - 1).bit_length()), MOST_CLASS_LANES)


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
                    if lanes > 4:  # The table is then too large for the cache.
                        ahead = column_at[min(entry + 32, last)] * n_classes + c
                        for offset in range(0, lanes, 8):
                            prefetch(lines, ahead + offset)
                    line = load(lines, column_at[entry] * n_classes + c, lanes)
                    total = fma(read(splat(value_at[entry], lanes), threshold), line, total)
                _deposit(total, lanes, scores, row - start, c, n_classes, fresh)

    return add_sparse


@kernel
def add_sparse_line(
    values: NDArray,
    columns: NDArray,
    starts: NDArray,
    line: NDArray,
    products: NDArray,
    scores: NDArray,
    fresh: bool,
    start: int,
    stop: int,
) -> None:
    """Add value * line[column] for each entry, where there is only one score.

    A loop over each row would mostly wait on its own end, which cannot be foreseen. So a tile's
    `products` are made in one loop, and most rows then add theirs up in one vector.
    """
    start_of, score_of, last_whole = pointer(starts), at(scores, -start), len(values) - 3
    for tile in range(start, stop, TILE_ROWS):
        end, first = min(tile + TILE_ROWS, stop), start_of[tile]
        for entry in range(first, min(start_of[end], last_whole), 4):
            weights = gather(line, load(columns, entry, 4))
            store(products, entry - first, load(values, entry, 4) * weights)
        for entry in range(max(first, last_whole), start_of[end]):
            products[entry - first] = values[entry] * line[columns[entry]]
        for row in range(tile, end):
            total, last = splat(0.0, ROW_LANES), start_of[row + 1]
            for entry in range(start_of[row], last, ROW_LANES):
                own = first_lanes(last - entry, ROW_LANES)
                total += where(own, load(products, entry - first, ROW_LANES), 0.0)
            score_of[row] = lane_sum(total) + (0.0 if fresh else score_of[row])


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
