"""A fitted forest, of which a single tree is the smallest.

Nodes are stored in preorder (a split, its left subtree, its right subtree), so the sequence of
splits and leaves is the whole shape: there are no child indices to store, or to damage. Inner
nodes' statistics follow from their leaves', and each array has the narrowest type that is exact.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.records import (
    Record,
    require,
    require_indices,
    require_offsets,
    require_shape,
)
from nearwood.algorithms.trees.constants import MIXED, PURE
from nearwood.algorithms.trees.nodes import Nodes, measure_importances, unfold
from nearwood.algorithms.trees.sampling import Bag
from nearwood.algorithms.trees.settings import CLASS_CRITERIA
from nearwood.algorithms.trees.walker import Walker
from nearwood.errors import InputError
from nearwood.runtime.threads import each

MAX_NODES = 2**31 - 1
_ARRAYS = [
    "codes",
    "thresholds",
    "values",
    "impurities",
    "row_counts",
    "weights",
    "subset_sizes",
    "subset_levels",
]


@dataclass(frozen=True, eq=False)
class Forest(Record):
    """Trees, end to end. `nodes` gives one of them in a plainer form.

    With a `criterion`, only leaves are described: `row_counts` and `weights` cover all of them,
    `impurities` the mixed ones of a regression, and `values` all but those whose code names a
    class. Without one, these four cover every node.
    """

    n_levels: NDArray[np.int32]  # Of each column; 0 for numbers.
    n_classes: tuple[int, ...]  # Of each output; empty for regression.
    criterion: str | None
    seeds: NDArray[np.int64]
    bag: Bag | None  # None without a bootstrap.
    starts: NDArray[np.int64]  # Tree t has the nodes starts[t]:starts[t + 1].
    codes: NDArray[np.signedinteger]  # See `constants.py`.
    thresholds: NDArray[np.number]  # Of each split: x <= threshold goes left.
    values: NDArray[np.number]  # Rows of class shares, output after output, or of predictions.
    impurities: NDArray[np.number]
    row_counts: NDArray[np.signedinteger]
    weights: NDArray[np.number]
    subset_sizes: NDArray[np.signedinteger]  # Of each split of a category.
    subset_levels: NDArray[np.signedinteger]  # Those that go left, rising within each subset.

    @property
    def n_trees(self) -> int:
        return len(self.seeds)

    @property
    def n_features(self) -> int:
        return len(self.n_levels)

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes) or self.values.shape[1]

    @property
    def split_features(self) -> NDArray[np.signedinteger]:
        """The column of each split, in the order of `thresholds`."""
        return self.codes[self.codes >= 0] >> 1

    def predict(self, X: Matrix, threads: int = 1) -> NDArray[Any]:
        """Each row's class code or value; with several outputs, rows by outputs."""
        if len(self.n_classes) == 1:
            return self._walker.classify(X, threads)
        return self.decide(self._walker.average(X, threads))

    def predict_proba(self, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
        """The mean of the trees' `values`: rows by classes, output after output."""
        return self._walker.average(X, threads)

    def decide(self, means: NDArray[np.float64]) -> NDArray[Any]:
        """Predictions from mean values. A tie goes to the lowest class."""
        if self.n_classes:
            means = np.column_stack([part.argmax(axis=1) for part in self.by_output(means)])
        return means[:, 0] if means.shape[1] == 1 else means

    def by_output(self, shares: NDArray[np.float64]) -> list[NDArray[np.float64]]:
        """Class shares, cut into one array for each output."""
        return np.split(shares, np.cumsum(self.n_classes)[:-1], axis=1)

    def apply(self, X: Matrix, threads: int = 1) -> NDArray[np.int64]:
        """The leaf that each row reaches in each tree, numbered as in `nodes`: rows by trees."""
        return self._walker.find_leaves(X, threads)

    def in_bag(self, tree: int) -> NDArray[np.int32]:
        """How often a tree drew each training row."""
        if self.bag is None:
            raise InputError("These trees all saw every row. Fit them with bootstrap=True.")
        return self.bag.count_draws(int(self.seeds[tree]), np.empty(self.bag.n_rows, np.int32))

    def predict_out_of_bag(self, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
        """Each training row's mean value among the trees that did not draw it; NaN if all did."""

        def drawn(tree: int) -> NDArray:
            return np.packbits(self.in_bag(tree) > 0, bitorder="little")

        excluded = np.stack(each(drawn, range(self.n_trees), threads))
        if self.bag is None or len(X) != self.bag.n_rows:
            raise InputError("Out-of-bag answers need the very rows that the forest was fitted on.")
        return self._walker.average(X, threads, excluded)

    def nodes(self, tree: int = 0) -> Nodes:
        """One tree as plain arrays, with an entry for every node."""
        return unfold(self.take(range(tree, tree + 1)))

    @cached_property
    def importances(self) -> NDArray[np.float64]:
        """Each feature's share of the fall in impurity, averaged over the trees."""
        total = sum(
            measure_importances(self.nodes(t), self.n_features) for t in range(self.n_trees)
        )
        return np.divide(total, np.sum(total) or 1)

    def take(self, trees: range) -> "Forest":
        """Some consecutive trees, as a forest that shares this one's memory."""
        first, stop = trees.start, trees.stop
        if not (0 <= first < stop <= self.n_trees and trees.step == 1):
            raise InputError(f"{trees} is not a run of this forest's {self.n_trees} trees.")
        parts = {n: getattr(self, n)[at[first] : at[stop]] for n, at in self.offsets.items()}
        starts = self.starts[first : stop + 1] - self.starts[first]
        return replace(self, seeds=self.seeds[first:stop], starts=starts, **parts)

    @cached_property
    def offsets(self) -> dict[str, NDArray[np.int64]]:
        """For each array, where each tree's part begins, and where the last one ends."""
        nodes, codes = self.starts, self.codes

        def running(flags: NDArray) -> NDArray:
            counts = (np.count_nonzero(flags[a:b]) for a, b in pairwise(nodes.tolist()))
            return np.array(list(accumulate(counts, initial=0)), np.int64)

        splits = nodes - np.arange(len(nodes)) >> 1
        counted = valued = impure = nodes
        if self.criterion:
            counted, mixed = nodes - splits, running(codes == MIXED)
            valued = mixed if len(self.n_classes) == 1 else counted
            impure = mixed * (not self.n_classes)
        subsets = levels = 0 * nodes
        if np.count_nonzero(self.n_levels):
            subsets = running((codes >= 0) & (self.n_levels.take(codes >> 1, mode="clip") > 0))
            levels = np.append(0, self.subset_sizes.cumsum()).take(subsets, mode="clip")
        found = nodes, splits, valued, impure, counted, counted, subsets, levels
        return dict(zip(_ARRAYS, found, strict=True))

    @cached_property
    def _walker(self) -> Walker:
        return Walker(replace(self), self.offsets)  # A copy, or each would keep the other alive.

    def check(self) -> None:
        self._check_shape()
        require(min(self.n_classes, default=1) > 0, "an output has no classes")
        allowed = CLASS_CRITERIA if self.n_classes else ("squared_error", "poisson")
        require(self.criterion in (None, *allowed), "a forest has an unknown criterion")
        lowest = PURE + 1 - self.n_classes[0] if len(self.n_classes) == 1 else PURE
        require_indices(
            "a tree", self.codes, 2 * self.n_features, lowest if self.criterion else MIXED
        )
        require_indices("a subset", self.subset_sizes, len(self.subset_levels) + 1)
        for name, offsets in self.offsets.items():
            width = (sum(self.n_classes) or None,) if name == "values" else ()
            require_shape(name, getattr(self, name), offsets[-1], *width)
        require(self.values.shape[1] > 0, "a forest predicts nothing")
        require(not np.isnan(self.thresholds).any(), "a threshold is not a number")
        require(np.isfinite(self.values).all(), "a leaf's value is not a number")
        require_indices("the row counts", self.row_counts, MAX_NODES)
        self._check_subsets()

    def _check_shape(self) -> None:
        for name in ("n_levels", "seeds", "codes", "subset_sizes", "subset_levels"):
            require_shape(name, getattr(self, name), None)
        require(self.n_features and self.n_trees, "a forest is empty")
        require_indices("n_levels", self.n_levels, MAX_NODES - 1)
        require_offsets("a forest", self.starts, len(self.codes))
        require_shape("a forest", self.starts, self.n_trees + 1)
        require(len(self.codes) <= MAX_NODES, "a forest is too large")
        for codes in np.split(self.codes, self.starts[1:-1]):
            # In preorder, leaves first outnumber splits at a tree's last node.
            excess = np.cumsum(np.where(codes < 0, 1, -1))
            whole = len(codes) and excess[-1] == 1 and excess[:-1].max(initial=0) <= 0
            require(whole, "a tree is malformed")

    def _check_subsets(self) -> None:
        levels = self.n_levels.take(self.split_features)
        limits = np.repeat(levels[levels > 0], self.subset_sizes)
        listed = self.subset_levels.astype(np.int64)
        require(np.all((listed >= 0) & (listed <= limits)), "a subset has an unknown level")
        owners = np.repeat(np.arange(len(self.subset_sizes)), self.subset_sizes)
        require(np.all(np.diff(owners << 32 | listed) > 0), "a subset is out of order")


def join(forests: Sequence[Forest]) -> Forest:
    """All the trees of some forests, in order. The last one's bag stands for all."""
    kinds = {(f.n_levels.tobytes(), f.n_classes, f.n_outputs, f.criterion) for f in forests}
    if len(kinds) != 1:
        raise InputError(
            "Trees can be joined only if they have the same columns, classes and criterion. Fit "
            "them all on the same kind of data, or start afresh."
        )
    fields = stack_fields([vars(forest) | {"sizes": np.diff(forest.starts)} for forest in forests])
    return replace(forests[-1], seeds=np.concatenate([f.seeds for f in forests]), **fields)


def stack_fields(crops: Sequence[dict[str, Any]], threads: int = 1) -> dict[str, Any]:
    """A Forest's arrays and `starts`, from some trees' parts of them and their `sizes` in nodes.

    The parts are taken out of the crops, so that a large forest is never in memory twice.
    """
    starts = np.concatenate([(0,), *(crop["sizes"] for crop in crops)], dtype=np.int64).cumsum()
    if starts[-1] > MAX_NODES:
        raise InputError(
            f"This forest has {starts[-1]:,} nodes, and the limit is {MAX_NODES:,}. Grow fewer "
            "trees, or raise min_samples_leaf."
        )

    def stack(name: str) -> NDArray:
        parts = [crop.pop(name) for crop in crops]
        return narrowed(parts[0] if len(parts) == 1 else concatenate(parts))

    is_large = starts[-1] > 100_000
    concatenate: Callable[..., NDArray] = _move_together if is_large else np.concatenate
    arrays = each(stack, _ARRAYS, threads if is_large else 1)
    return dict(zip(_ARRAYS, arrays, strict=True), starts=starts)


def _move_together(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate, dropping each part once it is copied."""
    end, kind = sum(map(len, parts)), np.result_type(*{part.dtype for part in parts})
    whole = np.empty((end, *parts[0].shape[1:]), kind)
    while parts:
        part = parts.pop()
        whole[end - len(part) : end], end = part, end - len(part)
    return whole


def narrowed(array: NDArray[Any]) -> NDArray[Any]:
    """The same numbers in the smallest signed integer or float type that holds them exactly."""
    if array.nbytes < 2048:  # Not worth the time.
        return array
    if array.dtype.kind == "i":
        size = max(array.max(), -1 - array.min())
        whole = np.int8 if size < 2**7 else np.int16 if size < 2**15 else np.int32
        return array.astype(whole, copy=False) if size < 2**31 else array
    head = array.ravel()[:64]  # It usually spares a pass over all.
    with np.errstate(all="ignore"):
        for kind in (np.int32, np.float32):
            if kind == array.dtype or (head.astype(kind) != head).any():
                continue
            copy = array.astype(kind)
            if (copy == array).all():
                return narrowed(copy) if kind is np.int32 else copy
    return array
