"""The gates between a caller's data and the models.

Clean arrays and frames take a short path of a few microseconds; anything else goes through
scikit-learn's checks, and gets its messages. NaN and infinity in X are left to the models, which
can often spot them in a pass that they make anyway.
"""

import warnings
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import check_array, column_or_1d, validate_data

from nearwood.algorithms.matrices import Matrix, as_dense, from_scipy, kernel_ready
from nearwood.errors import InputError
from nearwood.estimators.copying import as_dense_on_threads, encode_on_threads
from nearwood.frames import find_layout, is_frame

_NUMERIC = "fiub"


def check_features(
    estimator: Any,
    X: Any,
    *,
    fitting: bool = False,
    sparse: bool = False,
    ordered: bool = True,
    categories: bool = False,
) -> Matrix:
    """X as a Matrix. When `fitting`, note its width and names; otherwise require the same.

    `sparse` lets sparse input in, with sorted rows and no repeats unless `ordered` is false.
    `categories` lets a frame's category, text and date columns in; see `fitted_levels`.
    """
    state = vars(estimator)
    if fitting:
        state.pop("_layout", None)
        if categories and is_frame(X) and (layout := find_layout(X)):
            state["_layout"] = layout
    else:
        estimator._fitted  # noqa: B018 (it raises unless fitted)
    if "_layout" in state:
        return _encode_frame(estimator, X, fitting)
    table = _take_clean(state, X, sparse, fitting)
    if table is None:
        table = validate_data(
            estimator,
            X,
            reset=fitting,
            accept_sparse="csr" if sparse else False,
            dtype=[np.float64, np.float32],
            ensure_all_finite=False,
        )
    if isinstance(table, np.ndarray):
        return as_dense_on_threads(table, estimator)
    return from_scipy(table).ordered() if ordered else from_scipy(table)


def fitted_levels(estimator: Any) -> NDArray[np.int32] | None:
    """The number of levels in each column (0 for numbers), or None if all hold numbers."""
    layout = vars(estimator).get("_layout")
    return layout.n_levels if layout and layout.n_levels.any() else None


def _take_clean(state: dict[str, Any], X: Any, sparse: bool, fitting: bool) -> Any:
    """X if it is plainly a table of numbers that matches the fit, else None."""
    names = None
    if type(X) is not np.ndarray and not (sparse and issparse(X)):
        if not is_frame(X):
            return None
        names, X = _names_of(X), X.to_numpy()
    if X.ndim != 2 or X.dtype.kind not in _NUMERIC or 0 in X.shape:
        return None
    if not fitting:
        return (
            X if _has_fitted_names(state, names) and X.shape[1] == state["n_features_in_"] else None
        )
    if names is None:
        state.pop("feature_names_in_", None)
    elif set(map(type, names)) == {str} and len(set(names)) == len(names):
        state["feature_names_in_"] = np.array(names, object)
    else:
        return None
    state["n_features_in_"] = X.shape[1]
    return X


def _names_of(frame: Any) -> list[Any]:
    return frame.columns if isinstance(frame.columns, list) else frame.columns.tolist()


def _has_fitted_names(state: dict[str, Any], names: list[Any] | None) -> bool:
    known = state.get("feature_names_in_")
    return names == (None if known is None else known.tolist())


def _encode_frame(estimator: Any, X: Any, fitting: bool) -> Matrix:
    if not is_frame(X):
        raise InputError(
            f"This {type(estimator).__name__} was fitted on a data frame with category, text or "
            "date columns. Pass a data frame with the same columns."
        )
    if fitting or not _has_fitted_names(vars(estimator), _names_of(X)):
        validate_data(estimator, X, reset=fitting, skip_check_array=True)
    if len(X) == 0:
        raise InputError("X has 0 rows. Pass at least one.")
    return as_dense(estimator._layout.encode(X))


def check_labels(estimator: Any, y: Any, n_rows: int) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes of a one-output target, and each row's code."""
    return _encode(estimator, _check_target(estimator, y, n_rows, several=False))


