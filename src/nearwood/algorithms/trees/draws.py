"""Which features a node tries. That depends on the seed and on the node's *path* alone.

A path is a hash of the turns that lead from the root, which no order of growing can change.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import ints, vector
from nearwood.algorithms.trees.constants import LANES, Word, Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.rng import random_below, scramble, step_below
from nearwood.runtime.simd import Lanes, convert, gather, store, where


@inlined
def path_of(work: Work, node: Word) -> np.int32:
    path = scramble(np.uint64(2 * work.split_path[node >> 1] + (~node & 1)))
    return np.int32(path) if work.split_depth[node >> 1] else np.int32(0)


@inlined
def begin_draws(work: Work) -> None:
    work.state[0] = scramble(np.uint64(path_of(work, work.node)) + np.uint64(work.tree_key))
    work.drawn = 0


@inlined
def draw_feature(work: Work) -> int:
    """One step of a Fisher-Yates shuffle."""
    drawn = work.drawn
    work.state[0], pick = random_below(work.state[0], work.n_features - drawn)
    feature = work.features[drawn + pick]
    work.features[drawn + pick], work.picks[drawn] = work.features[drawn], drawn + pick
    work.drawn = drawn + 1
    return feature


@inlined
def end_draws(work: Work) -> None:
    """Undo the shuffle, so that no node's draws depend on another's."""
    for i in range(work.drawn):
        work.features[work.picks[i]] = work.picks[i]


@inlined
def begin_flock_draws(work: Work, nodes: Lanes) -> tuple[Lanes, Lanes]:
    """The paths of sixteen nodes below the root, and their random states."""
    turns = convert(gather(work.split_path, nodes >> 1), np.uint64) * 2
    paths = convert(scramble(turns + convert(~nodes & 1, np.uint64)), np.int32)
    return paths, scramble(convert(paths, np.uint64) + np.uint64(work.tree_key))


@inlined
def draw_flock_features(work: Work, states: Lanes, drawn: int) -> tuple[Lanes, Lanes]:
    """The same step in each lane. Instead of sixteen lists of features, their changes are kept."""
    states, picks = step_below(states, work.n_features - drawn)
    picks = features = convert(picks, np.int32) + drawn
    displaced = ints(drawn)
    for i in range(drawn):
        place, feature = vector(work.lane_picks, i), vector(work.lane_displaced, i)
        features = where(place == picks, feature, features)
        displaced = where(place == drawn, feature, displaced)
    store(work.lane_picks, drawn * LANES, picks)
    store(work.lane_displaced, drawn * LANES, displaced)
    return states, features
