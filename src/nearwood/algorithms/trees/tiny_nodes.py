"""The search of a flock: `small_nodes.py` with a lane for each node, instead of each cut.

Each row in turn is the cut. The nodes' classes end at different rows, so a group is summed over
*terms*: the rows that are in it in some node, each with an amount of 0 in the other nodes.
"""

from nearwood.algorithms.trees.candidates import ints, vector
from nearwood.algorithms.trees.constants import FAR, LANES, NO_SPLIT, Work
from nearwood.algorithms.trees.criteria import (
    Whole,
    add_group,
    floats,
    gain_of,
    if_allowed,
    no_sums,
    score_whole,
)
from nearwood.algorithms.trees.draws import draw_flock_features
from nearwood.runtime.jit import inlined
from nearwood.runtime.simd import (
    Lanes,
    bits,
    gather_words,
    lane_max,
    maximum,
    minimum,
    splat,
    splat_as,
    store,
    where,
)


@inlined
def search_flock(work: Work, n: int, sizes: Lanes, states: Lanes) -> tuple[Lanes, ...]:
    """Each node's best gain, cut and feature, and whether it drew a feature that varies.

    Two rows take the first feature that parts them.
    """
    whole, is_pair, varied = _list_terms(work, n, sizes), sizes == 2, sizes < 0
    best_gain, best_cut, best_feature = splat(NO_SPLIT, LANES), ints(0), ints(0)
    for draw in range(work.max_features):
        states, feature = draw_flock_features(work, states, draw)
        low, high = _fetch_keys(work, n, feature)
        gain, cut = splat(0.0, LANES), low
        if n > 2 or not work.pairs_need_no_score:
            gain, cut = _try_cuts(work, n, whole, low, high)
        gain = where(is_pair, 0.0, gain) if work.pairs_need_no_score else gain
        tried = (low < high) & ~(is_pair & varied)
        better, varied = tried & (gain > best_gain), varied | tried
        best_gain, best_cut = where(better, gain, best_gain), where(better, cut, best_cut)
        best_feature = where(better, feature, best_feature)
        better = better | (ints(draw) == 0)  # `partition_flock` needs keys for every node.
        for j in range(n):
            keys = where(better, vector(work.lane_keys, j), vector(work.lane_best_keys, j))
            store(work.lane_best_keys, j * LANES, keys)
        if not bits(~(is_pair & varied)):
            break
    return best_gain, best_cut, best_feature, varied


@inlined
def _list_terms(work: Work, n: int, sizes: Lanes) -> Whole:
    """List the terms, and note each group's `ends` among them and its `lane_totals`."""
    groups, weights = ints(0), splat_as(work.lane_weight, 0, LANES)
    for j in range(n):
        weight = where(sizes > j, vector(work.lane_weight, j), 0)
        weights += weight
        if work.regression:  # Targets are measured from the lowest, as in `rows.py`.
            amount = floats(weight) * (vector(work.lane_target, j) - vector(work.lane_target, 0))
            store(work.term_weight, j * LANES, weight)
        else:
            changes = vector(work.lane_target, j) != vector(work.lane_target, max(j - 1, 0))
            amount, groups = weight, where(changes, groups + 1, groups)
        store(work.lane_amount, j * LANES, amount)
        store(work.lane_cells, j * LANES, groups)
    work.groups, term, sums = lane_max(groups) + 1, 0, no_sums()
    for group in range(work.groups):
        total = splat_as(work.lane_amount, 0, LANES)
        for j in range(group, n):
            inside = (vector(work.lane_cells, j) == group) & (sizes > j)
            amount = where(inside, vector(work.lane_amount, j), 0)
            store(work.term_amount, term * LANES, amount)
            work.term_row[term], term, total = j, term + (bits(inside) != 0), total + amount
        work.ends[group] = term
        store(work.lane_totals, group * LANES, floats(total))
        sums = add_group(work, sums, floats(total), floats(total), False)
    return score_whole(work, sums, floats(weights))


@inlined
def _fetch_keys(work: Work, n: int, feature: Lanes) -> tuple[Lanes, Lanes]:
    low, high, mask = ints(FAR), ints(0), work.rank_mask
    for j in range(n):  # Through memory, from where single lanes are cheaper to take.
        cells = vector(work.lane_row, j) * work.n_features + feature
        store(work.lane_cells, j * LANES, cells * work.cell_bytes)
    for j in range(n):
        keys = gather_words(work.by_row, vector(work.lane_cells, j)) & mask
        store(work.lane_keys, j * LANES, keys)
        low, high = minimum(low, keys), maximum(high, keys)
    return low, high


@inlined
def _try_cuts(work: Work, n: int, whole: Whole, low: Lanes, high: Lanes) -> tuple[Lanes, Lanes]:
    """Each node's best gain, and the highest cut that has it."""
    best_gain, best_cut, span = splat(NO_SPLIT, LANES), low, lane_max(high - low)
    for i in range(min(span, n)):
        cut = low + i if span < n else vector(work.lane_keys, i)
        cut = where(cut < high, cut, low)
        gain = _gain_of_cut(work, whole, cut)
        best_cut = where(gain == best_gain, maximum(cut, best_cut), best_cut)
        best_gain, best_cut = maximum(gain, best_gain), where(gain > best_gain, cut, best_cut)
    return best_gain, best_cut


@inlined
def _gain_of_cut(work: Work, whole: Whole, cut: Lanes) -> Lanes:
    sums, weights, term = no_sums(), splat_as(work.term_weight, 0, LANES), 0
    for group in range(1 if work.regression else work.groups):
        amounts = splat_as(work.term_amount, 0, LANES)
        while term < work.ends[group]:
            taken = cut + 1 > vector(work.lane_keys, work.term_row[term])
            amounts = where(taken, amounts + vector(work.term_amount, term), amounts)
            if work.regression:
                weights = where(taken, weights + vector(work.term_weight, term), weights)
            term += 1
        sums = add_group(work, sums, floats(amounts), vector(work.lane_totals, group), False)
    weight = floats(weights) if work.regression else sums.amount
    return if_allowed(work, whole, gain_of(work, whole, sums, weight), sums, weight, 0.0)
