"""The penalty sum_j |w_j|, which sets many coefficients to exactly 0: proximal Newton.

Each step minimises the penalty plus a quadratic model of the loss, g . d + |A d|**2 / 2, one
coefficient at a time (Yuan, Ho and Lin, 2012). With many columns, A is the elastic rows of X. With
few, it is a square root of their Gram matrix, and the non-zero coefficients are then solved for
together, since correlated columns would otherwise take countless sweeps.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows, from_scipy
from nearwood.algorithms.svm.linear.algebra import solve_system
from nearwood.algorithms.svm.linear.curvature import Gram
from nearwood.algorithms.svm.linear.descent import shuffle
from nearwood.algorithms.svm.linear.losses import Problem, Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.algorithms.svm.linear.springs import RowSprings
from nearwood.algorithms.svm.linear.strategy import newton_passes
from nearwood.runtime.jit import Compiled, kernel
from nearwood.runtime.simd import get_lane, pointer, pointers, splat
from nearwood.runtime.threads import check_interrupt, each

_PATIENCE = 30


def solve_all(
    task: Task, problems: Sequence[Problem], threads: int, finished: Callable[[], None]
) -> list[Solution]:
    """Minimise each problem."""
    columns = None if newton_passes(task.rows) < 100 else _columns_of(task.rows)

    def solve(problem: Problem) -> Solution:
        solution = _follow_path(problem.alone(task), columns, threads)
        finished()
        return solution

    return each(solve, problems, threads)


def _follow_path(task: Task, columns: SparseRows | None, threads: int) -> Solution:
    """Go straight for the minimum. If that is slow, as it is with large units, come by way of the
    minima for a growing C, each of which is near the last.
    """
    zero = Solution(np.zeros(task.rows.size), 0, False)
    direct = task._replace(max_iter=min(task.max_iter, _PATIENCE))
    solution = _minimise(direct, zero, columns, threads)
    if not solution.converged and task.max_iter >= 4 * _PATIENCE:
        share = 2 / np.abs(task.rows.combine(task.costs * task.labels, threads)).max()
        solution = zero._replace(n_iter=solution.n_iter)
        while 0 < share < 1:
            most = min(task.max_iter, solution.n_iter + _PATIENCE)
            stage = task._replace(costs=share * task.costs, first_loss=share * task.first_loss)
            stage = stage._replace(tolerance=1e-4, max_iter=most)
            solution, share = _minimise(stage, solution, columns, threads), 4 * share
        solution = solution._replace(converged=False)
    return solution if solution.converged else _minimise(task, solution, columns, threads)


def _minimise(task: Task, start: Solution, columns: SparseRows | None, threads: int) -> Solution:
    w, gram = start.w, Gram(task.rows, threads)
    springs = RowSprings(task, start, gram, threads)
    state, step = springs.state, 0.0
    loss, _, n_crossed = springs.assess(step, 0.0, False)
    for iteration in range(start.n_iter + 1, task.max_iter + 1):
        force, objective = springs.force(), np.abs(w).sum() + loss
        allowed = task.allowed_gap(objective)
        # Pulls shrunk until no column's force is over 1 give a lower bound. That gap is linear in
        # the error of w, where the objective's is quadratic, so it is given the plain tolerance.
        shrink = 1 / max(1.0, np.abs(force).max())
        if (1 - shrink) ** 2 * loss + np.abs(w).sum() - shrink * (w @ force) <= 100 * allowed:
            return Solution(w, iteration, True)
        if columns is None:
            goal = _step_with_matrix(2 * gram.at(state.elastic), force, w)
        else:
            goal = _step_with_columns(columns, 2 * state.elastic, force, w)
        gain = force @ (goal - w) + np.abs(w).sum() - np.abs(goal).sum()
        if columns is None and n_crossed == 0 and step == 1 and gain <= 1e-6 * allowed:
            return Solution(w, iteration, True)  # As in `newton`: it has landed.
        springs.aim(goal - w)
        trial, step = goal, 1.0
        loss, _, n_crossed = springs.assess(step, 0.0, False)
        while np.abs(trial).sum() + loss > objective * (1 + 1e-14) - 0.01 * step * gain:
            if (step := step / 2) < 1e-30:
                return Solution(w, iteration, False)
            trial = w + step * (goal - w)
            loss, _, n_crossed = springs.assess(-step, 0.0, False)
        w = trial
    return Solution(w, task.max_iter, False)


def _columns_of(rows: Rows) -> SparseRows:
    """The transpose, with the constant column and the zeros after it."""
    from scipy import sparse

    if rows.is_sparse:
        X = sparse.csr_array((rows.values, rows.columns, rows.starts), (rows.n_rows, rows.width))
    else:
        X = sparse.csr_array(rows.values.reshape(rows.n_rows, rows.width))
    last = np.zeros((rows.size - rows.width, rows.n_rows))
    last[0] = rows.constant
    return from_scipy(sparse.vstack([X.T.tocsr(), sparse.csr_array(last)], format="csr"))


def _step_with_columns(columns: SparseRows, weights: Vector, force: Vector, w: Vector) -> Vector:
    """Only the columns that are in use, or whose force could bring them in, take part."""
    used, goal = np.flatnonzero((w != 0) | (np.abs(force) > 1)), w.copy()
    values: Vector = np.empty(len(columns.values))
    rows = np.empty_like(columns.columns)
    starts, source = np.zeros(len(used) + 1, np.int64), Rows.of(columns, 0.0)
    _keep_elastic(source, used, np.sqrt(weights), values, rows, starts)
    part = SparseRows(values[: starts[-1]], rows[: starts[-1]], starts, columns.n_columns)
    roots = Rows.of(part, 0.0)
    goal[used] = _sweep_until(roots, force[used], w[used], 1e-2, 200)
    return goal


@kernel
def _keep_elastic(
    columns: Rows, used: NDArray, factors: NDArray, values: NDArray, rows: NDArray, starts: NDArray
) -> None:
    """Copy the used columns, each entry times its row's factor, leaving out the zeros."""
    source, n_kept = pointers(columns), 0
    for k in range(len(used)):
        for entry in range(source.starts[used[k]], source.starts[used[k] + 1]):
            row = source.columns[entry]
            value = source.values[entry] * pointer(factors)[row]
            pointer(values)[n_kept], pointer(rows)[n_kept] = value, row
            n_kept += value != 0
        starts[k + 1] = n_kept


