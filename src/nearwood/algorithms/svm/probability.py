"""Probabilities from decision values.

Each pair of classes gets a sigmoid  P(first | pair) = 1 / (1 + exp(A value + B)),  fitted to the
values of rows that the machine had not seen (Platt, 1999). The pairs' answers r are then joined
into the one distribution p that minimises  sum (r[b, a] p[a] - r[a, b] p[b])^2  (Wu, Lin and
Weng, 2004).
"""

import math

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.decisions import pair_classes, pair_numbers
from nearwood.algorithms.svm.problems import Floats
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import at

_LEAST_PROBABILITY = 1e-7
_FLATTEST = -1e-6  # A is negative, so that a probability never runs against its decision.
_CERTAIN = 50.0


def own_pairs(values: Floats, codes: NDArray[np.int32], n_classes: int) -> Floats:
    """Each row's values in the n_classes - 1 pairs that its class belongs to."""
    return values[np.arange(len(codes))[:, None], pair_numbers(n_classes)[codes]]


def fit_sigmoids(own: Floats, codes: NDArray[np.int32], weights: Floats) -> Floats:
    """(A, B) for each pair, from `own_pairs` of held-out values."""
    n_classes = own.shape[1] + 1
    if not weights.all():
        own, codes, weights = own[weights != 0], codes[weights != 0], weights[weights != 0]
    weights = weights * (len(weights) / weights.sum())
    totals = np.bincount(codes, weights, n_classes)
    firsts, seconds = (totals[side] for side in pair_classes(n_classes))
    # Each class counts as if it had one more row of each kind, which keeps A finite.
    sure = ((totals + 1) / (totals + 2))[codes, None]
    targets = np.where(np.arange(n_classes - 1) >= codes[:, None], sure, 1 - sure)
    pairs, weights = pair_numbers(n_classes)[codes].ravel(), np.repeat(weights, n_classes - 1)
    priors = np.log((seconds + 1) / (firsts + 1))
    A, B = _newton(pairs, own.ravel(), targets.ravel(), weights, priors)
    A, B = np.minimum(A, _FLATTEST), np.where(A < _FLATTEST, B, priors)
    lacking = (firsts == 0) | (seconds == 0)
    return np.where(lacking, [0 * A, _CERTAIN * np.sign(seconds - firsts)], [A, B]).T.copy()


def _newton(
    pairs: NDArray[np.int64], values: Floats, targets: Floats, weights: Floats, priors: Floats
) -> tuple[Floats, Floats]:
    """Minimise every pair's log loss at once. A step that raises its loss is halved."""

    best = np.array([np.zeros_like(priors), priors])
    step, least = np.zeros_like(best), np.full(len(priors), np.inf)
    facts = np.array([values, targets, weights], np.float64)
    for _ in range(100):
        sums = np.zeros((len(priors), 6))
        _add_up_log_loss(pairs, facts, best, step, sums)
        if _choose_steps(sums, best, step, least):
            break
    return best[0], best[1]


@kernel
def _add_up_log_loss(
    pairs: NDArray[np.int64], facts: Floats, best: Floats, step: Floats, sums: Floats
) -> None:
    """Each pair's loss at best + step, its slopes by A and B, and its curvatures AA, AB and BB."""
    for i in range(len(pairs)):
        pair, value, target, weight = pairs[i], facts[0, i], facts[1, i], facts[2, i]
        exponent = (best[0, pair] + step[0, pair]) * value + best[1, pair] + step[1, pair]
        decay, own = math.exp(-abs(exponent)), at(sums, 6 * pair)
        error = weight * (target - (decay if exponent > 0 else 1.0) / (1 + decay))
        bend = weight * decay / ((1 + decay) * (1 + decay))
        own[0] += weight * (math.log(1 + decay) + max(-exponent, 0.0) + target * exponent)
        own[1] += error * value
        own[2] += error
        own[3] += bend * value * value
        own[4] += bend * value
        own[5] += bend


@kernel
def _choose_steps(sums: Floats, best: Floats, step: Floats, least: Floats) -> bool:
    """Take or halve each pair's step. Return whether none has more to gain."""
    is_done = True
    for pair in range(len(least)):
        own, A, B = at(sums, 6 * pair), step[0, pair], step[1, pair]
        loss, by_A, by_B = own[0], own[1], own[2]
        if loss <= least[pair]:
            best[0, pair], best[1, pair], least[pair] = best[0, pair] + A, best[1, pair] + B, loss
            AA, AB, BB = own[3] * (1 + 1e-9) + 1e-12, own[4], own[5] * (1 + 1e-9) + 1e-12
            determinant = AA * BB - AB * AB
            A, B = (AB * by_B - BB * by_A) / determinant, (AB * by_A - AA * by_B) / determinant
        else:
            A, B = A / 2, B / 2
        step[0, pair], step[1, pair] = A, B
        is_done &= abs(A * by_A + B * by_B) <= 1e-9 * (1 + least[pair])
    return is_done


def couple(values: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """The probability of each class, from rows of decision values."""
    exponent = (values * sigmoids[:, 0] + sigmoids[:, 1]).clip(-_CERTAIN, _CERTAIN)
    first = (1 / (1 + np.exp(exponent))).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([first, 1 - first])
    system = np.ones((len(values), n_classes, n_classes))
    _add_disagreements(np.ascontiguousarray(first), system)
    # The minimum of p Q p where p sums to 1 solves (Q + 1) p = constant, and Q + 1 has an inverse.
    shares = np.linalg.solve(system, np.ones((len(values), n_classes, 1)))[:, :, 0]
    shares = np.maximum(shares, 1e-15)
    return shares / shares.sum(axis=1, keepdims=True)


@kernel
def _add_disagreements(first: Floats, system: Floats) -> None:
    """Add each row's Q: the matrix of the sum of squares that p minimises."""
    n_classes = system.shape[1]
    for i in range(len(system)):
        pair = 0
        for a in range(n_classes):
            for b in range(a + 1, n_classes):
                wins, loses, pair = first[i, pair], 1 - first[i, pair], pair + 1
                system[i, a, b] = system[i, b, a] = 1 - wins * loses
                system[i, a, a] += loses * loses
                system[i, b, b] += wins * wins
