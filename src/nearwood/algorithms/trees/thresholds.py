"""Thresholds: midway between the values of the two rows beside a cut.

Those values lie in X, which is out of the cache. So a split only asks for them, and its threshold
is placed with some others', once they have arrived.
"""

import numpy as np

from nearwood.algorithms.trees.constants import Work
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import prefetch, recast
from nearwood.runtime.structs import run

BATCH = 32


@inlined
def await_threshold(work: Work) -> None:
    """Enter the open node, which has just been split."""
    for row in (work.node_left_row[work.node], work.node_right_row[work.node]):
        cell = work.source_row[row] * work.n_features + work.best_feature
        prefetch(work.source, cell * work.source_bytes)
    work.unplaced[work.n_unplaced] = work.node
    work.n_unplaced += 1
    if work.n_unplaced == BATCH:
        run(work.place_thresholds, work)


@kernel
def place_thresholds(work: Work) -> None:
    """Set `node_threshold` for the splits that wait."""
    for i in range(work.n_unplaced):
        node = work.unplaced[i]
        low = _value_at(work, work.node_left_row[node], work.node_code[node] >> 1)
        high = _value_at(work, work.node_right_row[node], work.node_code[node] >> 1)
        middle = low / 2 + high / 2
        middle = middle if low <= middle < high else low
        work.node_threshold[node] = np.inf if np.isnan(high) else middle
    work.n_unplaced = 0


@inlined
def _value_at(work: Work, table_row: int, feature: int) -> float:
    row = np.int64(work.source_row[table_row])
    cells = recast(work.source, np.float64) if work.double else recast(work.source, np.float32)
    if not work.sparse:
        return np.float64(cells[row * work.n_features + feature])
    first, stop = work.row_starts[row], work.row_starts[row + 1]
    while first < stop:
        middle = first + stop >> 1
        if work.row_columns[middle] == feature:
            return cells[middle]
        first, stop = (middle + 1, stop) if work.row_columns[middle] < feature else (first, middle)
    return 0.0
