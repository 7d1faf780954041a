"""The random splitter of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

Each feature offers one cut, drawn evenly between its least and greatest value in the node. Missing
values go to a random side, and the levels of a category are put in a random order first.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import ints, offer, slot_keys
from nearwood.algorithms.trees.constants import LANES, MISSING_RIGHT, NONE_MISSING, Work
from nearwood.runtime.jit import inlined
from nearwood.runtime.rng import random_below, random_share
from nearwood.runtime.simd import (
    count,
    lane_max,
    lane_min,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)


@inlined
def offer_random_cut(work: Work, feature: int) -> None:
    """Offer a random cut of `values`, whose last vector is padded with copies of a real one."""
    if work.irregular and work.n_levels[feature]:
        _shuffle_levels(work)
    lows, highs, missing = splat(np.inf, LANES), splat(-np.inf, LANES), 0
    for j in range(0, work.size, LANES):
        values = load(work.values, j, LANES)
        lows, highs = minimum(values, lows), maximum(values, highs)
        if work.irregular:
            missing += count(values != values)
    low, high, side = lane_min(lows), lane_max(highs), NONE_MISSING
    if low < high:
        threshold = draw_threshold(work, low, high)
        if missing:
            work.state[0], side = random_below(work.state[0], 2)
    elif missing and low == high:
        threshold, side = np.inf, MISSING_RIGHT
    else:
        return
    keys = slot_keys(work, work.n_slots)
    for j in range(0, work.size, LANES):
        values = load(work.values, j, LANES)
        taken = values > threshold
        if work.irregular and side == MISSING_RIGHT:
            taken = ~(values <= threshold)
        store(keys, j, where(taken, 0, ints(1)))
    work.varied, work.slot_threshold[work.n_slots] = True, threshold
    offer(work, feature, 0, 1, side, 1.0)


@inlined
def draw_threshold(work: Work, low: float, high: float) -> float:
    """A number in [low, high), even where high - low overflows or a product rounds up."""
    work.state[0], share = random_share(work.state[0])
    threshold = low * (1 - share) + high * share
    return threshold if low <= threshold < high else low


@inlined
def _shuffle_levels(work: Work) -> None:
    """Replace each code by a hash of it, which is new for each draw."""
    work.state[0], salt = random_below(work.state[0], 1 << 31)
    for j in range(work.size + LANES - 1 & -LANES):
        code = work.values[j]
        if code >= 0:
            mixed = (np.int64(code) + salt) * 0x2545F4914F6CDD1D
            work.values[j] = (mixed ^ mixed >> 32) * 0x2545F4914F6CDD1D >> 11
