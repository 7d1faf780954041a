"""A forest as one TreeEnsembleRegressor, which averages class shares or values."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees import LEAF, Forest, Nodes
from nearwood.export.graph import ML, Value, refusal
from nearwood.precision import find_fine_split

_MODES = np.array([b"BRANCH_LEQ", b"BRANCH_EQ", b"LEAF"], object)
_AT_MOST, _EQUAL, _END = range(3)
_BYTES_A_NODE, _BYTES_A_WEIGHT = 45, 20
_NO_LEVEL = -1
# onnxruntime merges neighbouring tests of whole numbers, and forgets where missing values go.
_CODE_SHIFT = 0.5


def require_float32_suffices(forest: Forest, blurred: Collection[int]) -> None:
    """Refuse a forest that needs more digits of its input than float32 has."""
    column = find_fine_split([forest.nodes(tree) for tree in range(forest.n_trees)], blurred)
    if column is not None:
        raise refusal(
            f"it splits column {column} (counting from 0) more finely than float32",
            "Export it with float64 inputs.",
        )


def average(X: Value, forest: Forest) -> Value:
    """The mean of the trees' class shares or values."""
    # The operator answers in float32, so a target's offset is kept out of it.
    offset = 0.0 if forest.n_classes else forest.nodes(0).value[0]
    tables = []
    for tree in range(forest.n_trees):
        nodes = forest.nodes(tree)
        table = _branches(nodes) | _leaves(nodes, offset)
        n_nodes, n_weights = len(table["nodes_nodeids"]), len(table["target_ids"])
        X.graph.reserve(n_nodes * _BYTES_A_NODE + n_weights * _BYTES_A_WEIGHT)
        table |= {
            "nodes_treeids": np.full(n_nodes, tree),
            "target_treeids": np.full(n_weights, tree),
        }
        tables.append(table)
    if forest.n_levels.any():
        X = X + _CODE_SHIFT * (forest.n_levels > 0)
    means = X.apply(
        "TreeEnsembleRegressor",
        domain=ML,
        n_targets=forest.values.shape[1],
        aggregate_function="AVERAGE",
        **{name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
    )
    return means.astype() + offset


def _branches(nodes: Nodes) -> dict[str, NDArray[Any]]:
    """The operator knows no subsets, so a split of a category becomes a chain of equalities."""
    owners, is_first = _links(nodes)
    ids, firsts = np.arange(len(owners)), np.flatnonzero(is_first)
    is_leaf, is_last = nodes.left[owners] == LEAF, np.append(is_first[1:], True)
    modes, values = np.where(is_leaf, _END, _AT_MOST), np.where(is_leaf, 0, nodes.threshold[owners])
    for node, levels in nodes.categories.items():
        chain = slice(firsts[node], firsts[node] + max(len(levels), 1))
        modes[chain], values[chain] = _EQUAL, levels + _CODE_SHIFT if len(levels) else _NO_LEVEL
    otherwise = np.where(is_last, firsts[nodes.right[owners]], ids + 1)
    return {
        "nodes_nodeids": ids,
        "nodes_modes": _MODES[modes],
        "nodes_featureids": np.where(is_leaf, 0, nodes.feature[owners]),
        "nodes_values_as_tensor": values,
        "nodes_truenodeids": np.where(is_leaf, 0, firsts[nodes.left[owners]]),
        "nodes_falsenodeids": np.where(is_leaf, 0, otherwise),
        "nodes_missing_value_tracks_true": nodes.missing_left[owners].astype(np.int64),
    }


def _links(nodes: Nodes) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """For each node of the operator's: the node of ours that it serves, and if it is the first."""
    lengths = np.ones(len(nodes), np.int64)
    lengths[list(nodes.categories)] = [max(len(levels), 1) for levels in nodes.categories.values()]
    owners = np.repeat(np.arange(len(nodes)), lengths)
    return owners, np.diff(owners, prepend=-1) > 0


def _leaves(nodes: Nodes, offset: Any) -> dict[str, NDArray[Any]]:
    leaves = np.flatnonzero(nodes.left == LEAF)
    values = nodes.value[leaves] - offset
    is_listed = values != 0
    is_listed[:, 0] |= ~is_listed.any(axis=1)  # Every leaf needs an entry.
    rows, targets = np.nonzero(is_listed)
    return {
        "target_nodeids": np.flatnonzero(_links(nodes)[1])[leaves[rows]],
        "target_ids": targets,
        "target_weights_as_tensor": values[rows, targets],
    }
