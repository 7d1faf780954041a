"""The search of one node: draw features, and turn each into candidates for the scorer."""

from nearwood.algorithms.trees.candidates import (
    ints,
    offer,
    offer_to_tally,
    score_slots,
    slot_keys,
)
from nearwood.algorithms.trees.columns import copy_keys, fetch_keys, fetch_values, locate_rows
from nearwood.algorithms.trees.constants import (
    EFFORT,
    FAR,
    LANES,
    MISSING_LEFT,
    MISSING_RIGHT,
    NO_SPLIT,
    NONE_MISSING,
    Work,
)
from nearwood.algorithms.trees.draws import draw_feature, end_draws
from nearwood.algorithms.trees.random_cuts import offer_random_cut
from nearwood.algorithms.trees.sparse import mark_rows, offer_sparse
from nearwood.algorithms.trees.tallies import is_worth_tallying
from nearwood.runtime.jit import inlined, kernel, subroutine
from nearwood.runtime.simd import lane_min, load, minimum, store, where
from nearwood.runtime.structs import run


@kernel
def search(work: Work) -> None:
    """Go on with the open node, and clear `searching` once `best_gain` is final.

    A feature that is constant in the node counts as drawn, but drawing goes on until one is not.
    """
    if work.size <= work.most_rows_rated and work.wanted > 1:
        _choose_among_rated(work)
    else:
        _draw_and_score(work)
    if _wants_another(work):
        return
    if work.best_gain > NO_SPLIT and not work.has_best_keys:
        fetch_keys(work, work.best_feature, work.best_keys)
    end_draws(work)
    work.searching = False


@inlined
def _draw_and_score(work: Work) -> None:
    turned = work.size <= work.most_rows_turned and work.wanted > 1
    if work.drawn == 0:
        if work.sparse:
            mark_rows(work)
        elif turned:
            run(work.fetch_all_keys, work)
        else:
            locate_rows(work)
    while _wants_another(work) and (work.effort <= EFFORT or work.drawn == 0):
        feature = draw_feature(work)
        work.effort += 0 if work.sparse else work.size
        if work.sparse:
            offer_sparse(work, feature)
        elif work.random:
            fetch_values(work, feature)
            offer_random_cut(work, feature)
        elif 0 < work.least_rows_tallied <= work.size and is_worth_tallying(work, feature):
            offer_to_tally(work, feature)
        else:
            _offer_ranks(work, feature, turned)
        if work.n_slots and work.drawn >= work.wanted:
            score_slots(work)


@inlined
def _choose_among_rated(work: Work) -> None:
    """The same draws and the same choice, in a node so small that all features are rated first."""
    run(work.rate_features, work)
    best, best_gain = 0, NO_SPLIT
    while _wants_another(work):
        feature = draw_feature(work)
        gain = work.feature_gain[feature]
        best, best_gain = best + (feature - best) * (gain > best_gain), max(gain, best_gain)
        work.varied |= work.feature_cut[feature] >= 0
    work.best_feature, work.best_gain, work.best_cut = best, best_gain, work.feature_cut[best]
    work.best_trust, work.best_missing, work.has_best_keys = 1.0, NONE_MISSING, False
    work.effort += work.size * work.n_features
    locate_rows(work)


@inlined
def _wants_another(work: Work) -> bool:
    return work.drawn < work.n_features and (work.drawn < work.wanted or not work.varied)


@inlined
def _offer_ranks(work: Work, feature: int, turned: bool) -> None:
    if work.n_slots >= work.max_slots:  # Tallied slots have filled the room.
        score_slots(work)
    keys = slot_keys(work, work.n_slots)
    low, high = copy_keys(work, feature, keys) if turned else fetch_keys(work, feature, keys)
    if low == high:
        return
    work.varied = True
    if work.irregular and work.n_levels[feature]:
        run(work.order_levels, work, feature)
    elif work.irregular and low == 0:
        _offer_missing(work, feature, high)
    else:
        offer(work, feature, low, high, NONE_MISSING, 1.0)


@subroutine
def _offer_missing(work: Work, feature: int, high: int) -> None:
    """Missing values have key 0. Try them beside the largest values, then beside the smallest."""
    keys, lowest = slot_keys(work, work.n_slots), ints(FAR)
    for j in range(0, work.size, LANES):
        key = load(keys, j, LANES)
        lowest = where(key > 0, minimum(lowest, key), lowest)
    low = lane_min(lowest)
    for j in range(0, work.size, LANES):
        key = load(keys, j, LANES)
        store(keys, j, where(key == 0, low - 1, key))
    offer(work, feature, low - 1, high, MISSING_RIGHT, 1.0)
    if low < high:
        for j in range(0, work.size, LANES):
            key = load(keys, j, LANES)
            store(slot_keys(work, work.n_slots), j, where(key < low, high + 1, key))
        offer(work, feature, low, high, MISSING_LEFT, 1.0)
