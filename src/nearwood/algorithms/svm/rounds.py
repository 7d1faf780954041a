"""Rounds of SMO on working sets: the way to solve a problem too large to be one.

A round picks the members that break the optimum most, lets smo.py improve them, and then updates
every residual on all threads. When few members can still move, they are solved as a problem of
their own: this is *shrinking*. dual.py states the problem and its terms.
"""

from dataclasses import dataclass

import numpy as np

from nearwood.algorithms.svm.dual import (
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
from nearwood.algorithms.svm.row_cache import RowCache
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Indices, Space
from nearwood.algorithms.svm.workspace import Workspace, make_goal
from nearwood.runtime.buffers import round_up
from nearwood.runtime.threads import check_interrupt

# The least and the most members in a working set, which holds three for each that is free.
_WORKING_SET, _CACHED_WORKING_SET = (1024, 2048), (256, 512)
_DEAR = 100  # From this much work for a value of K, rows are cached rather than computed again.
_ROUND_REDUCTION, _SHRUNK_REDUCTION = 0.2, 0.02  # The share of the gap at which each ends.
_SHRINK_BELOW = 0.7  # Of the members can move.


@dataclass
class Rounds:
    """One descent, which ends when it has no `steps_left`."""

    space: Space
    workspace: Workspace
    shrinking: bool
    steps_left: int

    def descend(self, dual: Dual, tolerance: float) -> list[Standing]:
        """Run rounds until the gap is under `tolerance`, or lost in rounding errors."""
        space, size = self.space, len(dual.members)
        cache = self.workspace.make_cache(space, dual.members) if space.work >= _DEAR else None
        least, most = _CACHED_WORKING_SET if cache else _WORKING_SET
        free, random = np.zeros(0, np.int64), None
        while True:
            check_interrupt()
            standings = survey(dual, dual.groups)
            gap = gap_of(standings)
            if not gap >= max(tolerance, 4 * noise_of(standings)):
                return standings
            if self.steps_left <= 0:
                return standings
            grades = grade(dual, standings)
            room = min(max(least, 3 * len(free)), most)
            n_movable = np.count_nonzero(grades)
            shrinks = self.shrinking and cache is None and len(free) > 0
            if shrinks and room < n_movable < _SHRINK_BELOW * size:
                chosen = grades.nonzero()[0]
                moved = self._shrink(dual, chosen, max(tolerance, _SHRUNK_REDUCTION * gap))
            else:
                # Rounds of violators alone zigzag, and take up to 45 times as long.
                if len(free) > room // 2:
                    random = random or np.random.default_rng(0)
                    free = random.permutation(free)[: room // 2]
                chosen = np.arange(size) if size <= room else choose(dual, grades, free, room)
                reduction = _SHRUNK_REDUCTION if n_movable <= room else _ROUND_REDUCTION
                goal = max(0.9 * tolerance, reduction * gap)
                moved = self._run_round(dual, chosen, standings, goal, cache)
            if not moved:
                return standings
            beta = dual.beta[chosen]
            inside = (dual.low[chosen] < beta) & (beta < dual.high[chosen]) & (beta != 0)
            free = chosen[inside]
            if cache:
                cache.release(chosen[~inside])

    def _run_round(
        self,
        dual: Dual,
        chosen: Indices,
        standings: list[Standing],
        goal: float,
        cache: RowCache | None,
    ) -> bool:
        """Improve the chosen members, and say whether any moved."""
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
        return len(moved) > 0

    def _shrink(self, dual: Dual, chosen: Indices, tolerance: float) -> bool:
        """Solve for the chosen members alone, then tell the others what changed."""
        members, residual, beta, low, high, noise, epsilon, split = dual
        fields = (field[chosen] for field in (beta, low, high, noise))
        split = int(np.searchsorted(chosen, split)) or len(chosen)
        part = Dual(members[chosen], padded(residual[chosen]), *fields, epsilon, split)
        self.descend(part, tolerance)
        fall = beta[chosen] - part.beta
        moved, rest = fall.nonzero()[0], np.delete(np.arange(len(members)), chosen)
        others, threads = padded(residual[rest]), self.workspace.threads
        self.space.add_sum(part.members[moved], fall[moved], members[rest], others, threads)
        residual[rest], residual[chosen] = others[: len(rest)], part.residual[: len(chosen)]
        beta[chosen] = part.beta
        return len(moved) > 0


def _slots(dual: Dual, chosen: Indices) -> tuple[Indices, Groups]:
    """The chosen members with each group filled up to whole panels, and where the groups lie."""
    n_first = int(chosen.searchsorted(dual.split))
    split = round_up(n_first, PANEL)
    stop = split + len(chosen) - n_first
    slots = np.full(round_up(stop, PANEL), -1)
    slots[:n_first], slots[split:stop] = chosen[:n_first], chosen[n_first:]
    return slots, [(0, n_first), (split, stop)]
