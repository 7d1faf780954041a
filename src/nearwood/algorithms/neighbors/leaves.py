"""Rows cut into leaves of near rows, and laid out so that a lane can stand for a row.

The cuts follow a *guide* of up to 16 columns. Each splits a cell at the mean of its most spread
column: on skewed and discrete data that finds the gaps, and a query reads a quarter of the leaves
that median cuts would give. A leaf is stored as *tiles* of 64 rows, column after column.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.shortlist import TILE
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    convert,
    count,
    first_bit,
    first_lanes,
    full_like,
    gather,
    get_lane,
    lane_max,
    load,
    load_first,
    maximum,
    minimum,
    pointer,
    store,
    store_first,
    store_packed,
    store_selected,
    transpose_block,
    where,
)
from nearwood.runtime.threads import each, run_in_blocks

GUIDE = 16
LANES = 16
_SCAN = 64
_LEAST_SHARED = 1 << 16  # Rows. A smaller cell is left to one thread.


class Cells(NamedTuple):
    """Cell i is order[starts[i]:starts[i + 1]]; depths[i] is that of the cut at its start."""

    order: NDArray[np.int32]
    starts: NDArray[np.int64]
    depths: NDArray[np.uint8]


class Leaves(NamedTuple):
    """Leaf i has the tiles from first_tiles[i] to first_tiles[i + 1]."""

    first_tiles: Memory
    tiles: Memory  # (tiles, columns, TILE)
    rows: Memory  # (tiles, TILE); spare lanes repeat a row.
    valid: Memory  # For each tile, the bits of the lanes that are not spare.
    boxes: Memory  # (leaves, 2, GUIDE): the lowest and the highest values of the guide.


def all_rows(n_rows: int, rows: NDArray[np.int32] | None = None) -> NDArray[np.int32]:
    """A fresh array of the given rows, or of every row."""
    return np.arange(n_rows, dtype=np.int32) if rows is None else rows.astype(np.int32)


def cut_into_cells(
    guide: NDArray[Any], order: NDArray[np.int32], size: int, threads: int, importance: Any = None
) -> Cells:
    """Rearrange `order` into cells of at most `size`; `importance` scales a column's variance."""
    n_rows, scales = len(order), np.zeros(GUIDE)
    scales[: guide.shape[1]] = 1 if importance is None else importance
    spare, depths = np.empty(n_rows, np.int32), np.zeros(n_rows + _SCAN + 1, np.uint8)
    depths[0] = depths[n_rows] = 1
    arguments, cells = (guide, scales, order, spare, depths), [(0, n_rows)]
    for largest in _first_sizes(n_rows, size, threads):
        each(lambda cell, largest=largest: _divide(*arguments, largest, *cell), cells, threads)
        cells = sorted(pairwise((depths != 0).nonzero()[0].tolist()), key=_largest_first)
    each(lambda cell: _divide(*arguments, size, *cell), cells, threads)
    starts = (depths != 0).nonzero()[0]
    return Cells(order, starts, depths[starts])


