"""SVR and NuSVR."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import ParameterError
from nearwood.estimators.kernel_machine import KernelMachine, Target, Weights
from nearwood.estimators.scoring import Regressor
from nearwood.estimators.validation import check_targets


class _KernelRegressor(Regressor, KernelMachine):
    def _read_quantities(self, y: Any, n_rows: int, **tube: float) -> Target:
        return check_targets(self, y, n_rows), {"task": "regression", "C": float(self.C), **tube}

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The estimate for each row."""
        return self._fitted.predict(self._query(X), self._threads)


class SVR(_KernelRegressor):
    """Fit the flattest function that keeps most rows within a tube around it.

    Parameters
    ----------
    epsilon : float, default=0.1
        The tube's half width, in the units of y. Errors inside it are free.
    C : float, default=1.0
        The price of each unit of error outside the tube. The other parameters are those of `SVC`.

    Examples
    --------
    >>> model = SVR(kernel="linear", epsilon=0.0).fit([[0], [1], [2]], [1.0, 2.0, 3.0])
    >>> model.predict([[4]]).round(3).tolist()
    [5.0]
    """

    def __init__(
        self,
        *,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        return self._read_quantities(y, n_rows, epsilon=float(self.epsilon))


class NuSVR(_KernelRegressor):
    """`SVR` that finds the width of its own tube.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows lies outside the tube, and at least this share supports it.
        The other parameters are those of `SVR`.

    Examples
    --------
    >>> model = NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [1.0, 2.0, 3.0])
    >>> model.predict([[4]]).round(3).tolist()
    [5.0]
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool | int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        if np.isinf(self.C):
            raise ParameterError("NuSVR shares out C * nu among its rows, so give it a finite C.")
        return self._read_quantities(y, n_rows, nu=float(self.nu))
