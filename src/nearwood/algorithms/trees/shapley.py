"""Exact SHAP values: each feature's fair share of a prediction.

Knowing only some features, a tree follows the row at their splits, and averages by training weight
at the others (Lundberg and others, 2020). A leaf of value v is then reached with a product over
the features j on its path: of o_j if j is known, which is 1 if the row passes all its tests and
else 0, or of z_j, the share of the training weight that does. The Shapley value of such a product
is an integral (Owen, 1972):

    share_i = v (o_i - z_i) * integral over t from 0 to 1 of  product over j != i of f_j(t),
    where  f_j(t) = (1 - t) z_j + t o_j.

With D features on a path the integrand is a polynomial of degree D - 1, so Gauss's rule is exact
with D / 2 points. Only o depends on the row: the lanes of a vector are rows, and nothing branches.
"""

from functools import cache, partial, reduce
from operator import iadd
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, require_finite, require_width
from nearwood.algorithms.trees.forest import Forest
from nearwood.algorithms.trees.nodes import LEAF, Nodes, unfold
from nearwood.runtime import simd
from nearwood.runtime.buffers import aligned_zeros
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.threads import blocks, each, run_in_blocks

LANES = 16
_NODE_VISITS_AN_ITEM = 200_000
_BATCH_NODES = 4096  # Smaller trees go to the kernel together.
_ITEMS = 32  # With fewer groups of rows than this, the trees are shared out too.
_MOST_PART_BYTES = 1 << 27  # Of all such parts together.
_MOST_KEPT_BYTES = 1 << 28


class _Batch(NamedTuple):
    """Some trees in preorder, end to end, and the points and weights of Gauss's rule for them."""

    parent: NDArray[np.int64]
    depth: NDArray[np.int64]
    feature: NDArray[np.int64]
    threshold: NDArray[np.float64]
    missing_left: NDArray[np.bool_]
    subset_starts: NDArray[np.int64]  # Where the levels that each node sends left begin.
    subsets: NDArray[np.float64]
    weight: NDArray[np.float64]
    value: NDArray[np.float64]
    mean_sum: NDArray[np.float64]  # Of the trees' expected values.
    points: NDArray[np.float64]
    point_weights: NDArray[np.float64]
    height: int  # Of the deepest tree.
    n_points: int
    n_values: int


class _Path(NamedTuple):
    """The splits above the current node, by depth. z and o cover a feature's earlier splits too."""

    feature: NDArray[np.int64]
    z: NDArray[np.float64]
    o: NDArray[np.float64]  # (depth, LANES)
    if_passed: NDArray[np.float64]  # (depth, points): weight * (o - z) / f(t), where o is 1.
    lowest: NDArray[np.int64]  # The depth of each feature's last split, above a leaf.
    seen_at: NDArray[np.int64]  # By feature: the visit at which it was last listed in `lowest`.
    product: NDArray[np.float64]  # (points, LANES)


# Unfolding a tree costs more than explaining a row, so what is not too large is kept.
_kept: WeakKeyDictionary[Forest, dict[tuple[int, int], _Batch]] = WeakKeyDictionary()


