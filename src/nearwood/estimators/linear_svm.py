"""Linear support vector machines, for many rows or many columns."""

import warnings
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix, issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags

from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.svm import linear
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.base import Estimator
from nearwood.estimators.parameters import (
    DICT,
    FLAG,
    JOBS,
    NONE,
    SEED,
    VERBOSE,
    Rule,
    draw_seed,
    one_of,
    real,
    whole,
)
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import (
    check_features,
    check_labels,
    check_targets,
    check_weights,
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


class _LinearSVM(Estimator):
    """Fitting, and coefficients that may be replaced."""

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


class LinearSVC(ClassifierMixin, _LinearSVM):
    """A linear support vector classifier. X may be sparse.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default="l2"
        "l1" sets many coefficients to exactly 0, and needs the squared hinge.
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Must suit the penalty and the loss. Both forms have one minimum, and the solver is chosen
        by the shape of X.
    tol : float, default=1e-4
        The objective ends within this share of its minimum, and mostly within a hundredth of it.
    C : float, default=1.0
        The cost of errors, against the penalty.
    multi_class : {"ovr", "crammer_singer"}, default="ovr"
        Each class against the rest, or one joint hinge in place of `loss`.
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The intercept is penalised as the coefficient of a column with this value.
    class_weight : dict or "balanced", default=None
    verbose : int, default=0
        Whether to show progress on stderr.
    random_state : int or RandomState, default=None
        Seeds the order in which rows are visited.
    max_iter : int, default=1000
        The most passes and Newton steps. A fit that needs more gives a ConvergenceWarning.
    n_jobs : int, default=None
        Threads to use. None is every core.

    Attributes
    ----------
    coef_ : ndarray of shape (n_classes, n_features), or (1, n_features) for two classes
    intercept_ : ndarray of shape (n_classes,) or (1,)
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int

    Examples
    --------
    >>> LinearSVC().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"]).coef_.round(2)
    array([[0.8]])
    """

    _rules: ClassVar = _LinearSVM._rules | {
        "penalty": one_of("l1", "l2"),
        "loss": one_of("hinge", "squared_hinge"),
        "multi_class": one_of("ovr", "crammer_singer"),
        "class_weight": NONE | DICT | one_of("balanced"),
    }

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: bool | str = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | str | None = None,
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the boundaries."""
        self._check_parameters()
        table = check_features(self, X, fitting=True, sparse=True, ordered=False)
        classes, codes = check_labels(self, y, len(table))
        weights = check_weights(sample_weight, len(table))
        boosts = class_weights(self.class_weight, classes, codes, weights)
        loss = self.loss if self.multi_class == "ovr" else "crammer_singer"
        problem = {"loss": loss, "penalty": self.penalty}
        self._solve(
            table, codes, problem, n_classes=len(classes), weights=weights, class_weights=boosts
        )
        self.classes_ = classes
        self._warn_unless_converged()
        return self

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """A score for each class; for two classes one score, which is positive for the second."""
        scores = self._ask(self._fitted.decisions, X)
        return scores.reshape(-1) if scores.shape[1] == 1 else scores

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest score."""
        codes = self._ask(self._fitted.predict, X)
        return self.classes_.take(codes)

    def sparsify(self) -> Self:
        """Make `coef_` a sparse matrix."""
        self._fitted  # noqa: B018 (it raises unless fitted)
        self._sparsified = True
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again."""
        self.sparsify()._sparsified = False
        return self


class LinearSVR(RegressorMixin, _LinearSVM):
    """Linear support vector regression. X may be sparse.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"
        The error beyond epsilon, or its square.
    tol, C, fit_intercept, intercept_scaling, dual, verbose, random_state, max_iter, n_jobs
        As in `LinearSVC`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : ndarray of shape (1,)
    n_iter_ : int

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9]  # One outlier.
    >>> LinearSVR(C=10).fit(X, y).predict([[2]]).round(1)
    array([5.])
    """

    _rules: ClassVar = _LinearSVM._rules | {
        "epsilon": real(0),
        "loss": one_of("epsilon_insensitive", "squared_epsilon_insensitive"),
    }

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | str = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.tol = tol
        self.C = C
        self.loss = loss
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.dual = dual
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.n_jobs = n_jobs

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the line."""
        self._check_parameters()
        table = check_features(self, X, fitting=True, sparse=True, ordered=False)
        targets = check_targets(self, y, len(table))
        weights = check_weights(sample_weight, len(table))
        self._solve(table, targets, {"loss": self.loss, "epsilon": self.epsilon}, weights=weights)
        self._warn_unless_converged()
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The value for each row."""
        return self._ask(self._fitted.predict, X)
