"""SVC and NuSVC."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from nearwood.algorithms.labels import class_weights
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.kernel_machine import KernelMachine, Target, Weights
from nearwood.estimators.parameters import draw_seed
from nearwood.estimators.scoring import Classifier
from nearwood.estimators.validation import check_labels


class _KernelClassifier(Classifier, KernelMachine):
    def _read_classes(self, y: Any, n_rows: int, weights: Weights, **penalty: float) -> Target:
        classes, codes = check_labels(self, y, n_rows)
        if len(classes) < 2:
            raise InputError(
                "The number of classes has to be greater than one; got 1 class. Add rows of "
                "another class, or use OneClassSVM."
            )
        counted = None if weights is None else np.sign(weights)
        by_class = class_weights(self.class_weight, classes, codes, counted)
        if np.count_nonzero(by_class * np.bincount(codes, counted)) == 1:
            raise InputError(
                "Invalid input - all samples with positive weights belong to the same class"
                + (", so the specified nu is infeasible" if "nu" in penalty else "")
                + ". Give weight to two classes or more."
            )
        self.classes_, self.class_weight_ = classes, by_class
        self.__dict__.pop("_counts_votes", None)
        settings: dict[str, Any] = {"task": "classification", **penalty}
        if self.class_weight is not None:
            settings["class_weights"] = tuple(by_class)
        if self._wants_probabilities():
            settings |= {"probability": True, "seed": draw_seed(self.random_state)}
        return codes, settings

    def _wants_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """With two classes, one value a row, positive for the second class. With more, a column
        for each class ("ovr") or for each pair of classes ("ovo").
        """
        table, machine = self._query(X), self._model
        if machine.n_classes == 2:
            return -machine.decisions(table, self._threads).ravel()
        if self.decision_function_shape == "ovr":
            return machine.class_scores(table, self._threads)
        return machine.decisions(table, self._threads)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class that wins most pairs or, with probability=True, the likeliest class."""
        machine = self._fitted
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ParameterError("break_ties must be False when decision_function_shape is 'ovo'.")
        if hasattr(self, "_counts_votes"):  # Trained by scikit-learn, it keeps that one's answers.
            scores = machine.class_scores(self._query(X), self._threads)
            return self.classes_.take((scores if self.break_ties else scores.round()).argmax(1))
        if self.break_ties and machine.n_classes > 2 and machine.sigmoids is None:
            return self.classes_.take(self.decision_function(X).argmax(axis=1))
        return self.classes_.take(machine.predict(self._query(X), self._threads))

    @available_if(_wants_probabilities)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The probability of each class in `classes_`. It needs probability=True."""
        if self._fitted.sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False. Fit again."
            )
        return self._model.probabilities(self._query(X), self._threads)

    @available_if(_wants_probabilities)
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @property
    def probA_(self) -> NDArray[np.float64]:
        """A in each pair's sigmoid 1 / (1 + exp(A value + B)); empty without probabilities."""
        return np.zeros(0) if self._fitted.sigmoids is None else self._model.sigmoids[:, 0]

    @property
    def probB_(self) -> NDArray[np.float64]:
        """B in each pair's sigmoid."""
        return np.zeros(0) if self._fitted.sigmoids is None else self._model.sigmoids[:, 1]


class SVC(_KernelClassifier):
    """Classify by the widest margin, with one machine for each pair of classes.

    Parameters
    ----------
    C : float, default=1.0
        The price of a row on the wrong side of the margin. Higher fits the rows more closely.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable, default="rbf"
        The similarity of two rows. A function takes two tables and returns their matrix.
    degree : int, default=3
        The power in "poly".
    gamma : {"scale", "auto"} or float, default="scale"
        The factor on distances or products: 1 / (n_features * X.var()), 1 / n_features, or this.
    coef0 : float, default=0.0
        The constant in "poly" and "sigmoid".
    shrinking : bool, default=True
        Whether rows that have settled are set aside while the others are solved.
    probability : bool, default=False
        Whether to calibrate `predict_proba`, which takes five more fits.
    tol : float, default=1e-3
        The largest breach of the optimality conditions that is accepted.
    cache_size : float, default=200
        Megabytes for stored similarities, over all threads.
    class_weight : dict or "balanced", optional
        A factor on C for each class.
    verbose : bool, default=False
        Whether to show progress on stderr.
    max_iter : int, default=-1
        The most steps for each pair of classes, or -1 to leave that to the solver.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the larger margin rather than to the first class.
    random_state : int or RandomState, optional
        Deals the folds for `probability`.
    n_jobs : int, optional
        Threads; all the cores by default. It never changes the result.

    Examples
    --------
    >>> model = SVC(kernel="linear").fit([[0, 0], [0, 1], [2, 0], [2, 1]], ["a", "a", "b", "b"])
    >>> model.predict([[0.5, 3], [1.5, 3]]).tolist()
    ['a', 'b']
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        return self._read_classes(y, n_rows, weights, C=float(self.C))


class NuSVC(_KernelClassifier):
    """`SVC`, steered by a share of the rows rather than by C.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the rows breaks the margin, and at least this share supports it.
        The other parameters are those of `SVC`.

    Examples
    --------
    >>> NuSVC(nu=0.5).fit([[0], [1], [4], [5]], [0, 0, 1, 1]).predict([[2], [3]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._store(locals())

    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        return self._read_classes(y, n_rows, weights, nu=float(self.nu))
