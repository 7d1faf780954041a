"""A Forest from plain nodes: trees that were pruned, written by hand or grown elsewhere."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import require, require_indices, require_shape
from nearwood.algorithms.trees.constants import MIXED, PURE
from nearwood.algorithms.trees.forest import Forest, stack_fields
from nearwood.algorithms.trees.nodes import LEAF, Nodes
from nearwood.runtime.jit import kernel


def from_nodes(
    trees: Sequence[Nodes],
    *,
    n_features: int,
    n_classes: tuple[int, ...],
    n_levels: NDArray[np.int32] | None = None,
    criterion: str | None = None,
) -> Forest:
    """A checked forest with no bag. `n_classes` has an entry for each output, or none.

    Nodes may be numbered in any order from the root, 0, and those that it does not reach are
    dropped. With a `criterion`, inner nodes' statistics are not kept but derived from the leaves'.
    """
    n_levels = np.zeros(n_features, np.int32) if n_levels is None else np.array(n_levels, np.int32)
    crops = [_fold(nodes, n_levels, n_classes, criterion) for nodes in trees]
    parts = stack_fields([crop | {"sizes": [len(crop["codes"])]} for crop in crops])
    seeds = np.zeros(len(trees), np.int64)
    forest = Forest(n_levels, tuple(map(int, n_classes)), criterion, seeds, None, **parts)
    forest.check()
    return forest


def _fold(
    nodes: Nodes, n_levels: NDArray[np.int32], n_classes: tuple[int, ...], criterion: str | None
) -> dict[str, NDArray[Any]]:
    order = _preorder(np.array(nodes.left, np.int64), np.array(nodes.right, np.int64))
    is_split = nodes.left[order] != LEAF
    at_splits, at_leaves = np.flatnonzero(is_split), np.flatnonzero(~is_split)
    splits, leaves = order[at_splits], order[at_leaves]
    features = nodes.feature[splits]
    require_indices("a tree's features", features, len(n_levels))
    of_levels = n_levels[features] > 0
    subsets = [np.unique(nodes.categories[node]) for node in splits[of_levels].tolist()]
    codes = np.full(len(order), MIXED, np.int32)
    codes[at_splits] = 2 * features + nodes.missing_left[splits]
    counted = valued = impure = order
    if criterion and len(n_classes) == 1:
        shares = nodes.value.take(leaves, axis=0)
        rows, classes = np.divmod(np.flatnonzero(shares != 0), shares.shape[1])
        is_pure = (np.bincount(rows)[rows] == 1) & (shares[rows, classes] == 1)
        codes[at_leaves[rows[is_pure]]] = PURE - classes[is_pure]
        counted, valued, impure = leaves, leaves[codes[at_leaves] == MIXED], leaves[:0]
    elif criterion:
        is_pure = nodes.impurity[leaves] == 0
        codes[at_leaves[is_pure]] = PURE
        counted, valued, impure = leaves, leaves, leaves[:0] if n_classes else leaves[~is_pure]
    return {
        "codes": codes,
        "thresholds": np.where(of_levels, 0.0, nodes.threshold[splits]),
        "values": nodes.value.take(valued, axis=0).astype(np.float64),
        "impurities": nodes.impurity[impure].astype(np.float64),
        "row_counts": nodes.n_rows[counted].astype(np.int32),
        "weights": nodes.weight[counted].astype(np.float64),
        "subset_sizes": np.array([len(subset) for subset in subsets], np.int32),
        "subset_levels": np.concatenate([n_levels[:0], *subsets]).astype(np.int32),
    }


def _preorder(left: NDArray[np.int64], right: NDArray[np.int64]) -> NDArray[np.int64]:
    require_shape("a tree", right, len(left))
    require_indices("a tree", left, len(left), LEAF)
    require_indices("a tree", right[left != LEAF], len(left))
    order = np.empty_like(left)
    count = _visit(left, right, np.zeros(len(left) + 2, np.int64), order)
    require(count > 0, "a tree has a cycle, or no root")
    return order[:count]


@kernel
def _visit(left: NDArray, right: NDArray, stack: NDArray, order: NDArray) -> int:
    """Fill `order` and count its nodes, or return 0 if there is no end to them."""
    top = 0
    for count in range(len(order)):
        node = order[count] = stack[top]
        stack[top], stack[top + 1] = right[node], left[node]
        top += -1 if left[node] == LEAF else 1
        if top < 0:
            return count + 1
    return 0
