"""Gaussian naive Bayes, step by step: learning from 60,000 images, and labelling 10,000."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

import nearwood
from benchmarks.lessons.ladder import Step, climb
from benchmarks.tables import Table, load
from nearwood import textbook


def by_the_book(table: Table) -> Any:
    return textbook.GaussianNB().fit(table.X, table.y).predict_batch(table.X_test)


def in_two_halves(table: Table, add_up: Any, score: Any) -> Any:
    """Between the two passes, work out all that does not depend on the row."""
    counts = np.bincount(table.y)
    sums, squares = add_up(table.X, table.y, len(counts))
    means = sums / counts[:, None]
    variances = squares / counts[:, None] - means**2
    variances += 1e-9 * variances.max()
    heights = np.log(counts) - np.log(variances).sum(axis=1) / 2
    return (heights - score(table.X_test, means, 0.5 / variances)).argmax(axis=1)


def add_with_numpy(X: NDArray, y: NDArray, n_classes: int) -> Any:
    groups = [X[y == c].astype(np.float64) for c in range(n_classes)]
    return np.array([[rows.sum(axis=0), (rows**2).sum(axis=0)] for rows in groups]).swapaxes(0, 1)


def score_with_numpy(X: NDArray, means: NDArray, weights: NDArray) -> Any:
    return np.array([((row - means) ** 2 * weights).sum(axis=1) for row in X])


@njit(cache=True)
def add_in_one_pass(X: NDArray, y: NDArray, n_classes: int) -> Any:
    sums, squares = np.zeros((n_classes, X.shape[1])), np.zeros((n_classes, X.shape[1]))
    for i in range(len(X)):
        for j in range(X.shape[1]):
            sums[y[i], j] += X[i, j]
            squares[y[i], j] += np.float64(X[i, j]) ** 2
    return sums, squares


@njit(cache=True)
def score_in_one_pass(X: NDArray, means: NDArray, weights: NDArray) -> Any:
    scores = np.empty((len(X), len(means)))
    for i in range(len(X)):
        for c in range(len(means)):
            total = 0.0
            for j in range(X.shape[1]):
                total += (X[i, j] - means[c, j]) ** 2 * weights[c, j]
            scores[i, c] = total
    return scores


def tuned(table: Table, n_jobs: int | None) -> Any:
    return nearwood.GaussianNB(n_jobs=n_jobs).fit(table.X, table.y).predict(table.X_test)


STEPS = [
    Step("The textbook", by_the_book),
    Step(
        "Keep only sums; take logarithms once",
        partial(in_two_halves, add_up=add_with_numpy, score=score_with_numpy),
    ),
    Step(
        "Compiled: one pass, no copies",
        partial(in_two_halves, add_up=add_in_one_pass, score=score_in_one_pass),
    ),
    Step("nearwood, one thread", partial(tuned, n_jobs=1)),
    Step("nearwood, all threads", partial(tuned, n_jobs=None)),
]


def report() -> Iterator[str]:
    return climb(STEPS, load("fashion"))
