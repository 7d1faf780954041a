"""The penalty sum_j |w_j|, which sets many coefficients to exactly 0: proximal Newton.

Each step minimises the penalty plus a quadratic model of the loss, g . d + |A d|**2 / 2, one
coefficient at a time (Yuan, Ho and Lin, 2012). With many columns, A is the elastic rows of X. With
few, their Gram matrix serves instead, and the non-zero coefficients are then solved for
together, since correlated columns would otherwise take countless sweeps.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.svm.linear.algebra import solve_system
from nearwood.algorithms.svm.linear.curvature import Gram
from nearwood.algorithms.svm.linear.losses import Problem, Solution, Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.algorithms.svm.linear.schedule import ENTRIES_BETWEEN_INTERRUPTS, shuffle
from nearwood.algorithms.svm.linear.springs import RowSprings
from nearwood.algorithms.svm.linear.strategy import newton_passes
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import at, fma, get_lane, load, pointer, pointers, splat, store
from nearwood.runtime.threads import check_interrupt, each

_PATIENCE, _MATRIX_SWEEPS, _MOST_SWEEPS = 30, 10, 200
_FALL = 0.05
_OVERSHOOT = 1.7  # Steps go this far once sweeps prove slow. It saves two fifths of them.
_dot, _add, _ = layout(True, 1)
_RIDGE = 1e-13  # Of the diagonal, as rounding can leave collinear columns a negative curvature.


def solve_all(
    task: Task, problems: Sequence[Problem], threads: int, finished: Callable[[], None]
) -> list[Solution]:
    """Minimise each problem."""
    columns = None if newton_passes(task.rows) < 100 else _columns_of(task.rows)

    def solve(problem: Problem) -> Solution:
        solution = _follow_path(problem.alone(task, threads), columns, threads)
        finished()
        return solution

    return each(solve, problems, threads)


def _follow_path(task: Task, columns: Rows | None, threads: int) -> Solution:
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


def _minimise(task: Task, start: Solution, columns: Rows | None, threads: int) -> Solution:
    w, gram = start.w, Gram(task.rows, threads)
    springs = RowSprings(task, start, gram, threads)
    state, step = springs.state, 0.0
    loss, _, n_crossed = springs.assess(step, 0.0, False)
    penalty = np.abs(w).sum()
    for iteration in range(start.n_iter + 1, task.max_iter + 1):
        force, objective = springs.force(), penalty + loss
        allowed = task.allowed_gap(objective)
        # Pulls shrunk until no column's force is over 1 give a lower bound. That gap is linear in
        # the error of w, where the objective's is quadratic, so it is given the plain tolerance.
        shrink = 1 / max(1.0, np.abs(force).max())
        if (1 - shrink) ** 2 * loss + penalty - shrink * w.dot(force) <= 100 * allowed:
            return Solution(w, iteration, True)
        if columns is None:
            goal = _step_with_matrix(2 * gram.at(state.elastic), force, w)
        else:
            goal = _step_with_columns(columns, 2 * state.elastic, force, w)
        change, new_penalty = goal - w, np.abs(goal).sum()
        gain = force.dot(change) + penalty - new_penalty
        if columns is None and n_crossed == 0 and step == 1 and gain <= 1e-6 * allowed:
            return Solution(w, iteration, True)  # As in `newton`: it has landed.
        springs.aim(change)
        trial, step = goal, 1.0
        loss, _, n_crossed = springs.assess(step, 0.0, False)
        while new_penalty + loss > objective * (1 + 1e-14) - 0.01 * step * gain:
            if (step := step / 2) < 1e-30:
                return Solution(w, iteration, False)
            trial = w + step * change
            new_penalty = np.abs(trial).sum()
            loss, _, n_crossed = springs.assess(-step, 0.0, False)
        w, penalty = trial, new_penalty
    return Solution(w, task.max_iter, False)


def _columns_of(rows: Rows) -> Rows:
    """The transpose, with the constant column and the zeros after it."""
    if not rows.is_sparse:
        X = rows.values.reshape(rows.n_rows, rows.width)
        numbers, places = X.nonzero()
        starts = numbers.searchsorted(np.arange(rows.n_rows + 1))
        values = X[numbers, places].astype(np.float64)
        rows = rows._replace(values=values, columns=places.astype(np.int32), starts=starts)
    counts = np.bincount(rows.columns, minlength=rows.size)
    counts[rows.width] = rows.n_rows
    starts, size = np.append(0, counts.cumsum()), len(rows.values) + rows.n_rows
    columns = Rows.of(
        SparseRows(np.empty(size), np.empty(size, np.int32), starts, rows.n_rows), 0.0
    )
    _transpose(rows, starts.copy(), columns)
    return columns


@kernel
def _transpose(rows: Rows, next_places: NDArray, columns: Rows) -> None:
    source, target, places = pointers(rows), pointers(columns), pointer(next_places)
    for row in range(rows.n_rows):
        for entry in range(source.starts[row], source.starts[row + 1]):
            place = places[source.columns[entry]]
            target.values[place], target.columns[place] = source.values[entry], row
            places[source.columns[entry]] = place + 1
        place = places[rows.width] + row
        target.values[place], target.columns[place] = rows.constant, row


def _step_with_columns(columns: Rows, weights: Vector, force: Vector, w: Vector) -> Vector:
    """Sweep until a sweep gains little beside the first.

    Only the columns that are in use, or whose force could bring them in, take part.
    """
    used, goal = ((w != 0) | (np.abs(force) > 1)).nonzero()[0], w.copy()
    roots = columns._replace(
        values=np.empty_like(columns.values),
        columns=np.empty_like(columns.columns),
        starts=np.zeros(len(used) + 1, np.int64),
        n_rows=len(used),
    )
    lengths, own, force = np.empty(len(used)), w[used], force[used]
    _keep_elastic(columns, used, np.sqrt(weights), roots, lengths)
    order, stream = np.arange(len(used), dtype=np.int32), np.ones(1, np.uint64)
    arguments = roots, lengths, force, order, stream, own, np.zeros(roots.size)
    at_once = min(_MOST_SWEEPS, 1 + ENTRIES_BETWEEN_INTERRUPTS // (int(roots.starts[-1]) + 1))
    first_gain = 0.0
    for n_done in range(0, _MOST_SWEEPS, at_once):
        check_interrupt()
        first_gain, is_done = _sweep_columns(*arguments, first_gain, n_done, n_done + at_once)
        if is_done:
            break
    goal[used] = own
    return goal


@kernel
def _keep_elastic(
    columns: Rows, used: NDArray, factors: NDArray, roots: Rows, lengths: NDArray
) -> None:
    """Copy the used columns, each entry times its row's factor, leaving out the zeros."""
    source, target, n_kept = pointers(columns), pointers(roots), 0
    for k in range(len(used)):
        length = 0.0
        for entry in range(source.starts[used[k]], source.starts[used[k] + 1]):
            row = source.columns[entry]
            value = source.values[entry] * pointer(factors)[row]
            target.values[n_kept], target.columns[n_kept] = value, row
            n_kept, length = n_kept + (value != 0), length + value * value
        target.starts[k + 1], lengths[k] = n_kept, length


