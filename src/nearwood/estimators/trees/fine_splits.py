"""Splits between values that float64 cannot tell apart.

A tree needs only the order of a column's values. So a value can be replaced by its rank among some
cuts, and the threshold at cut k by k:

    x <= cuts[k]   exactly when   (the number of cuts below x) <= k.

To fit, there is a cut between each two neighbouring values; to predict, only those that the trees
use. In between, a forest is kept in the column's own units, with a remainder for each threshold.
That is infinite for an ordinary split, which takes every value that rounds to its threshold.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.records import require
from nearwood.algorithms.trees import Forest, join
from nearwood.algorithms.trees.bisection import count_below
from nearwood.estimators.trees.exact_cells import Pairs, pairs_of, read_columns
from nearwood.frames import is_frame

Cuts = dict[int, Pairs]  # For each column that is taken by rank, its thresholds in order.


class FineForest(NamedTuple):
    """A forest, and the remainders of its thresholds if any of its splits is that fine."""

    forest: Forest
    remainders: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, forest: Forest, remainders: NDArray[np.float64]) -> Self:
        return cls(forest, remainders if np.isfinite(remainders).any() else None)

    @classmethod
    def from_ranks(cls, forest: Forest, cuts: Cuts) -> Self:
        """In the columns' own units, a forest that was fitted to ranks."""
        if not cuts:
            return cls(forest)
        thresholds, features = forest.thresholds.astype(np.float64), forest.split_features
        remainders = np.full(len(thresholds), np.inf)
        for column, own in cuts.items():
            splits = (features == column) & np.isfinite(thresholds)
            chosen = own[thresholds[splits].astype(np.intp)]
            thresholds[splits], remainders[splits] = chosen.real, chosen.imag
        return cls.of(replace(forest, thresholds=thresholds), remainders)

    @classmethod
    def joined(cls, parts: Sequence["FineForest"]) -> Self:
        """All the trees of some forests, in order."""
        forest = join([part.forest for part in parts])
        return cls.of(forest, np.concatenate([part._all_remainders() for part in parts]))

    def take(self, trees: range) -> "FineForest":
        """Some consecutive trees."""
        if self.remainders is None:
            return FineForest(self.forest.take(trees))
        starts = self.forest.offsets["thresholds"]
        own = self.remainders[starts[trees.start] : starts[trees.stop]]
        return FineForest.of(self.forest.take(trees), own)

    def to_ranks(self) -> tuple[Forest, Cuts]:
        """The same forest for ranks, and the cuts to rank by."""
        forest, remainders, cuts = self.forest, self._all_remainders(), {}
        thresholds, features = forest.thresholds.astype(np.float64), forest.split_features
        for column in np.unique(features[np.isfinite(remainders)]).tolist():
            splits = features == column
            pairs = pairs_of(thresholds[splits], remainders[splits])
            cuts[column], thresholds[splits] = np.unique(pairs, return_inverse=True)
        return replace(forest, thresholds=thresholds), cuts

    def check(self) -> None:
        """Require of a loaded model a remainder for each split, and none in a category."""
        forest, remainders = self
        if remainders is not None:
            fits = isinstance(remainders, np.ndarray) and remainders.dtype == np.float64
            require(fits and remainders.shape == forest.thresholds.shape, "a split is incomplete")
            is_ordinary = remainders == np.inf
            is_fine = np.isfinite(remainders) & (forest.n_levels[forest.split_features] == 0)
            require(np.all(is_ordinary | is_fine), "a threshold is not a number")

    def _all_remainders(self) -> NDArray[np.float64]:
        if self.remainders is None:
            return np.broadcast_to(np.inf, self.forest.thresholds.shape)
        return self.remainders


def cuts_between(values: Pairs) -> Pairs:
    """A cut between each two rising values: an ordinary one wherever float64 tells them apart."""
    low, high = values[:-1], values[1:]
    middles = low.real / 2 + high.real / 2
    remainders = np.where(low.real == high.real, (low.imag + high.imag) / 2, np.inf)
    return pairs_of(np.where(middles < high.real, middles, low.real), remainders)


def rank(given: Any, X: Matrix, cuts: Cuts, has_layout: bool) -> Matrix:
    """X, which is `given` rounded, with ranks in the columns that have cuts."""
    if not cuts:
        return X
    if not isinstance(X, np.ndarray):
        given, X = given if is_frame(given) else given.toarray(), X.to_dense()
    ranked: Any = X.astype(np.float64)
    for column, rows, pairs in read_columns(given, X, cuts, has_layout):
        ranked[:, column][rows] = count_below(cuts[column], pairs)
    return ranked
