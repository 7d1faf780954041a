"""Dual coordinate descent (Hsieh and others, 2008): each row in turn takes its best pull.

A lane is a problem, so eight classes share each pass over X. Rows that are far from pulling
differently in any lane are set aside. Now and then a pass that moves nothing measures the duality
gap over all rows, and brings back those that matter again.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.svm.linear.losses import (
    Loss,
    Problem,
    Solution,
    Task,
    loss_and_gap,
    pull_of,
)
from nearwood.algorithms.svm.linear.rows import Rows, Vector, layout
from nearwood.runtime.buffers import aligned_zeros
from nearwood.runtime.jit import Compiled, kernel
from nearwood.runtime.rng import random_below, stream_seeds
from nearwood.runtime.simd import (
    bits,
    fma,
    load,
    maximum,
    pointer,
    pointers,
    prefetch,
    splat,
    store,
    where,
)
from nearwood.runtime.threads import check_interrupt

Order = NDArray[np.int32]

LOSS, GAP, SHIFT = range(3)
_REACH = 0.2  # Of the largest shift in the last pass.
_ENTRIES_BETWEEN_INTERRUPTS = 1 << 25


class Tally(NamedTuple):
    """What a descent has reached."""

    n_iter: int
    converged: NDArray[np.bool_]


class Descent(Protocol):
    """The state of some problems that share their passes."""

    lanes: int

    def visit(self, order: Order, moving: bool, reach: Vector, sums: Vector) -> int:
        """Visit rows, and return how many of them, now first in `order`, still matter.

        It adds to sums[LOSS] and sums[GAP], and raises sums[SHIFT] to the most that it moved a
        score. It sets a row aside if a change of `reach` in its score would not change its pull.
        """

    def penalty_and_gap(self) -> tuple[Vector, Vector | float]:
        """What the objective and the duality gap have besides the rows' parts."""


