"""The mixins of classifiers and regressors, with a `score` that is quick on clean arrays.

On a small table, scikit-learn's metrics spend longer checking their input than a fit takes. What
is not plainly sound still goes to them, and gets their answers and messages.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, RegressorMixin

from nearwood.algorithms.scores import accuracy, r2


class Classifier(ClassifierMixin):
    """Stands in for scikit-learn's ClassifierMixin."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are predicted rightly."""
        predicted = self.predict(X)
        truth = _plain_column(y, predicted)
        if sample_weight is None and truth is not None and _are_like_labels(truth, predicted):
            return accuracy(truth, predicted)
        from sklearn.metrics import accuracy_score

        return accuracy_score(y, predicted, sample_weight=sample_weight)


class Regressor(RegressorMixin):
    """Stands in for scikit-learn's RegressorMixin."""

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R2: 1 - the squared error over the variance of y."""
        predicted = self.predict(X)
        truth = _plain_column(y, predicted)
        if sample_weight is None and truth is not None and _are_finite(truth, predicted):
            return r2(truth.astype(np.float64, copy=False), predicted)
        from sklearn.metrics import r2_score

        return r2_score(y, predicted, sample_weight=sample_weight)


def _plain_column(y: Any, predicted: NDArray[Any]) -> NDArray[Any] | None:
    """y as an array, if it is one output with an entry for each of two or more predictions."""
    is_column = getattr(y, "shape", None) == predicted.shape and predicted.ndim == 1
    return np.asarray(y) if is_column and len(predicted) > 1 else None


def _are_like_labels(*columns: NDArray[Any]) -> bool:
    """Whether all are whole numbers or all are text."""
    return all(map(_is_whole, columns)) or all(map(_is_text, columns))


def _is_whole(column: NDArray[Any]) -> bool:
    if column.dtype.kind == "f":
        return _are_finite(column) and bool((column == np.rint(column)).all())
    return column.dtype.kind in "iub"


def _is_text(column: NDArray[Any]) -> bool:
    kind = column.dtype.kind
    return kind == "U" or (kind == "O" and set(map(type, column.tolist())) == {str})


def _are_finite(*columns: NDArray[Any]) -> bool:
    return all(column.dtype.kind in "fiu" and np.isfinite(column).all() for column in columns)
