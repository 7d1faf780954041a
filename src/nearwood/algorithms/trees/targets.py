"""The targets, sorted once so that every node finds its classes and its median in order."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.trees.constants import LANES
from nearwood.errors import InputError


@dataclass(frozen=True)
class Targets:
    """Row i of the table is row order[i] of X. There is an *entry* for each row and output.

    Entries are sorted by output and then by target. Their arrays end with a spare vector.
    """

    order: NDArray[np.int32]
    n_outputs: int
    n_classes: tuple[int, ...]  # Of each output; empty for regression.
    scale: float  # What a regression's targets were divided by.
    entry_row: NDArray[np.int32]  # In the table.
    entry_source: NDArray[np.int32]  # In X.
    entry_label: NDArray[np.int32]  # Classes are numbered through all outputs.
    entry_target: NDArray[np.float64]

    @property
    def width(self) -> int:
        """How many numbers a leaf predicts."""
        return sum(self.n_classes) or self.n_outputs


def sort_targets(y: NDArray[Any], n_classes: tuple[int, ...]) -> Targets:
    """y is rows by outputs: class codes, or numbers if `n_classes` is empty."""
    n_rows, n_outputs = y.shape
    source, row = np.zeros((2, y.size + LANES), np.int32)
    label = np.zeros(y.size + LANES if n_classes else 0, np.int32)
    target = np.zeros(0 if n_classes else y.size + LANES)
    scale = 1.0 if n_classes else safe_scale(float(np.abs(y).max()))
    for output, column in enumerate(y.T):
        block = slice(output * n_rows, (output + 1) * n_rows)
        if n_classes:
            narrow = column.astype(np.min_scalar_type(n_classes[output]))  # For a radix sort.
            source[block] = order = narrow.argsort(kind="stable")
            label[block] = column.take(order) + sum(n_classes[:output])
        else:
            source[block] = order = column.argsort()
            target[block] = column.take(order) / scale
    row[:n_rows] = np.arange(n_rows, dtype=np.int32)
    if n_outputs > 1:
        row[: y.size] = np.argsort(source[:n_rows]).take(source[: y.size])
    return Targets(source[:n_rows], n_outputs, n_classes, scale, row, source, label, target)


def safe_scale(largest: float) -> float:
    """A power of two to divide by, which is exact, so that no product in a gain overflows."""
    if not math.isfinite(largest):
        raise InputError("Input y contains NaN or infinity. Drop or mend those rows.")
    return 1.0 if 1e-30 < largest < 1e30 else math.ldexp(0.5, math.frexp(largest)[1])
