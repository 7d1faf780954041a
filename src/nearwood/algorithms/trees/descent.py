"""Walkers down to their leaves, one level at a time.

One walker would wait for each node to arrive, and mispredict half its branches. Here all take a
step together, sixteen in a vector and with no branch, so that their waits overlap. Those that have
reached a leaf are packed into another list.
"""

import numpy as np

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.caps import Block
from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.algorithms.trees.subsets import passes_filter
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Lanes,
    at,
    convert,
    count,
    first_lanes,
    gather,
    lane_numbers,
    load,
    recast,
    store,
    store_packed,
    where,
)

_PARTY = 2048  # Walkers that go together, so that their lists and rows stay in the cache.


@subroutine
def descend(model: Work, block: Block, n_walkers: int) -> None:
    """Move the walkers down, and note their leaves. The last go first, as packing spills onward."""
    size = (n_walkers // (n_walkers // _PARTY + 1) + LANES) & -LANES
    for first in range((n_walkers - 1) // size * size, -1, -size):
        lists = at(block.position, first), at(block.offset, first), at(block.slot, first)
        _descend_party(
            model, Block(*(block[:7] + lists + block[10:])), min(size, n_walkers - first)
        )


@inlined
def _descend_party(model: Work, block: Block, n_walkers: int) -> None:
    n = n_walkers
    while n:
        n = _go_left(model, block, n, n_walkers - n)
        store(block.cell, n, ints(0))
        for j in range(0, n, LANES):
            keys = gather(block.keys, load(block.cell, j, LANES))
            right = load(block.threshold, j, LANES) ^ model.lowest < keys ^ model.lowest
            position = load(block.position, j, LANES)
            store(block.position, j, where(right, position + 1, position))
        if model.categorical:
            _apply_filters(model, block, n)
    for j in range(n_walkers):
        block.leaf[block.done_slot[j]] = block.done_leaf[j]


@inlined
def _go_left(model: Work, block: Block, n: int, n_done: int) -> int:
    """Move each walker to its left child, note what its split asks, and count those left."""
    kept, first_leaf = 0, model.infinity + model.lowest
    store(block.position, n, ints(0))
    for j in range(0, n, LANES):
        position, real = load(block.position, j, LANES), first_lanes(n - j, LANES)
        threshold, link = _read_nodes(model, position)
        offset, slot = load(block.offset, j, LANES), load(block.slot, j, LANES)
        walking, done = (link != 0) & real, (link == 0) & real
        store_packed(block.done_slot, n_done + j - kept, slot, done)
        store_packed(block.done_leaf, n_done + j - kept, _narrow(threshold - first_leaf), done)
        store_packed(
            block.position, kept, position + _narrow(link >> model.feature_bits + 2), walking
        )
        store_packed(block.offset, kept, offset, walking)
        store_packed(block.slot, kept, slot, walking)
        store_packed(block.cell, kept, offset + _narrow(link & block.mask), walking)
        store_packed(block.threshold, kept, threshold, walking)
        if model.categorical:
            store_packed(block.link, kept, link, walking)
        kept += count(walking)
    return kept


@inlined
def _read_nodes(model: Work, position: Lanes) -> tuple[Lanes, Lanes]:
    if model.double:
        words = convert(position, np.int64) * 2
        return gather(model.nodes, words), gather(at(model.nodes, 1), words)
    pairs = gather(recast(model.nodes, np.int64), position)
    return _narrow(pairs), _narrow(pairs >> 32)


@inlined
def _narrow(words: Lanes) -> Lanes:
    return convert(words, np.int32)


@inlined
def _apply_filters(model: Work, block: Block, n: int) -> None:
    """At a split of a category every walker has gone right. Take back those that go left."""
    n_listed, shift = 0, model.feature_bits + 2
    for j in range(0, n, LANES):
        chosen = (load(block.link, j, LANES) & 1 << shift - 1 != 0) & first_lanes(n - j, LANES)
        store_packed(block.listed, n_listed, lane_numbers(LANES) + j, chosen)
        n_listed += count(chosen)
    for i in range(n_listed):
        j = block.listed[i]
        key = block.keys[block.cell[j]]
        block.position[j] -= ~passes_filter(model, block.threshold[j], block.link[j], key) & 1
