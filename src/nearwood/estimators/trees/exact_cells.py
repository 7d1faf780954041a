"""Cells with more digits than float64 keeps, such as 19-digit serials and nanosecond dates.

A cell is held as a pair: the float64 that stands for it, and the remainder that this leaves out.
A pair is a complex number, only because NumPy sorts those by one part and then by the other.
"""

from collections.abc import Collection, Iterator
from decimal import Decimal
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense, Matrix
from nearwood.frames import cells_at, columns_of, is_frame, ticks_of

Pairs = NDArray[np.complex128]

_WHOLE = 2.0**53  # Up to here, float64 has every whole number.
_LOW_BITS = 2**11 - 1  # Without these, a 64-bit integer is a float64.


def pairs_of(rounded: NDArray[Any], remainders: NDArray[Any]) -> Pairs:
    """Each number with its remainder, which may be infinite."""
    pairs = rounded.astype(np.complex128)
    pairs.imag = remainders
    return pairs


def read_columns(
    given: Any, X: Dense, columns: Collection[int], has_layout: bool
) -> Iterator[tuple[int, NDArray[np.bool_], Pairs]]:
    """For each of some columns: its position, which rows have a finite value, and those values.

    X is the caller's table, `given`, as floats. With a frame's layout, its times are microseconds.
    """
    sources = _sources(given) if columns else ()
    for column in columns:
        source, rows = sources[column], np.isfinite(X[:, column])
        rounded, fractions = X[:, column][rows].astype(np.float64, copy=False), np.zeros(1)
        if has_layout and (times := ticks_of(source)):
            ticks, size = times
            cells = ticks // size
            fractions = (ticks - cells * size) / size
        elif is_frame(given):
            cells = cells_at(source, rows)
        elif isinstance(source, np.ndarray):
            cells = source[rows]
        else:
            cells = source.filter(rows).to_numpy(zero_copy_only=False)
        yield column, rows, pairs_of(rounded, _remainders(cells, rounded) + fractions)


def merged_columns(given: Any, X: Matrix, has_layout: bool) -> dict[int, Pairs]:
    """The columns in which rounding has merged values, each with its distinct values in order."""
    if X is given or not isinstance(X, np.ndarray) or X.dtype == np.float32:
        return {}
    merged = {}
    for column, _, pairs in read_columns(given, X, _suspects(given, X, has_layout), has_layout):
        # Sorting pairs is slow, and most such columns show without it that they lost nothing.
        if pairs.imag.any() and not np.diff(np.sort(pairs.real)).all():
            distinct = np.unique(pairs)
            if not np.diff(distinct.real).all():
                merged[column] = distinct
    return merged


def _sources(given: Any) -> Any:
    """A table's columns, unrounded."""
    if is_frame(given):
        return columns_of(given)
    if hasattr(given, "itercolumns"):  # An Arrow table, which one gap would turn into floats.
        return given.columns
    return np.asarray(given, None if hasattr(given, "dtype") else object).T


def _suspects(given: Any, X: Dense, has_layout: bool) -> list[int]:
    if getattr(given, "dtype", None) == np.longdouble:
        return list(range(X.shape[1]))
    found = {j for j, kind in enumerate(given.dtypes) if _is_time(kind)} if has_layout else set()
    if not (X.min() > -_WHOLE and X.max() < _WHOLE):
        sizes = np.fmax(np.fmax.reduce(X), -np.fmin.reduce(X))
        found.update(np.flatnonzero(sizes >= _WHOLE).tolist())
    return sorted(found)


def _is_time(kind: Any) -> bool:
    return getattr(kind, "kind", None) in ("m", "M") or hasattr(kind, "time_unit")


def _remainders(cells: NDArray[Any], rounded: NDArray[np.float64]) -> NDArray[Any]:
    if cells.dtype.kind in "mM":
        cells = cells.astype(np.int64)
    if cells.dtype.kind in "iu" and cells.itemsize == 8:
        low = cells & _LOW_BITS
        return (cells - low).astype(np.float64) - rounded + low
    if cells.dtype.kind == "O":
        both = zip(cells.tolist(), rounded.tolist(), strict=True)
        return np.array([int(c) - int(r) if _is_whole(c, r) else 0 for c, r in both], np.float64)
    return cells - rounded if cells.dtype == np.longdouble else np.zeros(len(cells))


def _is_whole(cell: object, rounded: float) -> bool:
    return abs(rounded) >= _WHOLE and isinstance(cell, Integral | Decimal)