def shap_values(forest: Forest, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
    """Rows by features by values. Over features they add up to the answer less `expected_value`."""
    require_width(X, forest.n_features)
    require_finite(X, allow_missing=not isinstance(X, SparseRows))
    (n_rows, n_features), n_values = X.shape, forest.values.shape[1]
    n_groups = -(-n_rows // LANES)
    padded = np.zeros((n_groups * LANES, n_features))
    padded[:n_rows] = X.to_dense() if isinstance(X, SparseRows) else X
    groups = padded.reshape(n_groups, LANES, n_features).transpose(0, 2, 1).copy()
    spans = _spans(forest)
    room = _MOST_PART_BYTES // max(groups.nbytes * n_values, 1)  # Each part has its own shares.
    n_parts = min(len(spans), -(-_ITEMS // max(n_groups, 1)), max(room, 1))

    def add_part(part: int) -> NDArray:
        shares = aligned_zeros((n_groups, n_features, n_values, LANES), np.float64)
        for span in spans[part::n_parts]:
            batch = _find_batch(forest, span)
            step = max(1, min(_NODE_VISITS_AN_ITEM // len(batch.parent), n_groups // threads))
            add = partial(_add_batch, batch, groups, shares)
            run_in_blocks(add, n_rows=n_groups, block_rows=step, threads=threads)
        return shares

    shares = reduce(iadd, each(add_part, range(n_parts), threads))
    shares /= forest.n_trees
    return shares.transpose(0, 3, 1, 2).reshape(-1, n_features, n_values)[:n_rows]


def expected_value(forest: Forest) -> NDArray[np.float64]:
    """The answer when no feature is known: the leaves' values, averaged by training weight."""
    sums = [_find_batch(forest, span).mean_sum for span in _spans(forest)]
    return np.sum(sums, axis=0) / forest.n_trees


def leaf_values(forest: Forest, leaves: NDArray[np.int64]) -> NDArray[np.float64]:
    """What each tree says at one of its leaves, as `apply` numbers them: trees by values."""
    nodes, found = forest.starts[:-1] + leaves, []
    for first, stop in _spans(forest):
        value = _find_batch(forest, (first, stop)).value
        found.append(value[nodes[first:stop] - forest.starts[first]])
    return np.concatenate(found)


def _spans(forest: Forest) -> list[tuple[int, int]]:
    return blocks(forest.n_trees, _BATCH_NODES * forest.n_trees // len(forest.codes) + 1)


def _find_batch(forest: Forest, span: tuple[int, int]) -> _Batch:
    is_small = 8 * len(forest.codes) * (7 + forest.values.shape[1]) <= _MOST_KEPT_BYTES
    kept = _kept.setdefault(forest, {}) if is_small else {}
    if span not in kept:
        kept[span] = _describe(unfold(forest.take(range(*span))))
    return kept[span]


def _describe(nodes: Nodes) -> _Batch:
    height, roots = int(nodes.depth.max()), np.flatnonzero(nodes.parent < 0)
    most_features = min(height, int(np.count_nonzero(np.bincount(nodes.feature + 1))) - 1)
    points, point_weights = _gauss_rule(most_features // 2 + 1)
    sizes = np.zeros(len(nodes) + 1, np.int64)
    sizes[1:][list(nodes.categories)] = list(map(len, nodes.categories.values()))
    weights = nodes.weight * (nodes.left == LEAF)
    weights /= np.add.reduceat(weights, roots).repeat(np.diff(roots, append=len(nodes)))
    return _Batch(
        nodes.parent,
        nodes.depth,
        nodes.feature,
        nodes.threshold,
        nodes.missing_left,
        sizes.cumsum(),
        np.concatenate([np.zeros(0), *nodes.categories.values()]),
        nodes.weight,
        nodes.value,
        np.einsum("i,ij->j", weights, nodes.value),
        points,
        point_weights,
        height + 1,
        len(points),
        nodes.value.shape[1],
    )


@cache
def _gauss_rule(n_points: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _add_batch(batch: _Batch, groups: NDArray, shares: NDArray, start: int, stop: int) -> None:
    levels = batch.height
    path = _Path(
        np.zeros(levels, np.int64),
        np.zeros(levels),
        aligned_zeros(levels * LANES, np.float64),
        np.zeros(levels * batch.n_points),
        np.zeros(levels, np.int64),
        np.zeros(groups.shape[1], np.int64),
        aligned_zeros(batch.n_points * LANES, np.float64),
    )
    _visit_nodes(batch, path, groups[start:stop], shares[start:stop])


@kernel
def _visit_nodes(
    batch_arrays: _Batch, path_arrays: _Path, groups: NDArray, shares: NDArray
) -> None:
    batch, path, visit = simd.pointers(batch_arrays), simd.pointers(path_arrays), 0
    for group in range(len(groups)):
        rows = simd.at(groups, group * groups.shape[1] * LANES)
        out = simd.at(shares, group * groups.shape[1] * batch.n_values * LANES)
        for node in range(1, len(batch_arrays.parent)):
            if batch.depth[node] == 0:
                continue
            _extend_path(batch, path, node, rows)
            if batch.feature[node] == LEAF:
                visit += 1
                _share_leaf(batch, path, node, visit, out)


@inlined
def _goes_left(batch: _Batch, split: int, rows: simd.Memory) -> simd.Lanes:
    x = simd.load(rows, batch.feature[split] * LANES, LANES)
    left = x <= batch.threshold[split]  # Never, where the threshold is a category's NaN.
    for i in range(batch.subset_starts[split], batch.subset_starts[split + 1]):
        left |= x == batch.subsets[i]
    return left | (x != x) if batch.missing_left[split] else left


@inlined
def _extend_path(batch: _Batch, path: _Path, node: int, rows: simd.Memory) -> None:
    split, level = batch.parent[node], batch.depth[node] - 1
    left = _goes_left(batch, split, rows)
    o = simd.where(left if node == split + 1 else ~left, simd.splat(1.0, LANES), 0.0)
    z = batch.weight[node] / batch.weight[split] if batch.weight[split] > 0 else 0.0
    for above in range(level - 1, -1, -1):
        if path.feature[above] == batch.feature[split]:
            o, z = o * simd.load(path.o, above * LANES, LANES), z * path.z[above]
            break
    path.feature[level], path.z[level] = batch.feature[split], z
    simd.store(path.o, level * LANES, o)
    for k in range(batch.n_points):
        f = z + (1 - z) * batch.points[k]
        path.if_passed[level * batch.n_points + k] = batch.point_weights[k] * (1 - z) / f


@inlined
def _share_leaf(batch: _Batch, path: _Path, leaf: int, visit: int, out: simd.Memory) -> None:
    n_features = 0
    for level in range(batch.depth[leaf] - 1, -1, -1):
        path.lowest[n_features] = level
        n_features += path.seen_at[path.feature[level]] != visit
        path.seen_at[path.feature[level]] = visit
    if_failed = simd.splat(0.0, LANES)  # Where o is 0, (o - z) / f(t) is -1 / (1 - t) for any z.
    for k in range(batch.n_points):
        t, product = batch.points[k], simd.splat(1.0, LANES)
        for i in range(n_features):
            level = path.lowest[i]
            product *= simd.fma(simd.load(path.o, level * LANES, LANES), t, (1 - t) * path.z[level])
        simd.store(path.product, k * LANES, product)
        if_failed = simd.fma(product, batch.point_weights[k] / (t - 1), if_failed)
    for i in range(n_features):
        level, if_passed = path.lowest[i], simd.splat(0.0, LANES)
        for k in range(batch.n_points):
            product = simd.load(path.product, k * LANES, LANES)
            if_passed = simd.fma(product, path.if_passed[level * batch.n_points + k], if_passed)
        share = simd.where(simd.load(path.o, level * LANES, LANES) > 0, if_passed, if_failed)
        for k in range(batch.n_values):
            value = batch.value[leaf * batch.n_values + k]
            if value != 0:
                place = (path.feature[level] * batch.n_values + k) * LANES
                simd.store(out, place, simd.fma(share, value, simd.load(out, place, LANES)))
