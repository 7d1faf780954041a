"""Leaves surplus copies of a row out of an index.

Copies tie, and ties go to the earlier row, so only the first k copies can be among the k nearest.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at, bits, lane_numbers, lane_sum, load_first, splat

LANES = 16
_MIXER = 0x2545F491


def has_many_repeats(X: NDArray[Any]) -> bool:
    """Whether the average row has more than about 16 copies.

    Among 4 sqrt(n) of n rows, the expected number of equal pairs is 8 for each such copy.
    """
    step = max(1, math.isqrt(len(X)) // 4)
    counter = np.arange(len(X) // step)
    sample = counter * step + counter * counter % step  # Runs of rows would hide from even steps.
    return int(_earlier_copies(X, sample).sum()) > 128 * (len(X) / (16 * step**2))


def first_copies(X: NDArray[Any], k: int) -> NDArray[np.int32]:
    """The rows that have fewer than k copies before them."""
    return np.flatnonzero(_earlier_copies(X, np.arange(len(X))) < k).astype(np.int32)


def _earlier_copies(X: NDArray[Any], rows: NDArray[np.int64]) -> NDArray[np.int32]:
    latest, copies = np.zeros(2 << len(rows).bit_length(), np.int32), np.empty(len(rows), np.int32)
    _count_copies(X.view(np.int32), rows, latest, copies)
    return copies


@inlined
def _hash(row: Memory, width: int) -> int:
    state = lane_numbers(LANES) * _MIXER
    for j in range(0, width, LANES):
        state = (state ^ load_first(row, j, width - j, LANES)) * _MIXER
        state ^= state >> 15
    return lane_sum(state * splat(np.int32(_MIXER), LANES) ^ state >> 13) * _MIXER >> 24


@inlined
def _are_equal(one: Memory, other: Memory, width: int) -> bool:
    for j in range(0, width, LANES):
        if bits(load_first(one, j, width - j, LANES) != load_first(other, j, width - j, LANES)):
            return False
    return True


@kernel
def _count_copies(words: Memory, rows: Memory, latest: Memory, copies: Memory) -> None:
    """`latest` is a hash table of 1 + the position of each distinct row's last copy."""
    width, mask = words.shape[1], len(latest) - 1
    for i in range(len(rows)):
        row = at(words, rows[i] * width)
        slot = _hash(row, width) & mask
        while latest[slot] and not _are_equal(
            row, at(words, rows[latest[slot] - 1] * width), width
        ):
            slot = (slot + 1) & mask
        copies[i] = copies[latest[slot] - 1] + 1 if latest[slot] else 0
        latest[slot] = i + 1
