"""Dealing rows into folds for cross-validation."""

import numpy as np
from numpy.typing import NDArray


def shuffled_folds(
    n_rows: int, n_folds: int, seed: int, codes: NDArray[np.int32] | None = None
) -> NDArray[np.int32]:
    """Each row's fold. With class `codes`, every class is spread evenly over the folds."""
    order = np.random.default_rng(seed).permutation(n_rows)
    if codes is not None:
        order = order[np.argsort(codes[order], kind="stable")]
    folds = np.empty(n_rows, np.int32)
    folds[order] = np.arange(n_rows) % n_folds
    return folds