@kernel
def _sweep_columns(
    roots: Rows,
    lengths: NDArray,
    force: NDArray,
    order: NDArray,
    stream: NDArray,
    w: NDArray,
    image: NDArray,
    first_gain: float,
    start: int,
    stop: int,
) -> tuple[float, bool]:
    """Give each coefficient its best value, keeping image = A (w - the first w).

    Return the first sweep's gain, and whether the gains have fallen far enough.
    """
    columns = pointers(roots)
    for sweep in range(start, stop):
        shuffle(pointer(order), len(order), pointer(stream))
        gain, softening = 0.0, 1.0 if sweep < 2 else 1 / _OVERSHOOT
        for j in order:
            felt = force[j] - get_lane(_dot(columns, j, pointer(image)), 0)
            new = _best_value(felt, softening * lengths[j], w[j])
            if new != w[j]:
                _add(columns, j, splat(new - w[j], 1), pointer(image))
                gain += lengths[j] * (new - w[j]) ** 2
                w[j] = new
        first_gain = first_gain or gain
        if gain <= _FALL * first_gain:
            return first_gain, True
    return first_gain, False


def _step_with_matrix(hessian: Vector, force: Vector, w: Vector) -> Vector:
    goal, felt, used = w.copy(), force.copy(), np.empty(len(w), np.int64)
    n_used = _sweep_matrix(hessian, felt, goal, used)
    # With the signs fixed the model is quadratic. Go to its minimum, dropping any that reach 0.
    while n_used:
        check_interrupt()
        system, right = np.empty((n_used, n_used)), np.empty(n_used)
        _restrict(hessian, force, w, goal, used, system, right)
        n_used = _advance(goal, used, solve_system(system, right))
    return goal


@kernel
def _sweep_matrix(hessian: NDArray, felt: NDArray, w: NDArray, used: NDArray) -> int:
    """Sweep a few times, keeping the force that each coefficient feels. List those in use."""
    size, n_used = len(w), 0
    for _ in range(_MATRIX_SWEEPS):
        n_used = 0
        for j in range(size):
            line = at(hessian, j * size)
            new = _best_value(felt[j], line[j], w[j])
            change, w[j] = new - w[j], new
            for k in range(0, size if change else 0, LANES):
                store(felt, k, fma(load(line, k, LANES), -change, load(felt, k, LANES)))
            used[n_used] = j
            n_used += new != 0
    return n_used


@kernel
def _restrict(
    hessian: NDArray,
    force: NDArray,
    w: NDArray,
    goal: NDArray,
    used: NDArray,
    system: NDArray,
    right: NDArray,
) -> None:
    """Write the equations for the best change to the used coefficients of `goal`."""
    for i in range(len(right)):
        line = at(hessian, used[i] * len(w))
        felt = force[used[i]] - (1.0 if goal[used[i]] > 0 else -1.0)
        for j in range(len(w)):
            felt -= line[j] * (goal[j] - w[j])
        for j in range(len(right)):
            system[i, j] = line[used[j]]
        right[i], system[i, i] = felt, system[i, i] * (1 + _RIDGE)


@kernel
def _advance(goal: NDArray, used: NDArray, change: NDArray) -> int:
    """Follow `change` until a coefficient reaches 0. If one does, list and count the others."""
    share, first, n_left = 1.0, -1, 0
    for i in range(len(change)):
        if 0 < -goal[used[i]] / change[i] < share:
            share, first = -goal[used[i]] / change[i], i
    for i in range(len(change)):
        j = used[n_left] = used[i]
        goal[j] = 0.0 if i == first else goal[j] + share * change[i]
        n_left += goal[j] != 0
    return n_left if first >= 0 else 0


@inlined
def _best_value(felt: float, curvature: float, old: float) -> float:
    """Of one coefficient: the penalty takes up a force of 1 before it leaves 0."""
    felt += curvature * old
    return (felt - min(1.0, max(-1.0, felt))) / curvature if curvature > 0 else 0.0
