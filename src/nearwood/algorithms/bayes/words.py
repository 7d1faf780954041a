"""Columns of counts, such as the words of a text. With n the smoothed count of a word in a class:

- Multinomial: each use of a word adds log(n / all of the class's words).
- Complement (Rennie and others, 2003): each use subtracts the same for all the other classes.
- Bernoulli: a word adds log(n / the class's rows) if it is present, and the like if it is absent.
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import AHEAD, LANES, load_cells, summing_rows
from nearwood.algorithms.bayes.inputs import OVERFLOW
from nearwood.algorithms.bayes.settings import Settings
from nearwood.algorithms.bayes.shares import LogShares, Table, log_shares
from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.errors import InputError
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import (
    at,
    fma,
    lane_min,
    lane_sum,
    load,
    minimum,
    pointer,
    prefetch,
    splat,
    store,
    where,
)
from nearwood.runtime.threads import each, run_in_blocks

_ENTRIES_FOR_A_THREAD = 1 << 16


class WordWeights(NamedTuple):
    """What a word adds for each use and, in the Bernoulli model, if it is absent instead."""

    present: LogShares
    absent: LogShares | None = None


class WordSmoother:
    """Turns counts of (classes, words) into weights, for any run of words."""

    def __init__(self, counts: Table, class_totals: Table, settings: Settings) -> None:
        self.counts, self.settings = counts, settings
        self._class_totals = class_totals[:, None]
        alpha = settings.alpha
        if settings.kind != "bernoulli":
            sums = counts.sum(axis=1, keepdims=True)
            if not sums.sum() < math.inf:
                raise InputError(OVERFLOW)
            added = alpha.sum() if isinstance(alpha, np.ndarray) else alpha * counts.shape[1]
            self._totals = (sums.sum() - sums if settings.kind == "complement" else sums) + added
        self.is_scaled = settings.kind == "complement" and settings.norm

    def weigh(self, words: slice = slice(None)) -> WordWeights:
        """The weights of some words; of all at once, if they are `is_scaled`."""
        counts, alpha, kind = self.counts[:, words], self.settings.alpha, self.settings.kind
        alpha = alpha[words] if isinstance(alpha, np.ndarray) else alpha
        if kind == "bernoulli":
            totals, misses = self._class_totals + 2 * alpha, self._class_totals - counts
            misses[misses < 0] = 0  # Rounded weights, or values above 1 that were not reduced.
            return WordWeights(*(log_shares(part, alpha, totals, 2) for part in (counts, misses)))
        if kind != "complement":
            return WordWeights(log_shares(counts, alpha, self._totals, self.counts.shape[1]))
        others = counts.sum(axis=0) - counts
        logs, orders = log_shares(others, alpha, self._totals, self.counts.shape[1])
        if not self.is_scaled:
            return WordWeights(LogShares(-logs, None if orders is None else -orders))
        if orders is not None:  # Beside an infinite weight, the finite ones are scaled to nothing.
            logs = np.where(orders.any(axis=1, keepdims=True), orders, logs)
        sums = logs.sum(axis=1, keepdims=True)
        return WordWeights(LogShares(logs / np.where(sums, sums, 1), None))


def count_words(
    X: Matrix,
    y: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_classes: int,
    threshold: float | None,
    threads: int,
) -> Table | None:
    """The sum of each class's rows, or None if a cell is not finite or a count is negative.

    With a `threshold`, a cell counts as 1 above it and as 0 otherwise.
    """
    (n_rows, width), cut = X.shape, math.nan if threshold is None else threshold
    if isinstance(X, SparseRows):
        # A table for each block would be far larger than the block, so threads share out classes.
        counts = np.zeros((n_classes, width))
        n_teams = min(threads, n_classes, 1 + len(X.values) // _ENTRIES_FOR_A_THREAD)
        teams = np.arange(n_classes) % n_teams
        rows = X.values, X.columns, X.starts, y, weights, cut
        sound = each(
            lambda team: _add_sparse(*rows, teams == team, counts), range(n_teams), threads
        )
        return counts if all(sound) else None

    def count_block(start: int, stop: int) -> tuple[bool, Table]:
        counts = aligned_zeros((n_classes, round_up(width, LANES)), np.float64)
        return _add_dense(X, y, weights, cut, counts, start, stop), counts[:, :width]

    block_rows = summing_rows(n_rows, width, n_classes * width)
    found = run_in_blocks(count_block, n_rows=n_rows, block_rows=block_rows, threads=threads)
    verdicts, tables = zip(*found, strict=True)
    return np.ascontiguousarray(reduce(np.add, tables)) if all(verdicts) else None


@kernel
def _add_dense(
    X: NDArray, y: NDArray, weights: NDArray, cut: float, counts: NDArray, start: int, stop: int
) -> bool:
    width, zero = X.shape[1], splat(0.0, LANES)
    lowest = spoilt = zero
    for i in range(start, stop):
        own = at(counts, pointer(y)[i] * counts.shape[1])
        weight = pointer(weights)[i] if len(weights) else 1.0
        for j in range(0, width, LANES):
            prefetch(X, i * width + j + AHEAD)
            x = load_cells(X, i * width + j, X.size)
            spoilt += x - x
            if cut == cut:
                x = where(x > cut, 1.0, zero)
            lowest = minimum(x, lowest)
            store(own, j, fma(x, weight, load(own, j, LANES)))
    return lane_min(lowest) + lane_sum(spoilt) == 0


@kernel
def _add_sparse(
    values: NDArray,
    columns: NDArray,
    starts: NDArray,
    y: NDArray,
    weights: NDArray,
    cut: float,
    wanted: NDArray,
    counts: NDArray,
) -> bool:
    value_at, column_at, sound = pointer(values), pointer(columns), True
    for i in range(len(y)):
        if wanted[y[i]]:
            own, weight = at(counts, y[i] * counts.shape[1]), weights[i] if len(weights) else 1.0
            for entry in range(starts[i], starts[i + 1]):
                x = value_at[entry]
                sound &= x - x == 0
                if cut == cut:
                    x = np.float64(x > cut)
                sound &= x >= 0
                own[column_at[entry]] += weight * x
    return sound
