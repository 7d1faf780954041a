"""Naive Bayes for one kind of column: numbers, counts, presence or categories."""

import warnings
from abc import abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from nearwood.algorithms import bayes
from nearwood.algorithms.bayes.settings import Kind
from nearwood.algorithms.matrices import Matrix
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.base import Estimator
from nearwood.estimators.parameters import ARRAY, FLAG, JOBS, NONE, Rule, real, whole
from nearwood.estimators.scoring import Classifier
from nearwood.estimators.undo import undone_on_failure
from nearwood.estimators.validation import check_features, check_labels, check_weights
from nearwood.runtime.threads import thread_count

_LEAST_ALPHA = 1e-10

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
        return self.classes_.take(codes)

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


class GaussianNB(BaseNB):
    """Naive Bayes for columns of numbers: a bell curve for each class and column.

    Parameters
    ----------
    priors : array of shape (n_classes,), default=None
        The probability of each class. None takes the classes' shares of the rows.
    var_smoothing : float, default=1e-9
        This share of the largest column's variance is added to every variance. Up to the default,
        a column gets no more than 1% of its own variance.
    n_jobs : int, default=None
        Threads to use. None is every core.

    Attributes
    ----------
    classes_, class_count_, class_prior_ : ndarray of shape (n_classes,)
    theta_, var_ : ndarray of shape (n_classes, n_features)
        The means and the smoothed variances.
    epsilon_ : float
        The variance that is added, before the cap.

    Examples
    --------
    >>> GaussianNB().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"]).predict([[3]])
    array(['low'], dtype='<U4')
    """

    _rules: ClassVar = BaseNB._rules | {"priors": NONE | ARRAY, "var_smoothing": real(0)}

    def __init__(
        self,
        *,
        priors: ArrayLike | None = None,
        var_smoothing: float = 1e-9,
        n_jobs: int | None = None,
    ) -> None:
        self.priors = priors
        self.var_smoothing = var_smoothing
        self.n_jobs = n_jobs

    def _settings(self, n_classes: int) -> bayes.Settings:
        return bayes.Settings(
            "gaussian", 0.0, float(self.var_smoothing), checked_priors(self.priors)
        )

    @property
    def class_prior_(self) -> Table:
        return self._fitted.priors

    @property
    def theta_(self) -> Table:
        return self._fitted.moments.means

    @property
    def var_(self) -> Table:
        return self._fitted.curves.variances

    @property
    def epsilon_(self) -> float:
        return self._fitted.curves.epsilon


