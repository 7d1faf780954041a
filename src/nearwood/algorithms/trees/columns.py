"""Reading one feature for the rows of the open node."""

import numpy as np

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.constants import FAR, LANES, Work
from nearwood.algorithms.trees.criteria import floats
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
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
    where,
)

_BY_ROW = 8  # A node with under an eighth of the rows reads the copy that is stored by row.


@inlined
def _locate(work: Work, feature: int) -> tuple[Memory, int]:
    """The feature's first cell, and how many cells apart its rows are."""
    if work.size * _BY_ROW < work.by_row_rows:
        return at(work.by_row, feature * work.cell_bytes), work.n_features
    return at(work.by_column, feature * work.n_rows * work.cell_bytes), 1


@inlined
def _row_numbers(work: Work, j: int) -> Lanes:
    """Sixteen of the node's rows, with its first in place of those past its end."""
    rows = at(work.row, work.start)
    return where(first_lanes(work.size - j, LANES), load(rows, j, LANES), rows[0])


@inlined
def fetch_keys(work: Work, feature: int, keys: Memory) -> tuple[int, int]:
    """Fill `keys` with the rows' ranks, and return the lowest and the highest."""
    column, step = _locate(work, feature)
    low, high, step, mask = ints(FAR), ints(0), step * work.cell_bytes, work.rank_mask
    for j in range(0, work.size, LANES):
        key = gather_words(column, _row_numbers(work, j) * step) & mask
        store(keys, j, key)
        low, high = minimum(low, key), maximum(high, key)
    return np.int64(lane_min(low)), np.int64(lane_max(high))


@inlined
def fetch_values(work: Work, feature: int) -> None:
    """Fill `values` from a table that holds the values themselves."""
    column, step = _locate(work, feature)
    cells = recast(column, np.float64) if work.double else recast(column, np.float32)
    for j in range(0, work.size, LANES):
        store(work.values, j, floats(gather(cells, _row_numbers(work, j) * step)))
