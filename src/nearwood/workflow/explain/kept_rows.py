"""The training rows that a model keeps, which are neighbours and support vectors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.workflow.features import AS_IT_IS, IS_MISSING, Scaling

_SCALED_DIGITS = 6  # That survive scaling to float32 and back.


def kept_lines(model: Any, lines: NDArray[np.int64]) -> NDArray[np.int64]:
    """The line of each row that a fitted record keeps, given those of all its training rows."""
    if hasattr(model, "support"):
        return lines[model.support]
    return lines if hasattr(model, "kneighbors") else lines[:0]


def dense_row(X: Matrix, index: int = 0) -> NDArray[np.float64]:
    """One row of any matrix."""
    if isinstance(X, SparseRows):
        return X[index : index + 1].ordered().to_dense()[0]
    return X[index].astype(np.float64)


def unscaled(scaling: Scaling, row: NDArray[np.float64], n_levels: Sequence[int]) -> list[float]:
    """The dataset's values that a scaled row came from. A level too rare for a column is unseen."""
    values = [float(unseen) for unseen in n_levels]
    cells = row[: len(scaling.sources)] * scaling.scales + scaling.centres
    entries = zip(scaling.sources, scaling.levels, scaling.scales, cells.tolist(), strict=True)
    for source, level, scale, cell in entries:
        if level == AS_IT_IS:
            values[source] = round(cell, _SCALED_DIGITS - math.ceil(math.log10(scale)))
        elif cell > 0.5:
            values[source] = math.nan if level == IS_MISSING else float(level)
    return values