class _DiscreteNB(BaseNB):
    """The parameters that the models of counts share."""

    _kind: ClassVar[Kind]
    _takes_sparse = True
    _rules: ClassVar = BaseNB._rules | {
        "alpha": real(0) | ARRAY,
        "force_alpha": FLAG,
        "fit_prior": FLAG,
        "class_prior": NONE | ARRAY,
        "binarize": NONE | real(0),
        "norm": FLAG,
    }

    def __init__(
        self,
        *,
        alpha: float | ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.force_alpha = force_alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior
        self.n_jobs = n_jobs

    def _settings(self, n_classes: int) -> bayes.Settings:
        priors = None if self.fit_prior else np.full(n_classes, 1 / n_classes)
        binarize = getattr(self, "binarize", None)
        return bayes.Settings(
            self._kind,
            self._check_alpha(),
            priors=priors if self.class_prior is None else np.array(self.class_prior, np.float64),
            binarize=None if binarize is None else float(binarize),
            norm=bool(getattr(self, "norm", False)),
        )

    def _check_alpha(self) -> float | Table:
        alpha = np.array(self.alpha, np.float64)
        if not self.force_alpha and 0 <= alpha.min() < _LEAST_ALPHA:
            warnings.warn(
                f"alpha too small will result in numeric errors, setting alpha = {_LEAST_ALPHA:.1e}"
                ". With force_alpha=True any alpha, even 0, is used as it is.",
                stacklevel=6,
            )
            alpha = np.maximum(alpha, _LEAST_ALPHA)
        return alpha if alpha.ndim else float(alpha)

    @property
    def class_log_prior_(self) -> Table:
        return self._fitted.log_prior

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self._kind != "bernoulli"
        tags.input_tags.categorical = self._kind == "categorical"
        tags.classifier_tags.poor_score = True
        return tags


class _WordNB(_DiscreteNB):
    @property
    def feature_count_(self) -> Table:
        return self._fitted.word_counts

    @cached_property
    def feature_log_prob_(self) -> Table:
        return self._fitted.word_smoother.weigh().present.limit()


class MultinomialNB(_WordNB):
    """Naive Bayes for counts, such as the words of a text. X may be sparse.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        Added to every count. With 0, the probabilities are the limit for small alpha.
    force_alpha : bool, default=True
        If false, an alpha under 1e-10 is raised to that, with a warning.
    fit_prior : bool, default=True
        If false, all classes are equally likely beforehand.
    class_prior : array of shape (n_classes,), default=None
        The probability of each class, in place of a fitted one.
    n_jobs : int, default=None
        Threads to use. None is every core.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (n_classes, n_features)

    Examples
    --------
    >>> MultinomialNB().fit([[2, 0], [0, 2]], ["ham", "spam"]).predict_proba([[1, 0]]).round(2)
    array([[0.75, 0.25]])
    """

    _kind = "multinomial"


class ComplementNB(_WordNB):
    """Naive Bayes for counts that learns each class from all the others, which suits rare classes.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior, n_jobs
        As in `MultinomialNB`. A prior affects the scores only if it is 0.
    norm : bool, default=False
        Whether each class's weights are scaled to add up to 1.

    Attributes
    ----------
    feature_all_ : ndarray of shape (n_features,)
        Each column's count in all classes. The others are as in `MultinomialNB`.

    Examples
    --------
    >>> ComplementNB().fit([[2, 0], [0, 2]], ["ham", "spam"]).predict([[0, 1]])
    array(['spam'], dtype='<U4')
    """

    _kind = "complement"

    def __init__(
        self,
        *,
        alpha: float | ArrayLike = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        norm: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior)
        self.class_prior, self.norm, self.n_jobs = class_prior, norm, n_jobs

    @cached_property
    def feature_all_(self) -> Table:
        return self.feature_count_.sum(axis=0)


class BernoulliNB(_WordNB):
    """Naive Bayes for yes/no columns, in which an absence is evidence too. X may be sparse.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior, n_jobs
        As in `MultinomialNB`, which also lists the attributes.
    binarize : float or None, default=0.0
        A value above this means yes. None says that X already holds 0 and 1.

    Examples
    --------
    >>> BernoulliNB().fit([[5, 0], [0, 1]], ["ham", "spam"]).predict_proba([[1, 0]]).round(2)
    array([[0.8, 0.2]])
    """

    _kind = "bernoulli"

    def __init__(
        self,
        *,
        alpha: float | ArrayLike = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior)
        self.class_prior, self.binarize, self.n_jobs = class_prior, binarize, n_jobs


class CategoricalNB(_DiscreteNB):
    """Naive Bayes for categories, numbered from 0. A code that is new in `predict` is skipped.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior, n_jobs
        As in `MultinomialNB`, but alpha is one number.
    min_categories : int or array of shape (n_features,), default=None
        The least number of categories in each column.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    n_categories_ : ndarray of shape (n_features,)
    category_count_, feature_log_prob_ : list of ndarray of shape (n_classes, n_categories)

    Examples
    --------
    >>> CategoricalNB().fit([[0], [1], [1]], ["a", "b", "b"]).predict_proba([[0], [7]]).round(2)
    array([[0.57, 0.43],
           [0.33, 0.67]])
    """

    _kind = "categorical"
    _takes_sparse = False
    _rules: ClassVar = _DiscreteNB._rules | {
        "alpha": real(0),
        "min_categories": NONE | whole(1) | ARRAY,
    }

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
        min_categories: int | ArrayLike | None = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior)
        self.class_prior, self.min_categories, self.n_jobs = class_prior, min_categories, n_jobs

    def _read_training_rows(self, X: Any, first: bool) -> tuple[Matrix, dict[str, Any]]:
        table, _ = self._read(X, first)
        least = np.asarray(1 if self.min_categories is None else self.min_categories)
        if least.dtype.kind not in "iu":
            raise ParameterError(f"'min_categories' should have integral type, not {least.dtype}.")
        if least.shape not in ((), (1,), table.shape[1:]):
            raise ParameterError(
                f"'min_categories' should have shape {table.shape[1:]}, not {least.shape}."
            )
        return table, {"n_levels": least}

    @property
    def n_categories_(self) -> NDArray[np.int64]:
        return self._fitted.levels.n_levels.copy()

    @cached_property
    def category_count_(self) -> list[Table]:
        return self._fitted.levels.by_column(self._fitted.levels.counts)

    @cached_property
    def feature_log_prob_(self) -> list[Table]:
        return self._fitted.levels.by_column(self._fitted.level_shares.limit())
