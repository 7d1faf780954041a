"""The springs of one two-class or regression problem: passes over scores, never over X itself."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.curvature import Curvature
from nearwood.algorithms.svm.linear.losses import (
    Loss,
    Solution,
    Task,
    is_elastic,
    loss_and_gap,
    pull_of,
)
from nearwood.algorithms.svm.linear.rows import Vector, in_long_blocks
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at, count, fma, lane_sum, load, splat, store, where


class State(NamedTuple):
    """The lines of a table with a column for each row, then rows of no cost to fill a vector."""

    targets: Memory
    costs: Memory
    residuals: Memory
    rates: Memory  #: Of the scores, along the line.
    anchors: Memory  #: The pulls that the springs have at a residual of 0.
    forces: Memory  #: cost * pull.
    elastic: Memory  #: The cost where the spring is elastic, else 0.


def starting_table(task: Task, start: Solution, threads: int) -> Vector:
    """The `State` at another solver's solution."""
    n_rows = task.rows.n_rows
    table = np.zeros((len(State._fields), round_up(n_rows, LANES)))
    state = State(*table)
    if start.n_iter:
        task.rows.scores(start.w, threads, state.rates)
    if start.pulls is not None:
        state.anchors[:n_rows] = start.pulls

    def fill(first: int, last: int) -> None:
        part = slice(first, last)
        state.targets[part], state.costs[part] = task.labels[part], task.costs[part]
        np.subtract(task.labels[part], state.rates[part], state.residuals[part])

    in_long_blocks(fill, n_rows, threads)
    return table


class RowSprings:
    """See `newton.Springs`."""

    def __init__(self, task: Task, start: Solution, curvature: Curvature, threads: int) -> None:
        self._rows, self._loss, self._threads = task.rows, task.loss, threads
        self._curvature, self._table = curvature, starting_table(task, start, threads)
        self.state = State(*self._table)

    def assess(self, step: float, give: float, anchoring: bool) -> tuple[float, float, int]:
        return self._add_up(_assess, float(step), give, bool(anchoring))

    def force(self) -> Vector:
        return self._rows.combine(self.state.forces, self._threads)

    def solve(self, gradient: Vector, give: float) -> Vector:
        stiffness = 1 / (give + self._loss.own_give)
        return self._curvature.solve(self.state.elastic, stiffness, -gradient)

    def aim(self, direction: Vector) -> None:
        self._rows.scores(direction, self._threads, self.state.rates)

    def slopes(self, step: float, give: float) -> tuple[float, float]:
        return self._add_up(_slopes, float(step), give)

    def _add_up(self, function: Any, *arguments: Any) -> Any:
        on_block = partial(function, self._table, self._loss, *arguments)
        parts = in_long_blocks(on_block, self._rows.n_rows, self._threads)
        return parts[0] if len(parts) == 1 else tuple(map(sum, zip(*parts, strict=True)))


@inlined
def state_of(table: Vector) -> State:
    """Its lines, as pointers."""
    n = table.shape[1]
    targets, costs, residuals, rates = (
        at(table, 0),
        at(table, n),
        at(table, 2 * n),
        at(table, 3 * n),
    )
    return State(
        targets, costs, residuals, rates, at(table, 4 * n), at(table, 5 * n), at(table, 6 * n)
    )


@inlined
def assess(
    state: State, loss: Loss, step: float, give: float, anchoring: bool, start: int, stop: int
) -> tuple[float, float, int]:
    """`newton.Springs.assess`, for some rows."""
    targets, costs, residuals, rates, anchors, forces, elastics = state
    losses = gaps = splat(0.0, LANES)
    n_crossed, stiffness = 0, 1 / (give + loss.own_give)
    for i in range(start, stop, LANES):
        target, cost, before = (
            load(targets, i, LANES),
            load(costs, i, LANES),
            load(forces, i, LANES),
        )
        if anchoring:
            store(anchors, i, where(cost > 0.0, before / cost, 0.0))
        residual = fma(load(rates, i, LANES), -step, load(residuals, i, LANES))
        pull = pull_of(fma(load(anchors, i, LANES), give, residual), target, stiffness, loss)
        value, gap = loss_and_gap(residual, target, pull, loss)
        losses, gaps = fma(cost, value, losses), fma(cost, gap, gaps)
        elastic, force = where(is_elastic(pull, loss), cost, 0.0), cost * pull
        n_crossed += count(
            (elastic != load(elastics, i, LANES)) | (force != before) & (elastic == 0.0)
        )
        store(residuals, i, residual)
        store(forces, i, force)
        store(elastics, i, elastic)
    return lane_sum(losses), lane_sum(gaps), n_crossed


@inlined
def slopes(
    state: State, loss: Loss, step: float, give: float, start: int, stop: int
) -> tuple[float, float]:
    """`newton.Springs.slopes`, for some rows."""
    targets, costs, residuals, rates, anchors, _, _ = state
    slope = curvature = splat(0.0, LANES)
    stiffness = 1 / (give + loss.own_give)
    for i in range(start, stop, LANES):
        rate = load(rates, i, LANES)
        felt = fma(load(anchors, i, LANES), give, fma(rate, -step, load(residuals, i, LANES)))
        pull = pull_of(felt, load(targets, i, LANES), stiffness, loss)
        weighted = rate * load(costs, i, LANES)
        slope -= weighted * pull
        curvature += where(is_elastic(pull, loss), weighted * rate, 0.0)
    return lane_sum(slope), stiffness * lane_sum(curvature)


@kernel
def _assess(
    table: Vector, loss: Loss, step: float, give: float, anchoring: bool, start: int, stop: int
) -> tuple[float, float, int]:
    return assess(state_of(table), loss, step, give, anchoring, start, stop)


@kernel
def _slopes(
    table: Vector, loss: Loss, step: float, give: float, start: int, stop: int
) -> tuple[float, float]:
    return slopes(state_of(table), loss, step, give, start, stop)
