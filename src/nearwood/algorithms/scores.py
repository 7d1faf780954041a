"""How good predictions are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    """The share of rows that are right in every output."""
    return float(np.mean((truth == predicted).reshape(len(truth), -1).all(axis=1)))


def r2(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    """1 - squared error / variance, averaged over outputs.

    A constant output has no variance: it scores 1 if it is predicted exactly, else 0.
    """
    truth, predicted = truth.reshape(len(truth), -1), predicted.reshape(len(truth), -1)
    error, variance = np.mean((truth - predicted) ** 2, axis=0), truth.var(axis=0)
    varies = variance > 0
    return float(np.mean(np.where(varies, 1 - error / np.where(varies, variance, 1), error == 0)))
