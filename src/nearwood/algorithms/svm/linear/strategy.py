"""Which solver takes the problems of a fit, and how they share the threads."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear import newton
from nearwood.algorithms.svm.linear.curvature import ConjugateGradients, Curvature, Gram
from nearwood.algorithms.svm.linear.descent import descend
from nearwood.algorithms.svm.linear.losses import Problem, Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows
from nearwood.algorithms.svm.linear.springs import RowSprings
from nearwood.runtime.threads import each

WIDEST_MATRIX = 2048
QUICK_PASSES, _SLOW_PASSES = 30, 1000


def newton_passes(rows: Rows, n_joined: int = 1) -> float:
    """Roughly, the time of Newton's method with a matrix, in passes of coordinate descent.

    It is infinite when the matrix would be too large, or conjugate gradients would be quicker.
    """
    size, entries = rows.size * n_joined, len(rows.values) * (8 if rows.is_sparse else 1)
    work = rows.n_rows * rows.size * size / 12 + size**3 / 2
    passes = work / (n_joined * (entries + 64 * rows.n_rows) + 200_000)
    return passes if size <= WIDEST_MATRIX and passes <= _SLOW_PASSES else np.inf


def solve_all(
    task: Task, problems: Sequence[Problem], seed: int, threads: int, finished: Callable[[], None]
) -> list[Solution]:
    """Minimise each problem with the penalty |w|**2 / 2."""
    rows, passes = task.rows, newton_passes(task.rows)
    starts = [Solution(np.zeros(rows.size), 0, False)] * len(problems)
    whole: Gram | None = None
    if passes > QUICK_PASSES:
        task = task.for_many_columns()
        budget = min(passes, 100 if task.loss.squared else np.inf, 0.8 * task.max_iter)
        starts = _descend_all(task, problems, budget, seed, threads)
    elif task.loss.squared and len(problems) > 1:  # At w = 0, every row is elastic in them all.
        whole = Gram(rows, threads)
        whole.at(np.pad(task.costs, (0, -rows.n_rows % LANES)))
    squares = cache(rows.squared)

    def finish(item: tuple[Problem, Solution]) -> Solution:
        problem, solution = item
        if not solution.converged:
            curvature: Curvature = Gram(rows, threads, whole)
            if passes == np.inf:
                curvature = ConjugateGradients(rows, squares(), threads)
            springs = RowSprings(task, problem, solution, curvature, threads)
            solution = newton.minimise(task, springs, solution.w, solution.n_iter)
        finished()
        return solution

    return each(finish, list(zip(problems, starts, strict=True)), threads)


def _descend_all(
    task: Task, problems: Sequence[Problem], budget: float, seed: int, threads: int
) -> list[Solution]:
    # A dense row fills the lanes by itself.
    n_groups = -(-len(problems) // LANES) if task.rows.is_sparse else len(problems)
    borders = [len(problems) * group // n_groups for group in range(n_groups + 1)]
    lengths = task.rows.squared_lengths()

    def solve(group: int) -> list[Solution]:
        return descend(task, problems[borders[group] : borders[group + 1]], lengths, budget, seed)

    return [solution for group in each(solve, range(n_groups), threads) for solution in group]
