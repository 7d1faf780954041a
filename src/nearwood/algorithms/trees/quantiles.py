"""Quantiles and intervals for a regression forest, calibrated on its out-of-bag errors.

The spread of the trees' own answers is too narrow to trust. Instead a second, coarse forest learns
the size of the error at x, and the errors divided by that size are pooled:

    quantile(x, p) = prediction(x) + size(x) * (the p-quantile of error / size).

Both forests answer for a training row only with trees that never drew it, so the pooled errors are
those of new rows, and a share p of new targets falls below the p-quantile (conformal prediction;
Johansson and others, 2014). The width adapts to x; the shape of the distribution does not.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.algorithms.trees.fitting import fit
from nearwood.algorithms.trees.forest import Forest
from nearwood.algorithms.trees.settings import Settings
from nearwood.errors import InputError

_SIZE_TREES, _SIZE_LEAF_ROWS = 40, 30
_LEAST_SIZE = 0.02  # Of the mean size: where training rows had no error, a new row still may.
_MOST_KNOTS = 2000


@dataclass(frozen=True, eq=False)
class Errors(Record):
    """The pooled errors at some `levels`, by outputs, and the forest that predicts their size."""

    sizes: Forest
    levels: NDArray[np.float64]
    pooled: NDArray[np.float64]

    def quantiles(self, X: Matrix, levels: NDArray[np.float64], threads: int = 1) -> NDArray:
        """What to add to each prediction: rows by outputs by levels."""
        pooled = np.array([np.interp(levels, self.levels, output) for output in self.pooled.T])
        return self.sizes.predict_proba(X, threads)[:, :, None] * pooled

    def check(self) -> None:
        require(self.levels.size and not self.sizes.n_classes, "the errors of a forest are empty")
        require_shape("the errors of a forest", self.levels, None)
        require_shape("the errors of a forest", self.pooled, len(self.levels), self.sizes.n_outputs)


def fit_errors(
    forest: Forest,
    X: Matrix,
    y: NDArray[np.float64],
    *,
    weights: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> Errors:
    """Learn the errors of a forest from the very rows that it was fitted on."""
    errors = y.reshape(len(y), -1) - forest.predict_out_of_bag(X, threads)
    weights = np.where(np.isnan(errors[:, 0]), 0, 1.0 if weights is None else weights)
    errors = np.where(weights[:, None] > 0, errors, 0)
    _require_rows(weights)
    mean_size = np.average(abs(errors), axis=0, weights=weights)
    settings = Settings(
        criterion="squared_error",
        n_trees=_SIZE_TREES,
        bootstrap=True,
        max_features=0.5,
        min_samples_leaf=_SIZE_LEAF_ROWS,
        seed=int(forest.seeds[-1]) + 1,
    )
    targets = abs(errors) + _LEAST_SIZE * mean_size
    sizes = fit(X, targets, settings, weights=weights, n_levels=forest.n_levels, threads=threads)
    own_sizes = sizes.predict_out_of_bag(X, threads)
    weights = np.where(np.isnan(own_sizes[:, 0]), 0, weights)
    _require_rows(weights)
    kept = weights > 0
    pooled = errors[kept] / np.where(own_sizes[kept] > 0, own_sizes[kept], 1)
    return Errors(sizes, *_summarise(pooled, weights[kept]))


def _summarise(errors: NDArray, weights: NDArray) -> tuple[NDArray, NDArray]:
    """Levels, and each output's errors at them. The k-th of n errors has the level k / (n + 1)."""
    n_knots = min(len(errors), _MOST_KNOTS)
    levels, knots = np.arange(1, n_knots + 1) / (n_knots + 1), []
    for output in errors.T:
        order = np.argsort(output)
        ranks = (np.cumsum(weights[order]) - weights[order] / 2) / weights.mean() + 0.5
        knots.append(np.interp(levels, ranks / (len(errors) + 1), output[order]))
    return levels, np.column_stack(knots)


def _require_rows(weights: NDArray[np.float64]) -> None:
    if not weights.any():
        raise InputError("No row is out of bag, so errors cannot be measured. Add rows or trees.")
