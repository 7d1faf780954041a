"""Prediction: choose a layout, cut the rows into blocks, and share them among threads."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import (
    Matrix,
    SparseRows,
    as_dense,
    kernel_ready,
    require_finite,
    require_width,
)
from nearwood.algorithms.trees.layout import fits_32_bits, lay_out
from nearwood.algorithms.trees.subsets import has_many_levels
from nearwood.algorithms.trees.votes import CLASSES, LEAVES, MEANS
from nearwood.algorithms.trees.walk import scratch_length, walk_dense
from nearwood.algorithms.trees.walk_sparse import sparse_scratch_length, walk_sparse
from nearwood.runtime.threads import each

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

_NO_MEANS, _NO_INDICES = np.zeros((0, 0)), np.zeros(0, np.int64)
_NONE_EXCLUDED = np.zeros((0, 0), np.uint8)
_FULL_SHARE = 1 / 8  # Sparse rows that store more of their cells are walked as dense ones.
_THREAD_COST = 120_000  # In steps of a walker: what a second thread must be given to be of use.
_HEAD_START = 150_000  # What the caller does while other threads wake; it takes the first rows.
_LONGEST_ITEM = 1 << 24  # The same, for the work between two looks at Ctrl-C.


class _Route(NamedTuple):
    """The kernels bound to one layout, the rows in a block, and the steps that a row takes."""

    walk_dense: Callable[..., bool]
    walk_sparse: Callable[..., bool]
    block_rows: int
    row_cost: int


class Walker:
    """Answers for a forest. Each layout is built when it is first needed."""

    def __init__(self, forest: "Forest", offsets: dict[str, Any]) -> None:
        self._forest, self._offsets = forest, offsets
        self._n_features, self._width = forest.n_features, forest.values.shape[1]
        self._widest_stride = self._n_features + (1 << (self._n_features - 1).bit_length())
        self._takes_float32 = fits_32_bits(forest)
        self._routes: dict[tuple[bool, bool], _Route] = {}

    def average(
        self, X: Matrix, threads: int, excluded: NDArray[np.uint8] = _NONE_EXCLUDED
    ) -> NDArray[np.float64]:
        means = np.empty((len(X), self._width))
        self._answer(X, threads, MEANS, means, _NO_INDICES, excluded)
        return means

    def classify(self, X: Matrix, threads: int) -> NDArray[np.int64]:
        classes = np.empty(len(X), np.int64)
        self._answer(X, threads, CLASSES, _NO_MEANS, classes, _NONE_EXCLUDED)
        return classes

    def find_leaves(self, X: Matrix, threads: int) -> NDArray[np.int64]:
        leaves = np.empty((len(X), self._forest.n_trees), np.int64)
        self._answer(X, threads, LEAVES, _NO_MEANS, leaves.reshape(-1), _NONE_EXCLUDED)
        return leaves

    def _answer(self, X: Matrix, threads: int, mode: int, *outputs: Any) -> None:
        require_width(X, self._n_features)
        if isinstance(X, SparseRows):
            require_finite(X)
            X = X.to_dense() if _FULL_SHARE * len(X) * X.n_columns < len(X.values) else X
        if not isinstance(X, SparseRows):
            X = as_dense(X) if self._takes_float32 else kernel_ready(X, np.float64)
        kind = isinstance(X, SparseRows) or X.itemsize == 8, mode == LEAVES
        route, n = self._routes.get(kind) or self._plan(*kind, threads), len(X)
        cost = n * route.row_cost
        threads = max(1, min(threads, cost // _THREAD_COST))
        ahead = _HEAD_START // route.row_cost if threads > 1 else 0
        item_rows = -(-(n - ahead) // (threads * (cost // (threads * _LONGEST_ITEM) + 1))) or 1
        first_rows = item_rows + ahead
        block_rows = -(-first_rows // -(-first_rows // route.block_rows))
        if isinstance(X, SparseRows):
            walk = partial(route.walk_sparse, X.values, X.columns, X.starts, mode, *outputs)
            allocate = partial(np.zeros, sparse_scratch_length(X.n_columns, self._width), np.int64)
        else:
            walk = partial(route.walk_dense, X, mode, *outputs)
            length = scratch_length(block_rows, self._widest_stride, self._width, X.itemsize)
            allocate = partial(np.empty, length, np.int64)
        if first_rows >= n:
            finite = walk(allocate(), block_rows, 0, n)
        else:
            spans = list(pairwise([0, *range(first_rows, n, item_rows), n]))
            finite = all(each(lambda s, room: walk(room, block_rows, *s), spans, threads, allocate))
        if not finite:
            require_finite(X, allow_missing=True)

    def _plan(self, double: bool, numbered: bool, threads: int) -> _Route:
        forest = self._forest
        model = lay_out(forest, self._offsets, double, numbered, threads)
        options = {
            "double": double,
            "categorical": len(forest.subset_sizes) > 0,
            "many_levels": has_many_levels(forest),
        }
        n_trees, tree_nodes = forest.n_trees, len(forest.codes) // forest.n_trees
        # A block stays in the cache while every tree passes; a large tree is worth more rows.
        block_bytes = 1 << 15 if n_trees == 1 else min(max(1 << 18, 64 * tree_nodes), 1 << 24)
        row_bytes = self._n_features * (8 if double else 4) + 8 * self._width + 16
        route = self._routes[double, numbered] = _Route(
            model.bind(walk_dense, **options),
            model.bind(walk_sparse, **options),
            max(block_bytes // row_bytes, min(16, 1 + (1 << 22) // row_bytes)),
            n_trees * (tree_nodes.bit_length() + 2) + min(self._n_features // 8, 1000),
        )
        return route
