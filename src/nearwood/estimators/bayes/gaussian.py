"""Naive Bayes for numbers."""

from typing import ClassVar

from numpy.typing import ArrayLike

from nearwood.algorithms import bayes
from nearwood.estimators.bayes.base import BaseNB, Table, checked_priors
from nearwood.estimators.parameters import ARRAY, NONE, real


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
