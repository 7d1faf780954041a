"""The scorers: each finds the best cut among the waiting candidates, by the quickest exact way."""

import numpy as np

from nearwood.algorithms.trees.bounds import (
    find_hopeful,
    measure_distances,
    next_range,
    queue_buckets,
    queue_range,
    select_range,
    to_beat,
)
from nearwood.algorithms.trees.candidates import (
    Rows,
    direction_of,
    ints,
    keep_if_best,
    node_rows,
    slot_keys,
    winner,
)
from nearwood.algorithms.trees.constants import (
    FAR,
    FEW_CUTS,
    LANES,
    MAX_BINS,
    NO_SPLIT,
    SMALL,
    Word,
    Work,
)
from nearwood.algorithms.trees.criteria import (
    add_group,
    floats,
    gain_of,
    if_allowed,
    no_sums,
    score_unsplit,
    whole_node,
)
from nearwood.algorithms.trees.histograms import count_bins, fill_histogram, scan_histogram
from nearwood.algorithms.trees.small_nodes import list_cuts, try_cuts
from nearwood.runtime.jit import ZERO, inlined, kernel, subroutine
from nearwood.runtime.simd import (
    count,
    first_lanes,
    lane_numbers,
    load,
    splat,
    splat_as,
    store,
    where,
    with_lane,
)
from nearwood.runtime.structs import run

FEW_KEYS = 384  # Up to this many, and one for every two rows, each gets a bucket of its own.
CELLS_PER_ROW = 24  # With more, as with hundreds of classes, sorting beats a histogram.


@kernel
def score_cuts(work: Work) -> None:
    """Try all cuts: against every row if the rows or the cuts are few, else slot by slot."""
    score_unsplit(work)
    rows, batches = node_rows(work), ZERO
    few_cuts = FAR if rows.size <= SMALL else LANES if work.regression else FEW_CUTS
    for slot in range(work.n_slots):
        low, high = np.int64(work.slot_low[slot]), np.int64(work.slot_high[slot])
        if high - low <= few_cuts:
            batches = list_cuts(work, rows, slot, low, high, batches)
    gain, best_slot, cut = try_cuts(work, rows, batches) if batches else (NO_SPLIT, 0, 0)
    if rows.size <= SMALL:
        keep_if_best(work, best_slot, gain, cut)
        return
    work.leading_gain, work.leading_slot, work.leading_cut = gain, best_slot, cut
    for slot in range(work.n_slots):
        if work.slot_high[slot] - work.slot_low[slot] > few_cuts:
            _score_slot(work, slot)
    if work.bounded:
        _search_ranges(work)
    keep_if_best(work, work.leading_slot, work.leading_gain, work.leading_cut)


@inlined
def _score_slot(work: Work, slot: int) -> None:
    rows = _slot_rows(work, slot)
    if work.slot_is_tallied[slot]:
        run(work.tally, work, slot)
        low, high = np.int64(work.slot_low[slot]), np.int64(work.slot_high[slot])
        work.varied |= low < high
        _weigh(work, slot, *scan_histogram(work, rows, slot, low, high, ZERO))
        return
    low, high = np.int64(work.slot_low[slot]), np.int64(work.slot_high[slot])
    if work.bounded and _is_mostly_lowest_value(rows, high):
        queue_range(work, slot, low, high, np.inf)
        return
    shift = _choose_shift(rows.size, low, high)
    crowded = work.groups * count_bins(low, high, shift) > CELLS_PER_ROW * rows.size
    if work.sweep and (crowded or (shift and not work.bounded)):
        _sweep_slot(work, slot)
        _weigh(work, slot, work.swept_gain, work.swept_cut)
    else:
        _search_buckets(work, rows, slot, low, high, shift)


@inlined
def _slot_rows(work: Work, slot: Word) -> Rows:
    return Rows(work.size, slot_keys(work, slot), *node_rows(work)[2:])


@inlined
def _weigh(work: Work, slot: Word, gain: float, cut: Word) -> None:
    """Take the lead if that is due. In whatever order cuts come, ties go as in a small node."""
    gain, leader = gain * work.slot_trust[slot], work.leading_slot
    wins_tie = slot < leader or (slot == leader and cut > work.leading_cut)
    if gain > work.leading_gain or (gain == work.leading_gain and wins_tie):
        work.leading_gain, work.leading_slot, work.leading_cut = gain, slot, cut


