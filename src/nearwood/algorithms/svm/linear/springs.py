"""The springs of one two-class or regression problem: passes over scores, never over X itself."""

from typing import NamedTuple

import numpy as np

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.curvature import Curvature
from nearwood.algorithms.svm.linear.losses import (
    Loss,
    Problem,
    Solution,
    Task,
    is_elastic,
    loss_and_gap,
    pull_of,
)
from nearwood.algorithms.svm.linear.newton import Assessment
from nearwood.algorithms.svm.linear.rows import Vector
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import count, fma, lane_sum, load, splat, store, where

STIFFEST = 1e7  # Times the first stiffness. Beyond it, rounding in a score would upset the pull.


class _State(NamedTuple):
    """One number for each row, then rows of no cost to fill a vector."""

    targets: Vector
    costs: Vector
    residuals: Vector
    anchors: Vector  #: Added to the residual that a spring feels.
    forces: Vector  #: cost * pull.
    elastic: Vector  #: The cost where the spring is elastic, else 0.


class RowSprings:
    """See `newton.Springs`."""

    def __init__(
        self, task: Task, problem: Problem, start: Solution, curvature: Curvature, threads: int
    ) -> None:
        self._rows, self._loss, self._threads = task.rows, task.loss, threads
        self._curvature, self.is_exact = curvature, curvature.is_exact
        n_rows = task.rows.n_rows
        self.state = state = _State(*np.zeros((6, round_up(n_rows, LANES))))
        state.targets[:n_rows], state.costs[:n_rows] = problem.targets_and_costs(task)
        state.residuals[:] = state.targets
        sizes = np.abs(state.targets)
        self.first_loss = float(state.costs @ (sizes * sizes if task.loss.squared else sizes))
        # How far a spring gives for a unit of pull, beyond what the loss itself does.
        self._give = 0.0 if task.loss.squared else self.first_loss / state.costs.sum() or 1.0
        self._least_give, self._anchored = self._give / STIFFEST, np.zeros(len(sizes))
        self._stiffness = 2.0 if task.loss.squared else 1 / self._give
        if start.n_iter:
            self.aim(start.w)
            self.move(1.0)
        if start.pulls is not None:
            self._anchored[:n_rows] = start.pulls
            self.stiffen(1.0)

    def assess(self) -> Assessment:
        loss, gap, n_crossed = _assess(self.state, self._stiffness, self._loss)
        return Assessment(loss, gap if self._give else 0.0, n_crossed)

    def force(self) -> Vector:
        return self._rows.combine(self.state.forces, self._threads)

    def solve(self, gradient: Vector) -> Vector:
        return self._curvature.solve(self.state.elastic, self._stiffness, -gradient)

    def aim(self, direction: Vector) -> None:
        self._rates = self._rows.scores(direction, self._threads)

    def slopes(self, step: float) -> tuple[float, float]:
        return _slopes(self.state, self._rates, float(step), self._stiffness, self._loss)

    def move(self, step: float) -> None:
        np.subtract(self.state.residuals, step * self._rates, out=self.state.residuals)

    def anchor(self) -> None:
        self._anchored = self.state.forces / np.where(self.state.costs, self.state.costs, 1)

    def stiffen(self, factor: float) -> None:
        own_give = 0.5 if self._loss.squared else 0.0
        give = self._give / factor if factor >= 1 else (self._give + own_give) / factor
        self._give = max(give, self._least_give)
        self._stiffness = 1 / (self._give + own_give)
        np.multiply(self._anchored, self._give, out=self.state.anchors)


@kernel
def _assess(state: _State, stiffness: float, loss: Loss) -> tuple[float, float, int]:
    losses = gaps = splat(0.0, LANES)
    n_crossed = 0
    for i in range(0, len(state.costs), LANES):
        target, cost = load(state.targets, i, LANES), load(state.costs, i, LANES)
        residual = load(state.residuals, i, LANES)
        pull = pull_of(residual + load(state.anchors, i, LANES), target, stiffness, loss)
        value, gap = loss_and_gap(residual, target, pull, loss)
        losses, gaps = fma(cost, value, losses), fma(cost, gap, gaps)
        elastic, force = where(is_elastic(pull, loss), cost, 0.0), cost * pull
        jumped = force != load(state.forces, i, LANES)
        n_crossed += count((elastic != load(state.elastic, i, LANES)) | jumped & (elastic == 0.0))
        store(state.forces, i, force)
        store(state.elastic, i, elastic)
    return lane_sum(losses), lane_sum(gaps), n_crossed


@kernel
def _slopes(
    state: _State, rates: Vector, step: float, stiffness: float, loss: Loss
) -> tuple[float, float]:
    slope = curvature = splat(0.0, LANES)
    for i in range(0, len(rates), LANES):
        rate = load(rates, i, LANES)
        felt = load(state.residuals, i, LANES) - step * rate + load(state.anchors, i, LANES)
        pull = pull_of(felt, load(state.targets, i, LANES), stiffness, loss)
        weighted = rate * load(state.costs, i, LANES)
        slope -= weighted * pull
        curvature += where(is_elastic(pull, loss), weighted * rate, 0.0)
    return lane_sum(slope), stiffness * lane_sum(curvature)
