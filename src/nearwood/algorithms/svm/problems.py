"""The five machines, each as a set-up of the problem in dual.py. Beta is LIBSVM's y * alpha.

                 target  bounds                      epsilon  sum of beta
    C-SVC        +-1     [0, C] or [-C, 0] by class  0        0
    nu-SVC       0       [0, 1] or [-1, 0] by class  0        +-nu n / 2 in each class
    epsilon-SVR  y       [-C, C]                     epsilon  0
    nu-SVR       y       [0, C] and again [-C, 0]    0        +-C nu n / 2 in each copy
    one-class    0       [0, 1]                      0        nu n

A row's weight multiplies its bounds, and n is the total weight.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]


class Problem(NamedTuple):
    """`beta` is the starting point. Members before `split` are the first group."""

    members: Indices
    target: Floats
    beta: Floats
    low: Floats
    high: Floats
    epsilon: float
    split: int


def separate(first: Indices, second: Indices, weights: Floats, C: float) -> Problem:
    """C-SVC between the rows of two classes."""
    members, low, high = _opposed(first, second, weights, C)
    signs = np.sign(low + high)
    return Problem(members, signs, np.zeros(len(members)), low, high, 0.0, len(members))


def separate_by_share(first: Indices, second: Indices, weights: Floats, nu: float) -> Problem:
    """nu-SVC between the rows of two classes."""
    members, low, high = _opposed(first, second, weights, 1.0)
    ups, downs = high.sum(), -low.sum()
    total = min(nu * (ups + downs) / 2, ups, downs)  # A fold may be less even than its table.
    beta = _opposed_start(low, high, len(first), total)
    return Problem(members, np.zeros(len(members)), beta, low, high, 0.0, len(first))


def regress(rows: Indices, y: Floats, weights: Floats, C: float, epsilon: float) -> Problem:
    """epsilon-SVR. The kink of |beta| at zero lets it have one coefficient a row, not two."""
    high = C * weights[rows]
    return Problem(rows, y[rows], np.zeros(len(rows)), -high, high, epsilon, len(rows))


def regress_by_share(rows: Indices, y: Floats, weights: Floats, C: float, nu: float) -> Problem:
    """nu-SVR. A row's coefficient is the sum of those of its two copies."""
    members, low, high = _opposed(rows, rows, weights, C)
    beta = _opposed_start(low, high, len(rows), nu * high.sum() / 2)
    return Problem(members, y[members], beta, low, high, 0.0, len(rows))


def enclose(rows: Indices, weights: Floats, nu: float) -> Problem:
    """The one-class machine."""
    high, zeros = weights[rows], np.zeros(len(rows))
    return Problem(rows, zeros, _pour(nu * high.sum(), high), zeros, high, 0.0, len(rows))


def in_table_order(problem: Problem) -> Problem:
    """A problem of one group, with its members sorted."""
    members, target, beta, low, high, epsilon, split = problem
    order = members.argsort(kind="stable")
    return Problem(
        members[order], target[order], beta[order], low[order], high[order], epsilon, split
    )


def _opposed(
    first: Indices, second: Indices, weights: Floats, C: float
) -> tuple[Indices, Floats, Floats]:
    """Members and bounds, where the first rows' beta is positive and the second's negative."""
    members = np.concatenate([first, second])
    high = C * weights[members]
    low = -high
    low[: len(first)] = high[len(first) :] = 0
    return members, low, high


def _opposed_start(low: Floats, high: Floats, split: int, total: float) -> Floats:
    return np.concatenate([_pour(total, high[:split]), -_pour(total, -low[split:])])


def _pour(total: float, capacities: Floats) -> Floats:
    """Fill one after another until `total` is spent."""
    return np.minimum(np.maximum(total - (capacities.cumsum() - capacities), 0), capacities)
