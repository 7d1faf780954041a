"""Linear support vector machines, for many rows or many columns."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.algorithms.labels import class_weights
from nearwood.estimators.linear_machine import LinearEstimator
from nearwood.estimators.parameters import (
    DICT,
    NONE,
    one_of,
    real,
)
from nearwood.estimators.scoring import Classifier, Regressor
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import (
    check_features,
    check_labels,
    check_targets,
    check_weights,
)


class LinearSVC(Classifier, LinearEstimator):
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

    _rules: ClassVar = LinearEstimator._rules | {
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


class LinearSVR(Regressor, LinearEstimator):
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

    _rules: ClassVar = LinearEstimator._rules | {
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
