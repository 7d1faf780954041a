"""What the five kernel machines share: their input, their fit and their fitted attributes."""

import warnings
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.exceptions import ConvergenceWarning

from nearwood.algorithms.matrices import Matrix, SparseRows, as_dense
from nearwood.algorithms.svm import model
from nearwood.algorithms.svm.similarity import MAX_DEGREE
from nearwood.errors import InputError, ParameterError
from nearwood.estimators import parameters as rules
from nearwood.estimators.base import Estimator
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import check_features, check_weights
from nearwood.runtime.threads import thread_count

Weights = NDArray[np.float64] | None
Target = tuple[NDArray[Any] | None, dict[str, Any]]


class KernelMachine(Estimator):
    """Base of SVC, NuSVC, SVR, NuSVR and OneClassSVM."""

    _rules: ClassVar[dict[str, rules.Rule]] = {
        "kernel": rules.one_of("linear", "poly", "rbf", "sigmoid", "precomputed") | rules.FUNCTION,
        "degree": rules.whole(0, MAX_DEGREE),
        "gamma": rules.one_of("scale", "auto") | rules.real(0),
        "coef0": rules.real(),
        "tol": rules.real(0, ends="()"),
        "C": rules.real(0, ends="(]"),
        "nu": rules.real(0, 1, "(]"),
        "epsilon": rules.real(0),
        "shrinking": rules.FLAG,
        "probability": rules.FLAG | rules.one_of("deprecated"),
        "cache_size": rules.real(0, ends="()"),
        "class_weight": rules.NONE | rules.one_of("balanced") | rules.DICT,
        "verbose": rules.VERBOSE,
        "max_iter": rules.whole(-1),
        "decision_function_shape": rules.one_of("ovr", "ovo"),
        "break_ties": rules.FLAG,
        "random_state": rules.SEED,
        "n_jobs": rules.JOBS,
    }

    @abstractmethod
    def _read_target(self, y: Any, n_rows: int, weights: Weights) -> Target:
        """y as the model takes it, and the settings that belong to this kind of machine."""

    @undone_on_failure
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the support vectors.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (n_samples, n_features)
            With kernel="precomputed", the square matrix of similarities. With a function as the
            kernel, anything that the function takes.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Multiplies C for each row. A row whose weight is not positive is left out.
        """
        self._check_parameters()
        table = self._training_table(X)
        weights = _positive_part(sample_weight, len(table))
        target, particular = self._read_target(y, len(table), weights)
        settings = self._settings(**particular)
        self._keep(model.fit(table, target, settings, weights=weights, threads=self._threads))
        self.shape_fit_ = (
            getattr(X, "shape", (len(table),)) if callable(self.kernel) else table.shape
        )
        if not self._model.converged:
            warnings.warn(self._why_unconverged(), ConvergenceWarning, stacklevel=3)
        return self

    def _settings(self, **particular: Any) -> model.Settings:
        return model.Settings(
            kernel="precomputed" if callable(self.kernel) else self.kernel,
            gamma=self.gamma,
            degree=int(self.degree),
            coef0=float(self.coef0),
            tolerance=float(self.tol),
            max_iterations=None if self.max_iter == -1 else int(self.max_iter),
            shrinking=bool(self.shrinking),
            cache_megabytes=float(self.cache_size),
            verbose=bool(self.verbose),
            **particular,
        )

    def _why_unconverged(self) -> str:
        limited = self.max_iter != -1 and self._model.iterations.max() >= self.max_iter
        cause = f"max_iter={self.max_iter}" if limited else f"tol={self.tol} is out of its reach"
        return (
            f"Solver terminated early ({cause}).  Consider pre-processing your data with "
            "StandardScaler or MinMaxScaler. The model is not the optimal one."
        )

    def _training_table(self, X: Any) -> Matrix:
        self.__dict__.pop("_training_rows", None)
        if callable(self.kernel):
            self._training_rows = X
            return self._call_kernel(X)
        if self.kernel == "precomputed" and issparse(X):
            raise ParameterError("Sparse precomputed kernels are not supported. Use X.toarray().")
        return check_features(self, X, fitting=True, sparse=self.kernel != "precomputed")

    def _query(self, X: Any) -> Matrix:
        fitted_on_sparse = self._sparse
        if callable(self.kernel):
            return self._call_kernel(X)
        table = check_features(self, X, sparse=True)
        if isinstance(table, SparseRows) and not fitted_on_sparse:
            raise InputError(
                f"You cannot use sparse input in {type(self).__name__!r} trained on dense data. "
                "Use X.toarray(), or fit on a sparse matrix."
            )
        return table

    def _call_kernel(self, X: Any) -> Matrix:
        K = self.kernel(X, self._training_rows)
        K = np.asarray(K.toarray() if issparse(K) else K, np.float64)
        expected = _length(X), _length(self._training_rows)
        if K.shape != expected:
            raise InputError(
                f"The kernel function returned shape {K.shape}, not {expected}. kernel(A, B) must "
                "give the similarity of each row of A to each row of B."
            )
        return as_dense(K)

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def _sparse(self) -> bool:
        return isinstance(self._fitted.vectors, SparseRows)

    @property
    def _sign(self) -> float:
        """With two classes, scikit-learn's values speak for the second, and the model's first."""
        return -1.0 if self._fitted.n_classes == 2 else 1.0

    @property
    def _gamma(self) -> float:
        """The value that `gamma` stood for, under the name by which converters look for it."""
        return self._fitted.similarity.gamma

    @property
    def support_(self) -> NDArray[np.int32]:
        """The row of X that each support vector came from."""
        return self._fitted.support

    @cached_property
    def support_vectors_(self) -> Any:
        """The support vectors, class after class; empty if the kernel is not a named formula."""
        vectors = self._fitted.vectors
        if self._sparse:
            return _as_sparse(vectors.to_scipy())
        return vectors.astype(np.float64) if vectors.shape[1] else np.zeros((0, 0))

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors in each class."""
        return self._fitted.n_support

    @cached_property
    def dual_coef_(self) -> Any:
        """Each support vector's coefficient against each other class."""
        coefficients = self._sign * self._fitted.coefficients
        return _as_sparse(coefficients) if self._sparse else coefficients

    @property
    def intercept_(self) -> NDArray[np.float64]:
        """The constant in each decision function."""
        return self._sign * self._fitted.intercepts + 0.0

    @property
    def coef_(self) -> Any:
        """The weight of each feature in each decision function, for the linear kernel."""
        machine = self._fitted
        if machine.similarity.kind != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        planes = machine.planes
        if planes is None:
            vectors, problems, weights = machine.entries
            shape = len(machine.intercepts), len(machine.support)
            planes = csr_array((weights, (problems, vectors)), shape) @ self.support_vectors_
        planes = _as_sparse(self._sign * planes) if self._sparse else self._sign * planes
        (planes.data if self._sparse else planes).flags.writeable = False
        return planes

    @property
    def fit_status_(self) -> int:
        """0 if the solver converged, else 1."""
        return int(not self._fitted.converged)

    @property
    def n_iter_(self) -> Any:
        """The solver's steps: a number, or one for each pair of classes."""
        iterations = self._fitted.iterations
        return iterations if self._fitted.task == "classification" else int(iterations[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def _length(rows: Any) -> int:
    return rows.shape[0] if hasattr(rows, "shape") else len(rows)


def _as_sparse(matrix: Any) -> Any:
    """The kind of CSR matrix that scikit-learn is set to return."""
    return (csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix)(matrix)


def _positive_part(weights: Any, n_rows: int) -> Weights:
    """Checked weights, in which a negative one counts as 0, as it does in scikit-learn's SVMs."""
    if weights is None:
        return None
    weights = np.maximum(np.asarray(weights, np.float64), 0)
    if not weights.any():
        raise InputError(
            "Invalid input - all samples have zero or negative weights. Sample weights must "
            "contain at least one non-zero number."
        )
    return check_weights(weights if weights.ndim else float(weights), n_rows)
