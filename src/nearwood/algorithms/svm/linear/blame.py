"""The springs of Crammer and Singer's loss, for Newton's method. crammer_singer.py has the loss.

A class's *threat* to a row is its score, plus 1 if it is not the row's own. The row's blame is its
anchor plus threats / give, projected onto the shares that add up to 1.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.linear import algebra
from nearwood.algorithms.svm.linear.losses import Task
from nearwood.algorithms.svm.linear.rows import Rows, Vector
from nearwood.runtime.jit import ZERO, Compiled, inlined, kernel
from nearwood.runtime.simd import Memory, pointer
from nearwood.runtime.threads import check_interrupt, each

_MOST_CELLS = 1 << 16  # Rows times classes, up to which one call makes the whole Hessian.


class _State(NamedTuple):
    labels: Vector
    costs: Vector
    threats: Vector  #: This and the next two are [row, class].
    anchors: Vector
    blame: Vector
    rates: Vector  #: Of the scores, along the line. This and the next are [class, row].
    forces: Vector
    shares: Vector  #: Each row's cost over the number of classes that it blames; 0 if only one.
    room: Vector  #: For one row's blame.


class JoinedSprings:
    """See `newton.Springs`. w holds the classes' lines end to end."""

    def __init__(self, task: Task, lines: Vector, blame: Vector, threads: int) -> None:
        self._rows, self._threads = task.rows, threads
        threats = 1 - own_classes(task, len(lines))
        rates, forces = np.empty((2, *blame.T.shape))
        tables = threats, blame.copy(), blame.copy(), rates, forces
        self._state = _State(
            task.labels, task.costs, *tables, np.empty(len(blame)), np.empty(len(lines))
        )
        self.aim(lines)
        threats += rates.T

    def assess(self, step: float, give: float, anchoring: bool) -> tuple[float, float, int]:
        return _assess(self._state, float(step), give, bool(anchoring))

    def force(self) -> Vector:
        forces = list(self._state.forces)
        return np.concatenate(each(lambda part: self._rows.combine(part, 1), forces, self._threads))

    def solve(self, gradient: Vector, give: float) -> Vector:
        """A row that blames m classes has a spring of stiffness 1 / m between each pair of them."""
        rows, blame, shares = self._rows, self._state.blame, self._state.shares
        elastic, n_classes = shares.nonzero()[0], blame.shape[1]
        grid = np.zeros((n_classes, rows.size, n_classes, rows.size))
        if rows.size <= algebra.WIDEST_BY_ROW and len(elastic) * n_classes <= _MOST_CELLS:
            gram = np.empty((rows.size + algebra.ROWS_AT_ONCE, rows.size))
            _narrow_hessian(rows.is_sparse)(rows, self._state, elastic, elastic.copy(), gram, grid)
        else:
            blamed = (blame[elastic] > 0).T
            for a, b in np.argwhere(np.triu(blamed @ blamed.T, 1)):
                both = elastic[blamed[a] & blamed[b]]
                _add_spring_kernel(algebra.gram_of(rows, both, shares, self._threads), a, b, grid)
        return algebra.solve_system(grid.reshape(len(gradient), -1), -gradient, 1 / give, 1.0)

    def aim(self, direction: Vector) -> None:
        pairs = list(zip(direction.reshape(-1, self._rows.size), self._state.rates, strict=True))
        each(lambda pair: self._rows.scores(pair[0], 1, pair[1]), pairs, self._threads)

    def slopes(self, step: float, give: float) -> tuple[float, float]:
        check_interrupt()
        return _slopes(self._state, float(step), give)


def own_classes(task: Task, n_classes: int) -> Vector:
    """1 at each row's own class, else 0."""
    return (task.labels[:, None] == np.arange(n_classes)).astype(np.float64)


