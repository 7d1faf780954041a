"""Reading one feature for the rows of the open node."""

import numpy as np

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.constants import FAR, LANES, Word, Work
from nearwood.algorithms.trees.criteria import floats
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    convert,
    first_lanes,
    gather,
    gather_words,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    recast,
    store,
    transpose_block,
    where,
)


@inlined
def _reads_by_row(work: Work) -> bool:
    return work.size <= work.most_rows_by_row


@inlined
def locate_rows(work: Work) -> None:
    """Fill `row_offsets` with each row's distance from its feature's first cell.

    It counts bytes for ranks, whose width is not known when compiling, and cells for values.
    """
    unit = 1 if work.random else work.cell_bytes
    _scale_rows(work, unit * (work.n_features if _reads_by_row(work) else 1))


@inlined
def _scale_rows(work: Work, step: int) -> None:
    """The last vector is padded with the first row, so that it adds no new key."""
    rows = at(work.row, work.start)
    for j in range(0, work.size, LANES):
        numbers = where(first_lanes(work.size - j, LANES), load(rows, j, LANES), rows[0])
        store(work.row_offsets, j, numbers * step)


@inlined
def first_cell(work: Work, feature: int) -> Memory:
    if _reads_by_row(work):
        return at(work.by_row, feature * work.cell_bytes)
    return at(work.by_column, feature * work.n_rows * work.cell_bytes)


@kernel
def fetch_all_keys(work: Work) -> None:
    """Read whole rows, and turn them into columns of keys, with each one's range.

    Sixteen features cost as much this way as five cost one at a time.
    """
    n, stride, starts = work.size, work.stride, work.row_offsets
    if work.byte_ranks:
        cells, turned = recast(work.by_row, np.uint8), recast(work.turned, np.uint8)
    elif work.short_ranks:
        cells, turned = recast(work.by_row, np.uint16), recast(work.turned, np.uint16)
    else:
        cells, turned = recast(work.by_row, np.int32), recast(work.turned, np.int32)
    _scale_rows(work, work.n_features)
    for first in range(0, work.n_features, LANES):
        low = high = load(cells, starts[0] + first, LANES)
        for j in range(1, n):
            keys = load(cells, starts[j] + first, LANES)
            low, high = minimum(low, keys), maximum(high, keys)
        store(work.all_low, first, convert(low, np.int32))
        store(work.all_high, first, convert(high, np.int32))
        for j in range(0, n, LANES):
            transpose_block(at(cells, first), at(starts, j), at(turned, first * stride + j), stride)


@inlined
def load_ranks(work: Work, cells: Memory, first: int) -> Lanes:
    """Sixteen ranks, of whatever width they are stored in."""
    if work.cell_bytes == 1:
        return convert(load(cells, first, LANES), np.int32)
    if work.cell_bytes == 2:
        return convert(load(recast(cells, np.uint16), first, LANES), np.int32)
    return load(recast(cells, np.int32), first, LANES)


@inlined
def copy_keys(work: Work, feature: int, keys: Memory) -> tuple[Word, Word]:
    """Like `fetch_keys`, after `fetch_all_keys`."""
    cells = at(work.turned, feature * work.stride * work.cell_bytes)
    for j in range(0, work.size, LANES):
        store(keys, j, load_ranks(work, cells, j))
    return np.int64(work.all_low[feature]), np.int64(work.all_high[feature])


@inlined
def fetch_keys(work: Work, feature: int, keys: Memory) -> tuple[Word, Word]:
    """Fill `keys` with the located rows' ranks, and return the lowest and the highest."""
    column, low, high, mask = first_cell(work, feature), ints(FAR), ints(0), work.rank_mask
    for j in range(0, work.size, LANES):
        key = gather_words(column, load(work.row_offsets, j, LANES)) & mask
        store(keys, j, key)
        low, high = minimum(low, key), maximum(high, key)
    return np.int64(lane_min(low)), np.int64(lane_max(high))


@inlined
def fetch_values(work: Work, feature: int) -> None:
    """Fill `values` for the located rows, from a table that holds the values themselves."""
    column = first_cell(work, feature)
    cells = recast(column, np.float64) if work.double else recast(column, np.float32)
    for j in range(0, work.size, LANES):
        store(work.values, j, floats(gather(cells, load(work.row_offsets, j, LANES))))
