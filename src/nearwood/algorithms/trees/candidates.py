"""Candidates: the ways of ordering a node's rows that are waiting to be scored.

Whatever a feature holds (numbers, gaps, categories, a random cut), it reaches the scorers as keys
in a *slot*, with the cuts low <= c < high worth trying. The scorers know nothing else of it.
"""

from typing import NamedTuple

import numpy as np

from nearwood.algorithms.trees.constants import FAR, LANES, NO_SPLIT, NONE_MISSING, Word, Work
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    count,
    first_lanes,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from nearwood.runtime.structs import run


class Rows(NamedTuple):
    """Some or all rows of the open node. Row j is in group[j], and group g ends at ends[g]."""

    size: int
    keys: Memory
    weight: Memory
    amount: Memory
    group: Memory
    ends: Memory
    below: Memory  # Each group's amount in the node's other rows that every cut here takes.
    weight_below: float


@inlined
def ints(number: int) -> Lanes:
    return splat(np.int32(number), LANES)


@inlined
def vector(lanes: Memory, i: int) -> Lanes:
    """The i-th of an array of vectors."""
    return load(lanes, i * LANES, LANES)


@inlined
def node_rows(work: Work) -> Rows:
    """All rows of the open node, with the keys of the first slot."""
    weight = at(work.weight, work.start)
    amount = work.amount if work.regression else weight
    return Rows(work.size, work.keys, weight, amount, work.group, work.ends, work.zeros, 0.0)


@inlined
def slot_keys(work: Work, slot: int) -> Memory:
    return at(work.keys, slot * work.stride)


@inlined
def offer(work: Work, feature: int, low: int, high: int, missing_side: int, trust: float) -> None:
    """Enter the keys in the next slot. Their gain is multiplied by `trust` when compared."""
    slot = work.n_slots
    if work.least_rows > 1:
        low, high = _narrow_to_large_leaves(work, slot_keys(work, slot), low, high)
        if low >= high:
            return
    work.slot_low[slot], work.slot_high[slot] = low, high
    work.slot_feature[slot], work.slot_missing[slot] = feature, missing_side
    work.slot_trust[slot], work.slot_is_tallied[slot], work.n_slots = trust, False, slot + 1
    if slot + 1 == work.max_slots:
        score_slots(work)


@inlined
def offer_to_tally(work: Work, feature: int) -> None:
    """Enter a feature for `tallies.py`, with no keys, and with its range yet to be found."""
    slot = work.n_slots
    work.slot_feature[slot], work.slot_missing[slot] = feature, NONE_MISSING
    work.slot_trust[slot], work.slot_is_tallied[slot], work.n_slots = 1.0, True, slot + 1
    work.slot_low[slot], work.slot_high[slot] = 0, FAR
    if slot + 1 == work.large_slots:
        score_slots(work)


@subroutine
def score_slots(work: Work) -> None:
    if work.size == 2 and work.pairs_need_no_score:
        keep_if_best(work, np.int64(0), 0.0, np.int64(work.slot_low[0]))
    else:
        run(work.score, work)
    work.n_slots = 0


@subroutine
def _narrow_to_large_leaves(work: Work, keys: Memory, low: int, high: int) -> tuple[int, int]:
    """The first cut that takes `least_rows`, and the first that leaves fewer, by bisection."""
    n, least = work.size, work.least_rows
    first, first_end, last, last_end = low, high, low, high
    while first < first_end or last < last_end:
        first_middle, last_middle = (first + first_end) >> 1, (last + last_end) >> 1
        taken_first = taken_last = 0
        for j in range(0, n, LANES):
            key = where(first_lanes(n - j, LANES), load(keys, j, LANES), FAR)
            taken_first += count(key <= first_middle)
            taken_last += count(key <= last_middle)
        enough, too_many = taken_first >= least, taken_last > n - least
        first, first_end = (first, first_middle) if enough else (first_middle + 1, first_end)
        last, last_end = (last, last_middle) if too_many else (last_middle + 1, last_end)
    return first, min(last, high)  # With missing values as high + 1, `high` itself may pass.


@inlined
def keep_if_best(work: Work, slot: Word, gain: float, cut: Word) -> None:
    """Remember a cut that beats all so far. Among equals, the feature drawn first wins."""
    if gain > work.best_gain:
        work.best_gain, work.best_cut, work.best_trust = gain, cut, work.slot_trust[slot]
        work.best_feature, work.best_missing = work.slot_feature[slot], work.slot_missing[slot]
        work.best_threshold = work.slot_threshold[slot]
        keys, work.has_best_keys = slot_keys(work, slot), not work.slot_is_tallied[slot]
        for j in range(0, work.size * work.has_best_keys, LANES):
            store(work.best_keys, j, load(keys, j, LANES))


@inlined
def direction_of(work: Work, slot: int) -> float:
    """1 if predictions may only rise with the slot's feature, -1 if only fall, else 0."""
    return work.directions[work.slot_feature[slot]] if work.monotonic else 0.0


@inlined
def no_best() -> tuple[Lanes, Lanes]:
    """The best gain seen in each lane, and its label."""
    return splat(NO_SPLIT, LANES), ints(0)


@inlined
def keep_better(best: tuple[Lanes, Lanes], gain: Lanes, label: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(gain, best[0]), where(gain > best[0], label, best[1])


@inlined
def winner(best: tuple[Lanes, Lanes]) -> tuple[float, Word]:
    """The highest gain in any lane, and the lowest label that has it."""
    top = lane_max(best[0])
    return top, np.int64(lane_min(where(best[0] == top, best[1], FAR)))


@inlined
def keep_better_cut(best: tuple[Lanes, Lanes], gain: Lanes, cuts: Lanes) -> tuple[Lanes, Lanes]:
    """For rising cuts: among equal gains keep the highest, which is the lowest threshold."""
    return maximum(gain, best[0]), where(gain >= best[0], -cuts, best[1])


@inlined
def winning_cut(best: tuple[Lanes, Lanes]) -> tuple[float, int]:
    gain, label = winner(best)
    return gain, -label


@inlined
def clip(keys: Lanes, low: int, high: int) -> Lanes:
    return minimum(maximum(keys, low), high)