@inlined
def project(values: Memory, n_classes: int) -> float:
    """The level that leaves a total of 1 above it, by Michelot's rounds."""
    highest = values[0]
    for c in range(1, n_classes):
        highest = max(highest, values[c])
    for c in range(n_classes):
        values[c] -= highest
    level, n_above = -1.0, n_classes + 1
    while True:
        total, count = -1.0, 0
        for c in range(n_classes):
            total += values[c] if values[c] > level else 0.0
            count += values[c] > level
        if not 0 < count < n_above:
            return level
        level, n_above = total / count, count


@inlined
def _find_blame(state: _State, i: int, step: float, give: float) -> int:
    """Put in `room` row i's blame at a step along the line, and count the classes that have any."""
    blame, n_classes, n_blamed = pointer(state.room), len(state.room), 0
    for c in range(n_classes):
        blame[c] = state.anchors[i, c] + (state.threats[i, c] + step * state.rates[c, i]) / give
    level = project(blame, n_classes)
    for c in range(n_classes):
        blame[c] = max(blame[c] - level, 0.0)
        n_blamed += blame[c] > 0
    return n_blamed


@kernel
def _assess(state: _State, step: float, give: float, anchoring: bool) -> tuple[float, float, int]:
    labels, costs, threats, anchors, blame, rates, forces, shares, new = state
    loss, gap, n_crossed = 0.0, 0.0, 0
    for i in range(len(labels)):
        for c in range(len(new) if anchoring else 0):
            anchors[i, c] = blame[i, c]
        n_blamed, label = _find_blame(state, i, step, give), np.int64(labels[i])
        worst, blamed = -np.inf, 0.0
        for c in range(len(new)):
            threats[i, c] = threat = threats[i, c] + step * rates[c, i]
            worst, blamed = max(worst, threat), blamed + new[c] * threat
            n_crossed += (blame[i, c] > 0) != (new[c] > 0)
            blame[i, c], forces[c, i] = new[c], costs[i] * ((c == label) - new[c])
        loss += costs[i] * (worst - threats[i, label])
        gap += costs[i] * (worst - blamed)
        shares[i] = costs[i] / n_blamed if n_blamed > 1 else 0.0
    return loss, gap, n_crossed


@kernel
def _slopes(state: _State, step: float, give: float) -> tuple[float, float]:
    slope, curvature, blame = 0.0, 0.0, state.room
    for i in range(len(state.labels)):
        n_blamed, label = _find_blame(state, i, step, give), np.int64(state.labels[i])
        along, total, squares = -state.rates[label, i], 0.0, 0.0
        for c in range(len(blame)):
            rate = state.rates[c, i] if blame[c] > 0 else 0.0
            along, total, squares = along + blame[c] * rate, total + rate, squares + rate * rate
        slope += state.costs[i] * along
        curvature += state.costs[i] * (squares - total * total / n_blamed)
    return slope, max(0.0, curvature) / give


def _spring(gram: Vector, a: int, b: int, grid: Vector) -> None:
    """Join classes a and b by a spring, of whose matrix `gram` has the lower half."""
    for i in range(grid.shape[1]):
        for j in range(grid.shape[1]):
            entry = gram[max(i, j), min(i, j)]
            grid[a, i, a, j] += entry
            grid[b, i, b, j] += entry
            grid[a, i, b, j] = grid[b, i, a, j] = -entry


_add_spring, _add_spring_kernel = inlined(_spring), kernel(_spring)


@cache
def _narrow_hessian(is_sparse: bool) -> Compiled:
    write_gram = algebra.outer_products(is_sparse, inlined)

    @kernel
    def add_springs(
        rows: Rows, state: _State, elastic: NDArray, both: NDArray, gram: Vector, grid: Vector
    ) -> None:
        for a in range(len(grid)):
            for b in range(a + 1, len(grid)):
                n_both = ZERO
                for i in elastic:
                    both[n_both] = i
                    n_both += min(state.blame[i, a], state.blame[i, b]) > 0
                if n_both:
                    write_gram(rows, both, state.shares, gram, ZERO, n_both)
                    _add_spring(gram, a, b, grid)

    return add_springs
