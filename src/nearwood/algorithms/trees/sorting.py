"""Sorting keys, for the searches that must meet the rows in order."""

import numpy as np

from nearwood.algorithms.trees.candidates import clip, ints
from nearwood.algorithms.trees.constants import LANES, SMALL, Work
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Memory, at, lane_numbers, load, store, where

MAX_DIGIT_BITS = 11
PLACE = (1 << 32) - 1  # The bits of a sorted entry that say where its key was.


@kernel
def sort_keys(work: Work, offset: int, n: int, low: int, high: int) -> None:
    """Fill `sorted` with key << 32 | j for keys[offset + j], rising, and then high << 32.

    Keys are clipped to low..high first. Equal keys keep their order.
    """
    if n <= SMALL:
        _place_by_counting(work, at(work.keys, offset), n, low, high)
    else:
        _sort_by_digits(work, at(work.keys, offset), n, low, high)
    work.sorted[n] = high << 32


@inlined
def _place_by_counting(work: Work, keys: Memory, n: int, low: int, high: int) -> None:
    clipped, places = work.digit_counts, at(work.digit_counts, SMALL)
    for j in range(0, n, LANES):
        store(clipped, j, clip(load(keys, j, LANES), low, high))
    for j in range(0, n, LANES):
        key, place = load(clipped, j, LANES), ints(0)
        for other in range(n):
            limit = where(lane_numbers(LANES) + j > other, key + 1, key)
            place = where(limit > clipped[other], place + 1, place)
        store(places, j, place)
    for j in range(n):
        work.sorted[places[j]] = np.int64(clipped[j]) << 32 | j


@inlined
def _sort_by_digits(work: Work, keys: Memory, n: int, low: int, high: int) -> None:
    """A radix sort from the lowest digit, with digits as wide as the rows can pay for."""
    key_bits, widest = 1, MAX_DIGIT_BITS if n > 1000 else 7
    while high - low >> key_bits:
        key_bits += 1
    passes = (key_bits + widest - 1) // widest
    bits = (key_bits + passes - 1) // passes
    source, target = (work.unsorted, work.sorted) if passes & 1 else (work.sorted, work.unsorted)
    for j in range(n):
        source[j] = np.int64(min(max(keys[j], low), high)) << 32 | j
    counts, lowest, mask = work.digit_counts, low << 32, (1 << bits) - 1
    for shift in range(32, 32 + passes * bits, bits):
        for digit in range(mask + 1):
            counts[digit] = 0
        for j in range(n):
            counts[source[j] - lowest >> shift & mask] += 1
        before = 0
        for digit in range(mask + 1):
            counts[digit], before = before, before + counts[digit]
        for j in range(n):
            entry = source[j]
            digit = entry - lowest >> shift & mask
            place = counts[digit]
            target[place], counts[digit] = entry, place + 1
        source, target = target, source
