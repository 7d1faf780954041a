"""A grown tree, copied out of the workspace in the form that a Forest keeps."""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import MIXED, PURE, Work
from nearwood.algorithms.trees.leaves import describe, within_bounds
from nearwood.algorithms.trees.rows import block_length, is_pure, sum_weights
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at


@kernel
def harvest(
    work: Work,
    codes: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    values: NDArray[np.float64],
    impurities: NDArray[np.float64],
    row_counts: NDArray[np.int32],
    weights: NDArray,
) -> None:
    """Fill these fields of a Forest, and list the splits in `splits`, all in preorder."""
    stack, n_splits, n_values, n_impurities, n_counted = work.open_nodes, 0, 0, 0, 0
    stack[0] = top = 0
    for i in range(len(codes)):
        node = np.int64(stack[top])
        left, start = work.node_child[node], np.int64(work.node_start[node])
        size = np.int64(work.node_size[node])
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
            weights[n_counted] = sum_weights(work, start, start + length)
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
