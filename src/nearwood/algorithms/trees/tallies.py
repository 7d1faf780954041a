"""Columns of few values in large nodes: count the classes straight from the table.

Fetching a feature's keys costs about as much as counting them, and only the winner's are needed.
So up to four such features are *tallied* in one pass over the rows, into the cells (feature, group,
rank). Even and odd rows have a copy of the cells each, for the reason given in `histograms.py`.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import Rows, ints, node_rows
from nearwood.algorithms.trees.columns import first_cell, load_ranks
from nearwood.algorithms.trees.constants import FAR, FEW_CUTS, LANES, Word, Work
from nearwood.algorithms.trees.histograms import count_bins, take
from nearwood.runtime.jit import ZERO, inlined, kernel, subroutine
from nearwood.runtime.simd import (
    Memory,
    at,
    count,
    first_lanes,
    lane_max,
    lane_min,
    lane_numbers,
    load,
    maximum,
    minimum,
    recast,
    splat_as,
    store,
    where,
)

TOGETHER = 4
_MOST_CELLS = 4096
# Ranks of one byte may begin as high as 255. The odd cache lines keep like cells in other sets.
_FEATURE = _MOST_CELLS + 256 + 3 * LANES
_COPY = TOGETHER * _FEATURE + 8 * LANES
CELLS = 2 * _COPY


@inlined
def is_worth_tallying(work: Work, feature: int) -> bool:
    """Whether the rows pay for the cells, which have to cover the whole column's range."""
    if not work.column_bins[feature]:
        _measure_column(work, feature)
    bins = work.column_bins[feature]
    # A row saves less where its column has so few cuts that `small_nodes.py` would try them all.
    saved = work.size * min(bins, FEW_CUTS) // (FEW_CUTS // 2)
    return bins * (work.groups + 2) <= min(saved, _MOST_CELLS)


@subroutine
def _measure_column(work: Work, feature: int) -> None:
    """A column that needs its keys gets too many bins.

    Those of categories and missing values are rewritten. And where nearly all rows have the
    smallest value, such as zero, the other scorers gain more by dropping them.
    """
    cells = at(work.by_column, feature * work.n_rows * work.cell_bytes)
    lowest, highest = ints(FAR), ints(0)
    for row in range(0, work.n_rows, LANES):
        keys, real = load_ranks(work, cells, row), first_lanes(work.n_rows - row, LANES)
        lowest = minimum(where(real, keys, FAR), lowest)
        highest = maximum(where(real, keys, 0), highest)
    low, high = np.int64(lane_min(lowest)), np.int64(lane_max(highest))
    untaken = 0
    for row in range(0, work.n_rows - LANES, LANES):
        untaken += count(load_ranks(work, cells, row) == high)
    needs_keys = 5 * untaken > 4 * work.n_rows
    needs_keys |= work.irregular and (low == 0 or work.n_levels[feature] > 0)
    work.column_low[feature] = low
    work.column_bins[feature] = FAR if needs_keys else count_bins(low, high, ZERO)


@kernel
def tally(work: Work, slot: int) -> None:
    """Move a tallied slot's counts to `histogram`, and set its range. Slots must come in order."""
    if work.n_handed == work.n_tallied:
        _count_rows(work, slot)
    feature, stride = work.slot_feature[slot], work.tally_stride
    cells = at(work.tallies, work.n_handed * _FEATURE + work.column_low[feature])
    low, high = _merge_copies(work, cells, work.column_bins[feature])
    work.slot_low[slot] = low + work.column_low[feature]
    work.slot_high[slot], work.n_handed = high + work.column_low[feature], work.n_handed + 1
    bins = count_bins(low, high, ZERO)
    for group in range(work.groups):
        for first in range(0, bins, LANES):
            counts = load(cells, group * stride + low + first, LANES)
            real = first_lanes(high + 1 - low - first, LANES)
            store(work.histogram, group * bins + first, where(real, counts, 0))
        for first in range(low & -LANES, high + 1, LANES):
            store(cells, group * stride + first, splat_as(cells, 0, LANES))


@inlined
def _merge_copies(work: Work, cells: Memory, bins: int) -> tuple[Word, Word]:
    """Return the first and the last bin that holds a row."""
    lowest, highest = ints(FAR), ints(0)
    for first in range(0, bins, LANES):
        weights = splat_as(cells, 0, LANES)
        for group in range(work.groups):
            cell = group * work.tally_stride + first
            counts = load(cells, cell, LANES) + take(cells, _COPY + cell)
            store(cells, cell, counts)
            weights += counts
        numbers = lane_numbers(LANES) + first
        lowest = where(weights > 0, minimum(lowest, numbers), lowest)
        highest = where(weights > 0, numbers, highest)
    return np.int64(lane_min(lowest)), np.int64(lane_max(highest))


@inlined
def _count_rows(work: Work, first_slot: int) -> None:
    """Count for the next few tallied slots."""
    n = stride = 0
    features, rows = work.tallied_features, node_rows(work)
    for slot in range(first_slot, work.n_slots):
        if n < TOGETHER and work.slot_is_tallied[slot]:
            features[n] = work.slot_feature[slot]
            n, stride = n + 1, max(stride, work.column_bins[features[n]])
    work.n_tallied, work.n_handed, work.tally_stride = n, 0, stride
    columns = (
        first_cell(work, features[0]),
        first_cell(work, features[min(1, n - 1)]),
        first_cell(work, features[min(2, n - 1)]),
        first_cell(work, features[min(3, n - 1)]),
    )
    for j in range(0, rows.size - 1, 2):
        _count_row(work, rows, j, columns, n, stride, work.tallies)
        _count_row(work, rows, j + 1, columns, n, stride, at(work.tallies, _COPY))
    if rows.size & 1:
        _count_row(work, rows, rows.size - 1, columns, n, stride, work.tallies)


@inlined
def _count_row(
    work: Work, rows: Rows, j: int, columns: tuple[Memory, ...], n: int, stride: int, copy: Memory
) -> None:
    offset, weight = np.int64(work.row_offsets[j]), rows.weight[j]
    cells = at(copy, rows.group[j] * stride)
    cells[_rank(work, columns[0], offset)] += weight
    if n > 1:
        cells[_FEATURE + _rank(work, columns[1], offset)] += weight
        if n > 2:
            cells[2 * _FEATURE + _rank(work, columns[2], offset)] += weight
            if n > 3:
                cells[3 * _FEATURE + _rank(work, columns[3], offset)] += weight


@inlined
def _rank(work: Work, ranks: Memory, offset: int) -> Word:
    """A column of few values needs no more than the first two bytes of a wide rank."""
    if work.byte_ranks:
        return np.int64(ranks[offset])
    return np.int64(recast(at(ranks, offset), np.uint16)[0])
