"""Binary search among pairs of numbers, ordered by their first and then by their second.

A search waits for each comparison, and no processor can guess it. So many values take each step
together, by arithmetic instead of a branch, and their waits overlap.
"""

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import kernel

_TOGETHER = 256


def count_below(cuts: NDArray[np.complex128], pairs: NDArray[np.complex128]) -> NDArray[np.int64]:
    """What `cuts.searchsorted(pairs)` gives, where there is no NaN."""
    counts = np.zeros(len(pairs), np.int64)
    _bisect(cuts.view(np.float64), pairs.view(np.float64), counts)
    return counts


@kernel
def _bisect(cuts: NDArray, pairs: NDArray, counts: NDArray) -> None:
    for start in range(0, len(counts), _TOGETHER):
        choices = len(cuts) // 2 + 1  # The answer is among counts[i] + range(choices).
        while choices > 1:
            half = choices >> 1
            for i in range(start, min(start + _TOGETHER, len(counts))):
                at, first, second = 2 * (counts[i] + half - 1), pairs[2 * i], pairs[2 * i + 1]
                is_below = (cuts[at] < first) | ((cuts[at] == first) & (cuts[at + 1] < second))
                counts[i] += half * is_below
            choices -= half
