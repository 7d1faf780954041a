"""Fitting and predicting, for classifiers and for regressors, however they find neighbours."""

import warnings
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import DataConversionWarning

from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.neighbors.votes import Found, Weighting
from nearwood.estimators.neighbors.base import NeighborsEstimator
from nearwood.estimators.scoring import Classifier, Regressor
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import check_label_columns, check_targets, check_weights
from nearwood.runtime.threads import thread_count


class Voter(NeighborsEstimator):
    """An estimator whose neighbours vote."""

    weights: Any

    @property
    def _weighting(self) -> Weighting:
        if not self._rules["weights"].accepts(self.weights):
            self._check_parameters()  # It was changed after fitting.
        return self.weights or "uniform"

    @abstractmethod
    def _voters(self, X: Any) -> Found:
        """The neighbours of each query."""

    def _row_weights(self, y: NDArray[Any], given: Any) -> NDArray[np.float64] | None:
        """The weight of each row's vote."""
        return given

    def _labels(self, y: NDArray[Any]) -> NDArray[Any]:
        """The model's targets as the caller spells them."""
        return y


class VotingClassifier(Classifier, Voter):
    """Predicts the class with the most weight among the neighbours; in a tie, the lowest."""

    class_weight: Any

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the training rows and their labels, which may have a column for each output.

        `sample_weight` multiplies a row's vote, and a row of weight 0 is nobody's neighbour.
        """
        rows = self._training_rows(X)
        codes = self._learn_classes(y, len(rows))
        self._fit(rows, codes, self._row_weights(codes, check_weights(sample_weight, len(rows))))
        return self

    def _learn_classes(self, y: Any, n_rows: int) -> NDArray[np.int32]:
        classes, codes = check_label_columns(self, y, n_rows)
        if codes.ndim == 2 and codes.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
            codes = codes[:, 0]
        self.outputs_2d_ = codes.ndim == 2
        self.classes_: Any = classes if self.outputs_2d_ else classes[0]
        return codes

    def _row_weights(self, codes: NDArray[np.int32], given: Any) -> NDArray[np.float64] | None:
        if self.class_weight is None:
            return given
        weights = np.ones(len(codes)) if given is None else given
        for classes, column in zip(self._class_lists, codes.reshape(len(codes), -1).T, strict=True):
            weights = weights * class_weights(self.class_weight, classes, column, given)[column]
        return weights

    @property
    def _class_lists(self) -> list[NDArray[Any]]:
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _labels(self, codes: NDArray[Any]) -> NDArray[Any]:
        if not self.outputs_2d_:
            return self.classes_[codes]
        return np.column_stack([classes[codes[:, i]] for i, classes in enumerate(self.classes_)])

    def predict(self, X: ArrayLike | None) -> NDArray[Any]:
        """The label of each query. X=None predicts each training row from the others."""
        threads = thread_count(self.n_jobs)
        return self._labels(self._fitted.vote(self._voters(X), self._weighting, threads=threads))

    def predict_proba(self, X: ArrayLike | None) -> Any:
        """Each class's share of each query's vote; with several outputs, a list of such tables."""
        shares = self._fitted.shares(self._voters(X), self._weighting)
        return shares if self.outputs_2d_ else shares[0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class VotingRegressor(Regressor, Voter):
    """Predicts the weighted mean of the neighbours' targets."""

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Keep the training rows and their targets, which may have a column for each output.

        `sample_weight` multiplies a row's vote, and a row of weight 0 is nobody's neighbour.
        """
        rows = self._training_rows(X)
        targets = check_targets(self, y, len(rows), several=True)
        self._fit(rows, targets, check_weights(sample_weight, len(rows)))
        return self

    def predict(self, X: ArrayLike | None) -> NDArray[np.float64]:
        """The mean for each query. X=None predicts each training row from the others."""
        return self._fitted.vote(self._voters(X), self._weighting)
