"""K-nearest neighbours: to label a row, find the K known rows most like it and let them vote.

There is no training beyond remembering the table. K = 1 follows every point, noise included;
a larger K smooths the boundary. A column with large numbers dominates the distance, so put the
columns on one scale first.
"""

from collections import Counter
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.textbook.model import Model

Distance = Callable[[NDArray, NDArray], float]


def euclidean(a: ArrayLike, b: ArrayLike) -> float:
    """The length of the straight line from a to b.

    >>> euclidean([0, 0], [3, 4])
    5.0
    """
    return float(np.sqrt(np.square(np.subtract(a, b)).sum()))


def manhattan(a: ArrayLike, b: ArrayLike) -> float:
    """The length of a walk from a to b along the axes."""
    return float(np.abs(np.subtract(a, b)).sum())


def chebyshev(a: ArrayLike, b: ArrayLike) -> float:
    """The largest difference between a and b in any one feature."""
    return float(np.abs(np.subtract(a, b)).max())


class KNN(Model):
    """Predict the most common label among the `top_k` nearest rows.

    Parameters
    ----------
    top_k : int
        How many neighbours vote.
    distance : function of two rows, optional
        Replaces the Euclidean distance. A subclass may define a `distance` method instead.
    ties : {"nearest", "lowest"}
        Of labels with equal votes, take that of the nearest neighbour, or the one that sorts
        first, as scikit-learn does.

    Examples
    --------
    >>> X, y = [[1, 1], [2, 1], [6, 5], [7, 7]], ["small", "small", "large", "large"]
    >>> print(KNN(top_k=3).fit(X, y).predict([2, 2]))
    small
    """

    distance: Distance = staticmethod(euclidean)

    def __init__(
        self, top_k: int = 5, distance: Distance | None = None, ties: str = "nearest"
    ) -> None:
        if ties not in ("nearest", "lowest"):
            raise ValueError(f"ties must be 'nearest' or 'lowest'; got {ties!r}.")
        self.top_k, self.ties = top_k, ties
        if distance is not None:
            self.distance = distance

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Remember the table."""
        self.X, self.y = self.check_table(X, y)
        if not 1 <= self.top_k <= len(self.X):
            raise ValueError(f"top_k must be from 1 to the {len(self.X)} rows; got {self.top_k}.")
        return self

    def neighbors(self, row: ArrayLike) -> NDArray:
        """The indices of the nearest rows, nearest first; at equal distance, the earlier row."""
        row = self.check_row(row)
        distances = [self.distance(row, known) for known in self.X]
        return np.argsort(distances, kind="stable")[: self.top_k]

    def predict(self, row: ArrayLike) -> Any:
        """The label with the most votes."""
        nearest = self.neighbors(row)
        votes = Counter(self.y[nearest])  # Keeps the labels in the order met: nearest first.
        winners = [label for label, count in votes.items() if count == max(votes.values())]
        return winners[0] if self.ties == "nearest" else min(winners)


class KNNRegressor(KNN):
    """Predict a number: the mean of the `top_k` nearest rows' targets.

    >>> KNNRegressor(top_k=2).fit([[0], [1], [9]], [10, 20, 90]).predict([0.4])
    15.0
    """

    def __init__(self, top_k: int = 5, distance: Distance | None = None) -> None:
        super().__init__(top_k, distance)

    def predict(self, row: ArrayLike) -> float:
        """The neighbours' mean."""
        nearest = self.neighbors(row)
        return float(self.y[nearest].mean())
