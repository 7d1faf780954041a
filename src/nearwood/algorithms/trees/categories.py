"""Category columns, split into two subsets of their levels.

Order the levels by their mean target, or by their share of one class, and the best subset is a cut
of that order (Fisher, 1958; Breiman and others, 1984). That is exact for two classes and for one
output under squared error or Poisson's deviance. With more groups, each of the few largest gives
an order. A level's key in the table is its code plus one; missing values are the level of key 0.

A column with hundreds of levels has a subset that fits any noise, and would take splits from better
features. So in the choice *between* features its gain is multiplied by a *trust*: the share of the
variation between its levels that chance does not explain.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import Rows, node_rows, offer, slot_keys
from nearwood.algorithms.trees.columns import fetch_keys, fetch_values, locate_rows
from nearwood.algorithms.trees.constants import MISSING_LEFT, MISSING_RIGHT, NONE_MISSING, Work
from nearwood.algorithms.trees.sorting import PLACE
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory
from nearwood.runtime.structs import run

MAX_ORDERS = 4
TRUSTED_LEVELS = 12  # A column with no more than this is compared at its full gain.
_LEAST_TRUST = 1e-3
_STEPS = 1 << 30  # Means are sorted as whole numbers from 0 to this.


@kernel
def order_levels(work: Work, feature: int) -> None:
    """Offer the orders of the levels whose keys are in the next slot."""
    rows, n_levels = node_rows(work), 0
    keys = slot_keys(work, work.n_slots)
    for j in range(rows.size):
        level = work.row_level[j] = keys[j]
        work.present[n_levels] = level
        n_levels += work.level_weight[level] == 0
        work.level_weight[level] += rows.weight[j]
        work.level_squares[level] += float(rows.weight[j]) * rows.weight[j]
    group = -1
    for _ in range(min(work.groups - (not work.regression and work.groups == 2), MAX_ORDERS)):
        group = _next_largest(work, group)
        keys = slot_keys(work, work.n_slots)
        _rank_levels(work, rows, group, n_levels, keys)
        trust = 1.0
        if work.n_levels[feature] > TRUSTED_LEVELS:
            trust = _measure_trust(work, rows, group, n_levels)
        for j in range(rows.size):
            keys[j] = work.level_rank[work.row_level[j]]
        offer(work, feature, 0, n_levels - 1, NONE_MISSING, trust)
    for i in range(n_levels):
        work.level_weight[work.present[i]] = work.level_squares[work.present[i]] = 0.0


@inlined
def _next_largest(work: Work, previous: int) -> int:
    """The group after `previous`, in the order of falling totals."""
    found, totals = -1, work.totals
    for group in range(work.groups):
        after = previous < 0 or (totals[group], previous) < (totals[previous], group)
        if after and (found < 0 or totals[group] > totals[found]):
            found = group
    return found


@inlined
def _rank_levels(work: Work, rows: Rows, group: int, n_levels: int, keys: Memory) -> None:
    """Set `level_amount` to each level's mean amount in a group, and `level_rank` by that."""
    for i in range(n_levels):
        work.level_amount[work.present[i]] = 0.0
    for j in range(rows.ends[group - 1] if group else 0, rows.ends[group]):
        work.level_amount[work.row_level[j]] += rows.amount[j]
    lowest, highest = np.inf, -np.inf
    for i in range(n_levels):
        level = work.present[i]
        mean = work.level_amount[level] = work.level_amount[level] / work.level_weight[level]
        lowest, highest = min(lowest, mean), max(highest, mean)
    for i in range(n_levels):
        above = work.level_amount[work.present[i]] - lowest
        keys[i] = above / (highest - lowest) * _STEPS if above > 0 else 0
    run(work.sort, work, work.n_slots * work.stride, n_levels, 0, _STEPS)
    for rank in range(n_levels):
        work.level_rank[work.present[work.sorted[rank] & PLACE]] = rank


@inlined
def _measure_trust(work: Work, rows: Rows, group: int, n_levels: int) -> float:
    """An analysis of variance: chance gives each level the variance that is left within levels."""
    n_outputs, total = work.n_outputs, work.totals[group]
    squares, between, lone, weight_squares = total, 0.0, 0.0, 0.0
    if work.regression:
        squares = 0.0
        for j in range(rows.ends[group - 1] if group else 0, rows.ends[group]):
            squares += rows.amount[j] * rows.amount[j] / rows.weight[j]
    for i in range(n_levels):
        level = work.present[i]
        between += work.level_amount[level] ** 2 * work.level_weight[level] * n_outputs
        lone += work.level_squares[level] / work.level_weight[level]
        weight_squares += work.level_squares[level]
    weight = work.node_weight / n_outputs
    variance = (squares - between) / (weight - lone)
    chance = variance * (lone - weight_squares / work.node_weight)
    chance *= 1 + np.sqrt(8 / (n_levels - 1))  # Two standard deviations above its mean.
    trust = 1 - chance / (between - total * total / weight)
    return min(trust, 1.0) if trust > _LEAST_TRUST and lone < weight * (1 - 1e-9) else _LEAST_TRUST


@kernel
def settle_levels(work: Work) -> None:
    """Write down the subset that won, and make it the left side.

    It is the side with fewer rows, so that a level which the node never saw joins the larger one.
    """
    n, keys, taken = work.size, work.best_keys, 0
    locate_rows(work)
    if work.random:
        fetch_values(work, work.best_feature)
        for j in range(n):
            work.row_level[j] = work.values[j] + 1 if work.values[j] >= 0 else 0
    else:
        fetch_keys(work, work.best_feature, work.row_level)
    for j in range(n):
        taken += keys[j] <= work.best_cut
    first = listed = work.n_listed
    for j in range(n):
        keys[j] = left = (keys[j] <= work.best_cut) == (2 * taken < n)
        level = work.row_level[j]
        work.listed[listed] = level - 1
        listed += left & (level > 0) & (work.level_weight[level] == 0)
        work.level_weight[level] = left
    work.best_missing = MISSING_LEFT if work.level_weight[0] else MISSING_RIGHT
    work.level_weight[0] = 0.0
    for i in range(first, listed):
        work.level_weight[work.listed[i] + 1] = 0.0
    split = work.n_splits  # The one about to be added.
    work.split_subset[2 * split], work.split_subset[2 * split + 1] = first, listed
    work.best_cut, work.n_listed = 0, listed
