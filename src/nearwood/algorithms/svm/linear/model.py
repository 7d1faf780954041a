"""Setting up the problems of a classifier or a regressor, and the fitted machine."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import Linear, Lines, Scorer, UnscorableError
from nearwood.algorithms.additive.rows import without_repeats
from nearwood.algorithms.matrices import Matrix, require_finite, require_width
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.algorithms.svm.linear import crammer_singer, lasso, strategy
from nearwood.algorithms.svm.linear.losses import Loss, Problem, Solution, Task
from nearwood.algorithms.svm.linear.origin import far_middles, recentre
from nearwood.algorithms.svm.linear.rows import Rows, Vector, by_row
from nearwood.errors import InputError, ParameterError
from nearwood.runtime.progress import ProgressBar
from nearwood.runtime.threads import single_threaded_blas

LossName = Literal[
    "squared_hinge", "hinge", "crammer_singer", "epsilon_insensitive", "squared_epsilon_insensitive"
]

_FEWEST_FOR_THREADS = 1 << 16


@dataclass(frozen=True)
class Settings:
    """The two epsilon-insensitive losses mean regression."""

    loss: LossName = "squared_hinge"
    C: float = 1.0
    epsilon: float = 0.0
    penalty: Literal["l2", "l1"] = "l2"  #: "l1" goes with a squared loss.
    #: The value of the constant column whose weight gives the intercept; 0 for no intercept.
    intercept_scaling: float = 1.0
    #: The objective ends within this share of its minimum, and mostly within a hundredth of it.
    tol: float = 1e-4
    max_iter: int = 1000
    seed: int = 0
    verbose: bool = False

    @property
    def is_regression(self) -> bool:
        return self.loss.endswith("insensitive")


@dataclass(frozen=True, eq=False)
class LinearMachine(Record):
    """One line of coefficients for each class; a single line for two classes or for regression."""

    coefficients: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    is_regression: bool
    n_iter: int
    converged: bool

    @property
    def n_classes(self) -> int:
        return 0 if self.is_regression else max(len(self.intercepts), 2)

    def decisions(self, X: Matrix, *, threads: int = 1) -> Vector:
        """X coefficients' + intercepts, as (rows, lines)."""
        return self._answer(self._scorer.scores, X, threads)

    def predict(self, X: Matrix, *, threads: int = 1) -> NDArray[Any]:
        """Each row's value, or the code of its class."""
        if self.is_regression:
            return self.decisions(X, threads=threads).reshape(-1)
        scorer = self._scorer
        return self._answer(scorer.best if len(self.intercepts) > 1 else scorer.sides, X, threads)

    @cached_property
    def _scorer(self) -> Scorer:
        return Scorer([Linear(Lines.of(self.coefficients))], self.intercepts)

    def _answer(self, method: Any, X: Matrix, threads: int) -> NDArray[Any]:
        require_width(X, self.coefficients.shape[1])
        try:
            return method([X], threads)
        except UnscorableError as error:
            overflow = error
        require_finite(X)
        raise overflow

    def check(self) -> None:
        require_shape("the intercepts", self.intercepts, 1 if self.is_regression else None)
        require_shape("the coefficients", self.coefficients, len(self.intercepts), None)
        finite = np.isfinite(self.coefficients).all() and np.isfinite(self.intercepts).all()
        require(self.coefficients.size and finite, "a coefficient is missing or not finite")


