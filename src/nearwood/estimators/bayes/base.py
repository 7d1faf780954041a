"""What every naive Bayes estimator does: fit, at once or in batches, and predict."""

from abc import abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from nearwood.algorithms import bayes
from nearwood.algorithms.matrices import Matrix
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.base import Estimator
from nearwood.estimators.copying import decode_on_threads
from nearwood.estimators.parameters import JOBS, Rule
from nearwood.estimators.scoring import Classifier
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import check_features, check_labels, check_weights
from nearwood.runtime.threads import thread_count

Table = NDArray[np.float64]


class BaseNB(Classifier, Estimator):
    """Fitting, at once or in batches, and predicting. A subclass supplies its settings."""

    _rules: ClassVar[dict[str, Rule]] = {"n_jobs": JOBS}
    _takes_sparse = False
    n_jobs: int | None

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from these rows alone."""
        self._check_parameters()
        table, extras = self._read_training_rows(X, first=True)
        classes, codes = check_labels(self, y, len(table))
        model = self._count(table, extras, codes, len(classes), sample_weight)
        model.smoothed(thread_count(self.n_jobs))  # So that no prediction has to wait for it.
        self._keep(model)
        self.classes_ = classes
        return self

    @undone_on_failure
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from these rows as well. The first call must list every class in `classes`."""
        self._check_parameters()
        first = not self.__sklearn_is_fitted__()
        known = self._classes_for_batch(classes, first)
        table, extras = self._read_training_rows(X, first)
        found, codes = check_labels(self, y, len(table))
        code_of = {label: code for code, label in enumerate(known.tolist())}
        if unknown := [label for label in found.tolist() if label not in code_of]:
            raise InputError(
                f"The target label(s) {unknown} in y do not exist in the initial classes {known}. "
                "List every class in the first call."
            )
        codes = np.array([code_of[label] for label in found.tolist()], np.int32).take(codes)
        model = self._count(table, extras, codes, len(known), sample_weight)
        self._keep(model if first else self._model.merged(model))
        self.classes_ = known
        return self

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each row."""
        codes = self._ask(self._fitted.predict, X)
        return decode_on_threads(codes, self.classes_, self)

    def predict_proba(self, X: ArrayLike) -> Table:
        """P(class | row), with a column for each of `classes_`."""
        return self._ask(self._fitted.probabilities, X)

    def predict_log_proba(self, X: ArrayLike) -> Table:
        """log P(class | row)."""
        return self._ask(self._fitted.log_probabilities, X)

    def predict_joint_log_proba(self, X: ArrayLike) -> Table:
        """log P(class) + log P(row | class)."""
        return self._ask(self._fitted.joint_log_likelihood, X)

    @property
    def class_count_(self) -> Table:
        return self._fitted.class_totals

    @abstractmethod
    def _settings(self, n_classes: int) -> bayes.Settings:
        """The parameters, as the model takes them."""

    def _read(self, X: Any, fitting: bool = False) -> tuple[Matrix, dict[str, Any]]:
        """X as a matrix, and any further arguments that describe it to the model."""
        return check_features(
            self, X, fitting=fitting, sparse=self._takes_sparse, ordered=False
        ), {}

    def _read_training_rows(self, X: Any, first: bool) -> tuple[Matrix, dict[str, Any]]:
        return self._read(X, first)

    def _ask(self, method: Any, X: Any) -> NDArray[Any]:
        table, extras = self._read(X)
        return method(table, **extras, threads=thread_count(self.n_jobs))

    def _count(
        self, X: Matrix, extras: dict[str, Any], y: NDArray[np.int32], n_classes: int, weights: Any
    ) -> bayes.NaiveBayes:
        return bayes.fit(
            X,
            y,
            self._settings(n_classes),
            **extras,
            n_classes=n_classes,
            weights=check_weights(weights, len(X)),
            threads=thread_count(self.n_jobs),
        )

    def _classes_for_batch(self, classes: Any, first: bool) -> NDArray[Any]:
        if classes is None:
            if first:
                raise InputError("classes must be passed on the first call to partial_fit.")
            return self.classes_
        listed = np.unique(classes)
        if not (first or np.array_equal(listed, self.classes_)):
            raise InputError(
                f"`classes={classes!r}` is not the same as on last call to partial_fit, which had "
                f"{self.classes_!r}. Leave it out, or start again with fit."
            )
        return listed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        return tags


def checked_priors(priors: Any) -> Table | None:
    """Probabilities that add up to 1, or None."""
    if priors is None:
        return None
    shares = np.array(priors, np.float64)
    if not np.isclose(shares.sum(), 1):
        raise ParameterError(f"The sum of the priors should be 1. These add up to {shares.sum()}.")
    return shares
