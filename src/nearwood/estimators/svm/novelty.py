"""OneClassSVM."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from nearwood.estimators.kernel_machine import KernelMachine, Target, Weights


class OneClassSVM(OutlierMixin, KernelMachine):
    """Draw a boundary around the usual rows, to tell which new ones are unusual.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the training rows falls outside, and at least this share supports
        the boundary. The other parameters are those of `SVC`.

    Examples
    --------
    >>> model = OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3], [4]])
    >>> model.predict([[2], [9]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        *,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        return None, {"task": "novelty", "nu": float(self.nu)}

    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the boundary. X and `sample_weight` are as for `SVC.fit`; y is not used."""
        return super().fit(X, y, sample_weight)

    def predict(self, X: Any) -> NDArray[np.intp]:
        """1 for a row inside the boundary, and -1 for one outside."""
        return self._fitted.predict(self._query(X), self._threads)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Positive inside the boundary, and negative outside."""
        return self._fitted.decisions(self._query(X), self._threads).ravel()

    def score_samples(self, X: Any) -> NDArray[np.float64]:
        """The weighted similarity to the support vectors: higher is more usual."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> NDArray[np.float64]:
        """The value of `score_samples` on the boundary."""
        return -self.intercept_
