"""Grown trees, copied out of the workspace in the form that a Forest keeps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import EFFORT, MIXED, PURE, ROOT, Work
from nearwood.algorithms.trees.grow import NEW_TREE
from nearwood.algorithms.trees.leaves import describe, strays, within_bounds
from nearwood.algorithms.trees.rows import block_length, is_pure, sum_weights
from nearwood.algorithms.trees.sampling import draw_sample
from nearwood.algorithms.trees.thresholds import place_thresholds
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at, pointers, prefetch
from nearwood.runtime.structs import run

_AHEAD = 4096  # Preorder stays about this near the order of numbers, so nodes can be prefetched.


class _Crop(NamedTuple):
    """Where the next tree goes in each of these fields of a Forest."""

    codes: Memory
    thresholds: Memory
    values: Memory
    impurities: Memory
    row_counts: Memory
    weights: Memory


@kernel
def harvest(
    work: Work,
    seeds: NDArray[np.int64],
    sizes: NDArray[np.int64],
    most_leaves: int,
    most_mixed: int,
    codes: NDArray[np.int32],
    thresholds: NDArray[np.float64],
    values: NDArray[np.float64],
    impurities: NDArray[np.float64],
    row_counts: NDArray[np.int32],
    weights: NDArray,
) -> tuple[int, int, int]:
    """Harvest the first seed's tree, which is grown, then grow and harvest the others.

    Return how many trees, leaves and mixed leaves that makes. If it stops early, for lack of room
    or to listen for Ctrl-C, the next tree has been begun.
    """
    crop = pointers(_Crop(codes, thresholds, values, impurities, row_counts, weights))
    trees = leaves = mixed = effort = 0
    while True:
        crop, sizes[trees] = _harvest_tree(work, crop), 2 * work.n_leaves - 1
        trees, leaves, mixed = trees + 1, leaves + work.n_leaves, mixed + work.n_mixed
        if trees == len(seeds):
            break
        if work.n_draws:
            aliases = work.alias_chances, work.alias_pairs, work.n_aliases
            draw_sample(seeds[trees], work.n_draws, *aliases, work.row_weights, work.n_rows)
        run(work.grow, work, seeds[trees], NEW_TREE)
        effort += work.effort + work.n_entries + work.n_draws
        fits = leaves + work.n_leaves <= most_leaves and mixed + work.n_mixed <= most_mixed
        if effort > 4 * EFFORT or not (work.is_grown and fits):
            break
    return trees, leaves, mixed


@inlined
def _harvest_tree(work: Work, crop: _Crop) -> _Crop:
    codes, thresholds, values, impurities, row_counts, weights = crop
    leaves, places = work.keys, work.best_keys  # Free now, and long enough for every node listed.
    n_listed = _traverse(work, codes, 2 * work.n_leaves - 1, leaves, places)
    place_thresholds(work, thresholds)
    n_values = n_impurities = 0
    for i in range(n_listed):
        node = np.int64(leaves[i])
        prefetch(work.node_start, 2 * i + _AHEAD)
        prefetch(work.node_size, 2 * i + _AHEAD)
        start, size = np.int64(work.node_start[node]), np.int64(work.node_size[node])
        value, length = at(values, n_values * work.value_width), block_length(work, size)
        code, row_counts[i] = MIXED, length
        if work.absolute:
            for output in range(work.n_outputs):
                value[output] = work.node_value[node * work.n_outputs + output]
            impurities[i], weights[i] = work.node_impurity[node], work.node_weights[node]
        else:
            weights[i] = sum_weights(work, start, start + length)
            if not is_pure(work, start, size) or strays(work, node):
                impurity = describe(work, node, value)
                if work.regression:
                    impurities[n_impurities] = impurity
                    n_impurities += 1
            elif work.regression:
                code = PURE
                for output in range(work.n_outputs):
                    value[output] = work.target[start + output * length]
            elif work.n_outputs == 1:
                codes[places[i]] = PURE - work.label[start]
                continue
            else:
                code = PURE
                describe(work, node, value)
        if not work.node_split[node]:
            codes[places[i]] = code
        if work.pass_bounds:
            _clip(work, node, value)
        n_values += 1
    return _Crop(
        at(codes, 2 * work.n_leaves - 1),
        at(thresholds, work.n_leaves - 1),
        at(values, n_values * work.value_width),
        at(impurities, n_listed if work.absolute else n_impurities),
        at(row_counts, n_listed),
        at(weights, n_listed),
    )


@inlined
def _traverse(work: Work, codes: Memory, n_nodes: int, listed: Memory, places: Memory) -> int:
    """List the nodes to describe and their places in preorder, with no branch to mispredict."""
    stack, top, n_splits, n_listed = work.open_nodes, 0, 0, 0
    node = ROOT
    for i in range(n_nodes):
        split = work.node_split[node]
        prefetch(work.node_split, i + _AHEAD)
        prefetch(work.split_code, i + _AHEAD >> 1)
        is_split = int(split > 0)
        codes[i], work.preorder[n_splits] = work.split_code[split], split
        listed[n_listed], places[n_listed] = node, i
        n_splits, n_listed = n_splits + is_split, n_listed + (1 if work.absolute else 1 - is_split)
        # A split goes on to its left child and stacks the right; a leaf takes the last one stacked.
        waiting, stack[top + 1] = stack[top], 2 * split + 1
        node, top = 2 * split + (waiting & is_split - 1), top + 2 * is_split - 1
    return n_listed


@inlined
def _clip(work: Work, node: int, value: Memory) -> None:
    last = work.value_width - 1
    value[last] = within_bounds(work, node, value[last])
    if last:
        value[0] = 1 - value[1]
