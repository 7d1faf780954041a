"""An RBF support vector machine, step by step: fitting one to 3,681 e-mails, with C = 1."""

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

TOLERANCE = 1e-3


def by_the_book(table: Table) -> Any:
    kernel = textbook.rbf(1 / table.X.shape[1])
    return textbook.SVC(kernel=kernel).fit(table.X, table.y).predict_batch


def solve(X: NDArray, signs: NDArray, likeness: Any) -> tuple[NDArray, float]:
    """The textbook's SMO, computing a row of K only when a step first needs it."""
    low, high = np.minimum(signs, 0), np.maximum(signs, 0)
    weights, shortfall = np.zeros(len(X)), signs.copy()
    K, is_known = np.empty((len(X), len(X))), np.zeros(len(X), np.bool_)
    while True:
        may_rise = np.where(weights < high, shortfall, -np.inf)
        may_fall = np.where(weights > low, shortfall, np.inf)
        i, j = may_rise.argmax(), may_fall.argmin()
        gap = may_rise[i] - may_fall[j]
        if not gap > TOLERANCE:
            return weights, (may_rise[i] + may_fall[j]) / 2
        for row in (i, j):
            if not is_known[row]:
                K[row], is_known[row] = likeness(X, X[row]), True
        step = min(gap / max(2 - 2 * K[i, j], 1e-12), high[i] - weights[i], weights[j] - low[j])
        weights[i] += step
        weights[j] -= step
        shortfall -= step * (K[i] - K[j])


def likeness_with_numpy(X: NDArray, row: NDArray) -> NDArray:
    return np.exp(-np.square(X - row).sum(axis=1) / len(row))


@njit(cache=True)
def likeness_compiled(X: NDArray, row: NDArray) -> NDArray:
    """Given X column by column, the inner loop runs down the rows, and is made into vectors."""
    totals = np.zeros(len(X), X.dtype)
    for j in range(len(row)):
        for i in range(len(X)):
            totals[i] += (X[i, j] - row[j]) ** 2
    return np.exp(totals * X.dtype.type(-1 / len(row)))


def on_demand(table: Table, likeness: Any, dtype: Any = np.float64, order: Any = "C") -> Any:
    X = np.asarray(table.X, dtype, order)
    weights, bias = solve(X, 2.0 * table.y - 1, likeness)
    return lambda rows: np.array([weights @ likeness(X, row) + bias > 0 for row in rows])


def tuned(table: Table, n_jobs: int | None) -> Any:
    return nearwood.SVC(gamma="auto", n_jobs=n_jobs).fit(table.X, table.y).predict


STEPS = [
    Step("The textbook", by_the_book),
    Step("Rows of K on demand; stop at 0.001", partial(on_demand, likeness=likeness_with_numpy)),
    Step(
        "K compiled, in float32 vectors",
        partial(on_demand, likeness=likeness_compiled, dtype=np.float32, order="F"),
    ),
    Step("nearwood, one thread", partial(tuned, n_jobs=1)),
    Step("nearwood, all threads", partial(tuned, n_jobs=None)),
]


def report() -> Iterator[str]:
    return climb(STEPS, load("spam").standardised())
