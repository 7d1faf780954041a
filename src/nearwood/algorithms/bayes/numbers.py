"""Columns of numbers: a bell curve for each class and column.

    log P(x | class) = -log(2 pi variance) / 2 - (x - mean)**2 / (2 variance)

Sums are taken about the class's heaviest row, so one pass is enough and a large mean cancels
nothing. Blocks merge by the formula of Chan, Golub and LeVeque.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import AHEAD, LANES, load_cells, summing_rows
from nearwood.algorithms.bayes.inputs import OVERFLOW
from nearwood.algorithms.bayes.settings import DEFAULT_VAR_SMOOTHING
from nearwood.algorithms.matrices import Dense
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import at, fma, load, pointer, prefetch, splat, store, where
from nearwood.runtime.threads import run_in_blocks

_SMOOTHING_CAP = 0.01  # Of a column's own variance.
_LEAST_VARIANCE = 1e-30  # Of a column's own variance: keeps scores finite without smoothing.
_ORIGIN, _SUM, _SQUARES, _TOTAL = range(4)


class Curves(NamedTuple):
    """Smoothed bell curves."""

    table: NDArray[np.float64]  #: (columns, classes, 3), as `Bells` takes it.
    heights: NDArray[np.float64]  #: The sum of each class's heights.
    variances: NDArray[np.float64]
    epsilon: float  #: The variance that is added, before any cap.


@dataclass(frozen=True, eq=False)
class Moments(Record):
    """For each class and column: the weight of the cells present, their mean and variance."""

    totals: NDArray[np.float64]
    means: NDArray[np.float64]
    variances: NDArray[np.float64]

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows."""
        both = self.totals.copy(), self.means.copy(), self.variances.copy()
        _absorb(*both, other.totals, other.means, other.variances)
        return Moments(*both)

    def curves(self, var_smoothing: float) -> Curves:
        """Widen each curve by a share of the largest column's variance.

        Up to the default share, a column gets at most 1% of its own variance, so that one in large
        units cannot drown the others. A column that never varied favours no class.
        """
        n_classes, width = self.means.shape
        table, variances = np.empty((width, n_classes, 3)), np.empty((n_classes, width))
        heights = np.zeros(n_classes)
        cap = _SMOOTHING_CAP if var_smoothing <= DEFAULT_VAR_SMOOTHING else math.inf
        moments, pooled = (self.totals, self.means, self.variances), np.zeros((3, width))
        epsilon = _smooth(*moments, float(var_smoothing), cap, pooled, table, heights, variances)
        if not epsilon < math.inf:
            raise InputError(OVERFLOW)
        return Curves(table, heights, variances, epsilon)

    def check(self) -> None:
        require_shape("the means", self.means, None, None)
        for array in (self.totals, self.means, self.variances):
            require_shape("a table of moments", array, *self.means.shape)
            require(array.size and np.isfinite(array).all(), "a moment is not finite")
        require(min(self.totals.min(), self.variances.min()) >= 0, "a moment is negative")


