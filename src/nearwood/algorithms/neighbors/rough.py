"""The distance formulas on many rows at once, one row in each lane, as keys for a shortlist.

A *step* adds one column to a running key. It never falls as x moves away from q, so the point of
a box that is nearest to q has a key no larger than that of any row inside.
"""

import math
from functools import cache
from typing import Any

import numpy as np

from nearwood.algorithms.neighbors import distances
from nearwood.algorithms.neighbors.shortlist import TILE
from nearwood.runtime.cpu import HAS_AVX512
from nearwood.runtime.jit import Compiled, inlined
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    bits,
    convert,
    exp,
    fma,
    full_like,
    load,
    maximum,
    minimum,
    reinterpret,
    splat,
    where,
)

POWER_ERROR = 2e-6  # Of `power`, relative, for each unit of p.
_FRACTION_BITS, _BITS_OF_ONE = (1 << 52) - 1, 1023 << 52


def _adding(term: Compiled) -> Compiled:
    @inlined
    def step(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
        return key + term(x, q, full_like(x, weight))

    return step


weighted_squared = _adding(distances.weighted_squared)
unequal = _adding(distances.unequal)
share_of_range = _adding(distances.share_of_range)
_present = _adding(distances.present)


@inlined
def squared(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
    return fma(x - q, x - q, key)


@inlined
def absolute(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
    return fma(abs(x - q), weight, key)


@inlined
def largest(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
    return maximum(key, abs(x - q))


@inlined
def whole_power(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
    product = gap = abs(x - q)
    for _ in range(1, int(p)):
        product = product * gap
    return fma(product, weight, key)


@inlined
def power(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
    """For float64. With gap = m * 2**e and s = (m - 1) / (m + 1), log m = 2 (s + s**3/3 + ...)."""
    word = reinterpret(abs(x - q), np.int64)
    m = reinterpret(word & _FRACTION_BITS | _BITS_OF_ONE, np.float64)
    s = (m - 1) / (m + 1)
    square = s * s
    series = fma(fma(fma(fma(square, 2 / 9, 2 / 7), square, 2 / 5), square, 2 / 3), square, 2)
    logarithm = fma(convert((word >> 52) - 1023, np.float64), math.log(2), series * s)
    return where(word == 0, key, fma(exp(minimum(logarithm * p, 700)), weight, key))


def _skipping_missing(step: Compiled) -> Compiled:
    """A step that passes over a column if either side lacks it."""

    @inlined
    def step_or_skip(key: Lanes, x: Lanes, q: Lanes, weight: float, p: float) -> Lanes:
        return where((x == x) & (q == q), step(key, x, q, weight, p), key)

    return step_or_skip


def lanes_for(dtype: Any) -> int:
    """The most rows whose keys for four queries fit in the processor's registers."""
    return (256 if HAS_AVX512 else 64) // np.dtype(dtype).itemsize


@cache
def tile_scorer(
    step: Compiled, dtype: Any, unshared: float | None
) -> tuple[Compiled, Compiled, int]:
    """The `step`, `score` and `lanes` of a sweep. `unshared` is as in Space."""
    step = step if unshared is None else _skipping_missing(step)
    keys_of = _tile_keys(step, dtype) if unshared is None else _filled_keys(step, dtype, unshared)

    @inlined
    def score(tile: Memory, place: int, width: int, queries: Any, limits: Any, data: Any) -> Any:
        a, b, c, d = keys_of(tile, width, queries, data)
        is_near = (a <= limits[0]) | (b <= limits[1]) | (c <= limits[2]) | (d <= limits[3])
        return bits(is_near), (a, b, c, d)

    return step, score, lanes_for(dtype)


def _tile_keys(step: Compiled, dtype: Any) -> Compiled:
    """A function that gives the keys of some lanes of a tile, for each of four queries."""
    lanes = lanes_for(dtype)

    @inlined
    def keys_of(tile: Memory, width: int, queries: Any, data: Any) -> Any:
        first, second, third, fourth = queries
        points, weights, p = data.points, data.weights, data.p
        a = b = c = d = splat(dtype(0), lanes)
        for j in range(width):
            x = convert(load(tile, j * TILE, lanes), dtype)
            a = step(a, x, full_like(x, points[first * width + j]), weights[j], p)
            b = step(b, x, full_like(x, points[second * width + j]), weights[j], p)
            c = step(c, x, full_like(x, points[third * width + j]), weights[j], p)
            d = step(d, x, full_like(x, points[fourth * width + j]), weights[j], p)
        return a, b, c, d

    return keys_of


def _filled_keys(step: Compiled, dtype: Any, unshared: float) -> Compiled:
    """The same, with each skipped column counted as the mean of the others.

    That never lowers a key, so a box that skips columns still bounds its rows.
    """

    @inlined
    def fill(total: Lanes, shared: Lanes, width: int) -> Lanes:
        return where(shared > 0, total / shared, unshared) * width

    add_up, count = _tile_keys(step, dtype), _tile_keys(_present, dtype)

    @inlined
    def keys_of(tile: Memory, width: int, queries: Any, data: Any) -> Any:
        a, b, c, d = add_up(tile, width, queries, data)
        n = count(tile, width, queries, data)
        a, b = fill(a, n[0], width), fill(b, n[1], width)
        return a, b, fill(c, n[2], width), fill(d, n[3], width)

    return keys_of
