"""Distances between sets. A row's members are its columns that are not 0, packed as bits.

Each formula takes how many members `both` rows have, how many only `one` or only the `other` has,
and the number of columns. 0 / 0 is NaN, which ranks last.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.jit import Compiled, inlined
from nearwood.runtime.simd import Memory, at, count_bits


def as_bits(X: NDArray[Any]) -> NDArray[np.int64]:
    """The rows as the measures take them."""
    words = np.zeros((len(X), -(-X.shape[1] // 64)), np.int64)
    words.view(np.uint8)[:, : -(-X.shape[1] // 8)] = np.packbits(X != 0, axis=1)
    return words


def _on_counts(function: Any) -> Compiled:
    formula = inlined(function)

    @inlined
    def measure(X: Memory, row: int, Q: Memory, query: int, weights: Memory, p: float) -> float:
        n_words = X.shape[1]
        x, q, both, differing, one = at(X, row * n_words), at(Q, query * n_words), 0, 0, 0
        for j in range(n_words):
            both += count_bits(x[j] & q[j])
            differing += count_bits(x[j] ^ q[j])
            one += count_bits(x[j] & ~q[j])  # Left out by the compiler where only the sum matters.
        return formula(both, one, differing - one, len(weights))

    return measure


@_on_counts
def _jaccard(both: int, one: int, other: int, width: int) -> float:
    return (one + other) / max(both + one + other, 1)


@_on_counts
def _dice(both: int, one: int, other: int, width: int) -> float:
    return (one + other) / (2 * both + one + other)


@_on_counts
def _rogers_tanimoto(both: int, one: int, other: int, width: int) -> float:
    return 2 * (one + other) / (width + one + other)


@_on_counts
def _russell_rao(both: int, one: int, other: int, width: int) -> float:
    return (width - both) / width


@_on_counts
def _sokal_sneath(both: int, one: int, other: int, width: int) -> float:
    return 2 * (one + other) / (both + 2 * (one + other))


@_on_counts
def _yule(both: int, one: int, other: int, width: int) -> float:
    return 2 * one * other / max(both * (width - both - one - other) + one * other, 1)


MEASURES = {
    "jaccard": _jaccard,
    "dice": _dice,
    "rogerstanimoto": _rogers_tanimoto,
    "russellrao": _russell_rao,
    "sokalsneath": _sokal_sneath,
    "yule": _yule,
}
