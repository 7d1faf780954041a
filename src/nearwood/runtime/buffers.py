"""Arrays that start on a cache line: a vector load across two lines costs double."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

CACHE_LINE = 64

# glibc returns freed memory to the system beyond twice the largest block that it has seen freed,
# and faulting it in again costs a small fit up to a tenth. This untouched block raises that mark.
np.empty(1 << 24, np.uint8)


def aligned_empty(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like np.empty."""
    return _align(np.empty, shape, np.dtype(dtype))


def aligned_zeros(shape: int | tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like np.zeros: pages that are never touched cost nothing."""
    return _align(np.zeros, shape, np.dtype(dtype))


def round_up(count: int, multiple: int) -> int:
    """The least multiple of `multiple` that is at least `count`."""
    return -(-count // multiple) * multiple


def _align(allocate: Any, shape: int | tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = math.prod(shape) if isinstance(shape, tuple) else shape
    raw = allocate(size * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, raw, -raw.__array_interface__["data"][0] % CACHE_LINE)