def fit(
    X: Matrix,
    y: NDArray[Any],
    settings: Settings,
    *,
    n_classes: int | None = None,
    weights: Vector | None = None,
    class_weights: Vector | None = None,
    threads: int = 1,
) -> LinearMachine:
    """Fit to targets, or to class codes below `n_classes`. Sparse rows need no order.

    With over two classes, a class's weight applies in its own problem against the rest.
    """
    _require_inputs(X, y, settings, weights, threads)
    C = float(settings.C)
    costs = by_row(lambda part: C if weights is None else C * weights[part], len(X), threads)
    problems = [Problem(0, 1.0)]
    if not settings.is_regression:
        problems, costs = _class_problems(y, settings, n_classes, costs, class_weights)
    if not costs.min() > 0:  # Such a row must leave no trace, however wild its values.
        X, y, costs = X[costs > 0], y[costs > 0], costs[costs > 0]
    X, labels = without_repeats(X), by_row(y.__getitem__, len(y), threads)
    middles, level = np.zeros(X.shape[1]), 0.0
    if settings.intercept_scaling:
        X, middles = recentre(X)
        if settings.is_regression:
            level = far_middles(labels[:, None])[0]
    with single_threaded_blas(), np.errstate(all="ignore"):
        task = _make_task(X, labels - level if level else labels, costs, settings)
        solutions = _solve(task, problems, settings, threads)
    w = np.array([solution.w[: X.shape[1] + 1] for solution in solutions])
    if settings.loss == "crammer_singer" and len(w) == 2:
        w = w[1:] - w[:1]
    coefficients = np.ascontiguousarray(w[:, :-1])
    intercepts = settings.intercept_scaling * w[:, -1] + level
    if middles.any():
        intercepts -= (coefficients * middles).sum(axis=1)
    if not np.isfinite(w).all():
        raise InputError("X, y or C is so large that the sums overflow. Check the columns' units.")
    n_iter = max(solution.n_iter for solution in solutions)
    converged = all(solution.converged for solution in solutions)
    return LinearMachine(coefficients, intercepts, settings.is_regression, n_iter, converged)


def _require_inputs(
    X: Matrix, y: NDArray[Any], settings: Settings, weights: Vector | None, threads: int
) -> None:
    if not (0 < len(X) == len(y) == len(y if weights is None else weights) and X.shape[1]):
        raise InputError("X, y and the weights must have the same number of rows, and X a column.")
    if settings.penalty == "l1" and not settings.loss.startswith("squared"):
        raise ParameterError(f"penalty='l1' needs a squared loss, not {settings.loss!r}.")
    require_finite(X, threads=threads)


def _class_problems(
    y: NDArray[Any], settings: Settings, n_classes: int | None, costs: Vector, boosts: Vector | None
) -> tuple[list[Problem], Vector]:
    n_classes = int(y.max()) + 1 if n_classes is None else n_classes
    weighted = costs if boosts is None else costs * boosts[y]
    if n_classes < 2 or not (weighted[0] > 0 or weighted.any()):
        raise InputError(
            "A linear classifier needs at least 2 classes, with some weight, but y has only one "
            "class. Add rows of another."
        )
    if settings.loss == "crammer_singer":
        return [Problem(code, 1.0) for code in range(n_classes)], weighted
    if n_classes == 2:
        return [Problem(1, 1.0)], weighted
    boosts = np.ones(n_classes) if boosts is None else boosts
    return [Problem(code, float(boost)) for code, boost in enumerate(boosts)], costs


def _make_task(X: Matrix, labels: Vector, costs: Vector, settings: Settings) -> Task:
    squared, first_losses = settings.loss.startswith("squared"), costs
    if settings.is_regression:
        first_losses = costs * (labels * labels if squared else np.abs(labels))
    return Task(
        rows=Rows.of(X, float(settings.intercept_scaling)),
        labels=labels,
        costs=costs,
        first_loss=float(first_losses.sum()),
        loss=Loss(not settings.is_regression, squared, float(settings.epsilon), squared / 2),
        tolerance=max(settings.tol / 100, 1e-13),
        max_iter=settings.max_iter,
    )


def _solve(task: Task, problems: list[Problem], settings: Settings, threads: int) -> list[Solution]:
    if len(task.rows.values) < _FEWEST_FOR_THREADS:  # They would only contend for the interpreter.
        threads = 1
    joined = settings.loss == "crammer_singer"
    bar = ProgressBar("Linear SVM", 1 if joined else len(problems))
    finished = bar.advance if settings.verbose else lambda: None
    if joined:
        solutions = crammer_singer.solve(task, len(problems), settings.seed, threads)
        finished()
        return solutions
    if settings.penalty == "l1":
        return lasso.solve_all(task, problems, threads, finished)
    return strategy.solve_all(task, problems, settings.seed, threads, finished)
