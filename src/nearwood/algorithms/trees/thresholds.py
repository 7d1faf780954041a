"""Thresholds: midway between the values of a cut's two *neighbours*, the rows nearest to it.

A neighbour is noted as its row, whose value is in X and so out of the cache; those are read last,
so that the misses overlap. If the table has kept the value of its key, it is noted as ~key instead.
"""

import numpy as np

from nearwood.algorithms.trees.constants import Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import Memory, recast


@inlined
def place_thresholds(work: Work, thresholds: Memory) -> None:
    """Fill in the thresholds of the splits in `preorder`."""
    for i in range(work.n_leaves - 1):
        split = work.preorder[i]
        if work.keeps_thresholds:
            thresholds[i] = work.split_threshold[split]
            continue
        low = _value_at(work, work.split_below[split], work.split_code[split] >> 1)
        high = _value_at(work, work.split_above[split], work.split_code[split] >> 1)
        middle = low / 2 + high / 2
        middle = middle if low <= middle < high else low
        thresholds[i] = np.inf if np.isnan(high) else middle


@inlined
def _value_at(work: Work, neighbour: int, feature: int) -> float:
    if neighbour < 0:
        return work.levels[feature * work.level_stride + ~neighbour]
    row = np.int64(work.source_row[neighbour])
    cells, place = recast(work.source, np.float64), row * work.n_features + feature
    if not work.source_is_double:
        return np.float64(recast(work.source, np.float32)[place])
    if not work.source_is_sparse:
        return cells[place]
    first, stop = work.row_starts[row], work.row_starts[row + 1]
    while first < stop:
        middle = first + stop >> 1
        if work.row_columns[middle] == feature:
            return cells[middle]
        first, stop = (middle + 1, stop) if work.row_columns[middle] < feature else (first, middle)
    return 0.0
