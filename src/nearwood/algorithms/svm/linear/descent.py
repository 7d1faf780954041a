"""Dual coordinate descent (Hsieh and others, 2008): each row in turn takes its best pull.

A lane is a problem, so eight classes share each pass over X. schedule.py repeats the passes.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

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
from nearwood.algorithms.svm.linear.schedule import GAP, LOSS, REACH, SHIFT, repeat_passes, runner
from nearwood.runtime.buffers import aligned_zeros
from nearwood.runtime.jit import Compiled, inlined
from nearwood.runtime.simd import (
    Memory,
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

_OVERSHOOT = 1.25  # Each step goes this far, which saves a tenth of the passes.


class _Model(NamedTuple):
    rows: Rows
    loss: Loss
    facts: Vector  #: Each row's label, cost, and squared length over _OVERSHOOT.
    classes: Vector  #: Each lane's `Problem`.
    pulls: Vector
    w: Vector
    carried: Vector  #: The part of the intercept that no pull accounts for.
    shrinkage: float


def descend(
    task: Task, problems: Sequence[Problem], lengths: Vector, budget: float, seed: int
) -> list[Solution]:
    """Solve one problem, or up to LANES together. `lengths` are the rows' squared lengths."""
    descent = _RowDescent(task, problems, lengths)
    n_iter, converged = repeat_passes(task, descent, budget, seed)
    w, pulls = descent.model.w, descent.model.pulls
    w[task.rows.width] *= descent.model.shrinkage
    return [
        Solution(w[:, lane].copy(), n_iter, bool(converged[lane]), pulls[:, lane])
        for lane in range(len(problems))
    ]


class _RowDescent:
    """See `schedule.Descent`.

    The constant column lengthens every row, and so shortens every step. It is therefore shrunk,
    and the extra penalty that this puts on the intercept is measured from the intercept's last
    value, so that it fades away: the proximal method. On text it saves a third of the passes.
    """

    def __init__(self, task: Task, problems: Sequence[Problem], lengths: Vector) -> None:
        rows, lanes = task.rows, 1 if len(problems) == 1 else LANES
        usual = (lengths.sum() + 0.5 * rows.n_rows**2 / task.costs.sum()) / rows.n_rows
        enough = np.sqrt(usual * (0.01 + 100 / rows.n_rows))
        shrinkage = float(min(1.0, enough / rows.constant)) if rows.constant else 1.0
        rows = rows._replace(constant=rows.constant * shrinkage)
        chosen = [problems[lane % len(problems)] for lane in range(lanes)]  # Spare lanes repeat.
        self.lanes, self.run = lanes, _runner(rows.is_sparse, lanes)
        self.model = _Model(
            rows,
            task.loss,
            facts=np.column_stack(
                [task.labels, task.costs, (lengths + rows.constant**2) / _OVERSHOOT]
            ),
            classes=np.array(chosen, np.float64).T.copy(),
            pulls=aligned_zeros((rows.n_rows, lanes), np.float64),
            w=aligned_zeros((rows.size, lanes), np.float64),
            carried=np.zeros(lanes),
            shrinkage=shrinkage,
        )

    def penalty_and_gap(self) -> tuple[Vector, Vector]:
        rows, *_, w, carried, shrinkage = self.model
        weights, intercept = w[: rows.width], w[rows.width]
        actual, pulled = intercept * shrinkage, (intercept - carried) / shrinkage
        return (np.einsum("ij,ij->j", weights, weights) + actual**2) / 2, (actual - pulled) ** 2 / 2


@cache
def _runner(is_sparse: bool, lanes: int) -> Compiled:
    dot, add, fetch = layout(is_sparse, lanes)

    @inlined
    def visit(
        model: _Model, row: Memory, start: int, stop: int, n_kept: int, moving: bool, sums: Memory
    ) -> int:
        matrix, loss, facts, classes, pulls, w, carried, shrinkage = model
        rows, fact, last = pointers(matrix), pointer(facts), stop - 1
        if moving and start == 0:
            intercept, before = load(w, rows.width * lanes, lanes), load(carried, 0, lanes)
            store(carried, 0, intercept * (1 - shrinkage * shrinkage))
            store(w, rows.width * lanes, intercept + (load(carried, 0, lanes) - before))
        positive, boost = load(classes, 0, lanes), load(classes, lanes, lanes)
        losses, gaps = load(sums, LOSS * lanes, lanes), load(sums, GAP * lanes, lanes)
        shift, reach = load(sums, SHIFT * lanes, lanes), load(sums, REACH * lanes, lanes)
        for k in range(start, stop):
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

    return runner(visit)
