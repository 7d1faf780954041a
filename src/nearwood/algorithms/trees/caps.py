"""The top of a tree, tested on sixteen rows at once instead of being walked.

A tree's 31 busiest splits form its *cap*, which has 32 *exits*. Each split that says "right"
strikes the exits on its left from a set of 32 bits, and the first exit left is where the row comes
out (Lucchese and others, QuickScorer, 2015). Rows are read from *tiles*, sixteen side by side.
"""

from typing import NamedTuple

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Memory,
    at,
    count,
    first_lanes,
    gather,
    lane_numbers,
    leading_zeros,
    load,
    store,
    store_packed,
    where,
)

CAP = 32
TILE = 4 * LANES


class Block(NamedTuple):
    """Rows on their way through the trees, and the *walkers*: one for a row in a tree."""

    n_rows: int
    stride: int  # From one row's keys to the next one's.
    mask: int  # The bits of a link that say where in a row its key is.
    keys: Memory
    tiles: Memory
    threshold: Memory  # The two words of each walker's last split.
    link: Memory
    position: Memory  # Each walker's node,
    offset: Memory  # its row's place in `keys`,
    slot: Memory  # its place in `leaf`,
    cell: Memory  # and the place in `keys` that its split asks for.
    leaf: Memory  # The payload that each row has reached, tree after tree.
    listed: Memory  # Some walkers' numbers.
    done_slot: Memory  # The slot and the payload of each walker that has arrived.
    done_leaf: Memory
    rows: Memory  # The n_rows that still need the trees.


@inlined
def build_cap(model: Work, tree: int, rows: Memory) -> None:
    """Choose the splits that most training `rows` passed. An exit is a node, or ~payload."""
    root, shift = model.roots[tree], model.feature_bits + 2
    nodes, exits = at(model.nodes, 2 * root), at(model.cap_exits, tree * CAP)
    struck, n = at(model.cap_survivors, tree * CAP), 0
    while n < CAP - 1:
        pick, most = -1, -1
        for e in range(n + 1):
            link = nodes[2 * exits[e] + 1]
            if link and not link >> shift - 1 & 1 and rows[exits[e]] > most:
                pick, most = e, rows[exits[e]]
        if pick < 0:
            break
        node, bit = exits[pick], 1 << CAP - 1 - pick
        for e in range(n, pick, -1):
            exits[e + 1] = exits[e]
        exits[pick] = node + (nodes[2 * node + 1] >> shift)
        exits[pick + 1] = exits[pick] + 1
        for k in range(n):  # The exit that was picked is now two.
            struck[k] = struck[k] & -bit | (struck[k] & 2 * bit - 1) >> 1
        struck[n] = bit
        model.cap_nodes[2 * (tree * CAP + n)] = nodes[2 * node] ^ model.lowest
        model.cap_nodes[2 * (tree * CAP + n) + 1] = nodes[2 * node + 1]
        n += 1
    for e in range(n + 1):
        node, struck[e] = exits[e], ~struck[e]
        exits[e] = (
            root + node
            if nodes[2 * node + 1]
            else ~((nodes[2 * node] ^ model.lowest) - model.infinity)
        )
    model.cap_sizes[tree] = n


@inlined
def make_tiles(model: Work, block: Block) -> None:
    """tiles[i // 16, column, i % 16] = keys[rows[i], column], signed, which suits vectors."""
    for i in range(0, block.n_rows, LANES):
        rows = where(first_lanes(block.n_rows - i, LANES), load(block.rows, i, LANES), 0)
        for column in range(block.stride):
            keys = gather(at(block.keys, column), rows * block.stride)
            store(block.tiles, i * block.stride + column * LANES, keys ^ model.lowest)


@subroutine
def cross_cap(model: Work, block: Block, tree: int, first_slot: int, walkers: int) -> int:
    """Take all rows through a cap, and add a walker for each that meets no leaf. Count them."""
    nodes, survivors = at(model.cap_nodes, 2 * tree * CAP), at(model.cap_survivors, tree * CAP)
    n, stride, numbers = block.n_rows, block.stride, lane_numbers(LANES)
    for first in range(0, n, TILE):
        tiles, a = at(block.tiles, first * stride), ints(-1)
        b = c = d = a
        for k in range(model.cap_sizes[tree]):
            keys, threshold = at(tiles, (nodes[2 * k + 1] & block.mask) * LANES), nodes[2 * k]
            a = where(load(keys, 0, LANES) > threshold, a & survivors[k], a)
            b = where(load(keys, LANES * stride, LANES) > threshold, b & survivors[k], b)
            c = where(load(keys, 2 * LANES * stride, LANES) > threshold, c & survivors[k], c)
            d = where(load(keys, 3 * LANES * stride, LANES) > threshold, d & survivors[k], d)
        for row in range(first, min(first + TILE, n), LANES):
            exits = gather(at(model.cap_exits, tree * CAP), leading_zeros(a))
            a, b, c = b, c, d
            walking = (exits >= 0) & first_lanes(n - row, LANES)
            store(block.leaf, first_slot + row, ~exits)
            store_packed(block.position, walkers, exits, walking)
            store_packed(block.offset, walkers, load(block.rows, row, LANES) * stride, walking)
            store_packed(block.slot, walkers, numbers + (first_slot + row), walking)
            walkers += count(walking)
    return walkers
