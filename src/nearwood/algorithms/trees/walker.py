"""Prediction: choose a layout, cut the rows into blocks, and share them among threads."""

from collections.abc import Callable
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
from nearwood.algorithms.trees.layout import Variant, fits_32_bits, lay_out
from nearwood.algorithms.trees.votes import CLASSES, LEAVES, MEANS
from nearwood.algorithms.trees.walk import scratch_length, walk_dense, walk_sparse
from nearwood.runtime.threads import blocks, each

if TYPE_CHECKING:
    from nearwood.algorithms.trees.forest import Forest

_NO_MEANS, _NO_INDICES = np.zeros((0, 0)), np.zeros(0, np.int64)
_NONE_EXCLUDED = np.zeros((0, 0), np.uint8)
_THREAD_COST = 120_000  # In steps of a walker: what a second thread must be given to be of use.
_LONGEST_ITEM = 1 << 24  # The same, for the work between two looks at Ctrl-C.


class _Route(NamedTuple):
    """A kernel bound to a layout, and what its blocks are like."""

    walk: Callable[..., bool]
    stride: int
    key_bytes: int
    block_rows: int
    row_cost: int


class Walker:
    """Answers for a forest. Each layout is built when it is first needed."""

    def __init__(self, forest: "Forest", offsets: dict[str, Any]) -> None:
        self._forest, self._offsets = forest, offsets
        self._n_features, self._width = forest.n_features, forest.values.shape[1]
        self._takes_float32 = fits_32_bits(forest)
        self._routes: dict[tuple[bool, bool, bool], _Route] = {}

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
        rows: tuple[Any, ...]
        if isinstance(X, SparseRows):
            require_finite(X)
            rows, kind = (X.values, X.columns, X.starts), (True, True, mode == LEAVES)
        else:
            X = as_dense(X) if self._takes_float32 else kernel_ready(X, np.float64)
            rows, kind = (X,), (X.itemsize == 8, False, mode == LEAVES)
        route, n = self._routes.get(kind) or self._plan(Variant(*kind), threads), len(X)
        cost = n * route.row_cost
        threads = max(1, min(threads, cost // _THREAD_COST))
        item_rows = -(-n // (threads * (cost // (threads * _LONGEST_ITEM) + 1))) or 1
        block_rows = -(-item_rows // -(-item_rows // route.block_rows))
        length = scratch_length(block_rows, route.stride, self._width, route.key_bytes)

        def walk(span: tuple[int, int], scratch: NDArray[np.int64]) -> bool:
            return route.walk(*rows, mode, *outputs, scratch, block_rows, *span)

        if item_rows >= n:
            finite = walk((0, n), np.empty(length, np.int64))
        else:
            finite = all(each(walk, blocks(n, item_rows), threads, lambda: np.empty(length, "i8")))
        if not finite:
            require_finite(X, allow_missing=True)

    def _plan(self, kind: Variant, threads: int) -> _Route:
        forest, sparse, key_bytes = self._forest, kind.sparse, 8 if kind.double else 4
        model = lay_out(forest, self._offsets, kind, threads)
        options = {"double": kind.double, "categorical": len(forest.subset_sizes) > 0}
        options["many_levels"] = forest.n_levels.max() > 62
        walk = model.bind(walk_sparse if sparse else walk_dense, **options)
        n_columns, n_trees, tree_nodes = (
            model.n_columns,
            forest.n_trees,
            len(forest.codes) // forest.n_trees,
        )
        # A block stays in the cache while every tree passes; a large tree is worth more rows.
        block_bytes = 1 << 15 if n_trees == 1 else min(max(1 << 18, 24 * tree_nodes), 1 << 24)
        block_rows = max(block_bytes // (n_columns * key_bytes + 8 * self._width + 16), 16)
        stride = n_columns + (1 if sparse else 1 << model.feature_bits)
        row_cost = n_trees * (tree_nodes.bit_length() + 2) + (0 if sparse else n_columns // 8)
        route = self._routes[kind] = _Route(walk, stride, key_bytes, block_rows, row_cost)
        return route
