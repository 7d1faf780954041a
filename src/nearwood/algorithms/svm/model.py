"""Fitting a kernel machine: from a table to problems, and from their solutions to a `Machine`.

To bound a fit's time, run it under `runtime.budget.time_limit`.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.folds import shuffled_folds
from nearwood.algorithms.matrices import Matrix, SparseRows, require_finite
from nearwood.algorithms.svm import probability, problems
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.svm.problems import Floats, Indices, Problem
from nearwood.algorithms.svm.scaling import moments
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.similarity import Similarity
from nearwood.algorithms.svm.solver import Limits, Solution, Solver
from nearwood.algorithms.svm.space import Space, as_worked_on
from nearwood.errors import InputError
from nearwood.runtime.progress import ProgressBar
from nearwood.runtime.threads import each

__all__ = ["Machine", "Settings", "fit"]

_SMALL = 512  # Up to this many rows, float64 costs next to nothing.
_FOLDS = 5


class Part(NamedTuple):
    """The answer to one problem: its support vectors' rows, and their coefficients."""

    rows: Indices
    coefficients: Floats
    intercept: float
    iterations: int = 0
    converged: bool = True
    noise: float = 0.0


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
    machine = training.fit_exactly(training.weights)
    if settings.probability:
        machine = training.calibrate(machine, training.fit_exactly)
    return machine


