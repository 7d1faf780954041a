"""Out-of-bag permutation importance: how far the score falls when a column is shuffled.

Each training row is answered only by the trees that never drew it, so a column that the trees
merely memorised, such as an ID, scores nothing (Breiman, 2001).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.scores import accuracy, r2
from nearwood.algorithms.trees.forest import Forest
from nearwood.errors import InputError


def permutation_importances(
    forest: Forest,
    X: Matrix,
    y: NDArray[Any],
    *,
    groups: Sequence[Sequence[int]] | None = None,
    n_repeats: int = 3,
    seed: int = 0,
    threads: int = 1,
) -> NDArray[np.float64]:
    """The mean fall in accuracy or R2 for each column, or for each group shuffled as one."""
    means = forest.predict_out_of_bag(X, threads)
    answered = ~np.isnan(means[:, 0])
    if not answered.any():
        raise InputError("Every tree drew every row, so none is out of bag. Grow more trees.")
    measure = accuracy if forest.n_classes else r2

    def score(means: NDArray[np.float64]) -> float:
        return measure(y[answered], forest.decide(means[answered]).reshape(y[answered].shape))

    groups = [[j] for j in range(forest.n_features)] if groups is None else groups
    is_used = np.isin(np.arange(forest.n_features), forest.split_features)
    unshuffled, random, falls = score(means), np.random.default_rng(seed), np.zeros(len(groups))
    copy = np.empty(0) if isinstance(X, SparseRows) else X.copy()
    for _ in range(n_repeats):
        order = random.permutation(len(X))
        for i, columns in enumerate(map(list, groups)):
            if not is_used[columns].any():
                continue
            if isinstance(X, SparseRows):
                means = forest.predict_out_of_bag(_shuffled(X, columns, order), threads)
            else:
                copy[:, columns] = X[:, columns][order]
                means = forest.predict_out_of_bag(copy, threads)
                copy[:, columns] = X[:, columns]
            falls[i] += unshuffled - score(means)
    return falls / n_repeats


def _shuffled(X: SparseRows, columns: list[int], order: NDArray[np.int64]) -> SparseRows:
    """X, with row i of some columns taken from row order[i]."""
    rows = X.row_numbers()
    rows = np.where(np.isin(X.columns, columns), np.argsort(order)[rows], rows)
    entries = np.argsort(rows * X.n_columns + X.columns, kind="stable")
    starts = np.searchsorted(rows[entries], np.arange(len(X) + 1))
    return SparseRows(X.values[entries], X.columns[entries], starts, X.n_columns)
