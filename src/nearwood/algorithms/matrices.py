"""The two forms in which features reach a model, and the checks that every model makes on them."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import (
    Record,
    require,
    require_indices,
    require_offsets,
    require_shape,
)
from nearwood.errors import InputError
from nearwood.runtime.threads import run_in_blocks

MAX_LENGTH = 2**31 - 1024  # Of either side of a table: kernels number rows and columns in 32 bits.
_BLOCK_VALUES = 1 << 18

#: Rows by columns, C-ordered, float32 or float64.
Dense: TypeAlias = NDArray[np.float32] | NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class SparseRows(Record):
    """Compressed sparse rows: row i holds values[starts[i]:starts[i + 1]], in those `columns`.

    A row's columns rise strictly, unless the model that takes it says that it needs no order.
    """

    values: NDArray[np.float64]
    columns: NDArray[np.int32]
    starts: NDArray[np.int64]
    n_columns: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.n_columns

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __getitem__(self, rows: slice | NDArray[Any]) -> "SparseRows":
        """The rows picked by a slice, a mask or an array of indices."""
        if isinstance(rows, slice) and rows.step is None:
            first, last, _ = rows.indices(len(self))
            starts = self.starts[first : max(first, last) + 1]
            entries: Any = slice(starts[0], starts[-1])
            starts = starts - starts[0]
        else:
            firsts = self.starts[:-1][rows]
            lengths = self.starts[1:][rows] - firsts
            starts = np.concatenate([[0], np.cumsum(lengths)])
            entries = np.repeat(firsts - starts[:-1], lengths) + np.arange(starts[-1])
        return SparseRows(self.values[entries], self.columns[entries], starts, self.n_columns)

    def row_numbers(self) -> NDArray[np.int64]:
        """The row of each stored value."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    def is_ordered(self) -> bool:
        """Whether the columns of each row rise strictly."""
        rises = np.ones(len(self.columns) + 1, bool)
        np.greater(self.columns[1:], self.columns[:-1], out=rises[1:-1])
        rises[self.starts] = True
        return bool(rises.all())

    def ordered(self) -> "SparseRows":
        """The same matrix with each row's columns rising, and repeated entries added up."""
        if self.is_ordered():
            return self
        matrix = self.to_scipy().copy()
        matrix.sum_duplicates()
        return from_scipy(matrix)

    def to_dense(self) -> NDArray[np.float64]:
        """The whole matrix, of ordered rows, zeros included."""
        dense = np.zeros(self.shape)
        dense[self.row_numbers(), self.columns] = self.values
        return dense

    def to_scipy(self) -> Any:
        """A SciPy csr_array, which may share this one's memory."""
        from scipy.sparse import csr_array

        starts = self.starts.astype(np.int32) if len(self.values) < 2**31 else self.starts
        return csr_array((self.values, self.columns, starts), shape=self.shape)

    def check(self) -> None:
        require(0 < self.n_columns <= MAX_LENGTH, "a sparse matrix has the wrong width")
        require_shape("a sparse matrix", self.values, None)
        require_shape("a sparse matrix", self.columns, len(self.values))
        require_offsets("a sparse matrix", self.starts, len(self.values))
        require_indices("a sparse matrix", self.columns, self.n_columns)
        require(self.is_ordered(), "a sparse matrix is out of order")


Matrix: TypeAlias = Dense | SparseRows


def kernel_ready(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """`array` in the one form that kernels are compiled for, copied only if it must be."""
    array = np.ascontiguousarray(array, dtype)
    flags = array.flags
    if not flags.aligned:
        return array.copy()
    if flags.writeable:
        return array
    # Numba would compile each kernel again for a read-only array. No kernel writes to its input.
    interface = array.__array_interface__
    interface["data"] = interface["data"][0], False
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))


def as_dense(array: NDArray[Any]) -> Dense:
    """A table of numbers as float32 where that loses nothing, else as float64."""
    _require_addressable(array.shape)
    narrow = array.itemsize <= (4 if array.dtype.kind == "f" else 2)
    return kernel_ready(array, np.float32 if narrow else np.float64)


def from_scipy(matrix: Any) -> SparseRows:
    """Any SciPy sparse matrix, with its indices checked; its rows may be out of order."""
    _require_addressable(matrix.shape)
    matrix = matrix.tocsr()
    starts, n_columns = kernel_ready(matrix.indptr, np.int64), int(matrix.shape[1])
    columns, values = matrix.indices[: starts[-1]], matrix.data[: starts[-1]]
    try:
        require_shape("indptr", starts, matrix.shape[0] + 1)
        require_offsets("indptr", starts, min(len(columns), len(values)))
        require_indices("indices", columns, n_columns)
    except InputError as fault:
        raise InputError(f"The sparse matrix is malformed: {fault}. Build it again.") from None
    return SparseRows(
        kernel_ready(values, np.float64), kernel_ready(columns, np.int32), starts, n_columns
    )


def _require_addressable(shape: tuple[int, ...]) -> None:
    if max(shape) > MAX_LENGTH:
        raise InputError(
            f"X has shape {shape}, and the limit is {MAX_LENGTH:,} rows or columns. Use a part."
        )


def require_width(X: Matrix, n_features: int) -> None:
    """Refuse rows of another width than a model was fitted on."""
    if X.shape[1] != n_features:
        raise InputError(
            f"X has {X.shape[1]} features, but the model is expecting {n_features} features as "
            "input. Pass the columns that it was fitted on, in the same order."
        )


def require_finite(X: Matrix, *, allow_missing: bool = False, threads: int = 1) -> None:
    """Refuse infinity, and NaN unless `allow_missing`, naming the first cell at fault."""
    values = X.values if isinstance(X, SparseRows) else X.reshape(-1)

    def first_fault(start: int, stop: int) -> int:
        block = values[start:stop]
        sound = ~np.isinf(block) if allow_missing else np.isfinite(block)
        place = int(sound.argmin())
        return len(values) if sound[place] else start + place

    faults = run_in_blocks(
        first_fault, n_rows=len(values), block_rows=_BLOCK_VALUES, threads=threads
    )
    place = min(faults, default=len(values))
    if place == len(values):
        return
    if isinstance(X, SparseRows):
        row, column = int(np.searchsorted(X.starts, place, "right")) - 1, int(X.columns[place])
    else:
        row, column = divmod(place, X.shape[1])
    cell = f"at row {row}, column {column} (counting from 0)"
    if np.isnan(values[place]):
        raise InputError(
            f"Input X contains NaN {cell}. Fill or drop the missing values, or use a model that "
            "takes them, such as a tree or a forest."
        )
    raise InputError(f"Input X contains infinity {cell}. Replace it with a finite number.")
