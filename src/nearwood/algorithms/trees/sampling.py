"""Each tree's seed, and the bootstrap sample that follows from it.

A sample is kept as counts: a row drawn three times is one row of weight 3. Rows with weights are
drawn in proportion to them, in constant time, by Walker's alias method.
"""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.algorithms.trees.targets import safe_scale
from nearwood.errors import InputError
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.rng import random_below, random_share, step_twice, stream_seeds
from nearwood.runtime.simd import Memory, pointer

MAX_DRAWS = 2**31 - 1
NO_ALIASES = np.zeros(0), np.zeros((0, 2), np.int32)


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
        _count_draws(seed, self.n_draws, *self.aliases, out)
        return out

    @cached_property
    def aliases(self) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
        """Each cell's two rows, and the chance of the first. Rows of no weight have no cell."""
        if self.weights is None:
            return NO_ALIASES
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


class Sampler:
    """Gives each tree its rows' weights: as int32 if they are counts, else as float64."""

    def __init__(self, y: NDArray, weights: NDArray | None, bag: Bag | None, balance: bool) -> None:
        self._y, self.bag, self.balances = y, bag, balance and bag is not None
        self.scale = 1.0 if weights is None else safe_scale(float(weights.max()))
        self._weights = 1 if weights is None else weights / self.scale
        total = bag.n_draws if bag else len(y) if weights is None else np.sum(self._weights)
        counts = weights is None or np.array_equal(self._weights, np.floor(self._weights))
        counts = counts and total * y.shape[1] <= MAX_DRAWS and not self.balances
        self.weight_type = np.dtype(np.int32 if counts else np.float64)

    def fill(self, seed: int, out: NDArray[Any]) -> None:
        if self.bag is None:
            out[:] = self._weights
        elif out.dtype == np.int32:
            self.bag.count_draws(seed, out)
        else:
            counts = self.bag.count_draws(seed, np.empty(len(out), np.int32)).astype(np.float64)
            out[:] = counts
            for codes in self._y.T if self.balances else ():
                classes = np.arange(codes.max() + 1)
                out *= class_weights("balanced", classes, codes, counts)[codes]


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
    draw_sample(
        seed, n_draws, pointer(chances), pointer(pairs), len(chances), pointer(out), len(out)
    )


@inlined
def draw_sample(
    seed: int,
    n_draws: int,
    chances: Memory,
    pairs: Memory,
    n_cells: int,
    counts: Memory,
    n_rows: int,
) -> None:
    """Count each row's draws. With no cells, all rows are equally likely."""
    state = np.uint64(seed) ^ np.uint64(0x5DEECE66D)
    state = (state ^ state << np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15)
    for row in range(n_rows):
        counts[row] = 0
    for _ in range(n_draws if n_cells else 0):
        state, cell = random_below(state, n_cells)
        state, share = random_share(state)
        counts[pairs[2 * cell + (share >= chances[cell])]] += 1
    for draw in range(0, 0 if n_cells else n_draws, 2):  # In twos, or each would wait for the last.
        between, row = random_below(state, n_rows)
        counts[row] += 1
        counts[random_below(between, n_rows)[1]] += draw + 1 < n_draws
        state = step_twice(state)
