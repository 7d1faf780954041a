"""What a node's rows predict, and the bounds that monotonic constraints put on that."""

import numpy as np

from nearwood.algorithms.trees.constants import Work
from nearwood.algorithms.trees.rows import block_length
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at


@inlined
def weigh(work: Work, start: int, length: int) -> float:
    weight = 0.0
    for j in range(start, start + length):
        weight += work.weight[j]
    return weight


@inlined
def describe(work: Work, node: int, value: Memory) -> float:
    """Fill `value` with class shares, means or medians. Return a regression's impurity."""
    start, size = np.int64(work.node_start[node]), np.int64(work.node_size[node])
    length = block_length(work, size)
    weight, loss = weigh(work, start, length), 0.0
    if not work.regression:
        for k in range(work.value_width):
            value[k] = 0.0
        for j in range(start, start + size):
            value[work.label[j]] += work.weight[j]
        for k in range(work.value_width):
            value[k] /= weight
        return 0.0
    for output in range(work.n_outputs):
        first, end = start + output * length, start + (output + 1) * length
        if work.absolute:
            value[output] = _median(work, first, end, weight)
        else:
            value[output] = _mean(work, first, end, weight)
        for j in range(first, end):
            loss += work.weight[j] * _loss(work, work.target[j], value[output])
    return max(loss, 0.0) / (weight * work.n_outputs)


@inlined
def _mean(work: Work, first: int, end: int, weight: float) -> float:
    excess = 0.0
    for j in range(first, end):
        excess += work.weight[j] * (work.target[j] - work.target[first])
    return work.target[first] + excess / weight


@inlined
def _median(work: Work, first: int, end: int, weight: float) -> float:
    """Halfway between two targets if the weight divides evenly there."""
    j, reached, slack = first, 2.0 * work.weight[first], weight * 1e-14
    while reached < weight - slack and j + 1 < end:
        j += 1
        reached += 2.0 * work.weight[j]
    even = reached <= weight + slack and j + 1 < end
    return (work.target[j] + work.target[j + even]) / 2


@inlined
def _loss(work: Work, target: float, value: float) -> float:
    if work.absolute:
        return abs(target - value)
    if work.shifts_targets:
        return (target - value) ** 2
    return value - target + (target * np.log1p((target - value) / value) if target else 0.0)


@kernel
def note_median(work: Work) -> None:
    """Describe the open node now: no parent's median follows from its children's."""
    value = at(work.node_value, work.node * work.n_outputs)
    work.node_impurity[work.node] = describe(work, work.node, value)
    work.node_weights[work.node] = weigh(work, work.start, block_length(work, work.size))


@kernel
def pass_bounds(work: Work) -> None:
    """Hand a split's bounds to its children, with a new one between them if it is constrained."""
    node, left, middle = work.node, 2 * work.n_splits - 2, 0.0
    for child in (left, left + 1):
        work.node_floor[child] = work.node_floor[node]
        work.node_ceiling[child] = work.node_ceiling[node]
    direction = work.directions[work.best_feature]
    if direction:
        for child in (left, left + 1):
            describe(work, child, work.taken)
            middle += within_bounds(work, node, work.taken[work.value_width - 1]) / 2
        lower, upper = (left, left + 1) if direction > 0 else (left + 1, left)
        work.node_ceiling[lower] = work.node_floor[upper] = middle


@inlined
def strays(work: Work, node: int) -> bool:
    """Whether a node of one class is out of bounds, as rounding can leave it under huge weights."""
    if not work.pass_bounds or work.regression:
        return False
    share = 1.0 if work.label[work.node_start[node]] == work.value_width - 1 else 0.0
    return within_bounds(work, node, share) != share


@inlined
def within_bounds(work: Work, node: int, value: float) -> float:
    """The search kept the value within the node's bounds; this keeps rounding from leaving them."""
    return min(max(value, work.node_floor[node]), work.node_ceiling[node])