def measure(
    X: Dense,
    y: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_classes: int,
    skip_missing: bool,
    threads: int,
) -> Moments | None:
    """The moments of X, or None if one is not finite. Empty `weights` stand for ones."""
    n_rows, width = X.shape
    add_rows = _add_present_cells if skip_missing else _add_cells

    def measure_block(start: int, stop: int) -> NDArray[np.float64] | None:
        sums = aligned_zeros((n_classes, round_up(width, LANES) // LANES, 4, LANES), np.float64)
        moments = np.empty((3, n_classes, width))
        sound = add_rows(X, y, weights, sums, np.zeros((2, n_classes)), moments, start, stop)
        return moments if sound else None

    block_rows = summing_rows(n_rows, width, 4 * n_classes * width)
    first, *others = run_in_blocks(
        measure_block, n_rows=n_rows, block_rows=block_rows, threads=threads
    )
    if first is None:
        return None
    whole = first[0], first[1], first[2]
    for block in others:
        if block is None:
            return None
        _absorb(*whole, block[0], block[1], block[2])
    return Moments(*whole)


@inlined
def _place(j: int, field: int) -> int:
    """Where a class keeps one of column j's four numbers: side by side, a vector at a time."""
    return (j >> 3) * 4 * LANES + field * LANES + (j & 7)


@inlined
def _choose_origins(
    X: NDArray,
    y: NDArray,
    weights: NDArray,
    sums: NDArray,
    lightest: NDArray,
    start: int,
    stop: int,
) -> None:
    """Take each origin from the heaviest row that has the cell, whose weight _TOTAL holds."""
    unsettled = len(sums)
    for i in range(start, stop):
        c, weight = y[i], weights[i] if len(weights) else 1.0
        if weight > lightest[c]:
            own, least = at(sums, c * sums.shape[1] * 4 * LANES), weight
            for j in range(X.shape[1]):
                if weight > own[_place(j, _TOTAL)] and X[i, j] == X[i, j]:
                    own[_place(j, _ORIGIN)], own[_place(j, _TOTAL)] = X[i, j], weight
                least = min(least, own[_place(j, _TOTAL)])
            lightest[c] = least
            unsettled -= least > 0
            if unsettled == 0 and len(weights) == 0:
                break
    for c in range(len(sums)):
        for group in range(sums.shape[1]):
            store(sums, ((c * sums.shape[1] + group) * 4 + _TOTAL) * LANES, splat(0.0, LANES))


def _moments_kernel(skip_missing: bool) -> Compiled:
    @kernel
    def add_rows(
        X: NDArray,
        y: NDArray,
        weights: NDArray,
        sums: NDArray,
        by_class: NDArray,
        moments: NDArray,
        start: int,
        stop: int,
    ) -> bool:
        width, n_groups, stride = X.shape[1], sums.shape[1], sums.shape[1] * 4 * LANES
        class_totals, label = at(by_class, len(sums)), pointer(y)
        _choose_origins(X, y, weights, sums, pointer(by_class), start, stop)
        for i in range(start, stop):
            weight = pointer(weights)[i] if len(weights) else 1.0
            c = label[i]
            class_totals[c] += weight
            for group in range(n_groups):
                prefetch(X, i * width + group * LANES + AHEAD)
                own = at(sums, c * stride + group * 4 * LANES)
                cells = load_cells(X, i * width + group * LANES, X.size)
                x = cells - load(own, _ORIGIN * LANES, LANES)
                if skip_missing:
                    present, total = cells == cells, load(own, _TOTAL * LANES, LANES)
                    store(own, _TOTAL * LANES, where(present, total + weight, total))
                    x = where(present, x, 0.0)
                weighted = x * weight
                store(own, _SUM * LANES, load(own, _SUM * LANES, LANES) + weighted)
                store(own, _SQUARES * LANES, fma(weighted, x, load(own, _SQUARES * LANES, LANES)))
        sound = True
        for c in range(len(sums)):
            own = at(sums, c * stride)
            for j in range(width):
                total = own[_place(j, _TOTAL)] if skip_missing else class_totals[c]
                squares, divisor = own[_place(j, _SQUARES)], total if total else 1.0
                shift = own[_place(j, _SUM)] / divisor
                moments[0, c, j], moments[1, c, j] = total, own[_place(j, _ORIGIN)] + shift
                moments[2, c, j] = max(0.0, squares / divisor - shift * shift)
                sound &= squares < np.inf
        return sound

    return add_rows


_add_cells, _add_present_cells = _moments_kernel(False), _moments_kernel(True)


@inlined
def _pool(
    total: float, mean: float, variance: float, added: float, new_mean: float, new_variance: float
) -> tuple[float, float, float]:
    """The weight, mean and variance of two sets together. Equal means stay exactly equal."""
    if total == 0:
        return added, new_mean, new_variance
    old, new, gap = total / (total + added), added / (total + added), new_mean - mean
    pooled = old * variance + new * new_variance + (old * gap) * (new * gap)
    return total + added, mean + new * gap if new < old else new_mean - old * gap, pooled


@kernel
def _absorb(
    totals: NDArray,
    means: NDArray,
    variances: NDArray,
    added: NDArray,
    new_means: NDArray,
    new_variances: NDArray,
) -> None:
    total, mean, variance = pointer(totals), pointer(means), pointer(variances)
    for k in range(totals.size):
        new = pointer(added)[k], pointer(new_means)[k], pointer(new_variances)[k]
        total[k], mean[k], variance[k] = _pool(total[k], mean[k], variance[k], *new)


@kernel
def _smooth(
    totals: NDArray,
    means: NDArray,
    variances: NDArray,
    var_smoothing: float,
    cap: float,
    pooled: NDArray,
    table: NDArray,
    heights: NDArray,
    smoothed: NDArray,
) -> float:
    n_classes, width = means.shape
    largest = 0.0
    for j in range(width):
        for c in range(n_classes):
            pooled[0, j], pooled[1, j], pooled[2, j] = _pool(
                pooled[0, j], pooled[1, j], pooled[2, j], totals[c, j], means[c, j], variances[c, j]
            )
        largest = max(largest, pooled[2, j])
    epsilon = var_smoothing * largest
    for c in range(n_classes):
        for j in range(width):
            spread, seen = pooled[2, j], totals[c, j] > 0
            # A class that never had this cell borrows the curve of all classes together.
            variance = variances[c, j] if seen else spread
            variance += min(epsilon, cap * spread) if spread else epsilon
            smoothed[c, j] = variance = max(variance, _LEAST_VARIANCE * spread)
            table[j, c, 0] = means[c, j] if seen else pooled[1, j]
            table[j, c, 1] = math.sqrt(0.5) / math.sqrt(variance) if spread and variance else 0.0
            table[j, c, 2] = -0.5 * math.log(2 * math.pi * variance) if variance else 0.0
            heights[c] += table[j, c, 2]
    return epsilon
