"""The solver of all five machines, which tries the cheapest means first.

1. A small problem is one working set (smo.py); a large one takes rounds of them (rounds.py).
2. Float32 serves for as long as its rounding errors stay well under the tolerance; then float64.
3. Once SMO has spent what Newton's method would cost, that is tried (interior.py).

A solution counts as converged only if its gap and its rounding errors are both under the tolerance.
"""

import math
from typing import NamedTuple

import numpy as np

from nearwood.algorithms.svm import batches, interior
from nearwood.algorithms.svm.dual import Dual, Standing, gap_of, noise_of, padded, survey
from nearwood.algorithms.svm.problems import Floats, Problem
from nearwood.algorithms.svm.rounds import Rounds
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.similarity import PANEL
from nearwood.algorithms.svm.space import Space
from nearwood.algorithms.svm.workspace import Workspace, make_goal
from nearwood.runtime.buffers import round_up
from nearwood.runtime.threads import single_threaded_blas

# By the bytes in a float: the fall of the gap over which SMO's own residuals are trusted.
_REACH = {4: 1e-4, 8: 1e-12}


class Solution(NamedTuple):
    """`noise` is a decision's typical rounding error; infinite if float32 had to be given up."""

    beta: Floats
    levels: list[float]
    steps: int
    converged: bool
    noise: float
    plane: Floats | None = None  # A linear machine's weights, if known better than through beta.


class Solver:
    """Solves problems on the points of one space, on its own thread and any that are idle."""

    def __init__(self, space: Space, settings: Settings, cache_bytes: int, threads: int) -> None:
        self._space, self._settings, self._tolerance = space, settings, settings.tolerance
        self._workspace = Workspace(cache_bytes, threads)

    def solve(self, problems: list[Problem]) -> list[Solution]:
        """The best coefficients that the settings allow, for one of `make_batches`."""
        space, largest = self._space, problems[0]
        if not (
            batches.is_small(space, len(largest.members)) or batches.is_lopsided(space, largest)
        ):
            return [self._solve_large(problem, problem.beta, 0) for problem in problems]
        return [
            first if first.converged else self._solve_large(problem, first.beta, first.steps)
            for problem, first in zip(problems, self._solve_small(problems), strict=True)
        ]

    def _solve_small(self, problems: list[Problem]) -> list[Solution]:
        """Try each problem as one working set, all in one call."""
        space, (joined, groups) = self._space, batches.join(problems)
        dual, n_groups = _begin(space, joined, joined.beta), len(groups) // len(problems)
        by_problem = [slice(k, k + n_groups) for k in range(0, len(groups), n_groups)]
        for own in by_problem if joined.beta.any() else ():
            self._subtract_products(space, dual, groups[own][0][0], groups[own][-1][1])
        before, goals = survey(dual, groups), []
        for own, problem in zip(by_problem, problems, strict=True):
            gap = max(self._tolerance, _REACH[space.dtype.itemsize] * gap_of(before[own]))
            goals.append(make_goal(groups[own], before[own], gap, self._most_steps(problem)))
        slots = np.arange(len(dual.members))
        steps, dual.residual[:] = self._workspace.improve(space, dual, slots, goals)
        after, solutions = survey(dual, groups), []
        for own, goal, taken in zip(by_problem, goals, steps, strict=True):
            betas = [dual.beta[start:stop] for start, stop in groups[own]]
            beta = betas[0] if n_groups == 1 else np.concatenate(betas)
            solutions.append(self._judge(beta, after[own], taken, goal.gap <= self._tolerance))
        return solutions

    def _solve_large(self, problem: Problem, beta: Floats, steps: int) -> Solution:
        space, size, most = self._space, len(beta), self._most_steps(problem)
        linear = interior.is_linear(space)
        patience = interior.cost_in_steps(size, space.points.width if linear else 100)
        newton_is_left = bool(np.isfinite(problem.high - problem.low).all())
        newton_is_left &= space.similarity.kind != "sigmoid"  # Its K is no product G G'.
        while True:
            limit = min(most, patience) if newton_is_left else most
            solution = self._descend(space, problem, beta, steps, limit)
            steps, is_stuck = solution.steps, solution.steps < limit
            if solution.converged or steps >= most:
                break
            beta = solution.beta if np.isfinite(solution.beta).all() else problem.beta
            if is_stuck and space.dtype == np.float32:
                space = space.in_float64
            elif not newton_is_left or most - steps < interior.MOST_STEPS:
                if is_stuck:
                    break
                newton_is_left = False
            else:
                patience = most if is_stuck else 4 * patience
                was_tried, estimate = self._try_newton(space, problem, patience)
                newton_is_left = not (was_tried or is_stuck)
                if estimate:
                    beta, steps = estimate.beta, steps + estimate.steps
                    if linear:
                        return Solution(beta, estimate.levels, steps, True, 0.0, estimate.plane)
                    space = space.in_float64
        return solution if space is self._space else solution._replace(noise=math.inf)

    def _try_newton(
        self, space: Space, problem: Problem, steps: int
    ) -> tuple[bool, interior.Estimate | None]:
        """Whether K has a factor that `steps` would pay for, and what came of it."""
        with single_threaded_blas(), np.errstate(all="ignore"):
            G = interior.factorise(space, problem.members, steps)
            return G is not None, None if G is None else interior.solve(problem, G, self._tolerance)

    def _descend(
        self, space: Space, problem: Problem, beta: Floats, steps: int, limit: int
    ) -> Solution:
        """Run rounds from `beta`, counting on from `steps` up to `limit`."""
        dual = _begin(space, problem, beta)
        self._subtract_products(space, dual, 0, len(beta))
        rounds = Rounds(space, self._workspace, self._settings.shrinking, limit - steps)
        standings = rounds.descend(dual, self._tolerance)
        return self._judge(dual.beta, standings, limit - rounds.steps_left, True)

    def _most_steps(self, problem: Problem) -> int:
        steps = self._settings.max_iterations
        return max(10**7, 1000 * len(problem.members)) if steps is None else steps

    def _judge(self, beta: Floats, standings: list[Standing], steps: int, trust: bool) -> Solution:
        noise, levels = noise_of(standings), [standing.level for standing in standings]
        converged = trust and gap_of(standings) < self._tolerance > 2 * noise
        return Solution(beta, levels, steps, converged, noise)

    def _subtract_products(self, space: Space, dual: Dual, start: int, stop: int) -> None:
        members, beta = dual.members[start:stop], dual.beta[start:stop]
        used, out = (beta != 0).nonzero()[0], dual.residual[start : round_up(stop, PANEL)]
        if len(used):
            space.add_sum(members[used], -beta[used], members, out, self._workspace.threads)


def _begin(space: Space, problem: Problem, beta: Floats) -> Dual:
    """The problem at `beta`, with residuals that are still only its targets."""
    members, target, _, low, high, epsilon, split = problem
    return Dual(
        members, padded(target), beta.copy(), low, high, space.noise[members], epsilon, split
    )
