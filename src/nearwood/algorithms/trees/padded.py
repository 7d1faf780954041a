"""Matrices with room behind them, as ranks are read a vector at a time, and their transposes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from nearwood.algorithms.trees.constants import BLOCK_CELLS, LANES
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import at, pointer, transpose_block
from nearwood.runtime.threads import blocks, each


class Padded(NamedTuple):
    """A matrix, and its bytes with the room behind them."""

    cells: NDArray[Any]
    memory: NDArray[np.uint8]


def padded(shape: tuple[int, ...], dtype: DTypeLike) -> Padded:
    memory = np.empty(shape[0] * shape[1] * np.dtype(dtype).itemsize + 4 * LANES, np.uint8)
    return Padded(np.ndarray(shape, dtype, memory), memory)


def transposed(matrix: Padded, threads: int) -> Padded:
    cells = matrix.cells
    result = padded(cells.shape[::-1], cells.dtype)
    if cells.size <= BLOCK_CELLS // 4:
        result.cells[:] = cells.T
        return result
    tall = len(cells) >= cells.shape[1]
    step = max(BLOCK_CELLS // min(cells.shape) & -64, 64)

    def copy_block(span: tuple[int, int]) -> None:
        spans = (*span, 0, cells.shape[1]) if tall else (0, len(cells), *span)
        _transpose(cells, result.cells, np.empty(LANES, np.int64), *spans)

    each(copy_block, blocks(max(cells.shape), step), threads)
    return result


@kernel
def _transpose(
    source: NDArray, out: NDArray, starts: NDArray, top: int, bottom: int, left: int, right: int
) -> None:
    n_rows, n_columns = source.shape
    cells, target = pointer(source), pointer(out)
    if min(bottom - top, right - left) < LANES:
        for j in range(left, right):
            for i in range(top, bottom):
                target[j * n_rows + i] = cells[i * n_columns + j]
        return
    for i in range(LANES):
        starts[i] = i * n_columns
    for band in range(top, bottom, 4 * LANES):
        for column in range(left, right, LANES):
            for row in range(band, min(band + 4 * LANES, bottom), LANES):
                i, j = min(row, bottom - LANES), min(column, right - LANES)  # The last overlap.
                corner = at(cells, i * n_columns + j)
                transpose_block(corner, starts, at(target, j * n_rows + i), n_rows)