def check_label_columns(
    estimator: Any, y: Any, n_rows: int
) -> tuple[list[NDArray[Any]], NDArray[np.int32]]:
    """The classes of each output, and codes with the shape of y: (rows,) or (rows, outputs)."""
    y = _check_target(estimator, y, n_rows, several=True)
    classes, codes = zip(*map(partial(_encode, estimator), y.reshape(n_rows, -1).T), strict=True)
    return list(classes), codes[0] if y.ndim == 1 else np.column_stack(codes)


def check_targets(
    estimator: Any, y: Any, n_rows: int, *, several: bool = False
) -> NDArray[np.float64]:
    """A finite numeric target; if `several`, it may also be rows by outputs."""
    y = _check_target(estimator, y, n_rows, several)
    try:
        y = kernel_ready(y, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"y must hold numbers for regression ({error}). For labels, use a classifier."
        ) from None
    _require_finite("y", y)
    return y


def check_weights(weights: Any, n_rows: int) -> NDArray[np.float64] | None:
    """One finite weight of 0 or more for each row, not all 0; or None. Never write to it."""
    if weights is None:
        return None
    if isinstance(weights, Real) or getattr(weights, "shape", None) == ():
        weights = np.full(n_rows, float(weights))
    elif type(weights) is not np.ndarray or weights.dtype.kind not in _NUMERIC:
        weights = check_array(weights, ensure_2d=False, input_name="sample_weight")
    if weights.ndim != 1:
        raise InputError(f"Sample weights must be 1D array or scalar, not {weights.ndim}D.")
    if len(weights) != n_rows:
        raise InputError(
            f"sample_weight.shape == {weights.shape}, expected {(n_rows,)}! Give each row a weight."
        )
    weights = kernel_ready(weights, np.float64)
    _require_finite("sample_weight", weights)
    if weights.min() < 0:
        raise InputError(
            "Negative values in data passed to `sample_weight`. Use 0 to leave a row out."
        )
    if weights.max() == 0:
        raise InputError("Sample weights must contain at least one non-zero number.")
    return weights


def _check_target(estimator: Any, y: Any, n_rows: int, several: bool) -> NDArray[Any]:
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if issparse(y):
        raise InputError("Sparse data was passed for y, but dense data is required. Use toarray().")
    array = np.asarray(y)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold real numbers or labels.")
    if array.ndim != 1 and not (several and array.ndim == 2 and array.shape[1]):
        array = column_or_1d(array, warn=True)
    if len(array) != n_rows:
        raise InputError(
            "Found input variables with inconsistent numbers of samples: "
            f"{[n_rows, len(array)]}. Give y one entry for each row of X."
        )
    return array


def _encode(estimator: Any, labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    try:
        classes, codes = encode_on_threads(labels, estimator)
    except TypeError:
        raise InputError(
            "Input y contains NaN, None or labels of mixed types, which cannot be sorted. Drop the "
            "rows without a label, and spell the rest as all text or all numbers."
        ) from None
    if classes.dtype.kind == "f":
        _require_finite("y", classes)
    _require_discrete(classes)
    if len(labels) > 20 and len(classes) > round(len(labels) / 2):
        warnings.warn(
            "The number of unique classes is greater than 50% of the number of samples. If y is a "
            "quantity, use a regressor.",
            stacklevel=4,
        )
    return classes, codes


def _require_discrete(classes: NDArray[Any]) -> None:
    if classes.dtype.kind == "f" and (classes != np.round(classes)).any():
        raise InputError(
            "Unknown label type: continuous. A classifier needs classes, such as whole numbers or "
            "text. To predict a quantity, use a regressor."
        )
    if classes.dtype.kind == "O" and not isinstance(classes[0], str):
        raise InputError(
            "Unknown label type: unknown. y holds Python objects that are not text. Convert it, "
            "as with y.astype(int) or y.astype(str)."
        )


def _require_finite(name: str, values: NDArray[Any]) -> None:
    if not np.isfinite(values).all():
        fault = "NaN" if np.isnan(values).any() else "infinity"
        raise InputError(f"Input {name} contains {fault}. Drop or mend those rows.")
