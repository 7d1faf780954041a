"""`fit`: an estimator and a table in parts, handed to the module for the estimator's family."""

from collections.abc import Sequence
from importlib import import_module
from numbers import Integral
from typing import Any

from nearwood.cluster.connection import connect
from nearwood.cluster.parts import open_examples
from nearwood.errors import InputError, ParameterError

#: The module that fits each class, and its subclasses.
_FAMILIES = {
    "BaseNB": "bayes",
    "NearestNeighbors": "neighbors",
    "KNeighborsClassifier": "neighbors",
    "KNeighborsRegressor": "neighbors",
    "Ensemble": "forests",
    "SVC": "svm",
    "SVR": "svm",
    "LinearSVC": "svm",
    "LinearSVR": "svm",
}
_EXACT = ("bayes", "neighbors")


def fit(
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    drop: Sequence[Any] | str = (),
    sample_rows: int | None = None,
    cluster: Any = None,
) -> Any:
    """Fit an estimator to a table that need fit on no one machine.

    Naive Bayes and neighbours are exact. Each tree of a forest grows on its own sample of the
    whole table, and a support vector machine is fitted to one such sample.

    Parameters
    ----------
    estimator : a nearwood estimator
        Naive Bayes, K nearest neighbours, a forest, `SVC`, `SVR`, `LinearSVC` or `LinearSVR`.
    X : Dask array or frame, or the path of a folder of Parquet files
    y : str, or Dask array or series
        The name of the column to predict, or one value for each row of X.
    drop : list of str
        Columns of X that are not features.
    sample_rows : int, default=200_000
        The size of a sample, for forests and support vector machines.
    cluster : str or Client, optional
        As in `connect`.

    Returns
    -------
    The estimator, fitted: it predicts and is saved like any other. For neighbours, whose model is
    the table itself, a `ShardedNeighbors`.
    """
    family = _family_of(estimator)
    estimator._check_parameters()
    if y is None and estimator.__sklearn_tags__().target_tags.required:
        raise InputError(f"{type(estimator).__name__} needs y. Name the column to predict.")
    if sample_rows is not None and family in _EXACT:
        raise ParameterError(f"{type(estimator).__name__} uses every row. Leave sample_rows out.")
    if not (sample_rows is None or (isinstance(sample_rows, Integral) and sample_rows > 0)):
        raise ParameterError(f"sample_rows must be an int of 1 or more, not {sample_rows!r}.")
    parts = open_examples(X, y, [drop] if isinstance(drop, str) else drop)
    # A family is imported on use, as the command line must start without scikit-learn.
    fit_family = import_module(f"nearwood.cluster.{family}").fit
    options = {} if family in _EXACT else {"sample_rows": sample_rows}
    with connect(cluster) as client:
        fitted = fit_family(client, estimator, parts, **options)
    if family == "neighbors":
        fitted.cluster = cluster
    return fitted


def _family_of(estimator: Any) -> str:
    for kind in type(estimator).__mro__:
        if kind.__module__.startswith("nearwood.") and kind.__name__ in _FAMILIES:
            return _FAMILIES[kind.__name__]
    kind = type(estimator)
    raise InputError(
        f"A {kind.__module__.partition('.')[0]} {kind.__name__} cannot be fitted on a cluster. Use "
        "nearwood's naive Bayes, K nearest neighbours, forests, SVC, SVR, LinearSVC or LinearSVR."
    )