@inlined
def _is_mostly_lowest_value(rows: Rows, high: int) -> bool:
    """Whether the rows that a cut could take, such as those that are not zero, are a small node."""
    takeable = 0
    for j in range(0, rows.size, LANES):
        takeable += count((load(rows.keys, j, LANES) < high) & first_lanes(rows.size - j, LANES))
        if takeable > SMALL * 2 // 3:
            return False
    return True


@inlined
def _choose_shift(n: int, low: int, high: int) -> int:
    """A bucket for each key if they are few enough, else about 8 sqrt(n) buckets."""
    shift = 0
    if high - low >= min(MAX_BINS, FEW_KEYS + n // 2):
        while high - low >> shift > min(MAX_BINS - 2, int(8 * np.sqrt(n))):
            shift += 1
    return shift


@subroutine
def _search_buckets(work: Work, rows: Rows, slot: Word, low: Word, high: Word, shift: Word) -> None:
    """Weigh the cuts between buckets, and queue the buckets that could hide a better one."""
    farthest = measure_distances(work) if work.bounded and shift else 0.0
    fill_histogram(work, rows, low, high, shift)
    _weigh(work, slot, *scan_histogram(work, rows, slot, low, high, shift))
    if work.bounded and shift:
        found = find_hopeful(work, count_bins(low, high, shift), to_beat(work, slot), farthest)
        queue_buckets(work, slot, found, low, high, shift)


@inlined
def _search_ranges(work: Work) -> None:
    """This comes last, when most ranges have lost hope against some other feature."""
    while work.n_queued:
        slot, low, high, bound = next_range(work)
        if bound < to_beat(work, slot):
            continue
        rows = select_range(work, _slot_rows(work, slot), low, high)
        if rows.size > SMALL:
            _search_buckets(work, rows, slot, low, high, _choose_shift(rows.size, low, high))
        else:
            gain, _, cut = try_cuts(work, rows, list_cuts(work, rows, ZERO, low, high, ZERO))
            _weigh(work, slot, gain / work.slot_trust[0], cut)  # Its keys stood in for slot 0's.


@kernel
def score_in_order(work: Work) -> None:
    """Try all cuts by sorting each candidate."""
    for slot in range(work.n_slots):
        _sweep_slot(work, slot)
        keep_if_best(work, slot, work.swept_gain * work.slot_trust[slot], work.swept_cut)


@inlined
def _sweep_slot(work: Work, slot: int) -> None:
    run(work.sort, work, slot * work.stride, work.size, work.slot_low[slot], work.slot_high[slot])
    run(work.sweep, work, work.size, work.slot_feature[slot])


@kernel
def score_given_cuts(work: Work) -> None:
    """Score up to sixteen candidates whose keys are 0 and 1, one in each lane."""
    score_unsplit(work)
    rows, sides, directions = node_rows(work), work.part_keys, splat(0.0, LANES)
    for j in range(0, rows.size, LANES):
        bits = ints(0)
        for slot in range(work.n_slots):
            bits |= load(slot_keys(work, slot), j, LANES) << slot
        store(sides, j, bits)
    sums, weights, j = no_sums(), splat_as(rows.weight, 0, LANES), 0
    for group in range(work.groups):
        amounts = splat_as(rows.amount, 0, LANES)
        while j < rows.ends[group]:
            taken = (ints(1) << lane_numbers(LANES)) & sides[j] == 0
            amounts = where(taken, amounts + rows.amount[j], amounts)
            if work.regression:
                weights = where(taken, weights + rows.weight[j], weights)
            j += 1
        sums = add_group(work, sums, floats(amounts), work.totals[group], group == work.groups - 1)
    if work.monotonic:
        for slot in range(work.n_slots):
            directions = with_lane(directions, slot, direction_of(work, slot))
    weight = floats(weights) if work.regression else sums.amount
    whole = whole_node(work)
    gains = if_allowed(work, whole, gain_of(work, whole, sums, weight), sums, weight, directions)
    gains = where(first_lanes(work.n_slots, LANES), gains, NO_SPLIT)
    gain, slot = winner((gains, lane_numbers(LANES)))
    keep_if_best(work, slot, gain, 0)
