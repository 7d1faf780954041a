"""Predicting from all the rows within a radius."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.algorithms.neighbors.neighborhoods import Neighborhoods
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.neighbors.base import WithinRadius
from nearwood.estimators.neighbors.voting import Voter, VotingClassifier, VotingRegressor
from nearwood.estimators.undo import undone_on_failure


class RadiusVoter(WithinRadius, Voter):
    """An estimator whose rows within a radius vote."""

    def _voters(self, X: Any) -> Neighborhoods:
        return self._find_within(X)


class RadiusNeighborsClassifier(RadiusVoter, VotingClassifier):
    """Give each query the class that wins the vote of the training rows within a radius.

    Parameters
    ----------
    radius : float, default=1.0
        How far a row may be and still vote.
    outlier_label : label, list of labels or "most_frequent", default=None
        The answer for a query with no row in reach. With None, such a query is an error.
    weights, class_weight
        As in `KNeighborsClassifier`, whose attributes are here too.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`.

    Attributes
    ----------
    outlier_label_ : list with a label for each output, or None

    Examples
    --------
    >>> model = RadiusNeighborsClassifier(1.5, outlier_label="most_frequent")
    >>> model.fit([[0], [5], [6]], [1, 2, 2]).predict([[1], [50]])
    array([1, 2])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        outlier_label: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.radius, self.weights = radius, weights
        self.outlier_label, self.class_weight = outlier_label, class_weight
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the training rows and their labels, and settle the label of outliers."""
        super().fit(X, y, sample_weight)
        self.outlier_label_ = self._outlier_labels()
        return self

    def _outlier_labels(self) -> Any:
        given, class_lists = self.outlier_label, self._class_lists
        if given is None:
            return None
        if isinstance(given, str) and given == "most_frequent":
            columns = self._fitted.targets.reshape(self.n_samples_fit_, -1).T
            commonest = [np.bincount(codes, self._fitted.row_weights).argmax() for codes in columns]
            return [classes[code] for classes, code in zip(class_lists, commonest, strict=True)]
        labels = list(given) if np.ndim(given) else [given] * len(class_lists)
        if len(labels) != len(class_lists):
            raise ParameterError(
                f"outlier_label has {len(labels)} labels; give one for each of the "
                f"{len(class_lists)} outputs."
            )
        for classes, label in zip(class_lists, labels, strict=True):
            kind = classes.dtype.kind
            would_be_text = kind == "U" and not isinstance(label, str)
            if np.ndim(label) or would_be_text or np.append(classes, label).dtype.kind != kind:
                raise ParameterError(
                    f"outlier_label must be a single label of the same type as {classes}, "
                    f"not {label!r}."
                )
        return labels

    def _shares_and_outliers(self, X: Any) -> tuple[list[NDArray[Any]], NDArray[np.int64]]:
        found = self._voters(X)
        outliers = np.flatnonzero(found.sizes == 0)
        shares = self._fitted.shares(found, self._weighting)
        if len(outliers) == 0:
            return shares, outliers
        if self.outlier_label_ is None:
            raise InputError(
                f"No neighbors found for test samples {outliers}. Widen the radius, or set "
                "outlier_label to the class that they should get."
            )
        for table, classes, label in zip(
            shares, self._class_lists, self.outlier_label_, strict=True
        ):
            table[outliers] = classes == label
            if label not in classes:
                message = f"Outlier label {label} is not in training classes: its rows get all 0."
                warnings.warn(message, stacklevel=3)
        return shares, outliers

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """The label of each query. X=None predicts each training row from the others."""
        shares, outliers = self._shares_and_outliers(X)
        columns = []
        for output, classes in enumerate(self._class_lists):
            codes = shares[output].argmax(axis=1)
            if len(outliers):
                codes[outliers] = len(classes)
                classes = np.append(classes, self.outlier_label_[output])
            columns.append(classes[codes])
        return np.column_stack(columns) if self.outputs_2d_ else columns[0]

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of each query's vote; with several outputs, a list of such tables."""
        shares, _ = self._shares_and_outliers(X)
        return shares if self.outputs_2d_ else shares[0]


class RadiusNeighborsRegressor(RadiusVoter, VotingRegressor):
    """Give each query the mean target of the training rows within a radius, or NaN if none is.

    Parameters
    ----------
    radius : float, default=1.0
        How far a row may be and still count.
    weights
        As in `KNeighborsClassifier`.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`, whose attributes are here too.

    Examples
    --------
    >>> RadiusNeighborsRegressor(1.5).fit([[0], [1], [9]], [10, 20, 90]).predict([[0.2]])
    array([15.])
    """

    def __init__(
        self,
        radius: float = 1.0,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.radius, self.weights = radius, weights
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def predict(self, X: ArrayLike | None) -> NDArray[np.float64]:
        """The mean for each query. X=None predicts each training row from the others."""
        means = super().predict(X)
        if np.isnan(means).any():
            message = (
                "One or more samples have no neighbors within specified radius; predicting NaN."
            )
            warnings.warn(message, stacklevel=2)
        return means
