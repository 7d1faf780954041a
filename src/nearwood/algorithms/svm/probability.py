"""Probabilities from decision values.

Each pair of classes gets a sigmoid  P(first | pair) = 1 / (1 + exp(A value + B)),  fitted to the
values of rows that the machine had not seen (Platt, 1999). The pairs' answers r are then joined
into the one distribution p that minimises  sum (r[b, a] p[a] - r[a, b] p[b])^2  (Wu, Lin and
Weng, 2004).
"""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm.decisions import pair_classes, pair_numbers
from nearwood.algorithms.svm.problems import Floats

_LEAST_PROBABILITY = 1e-7
_FLATTEST = -1e-6  # A is negative, so that a probability never runs against its decision.
_CERTAIN = 50.0


def own_pairs(values: Floats, codes: NDArray[np.int32], n_classes: int) -> Floats:
    """Each row's values in the n_classes - 1 pairs that its class belongs to."""
    return np.take_along_axis(values, pair_numbers(n_classes)[codes], axis=1)


def fit_sigmoids(own: Floats, codes: NDArray[np.int32], weights: Floats) -> Floats:
    """(A, B) for each pair, from `own_pairs` of held-out values."""
    n_classes = own.shape[1] + 1
    kept = np.flatnonzero(weights)
    own, codes, weights = own[kept], codes[kept], weights[kept] / weights[kept].mean()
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

    def by_pair(terms: Floats) -> Floats:
        return np.bincount(pairs, terms, len(priors))  # type: ignore[return-value]

    best = np.array([np.zeros_like(priors), priors])
    step, least = np.zeros_like(best), np.full(len(priors), np.inf)
    for _ in range(100):
        A, B = best + step
        exponent = A[pairs] * values + B[pairs]
        decay = np.exp(-abs(exponent))
        loss = by_pair(weights * (np.log1p(decay) + np.maximum(-exponent, 0) + targets * exponent))
        error = weights * (targets - np.where(exponent > 0, decay, 1) / (1 + decay))
        bend = weights * decay / (1 + decay) ** 2
        by_A, by_B = by_pair(error * values), by_pair(error)
        AA, AB, BB = by_pair(bend * values**2), by_pair(bend * values), by_pair(bend)
        AA, BB = AA * (1 + 1e-9) + 1e-12, BB * (1 + 1e-9) + 1e-12
        newton = np.array([AB * by_B - BB * by_A, AB * by_A - AA * by_B]) / (AA * BB - AB * AB)
        better = loss <= least
        best, least = np.where(better, best + step, best), np.where(better, loss, least)
        step = np.where(better, newton, step / 2)
        if (abs(step[0] * by_A + step[1] * by_B) <= 1e-9 * (1 + least)).all():
            break
    return best[0], best[1]


def couple(values: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """The probability of each class, from rows of decision values."""
    exponent = (values * sigmoids[:, 0] + sigmoids[:, 1]).clip(-_CERTAIN, _CERTAIN)
    first = (1 / (1 + np.exp(exponent))).clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([first, 1 - first])
    a, b = pair_classes(n_classes)
    wins = np.zeros((len(values), n_classes, n_classes))
    wins[:, a, b], wins[:, b, a] = first, 1 - first
    # The minimum of p Q p where p sums to 1 solves (Q + 1) p = constant, and Q + 1 has an inverse.
    system = 1 - wins * wins.transpose(0, 2, 1)
    np.einsum("ibb->ib", system)[:] += np.einsum("iab,iab->ib", wins, wins)
    shares = np.linalg.solve(system, np.ones((len(values), n_classes, 1)))[:, :, 0]
    shares = np.maximum(shares, 1e-15)
    return shares / shares.sum(axis=1, keepdims=True)
