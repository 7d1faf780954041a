"""Support vector machines, approximately: a fit to one sample of the whole table.

Each class has its share of the sample. A rare class gets more, and its rows weigh less to match.
A linear machine is fitted to the sample exactly. A kernel machine is the mean of exact fits to
parts of it (see `algorithms/svm/committee.py`), as in `nearwood train` on a long table.
"""

import math
import warnings
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.svm import committee
from nearwood.cluster.parts import Parts
from nearwood.cluster.sampling import DEFAULT_ROWS, Order, Sample, apportion, assemble, draw
from nearwood.cluster.survey import Survey, take_survey
from nearwood.cluster.tasks import compute, task
from nearwood.errors import ParameterError
from nearwood.estimators.kernel_machine import KernelMachine
from nearwood.estimators.parameters import draw_seed

_LEAST_OF_A_CLASS = 1000  # Rows, if it has so many.
_COMMITTEE_ROWS = 10_000


def fit(client: Client, estimator: Any, parts: Parts, sample_rows: int | None) -> Any:
    """The estimator, fitted to a sample."""
    kernel = getattr(estimator, "kernel", None)
    if kernel == "precomputed" or callable(kernel):
        raise ParameterError("On a cluster, kernel must be 'linear', 'poly', 'rbf' or 'sigmoid'.")
    # The one task that solves takes a whole worker's threads, as the others have nothing to do.
    threads = estimator.n_jobs or min(client.nthreads().values(), default=1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        survey = take_survey(client, estimator, parts, n_jobs=threads, verbose=0)
    state = getattr(estimator, "random_state", None)
    seed = 0 if state is None else draw_seed(state)  # Unseeded, these estimators repeat.
    order, weights = _plan(survey, int(sample_rows or DEFAULT_ROWS), seed)
    [pieces] = draw(survey, [[order]])
    solver = copy(survey.primer).set_params(verbose=estimator.verbose)
    [model] = compute(client, [task(_solve, pieces, solver=solver, by_class=weights, seed=seed)])
    if not model.converged:
        message = "The solver stopped short of its minimum. Raise max_iter, or scale the columns."
        warnings.warn(message, ConvergenceWarning, stacklevel=3)
    shape = {"shape_fit_": (survey.n_rows, survey.primer.n_features_in_)} if kernel else {}
    return survey.fitted(estimator, model, **shape)


def _plan(survey: Survey, n_rows: int, seed: int) -> tuple[Order, NDArray[np.float64]]:
    """The sample, and the weight that gives each class the share that it has in the table."""
    random, totals = np.random.default_rng(seed), survey.counts.sum(axis=0)
    fair = totals * min(1.0, n_rows / survey.n_rows)
    least = np.minimum(totals, min(_LEAST_OF_A_CLASS, math.ceil(n_rows / len(totals))))
    taken = np.maximum(fair.round().astype(np.int64), least)
    cells = zip(taken.tolist(), survey.counts.T, strict=True)
    quotas = np.column_stack([apportion(total, sizes, random) for total, sizes in cells])
    return Order(seed, quotas), fair / taken


def _solve(
    pieces: list[list[Sample]], solver: Any, by_class: NDArray[np.float64], seed: int
) -> Any:
    X, y, _, rows = assemble(pieces, 0)
    classes, solver = getattr(solver, "classes_", None), copy(solver)
    labels, weights = (y, None) if classes is None else (classes.take(y), by_class.take(y))
    if not isinstance(solver, KernelMachine):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return solver.fit(
                X.to_scipy() if isinstance(X, SparseRows) else X, labels, weights
            )._model
    _, particular = solver._read_target(labels, len(y), weights)
    machine = committee.fit(
        X,
        y,
        solver._settings(**particular | {"seed": seed}),
        weights=weights,
        threads=solver._threads,
        part_rows=_COMMITTEE_ROWS,
        most_parts=math.ceil(len(y) / _COMMITTEE_ROWS),
    )
    # A machine numbers rows in 32 bits. In a longer table, they stay places in the sample.
    is_short = rows[-1] <= np.iinfo(np.int32).max
    return replace(machine, support=rows[machine.support].astype(np.int32)) if is_short else machine
