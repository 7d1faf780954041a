"""A table made ready for fitting, and the road from its rows to problems and back to a machine."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.folds import shuffled_folds
from nearwood.algorithms.matrices import Matrix, SparseRows, require_finite
from nearwood.algorithms.svm import probability, problems
from nearwood.algorithms.svm.assembly import Part, assemble, decide, overflow
from nearwood.algorithms.svm.batches import is_small, make_batches
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.svm.problems import Floats, Indices, Problem
from nearwood.algorithms.svm.scaling import choose_centre, variance
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.similarity import Similarity
from nearwood.algorithms.svm.solver import Solution, Solver
from nearwood.algorithms.svm.space import Space, as_worked_on
from nearwood.errors import InputError
from nearwood.runtime.progress import ProgressBar
from nearwood.runtime.threads import each

#: The rows of one problem: those of two classes, or all.
Sides = tuple[Indices, ...]
#: Answers a batch of problems, with one thread's solver.
Solve = Callable[[list[Sides], Solver], list[Part]]

_SMALL = 512  # Up to this many rows, float64 costs next to nothing.
_FOLDS, _FEW_PROBLEMS = 5, 100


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
        self.codes: Any = np.zeros(len(X), np.int32)
        self.n_classes = 1
        if not len(X) == len(self.y) == len(self.weights):
            raise InputError("X, y and the weights differ in length. Give one of each for a row.")
        if settings.task == "classification":
            self.codes, self.n_classes = self.y, max(n_classes or 2, int(self.y.max()) + 1)
            if settings.class_weights is not None:
                self.weights = self.weights * np.array(settings.class_weights)[self.codes]
        if not self.weights.any():
            raise InputError(
                "Invalid input - all samples have zero or negative weights. Make some positive."
            )
        if settings.task == "classification" and settings.nu is not None:
            self._require_feasible(settings.nu)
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
        gamma = settings.gamma
        if isinstance(gamma, str):
            gamma = self._gamma_by_rule(gamma, counted)
        similarity = Similarity(settings.kernel, float(gamma), settings.degree, settings.coef0)
        # Moving the rows changes no distance, and a linear machine only in its intercept.
        moves = settings.kernel == "rbf" or (
            settings.kernel == "linear" and settings.task != "novelty"
        )
        dtype = np.float64 if len(table) <= _SMALL else np.float32
        centre = None
        if moves and not isinstance(counted, SparseRows):
            centre = choose_centre(counted)
        space = Space(similarity, table, centre, dtype, self.threads)
        if not np.isfinite(space.points.norms).all():
            require_finite(table)
        if space.dtype == np.float32 and not space.noise.max() < 1:
            space = space.in_float64
        if not np.isfinite(space.noise).all():
            raise overflow()
        return space

    def _gamma_by_rule(self, rule: str, table: Matrix) -> float:
        if rule == "auto":
            return 1 / table.shape[1]
        spread = variance(table, self.threads)
        if not math.isfinite(spread):
            raise overflow()
        return 1 / (table.shape[1] * spread) if spread > 0 else 1.0

    def _by_class(self, rows: Indices) -> list[Indices]:
        if self.n_classes == 1:
            return [rows]
        codes = self.codes[rows].astype(np.min_scalar_type(self.n_classes))  # For a radix sort.
        rows, stops = rows[codes.argsort(kind="stable")], np.bincount(codes, None, self.n_classes)
        stops = stops.cumsum().tolist()
        return [rows[start:stop] for start, stop in zip([0, *stops], stops, strict=False)]

    def fit(self, solve: Solve) -> Machine:
        """The machine whose problems `solve` answers, with probabilities if they are asked for."""
        classes = self._by_class(self.weights.nonzero()[0])
        if self.settings.probability:
            return self._fit_calibrated(classes, solve)
        return self._assemble(classes, self._solve_all([classes], solve))

    def make_solver(self, n_at_once: int) -> Solver:
        """One of several solvers that share the cache."""
        cache_bytes = int(self.settings.cache_megabytes * 2**20) // n_at_once
        return Solver(self.space, self.settings, cache_bytes, self.threads)

    def solve(
        self, batch: list[Sides], solver: Solver, weights: Floats | None = None
    ) -> list[Part]:
        """The exact answers to a batch of problems."""
        posed = [self._pose(sides, self.weights if weights is None else weights) for sides in batch]
        return list(map(self._read, posed, solver.solve(posed)))

    def _solve_all(self, machines: list[list[Indices]], solve: Solve) -> list[Part]:
        """The answers to the problems of some machines, each given as the rows of its classes."""
        tasks = [
            sides for classes in machines for sides in combinations(classes, min(len(classes), 2))
        ]
        parts: list[Any] = [None if all(map(len, sides)) else _walkover(sides) for sides in tasks]
        open_tasks = [number for number, part in enumerate(parts) if part is None]
        copies = 2 if self.settings.task == "regression" and self.settings.nu else 1
        sizes = [copies * sum(map(len, tasks[number])) for number in open_tasks]
        bar = ProgressBar("SVM", len(open_tasks)) if self.settings.verbose else None

        def run(batch: list[int], solver: Solver) -> None:
            numbers = [open_tasks[k] for k in batch]
            for number, part in zip(
                numbers, solve([tasks[k] for k in numbers], solver), strict=True
            ):
                parts[number] = part
                if bar:
                    bar.advance()

        batches = make_batches(self.space, sizes, self.threads)
        each(run, batches, self.threads, lambda: self.make_solver(min(self.threads, len(batches))))
        return parts

    def _assemble(self, classes: list[Indices], parts: list[Part]) -> Machine:
        return assemble(self.X, self.codes, classes, parts, self.space, self.settings)

    def _pose(self, sides: Sides, weights: Floats) -> Problem:
        task, C, nu, rows = self.settings.task, self.settings.C, self.settings.nu, sides[0]
        if task == "novelty":
            return problems.enclose(rows, weights, 0.5 if nu is None else nu)
        if task == "regression":
            if nu is None:
                return problems.regress(rows, self.y, weights, C, self.settings.epsilon)
            return problems.regress_by_share(rows, self.y, weights, C, nu)
        if nu is not None:
            return problems.separate_by_share(rows, sides[1], weights, nu)
        problem = problems.separate(rows, sides[1], weights, C)
        if self.settings.kernel == "precomputed" and not is_small(self.space, len(problem.members)):
            # A row of K is then read once, not once a class.
            return problems.in_table_order(problem)
        return problem

    def _require_feasible(self, nu: float) -> None:
        totals = np.bincount(self.codes, self.weights)
        least, most = totals[totals > 0].min(), totals.max()
        if nu > (limit := 2 * least / (least + most)) * (1 + 1e-12):
            raise InputError(
                "The specified nu is infeasible: with classes this unequal, nu can be at most "
                f"{limit:.4g}. Lower it, or use class_weight='balanced'."
            )

    def _read(self, problem: Problem, solution: Solution) -> Part:
        beta, levels, steps, converged, noise, plane = solution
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
        used = (beta != 0).nonzero()[0]  # Several times quicker than on floats.
        scaled = beta[used] if margin == 1 else beta[used] / margin, intercept / margin
        plane = None if plane is None else plane / margin
        return Part(problem.members[used], *scaled, steps, converged, noise / margin, plane)

    def _fit_calibrated(self, classes: list[Indices], solve: Solve) -> Machine:
        """Add sigmoids, fitted to each row's decisions from a machine that did not see it."""
        rows = self.weights.nonzero()[0]
        codes, left_out_of = self.codes[rows], np.zeros(len(self.X), np.int32)
        # Machine 0 is the full fit. It judges the only row of a class, which no fold can spare.
        judges = 1 + shuffled_folds(len(rows), _FOLDS, self.settings.seed, codes)
        judges[np.bincount(codes)[codes] == 1] = 0
        left_out_of[rows] = judges
        marks = [left_out_of[own] for own in classes]
        machines = [classes] + [
            [own[mark != fold] for own, mark in zip(classes, marks, strict=True)]
            for fold in range(1, _FOLDS + 1)
        ]
        if len(self.X) <= _SMALL:  # One call solves them all.
            parts = self._solve_all(machines, solve)
        else:  # Each has the whole cache in turn.
            parts = [part for machine in machines for part in self._solve_all([machine], solve)]
        own = self._judge(machines, parts, rows, judges)
        return replace(
            self._assemble(classes, parts[: len(parts) // len(machines)]),
            sigmoids=probability.fit_sigmoids(own, codes, self.weights[rows]),
            converged=all(part.converged for part in parts),
        )

    def _judge(
        self, machines: list[list[Indices]], parts: list[Part], rows: Indices, judges: NDArray[Any]
    ) -> Floats:
        """`probability.own_pairs` of each row's decisions from the machine that is its judge."""
        codes, n_pairs = self.codes[rows], len(parts) // len(machines)
        is_quick = len(self.X) <= _SMALL and len(parts) <= _FEW_PROBLEMS
        if is_quick and all(part.plane is None for part in parts):
            # Every machine judges every row, which takes less time than to assemble them.
            values = decide(parts, self.space, rows).reshape(len(rows), -1, n_pairs)
            values = values[np.arange(len(rows)), judges]
            return probability.own_pairs(values, codes, self.n_classes)
        own = np.empty((len(rows), self.n_classes - 1))
        for judge in np.unique(judges):
            machine = self._assemble(machines[judge], parts[judge * n_pairs :][:n_pairs])
            held = judges == judge
            values = machine.decisions(self.space.X[rows[held]], self.threads)
            own[held] = probability.own_pairs(values, codes[held], self.n_classes)
        return own


def _walkover(sides: Sides) -> Part:
    """A class that has rows wins against one that has none."""
    return Part(sides[0][:0], np.zeros(0), float(np.sign(len(sides[0]) - len(sides[1]))))
