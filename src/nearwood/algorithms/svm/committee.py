"""An approximate machine for tables too long for an exact one: the mean of exact fits to parts.

An exact fit takes time that grows with the square of the rows. Here each problem's rows are dealt
into parts of a fixed size, so the time grows only with their number. A mean of machines is again a
sum of weighted similarities, so the result is an ordinary `Machine`.

Averaging k fits calms their noise but not their bias, so each is held less tightly than a lone fit
would be. Multiplying its C by k would match the exact fit's bias (Zhang, Duchi and Wainwright,
2015); k^(3/4) keeps most of that gain, and is quicker to solve.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.svm.assembly import Part
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.svm.problems import Floats
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.solver import Solver
from nearwood.algorithms.svm.training import Sides, Training
from nearwood.errors import ParameterError
from nearwood.runtime.threads import each

_LOOSENING = 0.75
_LEAST_ROWS = 100  # Of a class in each part. A rare class lends its rows to several parts.


def fit(
    X: Matrix,
    y: NDArray[Any],
    settings: Settings,
    *,
    weights: Floats | None = None,
    threads: int = 1,
    n_classes: int | None = None,
    part_rows: int = 10_000,
    most_parts: int = 20,
) -> Machine:
    """Like `model.fit`, for SVC and SVR; exact for a problem of up to `part_rows` rows.

    Rows beyond `most_parts` parts are not used, which bounds the size of the machine.
    """
    if settings.nu is not None or settings.task == "novelty":
        raise ParameterError("Only SVC and SVR have an approximation. Use an exact fit.")
    training = Training(X, y, settings, weights, threads, n_classes)
    order = np.random.default_rng(settings.seed).permutation(len(X))

    def solve(sides: Sides, solver: Solver) -> Part:
        n_parts = -(-sum(map(len, sides)) // part_rows)
        if n_parts == 1:
            return training.solve([sides], solver)[0]
        shuffled = tuple(rows[order[rows].argsort()] for rows in sides)
        return _average(training, shuffled, n_parts, min(n_parts, most_parts))

    return training.fit(lambda batch, solver: [solve(sides, solver) for sides in batch])


def _average(training: Training, sides: Sides, n_parts: int, n_used: int) -> Part:
    """The mean of fits to the first `n_used` parts of these shuffled rows."""
    lengths = [max(-(-len(rows) // n_parts), min(len(rows), _LEAST_ROWS)) for rows in sides]
    weights = training.weights.copy()
    for rows, length in zip(sides, lengths, strict=True):  # Each class keeps its share of a part.
        weights[rows] *= len(rows) / (n_parts * length) * n_used**_LOOSENING

    def solve(number: int, solver: Solver) -> Part:
        part = tuple(
            rows.take(np.arange(length) + number * len(rows) // n_parts, mode="wrap")
            for rows, length in zip(sides, lengths, strict=True)
        )
        return training.solve([part], solver, weights)[0]

    threads = training.threads
    parts = each(solve, range(n_used), threads, lambda: training.make_solver(threads))
    rows, places = np.unique(np.concatenate([part.rows for part in parts]), return_inverse=True)
    totals = np.bincount(places, np.concatenate([part.coefficients for part in parts]))
    return Part(
        rows,
        totals / n_used,
        intercept=sum(part.intercept for part in parts) / n_used,
        steps=sum(part.steps for part in parts),
        converged=all(part.converged for part in parts),
        noise=max(part.noise for part in parts),
    )
