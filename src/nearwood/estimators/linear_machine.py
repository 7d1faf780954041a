"""What LinearSVC and LinearSVR share: their fit and their coefficients."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix, issparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.svm import linear
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.base import Estimator
from nearwood.estimators.parameters import (
    FLAG,
    JOBS,
    SEED,
    VERBOSE,
    Rule,
    draw_seed,
    one_of,
    real,
    whole,
)
from nearwood.estimators.validation import (
    check_features,
)
from nearwood.runtime.threads import thread_count

# The values of `dual` that scikit-learn takes with each penalty and loss.
_DUALS = {
    ("l2", "squared_hinge"): (True, False),
    ("l2", "hinge"): (True,),
    ("l1", "squared_hinge"): (False,),
    ("l2", "squared_epsilon_insensitive"): (True, False),
    ("l2", "epsilon_insensitive"): (True,),
}


class LinearEstimator(Estimator):
    """Base of LinearSVC and LinearSVR."""

    _rules: ClassVar[dict[str, Rule]] = {
        "dual": FLAG | one_of("auto"),
        "tol": real(0, ends="()"),
        "C": real(0, ends="()"),
        "fit_intercept": FLAG,
        "intercept_scaling": real(0, ends="()"),
        "verbose": VERBOSE,
        "random_state": SEED,
        "max_iter": whole(0),
        "n_jobs": JOBS,
    }

    def _solve(self, X: Matrix, y: NDArray[Any], problem: dict[str, Any], **rows: Any) -> None:
        penalty, loss = problem.get("penalty", "l2"), problem["loss"]
        duals = _DUALS.get((penalty, loss), ())
        if loss != "crammer_singer" and not (duals if self.dual == "auto" else self.dual in duals):
            advice = "Leave dual as 'auto'." if duals else "Use loss='squared_hinge'."
            raise ParameterError(
                f"Unsupported set of arguments: penalty={penalty!r}, loss={loss!r}, "
                f"dual={self.dual!r}. {advice}"
            )
        settings = linear.Settings(
            **problem,
            C=self.C,
            intercept_scaling=self.intercept_scaling if self.fit_intercept else 0.0,
            tol=self.tol,
            max_iter=int(self.max_iter),
            # Any order of visits leads to the same minimum, so an unseeded fit may as well repeat.
            seed=0 if self.random_state is None else draw_seed(self.random_state),
            verbose=bool(self.verbose),
        )
        self._keep(linear.fit(X, y, settings, **rows, threads=thread_count(self.n_jobs)))
        self._sparsified = False

    def _warn_unless_converged(self) -> None:
        if not self._model.converged:
            warnings.warn(
                f"{type(self).__name__} stopped short of its minimum after {self.n_iter_} "
                "iterations. Raise max_iter or tol, lower C, or scale the columns. (scikit-learn "
                "says: Liblinear failed to converge, increase the number of iterations.)",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _ask(self, method: Any, X: Any) -> NDArray[Any]:
        table = check_features(self, X, sparse=True, ordered=False)
        return method(table, threads=thread_count(self.n_jobs))

    @property
    def n_iter_(self) -> int:
        return self._fitted.n_iter

    @property
    def coef_(self) -> Any:
        model = self._fitted
        if vars(self).get("_sparsified"):
            return csr_matrix(model.coefficients)
        # Predictions may use a copy in another order, which an edit in place would not reach.
        view = model.coefficients[0] if model.is_regression else model.coefficients.view()
        view.flags.writeable = False
        return view

    @coef_.setter
    def coef_(self, values: Any) -> None:
        self._replace("coefficients", values.toarray() if issparse(values) else values)

    @property
    def intercept_(self) -> NDArray[np.float64] | float:
        intercepts = self._fitted.intercepts
        return intercepts if self.fit_intercept or intercepts.any() else 0.0

    @intercept_.setter
    def intercept_(self, values: ArrayLike) -> None:
        self._replace("intercepts", values)

    def _replace(self, field: str, values: Any) -> None:
        new = np.empty_like(getattr(self._fitted, field))
        new[...] = values
        if not np.isfinite(new).all():
            raise InputError(f"The {field} must be finite numbers.")
        self._keep(replace(self._model, **{field: new}))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
