"""Each tree's seed, and the bootstrap sample that follows from it.

A sample is kept as counts: a row drawn three times is one row of weight 3. Rows with weights are
drawn in proportion to them, in constant time, by Walker's alias method.
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError
from nearwood.runtime.jit import kernel
from nearwood.runtime.rng import random_below, random_share, stream_seeds
from nearwood.runtime.simd import pointer

MAX_DRAWS = 2**31 - 1


def tree_seeds(seed: int, numbers: range) -> NDArray[np.int64]:
    """The seeds of some trees. Tree 0 has `seed` itself, so any tree can be grown again alone."""
    if numbers.stop == 1:
        return np.full(len(numbers), seed, np.int64)
    seeds = (stream_seeds(seed, numbers.stop) >> np.uint64(33)).astype(np.int64)
    seeds[0] = seed
    return seeds[numbers.start :: numbers.step]


@dataclass(frozen=True, eq=False)
class Bag(Record):
    """What the trees draw from: `n_draws` times out of `n_rows`, by `weights` if there are any."""

    n_rows: int
    n_draws: int
    weights: NDArray[np.float64] | None

    def count_draws(self, seed: int, out: NDArray[np.int32]) -> NDArray[np.int32]:
        """Fill `out` with how often the tree of this seed drew each row."""
        require_shape("the counts", out, self.n_rows)
        _count_draws(seed, self.n_draws, *self._aliases, out)
        return out

    @cached_property
    def _aliases(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Each cell's two rows, and the chance of the first. Rows of no weight have no cell."""
        if self.weights is None:
            return np.zeros(0), np.zeros((0, 2), np.int32)
        rows = np.flatnonzero(self.weights).astype(np.int32)
        chances = self.weights[rows] / self.weights.max()
        chances *= len(rows) / chances.sum()
        pairs = np.column_stack([rows, rows])
        _fill_cells(chances, pairs, np.flatnonzero(chances < 1), np.flatnonzero(chances >= 1))
        return chances, pairs

    def check(self) -> None:
        require(0 < self.n_rows <= MAX_DRAWS and 0 < self.n_draws <= MAX_DRAWS, "a bag is empty")
        if self.weights is not None:
            require_shape("a bag", self.weights, self.n_rows)
            sound = self.weights.min() >= 0 and 0 < self.weights.max() < np.inf
            require(sound, "a bag has a weight out of range")


def make_bag(n_rows: int, max_samples: float | None, weights: NDArray[np.float64] | None) -> Bag:
    """A whole `max_samples` is a number of draws; a float is a share of the total weight."""
    n_draws = n_rows if max_samples is None else max_samples
    if not isinstance(n_draws, Integral):
        n_draws = max(1, n_draws * (n_rows if weights is None else weights.sum()))
    if n_draws > MAX_DRAWS:
        raise InputError(
            f"max_samples={max_samples} asks for {n_draws:.3g} draws, and the limit is "
            f"{MAX_DRAWS:,}. Give a smaller one."
        )
    even = weights is None or weights.min() == weights.max()
    return Bag(n_rows, int(n_draws), None if even else np.array(weights))


@kernel
def _fill_cells(chances: NDArray, pairs: NDArray, light: NDArray, heavy: NDArray) -> None:
    """Top up each light cell from a heavy one, which may itself become light."""
    donor = 0
    for cell in light:
        while donor < len(heavy):
            giver = heavy[donor]
            pairs[cell, 1] = pairs[giver, 0]
            chances[giver] -= 1 - chances[cell]
            if chances[giver] >= 1:
                break
            cell, donor = giver, donor + 1


@kernel
def _count_draws(seed: int, n_draws: int, chances: NDArray, pairs: NDArray, out: NDArray) -> None:
    counts, rows, state = pointer(out), pointer(pairs), np.uint64(seed) ^ np.uint64(0x5DEECE66D)
    state = (state ^ state << np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    for row in range(len(out)):
        counts[row] = 0
    for _ in range(n_draws):
        if len(chances):
            state, cell = random_below(state, len(chances))
            state, share = random_share(state)
            row = rows[2 * cell + (share >= pointer(chances)[cell])]
        else:
            state, row = random_below(state, len(out))
        counts[row] += 1
