"""From terms to answers: the scores themselves, the best class, or probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive.kernels import TILE_ROWS, WORKSPACE
from nearwood.algorithms.additive.terms import Table, Term
from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.errors import InputError
from nearwood.runtime.buffers import aligned_empty, round_up
from nearwood.runtime.jit import Compiled, inlined, kernel
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    exp,
    first_lanes,
    load,
    splat,
    store,
    store_first,
    where,
)
from nearwood.runtime.threads import run_in_blocks

_BLOCK_TERMS = 1 << 22  # Enough work to pay for waking a thread.
_BLOCK_SCORES = 1 << 15  # Few enough to stay in the second-level cache.


class UnscorableError(InputError):
    """Some row has no finite score. The model looks for a bad cell before it lets this through."""


class Scorer:
    """bias + the sum of some terms. Its methods take one matrix of rows for each term."""

    def __init__(self, terms: Sequence[Term], bias: Table) -> None:
        self.terms, self.bias = terms, bias

    def best(self, inputs: Sequence[Matrix], threads: int) -> NDArray[np.int64]:
        """The class with the highest score in each row; the first, in a tie."""
        return self._run(_write_best, np.empty(len(inputs[0]), np.int64), inputs, threads)

    def sides(self, inputs: Sequence[Matrix], threads: int) -> NDArray[np.int64]:
        """1 where a row's only score is positive, else 0."""
        return self._run(_write_sides, np.empty(len(inputs[0]), np.int64), inputs, threads)

    def scores(self, inputs: Sequence[Matrix], threads: int) -> Table:
        """The scores, as (rows, classes)."""
        return self._run(_write_scores, np.empty((len(inputs[0]), len(self.bias))), inputs, threads)

    def shares(self, inputs: Sequence[Matrix], threads: int) -> Table:
        """e**score, scaled so that each row adds up to 1."""
        return self._run(_write_shares, np.empty((len(inputs[0]), len(self.bias))), inputs, threads)

    def add_terms(self, inputs: Sequence[Matrix], start: int, stop: int) -> Table:
        """The sum of the terms for rows [start, stop), flat, as [tile, class, row in tile]."""
        size = round_up(stop - start, TILE_ROWS) * len(self.bias)
        room = aligned_empty(WORKSPACE + size, np.float64)
        scores, fresh = room[WORKSPACE:], True
        scores[size - TILE_ROWS * len(self.bias) :] = 0  # The lanes after the last row.
        for term, X in zip(self.terms, inputs, strict=True):
            term.add(X, room, fresh, start, stop)
            fresh = False
        return scores

    def _run(
        self, write: Compiled, out: NDArray[Any], inputs: Sequence[Matrix], threads: int
    ) -> NDArray[Any]:
        def answer(start: int, stop: int) -> bool:
            return write(self.add_terms(inputs, start, stop), self.bias, out, start, stop)

        n_rows, n_classes, work = len(out), len(self.bias), 1
        for X in inputs:  # An entry of a sparse row costs about as much as 8 dense cells.
            work += 8 * len(X.values) if isinstance(X, SparseRows) else X.size
        rows = min(_BLOCK_TERMS * n_rows // (work * (n_classes + 4)), _BLOCK_SCORES // n_classes)
        # Blocks come in pairs, lest one thread of two wait for the other's odd one.
        n_blocks = 2 * round(n_rows / (2 * rows + 2)) or 1
        block_rows = round_up(n_rows // n_blocks + 1, TILE_ROWS)
        if not all(run_in_blocks(answer, n_rows=n_rows, block_rows=block_rows, threads=threads)):
            raise UnscorableError(
                "X holds values so large that their scores overflow. Check the columns' units."
            )
        return out


@inlined
def _add_bias(tile: Memory, bias: NDArray, n_rows: int) -> tuple[Lanes, Lanes, bool]:
    """Complete a tile's scores. Returns the highest, its class, and whether the rows are sound."""
    highest, best = splat(-np.inf, TILE_ROWS), splat(0, TILE_ROWS)
    spoilt = highest > 0.0
    for c in range(len(bias)):
        score = load(tile, c * TILE_ROWS, TILE_ROWS) + bias[c]
        store(tile, c * TILE_ROWS, score)
        higher = score > highest
        highest, best = where(higher, score, highest), where(higher, c, best)
        spoilt |= score != score
    spoilt |= abs(highest) == np.inf
    return highest, best, not bits(spoilt & first_lanes(n_rows, TILE_ROWS))


@inlined
def _write_tile(tile: Memory, out: NDArray, first_row: int, n_rows: int) -> None:
    n_classes = out.shape[1]
    target = at(out, first_row * n_classes)
    for c in range(n_classes):
        for i in range(n_rows):
            target[i * n_classes + c] = tile[c * TILE_ROWS + i]


@kernel
def _write_best(scores: NDArray, bias: NDArray, out: NDArray, start: int, stop: int) -> bool:
    for row in range(start, stop, TILE_ROWS):
        _, best, sound = _add_bias(at(scores, (row - start) * len(bias)), bias, stop - row)
        if not sound:
            return False
        store_first(out, row, stop - row, best)
    return True


@kernel
def _write_sides(scores: NDArray, bias: NDArray, out: NDArray, start: int, stop: int) -> bool:
    for row in range(start, stop, TILE_ROWS):
        score, zero, sound = _add_bias(at(scores, row - start), bias, stop - row)
        if not sound:
            return False
        store_first(out, row, stop - row, where(score > 0.0, 1, zero))
    return True


@kernel
def _write_scores(scores: NDArray, bias: NDArray, out: NDArray, start: int, stop: int) -> bool:
    for row in range(start, stop, TILE_ROWS):
        tile = at(scores, (row - start) * len(bias))
        if not _add_bias(tile, bias, stop - row)[2]:
            return False
        _write_tile(tile, out, row, min(TILE_ROWS, stop - row))
    return True


@kernel
def _write_shares(scores: NDArray, bias: NDArray, out: NDArray, start: int, stop: int) -> bool:
    for row in range(start, stop, TILE_ROWS):
        tile = at(scores, (row - start) * len(bias))
        highest, _, sound = _add_bias(tile, bias, stop - row)
        if not sound:
            return False
        total = splat(0.0, TILE_ROWS)
        for place in range(0, len(bias) * TILE_ROWS, TILE_ROWS):
            odds = exp(load(tile, place, TILE_ROWS) - highest)
            store(tile, place, odds)
            total += odds
        scale = 1.0 / total
        for place in range(0, len(bias) * TILE_ROWS, TILE_ROWS):
            store(tile, place, load(tile, place, TILE_ROWS) * scale)
        _write_tile(tile, out, row, min(TILE_ROWS, stop - row))
    return True
