"""Which solver takes the problems of a fit, and how they share the threads."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear import compact, newton
from nearwood.algorithms.svm.linear.curvature import ConjugateGradients, Gram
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
    if passes > QUICK_PASSES:
        task = task.for_many_columns()
        budget = min(passes, 100 if task.loss.squared else np.inf, 0.8 * task.max_iter)
        starts = _descend_all(task, problems, budget, seed, threads)
    if all(start.converged for start in starts) or compact.suits(rows, len(problems)):
        minimise: Callable[[Task, Solution], Solution] = compact.minimise
    else:
        shares_start = passes <= QUICK_PASSES and task.loss.squared and len(problems) > 1
        minimise = _newton(task, passes < np.inf, shares_start, threads)

    def finish(item: tuple[Problem, Solution]) -> Solution:
        problem, start = item
        solution = start if start.converged else minimise(problem.alone(task, threads), start)
        finished()
        return solution

    return each(finish, list(zip(problems, starts, strict=True)), threads)


def _newton(
    task: Task, has_matrix: bool, shares_start: bool, threads: int
) -> Callable[[Task, Solution], Solution]:
    """Newton's method for each of the task's problems, with what they share made once."""
    rows, whole = task.rows, Gram(task.rows, threads)
    squares = None if has_matrix else rows.squared()
    if shares_start:  # At w = 0, every row is elastic in them all.
        whole.at(np.append(task.costs, np.zeros(-rows.n_rows % LANES)))

    def minimise(own: Task, start: Solution) -> Solution:
        curvature = ConjugateGradients(rows, squares, threads) if squares else copy(whole)
        walk = newton.Walk(RowSprings(own, start, curvature, threads), start.w)
        return newton.minimise(own, walk, start.n_iter, has_matrix)

    return minimise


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
