"""Naive Bayes for counts, presence and categories."""

import warnings
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from nearwood.algorithms import bayes
from nearwood.algorithms.bayes.settings import Kind
from nearwood.algorithms.matrices import Matrix
from nearwood.errors import ParameterError
from nearwood.estimators.bayes.base import BaseNB, Table
from nearwood.estimators.parameters import ARRAY, FLAG, NONE, real, whole

_LEAST_ALPHA = 1e-10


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
