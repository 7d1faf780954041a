"""Sparse features, in time that depends on their stored values and not on their zeros.

Each column's entries are kept in the order of their keys, so those that fall in the node are
already sorted. Unless one is negative, the zeros have the highest key and no cut takes them: the
sweep then needs nothing else. Otherwise, and in small nodes, the column is written out in full.
"""

from nearwood.algorithms.trees.candidates import ints, keep_if_best, offer, slot_keys
from nearwood.algorithms.trees.constants import LANES, NONE_MISSING, SMALL, Work
from nearwood.algorithms.trees.random_cuts import draw_threshold, offer_random_cut
from nearwood.algorithms.trees.sorting import PLACE
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import Memory, splat, store
from nearwood.runtime.structs import run


@inlined
def mark_rows(work: Work) -> None:
    """Note where each row is in the open node and, if that is cheap, which features they use.

    Marks only ever rise, so that those of earlier nodes need no clearing.
    """
    work.mark, work.next_mark = work.next_mark, work.next_mark + work.size
    n_rows = work.size // work.n_outputs
    for output in range(work.n_outputs):
        for j in range(output * n_rows, (output + 1) * n_rows):
            work.place[work.row[work.start + j] * work.n_outputs + output] = work.mark + j
    work.features_marked = n_rows * work.n_features <= 4 * work.wanted * work.n_rows
    work.features_marked |= n_rows <= SMALL
    for j in range(n_rows if work.features_marked else 0):
        row = work.source_row[work.row[work.start + j]]
        for entry in range(work.row_starts[row], work.row_starts[row + 1]):
            work.feature_mark[work.row_columns[entry]] = work.mark
    work.effort += work.size


@inlined
def offer_sparse(work: Work, feature: int) -> None:
    work.effort += 1
    if not work.features_marked or work.feature_mark[feature] == work.mark:
        n = _collect(work, feature)
        if n:
            _offer_entries(work, feature, n)


@inlined
def _collect(work: Work, feature: int) -> int:
    """Put key << 32 | place in `sorted` for the column's entries in the node, and count them."""
    n, first, stop = 0, work.column_starts[feature], work.column_starts[feature + 1]
    mark, n_outputs = work.mark, work.n_outputs
    for entry in range(first, stop):
        row = work.column_entries[entry] & PLACE
        work.sorted[n] = work.column_entries[entry]
        n += work.place[row * n_outputs] >= mark
    for i in range(n - 1, -1, -1):
        row, key = work.sorted[i] & PLACE, work.sorted[i] & ~PLACE
        for output in range(n_outputs):
            work.sorted[i * n_outputs + output] = key | work.place[row * n_outputs + output] - mark
    work.effort += stop - first
    return n * n_outputs


@subroutine
def _offer_entries(work: Work, feature: int, n: int) -> None:
    low, high = work.sorted[0] >> 32, work.sorted[n - 1] >> 32
    if n < work.size:
        low, high = min(low, work.zero_key), max(high, work.zero_key)
    if low == high:
        return
    work.varied = True
    if work.size > SMALL and work.sweeps_sparse and high == work.zero_key:
        _sweep_entries(work, feature, n)
        return
    work.effort += work.size
    if work.random:
        for j in range(0, work.size, LANES):
            store(work.values, j, splat(0.0 if n < work.size else work.levels[low], LANES))
        for i in range(n):
            work.values[work.sorted[i] & PLACE] = work.levels[work.sorted[i] >> 32]
        offer_random_cut(work, feature)
    else:
        _write_keys(work, slot_keys(work, work.n_slots), n, work.zero_key)
        offer(work, feature, low, high, NONE_MISSING, 1.0)


@inlined
def _sweep_entries(work: Work, feature: int, n: int) -> None:
    """A large node of sparse rows scores each candidate at once, so the first slot is free."""
    rest_key = work.zero_key
    if work.random:
        threshold = draw_threshold(work, 0.0, work.levels[work.sorted[0] >> 32])
        work.slot_threshold[0], stored, n, rest_key = threshold, n, 0, 1
        while n < stored and work.levels[work.sorted[n] >> 32] > threshold:
            work.sorted[n] &= PLACE
            n += 1
    work.sorted[n] = rest_key << 32
    run(work.sweep, work, n, feature)
    if work.swept_gain > work.best_gain:
        work.slot_feature[0], work.slot_missing[0], work.slot_trust[0] = feature, NONE_MISSING, 1.0
        _write_keys(work, work.keys, n, rest_key)
        keep_if_best(work, 0, work.swept_gain, work.swept_cut)


@inlined
def _write_keys(work: Work, keys: Memory, n: int, rest_key: int) -> None:
    for j in range(0, work.size, LANES):
        store(keys, j, ints(rest_key))
    for i in range(n):
        keys[work.sorted[i] & PLACE] = work.sorted[i] >> 32
