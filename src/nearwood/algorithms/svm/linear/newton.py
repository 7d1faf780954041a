"""Newton's method, on a loss whose corners are rounded into springs.

A squared loss is a spring already: it is quadratic in pieces, so a few steps reach its minimum
exactly. A hinge is replaced by a stiff spring, anchored so that it starts with the row's last pull.
Solving, anchoring again and stiffening is the augmented Lagrangian method, which converges to the
hinge's own minimum without the springs having to become rigid. A spring's *give* is how far it
yields to a unit of pull, beyond what the loss itself does.

Springs that are too stiff, as large units or a large C make them, stop each step at the first row
that it meets. They are then softened, and the same method leads back to the true loss.

The method is written once, over the four moves of a `Walk`. Here Python runs it, and the moves use
threads and BLAS. For a small problem, compact.py compiles it together with its moves.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np

from nearwood.algorithms.svm.linear.losses import Solution, Task
from nearwood.algorithms.svm.linear.rows import Vector
from nearwood.runtime.threads import check_interrupt

_FLAT = 1e-15  # A gain of less than this share of the objective is lost in rounding.
_SHORT_STEP, _MOST_SHORT_STEPS = 0.05, 8
_STIFFEST = 1e7  # Times the first stiffness. Beyond it, rounding in a score would upset the pull.
_STEPS_AT_ONCE = 200  # Compiled steps do not hear Ctrl-C.
_NO: Any = np.False_  # A literal False is another type, for which callees would compile again.
_UNDECIDED, _CONVERGED, _OVERFLOWED = range(3)


class Springs(Protocol):
    """The rounded loss of all rows, at scores that follow w."""

    def assess(self, step: float, give: float, anchoring: bool) -> tuple[float, float, int]:
        """Go along the line and find the pulls, after `anchoring` each spring at its last one.

        Return the loss, the rows' part of the duality gap, and how many rows have passed to
        another piece of their loss.
        """

    def force(self) -> Vector:
        """sum_i cost_i * pull_i * x_i."""

    def solve(self, gradient: Vector, give: float) -> Vector:
        """Newton's direction."""

    def aim(self, direction: Vector) -> None:
        """Choose the line."""

    def slopes(self, step: float, give: float) -> tuple[float, float]:
        """The first two derivatives of the loss along the line."""


class Walk:
    """w, and the springs that follow it."""

    def __init__(self, springs: Springs, w: Vector) -> None:
        self.w, self._springs, self._direction = w.copy(), springs, np.zeros(len(w))

    def move(self, step: float, give: float, anchoring: bool) -> tuple[float, float, float, int]:
        """Go along the line. Return the penalty, and what `Springs.assess` does."""
        check_interrupt()
        self.w += step * self._direction
        return self.w.dot(self.w) / 2, *self._springs.assess(step, give, anchoring)

    def find_gradient(self) -> float:
        """Return its squared length."""
        self._gradient = self.w - self._springs.force()
        return self._gradient.dot(self._gradient)

    def aim(self, give: float) -> tuple[float, float, float]:
        """Take Newton's direction. Return its products with -gradient, with w and with itself."""
        self._direction = direction = self._springs.solve(self._gradient, give)
        self._springs.aim(direction)
        return -self._gradient.dot(direction), self.w.dot(direction), direction.dot(direction)

    def slopes(self, step: float, give: float) -> tuple[float, float]:
        """See `Springs.slopes`."""
        return self._springs.slopes(step, give)


class _Terms(NamedTuple):
    """The duality gap may be tolerance * objective + rounding."""

    tolerance: float
    rounding: float
    own_give: float
    least_give: float
    is_exact: bool


def method(
    move: Any, find_gradient: Any, aim: Any, slopes: Any, prepare: Callable[[Any], Any]
) -> Callable[..., tuple[int, int, float]]:
    """Newton's method over these moves. `prepare` compiles a helper, or leaves it as it is."""

    @prepare
    def search_line(walk: Any, give: float, gain: float, along: float, length: float) -> float:
        """The step at which the objective's slope, which starts at -gain, is nearly 0.

        The penalty's slope is along + step * length. Newton's guesses are kept inside a bracket.
        """
        step, low, high = 1.0, 0.0, math.inf
        for _ in range(60):
            slope, curvature = slopes(walk, step, give)
            slope += along + step * length
            if abs(slope) <= 0.02 * gain or high - low <= 1e-9 * low:
                return step
            low, high = (step, high) if slope < 0 else (low, step)
            step -= slope / (curvature + length)
            if not low < step < high:
                step = high / 8 if low == 0 else math.sqrt(low * min(high, 64 * low))
        return low

    def take_steps(walk: Any, terms: _Terms, give: float, most: int) -> tuple[int, int, float]:
        """Return the number of steps, what came of them, and the give."""
        step, gain, n_since_change, n_short = 0.0, math.inf, 0, 0
        n_steps, anchoring = 0, _NO
        while True:
            penalty, loss, gap, n_crossed = move(walk, step, give, anchoring)
            if n_steps == most:
                return most, _UNDECIDED, give
            gap, objective = gap if give else 0.0, penalty + loss
            allowed = terms.tolerance * objective + terms.rounding
            anchoring = 2 * gap > allowed and gain < min(0.1 * gap, 0.01 * penalty + _FLAT * gap)
            if anchoring or n_short == _MOST_SHORT_STEPS:
                if not anchoring:  # They are too stiff.
                    give = 1000 * (give + terms.own_give)
                elif n_since_change <= 4:  # They came to rest quickly.
                    give = max(give / 4, terms.least_give)
                step, gain, n_since_change, n_short = 0.0, math.inf, 0, 0
                continue
            n_steps += 1
            if gap + find_gradient(walk) / 2 <= allowed:
                return n_steps, _CONVERGED, give
            gain, along, length = aim(walk, give)
            if not abs(gain) < math.inf:
                return n_steps, _OVERFLOWED, give
            # In large units, rounding keeps the gradient long even at the minimum. But a whole step
            # that takes no row to another piece has landed on it.
            landed = n_crossed == 0 and abs(step - 1) < 0.01
            if terms.is_exact and (landed or gain <= _FLAT * objective) and gap + gain <= allowed:
                return n_steps, _CONVERGED, give
            step = search_line(walk, give, gain, along, length) if gain > 0 else 0.0
            n_since_change, n_short = n_since_change + 1, n_short + (step < _SHORT_STEP)

    return take_steps


_take_steps = method(Walk.move, Walk.find_gradient, Walk.aim, Walk.slopes, lambda helper: helper)


def minimise(
    task: Task, walk: Any, n_done: int, is_exact: bool, take_steps: Any = _take_steps
) -> Solution:
    """Carry on from walk.w, after `n_done` iterations of another solver.

    `is_exact` says whether the walk's directions are.
    """
    give = 0.0 if task.loss.squared else task.first_loss / float(task.costs.sum()) or 1.0
    rounding, own_give = task.allowed_gap(0.0), task.loss.own_give
    terms = _Terms(task.tolerance, rounding, own_give, give / _STIFFEST, is_exact)
    verdict = _UNDECIDED
    while verdict == _UNDECIDED and n_done < task.max_iter:
        check_interrupt()
        most = min(task.max_iter - n_done, _STEPS_AT_ONCE)
        n_steps, verdict, give = take_steps(walk, terms, give, most)
        n_done += n_steps
    return Solution(
        walk.w * np.nan if verdict == _OVERFLOWED else walk.w, n_done, verdict == _CONVERGED
    )