def _first_sizes(n_rows: int, size: int, threads: int) -> list[int]:
    """The largest cell after each of the first rounds, which make cells for threads to work on."""
    sizes = [n_rows * 2 // 3] if threads > 1 and n_rows > 20_000 else []
    while sizes and sizes[-1] > max(n_rows // threads, _LEAST_SHARED):
        sizes.append(sizes[-1] * 2 // 5)
    return [max(largest, size) for largest in sizes]


def _largest_first(cell: tuple[int, int]) -> int:
    return cell[0] - cell[1]


def runs_as_cells(order: NDArray[np.int32], size: int) -> Cells:
    """Cells of consecutive rows, for a table in which boxes would rule out nothing."""
    starts = np.append(np.arange(0, len(order), size), len(order))
    return Cells(order, starts, np.ones(len(starts), np.uint8))


def as_tiles(rows: NDArray[Any]) -> NDArray[Any]:
    """A few rows in the shape (tiles, columns, TILE), with zeros in the spare lanes."""
    (n_full, n_left), width = divmod(len(rows), TILE), rows.shape[1]
    tiles = aligned_empty((n_full + (n_left > 0), width, TILE), rows.dtype)
    by_row = tiles.transpose(0, 2, 1)
    by_row[:n_full] = rows[: n_full * TILE].reshape(n_full, TILE, width)
    if n_left:
        by_row[-1, :n_left], by_row[-1, n_left:] = rows[-n_left:], 0
    return tiles


class Computed(NamedTuple):
    """A table that is made a run of rows at a time, so that it is never all in memory."""

    shape: tuple[int, int]
    dtype: Any
    rows: Callable[[int, int], NDArray[Any]]


def lay_out(source: Any, guide: NDArray[Any], cells: Cells, threads: int) -> Leaves:
    """Each cell's rows of `source` as tiles, with the box around its rows of `guide`.

    The source may be Computed if the order of the cells is rising.
    """
    n_leaves, width = len(cells.starts) - 1, source.shape[1]
    first_tiles = np.zeros(n_leaves + 1, np.int64)
    first_tiles[1:] = ((cells.starts[1:] - cells.starts[:-1] + (TILE - 1)) // TILE).cumsum()
    n_tiles = int(first_tiles[-1])
    leaves = Leaves(
        first_tiles,
        aligned_empty((n_tiles, width, TILE), source.dtype),
        np.empty((n_tiles, TILE), np.int32),
        np.empty(n_tiles, np.int64),
        np.empty((n_leaves, 2, GUIDE), guide.dtype),
    )

    def fill(start: int, stop: int) -> None:
        part, first_row, offsets = source, 0, np.empty(TILE, np.int64)
        if isinstance(source, Computed):
            first_row = int(cells.order[cells.starts[start]])
            part = source.rows(first_row, int(cells.order[cells.starts[stop] - 1]) + 1)
        _fill(part, first_row, guide, cells.order, cells.starts, leaves, offsets, start, stop)

    step = max(1, n_leaves * (1 << 17) // (len(cells.order) * (width + 8)))
    run_in_blocks(fill, n_rows=n_leaves, block_rows=step, threads=threads)
    return leaves


@inlined
def _choose_cut(guide: Memory, scales: Memory, rows: Memory, size: int, step: int) -> Any:
    """The column of largest variance among every `step`-th row, and its mean."""
    width = guide.shape[1]
    origin = load_first(guide, rows[0] * width, width, GUIDE)
    total = squares = full_like(origin, 0)
    for i in range(0, size, step):
        offset = load_first(guide, rows[i] * width, width, GUIDE) - origin
        total, squares = total + offset, squares + offset * offset
    mean = total / ((size + step - 1) // step)
    spread = convert(squares - total * mean, np.float64) * load(scales, 0, GUIDE)
    spread = where(spread > 0, spread, 0)
    column = first_bit(bits(spread == lane_max(spread)))
    return column, get_lane(origin + mean, column)


@inlined
def _cut(guide: Memory, scales: Memory, rows: Memory, spare: Memory, size: int) -> int:
    """Split rows[:size] in two, each side keeping its order, and return the size of the first."""
    sampled = size >> (4 if size <= 512 else 5 if size <= 4096 else 7) | 1
    for attempt in range(2):  # Judge by a sample, and by every row if that separates nothing.
        column, mean = _choose_cut(guide, scales, rows, size, 1 if attempt else sampled)
        values, width, left = at(guide, column), guide.shape[1], 0
        for i in range(0, size, LANES):  # No branch on the data.
            is_row, some = first_lanes(size - i, LANES), load_first(rows, i, size - i, LANES)
            is_below = gather(values, convert(some, np.int64) * width) < mean
            if i + LANES <= size:  # Past `size`, the memory may be another thread's.
                store_packed(rows, left, some, is_below)
                store_packed(spare, i - left, some, ~is_below)
            else:
                store_selected(rows, left, some, is_row & is_below)
                store_selected(spare, i - left, some, is_row & ~is_below)
            left += count(is_row & is_below)
        for i in range(0, size - left, LANES):
            store_first(
                rows, left + i, size - left - i, load_first(spare, i, size - left - i, LANES)
            )
        if 0 < left < size:
            return left
    return size // 2


@kernel
def _divide(
    guide: Memory,
    scales: Memory,
    order: Memory,
    spare: Memory,
    depths: Memory,
    largest: int,
    start: int,
    end: int,
) -> None:
    """Cut order[start:end] depth first. The marks in `depths` stand in for a stack."""
    marks = pointer(depths)
    while start < end:
        stop = start + 1
        while not bits(load(marks, stop, _SCAN) != 0):
            stop += _SCAN
        stop += first_bit(bits(load(marks, stop, _SCAN) != 0))
        while stop - start > largest:
            middle = start + _cut(guide, scales, at(order, start), at(spare, start), stop - start)
            marks[middle] = min(np.int64(max(marks[start], marks[stop])) + 1, 255)
            stop = middle
        start = stop


@inlined
def _transpose(source: Memory, offsets: Memory, tile: Memory) -> None:
    width, values = source.shape[1], pointer(source)
    if width < 16:
        for lane in range(0, TILE, LANES):
            starts = load(offsets, lane, LANES)
            for j in range(width):
                store(tile, j * TILE + lane, gather(at(values, j), starts))
        return
    for lane in range(0, TILE, 16):
        for block in range(0, width, 16):
            j = min(block, width - 16)  # The last block overlaps the one before.
            transpose_block(at(values, j), at(offsets, lane), at(tile, j * TILE + lane), TILE)


@kernel
def _fill(
    source: Memory,
    first_row: int,
    guide: Memory,
    order: Memory,
    starts: Memory,
    leaves: Leaves,
    offsets: Memory,
    first_leaf: int,
    last_leaf: int,
) -> None:
    width, n_guides = source.shape[1], guide.shape[1]
    for leaf in range(first_leaf, last_leaf):
        start, stop = starts[leaf], starts[leaf + 1]
        low = high = load_first(guide, order[start] * n_guides, n_guides, GUIDE)
        for tile in range(leaves.first_tiles[leaf], leaves.first_tiles[leaf + 1]):
            size = min(TILE, stop - start)
            is_row = first_lanes(size, TILE)
            rows = where(is_row, load_first(order, start, size, TILE), order[start])
            store(leaves.rows, tile * TILE, rows)
            store(offsets, 0, convert(rows - first_row, np.int64) * width)
            leaves.valid[tile] = bits(is_row)
            for row in order[start : start + size]:
                point = load_first(guide, row * n_guides, n_guides, GUIDE)
                low, high = minimum(point, low), maximum(point, high)
            _transpose(source, pointer(offsets), at(leaves.tiles, tile * width * TILE))
            start += TILE
        store(leaves.boxes, 2 * leaf * GUIDE, low)
        store(leaves.boxes, (2 * leaf + 1) * GUIDE, high)
