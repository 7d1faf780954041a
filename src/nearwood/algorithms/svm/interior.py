"""An interior-point method, for problems on which SMO crawls.

SMO's steps shrink as K grows ill-conditioned: one column in dollars beside one in years can take
billions of them. Such a K is a product G G' with few columns, and on those Newton's method needs
some 30 steps whatever the scales (Mehrotra's predictor and corrector; Ferris and Munson, 2002).

Each side of zero on which a member may lie is a variable 0 <= alpha <= room, with a sign. Let H
hold sign * (the member's row of G, a 1 for its group), and z = (plane, levels). The optimum has

    slope = H z + cost = lower - upper          the multipliers of the two bounds
    H' alpha = (plane, the groups' sums)
    alpha * lower = (room - alpha) * upper = 0  which is approached from inside
"""

from typing import NamedTuple

import numpy as np

from nearwood.algorithms.svm import sweeps
from nearwood.algorithms.svm.problems import Floats, Indices, Problem
from nearwood.algorithms.svm.space import Space
from nearwood.runtime.threads import blocks, check_interrupt

MOST_STEPS = 100
_MOST_RANK, _MOST_VALUES = 2000, 1 << 24
_AIM, _ENOUGH = 1e-11, 1e-7  # Relative errors in alpha.


class Estimate(NamedTuple):
    """Where the method ended. Unlike G' beta, `plane` is free of cancellation."""

    beta: Floats
    plane: Floats
    levels: list[float]
    steps: int


def cost_in_steps(size: int, rank: int) -> int:
    """About how many steps of SMO take as long as this method."""
    return 10_000 + size * (5 + rank * rank // 400)


def is_linear(space: Space) -> bool:
    """Whether the points themselves are G."""
    return space.similarity.kind == "linear" and space.layout is sweeps.DENSE


def factorise(space: Space, members: Indices, steps: int) -> Floats | None:
    """G with G G' = K, unless it has more columns than `steps` of SMO would pay for."""
    size = len(members)
    affordable = min(int((400 * steps / size) ** 0.5), _MOST_RANK)
    if is_linear(space):
        if space.points.width > affordable:
            return None
        table = space.X[members].astype(np.float64)  # type: ignore[union-attr]
        return table if space.centre is None else table - space.centre
    space = space.in_float64
    columns = np.empty((min(affordable, _MOST_VALUES // size, size), size))
    rest = space.diagonal[members]
    negligible = 1e-14 * rest  # Each point's own rounding error.
    for rank in range(len(columns)):  # Cholesky's method, with the largest pivot first.
        pivot = (rest - negligible).argmax()
        if rest[pivot] <= negligible[pivot]:
            return columns[:rank].T
        row = space.matrix(space.points, members[pivot, None], members, 1)[0, :size]
        columns[rank] = (row - columns[:rank, pivot] @ columns[:rank]) / np.sqrt(rest[pivot])
        rest -= columns[rank] ** 2
    return columns.T if (rest <= negligible).all() else None


def solve(problem: Problem, G: Floats, tolerance: float) -> Estimate | None:
    """The optimum, with the members that belong on a bound put there; None if it is not found."""
    rising, falling = np.flatnonzero(problem.high > 0), np.flatnonzero(problem.low < 0)
    owners, signs = np.append(rising, falling), np.repeat([1.0, -1.0], [len(rising), len(falling)])
    room = np.append(problem.high[rising], -problem.low[falling])
    size, rank = G.shape
    groups = np.eye(1 + (problem.split < size))[(np.arange(size) >= problem.split).astype(int)]
    H = np.hstack([G, groups])[owners]
    H *= signs[:, None]
    cost = problem.epsilon - signs * problem.target[owners]
    sums = np.append(np.zeros(rank), problem.beta @ groups)
    z = np.append(np.zeros(rank), np.full(groups.shape[1], problem.target.mean()))
    slope = H @ z + cost
    push = abs(slope).mean() + 1
    inside = np.array(
        [room / 2, room / 2, np.maximum(slope, 0) + push, np.maximum(-slope, 0) + push]
    )
    is_plane, sizes = np.arange(len(z)) < rank, abs(H).max(axis=0) + 1e-300
    best, least = None, _ENOUGH
    for step in range(MOST_STEPS):
        alpha, slope = inside[0], H @ z + cost
        excess = alpha @ H - is_plane * z - sums
        settled = np.where(
            slope > tolerance / 10, 0, np.where(slope < -tolerance / 10, room, alpha)
        )
        error = max(abs(settled - alpha).sum(), abs(excess / sizes).max()) / alpha.sum()
        if error < least:
            beta = np.bincount(owners, signs * np.minimum(settled, room), size).astype(float)
            best, least = Estimate(beta, z[:rank], z[rank:].tolist(), step), error
        if not error > _AIM or (best and step > best.steps + 3):
            break
        try:
            z, inside = _advance(H, is_plane, slope, excess, z, inside)
        except np.linalg.LinAlgError:
            break
    return best


def _advance(
    H: Floats, is_plane: Floats, slope: Floats, excess: Floats, z: Floats, inside: Floats
) -> tuple[Floats, Floats]:
    """One step of z and of `inside`: rows of alpha, room - alpha, lower and upper."""
    slacks, multipliers = inside[:2], inside[2:]
    ratios = multipliers / slacks
    freedom = 1 / (ratios[0] + ratios[1])
    system = np.diag(is_plane * 1.0)
    for start, stop in blocks(len(H), max(256, (1 << 17) // H.shape[1])):
        check_interrupt()
        part = H[start:stop] * np.sqrt(freedom[start:stop, None])
        system += part.T @ part
    units = 1 / np.sqrt(system.diagonal())
    system *= units * units[:, None]

    def newton(pulls: Floats) -> tuple[Floats, Floats, float]:
        """The direction to slacks * multipliers = slacks * pulls, and how far it stays inside."""
        wish = freedom * (pulls[0] - pulls[1] - slope)
        dz = units * np.linalg.solve(system, units * (wish @ H + excess))
        change = np.empty_like(inside)
        change[0] = wish - freedom * (H @ dz)
        change[1] = -change[0]
        change[2:] = pulls - multipliers - ratios * change[:2]
        return dz, change, 1 / max(-(change / inside).min(), 1.0)

    _, trial, length = newton(np.zeros((2, 1)))
    reached, now = inside + length * trial, np.vdot(slacks, multipliers)
    aim = (np.vdot(reached[:2], reached[2:]) / now) ** 3 * now / slacks.size
    dz, change, length = newton((aim - trial[:2] * trial[2:]) / slacks)
    return z + 0.995 * length * dz, inside + 0.995 * length * change
