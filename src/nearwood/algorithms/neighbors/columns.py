"""Indexes on the columns themselves, for any metric that is built up column by column."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import rough
from nearwood.algorithms.neighbors.indexed import Batch
from nearwood.algorithms.neighbors.leaves import GUIDE, all_rows, as_tiles
from nearwood.algorithms.neighbors.shortlist import TILE
from nearwood.algorithms.neighbors.skim import Sheet, skimming
from nearwood.algorithms.neighbors.space import Space
from nearwood.algorithms.neighbors.sweep import (
    Table,
    cut_and_lay_out,
    group_queries,
    keep_keys,
    proposer,
    sweeper,
)
from nearwood.runtime.jit import Compiled
from nearwood.runtime.simd import Memory


class _Queries(NamedTuple):
    points: Memory
    weights: Memory
    p: float


def _scorer(space: Space, points: Any) -> tuple[Compiled, Compiled, int]:
    return rough.tile_scorer(space.step, points.dtype.type, space.unshared)


class ColumnSkim:
    """It takes microseconds to build, and one small kernel to search."""

    def __init__(self, space: Space, points: NDArray[Any], rows: Any, threads: int) -> None:
        kept = points if rows is None else points[rows]
        tiles = as_tiles(kept)
        numbers = np.arange(len(tiles) * TILE, dtype=np.int32)
        numbers = numbers if rows is None else rows.take(numbers, mode="clip")
        self._space, self._sheet = space, Sheet.of(tiles, numbers, len(kept))

    def prepare(self, Q: NDArray[Any], threads: int) -> Batch:
        space, sheet, order = self._space, self._sheet, all_rows(len(Q))
        points = space.query_points(Q, sheet.tiles.dtype)
        _, score, lanes = _scorer(space, points)
        propose = skimming(score, lanes, sheet, _Queries(points, space.weights, space.p), order)
        return Batch(order, propose, space.margins, sheet.tiles.size / 16 + 300)


class ColumnSweep:
    """Its guide is the 16 columns that matter most."""

    def __init__(self, space: Space, points: NDArray[Any], rows: Any, threads: int) -> None:
        self._space, importance = space, space.importance()
        sample = np.ma.masked_invalid(points[:: len(points) // 256 + 1])
        with np.errstate(all="ignore"):
            spread = sample.var(axis=0).filled(0)
            self._columns = np.argsort(-spread * importance)[:GUIDE]
            # For cutting, a missing cell stands well below the others, so that gaps share leaves.
            below = np.nan_to_num(sample.min(axis=0).filled(0) - 3 * np.sqrt(spread))
        self._importance = importance[self._columns]
        self._stand_ins = below[self._columns].astype(points.dtype)
        guide = points.take(self._columns, axis=1)
        leaves = cut_and_lay_out(points, self._filled(guide), rows, threads, self._importance)
        if space.unshared is not None:  # A box with a gap in a column says nothing about it.
            gaps_by_tile = np.isnan(guide)[leaves.rows].any(axis=1)
            leaf, column = np.logical_or.reduceat(gaps_by_tile, leaves.first_tiles[:-1]).nonzero()
            leaves.boxes[leaf, :, column] = np.nan
        weights = space.weights[self._columns]
        self._table = Table.of(leaves, leaves.valid, weights, self._importance, space.p)

    def _filled(self, guide: NDArray[Any]) -> NDArray[Any]:
        guide = guide.astype(self._stand_ins.dtype, copy=False)
        if self._space.unshared is None:
            return guide
        return np.where(np.isnan(guide), self._stand_ins, guide)

    def prepare(self, Q: NDArray[Any], threads: int) -> Batch:
        space, table = self._space, self._table
        points = space.query_points(Q, table.tiles.dtype)
        guide = points.take(self._columns, axis=1)
        order = group_queries(self._filled(guide), all_rows(len(Q)), threads, self._importance)
        sweep = sweeper(*_scorer(space, points), keep_keys)
        propose = proposer(sweep, table, _Queries(points, space.weights, space.p), guide, order)
        return Batch(order, propose, space.margins, table.tiles.size / 8 + 2000)
