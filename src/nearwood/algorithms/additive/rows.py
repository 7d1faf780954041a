"""What both naive Bayes and the linear machines need of the rows that they sum."""

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.runtime.jit import inlined, kernel
from nearwood.runtime.simd import Lanes, Memory, convert, load, load_first, pointer

LANES = 8
#: How many elements ahead to ask for a dense X. It doubles the speed of a pass.
AHEAD = 1024

_MOST_BLOCKS = 32
_BLOCK_CELLS = 1 << 19
_ROW_OVERHEAD = 24  # In cells.


def summing_rows(n_rows: int, row_cells: int, table_cells: int) -> int:
    """Rows in each block of a sum into a table. It depends on the shape alone, and so does the sum.

    Each block has a table of its own, so the blocks are few, and far larger than the table.
    """
    work = n_rows * (row_cells + _ROW_OVERHEAD)
    n_blocks = min(_MOST_BLOCKS, max(1, work // max(_BLOCK_CELLS, 64 * table_cells)))
    return -(-n_rows // (1 << n_blocks.bit_length() - 1))


@inlined
def load_cells(X: Memory, offset: int, size: int) -> Lanes:
    """LANES cells as float64. They may run on into the next row, but not past `size` cells."""
    if offset + LANES <= size:
        return convert(load(X, offset, LANES), np.float64)
    return convert(load_first(X, offset, size - offset, LANES), np.float64)


def without_repeats(X: Matrix) -> Matrix:
    """X with entries that are stored twice added up. Rows in any order are not sorted for it."""
    if isinstance(X, SparseRows):
        last_rows = np.zeros(X.n_columns, np.int32)
        if _has_repeats(X.columns, X.starts, last_rows):
            return X.ordered()
    return X


@kernel
def _has_repeats(columns: NDArray, starts: NDArray, last_rows: NDArray) -> bool:
    column_at, last_row, found = pointer(columns), pointer(last_rows), False
    for row in range(1, len(starts)):
        for entry in range(pointer(starts)[row - 1], pointer(starts)[row]):
            column = column_at[entry]
            found |= last_row[column] == row
            last_row[column] = row
    return found
