"""Tiny nodes that draw most of the features: a lane for each feature, instead of each cut.

A row of ranks is a vector as it lies, and each row in turn is the cut of sixteen features at once.
All features are rated, drawn or not, and the gains equal `small_nodes.py`'s. As nothing has to be
fetched, this beats `flocks.py` on a wide table; and a node needs no others for company.
"""

from nearwood.algorithms.trees.candidates import Rows, ints, node_rows
from nearwood.algorithms.trees.columns import load_ranks
from nearwood.algorithms.trees.constants import FAR, LANES, NO_SPLIT, Work
from nearwood.algorithms.trees.criteria import (
    add_group,
    floats,
    gain_of,
    if_allowed,
    no_sums,
    score_unsplit,
    whole_node,
)
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Lanes, at, load, maximum, minimum, splat, splat_as, store, where


@kernel
def rate_features(work: Work) -> None:
    """Set each feature's `feature_gain`, and its `feature_cut`, which is -1 if it is constant."""
    score_unsplit(work)
    rows, row_bytes = node_rows(work), work.n_features * work.cell_bytes
    for first in range(0, work.n_features, LANES):
        low, high = ints(FAR), ints(0)
        for j in range(rows.size):
            keys = load_ranks(work, at(work.by_row, work.row[work.start + j] * row_bytes), first)
            store(rows.keys, j * LANES, keys)
            low, high = minimum(low, keys), maximum(high, keys)
        best_gain, best_cut = splat(NO_SPLIT, LANES), ints(-1)
        for j in range(rows.size):
            cut = load(rows.keys, j * LANES, LANES)
            cut = where(cut < high, cut, low)
            gain = _gain_of_cut(work, rows, cut)
            best_cut = where(gain == best_gain, maximum(cut, best_cut), best_cut)
            best_gain, best_cut = maximum(gain, best_gain), where(gain > best_gain, cut, best_cut)
        store(work.feature_gain, first, where(low < high, best_gain, NO_SPLIT))
        store(work.feature_cut, first, where(low < high, best_cut, -1))


@inlined
def _gain_of_cut(work: Work, rows: Rows, cut: Lanes) -> Lanes:
    sums, weights, j = no_sums(), splat_as(rows.weight, 0, LANES), 0
    for group in range(work.groups if work.grouped else 1):
        amounts = splat_as(rows.amount, 0, LANES)
        while j < rows.ends[group]:
            taken = cut + 1 > load(rows.keys, j * LANES, LANES)
            amounts = where(taken, amounts + rows.amount[j], amounts)
            if work.regression:
                weights = where(taken, weights + rows.weight[j], weights)
            j += 1
        sums = add_group(work, sums, floats(amounts), work.totals[group], False)
    weight, whole = floats(weights) if work.regression else sums.amount, whole_node(work)
    return if_allowed(work, whole, gain_of(work, whole, sums, weight), sums, weight, 0.0)