class Training:
    """A checked table and its space, on which one or more machines are fitted."""

    def __init__(
        self,
        X: Matrix,
        y: NDArray[Any] | None,
        settings: Settings,
        weights: Floats | None,
        threads: int,
        n_classes: int | None,
    ) -> None:
        self.X, self.settings, self.threads = X, settings, threads
        self.y: Any = np.zeros(len(X)) if y is None else y
        self.sample_weights = self.weights = np.ones(len(X)) if weights is None else weights
        self.codes, self.n_classes = np.zeros(len(X), np.int32), 1
        if not len(X) == len(self.y) == len(self.weights):
            raise InputError("X, y and the weights differ in length. Give one of each for a row.")
        if settings.task == "classification":
            self.codes, self.n_classes = self.y, max(n_classes or 2, int(self.y.max()) + 1)
            if settings.class_weights is not None:
                self.weights = self.weights * np.array(settings.class_weights)[self.codes]
        if not self.weights.any():
            raise InputError(
                "Invalid input - all samples have zero or negative weights. Give some a positive one."
            )
        self.space = self._make_space()

    def _make_space(self) -> Space:
        settings, table = self.settings, as_worked_on(self.X)
        if settings.kernel == "precomputed":
            if table.shape[0] != table.shape[1]:
                raise InputError(
                    f"Precomputed matrix must be a square matrix, not {table.shape}. Give each "
                    "training row's similarity to every training row."
                )
            require_finite(table, threads=self.threads)
            return Space(Similarity("precomputed", 0.0, 0, 0.0), table, None, np.float64, 1)
        counted = table
        if not self.sample_weights.all():
            require_finite(table, threads=self.threads)
            counted = table[self.sample_weights > 0]
        means, variance = moments(counted, self.threads)
        if not math.isfinite(variance):
            raise _overflow()
        gamma = settings.gamma
        if isinstance(gamma, str):
            gamma = 1 / table.shape[1] if gamma == "auto" else 1.0
            if settings.gamma == "scale" and variance > 0:
                gamma = 1 / (table.shape[1] * variance)
        similarity = Similarity(settings.kernel, float(gamma), settings.degree, settings.coef0)
        # Moving the rows changes no distance, and a linear machine only in its intercept.
        moves = settings.kernel == "rbf" or (
            settings.kernel == "linear" and settings.task != "novelty"
        )
        dtype = np.float64 if len(table) <= _SMALL else np.float32
        space = Space(similarity, table, means if moves else None, dtype, self.threads)
        if space.dtype == np.float32 and not space.noise.max() < 1:
            space = space.in_float64
        if not np.isfinite(space.noise).all():
            raise _overflow()
        return space

    def class_rows(self, weights: Floats) -> list[Indices]:
        """The rows of each class that have weight."""
        rows = weights.nonzero()[0]
        if self.n_classes == 1:
            return [rows]
        codes = self.codes[rows].astype(np.min_scalar_type(self.n_classes))  # For a radix sort.
        rows, stops = rows[codes.argsort(kind="stable")], np.bincount(codes, None, self.n_classes)
        stops = stops.cumsum().tolist()
        return [rows[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]

    def fit_exactly(self, weights: Floats) -> Machine:
        """The optimal machine for these weights."""
        settings, classes = self.settings, self.class_rows(weights)
        nu = self._feasible_nu(classes, weights)
        n_problems = max(math.comb(self.n_classes, 2), 1)
        cache_bytes = int(settings.cache_megabytes * 2**20) // min(self.threads, n_problems)
        limits = Limits(
            settings.tolerance,
            settings.max_iterations,
            settings.shrinking,
            cache_bytes,
            self.threads,
        )

        def solve(sides: tuple[Indices, ...], solver: Solver) -> Part:
            problem = self._pose(sides, weights, nu)
            return self._read(problem, solver.solve(problem))

        return self.fit_each(classes, solve, lambda: Solver(self.space, limits))

    def fit_each(
        self, classes: list[Indices], solve: Callable[..., Part], make_solver: Callable[[], Any]
    ) -> Machine:
        """Call solve(each side's rows, a solver) for every problem, and join the parts."""
        tasks: list[Any] = list(combinations(classes, 2)) or [tuple(classes)]
        bar = ProgressBar("SVM", len(tasks)) if self.settings.verbose else None
        parts: list[Any] = [None] * len(tasks)

        def run(number: int, solver: Any) -> None:
            sides = tasks[number]
            if all(map(len, sides)):
                parts[number] = solve(sides, solver)
            else:  # A class that has rows wins against one that has none.
                lead = float(np.sign(len(sides[0]) - len(sides[1])))
                parts[number] = Part(sides[0][:0], np.zeros(0), lead)
            if bar:
                bar.advance()

        largest_first = sorted(range(len(tasks)), key=lambda number: -sum(map(len, tasks[number])))
        each(run, largest_first, self.threads if len(self.X) > _SMALL else 1, make_solver)
        return self._join(parts, classes)

    def _feasible_nu(self, classes: list[Indices], weights: Floats) -> Any:
        nu = self.settings.nu
        if self.settings.task == "novelty":
            return 0.5 if nu is None else nu
        if nu is None or self.settings.task != "classification":
            return nu
        totals = [weights[rows].sum() for rows in classes if len(rows)]
        most = 2 * min(totals) / (min(totals) + max(totals))
        if nu > most * (1 + 1e-12) and weights is self.weights:  # A fold makes do with less.
            raise InputError(
                f"The specified nu is infeasible: with classes this unequal, nu can be at most "
                f"{most:.4g}. Lower it, or use class_weight='balanced'."
            )
        return min(nu, most)

    def _pose(self, sides: tuple[Indices, ...], weights: Floats, nu: Any) -> Problem:
        task, C, rows = self.settings.task, self.settings.C, sides[0]
        if task == "novelty":
            return problems.enclose(rows, weights, nu)
        if task == "regression":
            if nu is None:
                return problems.regress(rows, self.y, weights, C, self.settings.epsilon)
            return problems.regress_by_share(rows, self.y, weights, C, nu)
        if nu is None:
            return problems.separate(rows, sides[1], weights, C)
        return problems.separate_by_share(rows, sides[1], weights, nu)

    def _read(self, problem: Problem, solution: Solution) -> Part:
        beta, levels, iterations, converged, noise = solution
        intercept, margin = sum(levels) / len(levels), 1.0
        if len(levels) == 2 and self.settings.task == "regression":
            beta = beta[: problem.split] + beta[problem.split :]
        elif len(levels) == 2:  # nu-SVC finds its own margin, which is then scaled to 1.
            margin = (levels[1] - levels[0]) / 2
            if not margin > 0:
                raise InputError(
                    "The dual coefficients or intercepts are not finite, as this nu leaves no "
                    "margin between two classes. Raise nu, or use SVC."
                )
        used = beta.nonzero()[0]
        scaled = beta[used] / margin, intercept / margin
        return Part(problem.members[used], *scaled, iterations, converged, noise / margin)

    def _join(self, parts: list[Part], classes: list[Indices]) -> Machine:
        all_rows, all_values, intercepts, iterations, converged, noise = zip(*parts, strict=True)
        rows, values = np.concatenate(all_rows), np.concatenate(all_values)
        if not (np.isfinite(values).all() and np.isfinite(intercepts).all()):
            raise _overflow()
        used = np.zeros(len(self.X), bool)
        used[rows] = True
        support = np.concatenate(classes)
        support = support[used[support]]
        column = np.empty(len(self.X), np.int64)
        column[support] = np.arange(len(support))
        coefficients, other = np.zeros((max(self.n_classes - 1, 1), len(support))), 0
        if self.n_classes > 2:
            pairs = np.array(list(combinations(range(self.n_classes), 2)))
            first, second = np.repeat(pairs, list(map(len, all_rows)), axis=0).T
            other = np.where(self.codes[rows] == first, second - 1, first)
        coefficients[other, column[rows]] = values
        space, precomputed = self.space, self.settings.kernel == "precomputed"
        machine = Machine(
            task=self.settings.task,
            similarity=space.similarity,
            n_features=self.X.shape[1],
            vectors=np.zeros((len(support), 0)) if precomputed else self.X[support],
            support=support.astype(np.int32),
            n_support=np.bincount(self.codes[support], None, self.n_classes).astype(np.int32),
            coefficients=coefficients,
            intercepts=np.array(intercepts),
            iterations=np.array(iterations, np.int64),
            converged=all(converged),
            precise=bool(space.dtype == np.float64 or 2 * max(noise) > self.settings.tolerance),
        )
        if self.settings.kernel == "linear" and not isinstance(space.X, SparseRows):
            machine = self._with_planes(machine, parts)
        return machine

    def _with_planes(self, machine: Machine, parts: list[Part]) -> Machine:
        """Add up each problem's vectors, and undo the centring in its intercept."""
        table: Any = self.space.X
        centre = np.zeros(table.shape[1]) if self.space.centre is None else self.space.centre
        planes = np.array(
            [np.einsum("i,ij->j", part.coefficients, table[part.rows] - centre) for part in parts]
        )
        intercepts = machine.intercepts - (planes * centre).sum(axis=1)
        return replace(machine, planes=planes, intercepts=intercepts, precise=True)

    def calibrate(self, machine: Machine, refit: Callable[[Floats], Machine]) -> Machine:
        """Add sigmoids, fitted to each row's decisions from a machine that did not see it."""
        rows = self.weights.nonzero()[0]
        codes, own = self.codes[rows], np.empty((len(rows), self.n_classes - 1))
        folds = shuffled_folds(len(rows), _FOLDS, self.settings.seed, codes)
        # Without its only row a class could not be learnt, so that row is judged in the full fit.
        folds[np.bincount(codes)[codes] == 1] = _FOLDS
        converged = machine.converged
        for fold in np.unique(folds):
            held, judge = folds == fold, machine
            if fold < _FOLDS:
                weights = self.weights.copy()
                weights[rows[held]] = 0
                judge = refit(weights)
            values = judge.decisions(self.space.X[rows[held]], self.threads)
            own[held] = probability.own_pairs(values, codes[held], self.n_classes)
            converged &= judge.converged
        sigmoids = probability.fit_sigmoids(own, codes, self.sample_weights[rows])
        return replace(machine, sigmoids=sigmoids, converged=converged)


def _overflow() -> InputError:
    return InputError(
        "The dual coefficients or intercepts are not finite, as the similarities overflow. Scale "
        "the features, as with StandardScaler."
    )
