"""Support vector machines. Both libraries keep a kernel machine in LIBSVM's layout."""

from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse

from nearwood.algorithms.matrices import Matrix, SparseRows, from_scipy
from nearwood.algorithms.svm.linear import LinearMachine
from nearwood.algorithms.svm.machine import Machine, Task
from nearwood.algorithms.svm.similarity import Similarity
from nearwood.estimators.convert.counterparts import counterpart, refusal

_OF_BOTH = ("shape_fit_", "class_weight_")
_AS_THEY_ARE = ("support_", "fit_status_", "n_iter_", "offset_", "_gamma")
_TASKS: dict[str, Task] = {
    "c_svc": "classification",
    "nu_svc": "classification",
    "epsilon_svr": "regression",
    "nu_svr": "regression",
    "one_class": "novelty",
}


def to_sklearn(model: Any, kind: type) -> Any:
    """scikit-learn's machine with the same coefficients."""
    if isinstance(model._fitted, LinearMachine):
        return counterpart(model, kind, "coef_", "intercept_", "n_iter_")
    machine = _predicting_by_vote(model)
    calibrated = machine.sigmoids is not None
    unset = getattr(signature(kind).parameters.get("probability"), "default", False)
    made = counterpart(model, kind, *_OF_BOTH, *_AS_THEY_ARE, probability=calibrated or unset)
    made._effective_probability = calibrated
    made._probA, made._probB = (machine.sigmoids if calibrated else np.empty((0, 2))).T.copy()
    made._n_support = np.resize(machine.n_support, max(machine.n_classes, 2))
    made._num_iter = machine.iterations.copy()
    made._sparse = isinstance(machine.vectors, SparseRows)
    made.support_vectors_ = model.support_vectors_.copy()
    made._dual_coef_, made._intercept_ = machine.coefficients.copy(), machine.intercepts.copy()
    if made._sparse:
        made.support_vectors_ = _for_libsvm(made.support_vectors_)
        made._dual_coef_ = _with_every_entry(made._dual_coef_)
    made.dual_coef_ = model._sign * made._dual_coef_
    made.intercept_ = model._sign * made._intercept_
    if callable(model.kernel):
        made._BaseLibSVM__Xfit = model._training_rows
    return made


def _predicting_by_vote(model: Any) -> Any:
    """The machine, changed if need be so that its vote is its prediction, as scikit-learn's is."""
    machine = model._fitted
    if machine.sigmoids is None or hasattr(model, "_counts_votes"):
        return machine
    if machine.n_classes > 2:
        raise refusal(
            model,
            "with probability=True it predicts the likeliest class, and scikit-learn's would "
            "count votes instead",
            "Fit it with probability=False, or use nearwood.to_onnx.",
        )
    slopes, shifts = machine.sigmoids.T  # The boundary moves to where the probability is a half.
    intercepts = machine.intercepts + shifts / slopes
    return replace(machine, intercepts=intercepts, sigmoids=machine.sigmoids * [1, 0])


def _for_libsvm(rows: Any) -> Any:
    parts = rows.data.astype(np.float64), rows.indices.astype("i4"), rows.indptr.astype("i4")
    return csr_matrix(parts, rows.shape)


def _with_every_entry(table: NDArray[np.float64]) -> Any:
    """LIBSVM reads the entries of sparse coefficients as a dense table, so zeros must be stored."""
    sparse = csr_matrix(np.ones_like(table))
    sparse.data[:] = table.ravel()
    return sparse


def from_sklearn(model: Any, kind: type) -> Any:
    """Our machine with the same coefficients."""
    if not hasattr(model, "support_"):
        made = counterpart(model, kind)
        fitted: Any = _linear_machine(model)
    else:
        made = counterpart(model, kind, *_OF_BOTH, probability=len(model._probA) > 0)
        fitted = _kernel_machine(model)
        if fitted.n_classes != len(getattr(model, "classes_", [None])):
            raise refusal(model, "one of its classes had no weight", "Fit it without that class.")
        if fitted.sigmoids is not None:
            made._counts_votes = True
        if callable(model.kernel):
            made._training_rows = model._BaseLibSVM__Xfit
    fitted.check()
    made._keep(fitted)
    return made


def _linear_machine(model: Any) -> LinearMachine:
    coefficients = np.atleast_2d(_dense(model.coef_))
    intercepts = np.zeros(len(coefficients)) + model.intercept_
    is_regression, n_iter = not hasattr(model, "classes_"), int(model.n_iter_)
    return LinearMachine(coefficients, intercepts, is_regression, n_iter, n_iter < model.max_iter)


def _kernel_machine(model: Any) -> Machine:
    kind: Any = "precomputed" if callable(model.kernel) else model.kernel
    vectors: Matrix = np.zeros((len(model.support_), 0))
    n_features = model.shape_fit_[0]
    if kind != "precomputed":
        stored, n_features = model.support_vectors_.copy(), model.n_features_in_
        vectors = from_scipy(stored).ordered() if model._sparse else stored.reshape(-1, n_features)
    planes = None
    if kind == "linear" and len(model.support_):
        planes = _dense(model.coef_) * (-1 if len(getattr(model, "classes_", ())) == 2 else 1)
    return Machine(
        task=_TASKS[model._impl],
        similarity=Similarity(kind, float(model._gamma), int(model.degree), float(model.coef0)),
        n_features=n_features,
        vectors=vectors,
        support=model.support_.astype(np.int32),
        n_support=model.n_support_.astype(np.int32),
        coefficients=_dense(model._dual_coef_),
        intercepts=_dense(model._intercept_),
        iterations=np.array(model.n_iter_, np.int64, ndmin=1),
        converged=model.fit_status_ == 0,
        planes=planes,
        sigmoids=np.column_stack([model._probA, model._probB]) if len(model._probA) else None,
    )


def _dense(table: Any) -> NDArray[np.float64]:
    return np.array(table.toarray() if issparse(table) else table, np.float64, order="C")
