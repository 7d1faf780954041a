"""What the models share: a table to learn from, and one answer for each row."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Model(ABC):
    """A model says how to predict one row; many rows are then a loop."""

    n_features: int

    @abstractmethod
    def predict(self, row: ArrayLike) -> Any:
        """The label, or the number, for one row."""

    def predict_batch(self, X: ArrayLike) -> NDArray:
        """One prediction for each row of X."""
        return np.array([self.predict(row) for row in np.asarray(X)])

    def check_table(self, X: ArrayLike, y: ArrayLike) -> tuple[NDArray, NDArray]:
        """X as rows of finite numbers, and y as one target for each row."""
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        if X.ndim != 2 or X.size == 0 or y.shape != (len(X),):
            raise ValueError(f"Give rows X and one y a row; got shapes {X.shape} and {y.shape}.")
        if not np.isfinite(X).all():
            raise ValueError("X holds NaN or infinity. Fill those cells, or drop their rows.")
        self.n_features = X.shape[1]
        return X, y

    def check_row(self, row: ArrayLike) -> NDArray:
        """One row of finite numbers, as wide as the table."""
        if not hasattr(self, "n_features"):
            raise ValueError("This model has learnt nothing yet. Call fit(X, y) first.")
        row = np.asarray(row, dtype=float)
        if row.shape != (self.n_features,) or not np.isfinite(row).all():
            raise ValueError(
                f"predict takes one row of {self.n_features} finite numbers; got {row}. "
                "For many rows, call predict_batch."
            )
        return row
