"""A grown tree, copied out of the workspace in the form that a Forest keeps."""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import LANES, MIXED, PURE, Work
from nearwood.algorithms.trees.leaves import describe, weigh, within_bounds
from nearwood.algorithms.trees.rows import block_length, is_pure
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    count,
    first_lanes,
    lane_numbers,
    load,
    recast,
    store_packed,
)


@kernel
def place_thresholds(work: Work) -> None:
    """Put each threshold midway between the rows beside its cut; last, so that misses overlap."""
    n_splits, splits = 0, work.open_nodes
    for first in range(0, work.n_nodes, LANES):
        chosen = (load(work.node_child, first, LANES) > 0) & first_lanes(
            work.n_nodes - first, LANES
        )
        store_packed(splits, n_splits, lane_numbers(LANES) + first, chosen)
        n_splits += count(chosen)
    for i in range(n_splits):
        node = splits[i]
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


@kernel
def harvest(
    work: Work,
    codes: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    values: NDArray[np.float64],
    impurities: NDArray[np.float64],
    row_counts: NDArray[np.int32],
    weights: NDArray[np.float64],
) -> None:
    """Fill these fields of a Forest, and list the splits in `splits`, all in preorder."""
    stack, n_splits, n_values, n_impurities, n_counted = work.open_nodes, 0, 0, 0, 0
    stack[0] = top = 0
    for i in range(len(codes)):
        node = stack[top]
        left, start, size = work.node_child[node], work.node_start[node], work.node_size[node]
        value, length = at(values, n_values * work.value_width), block_length(work, size)
        if left > 0:
            codes[i], thresholds[n_splits] = work.node_code[node], work.node_threshold[node]
            stack[top], stack[top + 1], work.splits[n_splits] = left + 1, left, node
            top, n_splits = top + 1, n_splits + 1
        else:
            codes[i], top = MIXED, top - 1
        if work.absolute:
            for output in range(work.n_outputs):
                value[output] = work.node_value[node * work.n_outputs + output]
            impurities[i], weights[i] = work.node_impurity[node], work.node_weights[node]
        elif left > 0:
            continue
        else:
            weights[n_counted] = weigh(work, start, length)
            if not is_pure(work, start, size):
                impurity = describe(work, node, value)
                if work.regression:
                    impurities[n_impurities] = impurity
                    n_impurities += 1
            elif work.regression:
                codes[i] = PURE
                for output in range(work.n_outputs):
                    value[output] = work.target[start + output * length]
            elif work.n_outputs == 1:
                codes[i], row_counts[n_counted] = PURE - work.label[start], length
                n_counted += 1
                continue
            else:
                codes[i] = PURE
                describe(work, node, value)
        if work.pass_bounds:
            _clip(work, node, value)
        row_counts[n_counted] = length
        n_values, n_counted = n_values + 1, n_counted + 1


@inlined
def _clip(work: Work, node: int, value: Memory) -> None:
    last = work.value_width - 1
    value[last] = within_bounds(work, node, value[last])
    if last:
        value[0] = 1 - value[1]
