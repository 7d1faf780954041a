"""The one problem behind all five machines, and how far a solution is from its optimum.

With a coefficient beta[t] for each member, and residuals  f = target - K beta:

    maximise  target . beta - epsilon |beta|_1 - beta K beta / 2
    keeping   low <= beta <= high,  and the sum of beta in each group as it started.

The members form one group, or two for the nu machines. problems.py has the five set-ups.

Raising beta[t] gains f[t] + up[t] a unit, and lowering it loses f[t] + down[t]. The offsets `up`
and `down` are +-epsilon, or infinite at a bound, so no loop needs a branch. Within a group, `top`
is the greatest gain and `bottom` the least loss. The optimum is where the *gap*, top - bottom, is
not positive; there every *free* member, which is off its bounds and off the kink at zero, has the
same slope: the group's *level*.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.similarity import PANEL
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    convert,
    count,
    fma,
    full_like,
    lane_max,
    lane_min,
    lane_sum,
    load_first,
    maximum,
    minimum,
    splat,
    store_first,
    where,
)

#: (start, stop) of each group of members.
Groups = list[tuple[int, int]]

_LANES = 8
GRADES = 1024


class Dual(NamedTuple):
    """A problem and its solution so far. Members before `split` are the first group.

    `residual` is padded to whole panels. `noise` is the members' share of `Space.noise`.
    """

    members: NDArray[np.int64]
    residual: NDArray[np.float64]
    beta: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    noise: NDArray[np.float64]
    epsilon: float
    split: int

    @property
    def groups(self) -> Groups:
        size = len(self.members)
        return [(0, self.split), (self.split, size)] if self.split < size else [(0, size)]


class Standing(NamedTuple):
    """One group's distance from the optimum, and the variance that rounding adds to residuals."""

    top: float
    bottom: float
    level: float
    noise: float


def gap_of(standings: list[Standing]) -> float:
    """The widest of the groups' gaps."""
    return max([top - bottom for top, bottom, _, _ in standings])


def noise_of(standings: list[Standing]) -> float:
    """The typical rounding error of a residual."""
    return math.sqrt(sum([standing.noise for standing in standings]))


def padded(residuals: NDArray[np.float64]) -> NDArray[np.float64]:
    """A copy that is whole panels long."""
    return np.concatenate([residuals, np.zeros(-len(residuals) % PANEL)])


@inlined
def offsets(beta: Lanes, low: Lanes, high: Lanes, epsilon: float) -> tuple[Lanes, Lanes]:
    """`up` and `down`."""
    toll = full_like(beta, epsilon)
    up = where(beta < high, where(beta >= 0.0, -toll, toll), -np.inf)
    down = where(beta > low, where(beta <= 0.0, toll, -toll), np.inf)
    return up, down


@inlined
def _slopes(dual: Dual, t: int, stop: int) -> tuple[Lanes, Lanes]:
    """The gains and losses of some members. Lanes past `stop` can move neither way."""
    low = load_first(dual.low, t, stop - t, _LANES)
    high = load_first(dual.high, t, stop - t, _LANES)
    up, down = offsets(load_first(dual.beta, t, stop - t, _LANES), low, high, dual.epsilon)
    residual = load_first(dual.residual, t, stop - t, _LANES)
    return residual + up, residual + down


def survey(dual: Dual, groups: Groups) -> list[Standing]:
    """The standing of each group."""
    standings = np.empty((len(groups), len(Standing._fields)))
    _survey(dual, np.array(groups), standings)
    return list(map(Standing._make, standings.tolist()))


@kernel
def _survey(dual: Dual, groups: NDArray[np.int64], out: NDArray[np.float64]) -> None:
    for k in range(len(groups)):
        out[k, 0], out[k, 1], out[k, 2], out[k, 3] = _stand(dual, groups[k, 0], groups[k, 1])


@inlined
def _stand(dual: Dual, start: int, stop: int) -> tuple[float, float, float, float]:
    tops, bottoms = splat(-np.inf, _LANES), splat(np.inf, _LANES)
    levels = noise = splat(0.0, _LANES)
    n_free = 0
    for t in range(start, stop, _LANES):
        gain, loss = _slopes(dual, t, stop)
        tops, bottoms = maximum(gain, tops), minimum(loss, bottoms)
        levels, n_free = levels + where(gain == loss, gain, 0.0), n_free + count(gain == loss)
        beta = load_first(dual.beta, t, stop - t, _LANES)
        noise = fma(beta * beta, load_first(dual.noise, t, stop - t, _LANES), noise)
    top, bottom = lane_max(tops), lane_min(bottoms)
    if n_free:
        level = lane_sum(levels) / n_free
    else:
        level = bottom if top == -np.inf else top if bottom == np.inf else (top + bottom) / 2
    return top, bottom, level, lane_sum(noise)


def grade(dual: Dual, standings: list[Standing]) -> NDArray[np.int32]:
    """How badly each member breaks the optimum: up to 1024 if it should rise, down to -1024 if it
    should fall, and 0 if no partner could improve it.
    """
    grades = np.empty(len(dual.members), np.int32)
    for group, standing in zip(dual.groups, standings, strict=True):
        _grade(dual, standing.top, standing.bottom, grades, *group)
    return grades


@kernel
def _grade(
    dual: Dual, top: float, bottom: float, grades: NDArray[np.int32], start: int, stop: int
) -> None:
    for t in range(start, stop, _LANES):
        gain, loss = _slopes(dual, t, stop)
        rise, fall = gain - bottom, top - loss
        worst = maximum(rise, fall)
        # Only the extremes get the full grade, so they are always chosen, and a round can move.
        size = where(worst > 0.0, fma(worst / (top - bottom), GRADES - 1, 0.501), 0.0)
        store_first(grades, t, stop - t, convert(where(rise >= fall, size, -size), np.int32))


def choose(
    dual: Dual, grades: NDArray[np.int32], kept: NDArray[np.int64], size: int
) -> NDArray[np.int64]:
    """About `size` members in rising order: those `kept`, and the worst graded of each sign."""
    grades[kept] = GRADES + 1
    chosen, n_chosen = np.empty(size + 1, np.int64), 0
    quota = (size - len(kept)) // len(dual.groups)
    for group in dual.groups:
        tally = np.zeros(2 * GRADES + 2, np.int64)
        n_chosen += _choose(grades, quota, tally, chosen[n_chosen:], *group)
    return chosen[:n_chosen]


@kernel
def _choose(
    grades: NDArray[np.int32],
    quota: int,
    tally: NDArray[np.int64],
    chosen: NDArray[np.int64],
    start: int,
    stop: int,
) -> int:
    """Count each grade, turn the counts into allowances from the worst grades down, and pick."""
    for t in range(start, stop):
        if grades[t]:
            tally[GRADES + grades[t]] += 1
    for sign in (1, -1):
        left = quota // 2 if sign == 1 else quota
        for size in range(GRADES, 0, -1):
            allowed = min(tally[GRADES + sign * size], left)
            tally[GRADES + sign * size], left, quota = allowed, left - allowed, quota - allowed
    n_chosen = 0
    for t in range(start, stop):
        if tally[GRADES + grades[t]]:
            tally[GRADES + grades[t]] -= 1
            chosen[n_chosen], n_chosen = t, n_chosen + 1
    return n_chosen
