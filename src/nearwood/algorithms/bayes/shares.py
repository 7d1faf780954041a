"""Smoothed shares of counts, in logarithms, that stay right when the smoothing is zero.

A count of 0 with alpha = 0 has probability 0, and a row may meet such a zero in every class. So a
share is kept as its limit for small alpha, coefficient * alpha**order: the classes with the lowest
total order take all the probability, and their coefficients divide it among them.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import TILE_ROWS, Scorer, Term
from nearwood.algorithms.additive.rows import LANES
from nearwood.algorithms.matrices import Matrix
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import (
    at,
    convert,
    exp,
    gather,
    get_lane,
    lane_numbers,
    log,
    maximum,
    minimum,
    splat,
)

Table = NDArray[np.float64]


class LogShares(NamedTuple):
    """The logarithm of each coefficient, and each order; None if alpha is never 0."""

    logs: Table
    orders: Table | None

    def limit(self) -> Table:
        """The logarithm of each share itself."""
        if self.orders is None:
            return self.logs
        return np.where(self.orders == 0, self.logs, np.copysign(np.inf, -self.orders))


def log_shares(
    counts: Table, alpha: float | Table, totals: Table, n_options: int | NDArray[np.int64]
) -> LogShares:
    """(counts + alpha) / totals, where each total is the sum of `n_options` smoothed counts."""
    shares, orders = counts + alpha, None
    if not np.all(alpha):
        zero = shares == 0
        shares[zero] = 1
        orders = (zero & (totals > 0)).astype(np.float64)
        totals = np.where(totals > 0, totals, n_options)  # With no counts at all, options tie.
    np.log(shares, out=shares)
    shares -= np.log(totals)
    return LogShares(shares, orders)


@kernel
def normalise(logs: NDArray, start: int, stop: int) -> None:
    """Shift each row of logarithms so that their exponentials add up to 1. A lane is a row."""
    n_classes = logs.shape[1]
    for first in range(start, stop, LANES):
        corner, n_rows = at(logs, first * n_classes), min(LANES, stop - first)
        rows = minimum(convert(lane_numbers(LANES), np.int64), n_rows - 1) * n_classes
        highest, total = splat(-np.inf, LANES), splat(0.0, LANES)
        for c in range(n_classes):
            highest = maximum(gather(corner, rows + c), highest)
        for c in range(n_classes):
            total += exp(gather(corner, rows + c) - highest)
        total = log(total)
        for i in range(n_rows):
            row, top, excess = at(corner, i * n_classes), get_lane(highest, i), get_lane(total, i)
            for c in range(n_classes):
                row[c] = row[c] - top - excess


class LimitScorer(Scorer):
    """Scores coefficients, and rules out each class whose order is not the lowest of its row."""

    def __init__(
        self, terms: Sequence[Term], bias: Table, orders: Scorer, inputs_used: Sequence[int]
    ) -> None:
        super().__init__(terms, bias)
        self._orders, self._inputs_used = orders, inputs_used
        self._order_bias = np.where(bias > -np.inf, orders.bias, np.inf)[:, None]

    def add_terms(self, inputs: Sequence[Matrix], start: int, stop: int) -> Table:
        scores = super().add_terms(inputs, start, stop)
        orders = self._orders.add_terms([inputs[i] for i in self._inputs_used], start, stop)
        with np.errstate(invalid="ignore"):  # A cell that is not finite is reported later.
            orders = orders.reshape(-1, len(self.bias), TILE_ROWS) + self._order_bias
            lowest = orders.min(axis=1, keepdims=True)
            scores[(orders > lowest + 1e-12 * np.abs(lowest)).reshape(-1)] = -np.inf
        return scores
