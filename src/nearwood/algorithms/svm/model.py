"""Fitting a kernel machine. Read on in this order:

    dual.py, problems.py                  the one problem, and the five machines as set-ups of it
    smo.py, rounds.py, solver.py          its solution, with interior.py for ill-conditioned cases
    similarity.py, panels.py, sweeps.py, space.py     the values of K
    machine.py, decisions.py, probability.py          the fitted machine and its answers

To bound a fit's time, run it under `runtime.budget.time_limit`, or see committee.py.
"""

from typing import Any

from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.svm.problems import Floats
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.training import Training

__all__ = ["Machine", "Settings", "fit"]


def fit(
    X: Matrix,
    y: NDArray[Any] | None,
    settings: Settings,
    *,
    weights: Floats | None = None,
    threads: int = 1,
    n_classes: int | None = None,
) -> Machine:
    """Fit to class codes, quantities, or None for novelty. Rows of weight 0 are left out.

    Give `n_classes` where y may lack the last classes, as in a fold. A class without rows is never
    predicted.
    """
    training = Training(X, y, settings, weights, threads, n_classes)
    return training.fit(training.solve)
