"""Choosing K. A row's K nearest are the first K of its largest list, so one search scores all."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, from_scipy, kernel_ready
from nearwood.algorithms.neighbors.model import NeighborsModel
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.algorithms.neighbors.votes import Weighting
from nearwood.errors import InputError

Rows = NDArray[np.int64]


class Trial(NamedTuple):
    """Held-out rows, and their neighbours in a model that was fitted without them."""

    rows: Rows
    model: NeighborsModel
    found: Neighbors


def leave_one_out(model: NeighborsModel, max_k: int, threads: int) -> Trial:
    """Every training row against all the others."""
    if model.n_voters < 2:
        raise InputError("K cannot be chosen from 1 sample. Pass at least 2 rows.")
    found = model.kneighbors(None, min(max_k, model.n_voters - 1), threads=threads)
    return Trial(np.arange(len(model.X)), model, found)


def by_folds(
    model: NeighborsModel,
    splits: Iterable[tuple[Rows, Rows]],
    fit: Callable[[Matrix, Rows], NeighborsModel],
    max_k: int,
    threads: int,
) -> Iterable[Trial]:
    """Each split's test rows against fit(its training part of X, those rows)."""
    for train, test in splits:
        columns = train if model.metric.name == "precomputed" else None
        fold = fit(_part(model.X, train, columns), train)
        k = min(max_k, fold.n_voters)
        yield Trial(test, fold, fold.kneighbors(_part(model.X, test, columns), k, threads=threads))


def _part(X: Matrix, rows: Rows, columns: Rows | None) -> Matrix:
    if columns is None:
        return X[rows]
    if isinstance(X, SparseRows):
        return from_scipy(X[rows].to_scipy()[:, columns]).ordered()
    return kernel_ready(X[np.ix_(rows, columns)], X.dtype)


def score_each(
    trial: Trial, truth: NDArray[Any], weights: NDArray[np.float64] | None, weighting: Weighting
) -> NDArray[np.float64]:
    """Accuracy or R2 at K = 1, 2 and so on. `truth` and `weights` are those of the trial's rows."""
    ks = range(1, trial.found.rows.shape[1] + 1)
    truth = truth.reshape(len(truth), -1)
    answers = trial.model.vote_each(trial.found, ks, weighting).reshape(len(ks), *truth.shape)
    if weights is not None and not weights.any():
        raise InputError("Every held-out row of a split has a weight of 0. Shuffle the splits.")
    if trial.model.n_classes:
        return np.average((answers == truth).all(axis=2), axis=1, weights=weights)
    errors = np.average((answers - truth) ** 2, axis=1, weights=weights)
    variance = np.average((truth - np.average(truth, 0, weights)) ** 2, 0, weights)
    varies = variance > 0  # A constant scores 1 if it is predicted exactly, else 0.
    return np.where(varies, 1 - errors / np.where(varies, variance, 1), errors == 0).mean(axis=1)
