"""The float64 formulas that define each distance.

A *measure* takes (X, row, Q, query, weights, p) and returns the distance from Q[query] to X[row].
Sums over columns are added in the order that NumPy uses for a row of up to 128 numbers: eight
running sums, joined in pairs, and then the columns left over. That order is the same on every
processor, so rounding settles a near tie the same way everywhere.
"""

import math
from typing import Any

import numpy as np

from nearwood.runtime.jit import Compiled, inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    convert,
    first_lanes,
    full_like,
    get_lane,
    lane_max,
    lane_sum,
    load,
    load_first,
    maximum,
    splat,
    where,
)

LANES = 8


@inlined
def squared(x: Lanes, q: Any, weight: Any) -> Lanes:
    return (x - q) * (x - q)


@inlined
def weighted_squared(x: Lanes, q: Any, weight: Any) -> Lanes:
    return (x - q) * (x - q) * weight


@inlined
def absolute(x: Lanes, q: Any, weight: Any) -> Lanes:
    return abs(x - q)


@inlined
def weighted_absolute(x: Lanes, q: Any, weight: Any) -> Lanes:
    return abs(x - q) * weight


@inlined
def unequal(x: Lanes, q: Any, weight: Any) -> Lanes:
    return where(x == q, 0, full_like(x, 1))


@inlined
def share_of_range(x: Lanes, q: Any, weight: Lanes) -> Lanes:
    """Gower's term. The weight is 1 / range, or 0 for a column that can only match or differ."""
    gap = abs(x - q)
    return where((weight == 0) & (gap > 0), 1, gap * weight)


@inlined
def _product(x: Lanes, q: Any, weight: Any) -> Lanes:
    return x * q


@inlined
def present(x: Lanes, q: Any, weight: Any) -> Lanes:
    return where((x == x) & (q == q), full_like(x, 1), 0)


def _skipping_missing(term: Compiled) -> Compiled:
    @inlined
    def term_or_zero(x: Lanes, q: Any, weight: Any) -> Lanes:
        return where((x == x) & (q == q), term(x, q, weight), 0)

    return term_or_zero


@inlined
def _in_pairs(sums: Lanes) -> float:
    low = (get_lane(sums, 0) + get_lane(sums, 1)) + (get_lane(sums, 2) + get_lane(sums, 3))
    high = (get_lane(sums, 4) + get_lane(sums, 5)) + (get_lane(sums, 6) + get_lane(sums, 7))
    return low + high


def _sum_of(term: Compiled) -> Compiled:
    @inlined
    def total(X: Memory, row: int, Q: Memory, query: int, weights: Memory) -> float:
        width = X.shape[1]
        x, q, whole = at(X, row * width), at(Q, query * width), width - width % LANES
        sums = splat(0.0, LANES)
        for j in range(0, whole, LANES):
            xs, qs = convert(load(x, j, LANES), np.float64), convert(load(q, j, LANES), np.float64)
            sums += term(xs, qs, load(weights, j, LANES))
        result = _in_pairs(sums)
        for j in range(whole, width):
            one, other = splat(np.float64(x[j]), 1), splat(np.float64(q[j]), 1)
            result += get_lane(term(one, other, load(weights, j, 1)), 0)
        return result

    return total


