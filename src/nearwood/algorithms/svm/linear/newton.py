"""Newton's method, on a loss whose corners are rounded into springs.

A squared loss is a spring already: it is quadratic in pieces, so a few steps reach its minimum
exactly. A hinge is replaced by a stiff spring, anchored so that it starts with the row's last pull.
Solving, anchoring again and stiffening is the augmented Lagrangian method, which converges to the
hinge's own minimum without the springs having to become rigid.

Springs that are too stiff, as large units or a large C make them, stop each step at the first row
that it meets. They are then softened, and the same method leads back to the true loss.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from nearwood.algorithms.svm.linear.losses import Solution, Task
from nearwood.algorithms.svm.linear.rows import Vector
from nearwood.runtime.threads import check_interrupt

_FLAT = 1e-15  # A gain of less than this share of the objective is lost in rounding.
_SHORT_STEP, _MOST_SHORT_STEPS = 0.05, 8


class Assessment(NamedTuple):
    loss: float
    gap: float  #: The rows' part of the duality gap.
    n_crossed: float  #: Rows that have passed to another piece of their loss.


class Springs(Protocol):
    """The rounded loss of all rows, at scores that follow w."""

    first_loss: float  #: At w = 0.
    is_exact: bool  #: Whether `solve` is.

    def assess(self) -> Assessment:
        """Find the pulls at the present scores."""

    def force(self) -> Vector:
        """sum_i cost_i * pull_i * x_i."""

    def solve(self, gradient: Vector) -> Vector:
        """Newton's direction."""

    def aim(self, direction: Vector) -> None:
        """Choose the line for `slopes` and `move`."""

    def slopes(self, step: float) -> tuple[float, float]:
        """The first two derivatives of the loss along the line."""

    def move(self, step: float) -> None:
        """Go along the line."""

    def anchor(self) -> None:
        """Anchor each spring at its present pull."""

    def stiffen(self, factor: float) -> None:
        """Change the stiffness, keeping the anchored pulls."""


class _Schedule:
    """Decides, from how the steps have gone, when the springs change."""

    def __init__(self) -> None:
        self.step, self.gain = 0.0, math.inf
        self._n_steps = self._n_short = 0

    def note(self, step: float, gain: float) -> None:
        self.step, self.gain = step, gain
        self._n_steps += 1
        self._n_short += step < _SHORT_STEP

    def adjust(self, springs: Springs, gap: float, penalty: float, allowed: float) -> bool:
        """Change the springs if they are nearly at rest, or too stiff. Says whether it did."""
        if 2 * gap > allowed and self.gain <= min(0.1 * gap, 0.01 * penalty + _FLAT * gap):
            springs.anchor()
            springs.stiffen(4 if self._n_steps <= 4 else 1)
        elif self._n_short == _MOST_SHORT_STEPS:
            springs.stiffen(0.001)
        else:
            return False
        self.step, self.gain, self._n_steps, self._n_short = 0.0, math.inf, 0, 0
        return True


def minimise(task: Task, springs: Springs, w: Vector, n_done: int = 0) -> Solution:
    """Carry on from w, at which `springs` stand, after `n_done` iterations of another solver."""
    last = _Schedule()
    for iteration in range(n_done + 1, task.max_iter + 1):
        check_interrupt()
        penalty, (loss, gap, n_crossed) = w.dot(w) / 2, springs.assess()
        if last.adjust(springs, gap, penalty, task.allowed_gap(penalty + loss, springs.first_loss)):
            loss, gap, n_crossed = springs.assess()
        gradient, objective = w - springs.force(), penalty + loss
        allowed = task.allowed_gap(objective, springs.first_loss)
        if gap + gradient.dot(gradient) / 2 <= allowed:
            return Solution(w, iteration, True)
        direction = springs.solve(gradient)
        step, gain = 0.0, -gradient.dot(direction)
        if not math.isfinite(gain):
            return Solution(w * np.nan, iteration, False)  # The sums have overflowed.
        # In large units, rounding keeps the gradient long even at the minimum. But a whole step
        # that takes no row to another piece has landed on it.
        landed = n_crossed == 0 and abs(last.step - 1) < 0.01
        if springs.is_exact and (landed or gain <= _FLAT * objective) and gap + gain <= allowed:
            return Solution(w, iteration, True)
        if gain > 0:
            springs.aim(direction)
            step = search_line(springs.slopes, w.dot(direction), direction.dot(direction), gain)
            springs.move(step)
            w = w + step * direction
        last.note(step, gain)
    return Solution(w, task.max_iter, False)


def search_line(
    slopes: Callable[[float], tuple[float, float]], along: float, length: float, gain: float
) -> float:
    """The step at which the objective's slope, which starts at -gain, is nearly 0.

    The penalty's slope is along + step * length. Newton's guesses are kept inside a bracket.
    """
    step, low, high = 1.0, 0.0, math.inf
    for _ in range(60):
        slope, curvature = slopes(step)
        slope += along + step * length
        if abs(slope) <= 0.02 * gain or high - low <= 1e-9 * low:
            return step
        low, high = (step, high) if slope < 0 else (low, step)
        step -= slope / (curvature + length)
        if not low < step < high:
            step = high / 8 if low == 0 else np.sqrt(low * min(high, 64 * low))
    return low
