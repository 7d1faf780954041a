"""Rows to leaves, with hundreds of walkers in flight.

One walker would wait for each node to arrive, and mispredict half its branches. Here a step has
no branch, eight walkers step in turn, and a sweep drops those that have reached a leaf.
"""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.caps import TILE, Block, cross_cap, make_tiles
from nearwood.algorithms.trees.constants import LANES, Word, Work
from nearwood.algorithms.trees.keys import (
    as_keys,
    write_codes,
    write_keys,
    write_keys_twice,
)
from nearwood.algorithms.trees.subsets import passes_filter
from nearwood.algorithms.trees.votes import Answers, add_leaves, begin_answers, finish_answers
from nearwood.runtime.jit import inlined, kernel, subroutine
from nearwood.runtime.simd import (
    Memory,
    at,
    count,
    first_lanes,
    lane_numbers,
    load,
    pointer,
    recast,
    store,
    store_packed,
)

WALKERS = 256  # A few rows walk several trees at once, to have about this many.
_ROWS_FOR_CAPS = 8
_CACHED_NODES = 1024


def scratch_length(block_rows: int, stride: int, width: int, key_bytes: int) -> int:
    """How many int64 `walk_dense` needs for blocks of so many rows."""
    walkers = max(block_rows, WALKERS) + 2 * LANES
    return (block_rows + TILE) * (stride * key_bytes // 4 + width) + 3 * walkers + 4 * LANES


@inlined
def _carve(
    model: Work, scratch: NDArray[np.int64], n_rows: int, stride: int, mask: int
) -> tuple[Block, Memory]:
    """A block in the scratch memory, and room for its rows' sums."""
    keys = as_keys(model, at(scratch, -np.int64(scratch.ctypes.data) % 64 // 8))
    cells, walkers = (n_rows + TILE - 1 & -TILE) * stride, max(n_rows, WALKERS) + 2 * LANES & -LANES
    position = recast(at(keys, 2 * cells + LANES), np.int32)
    offset, slot, leaf = at(position, walkers), at(position, 2 * walkers), at(position, 3 * walkers)
    walking, sums = at(position, 4 * walkers), recast(at(position, 5 * walkers), np.float64)
    tiles = at(keys, cells + LANES)
    return Block(n_rows, stride, mask, keys, tiles, position, offset, slot, leaf, walking), sums


@kernel
def walk_dense(
    model: Work,
    X: NDArray,
    mode: int,
    means: NDArray[np.float64],
    indices: NDArray[np.int64],
    excluded: NDArray[np.uint8],
    scratch: NDArray[np.int64],
    block_rows: int,
    start: int,
    stop: int,
) -> bool:
    """Answer for the rows start..stop-1, as `votes.py` describes. Return False at an infinity."""
    n_columns, copy = model.n_columns, 1 << model.feature_bits
    for first in range(start, stop, block_rows):
        n, values = min(block_rows, stop - first), at(X, first * n_columns)
        block, sums = _carve(model, scratch, n, n_columns, copy - 1)
        if not write_keys(model, as_keys(model, values), n * n_columns, block.keys):
            block, sums = _carve(model, scratch, n, copy + n_columns, 2 * copy - 1)
            if not write_keys_twice(model, as_keys(model, values), n, block.stride, block.keys):
                return False
        if model.categorical:
            write_codes(model, values, n, block.stride, block.keys)
        answers = Answers(mode, first, pointer(means), pointer(indices), excluded, sums)
        _walk_block(model, block, answers)
    return True


@subroutine
def _walk_block(model: Work, block: Block, answers: Answers) -> None:
    n, together = block.n_rows, max(1, WALKERS // block.n_rows)
    capped = n >= _ROWS_FOR_CAPS and block.stride <= 4 * model.n_trees + 8
    if capped:
        make_tiles(model, block)
    begin_answers(model, answers, n)
    for first in range(0, model.n_trees, together):
        stop, walkers = min(first + together, model.n_trees), np.int64(0)
        for tree in range(first, stop):
            root, end = model.roots[tree], model.roots[tree + 1]
            if _CACHED_NODES < end - root < 48 * n:
                _read_through(model, block, root, end)
            if capped:
                walkers = cross_cap(model, block, tree, (tree - first) * n, walkers)
                continue
            for row in range(0, n, LANES):
                store(block.position, walkers + row, ints(root))
                store(block.offset, walkers + row, (lane_numbers(LANES) + row) * block.stride)
                store(block.slot, walkers + row, lane_numbers(LANES) + (walkers + row))
            walkers += n
        _descend(model, block, walkers)
        for tree in range(first, stop):
            add_leaves(model, answers, tree, at(block.leaf, (tree - first) * n), n)
    finish_answers(model, answers, n)


@inlined
def _read_through(model: Work, block: Block, root: int, end: int) -> None:
    """Read a tree in order, which is far quicker than missing each line. Mere hints get dropped."""
    seen = 0
    for word in range(2 * root, 2 * end, 8 if model.double else 16):
        seen ^= model.nodes[word]
    block.walking[0] = seen


@subroutine
def _descend(model: Work, block: Block, n: int) -> None:
    """Move n walkers down to their leaves, and note those."""
    position, offset, slot = block.position, block.offset, block.slot
    mask, shift, steps = block.mask, model.feature_bits + 2, model.steps
    first_leaf = model.infinity + model.lowest
    while n:
        store(position, n, ints(position[0]))
        store(offset, n, ints(offset[0]))
        for j in range(0, n, 8):
            some, some_rows = _load_four(position, j), _rows_of_four(block, j)
            others, other_rows = _load_four(position, j + 4), _rows_of_four(block, j + 4)
            for _ in range(steps):
                some = _step_four(model, some, some_rows, mask, shift)
                others = _step_four(model, others, other_rows, mask, shift)
            position[j], position[j + 1], position[j + 2], position[j + 3] = some
            position[j + 4], position[j + 5], position[j + 6], position[j + 7] = others
        for j in range(n):
            node = np.int64(position[j])
            block.leaf[slot[j]] = model.nodes[2 * node] - first_leaf
            block.walking[j] = model.nodes[2 * node + 1] != 0
        kept = 0
        for j in range(0, n, LANES):
            walking = (load(block.walking, j, LANES) > 0) & first_lanes(n - j, LANES)
            store_packed(position, kept, load(position, j, LANES), walking)
            store_packed(offset, kept, load(offset, j, LANES), walking)
            store_packed(slot, kept, load(slot, j, LANES), walking)
            kept += count(walking)
        n = kept


@inlined
def _load_four(memory: Memory, j: int) -> tuple[Word, ...]:
    a, b, c, d = memory[j], memory[j + 1], memory[j + 2], memory[j + 3]
    return np.int64(a), np.int64(b), np.int64(c), np.int64(d)


@inlined
def _rows_of_four(block: Block, j: int) -> tuple[Memory, ...]:
    a, b, c, d = _load_four(block.offset, j)
    return at(block.keys, a), at(block.keys, b), at(block.keys, c), at(block.keys, d)


@inlined
def _step_four(model: Work, nodes: tuple, rows: tuple, mask: int, shift: int) -> tuple[int, ...]:
    return (
        _step(model, nodes[0], rows[0], mask, shift),
        _step(model, nodes[1], rows[1], mask, shift),
        _step(model, nodes[2], rows[2], mask, shift),
        _step(model, nodes[3], rows[3], mask, shift),
    )


@inlined
def _unsigned(model: Work, word: int) -> Word:
    return np.uint64(word) if model.double else np.uint32(word)


@inlined
def _step(model: Work, node: int, row: Memory, mask: int, shift: int) -> int:
    threshold, link = model.nodes[2 * node], np.int64(model.nodes[2 * node + 1])
    return node + (link >> shift) + goes_right(model, threshold, link, row[link & mask], shift)


@inlined
def goes_right(model: Work, threshold: int, link: int, key: int, shift: int) -> Word:
    """1 or 0."""
    right = np.int64(_unsigned(model, threshold) < _unsigned(model, key))
    return right & passes_filter(model, threshold, link, key, shift) if model.categorical else right
