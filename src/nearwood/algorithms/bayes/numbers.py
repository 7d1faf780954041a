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
from nearwood.algorithms.bayes.shares import Table
from nearwood.algorithms.matrices import Dense
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError
from nearwood.runtime.buffers import aligned_zeros, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Memory,
    at,
    bits,
    first_lanes,
    fma,
    lane_min,
    load,
    maximum,
    minimum,
    pointer,
    prefetch,
    splat,
    store,
    store_first,
    where,
)
from nearwood.runtime.threads import run_in_blocks

_SMOOTHING_CAP = 0.01  # Of a column's own variance.
_LEAST_VARIANCE = 1e-30  # Of a column's own variance: keeps scores finite without smoothing.
# What a class keeps for each group of columns: five vectors, side by side.
_ORIGIN, _SUM, _SQUARES, _TOTAL, _ORIGIN_WEIGHT, _FIELDS = range(0, 6 * LANES, LANES)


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
        moments, pooled = (self.totals, self.means, self.variances), np.empty((width, 2))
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

    def measure_block(start: int, stop: int) -> Table | None:
        sums = aligned_zeros((n_classes, round_up(width, LANES) // LANES, _FIELDS), np.float64)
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
def _choose_origins(
    X: NDArray, y: NDArray, weights: NDArray, sums: NDArray, lightest: Memory, start: int, stop: int
) -> None:
    """Take each origin from the heaviest row that has the cell."""
    width, unsettled = X.shape[1], len(sums)
    for i in range(start, stop):
        c, weight = pointer(y)[i], pointer(weights)[i] if len(weights) else 1.0
        if weight > lightest[c]:
            least = splat(weight, LANES)
            for group in range(sums.shape[1]):
                own = at(sums, (c * sums.shape[1] + group) * _FIELDS)
                cells = load_cells(X, i * width + group * LANES, X.size)
                held = load(own, _ORIGIN_WEIGHT, LANES)
                is_heavier = (held < weight) & (cells == cells)
                held = where(is_heavier, weight, held)
                store(own, _ORIGIN, where(is_heavier, cells, load(own, _ORIGIN, LANES)))
                store(own, _ORIGIN_WEIGHT, held)
                least = where(
                    first_lanes(width - group * LANES, LANES), minimum(held, least), least
                )
            lightest[c] = lane_min(least)
            unsettled -= lightest[c] > 0
            if unsettled + len(weights) == 0:
                break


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
        width, n_groups, class_totals = X.shape[1], sums.shape[1], at(by_class, len(sums))
        _choose_origins(X, y, weights, sums, pointer(by_class), start, stop)
        for i in range(start, stop):
            c, weight = pointer(y)[i], pointer(weights)[i] if len(weights) else 1.0
            class_totals[c] += weight
            for group in range(n_groups):
                prefetch(X, i * width + group * LANES + AHEAD)
                own = at(sums, (c * n_groups + group) * _FIELDS)
                cells = load_cells(X, i * width + group * LANES, X.size)
                x = cells - load(own, _ORIGIN, LANES)
                if skip_missing:
                    present, total = cells == cells, load(own, _TOTAL, LANES)
                    store(own, _TOTAL, where(present, total + weight, total))
                    x = where(present, x, 0.0)
                weighted = x * weight
                store(own, _SUM, load(own, _SUM, LANES) + weighted)
                store(own, _SQUARES, fma(weighted, x, load(own, _SQUARES, LANES)))
        faults, size = 0, len(sums) * width
        for place in range(len(sums) * n_groups):
            own, c, j = at(sums, place * _FIELDS), place // n_groups, place % n_groups * LANES
            total = load(own, _TOTAL, LANES) if skip_missing else splat(class_totals[c], LANES)
            squares, divisor = load(own, _SQUARES, LANES), where(total > 0, total, 1.0)
            shift, out = load(own, _SUM, LANES) / divisor, at(moments, c * width + j)
            store_first(out, 0, width - j, total)
            store_first(out, size, width - j, load(own, _ORIGIN, LANES) + shift)
            store_first(out, 2 * size, width - j, maximum(squares / divisor - shift * shift, 0.0))
            faults |= bits(~(squares < np.inf) & first_lanes(width - j, LANES))
        return not faults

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
    (n_classes, width), largest = means.shape, 0.0
    weights, centres, spreads = pointer(totals), pointer(means), pointer(variances)
    for j in range(width):
        total = mean = spread = 0.0
        for c in range(n_classes):
            k = c * width + j
            total, mean, spread = _pool(total, mean, spread, weights[k], centres[k], spreads[k])
        column = at(pooled, 2 * j)
        column[0], column[1], largest = mean, spread, max(largest, spread)
    epsilon = var_smoothing * largest
    for j in range(width):
        mean, spread = pointer(pooled)[2 * j], pointer(pooled)[2 * j + 1]
        added = min(epsilon, cap * spread) if spread else epsilon
        for c in range(n_classes):
            k, bell = c * width + j, at(table, 3 * (j * n_classes + c))
            # A class that never had this cell borrows the curve of all classes together.
            bell[0], variance = (centres[k], spreads[k]) if weights[k] > 0 else (mean, spread)
            pointer(smoothed)[k] = variance = max(variance + added, _LEAST_VARIANCE * spread)
            bell[1] = math.sqrt(0.5) / math.sqrt(variance) if spread and variance else 0.0
            bell[2] = -0.5 * math.log(2 * math.pi * variance) if variance else 0.0
            pointer(heights)[c] += bell[2]
    return epsilon
