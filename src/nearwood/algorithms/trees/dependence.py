"""Partial dependence: a tree's mean answer when some features are fixed (Friedman, 2001).

A point follows the splits of the fixed features. At any other it goes both ways, in the shares of
the training weight that did:

    dependence(x) = sum over the leaves that x can reach of share(leaf) * value(leaf).
"""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.nodes import LEAF, Nodes
from nearwood.runtime.threads import blocks

_MOST_VISITS = 1 << 20  # Points times nodes, at once.


def partial_dependence(nodes: Nodes, grid: NDArray, place_of: NDArray[np.intp]) -> NDArray:
    """The first value at each point. Feature f is column place_of[f] of the grid, or free if -1."""
    means = np.zeros(len(grid))
    for start, stop in blocks(len(grid), max(1, _MOST_VISITS // len(nodes))):
        means[start:stop] = _descend(nodes, grid[start:stop], place_of)
    return means


def _descend(nodes: Nodes, grid: NDArray, place_of: NDArray[np.intp]) -> NDArray:
    """All points step down a level together."""
    point, means = np.arange(len(grid)), np.zeros(len(grid))
    node, share = np.zeros_like(point), np.ones(len(grid))
    while len(node):
        ends = nodes.left[node] == LEAF
        means += np.bincount(point[ends], share[ends] * nodes.value[node[ends], 0], len(grid))
        point, node, share = point[~ends], node[~ends], share[~ends]
        to_left = nodes.weight[nodes.left[node]] / nodes.weight[node]
        place = place_of[nodes.feature[node]]
        fixed = place >= 0
        to_left[fixed] = _goes_left(nodes, node[fixed], grid[point[fixed], place[fixed]])
        share = np.concatenate([share * to_left, share * (1 - to_left)])
        point, node = np.tile(point, 2), np.concatenate([nodes.left[node], nodes.right[node]])
        point, node, share = point[share > 0], node[share > 0], share[share > 0]
    return means


def _goes_left(nodes: Nodes, splits: NDArray, values: NDArray) -> NDArray[np.bool_]:
    left = values <= nodes.threshold[splits]
    for i in np.flatnonzero(np.isnan(nodes.threshold[splits])):
        left[i] = values[i] in nodes.categories[splits[i]]
    return np.where(np.isnan(values), nodes.missing_left[splits], left)
