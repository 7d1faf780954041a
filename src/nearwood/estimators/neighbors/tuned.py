"""Estimators that choose their own K, by cross-validation from one search."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv

from nearwood.algorithms.matrices import Matrix, SparseRows
from nearwood.algorithms.neighbors import model, selection
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.errors import InputError
from nearwood.estimators.neighbors.nearest import KNearestVoter
from nearwood.estimators.neighbors.voting import VotingClassifier, VotingRegressor
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import check_weights, fitted_levels
from nearwood.runtime.threads import thread_count


class ChoosesK(KNearestVoter):
    """Fits as its other base does, and then scores every K."""

    cv: Any
    max_neighbors: int
    scoring: Any

    def _default_k(self) -> int:
        return self.n_neighbors_

    @undone_on_failure
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Keep the training rows, score each K, and take the best; in a tie, the smallest.

        `sample_weight` counts in the votes and in the scores. `groups` goes to the splitter `cv`.
        """
        super().fit(X, y, sample_weight)
        weights = check_weights(sample_weight, self.n_samples_fit_)
        curves = [self._score_each(trial, weights) for trial in self._trials(weights, groups)]
        if not curves:
            raise InputError("cv gave no splits. If it is a generator, pass a list of them.")
        shortest = min(map(len, curves))
        self.cv_scores_ = np.mean([curve[:shortest] for curve in curves], axis=0)
        if np.isnan(self.cv_scores_).all():
            raise InputError("Every K scored NaN, so none can be chosen. Check scoring and cv.")
        best = int(np.argmax(np.nan_to_num(self.cv_scores_, nan=-np.inf)))
        self.n_neighbors_, self.best_score_ = best + 1, float(self.cv_scores_[best])
        return self

    def _trials(self, weights: Any, groups: Any) -> Any:
        whole, threads = self._fitted, thread_count(self.n_jobs)
        if self.cv is None:
            if groups is not None:
                raise InputError("groups needs a splitter that reads them, as cv=GroupKFold(5).")
            return [selection.leave_one_out(whole, self.max_neighbors, threads)]

        def fit(X: Matrix, rows: NDArray[np.int64]) -> model.NeighborsModel:
            y = whole.targets[rows]
            return model.fit(
                X,
                y,
                self._settings(),
                weights=self._row_weights(y, None if weights is None else weights[rows]),
                n_levels=fitted_levels(self),
                n_classes=whole.n_classes,
                threads=threads,
            )

        splitter = check_cv(self.cv, whole.targets, classifier=is_classifier(self))
        splits = splitter.split(np.empty((len(whole.X), 1)), whole.targets, groups)
        return selection.by_folds(whole, splits, fit, self.max_neighbors, threads)

    def _score_each(self, trial: selection.Trial, weights: Any) -> NDArray[np.float64]:
        truth = self._fitted.targets[trial.rows]
        if self.scoring is None:
            weights = self._fitted.row_weights  # Class weights too.
        weights = None if weights is None else weights[trial.rows]
        if self.scoring is None:
            return selection.score_each(trial, truth, weights, self._weighting)
        # A scorer asks an estimator, so it gets a copy of this one that already has the neighbours.
        judged, scorer, (distances, rows) = copy.copy(self), get_scorer(self.scoring), trial.found
        judged._model = trial.model
        X, truth = self._fitted.X[trial.rows], self._labels(truth)
        X = X.to_scipy() if isinstance(X, SparseRows) else X
        options, scores = {} if weights is None else {"sample_weight": weights}, []
        for k in range(1, rows.shape[1] + 1):
            judged.__dict__["_voters"] = lambda _, k=k: Neighbors(distances[:, :k], rows[:, :k])
            scores.append(scorer(judged, X, truth, **options))
        return np.array(scores)


class KNeighborsClassifierCV(ChoosesK, VotingClassifier):
    """A `KNeighborsClassifier` that scores every K up to a maximum and keeps the best.

    Each row is searched once, so this costs about as much as one prediction of the training rows.

    Parameters
    ----------
    max_neighbors : int, default=30
        The largest K to try. It is lowered if a training part has fewer rows.
    cv : int, splitter or iterable of splits, default=None
        None leaves one row out at a time. Anything else means what it does in `GridSearchCV`.
    scoring : str or callable, default=None
        One of scikit-learn's scorers. None is accuracy, with each row weighted as its vote is.
    weights, class_weight
        As in `KNeighborsClassifier`, whose attributes are here too.
    algorithm, leaf_size, p, metric, metric_params, n_jobs
        As in `NearestNeighbors`.

    Attributes
    ----------
    n_neighbors_ : int
        The chosen K.
    cv_scores_ : ndarray
        The curve: `cv_scores_[k - 1]` is the score of K = k, averaged over the folds.
    best_score_ : float

    Examples
    --------
    >>> model = KNeighborsClassifierCV(3).fit([[0], [1], [10], [11]], [0, 0, 1, 1])
    >>> model.n_neighbors_, model.cv_scores_
    (1, array([1. , 0.5, 0. ]))
    """

    def __init__(
        self,
        max_neighbors: int = 30,
        *,
        cv: Any = None,
        scoring: Any = None,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        class_weight: Any = None,
    ) -> None:
        self.max_neighbors, self.cv, self.scoring = max_neighbors, cv, scoring
        self.weights, self.class_weight = weights, class_weight
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)


class KNeighborsRegressorCV(ChoosesK, VotingRegressor):
    """A `KNeighborsRegressor` that scores every K up to a maximum and keeps the best.

    Parameters and attributes are those of `KNeighborsClassifierCV`, without `class_weight`. The
    default score is R2; leaving one out, it is taken over all the rows together.

    Examples
    --------
    >>> KNeighborsRegressorCV(3).fit([[i] for i in range(9)], range(9)).n_neighbors_
    2
    """

    def __init__(
        self,
        max_neighbors: int = 30,
        *,
        cv: Any = None,
        scoring: Any = None,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = 2,
        metric: Any = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.max_neighbors, self.cv, self.scoring = max_neighbors, cv, scoring
        self.weights = weights
        self._store_search(algorithm, leaf_size, metric, p, metric_params, n_jobs)
