"""Integers too large for float64: a tree would be blind to the steps between them."""

from numbers import Integral
from typing import Any

import numpy as np

from nearwood.errors import InputError
from nearwood.frames import columns_of, is_frame

_WHOLE = 2.0**53  # Up to here, float64 has every whole number.


def require_distinct_integers(given: Any, X: Any) -> None:
    """Refuse a column of which X, the float64 copy of a `given` table, has lost half the values."""
    if X is given or not isinstance(X, np.ndarray) or X.dtype == np.float32:
        return
    if X.min() > -_WHOLE and X.max() < _WHOLE:
        return
    for j in np.flatnonzero(np.fmax(np.fmax.reduce(X), -np.fmin.reduce(X)) >= _WHOLE).tolist():
        n_left = len(np.unique(X[:, j]))
        integers = _distinct_integers(given, j) if 2 * n_left <= len(X) else ()
        if len(integers) >= 2 * n_left:
            middle = sorted(integers)[len(integers) // 2]
            raise InputError(
                f"Column {j} holds whole numbers above 2^53 that lie too close together for "
                f"float64 to tell apart. Subtract a base such as {middle} from it, or drop it."
            )


def _distinct_integers(table: Any, column: int) -> set[int]:
    if is_frame(table):
        cells = columns_of(table)[column].unique()
    elif isinstance(table, np.ndarray) and table.dtype != object:
        cells = np.unique(np.asarray(table)[:, column])
    else:
        cells = np.asarray(table, object)[:, column]
    return {int(cell) for cell in cells if isinstance(cell, Integral)}
