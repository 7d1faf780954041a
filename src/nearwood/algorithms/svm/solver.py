"""The solver of all five machines: rounds of SMO on working sets, in the least precision that serves.

A round picks the members that break the optimum most, lets smo.py improve them, and then updates
every residual on all threads. A small problem is one working set. When few members can still
move, they are solved as a problem of their own: this is *shrinking*.

Float32 is used for as long as its rounding errors stay well under the tolerance, and float64 from
there on. dual.py states the problem and its terms.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import smo, sweeps
from nearwood.algorithms.svm.dual import Dual, Standing, choose, grade, survey
from nearwood.algorithms.svm.panels import SQUARE, Packing
from nearwood.algorithms.svm.problems import Problem
from nearwood.algorithms.svm.row_cache import RowCache
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Indices, Space
from nearwood.runtime.buffers import aligned_empty, round_up
from nearwood.runtime.threads import check_interrupt

_WORKING_SET, _CACHED_WORKING_SET = 1536, 256
_WHOLE, _WHOLE_IF_NOT_DENSE = 4096, 1024  # Up to this size, a problem is one working set...
_MOST_WORK = 3e10  # ...unless computing its K would keep Ctrl-C waiting.
_DEAR = 100  # From this much work a value of K, rows are cached rather than computed again.
_ROUND_REDUCTION, _SHRUNK_REDUCTION = 0.2, 0.02  # The share of the gap at which each ends.
_SHRINK_BELOW = 0.7  # Of the members can move.
_REACH = {4: 1e-4, 8: 1e-12}  # The fall of the gap over which SMO's own residuals are trusted.


@dataclass(frozen=True)
class Limits:
    """When to stop, and what one solver may use. Only the first three affect the result."""

    tolerance: float
    iterations: int | None
    shrinking: bool
    cache_bytes: int
    threads: int


class Solution(NamedTuple):
    """`noise` is the typical rounding error of a decision value, had it been made in float32."""

    beta: NDArray[np.float64]
    levels: list[float]
    iterations: int
    converged: bool
    noise: float


class Solver:
    """Solves problems on the points of one space, one at a time, reusing its buffers."""

    def __init__(self, space: Space, limits: Limits) -> None:
        self._first_space = self._space = space
        self._limits = limits
        self._buffers: dict[str, NDArray[Any]] = {}
        self._packing = Packing(*np.empty((2, PANEL), np.int64), np.zeros(0, np.int32))
        self._batch = np.empty(2 * smo.MAX_BATCH, np.int64)
        self._iterations = self._most_iterations = 0

    def solve(self, problem: Problem) -> Solution:
        """The best coefficients that the limits allow."""
        tolerance, size = self._limits.tolerance, len(problem.members)
        self._space, self._iterations = self._first_space, 0
        self._most_iterations = self._limits.iterations
        if self._most_iterations is None:
            self._most_iterations = max(10**8, 1000 * size)
        dual = self._begin(problem, problem.beta)
        standings = self._solve_whole(problem, dual) or self._descend(dual, tolerance)
        noise = _noise(standings)
        if self._space.dtype == np.float32 and not self._settled(standings):
            self._space, noise = self._space.in_float64, math.inf
            dual = self._begin(problem, dual.beta if np.isfinite(dual.beta).all() else problem.beta)
            standings = self._descend(dual, tolerance)
        levels = [standing.level for standing in standings]
        return Solution(dual.beta, levels, self._iterations, self._settled(standings), noise)

    def _settled(self, standings: list[Standing]) -> bool:
        return _gap(standings) < self._limits.tolerance > 2 * _noise(standings)

    def _begin(self, problem: Problem, beta: NDArray[np.float64]) -> Dual:
        members, _, _, low, high, epsilon, split = problem
        residual = np.zeros(round_up(len(members), PANEL))
        noise = self._space.noise[members]
        dual = Dual(members, residual, beta.copy(), low, high, noise, epsilon, split)
        self._refresh(problem, dual)
        return dual

    def _refresh(self, problem: Problem, dual: Dual) -> None:
        """Compute the residuals from nothing."""
        members, used = dual.members, dual.beta.nonzero()[0]
        dual.residual[: len(members)] = problem.target
        if len(used):
            weights, threads = -dual.beta[used], self._limits.threads
            self._space.add_sum(members[used], weights, members, dual.residual, threads)

    def _solve_whole(self, problem: Problem, dual: Dual) -> list[Standing] | None:
        """Try a small problem as one working set, which needs no update of residuals after."""
        space, size, tolerance = self._space, len(dual.members), self._limits.tolerance
        largest = _WHOLE if space.layout is sweeps.DENSE else _WHOLE_IF_NOT_DENSE
        if size > largest or size * size * space.work > _MOST_WORK:
            return None
        standings, slots = survey(dual), _slots(dual, np.arange(size))
        reach = _REACH[space.dtype.itemsize] * _gap(standings)
        residuals = self._improve(dual, slots, standings, max(tolerance, reach), None)
        for (start, stop), standing in zip(dual.groups, standings, strict=True):
            first = round_up(start, PANEL)
            dual.residual[start:stop] = residuals[first : first + stop - start]
            dual.residual[start:stop] += standing.level
        standings = survey(dual)
        if reach <= tolerance > _gap(standings):
            return standings
        self._refresh(problem, dual)
        return None

    def _descend(self, dual: Dual, tolerance: float) -> list[Standing]:
        """Run rounds until the gap is under `tolerance`, or lost in rounding errors."""
        space, limits, size = self._space, self._limits, len(dual.members)
        cache = None
        if space.work >= _DEAR and size > _CACHED_WORKING_SET:
            cache = RowCache(space, dual.members, limits.cache_bytes, limits.threads)
        room = _CACHED_WORKING_SET if space.work >= _DEAR else _WORKING_SET
        free, random = np.zeros(0, np.int64), None
        while True:
            check_interrupt()
            standings = survey(dual)
            gap = _gap(standings)
            if not gap >= max(tolerance, 4 * _noise(standings)):
                return standings
            if self._iterations >= self._most_iterations:
                return standings
            grades = grade(dual, standings)
            n_movable = np.count_nonzero(grades)
            shrinks = limits.shrinking and cache is None and len(free) > 0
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
        self._improve(dual, _slots(dual, chosen), standings, goal, cache)
        fall = before - dual.beta[chosen]
        moved, fall = chosen[fall != 0], fall[fall != 0]
        if cache and len(moved):
            cache.add_sum(moved, fall, dual.residual)
        else:
            members, threads = dual.members, self._limits.threads
            self._space.add_sum(members[moved], fall, members, dual.residual, threads)
        return len(moved) > 0

    def _shrink(self, dual: Dual, chosen: Indices, tolerance: float) -> bool:
        """Solve for the chosen members alone, then tell the others what changed."""
        members, residual, beta, low, high, noise, epsilon, split = dual
        fields = (field[chosen] for field in (beta, low, high, noise))
        split = int(np.searchsorted(chosen, split)) or len(chosen)
        part = Dual(members[chosen], _padded(residual[chosen]), *fields, epsilon, split)
        self._descend(part, tolerance)
        fall = beta[chosen] - part.beta
        moved, rest = fall.nonzero()[0], np.delete(np.arange(len(members)), chosen)
        others, threads = _padded(residual[rest]), self._limits.threads
        self._space.add_sum(part.members[moved], fall[moved], members[rest], others, threads)
        residual[rest], residual[chosen] = others[: len(rest)], part.residual[: len(chosen)]
        beta[chosen] = part.beta
        return len(moved) > 0

    def _improve(
        self,
        dual: Dual,
        slots: tuple[Indices, int],
        standings: list[Standing],
        gap: float,
        cache: RowCache | None,
    ) -> NDArray[Any]:
        """Run SMO on a working set, and return its slots' residuals less their levels."""
        space, (chosen, split) = self._space, slots
        members, width = dual.members[chosen], len(chosen)
        if space.layout is sweeps.DENSE and cache is None:  # SMO computes the rows that it uses.
            allowed = self._limits.cache_bytes // (width * space.dtype.itemsize)
            n_rows = 2 * smo.MAX_BATCH + min(width, max(allowed - 2 * smo.MAX_BATCH, 0))
            rows, row_of = self._buffer("rows", n_rows * width), np.full(width, -1)
            panels = self._buffer("panels", width * (1 + space.points.width) + SQUARE * PANEL)
        else:
            rows, row_of = self._buffer("rows", width * width), np.arange(width) * width
            panels = rows[:0]
            if cache:
                cache.write_block(chosen, rows)
            else:
                space.write_rows(members, row_of, members, rows, self._limits.threads)
        vectors = self._buffer("vectors", 5 * width)
        working = smo.WorkingSet(chosen, members, row_of, self._batch, vectors, rows, panels, split)
        # A slow working set returns early, to be shrunk and to have its residuals made afresh.
        iterations = min(5000 + 2 * width, self._most_iterations - self._iterations)
        goal = smo.Goal(gap, iterations, standings[0].level, standings[-1].level)
        self._iterations += smo.improve(
            space.formula, space.points, space.diagonal, dual, working, self._packing, goal
        )
        return vectors

    def _buffer(self, name: str, size: int) -> NDArray[Any]:
        """Memory that is kept between rounds: fresh pages cost more than the values put in them."""
        held = self._buffers.get(name)
        if held is None or len(held) < size or held.dtype != self._space.dtype:
            held = self._buffers[name] = aligned_empty(size, self._space.dtype)
        return held[:size]


def _gap(standings: list[Standing]) -> float:
    return max(standing.top - standing.bottom for standing in standings)


def _noise(standings: list[Standing]) -> float:
    return math.sqrt(sum(standing.noise for standing in standings))


def _padded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.concatenate([values, np.zeros(-len(values) % PANEL)])


def _slots(dual: Dual, chosen: Indices) -> tuple[Indices, int]:
    """The chosen members with each group filled up to whole panels, and the second's start."""
    n_first = (
        len(chosen) if dual.split == len(dual.members) else int(chosen.searchsorted(dual.split))
    )
    split = round_up(n_first, PANEL)
    slots = np.full(split + round_up(len(chosen) - n_first, PANEL), -1)
    slots[:n_first], slots[split : split + len(chosen) - n_first] = (
        chosen[:n_first],
        chosen[n_first:],
    )
    return slots, split
