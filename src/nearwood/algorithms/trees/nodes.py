"""One tree as plain NumPy arrays, with an entry for every node."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import MIXED, PURE
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import pointer

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

LEAF = -1


@dataclass(frozen=True, eq=False)
class Nodes:
    """Node 0 is the root, and a Forest numbers the others in preorder.

    A leaf has LEAF for `left`, `right` and `feature`. A row goes left if its value is at most
    `threshold` or, in a category column, if its code is among `categories[node]`; so a level that
    was never seen goes right. A missing value goes left where `missing_left` is set. `threshold`
    is NaN where it has no meaning.

    `value` is nodes by classes (shares, output after output), or nodes by outputs. `n_rows` counts
    a row once however often it was drawn, and `weight` counts every draw.
    """

    left: NDArray[np.int64]
    right: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    categories: dict[int, NDArray[np.int32]]
    value: NDArray[np.float64]
    n_rows: NDArray[np.int64]
    weight: NDArray[np.float64]
    impurity: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.left)

    @cached_property
    def parent(self) -> NDArray[np.int64]:
        """Each node's parent; -1 for the root."""
        parent, splits = np.full(len(self), -1), np.flatnonzero(self.left != LEAF)
        parent[self.left[splits]] = parent[self.right[splits]] = splits
        return parent

    @cached_property
    def depth(self) -> NDArray[np.int64]:
        """How many splits lie above each node."""
        depth, ancestor = (self.parent >= 0).astype(np.int64), np.maximum(self.parent, 0)
        for _ in range(len(self).bit_length()):  # Each round doubles the distance climbed.
            if not ancestor.any():
                break
            depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
        return depth


def unfold(tree: "Forest") -> Nodes:
    """The nodes of a forest of one tree; or of several, numbered on from tree to tree."""
    codes = tree.codes.astype(np.int32)
    sizes, splits = np.empty_like(codes), np.flatnonzero(codes >= 0)
    count_subtrees(codes, sizes, np.zeros_like(codes))
    left, right, feature = np.full((3, len(codes)), LEAF)
    left[splits], right[splits] = splits + 1, splits + 1 + sizes[splits + 1]
    feature[splits] = codes[splits] >> 1
    of_levels = splits[tree.n_levels[feature[splits]] > 0]
    subsets = (
        np.split(tree.subset_levels.astype(np.int32), tree.subset_sizes.cumsum())
        if len(of_levels)
        else []
    )
    threshold = np.full(len(codes), np.nan)
    threshold[splits], threshold[of_levels] = tree.thresholds, np.nan
    if tree.criterion:
        value, n_rows, weight, impurity = _derive_statistics(tree, left, right)
    else:
        stored = tree.values, tree.row_counts, tree.weights, tree.impurities
        value, n_rows, weight, impurity = (array.astype(np.float64) for array in stored)
    shape = left, right, feature, threshold, (codes >= 0) & (codes & 1 == 1)
    categories = dict(zip(of_levels.tolist(), subsets, strict=False))
    return Nodes(*shape, categories, value, n_rows.astype(np.int64), weight, impurity)


@np.errstate(all="ignore")
def _derive_statistics(tree: "Forest", left: NDArray, right: NDArray) -> tuple[NDArray[Any], ...]:
    codes, leaves, splits = tree.codes, np.flatnonzero(left == LEAF), np.flatnonzero(left != LEAF)
    value = np.zeros((len(codes), tree.values.shape[1]))
    if len(tree.n_classes) == 1:
        pure = np.flatnonzero(codes <= PURE)
        value[codes == MIXED], value[pure, PURE - codes[pure]] = tree.values, 1
    else:
        value[leaves] = tree.values
    n_rows, weight, loss = np.zeros((3, len(codes)))
    n_rows[leaves], weight[leaves] = tree.row_counts, tree.weights
    _add_up(right, n_rows)
    _add_up(right, weight)
    _average_up(right, weight, value)
    if tree.criterion == "gini":
        return value, n_rows, weight, np.einsum("ij,ij->i", value, 1 - value) / tree.n_outputs
    if tree.criterion == "entropy":
        bits = 0.0 - (value * np.log2(np.where(value > 0, value, 1))).sum(axis=1)
        return value, n_rows, weight, bits / tree.n_outputs
    # A split's loss is that of its children, plus that of predicting their means by its own.
    loss[codes == MIXED] = tree.impurities * weight[codes == MIXED]
    for children in (left[splits], right[splits]):
        own, pooled = value[children], value[splits]
        if tree.criterion == "poisson":
            logs = np.log1p((own - pooled) / pooled, out=np.zeros_like(own), where=own > 0)
            between = np.maximum(own * logs - (own - pooled), 0)
        else:
            between = (own - pooled) ** 2
        loss[splits] += weight[children] * between.mean(axis=1)
    _add_up(right, loss)
    return value, n_rows, weight, loss / weight


def measure_falls(nodes: Nodes) -> NDArray[np.float64]:
    """How much each node's split lowers weight * impurity; 0 for a leaf."""
    loss = nodes.weight * nodes.impurity
    return np.where(
        nodes.left == LEAF, 0, np.maximum(loss - loss[nodes.left] - loss[nodes.right], 0)
    )


def measure_importances(nodes: Nodes, n_features: int) -> NDArray[np.float64]:
    """Each feature's share of a tree's fall in weighted impurity."""
    falls = measure_falls(nodes)
    return np.bincount(np.maximum(nodes.feature, 0), falls, n_features) / (falls.sum() or 1)


@kernel
def count_subtrees(codes: NDArray, sizes: NDArray, totals: NDArray) -> None:
    """Fill `sizes` with each subtree's number of nodes, and add each split's leaves' `totals`."""
    size, total = pointer(sizes), pointer(totals)
    for node in range(len(codes) - 1, -1, -1):
        size[node] = 1
        if codes[node] >= 0:
            right = node + 1 + size[node + 1]
            size[node] = 1 + size[node + 1] + size[right]
            total[node] = total[node + 1] + total[right]


@kernel
def _add_up(right: NDArray, totals: NDArray) -> None:
    for node in range(len(right) - 1, -1, -1):
        if right[node] != LEAF:
            totals[node] += totals[node + 1] + totals[right[node]]


@kernel
def _average_up(right: NDArray, weight: NDArray, value: NDArray) -> None:
    for node in range(len(right) - 1, -1, -1):
        if right[node] != LEAF:
            share = weight[right[node]] / weight[node]
            for k in range(value.shape[1]):
                low = value[node + 1, k]
                value[node, k] = low + (value[right[node], k] - low) * share
