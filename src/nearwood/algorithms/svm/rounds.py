"""Rounds of SMO on working sets: the way to solve a problem too large to be one.

A round picks the members that break the optimum most, lets smo.py improve them, and then updates
every residual on all threads. When few members can still move, they are solved as a problem of
their own: this is *shrinking*. dual.py states the problem and its terms.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.dual import (
    GRADES,
    Dual,
    Groups,
    Standing,
    choose,
    gap_of,
    grade,
    noise_of,
    padded,
    survey,
)
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.row_cache import RowCache
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space
from nearwood.algorithms.svm.workspace import Workspace, make_goal
from nearwood.runtime.buffers import round_up
from nearwood.runtime.threads import check_interrupt

# The least and the most members in a working set, which grows to hold those that are free.
_WORKING_SET, _CACHED_WORKING_SET = (1024, 2048), (256, 1024)
_PRECOMPUTED_WORKING_SET = 512, 2048  # Its block of K is small beside the matrix that was given.
_DEAR = 100  # From this much work for a value of K, rows are cached rather than computed again.
_ROUND_REDUCTION, _SHRUNK_REDUCTION = 0.25, 0.03  # The share of the gap at which each ends.
# Shrinking pays once this share of the members can move, and a residual's update is this much work.
_SHRINK_BELOW, _WORTH_SHRINKING = 0.7, 4000
_NOBODY = np.zeros(0, np.int64)


@dataclass
class Rounds:
    """One descent, which ends when it has no `steps_left`."""

    space: Space
    workspace: Workspace
    shrinking: bool
    steps_left: int

    def descend(self, dual: Dual, tolerance: float, free: Indices = _NOBODY) -> list[Standing]:
        """Run rounds until the gap is under `tolerance`, or lost in rounding errors.

        `free` names members that the last round left free.
        """
        space, size = self.space, len(dual.members)
        is_dear = space.work >= _DEAR
        room, most = _CACHED_WORKING_SET if is_dear else _WORKING_SET
        if space.similarity.kind == "precomputed":
            room, most = _PRECOMPUTED_WORKING_SET
        cache = self.workspace.make_cache(space, dual.members, most) if is_dear else None
        n_moved = 0
        while True:
            check_interrupt()
            standings = survey(dual, dual.groups)
            gap = gap_of(standings)
            if self.steps_left <= 0 or not gap >= max(tolerance, 4 * noise_of(standings)):
                return standings
            grades = grade(dual, standings)
            n_movable = np.count_nonzero(grades)
            room = min(max(room, round_up(3 * len(free) // 2, PANEL)), most)
            shrinks = self.shrinking and not cache and n_moved * space.work > _WORTH_SHRINKING
            if shrinks and room < n_movable < _SHRINK_BELOW * size:
                chosen = (grades != 0).nonzero()[0]
                goal = max(tolerance, _SHRUNK_REDUCTION * gap)
                n_moved = self._shrink(dual, chosen, goal, free[grades[free] != 0])
            else:
                spreads = not cache and n_movable > 2 * room
                kept = self._keep(free, grades if spreads else None, room)
                chosen = np.arange(size) if size <= room else choose(dual, grades, kept, room)
                reduction = _SHRUNK_REDUCTION if n_movable <= room else _ROUND_REDUCTION
                goal = max(0.9 * tolerance, reduction * gap)
                n_moved = self._run_round(dual, chosen, standings, goal, cache)
            if not n_moved:
                return standings
            beta = dual.beta[chosen]
            inside = (dual.low[chosen] < beta) & (beta < dual.high[chosen]) & (beta != 0)
            free = chosen[inside]
            if cache:
                cache.release(chosen[~inside])

    def _keep(self, free: Indices, grades: NDArray[np.int32] | None, room: int) -> Indices:
        """The members that join the worst violators in a working set.

        The last round's free members stay, or rounds zigzag and take up to 45 times as long. With
        `grades`, so does a sample of all bad violators: the very worst are often alike, and a few
        steps then cure them all.
        """
        spare = 5 * room // 6 - len(free)
        if grades is not None and spare > 0:
            bad = (abs(grades) > GRADES // 2).nonzero()[0]
            stride = len(bad) // spare + 1
            return np.append(free, bad[self.steps_left % stride :: stride])
        most = 2 * room // 3
        return free if len(free) <= most else self._random.permutation(free)[:most]

    @cached_property
    def _random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    def _run_round(
        self,
        dual: Dual,
        chosen: Indices,
        standings: list[Standing],
        goal: float,
        cache: RowCache | None,
    ) -> int:
        """Improve the chosen members, and count those that moved."""
        before = dual.beta[chosen]
        slots, groups = _slots(dual, chosen)
        goals = [make_goal(groups, standings, goal, self.steps_left)]
        self.steps_left -= self.workspace.improve(self.space, dual, slots, goals, cache)[0][0]
        fall = before - dual.beta[chosen]
        moved, fall = chosen[fall != 0], fall[fall != 0]
        if cache and len(moved):
            cache.add_sum(moved, fall, dual.residual)
        else:
            members, threads = dual.members, self.workspace.threads
            self.space.add_sum(members[moved], fall, members, dual.residual, threads)
        return len(moved)

    def _shrink(self, dual: Dual, chosen: Indices, tolerance: float, free: Indices) -> int:
        """Solve for the chosen members alone, tell the others, and count those that moved."""
        members, residual, beta, low, high, noise, epsilon, split = dual
        fields = beta[chosen], low[chosen], high[chosen], noise[chosen]
        split = int(np.searchsorted(chosen, split)) or len(chosen)
        part = Dual(members[chosen], padded(residual[chosen]), *fields, epsilon, split)
        self.descend(part, tolerance, chosen.searchsorted(free))
        fall = beta[chosen] - part.beta
        moved, rest = (fall != 0).nonzero()[0], np.delete(np.arange(len(members)), chosen)
        others, threads = padded(residual[rest]), self.workspace.threads
        self.space.add_sum(part.members[moved], fall[moved], members[rest], others, threads)
        residual[rest], residual[chosen] = others[: len(rest)], part.residual[: len(chosen)]
        beta[chosen] = part.beta
        return len(moved)


def _slots(dual: Dual, chosen: Indices) -> tuple[Indices, Groups]:
    """The chosen members with each group filled up to whole panels, and where the groups lie."""
    n_first = int(chosen.searchsorted(dual.split))
    split = round_up(n_first, PANEL)
    stop = split + len(chosen) - n_first
    slots = np.full(round_up(stop, PANEL), -1)
    slots[:n_first], slots[split:stop] = chosen[:n_first], chosen[n_first:]
    return slots, [(0, n_first), (split, stop)]
