"""Neighbours: the model is its training rows, so the other library is fitted on them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows
from nearwood.estimators.convert.counterparts import counterpart, refusal
from nearwood.estimators.neighbors.tuned import KNeighborsClassifierCV, KNeighborsRegressorCV

#: The class that each self-tuning one becomes, once it has chosen its K.
UNTUNED = {
    KNeighborsClassifierCV: "KNeighborsClassifier",
    KNeighborsRegressorCV: "KNeighborsRegressor",
}


def to_sklearn(model: Any, kind: type) -> Any:
    """scikit-learn's estimator on the same rows."""
    fitted, changes = model._fitted, {}
    if fitted.metric.name == "gower":
        raise refusal(model, "scikit-learn has no Gower distance", "Use nearwood.to_onnx.")
    if fitted.row_weights is not None and np.ptp(fitted.row_weights) > 0:
        raise refusal(
            model,
            "scikit-learn's neighbours have no sample or class weights",
            "Fit it without them, or use nearwood.to_onnx.",
        )
    if fitted.has_missing:
        changes = {"metric": "nan_euclidean", "algorithm": "brute", "metric_params": None}
    if type(model) in UNTUNED:
        changes["n_neighbors"] = model.n_neighbors_
    rows = fitted.X.to_scipy() if isinstance(fitted.X, SparseRows) else fitted.X
    return _refit(model, counterpart(model, kind, **changes), rows, fitted.targets)


def from_sklearn(model: Any, kind: type) -> Any:
    """Our estimator on the same rows."""
    return _refit(model, counterpart(model, kind), model._fit_X, getattr(model, "_y", None))


def _refit(model: Any, made: Any, rows: Any, targets: NDArray[Any] | None) -> Any:
    """`targets` holds a classifier's codes, with a column for each output if it has several."""
    if targets is not None and hasattr(model, "classes_"):
        if model.outputs_2d_:
            pairs = zip(model.classes_, targets.T, strict=True)
            targets = np.column_stack([classes[codes] for classes, codes in pairs])
        else:
            targets = model.classes_[targets]
    made.fit(rows.copy(), None if targets is None else targets.copy())
    if hasattr(model, "feature_names_in_"):
        made.feature_names_in_ = model.feature_names_in_.copy()
    return made