def _step_with_matrix(hessian: Vector, force: Vector, w: Vector) -> Vector:
    scales = np.sqrt(np.maximum(hessian.diagonal(), 0))
    scales[scales == 0] = 1
    sizes, axes = np.linalg.eigh(hessian / scales / scales[:, None])
    roots = scales[:, None] * axes * np.sqrt(np.maximum(sizes, 1e-13))
    goal = _sweep_until(Rows.of(np.ascontiguousarray(roots), 0.0), force, w, 1e-2, 10)
    hessian = roots @ roots.T
    # With the signs fixed the model is quadratic. Go to its minimum, dropping any that reach 0.
    while len(used := np.flatnonzero(goal)):
        check_interrupt()
        slope = hessian[used] @ (goal - w) - force[used] + np.sign(goal[used])
        change = solve_system(hessian[used[:, None], used], -slope)
        reach = np.where(change * goal[used] < 0, -goal[used] / change, np.inf)
        goal[used] += min(1.0, reach.min()) * change
        if not reach.min() < 1:
            break
        goal[used[reach.argmin()]] = 0
    return goal


def _sweep_until(roots: Rows, force: Vector, w: Vector, fall: float, most: int) -> Vector:
    """Sweep until a sweep gains under `fall` of the first. `roots` are the columns of A."""
    goal, image = w.copy(), np.zeros(roots.size)
    lengths, sweep, first_gain = roots.squared_lengths(), _sweeper(roots.is_sparse), 0.0
    order, state = np.arange(len(w), dtype=np.int32), np.ones(1, np.uint64)
    for _ in range(most):
        check_interrupt()
        shuffle(order, state)
        gain = sweep(roots, lengths, force, order, goal, image)
        first_gain = first_gain or gain
        if gain <= fall * first_gain:
            break
    return goal


@cache
def _sweeper(is_sparse: bool) -> Compiled:
    dot, add, _ = layout(is_sparse, 1)

    @kernel
    def sweep(
        roots: Rows, lengths: NDArray, force: NDArray, order: NDArray, w: NDArray, image: NDArray
    ) -> float:
        """Give each coefficient its best value, keeping image = A (w - the first w)."""
        columns, gain = pointers(roots), 0.0
        for j in order:
            felt = force[j] - get_lane(dot(columns, j, pointer(image)), 0) + lengths[j] * w[j]
            new = (felt - min(1.0, max(-1.0, felt))) / lengths[j] if lengths[j] else 0.0
            if new != w[j]:
                add(columns, j, splat(new - w[j], 1), pointer(image))
                gain += lengths[j] * (new - w[j]) ** 2
                w[j] = new
        return gain

    return sweep
