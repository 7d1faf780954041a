"""Dual coordinate descent (Hsieh and others, 2008): each row in turn takes its best pull.

A lane is a problem, so eight classes share each pass over X. Rows that are far from pulling
differently in any lane are set aside. Now and then a pass that moves nothing measures the duality
gap over all rows, and brings back those that matter again.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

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

LOSS, GAP, SHIFT = range(3)
_ENTRIES_BETWEEN_INTERRUPTS = 1 << 25


class Tally(NamedTuple):
    """What a descent has reached."""

    n_iter: int
    converged: NDArray[np.bool_]


#: visit(order, moving, reach, sums) -> how many of the rows, now first in `order`, still matter.
Visit = Callable[[NDArray[np.int32], bool, Vector, Vector], int]


def repeat_passes(task: Task, visit: Visit, w: Vector, budget: float, seed: int) -> Tally:
    """Visit rows in random order until each column of w converges, or `budget` passes are spent.

    A visit adds to sums[LOSS] and sums[GAP], and raises sums[SHIFT] to the most that it moved a
    score. It sets a row aside if a change of `reach` in its score would not change its pull.
    """
    n_rows, lanes = task.rows.n_rows, w.shape[1]
    everything, state = np.flatnonzero(task.costs > 0).astype(np.int32), stream_seeds(seed, 1)
    chunk = max(1, _ENTRIES_BETWEEN_INTERRUPTS * n_rows // (len(task.rows.values) + n_rows))

    def sweep(order: NDArray[np.int32], moving: bool, reach: Vector) -> tuple[NDArray, Vector]:
        sums, kept = np.zeros((3, lanes)), []
        for start in range(0, len(order), chunk):
            check_interrupt()
            part = order[start : start + chunk]
            kept.append(part[: visit(part, moving, reach, sums)])
        return kept[0] if len(kept) == 1 else np.concatenate([order[:0], *kept]), sums

    sizes = np.ones(n_rows) if task.loss.one_sided else np.abs(task.labels)
    first_loss = task.costs @ (sizes * sizes if task.loss.squared else sizes)
    order, reach = everything.copy(), np.full(lanes, np.inf)
    goal, spent, next_check = None, 0.0, 8.0
    converged = np.zeros(lanes, bool)
    while spent + 1 <= budget:
        _shuffle(order, state)
        spent += max(len(order) / len(everything), 0.01)
        order, sums = sweep(order, True, reach)
        reach = sums[SHIFT]
        goal = 0.003 * sums[GAP] if goal is None else goal
        if np.all(sums[GAP] <= goal) or spent >= next_check or spent + 1 > budget:
            order, sums = sweep(everything.copy(), False, reach)
            spent += 0.5
            objective = np.einsum("ij,ij->j", w, w) / 2 + sums[LOSS]
            allowed = task.allowed_gap(objective, first_loss)
            converged = sums[GAP] <= allowed
            if converged.all():
                break
            goal, next_check = np.maximum(allowed, 0.003 * sums[GAP]), 2 * spent + 8
    return Tally(min(task.max_iter, int(np.ceil(spent))), converged)


def descend(
    task: Task, problems: Sequence[Problem], lengths: Vector, budget: float, seed: int
) -> list[Solution]:
    """Solve one problem, or up to LANES together. `lengths` are the rows' squared lengths."""
    rows, lanes = task.rows, 1 if len(problems) == 1 else LANES
    # A spare lane repeats a problem.
    classes = np.array([problems[lane % len(problems)] for lane in range(lanes)], float).T.copy()
    w = aligned_zeros((rows.size, lanes), np.float64)
    pulls = aligned_zeros((rows.n_rows, lanes), np.float64)
    facts = np.column_stack([task.labels, task.costs, lengths[: rows.n_rows]])
    run = _visitor(rows.is_sparse, lanes)

    def visit(order: NDArray[np.int32], moving: bool, reach: Vector, sums: Vector) -> int:
        return run(rows, facts, classes, task.loss, pulls, w, order, moving, reach, sums)

    n_iter, converged = repeat_passes(task, visit, w, budget, seed)
    return [
        Solution(w[:, lane].copy(), n_iter, bool(converged[lane]), pulls[:, lane])
        for lane in range(len(problems))
    ]


@kernel
def _shuffle(order: NDArray, states: NDArray) -> None:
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
                target, cost = where(chosen, 1.0, splat(-1.0, lanes)), where(chosen, cost * boost, cost)
            old, own = load(pulls, i * lanes, lanes), cost * fact[3 * i + 2]
            stiffness = 1.0 / (own + (0.5 if loss.squared else 1e-150))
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
