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
from nearwood.algorithms.trees.votes import (
    CLASSES,
    Answers,
    add_leaves,
    begin_answers,
    finish_answers,
    list_undecided,
)
from nearwood.runtime.jit import ZERO, inlined, kernel, subroutine
from nearwood.runtime.simd import (
    Memory,
    at,
    lane_numbers,
    load,
    pointer,
    recast,
    store,
)

WALKERS = 256  # A few rows walk several trees at once, to have about this many.
_ROWS_FOR_CAPS = 8
_CACHED_NODES = 1024
_COUNTS = 12  # From halfway on, decided rows are looked for after each such part of the trees.


def scratch_length(block_rows: int, stride: int, width: int, key_bytes: int) -> int:
    """How many int64 `walk_dense` needs for blocks of so many rows."""
    walkers = max(block_rows, WALKERS) + 2 * LANES
    return (block_rows + TILE) * (stride * key_bytes // 4 + width) + 7 * walkers + 4 * LANES


@inlined
def _carve(
    model: Work, scratch: NDArray[np.int64], n_rows: int, stride: int, mask: int
) -> tuple[Block, Memory]:
    """A block in the scratch memory, in the order of its fields, and room for its rows' sums."""
    keys = as_keys(model, at(scratch, -np.int64(scratch.ctypes.data) % 64 // 8))
    cells, walkers = (n_rows + TILE - 1 & -TILE) * stride, max(n_rows, WALKERS) + 2 * LANES & -LANES
    tiles, wide = at(keys, cells + LANES), at(keys, 2 * cells + LANES)
    narrow = recast(at(wide, 2 * walkers), np.int32)
    second, third = at(narrow, 3 * walkers), at(narrow, 6 * walkers)
    lists = _three(narrow, walkers) + _three(second, walkers) + _three(third, walkers)
    sums = recast(at(narrow, 9 * walkers), np.float64)
    return Block(n_rows, stride, mask, keys, tiles, wide, at(wide, walkers), *lists), sums


@inlined
def _three(memory: Memory, length: int) -> tuple[Memory, ...]:
    return memory, at(memory, length), at(memory, 2 * length)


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
        answers = Answers(mode, first, pointer(means), pointer(indices), excluded, sums, block.rows)
        _walk_block(model, block, answers)
    return True


@subroutine
def _walk_block(model: Work, block: Block, answers: Answers) -> None:
    n_rows, first = block.n_rows, ZERO
    capped = n_rows >= _ROWS_FOR_CAPS and block.stride <= 4 * model.n_trees + 8
    next_count = model.n_trees // 2 + 1 if answers.mode == CLASSES else model.n_trees
    begin_answers(model, answers, n_rows)
    has_tiles = not capped
    while first < model.n_trees and block.n_rows:
        if not has_tiles:
            make_tiles(model, block)
        n, has_tiles = block.n_rows, True
        stop = min(first + max(1, WALKERS // n), model.n_trees)
        _walk_trees(model, block, first, stop, capped)
        for tree in range(first, stop):
            add_leaves(model, answers, tree, at(block.leaf, (tree - first) * n), n)
        if next_count <= stop < model.n_trees:
            kept = list_undecided(model, answers, block.leaf, n, block.listed)
            next_count = stop + model.n_trees // _COUNTS + 1
            # A cell of a tile costs about a sixteenth of a walk.
            if (n - kept) * (model.n_trees - stop) * 16 > kept * block.stride * capped:
                for i in range(0, kept, LANES):
                    store(block.rows, i, load(block.listed, i, LANES))
                block, has_tiles = Block(kept, *block[1:]), not capped
        first = stop
    finish_answers(model, answers, n_rows)


@inlined
def _walk_trees(model: Work, block: Block, first: int, stop: int, capped: bool) -> None:
    """Note the leaf that each row reaches in each of these trees."""
    n, walkers = block.n_rows, ZERO
    for tree in range(first, stop):
        if capped:
            walkers = cross_cap(model, block, tree, (tree - first) * n, walkers)
            continue
        for i in range(0, n, LANES):
            store(block.position, walkers + i, ints(model.roots[tree]))
            store(block.offset, walkers + i, load(block.rows, i, LANES) * block.stride)
            store(block.slot, walkers + i, lane_numbers(LANES) + (walkers + i))
        walkers += n
    root, end = model.roots[first], model.roots[stop]  # Only now, as tiles would push it out again.
    if _CACHED_NODES < end - root < 48 * walkers:
        _read_through(model, block, root, end)
    descend(model, block, walkers)


@inlined
def _read_through(model: Work, block: Block, root: int, end: int) -> None:
    """Read a tree in order, which is far quicker than missing each line. Mere hints get dropped."""
    seen = 0
    for word in range(2 * root, 2 * end, 8 if model.double else 16):
        seen ^= model.nodes[word]
    block.listed[0] = seen