def repeat_passes(task: Task, descent: Descent, budget: float, seed: int) -> Tally:
    """Visit rows in random order until every lane converges, or `budget` passes are spent.

    A budget under max_iter means that another solver waits: it ends early if it looks too small.
    """
    n_rows, lanes = task.rows.n_rows, descent.lanes
    everything, state = np.flatnonzero(task.costs > 0).astype(np.int32), stream_seeds(seed, 1)
    chunk = max(1, _ENTRIES_BETWEEN_INTERRUPTS * n_rows // (len(task.rows.values) + n_rows))

    def sweep(order: Order, moving: bool, reach: Vector) -> tuple[Order, Vector]:
        sums, kept = np.zeros((3, lanes)), []
        for start in range(0, len(order), chunk):
            check_interrupt()
            part = order[start : start + chunk]
            kept.append(part[: descent.visit(part, moving, reach, sums)])
        return kept[0] if len(kept) == 1 else np.concatenate([order[:0], *kept]), sums

    order, reach = everything.copy(), np.full(lanes, np.inf)
    goal, spent, next_check = None, 0.0, 8.0
    converged, history = np.zeros(lanes, bool), []
    while spent + 1 <= budget:
        shuffle(order, state)
        spent += max(len(order) / len(everything), 0.01)
        order, sums = sweep(order, True, reach)
        reach = _REACH * sums[SHIFT]
        goal = 0.003 * sums[GAP] if goal is None else goal
        if (sums[GAP] <= goal).all() or spent >= next_check or spent + 1 > budget:
            order, sums = sweep(everything.copy(), False, reach)
            spent += 0.5
            penalty, gap = descent.penalty_and_gap()
            allowed = task.allowed_gap(penalty + sums[LOSS])
            converged = sums[GAP] + gap <= allowed
            history.append((spent, float(np.max((sums[GAP] + gap) / allowed))))
            if converged.all() or (budget < task.max_iter and _forecast(history) > budget):
                break
            goal, next_check = np.maximum(allowed, 0.003 * sums[GAP]), 2 * spent + 8
    return Tally(min(task.max_iter, int(np.ceil(spent))), converged)


def _forecast(history: list[tuple[float, float]]) -> float:
    """When the gap, as a multiple of what is allowed, will reach 1 if it keeps up its fall."""
    now, excess = history[-1]
    earlier = [(then, before) for then, before in history if then <= now - 12]
    if not earlier:
        return now
    then, before = earlier[len(earlier) // 2]
    return (
        now + (now - then) * np.log(excess) / np.log(before / excess) if before > excess else np.inf
    )


def descend(
    task: Task, problems: Sequence[Problem], lengths: Vector, budget: float, seed: int
) -> list[Solution]:
    """Solve one problem, or up to LANES together. `lengths` are the rows' squared lengths."""
    descent = _RowDescent(task, problems, lengths)
    n_iter, converged = repeat_passes(task, descent, budget, seed)
    w, pulls = descent.w, descent.pulls
    w[task.rows.width] *= descent.shrinkage
    return [
        Solution(w[:, lane].copy(), n_iter, bool(converged[lane]), pulls[:, lane])
        for lane in range(len(problems))
    ]


class _RowDescent:
    """See `Descent`.

    The constant column lengthens every row, and so shortens every step. It is therefore shrunk,
    and the extra penalty that this puts on the intercept is measured from the intercept's last
    value, so that it fades away: the proximal method. On text it saves a third of the passes.
    """

    def __init__(self, task: Task, problems: Sequence[Problem], lengths: Vector) -> None:
        rows, self._loss, self.lanes = task.rows, task.loss, 1 if len(problems) == 1 else LANES
        # A spare lane repeats a problem.
        chosen = [problems[lane % len(problems)] for lane in range(self.lanes)]
        self._classes = np.array(chosen, np.float64).T.copy()
        self.w = aligned_zeros((rows.size, self.lanes), np.float64)
        self.pulls = aligned_zeros((rows.n_rows, self.lanes), np.float64)
        enough = np.sqrt((lengths.mean() + 0.5 / task.costs.mean()) * (0.01 + 100 / rows.n_rows))
        self.shrinkage = min(1.0, enough / rows.constant) if rows.constant else 1.0
        self._rows = rows._replace(constant=float(rows.constant * self.shrinkage))
        self._facts = np.column_stack([task.labels, task.costs, lengths + self._rows.constant**2])
        self._carried = np.zeros(self.lanes)  # The part of the intercept that no pull accounts for.

    def visit(self, order: Order, moving: bool, reach: Vector, sums: Vector) -> int:
        if moving:
            intercept, before = self.w[self._rows.width], self._carried
            self._carried = (1 - self.shrinkage**2) * intercept
            intercept += self._carried - before
        model = self._rows, self._facts, self._classes, self._loss, self.pulls, self.w
        return _visitor(self._rows.is_sparse, self.lanes)(*model, order, moving, reach, sums)

    def penalty_and_gap(self) -> tuple[Vector, Vector]:
        weights, intercept = self.w[: self._rows.width], self.w[self._rows.width]
        actual, pulled = intercept * self.shrinkage, (intercept - self._carried) / self.shrinkage
        return (np.einsum("ij,ij->j", weights, weights) + actual**2) / 2, (actual - pulled) ** 2 / 2


@kernel
def shuffle(order: NDArray, states: NDArray) -> None:
    """Put `order` in a random order, and advance the stream in states[0]."""
    state, row = states[0], pointer(order)
    for i in range(1, len(order)):
        state, other = random_below(state, i + 1)
        row[i], row[other] = row[other], row[i]
    states[0] = state


@cache
def _visitor(is_sparse: bool, lanes: int) -> Compiled:
    dot, add, fetch = layout(is_sparse, lanes)

    @kernel
    def visit(
        matrix: Rows,
        facts: NDArray,
        classes: NDArray,
        loss: Loss,
        pulls: NDArray,
        w: NDArray,
        order: NDArray,
        moving: bool,
        reaches: NDArray,
        sums: NDArray,
    ) -> int:
        rows, row, fact, last = pointers(matrix), pointer(order), pointer(facts), len(order) - 1
        positive, boost = load(classes, 0, lanes), load(classes, lanes, lanes)
        losses, gaps = load(sums, LOSS * lanes, lanes), load(sums, GAP * lanes, lanes)
        shift, reach, n_kept = load(sums, SHIFT * lanes, lanes), load(reaches, 0, lanes), 0
        for k in range(len(order)):
            soon, later = np.int64(row[min(k + 4, last)]), np.int64(row[min(k + 8, last)])
            prefetch(rows.starts, later)
            prefetch(fact, 3 * later + 1)
            prefetch(pulls, lanes * later)
            fetch(rows, soon)
            i = np.int64(row[k])
            target, cost = splat(fact[3 * i], lanes), splat(fact[3 * i + 1], lanes)
            if loss.one_sided:
                chosen = target == positive
                target, cost = (
                    where(chosen, 1.0, splat(-1.0, lanes)),
                    where(chosen, cost * boost, cost),
                )
            old, own = load(pulls, i * lanes, lanes), cost * fact[3 * i + 2]
            stiffness = 1.0 / (own + loss.own_give + 1e-150)
            residual = target - dot(rows, i, pointer(w))
            value, gap = loss_and_gap(residual, target, old, loss)
            losses, gaps = fma(cost, value, losses), fma(cost, gap, gaps)
            felt = fma(own, old, residual)  # The residual if this row let go.
            new = pull_of(felt, target, stiffness, loss)
            if moving and bits(new != old):
                store(pulls, i * lanes, new)
                add(rows, i, cost * (new - old), pointer(w))
                shift = maximum(abs(new - old) * own, shift)
            higher = pull_of(felt + reach, target, stiffness, loss)
            lower = pull_of(felt - reach, target, stiffness, loss)
            row[n_kept] = i
            n_kept += bits((higher != old) | (lower != old)) != 0
        store(sums, LOSS * lanes, losses)
        store(sums, GAP * lanes, gaps)
        store(sums, SHIFT * lanes, shift)
        return n_kept

    return visit