def _summed(term: Compiled, finish: Compiled) -> Compiled:
    """The measure finish(the sum of a term over the columns, the number of columns)."""
    total = _sum_of(term)

    @inlined
    def measure(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
        return finish(total(X, row, Q, query, weights), X.shape[1], X.shape[1])

    return measure


def _summed_where_present(term: Compiled, finish: Compiled, unshared: float) -> Compiled:
    """The same over the columns that both rows have; `unshared` if there are none."""
    total, count = _sum_of(_skipping_missing(term)), _sum_of(present)

    @inlined
    def measure(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
        shared = count(X, row, Q, query, weights)
        if not shared:
            return unshared
        return finish(total(X, row, Q, query, weights), shared, X.shape[1])

    return measure


@inlined
def _whole(total: float, shared: float, width: int) -> float:
    return total


@inlined
def _root(total: float, shared: float, width: int) -> float:
    """A missing column counts as the mean of the others."""
    return math.sqrt(total if shared == width else total * width / shared)


@inlined
def _mean(total: float, shared: float, width: int) -> float:
    return total / shared


euclidean = _summed(squared, _root)
euclidean_with_gaps = _summed_where_present(squared, _root, math.inf)
weighted_euclidean = _summed(weighted_squared, _root)
squared_euclidean = _summed(squared, _whole)
manhattan = _summed(absolute, _whole)
weighted_manhattan = _summed(weighted_absolute, _whole)
hamming = _summed(unequal, _mean)
gower = _summed(share_of_range, _mean)
gower_with_gaps = _summed_where_present(share_of_range, _mean, 1.0)
_dot = _sum_of(_product)


@inlined
def _cells(X: Memory, row: int, j: int) -> Lanes:
    """Those of a row from column j on, with zeros past its end."""
    return convert(load_first(X, row * X.shape[1] + j, X.shape[1] - j, LANES), np.float64)


@inlined
def chebyshev(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """The largest difference in any column."""
    largest = splat(0.0, LANES)
    for j in range(0, X.shape[1], LANES):
        largest = maximum(largest, abs(_cells(X, row, j) - _cells(Q, query, j)))
    return lane_max(largest)


@inlined
def canberra(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """The sum of |x - q| / (|x| + |q|)."""
    sums = splat(0.0, LANES)
    for j in range(0, X.shape[1], LANES):
        x, q = _cells(X, row, j), _cells(Q, query, j)
        sums += where(x == q, 0, abs(x - q) / (abs(x) + abs(q)))
    return lane_sum(sums)


@inlined
def bray_curtis(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """The sum of |x - q| over the sum of |x + q|."""
    gaps = sizes = splat(0.0, LANES)
    for j in range(0, X.shape[1], LANES):
        x, q = _cells(X, row, j), _cells(Q, query, j)
        gaps, sizes = gaps + abs(x - q), sizes + abs(x + q)
    return lane_sum(gaps) / lane_sum(sizes)


@inlined
def minkowski(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """(sum of weight * |difference| ** p) ** (1 / p)."""
    total = 0.0
    for j in range(X.shape[1]):
        total += weights[j] * abs(np.float64(X[row, j]) - Q[query, j]) ** p
    return total ** (1 / p)


@inlined
def cosine_from(dot: float, square: float, other_square: float) -> float:
    """1 - cosine, from a dot product and two squared lengths. A row of zeros is at 1 from all."""
    both = square * other_square  # One root, so that a row is at exactly 0 from itself.
    lengths = math.sqrt(both)
    if not 1e-300 < both < 1e300:
        lengths = square if square == other_square else math.sqrt(square) * math.sqrt(other_square)
    return min(max(1 - dot / lengths, 0.0), 2.0) if 0 < lengths < math.inf else 1.0


@inlined
def cosine(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """1 - the cosine of the angle between the rows."""
    square, other_square = _dot(X, row, X, row, weights), _dot(Q, query, Q, query, weights)
    return cosine_from(_dot(X, row, Q, query, weights), square, other_square)


@inlined
def _offsets(row: Memory, j: int, width: int, mean: float) -> Lanes:
    """From the row's first value and then from `mean`, so that a constant row is exactly 0."""
    x = convert(load_first(row, j, width - j, LANES), np.float64)
    return where(first_lanes(width - j, LANES), x - np.float64(row[0]) - mean, 0)


@inlined
def correlation(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """1 - the cosine of the angle between the rows, each less its own mean."""
    width = X.shape[1]
    x, q = at(X, row * width), at(Q, query * width)
    x_sums = q_sums = dots = squares = other_squares = splat(0.0, LANES)
    for j in range(0, width, LANES):
        x_sums, q_sums = x_sums + _offsets(x, j, width, 0.0), q_sums + _offsets(q, j, width, 0.0)
    x_mean, q_mean = _in_pairs(x_sums) / width, _in_pairs(q_sums) / width
    for j in range(0, width, LANES):
        xs, qs = _offsets(x, j, width, x_mean), _offsets(q, j, width, q_mean)
        dots, squares, other_squares = dots + xs * qs, squares + xs * xs, other_squares + qs * qs
    return cosine_from(_in_pairs(dots), _in_pairs(squares), _in_pairs(other_squares))


@inlined
def haversine(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """The angle between two points of a sphere, given as latitude and longitude in radians."""
    latitude, other = np.float64(X[row, 0]), np.float64(Q[query, 0])
    north = math.sin((latitude - other) / 2)
    east = math.sin((np.float64(X[row, 1]) - Q[query, 1]) / 2)
    half_chord_squared = north * north + math.cos(latitude) * math.cos(other) * east * east
    return 2 * math.asin(math.sqrt(min(max(half_chord_squared, 0.0), 1.0)))


@inlined
def mahalanobis(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
    """sqrt(d' W d) for the difference d; `weights` holds the matrix W, row after row."""
    width, total = X.shape[1], 0.0
    for i in range(width):
        sums = splat(0.0, LANES)
        for j in range(0, width, LANES):
            gaps = _cells(X, row, j) - _cells(Q, query, j)
            sums += gaps * load_first(weights, i * width + j, width - j, LANES)
        total += lane_sum(sums) * (np.float64(X[row, i]) - Q[query, i])
    return math.sqrt(max(total, 0.0))
