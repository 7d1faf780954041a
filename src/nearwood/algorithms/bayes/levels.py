"""Columns of categories: P(level | class) is the level's smoothed share of the class's cells.

A missing cell, or a level that the fit never met, favours no class.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.rows import AHEAD, LANES, load_cells, summing_rows
from nearwood.algorithms.bayes.shares import LogShares, Table, log_shares
from nearwood.algorithms.matrices import Dense
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError
from nearwood.runtime.buffers import round_up
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import at, load, maximum, pointer, prefetch, store
from nearwood.runtime.threads import run_in_blocks

MAX_COUNTS = 1 << 27


@dataclass(frozen=True, eq=False)
class LevelCounts(Record):
    """counts[c, borders[j] + code] is the weight of class c's rows with that code in column j."""

    counts: NDArray[np.float64]
    n_levels: NDArray[np.int64]

    @cached_property
    def borders(self) -> NDArray[np.int64]:
        return _borders(self.n_levels)

    def by_column(self, table: Table) -> list[Table]:
        """A table shaped like the counts, cut into one for each column."""
        return np.split(table, self.borders[1:-1], axis=1)

    def merged(self, other: "LevelCounts") -> "LevelCounts":
        """The counts of both sets of rows, with the levels of either."""
        n_levels = np.maximum(self.n_levels, other.n_levels)
        borders = _borders(n_levels)
        counts = np.zeros((len(self.counts), borders[-1]))
        for part in (self, other):
            shifts = np.repeat(borders[:-1] - part.borders[:-1], part.n_levels)
            counts[:, np.arange(len(shifts)) + shifts] += part.counts
        return LevelCounts(counts, n_levels)

    def log_shares(self, alpha: float) -> LogShares:
        """log P(level | class), shaped like the counts."""
        totals = np.add.reduceat(self.counts, self.borders[:-1], axis=1) + alpha * self.n_levels
        n_options = np.repeat(self.n_levels, self.n_levels)
        return log_shares(self.counts, alpha, np.repeat(totals, self.n_levels, axis=1), n_options)

    def check(self) -> None:
        n_levels = self.n_levels
        require_shape("the numbers of levels", n_levels, None)
        in_range = len(n_levels) and n_levels.min() > 0 and n_levels.max() <= MAX_COUNTS
        require(in_range, "a number of levels is out of range")
        require_shape("the counts of levels", self.counts, None, int(n_levels.sum()))
        require(np.all((self.counts >= 0) & (self.counts < np.inf)), "a count is out of range")


def levels_in(X: Dense, threads: int) -> NDArray[np.float64]:
    """One more than each column's highest code; NaN is passed over."""

    def search(start: int, stop: int) -> Table:
        highest = np.zeros(round_up(X.shape[1], LANES))
        _raise_to_highest(X, highest, start, stop)
        return highest[: X.shape[1]]

    block_rows = summing_rows(len(X), X.shape[1], X.shape[1])
    found = run_in_blocks(search, n_rows=len(X), block_rows=block_rows, threads=threads)
    return np.floor(reduce(np.maximum, found)) + 1


def count_levels(
    X: Dense,
    y: NDArray[np.int32],
    weights: NDArray[np.float64],
    n_classes: int,
    n_levels: NDArray[np.number],
    skip_missing: bool,
    threads: int,
) -> LevelCounts | None:
    """Count the codes below `n_levels`. None if one is negative or not finite."""
    if (size := n_classes * n_levels.sum(dtype=np.float64)) == np.inf:
        return None
    if size > MAX_COUNTS:
        raise InputError(
            f"A column of categories has codes up to {n_levels.max() - 1:,.0f}, and the limit for "
            f"all levels times classes is {MAX_COUNTS:,}. Number each column's categories from 0, "
            "and leave out columns of identifiers."
        )
    whole_levels = n_levels.astype(np.int64)
    borders = _borders(whole_levels)

    def count_block(start: int, stop: int) -> tuple[bool, Table]:
        counts = np.zeros((n_classes, borders[-1]))
        return _add_codes(X, y, weights, borders, skip_missing, counts, start, stop), counts

    block_rows = summing_rows(len(X), 4 * X.shape[1], int(size))
    found = run_in_blocks(count_block, n_rows=len(X), block_rows=block_rows, threads=threads)
    sound, tables = zip(*found, strict=True)
    return LevelCounts(reduce(np.add, tables), whole_levels) if all(sound) else None


def _borders(n_levels: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.concatenate([[0], np.cumsum(n_levels)])


@kernel
def _raise_to_highest(X: NDArray, highest: NDArray, start: int, stop: int) -> None:
    width = X.shape[1]
    for i in range(start, stop):
        for j in range(0, width, LANES):
            prefetch(X, i * width + j + AHEAD)
            store(
                highest, j, maximum(load_cells(X, i * width + j, X.size), load(highest, j, LANES))
            )


@kernel
def _add_codes(
    X: NDArray,
    y: NDArray,
    weights: NDArray,
    borders: NDArray,
    skip_missing: bool,
    counts: NDArray,
    start: int,
    stop: int,
) -> bool:
    border = pointer(borders)
    for i in range(start, stop):
        codes, own = at(X, i * X.shape[1]), at(counts, y[i] * counts.shape[1])
        weight = weights[i] if len(weights) else 1.0
        for j in range(X.shape[1]):
            code = codes[j]
            if 0 <= code < border[j + 1] - border[j]:
                own[border[j] + np.int64(code)] += weight
            elif not (0 <= code < np.inf or (skip_missing and code != code)):
                return False
    return True
