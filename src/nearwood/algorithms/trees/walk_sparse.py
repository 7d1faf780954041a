"""Sparse rows to leaves, in parties of 64.

A tree of words is hundreds of levels deep, and at nearly every split a row has a zero. So rows
travel together as the bits of one integer. Each column has the like integer of the rows that store
it, and a split looks at a row's value only where the two meet.
"""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import Word, Work
from nearwood.algorithms.trees.subsets import code_of, passes_filter
from nearwood.algorithms.trees.votes import Answers, add_leaves, begin_answers, finish_answers
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at, first_bit, pointer, recast

PARTY = 64


def sparse_scratch_length(n_columns: int, width: int) -> int:
    """How many zeroed int64 `walk_sparse` needs."""
    return n_columns + PARTY * (4 + width)


@kernel
def walk_sparse(
    model: Work,
    values: NDArray[np.float64],
    columns: NDArray[np.int32],
    starts: NDArray[np.int64],
    mode: int,
    means: NDArray[np.float64],
    indices: NDArray[np.int64],
    excluded: NDArray[np.uint8],
    scratch: NDArray[np.int64],
    block_rows: int,
    start: int,
    stop: int,
) -> bool:
    """Like `walk_dense`, for finite rows whose columns are in order."""
    stored, stack = pointer(scratch), at(scratch, model.n_columns)
    leaf, sums = recast(at(stack, 2 * PARTY), np.int32), recast(at(stack, 3 * PARTY), np.float64)
    numbers = recast(at(sums, PARTY * model.width), np.int32)
    for first in range(start, stop, PARTY):
        n, rows = min(PARTY, stop - first), (pointer(values), pointer(columns), at(starts, first))
        for row in range(n):
            for entry in range(starts[first + row], starts[first + row + 1]):
                stored[columns[entry]] |= 1 << row
        answers = Answers(mode, first, pointer(means), pointer(indices), excluded, sums, numbers)
        begin_answers(model, answers, n)
        for tree in range(model.n_trees):
            stack[0], stack[1] = model.roots[tree], ~(-2 << n - 1)
            _descend(model, rows, stored, stack, leaf)
            add_leaves(model, answers, tree, leaf, n)
        finish_answers(model, answers, n)
        for entry in range(starts[first], starts[first + n]):
            stored[columns[entry]] = 0
    return True


@inlined
def _descend(model: Work, rows: tuple, stored: Memory, stack: Memory, leaf: Memory) -> None:
    """Take the party on the stack, a pair (node, rows), to its leaves."""
    top, mask, shift = 2, (1 << model.feature_bits) - 1, model.feature_bits + 2
    while top:
        top -= 2
        node, party = stack[top], stack[top + 1]
        while model.nodes[2 * node + 1]:
            link = model.nodes[2 * node + 1]
            threshold, column, left = model.nodes[2 * node], link & mask, node + (link >> shift)
            side = _goes_right(model, threshold, link, model.lowest)  # For a zero.
            unsure, leaving, node = party & stored[column], 0, left + side
            while unsure:
                row, unsure = first_bit(unsure), unsure & unsure - 1
                key = _find_key(model, rows, row, column)
                leaving |= (_goes_right(model, threshold, link, key) ^ side) << row
            if leaving == party:
                node = left + 1 - side
            elif leaving:
                stack[top], stack[top + 1] = left + 1 - side, leaving
                top, party = top + 2, party ^ leaving
        while party:
            leaf[first_bit(party)] = model.nodes[2 * node] - (model.infinity + model.lowest)
            party &= party - 1


@inlined
def _goes_right(model: Work, threshold: int, link: int, key: int) -> Word:
    """1 or 0."""
    if model.categorical and link >> model.feature_bits + 1 & 1:
        return passes_filter(model, threshold, link, key) & 1
    return np.int64(np.uint64(threshold) < np.uint64(key))


@inlined
def _find_key(model: Work, rows: tuple, row: int, column: int) -> Word:
    """The key of a value that the row is known to store."""
    values, columns, starts = rows
    entry, length = starts[row], starts[row + 1] - starts[row]
    while length > 1:
        half = length >> 1
        entry, length = entry + half * (columns[entry + half] <= column), length - half
    if model.categorical and model.n_levels[column]:
        return code_of(model, values[entry], column)
    cell = np.float64(values[entry]).view(np.int64)
    return -cell if cell < 0 else cell ^ model.lowest
