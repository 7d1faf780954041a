"""Dense rows to answers: a block of rows at a time, through each tree's cap and down the rest."""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.candidates import ints
from nearwood.algorithms.trees.caps import TILE, Block, cross_cap, make_tiles
from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.algorithms.trees.descent import descend
from nearwood.algorithms.trees.keys import (
    as_keys,
    write_codes,
    write_keys,
    write_keys_twice,
)
from nearwood.algorithms.trees.votes import Answers, add_leaves, begin_answers, finish_answers
from nearwood.runtime.jit import inlined, kernel, subroutine
from nearwood.runtime.simd import (
    Memory,
    at,
    lane_numbers,
    pointer,
    recast,
    store,
)

WALKERS = 256  # A few rows walk several trees at once, to have about this many.
_ROWS_FOR_CAPS = 8
_CACHED_NODES = 1024


def scratch_length(block_rows: int, stride: int, width: int, key_bytes: int) -> int:
    """How many int64 `walk_dense` needs for blocks of so many rows."""
    walkers = max(block_rows, WALKERS) + 2 * LANES
    return (block_rows + TILE) * (stride * key_bytes // 4 + width) + 6 * walkers + 4 * LANES


@inlined
def _carve(
    model: Work, scratch: NDArray[np.int64], n_rows: int, stride: int, mask: int
) -> tuple[Block, Memory]:
    """A block in the scratch memory, in the order of its fields, and room for its rows' sums."""
    keys = as_keys(model, at(scratch, -np.int64(scratch.ctypes.data) % 64 // 8))
    cells, walkers = (n_rows + TILE - 1 & -TILE) * stride, max(n_rows, WALKERS) + 2 * LANES & -LANES
    tiles, wide = at(keys, cells + LANES), at(keys, 2 * cells + LANES)
    narrow = recast(at(wide, 2 * walkers), np.int32)
    lists = _four(narrow, walkers) + _four(at(narrow, 4 * walkers), walkers)
    sums = recast(at(narrow, 8 * walkers), np.float64)
    return Block(n_rows, stride, mask, keys, tiles, wide, at(wide, walkers), *lists), sums


@inlined
def _four(memory: Memory, length: int) -> tuple[Memory, ...]:
    return memory, at(memory, length), at(memory, 2 * length), at(memory, 3 * length)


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
        descend(model, block, walkers)
        for tree in range(first, stop):
            add_leaves(model, answers, tree, at(block.leaf, (tree - first) * n), n)
    finish_answers(model, answers, n)


@inlined
def _read_through(model: Work, block: Block, root: int, end: int) -> None:
    """Read a tree in order, which is far quicker than missing each line. Mere hints get dropped."""
    seen = 0
    for word in range(2 * root, 2 * end, 8 if model.double else 16):
        seen ^= model.nodes[word]
    block.listed[0] = seen
