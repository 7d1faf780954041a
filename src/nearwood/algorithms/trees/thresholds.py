"""Thresholds: midway between the values of the two rows beside a cut.

Those values lie in X, which is out of the cache. They are read last, so that the misses overlap.
"""

import numpy as np

from nearwood.algorithms.trees.constants import Work
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import recast


@kernel
def place_thresholds(work: Work) -> None:
    """Set `node_threshold` for all `splits`."""
    for i in range(work.n_nodes >> 1):
        node = work.splits[i]
        low = _value_at(work, work.node_left_row[node], work.node_code[node] >> 1)
        high = _value_at(work, work.node_right_row[node], work.node_code[node] >> 1)
        middle = low / 2 + high / 2
        middle = middle if low <= middle < high else low
        work.node_threshold[node] = np.inf if np.isnan(high) else middle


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
