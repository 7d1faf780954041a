"""Rows as 16-bit integers, two to a 32-bit word, whose dot products are exact and quick."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.leaves import as_tiles
from nearwood.algorithms.neighbors.rough import lanes_for
from nearwood.algorithms.neighbors.shortlist import TILE
from nearwood.runtime.buffers import aligned_empty, aligned_zeros
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    convert,
    dot_pairs,
    fma,
    full_like,
    lane_sum,
    load,
    load_first,
    pointer,
    prefetch,
    recast,
    splat,
    store_first,
)
from nearwood.runtime.threads import run_in_blocks, single_threaded_blas

RADIUS = 30000.0  # No row is longer, so half of any squared distance fits in 31 bits.
TILE_LANES = lanes_for(np.int32)
LANES = 16
_AHEAD = 1024  # Values.


class Codes(NamedTuple):
    words: Memory
    halves: NDArray[np.int32]  # Half of each row's squared length, rounded down.


class Frame(NamedTuple):
    """A row's code is (row - centre) * scales, pulled into the ball of RADIUS and rounded."""

    centre: NDArray[np.float64]
    scales: NDArray[np.float64]
    on_sphere: bool  # Whether the row is first scaled to length 1.


class Axes(NamedTuple):
    """Directions to project codes on. Times `shrink`, they stretch no distance."""

    tiles: NDArray[np.int32]
    shrink: float
    n_axes: int

    @classmethod
    def of(cls, directions: NDArray[Any], n_words: int) -> "Axes":
        """From columns of length 1 at most."""
        width, count = directions.shape
        whole = np.zeros((count, 2 * n_words), np.int16)
        whole[:, :width] = np.rint(directions.T * RADIUS)
        exact = whole.astype(np.float64)
        with single_threaded_blas():
            stretch = math.sqrt(np.abs(exact @ exact.T).sum(axis=0).max() + 1)
        return cls(as_tiles(whole.view(np.int32)), 1 / stretch, count)


def encode(
    X: NDArray[Any], frame: Frame, n_words: int, axes: Axes | None, threads: int
) -> tuple[Codes, Codes, NDArray[np.bool_]]:
    """The rows' codes, their projections (or the codes again), and which were inside the ball."""
    codes = sketch = Codes(aligned_empty((len(X), n_words), np.int32), np.empty(len(X), np.int32))
    is_inside = np.empty(len(X), bool)
    if axes:
        sketch = Codes(aligned_zeros((len(X), -(-axes.n_axes // 2)), np.int32), codes.halves.copy())

    def work(start: int, stop: int) -> None:
        _encode(X, *frame, *codes, is_inside, start, stop)
        if axes:
            _project(codes.words, *axes, *sketch, start, stop)

    step = max(16, (1 << 18) // (X.shape[1] + 32))
    run_in_blocks(work, n_rows=len(X), block_rows=step, threads=threads)
    return codes, sketch, is_inside


@inlined
def dot(one: Memory, other: Memory, n_words: int) -> int:
    """The dot product of two rows whose words are a multiple of LANES."""
    even = odd = splat(np.int32(0), LANES)
    for j in range(0, n_words - LANES, 2 * LANES):
        even = dot_pairs(load(one, j, LANES), load(other, j, LANES), even)
        odd = dot_pairs(load(one, j + LANES, LANES), load(other, j + LANES, LANES), odd)
    if n_words & LANES:
        last = n_words - LANES
        even = dot_pairs(load(one, last, LANES), load(other, last, LANES), even)
    return lane_sum(even + odd)


@inlined
def add_dots(tile: Memory, n_words: int, words: Memory, rows: Any, totals: Any) -> Any:
    """Add to four totals the dot products of four rows with TILE_LANES lanes of a tile."""
    first, second = at(words, rows[0] * n_words), at(words, rows[1] * n_words)
    third, fourth = at(words, rows[2] * n_words), at(words, rows[3] * n_words)
    a, b, c, d = totals
    for j in range(n_words):
        x = load(tile, j * TILE, TILE_LANES)
        a, b = dot_pairs(x, first[j], a), dot_pairs(x, second[j], b)
        c, d = dot_pairs(x, third[j], c), dot_pairs(x, fourth[j], d)
    return a, b, c, d


@inlined
def _values(row: Memory, j: int, width: int) -> Lanes:
    if j + LANES <= width:
        return convert(load(row, j, LANES), np.float64)
    return convert(load_first(row, j, width - j, LANES), np.float64)


@kernel
def _encode(
    X: Memory,
    centre: Memory,
    scales: Memory,
    on_sphere: bool,
    words: Memory,
    halves: Memory,
    is_inside: Memory,
    start: int,
    stop: int,
) -> None:
    """`centre` and `scales` are padded with zeros, past the end of the words."""
    width, n_codes = X.shape[1], 2 * words.shape[1]
    for i in range(start, stop):
        row, codes = at(X, i * width), at(recast(words, np.int16), i * n_codes)
        unit, squares = 1.0, splat(0.0, LANES)
        if on_sphere:
            for j in range(0, width, LANES):
                squares = fma(_values(row, j, width), _values(row, j, width), squares)
            unit = 1 / math.sqrt(lane_sum(squares))
            unit = unit if unit < np.inf else 0.0
        pull = 1.0
        for _ in range(2):  # Once more if the row proves to be outside the ball.
            squares, rounded = splat(0.0, LANES), splat(np.int32(0), LANES)
            for j in range(0, n_codes, LANES):
                prefetch(row, j + _AHEAD)
                offset = _values(row, j, width) * unit - load(centre, j, LANES)
                scaled = offset * load(scales, j, LANES)
                squares = fma(scaled, scaled, squares)
                whole = convert(scaled * pull if pull else full_like(scaled, 0), np.int32)
                rounded += whole * whole
                store_first(codes, j, n_codes - j, convert(whole, np.int16))
            square = lane_sum(squares)
            if square <= RADIUS**2 or pull != 1:
                break
            pull = 0.999999 * RADIUS / math.sqrt(square) if square < np.inf else 0.0
        halves[i], is_inside[i] = lane_sum(rounded) >> 1, pull == 1 and unit > 0


@kernel
def _project(
    words: Memory,
    tiles: Memory,
    shrink: float,
    count: int,
    sketch: Memory,
    halves: Memory,
    start: int,
    stop: int,
) -> None:
    n_words, zero = words.shape[1], splat(np.int32(0), TILE_LANES)
    for i in range(start, stop):
        halves[i] = 0
    for first in range(start, stop, 4):
        rows = first, min(first + 1, stop - 1), min(first + 2, stop - 1), min(first + 3, stop - 1)
        for axis in range(0, count, TILE_LANES):
            tile = at(tiles, axis // TILE * n_words * TILE + axis % TILE)
            dots = add_dots(tile, n_words, pointer(words), rows, (zero, zero, zero, zero))
            for i in range(first, min(first + 4, stop)):
                whole = convert(convert(dots[i - first], np.float32) * shrink, np.int32)
                target = at(recast(sketch, np.int16), 2 * i * sketch.shape[1])
                store_first(target, axis, count - axis, convert(whole, np.int16))
                halves[i] += lane_sum(whole * whole)
    for i in range(start, stop):
        halves[i] >>= 1
