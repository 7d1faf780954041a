"""Rows to the keys that `layout.py` compares, checked for infinity on the way.

If a block of rows has a missing value, each row is written twice: with that value below all
others, for the splits that send it left, and above. A bit of the link then picks the copy.
"""

import numpy as np

from nearwood.algorithms.trees.constants import LANES, Work
from nearwood.algorithms.trees.subsets import code_of
from nearwood.runtime.jit import inlined, subroutine
from nearwood.runtime.simd import (
    Lanes,
    Memory,
    at,
    bits,
    lane_max,
    load,
    load_first,
    maximum,
    recast,
    splat_as,
    store,
    store_first,
    where,
)


@inlined
def as_keys(model: Work, memory: Memory) -> Memory:
    """A pointer to integers as wide as this layout's keys."""
    return recast(memory, np.int64) if model.double else recast(memory, np.int32)


@inlined
def _key_of(model: Work, cells: Lanes) -> Lanes:
    return where(cells < 0, -cells, cells ^ model.lowest)


@subroutine
def write_keys(model: Work, cells: Memory, n: int, keys: Memory) -> bool:
    """Convert n floats' bits. Return whether all are finite."""
    largest, whole, magnitude = splat_as(cells, 0, LANES), n & -LANES, ~model.lowest
    for i in range(0, whole, LANES):
        some = load(cells, i, LANES)
        largest = maximum(largest, some & magnitude)
        store(keys, i, _key_of(model, some))
    some = load_first(cells, whole, n - whole, LANES)
    store(keys, whole, _key_of(model, some))
    return lane_max(maximum(largest, some & magnitude)) < model.infinity


@subroutine
def write_keys_twice(model: Work, cells: Memory, n_rows: int, stride: int, keys: Memory) -> bool:
    """Convert rows with missing values. Return whether none is infinite."""
    n_columns, infinite = model.n_columns, 0
    for row in range(n_rows):
        for j in range(0, n_columns, LANES):
            some = load_first(cells, row * n_columns + j, n_columns - j, LANES)
            size, key = some & ~model.lowest, _key_of(model, some)
            missing, low_copy = size > model.infinity, at(keys, row * stride + j)
            store_first(low_copy, 0, n_columns - j, where(missing, 0, key))
            store(low_copy, stride - n_columns, where(missing, model.infinity ^ model.lowest, key))
            infinite |= bits(size == model.infinity)
    return infinite == 0


@subroutine
def write_codes(model: Work, values: Memory, n_rows: int, stride: int, keys: Memory) -> None:
    """Overwrite the keys of the category columns, in both copies."""
    n_columns = model.n_columns
    for column in range(n_columns):
        for row in range(n_rows if model.n_levels[column] else 0):
            place, key = (
                row * stride + column,
                code_of(model, values[row * n_columns + column], column),
            )
            keys[place] = keys[place + stride - n_columns] = key
