"""Decision values: for a row x and a problem,  sum_i coefficient_i K(vector_i, x) + intercept.

A classifier has one problem for each pair of classes (a, b) with a < b, in the order (0, 1),
(0, 2), ... (1, 2), ...; a positive value speaks for a. Each support vector's K is computed once,
however many pairs use it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, require_finite
from nearwood.algorithms.svm import sweeps
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space, shares
from nearwood.algorithms.svm.sweeps import BLOCK, Terms
from nearwood.errors import InputError
from nearwood.runtime.buffers import aligned_empty
from nearwood.runtime.jit import kernel
from nearwood.runtime.threads import each

_FEW_ROWS = 8  # Up to this many rows, the vectors take the lanes, which the rows would leave idle.
_TASK_VALUES = 1 << 18  # Of input or of output, which a task holds at once.


@cache
def pair_classes(n_classes: int) -> tuple[Indices, ...]:
    """The first class of each problem, and the second."""
    return np.triu_indices(n_classes, 1)


@cache
def pair_numbers(n_classes: int) -> Indices:
    """In row c, the problem of class c against each other class in turn."""
    numbers = np.zeros((n_classes, n_classes), np.int64)
    numbers[pair_classes(n_classes)] = np.arange(n_classes * (n_classes - 1) // 2)
    return (numbers + numbers.T)[~np.eye(n_classes, dtype=bool)].reshape(n_classes, -1)


class Decider:
    """Problem problems[e] has the term weights[e] * K(the space's point vectors[rows[e]], x)."""

    def __init__(
        self,
        space: Space,
        vectors: Indices,
        entries: tuple[Indices, Indices, NDArray[np.float64]],
        intercepts: NDArray[np.float64],
    ) -> None:
        self._space, self._vectors, self._intercepts = space, vectors, intercepts[:, None]
        rows, problems, weights = entries
        runs = rows // BLOCK * len(intercepts) + problems
        order = np.argsort(runs, kind="stable")
        firsts = np.flatnonzero(np.diff(runs[order], prepend=-1))
        starts, weights = np.append(firsts, len(rows)), weights[order].astype(space.dtype)
        self._terms = Terms(rows[order], weights, starts, problems[order[firsts]])
        self._work = (len(vectors) + 16) * space.work + 2 * len(rows) + 8 * len(intercepts)

    def map(self, X: Matrix, finish: Callable[..., Any], threads: int) -> NDArray[Any]:
        """finish(values[panel, problem, lane]) for all rows; it gives a result for each lane."""
        held = len(self._intercepts) + (0 if self._space.layout is sweeps.SPARSE else X.shape[1])
        most = max(_TASK_VALUES // held, _FEW_ROWS)
        if len(X) <= most:  # The threads share only the sums, and so seldom meet in Python.
            return finish(self._decide(X, slice(None), threads))[: len(X)]

        def run(block: tuple[int, int]) -> Any:
            return finish(self._decide(X, slice(*block), 1))[: block[1] - block[0]]

        return np.concatenate(each(run, shares(len(X), self._work, threads, most), threads))

    def similarities(self, X: Matrix, vectors: Indices) -> NDArray[Any]:
        """K(X, vectors)."""
        require_finite(X)
        K = self._space.matrix(self._space.place(X), np.arange(len(X)), vectors, 1)
        return K[:, : len(vectors)]

    def _decide(self, X: Matrix, rows: slice, threads: int) -> NDArray[np.float64]:
        space, part = self._space, X[rows]
        if space.layout is sweeps.PRECOMPUTED and not np.isfinite(part).all():  # type: ignore[arg-type]
            require_finite(X)
        others, n_rows, n_problems = space.place(part), len(part), len(self._intercepts)
        if not np.isfinite(others.norms).all():
            require_finite(X)
        members, few = np.arange(n_rows), len(X) <= _FEW_ROWS and space.layout is sweeps.DENSE
        if few or space.layout is sweeps.PRECOMPUTED:
            values = np.empty((n_rows, n_problems, 1))
            values[:] = self._intercepts
            sweeps.add_columns(
                self._terms, space.matrix(others, members, self._vectors, threads), values
            )
        else:
            values = aligned_empty((-(-n_rows // PANEL), n_problems, PANEL), np.float64)
            values[:] = self._intercepts
            arguments = space.points, self._vectors, self._terms, others, members, values
            space.sweep(space.layout.add_sums, *arguments, self._work, threads)
        if space.similarity.kind != "rbf" and not np.isfinite(values).all():
            raise InputError(
                "X holds values so large that the decision overflows. Scale it as the training "
                "rows were scaled."
            )
        return values


def by_row(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """values[panel, problem, lane] as rows by problems."""
    return values.transpose(0, 2, 1).reshape(-1, values.shape[1])


def vote(values: NDArray[np.float64], n_classes: int) -> NDArray[np.int32]:
    """For each lane of values[panel, pair, lane], the first class of those that win most."""
    if n_classes == 2:
        return (values.ravel() <= 0).astype(np.int32)
    n_panels, _, n_lanes = values.shape
    winners = np.empty((n_panels, n_lanes), np.int32)
    _vote(values, np.empty((n_classes, n_lanes), np.int32), winners)
    return winners.ravel()


@kernel
def _vote(
    values: NDArray[np.float64], votes: NDArray[np.int32], winners: NDArray[np.int32]
) -> None:
    n_classes, n_lanes = votes.shape
    for panel in range(len(values)):
        for a in range(n_classes):
            for lane in range(n_lanes):
                votes[a, lane] = a  # As if it had won against every earlier class.
        pair = 0
        for a in range(n_classes):
            for b in range(a + 1, n_classes):
                for lane in range(n_lanes):
                    first_wins = values[panel, pair, lane] > 0
                    votes[a, lane] += first_wins
                    votes[b, lane] -= first_wins
                pair += 1
        for lane in range(n_lanes):
            best = 0
            for a in range(1, n_classes):
                best = a if votes[a, lane] > votes[best, lane] else best
            winners[panel, lane] = best


def class_scores(values: NDArray[np.float64], n_classes: int) -> NDArray[np.float64]:
    """Each class's votes, plus its summed margins squeezed to under a third of a vote."""
    signs = np.where(np.tri(n_classes, n_classes - 1, -1, bool), -1.0, 1.0)
    own = by_row(values)[:, pair_numbers(n_classes)]
    votes, margins = ((own > 0) == (signs > 0)).sum(axis=2), (own * signs).sum(axis=2)
    return votes + margins / (3 * (abs(margins) + 1))
