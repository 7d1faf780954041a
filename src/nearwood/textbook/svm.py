"""A support vector machine: the boundary with the widest margin between two classes.

With the classes written y = +1 and -1, and a kernel K that says how alike two rows are:

    score(row) = sum_i w_i K(x_i, row) + bias

The class is the score's sign, and the margin is where it lies between -1 and +1. The weights

    maximise   sum_i w_i y_i - 1/2 sum_ij w_i w_j K(x_i, x_j)
    given      sum_i w_i = 0   and   0 <= w_i y_i <= C.

Most come out as 0; the other rows are the support vectors. A large C punishes rows inside the
margin more, and so narrows it.
"""

from collections.abc import Callable
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.textbook.model import Model

Kernel = Callable[[NDArray, NDArray], NDArray]


def linear(X: NDArray, row: NDArray) -> NDArray:
    """The kernel x . row, for each x in X: a straight boundary."""
    return X @ row


def polynomial(degree: int = 3, gamma: float = 1.0, coef0: float = 1.0) -> Kernel:
    """The kernel (gamma x . row + coef0)^degree: straight among the features' products."""
    return lambda X, row: (gamma * (X @ row) + coef0) ** degree


def rbf(gamma: float = 1.0) -> Kernel:
    """The kernel exp(-gamma |x - row|^2): a bump at each x, narrower as gamma grows."""
    return lambda X, row: np.exp(-gamma * np.square(X - row).sum(axis=1))


def smo(
    K: NDArray, targets: NDArray, low: NDArray, high: NDArray, tolerance: float = 1e-6
) -> tuple[NDArray, float]:
    """The w, with sum 0 and low <= w <= high, that maximises w . targets - w K w / 2; and the bias.

    Sequential minimal optimisation (Platt, 1998): as the sum is fixed, the smallest possible
    step moves weight from one row to one other, and its best size is the top of a parabola.
    """
    weights = np.zeros(len(targets))
    shortfall = targets.astype(float)  # targets - K w: how far each row's score is too low.
    while True:
        may_rise = np.where(weights < high, shortfall, -np.inf)
        may_fall = np.where(weights > low, shortfall, np.inf)
        i, j = may_rise.argmax(), may_fall.argmin()
        gap = may_rise[i] - may_fall[j]
        if not gap > tolerance:  # No pair gains. What shortfall is left is common to all.
            return weights, float(may_rise[i] + may_fall[j]) / 2
        curvature = max(K[i, i] + K[j, j] - 2 * K[i, j], 1e-12)
        step = min(gap / curvature, high[i] - weights[i], weights[j] - low[j])
        weights[i] += step
        weights[j] -= step
        shortfall -= step * (K[i] - K[j])


class SVC(Model):
    """Classify with one machine for each pair of classes; the machines vote.

    Parameters
    ----------
    C : float
        The price of a row inside the margin, or beyond it.
    kernel : function of a table and a row
        `linear`, `polynomial(...)`, `rbf(...)` or your own.

    Examples
    --------
    No straight line separates XOR, but a kernel does:

    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "differ", "differ"]
    >>> SVC(C=10, kernel=rbf(gamma=1)).fit(X, y).predict_batch(X).tolist()
    ['same', 'same', 'differ', 'differ']
    """

    def __init__(self, C: float = 1.0, kernel: Kernel = linear) -> None:
        self.C, self.kernel = C, kernel

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve for the weights and the bias of each pair's machine."""
        self.X, y = self.check_table(X, y)
        self.classes = np.unique(y)
        if len(self.classes) < 2:
            raise ValueError("A boundary needs two classes, and y has one.")
        K = np.array([self.kernel(self.X, row) for row in self.X])
        self.pairs = list(combinations(range(len(self.classes)), 2))
        self.machines = []
        for negative, positive in self.pairs:
            # The rows of other classes get sign 0, which holds their weights at 0.
            signs = 1.0 * (y == self.classes[positive]) - (y == self.classes[negative])
            low, high = np.minimum(self.C * signs, 0), np.maximum(self.C * signs, 0)
            self.machines.append(smo(K, signs, low, high))
        return self

    def scores(self, row: ArrayLike) -> NDArray:
        """The score for each of `pairs`: positive for the pair's second class."""
        row = self.check_row(row)
        likeness = self.kernel(self.X, row)
        return np.array([weights @ likeness + bias for weights, bias in self.machines])

    def predict(self, row: ArrayLike) -> Any:
        """The class that wins the most pairs."""
        sides = (self.scores(row) > 0).astype(int)
        votes = [pair[side] for pair, side in zip(self.pairs, sides, strict=True)]
        return self.classes[np.bincount(votes).argmax()]


class SVR(Model):
    """Predict a number: the flattest score that stays within `epsilon` of the targets.

    Each row gets two weights: one pulls the score up to y - epsilon, and one down to y + epsilon.

    >>> round(SVR(C=100, epsilon=0).fit([[0], [1], [2]], [1, 3, 5]).predict([3]), 3)
    7.0
    """

    def __init__(self, C: float = 1.0, kernel: Kernel = linear, epsilon: float = 0.1) -> None:
        self.C, self.kernel, self.epsilon = C, kernel, epsilon

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Solve the classifier's problem on two copies of the table."""
        self.X, y = self.check_table(X, y)
        K = np.tile([self.kernel(self.X, row) for row in self.X], (2, 2))
        targets = np.concatenate([y - self.epsilon, y + self.epsilon])
        low, high = np.repeat([0, -self.C], len(y)), np.repeat([self.C, 0], len(y))
        weights, self.bias = smo(K, targets, low, high)
        self.weights = weights.reshape(2, -1).sum(axis=0)
        return self

    def predict(self, row: ArrayLike) -> float:
        """The score."""
        row = self.check_row(row)
        return float(self.weights @ self.kernel(self.X, row) + self.bias)
