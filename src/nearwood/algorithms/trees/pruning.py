"""Cost-complexity pruning (Breiman and others, 1984): the subtree of least loss + alpha * leaves.

As alpha rises, each split collapses at its own *price*: the loss that its subtree saves, for each
leaf that it adds. A split takes with it the splits below that would have lasted longer. Keeping
those in a heap, and merging the children's heaps, gives all prices in one pass from the leaves.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.assembly import from_nodes
from nearwood.algorithms.trees.forest import Forest, join
from nearwood.algorithms.trees.nodes import LEAF, Nodes, measure_falls
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.threads import each

_EMPTY = -1


def prune(forest: Forest, alpha: float, threads: int = 1) -> Forest:
    """The forest without the splits whose price is at most `alpha`."""

    def prune_one(tree: int) -> Forest:
        nodes = forest.nodes(tree)
        kept = replace(nodes, left=np.where(_price_splits(nodes)[0] <= alpha, LEAF, nodes.left))
        return from_nodes(
            [kept],
            n_features=forest.n_features,
            n_classes=forest.n_classes,
            n_levels=forest.n_levels,
            criterion=forest.criterion,
        )

    pruned = join(each(prune_one, range(forest.n_trees), threads))
    return replace(pruned, seeds=forest.seeds, bag=forest.bag)


def pruning_path(nodes: Nodes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each alpha at which a tree shrinks, from 0, and its leaves' total impurity from there on."""
    prices, savings = _price_splits(nodes)
    steps = np.flatnonzero(~np.isnan(savings))
    steps = steps[np.argsort(prices[steps], kind="stable")]
    leaves = nodes.left == LEAF
    unpruned = nodes.impurity[leaves] @ nodes.weight[leaves] / nodes.weight[0]
    return np.append(0.0, prices[steps]), np.cumsum(np.append(unpruned, savings[steps]))


def _price_splits(nodes: Nodes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each split's price, and the loss that its collapse adds: NaN if an ancestor goes first."""
    savings = np.where(nodes.left == LEAF, np.nan, measure_falls(nodes) / nodes.weight[0])
    prices, counts = np.zeros(len(nodes)), np.ones(len(nodes))
    below, tops = np.full((len(nodes), 2), _EMPTY), np.full(len(nodes), _EMPTY)
    _collapse(nodes.right, prices, savings, counts, below, tops)
    return prices, savings


@kernel
def _collapse(
    right: NDArray,
    prices: NDArray,
    savings: NDArray,
    counts: NDArray,
    below: NDArray,
    tops: NDArray,
) -> None:
    """`tops` has the top of each subtree's heap, and `below` each split's two children in it."""
    for node in range(len(right) - 1, -1, -1):
        if right[node] == LEAF:
            continue
        top = _merge(prices, below, tops[node + 1], tops[right[node]])
        while top != _EMPTY and prices[top] > savings[node] / counts[node]:
            savings[node], counts[node] = savings[node] + savings[top], counts[node] + counts[top]
            savings[top], top = np.nan, _merge(prices, below, below[top, 0], below[top, 1])
        prices[node], below[node, 0], tops[node] = savings[node] / counts[node], top, node


@inlined
def _merge(prices: NDArray, below: NDArray, first: int, second: int) -> int:
    """Merge two skew heaps, and return the top."""
    top = last = _EMPTY
    while first != _EMPTY or second != _EMPTY:
        if first == _EMPTY or (second != _EMPTY and prices[second] > prices[first]):
            first, second = second, first
        if last == _EMPTY:
            top = first
        else:
            below[last, 0] = first
        if second == _EMPTY:
            break
        last, first = first, below[first, 1]
        below[last, 1] = below[last, 0]
    return top
