"""The four losses as one, and the problems that use them.

A row's residual is r = target - score. Its excess is how far |r| goes beyond epsilon; for a class,
whose target is 1 or -1, only a residual of the target's sign counts. The loss is the excess or its
square. At the minimum w = sum_i cost_i * pull_i * x_i, where a pull is the slope of a row's loss.
Any pulls within the slope's limits give a lower bound on the objective, and so a duality gap.
"""

from typing import Any, NamedTuple

import numpy as np

from nearwood.algorithms.svm.linear.rows import Rows, Vector, by_row
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import Lanes, full_like, maximum, minimum, where

_ROUNDING = 1e-15


class Loss(NamedTuple):
    one_sided: bool
    squared: bool
    epsilon: float
    own_give: float  #: How far its own curve yields to a unit of pull: 1/2 if squared, else 0.


class Task(NamedTuple):
    """What the problems of one fit share. `labels` are class codes, or a regression's targets."""

    rows: Rows
    labels: Vector
    costs: Vector
    first_loss: float  #: At w = 0.
    loss: Loss
    tolerance: float  #: For the duality gap, as a share of the objective.
    max_iter: int

    def for_many_columns(self) -> "Task":
        """Without a matrix the last digits of a loss with corners are dear, so fewer are asked."""
        slack = 1 if self.loss.squared else 10 if self.loss.one_sided else 100
        return self._replace(tolerance=slack * self.tolerance)

    def allowed_gap(self, objective: Any) -> Any:
        """The tolerance, plus what rounding alone may leave of the loss at w = 0."""
        return self.tolerance * objective + _ROUNDING * self.first_loss


class Problem(NamedTuple):
    """One class against the rest, with its rows' costs times `boost`; for regression, nothing."""

    positive: int
    boost: float

    def alone(self, task: Task, threads: int) -> Task:
        """This problem as a task of its own, whose labels are targets."""
        if not task.loss.one_sided:
            return task
        labels, costs, first_loss = task.labels, task.costs, task.first_loss
        positive = self.positive
        targets = by_row(lambda part: 2.0 * (labels[part] == positive) - 1, len(costs), threads)
        if self.boost != 1:
            costs = np.where(targets > 0, self.boost, 1) * costs
            first_loss = float(costs.sum())
        return Task(task.rows, targets, costs, first_loss, *task[4:])


class Solution(NamedTuple):
    w: Vector
    n_iter: int
    converged: bool
    pulls: Vector | None = None  #: Where another solver may carry on from.


@inlined
def pull_of(residual: Lanes, target: Lanes, stiffness: Lanes | float, loss: Loss) -> Lanes:
    """The pull of a spring with this stiffness, slack within epsilon, kept within the limits."""
    excess = residual - minimum(maximum(residual, -loss.epsilon), loss.epsilon)
    pull = excess * stiffness
    if loss.one_sided:
        pull = where(pull * target > 0.0, pull, 0.0)
    return pull if loss.squared else minimum(maximum(pull, -1.0), 1.0)


@inlined
def is_elastic(pull: Lanes, loss: Loss) -> Lanes:
    """Whether the pull follows the residual, being neither slack nor at its limit."""
    return (pull != 0.0) & (abs(pull) < (np.inf if loss.squared else 1.0))


@inlined
def loss_and_gap(residual: Lanes, target: Lanes, pull: Lanes, loss: Loss) -> tuple[Lanes, Lanes]:
    """A row's loss, and its part of the duality gap, which is 0 when the pull is the slope."""
    size = residual * target if loss.one_sided else abs(residual) - loss.epsilon
    excess = maximum(size, full_like(size, 0.0))
    value = excess * excess if loss.squared else excess
    gap = value - pull * residual + abs(pull) * loss.epsilon
    return value, gap + 0.25 * pull * pull if loss.squared else gap
