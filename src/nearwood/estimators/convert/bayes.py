"""Naive Bayes: the same sums, smoothed the same way."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import bayes
from nearwood.algorithms.bayes.levels import LevelCounts
from nearwood.algorithms.bayes.numbers import Moments
from nearwood.estimators.convert.counterparts import counterpart, refusal

_OF_NUMBERS = ("class_prior_", "epsilon_")
_OF_COUNTS = ("class_log_prior_", "feature_log_prob_", "feature_count_", "feature_all_")
_OF_LEVELS = ("category_count_", "n_categories_")


def to_sklearn(model: Any, kind: type) -> Any:
    """scikit-learn's model with the same tables."""
    made = counterpart(model, kind, "class_count_", *_OF_NUMBERS, *_OF_COUNTS, *_OF_LEVELS)
    fitted = model._fitted
    if fitted.moments:
        centres, scales, _ = fitted.curves.table.T
        # A constant column adds the same to every class; a wide curve keeps that term small.
        made.theta_, made.var_ = centres.copy(), np.where(scales > 0, model.var_, 1 + centres**2)
        return made
    logs, family = _side_by_side(model.feature_log_prob_), fitted.settings.kind
    if not np.isfinite(logs).all() or (family == "bernoulli" and logs.max() >= 0):
        raise refusal(
            model,
            "some of its probabilities are 0, for which scikit-learn answers NaN",
            "Fit it with an alpha above 0.",
        )
    if family == "complement" and not fitted.priors.all():
        raise refusal(
            model,
            "it never predicts a class whose prior is 0, and scikit-learn's would",
            "Fit it without that class.",
        )
    return made


def from_sklearn(model: Any, kind: type) -> Any:
    """Our model with the same sums."""
    made, totals = counterpart(model, kind), _floats(model.class_count_)
    settings = made._settings(len(totals))
    moments = levels = word_counts = None
    if hasattr(model, "theta_"):
        # The variances are smoothed already, and by a rule without our cap.
        settings = replace(settings, var_smoothing=0.0, priors=_floats(model.class_prior_))
        cells = np.outer(totals, np.ones(model.n_features_in_))
        moments = Moments(cells, _floats(model.theta_), _floats(model.var_))
    elif hasattr(model, "category_count_"):
        n_levels = np.array([table.shape[1] for table in model.category_count_], np.int64)
        levels = LevelCounts(_side_by_side(model.category_count_), n_levels)
    else:
        word_counts = _floats(model.feature_count_)
    fitted = bayes.NaiveBayes(settings, totals, moments, levels, word_counts, None)
    fitted.check()
    made._keep(fitted)
    if not moments and not _same_tables(made, model):
        raise refusal(
            model,
            "its probabilities do not follow from its counts and parameters",
            "Undo any change made to it since it was fitted, or fit it again.",
        )
    return made


def _same_tables(one: Any, other: Any) -> bool:
    logs = [_side_by_side(model.feature_log_prob_) for model in (one, other)]
    same_prior = np.allclose(one.class_log_prior_, other.class_log_prior_, atol=1e-4)
    return same_prior and np.allclose(logs[0], logs[1], atol=1e-4)


def _side_by_side(tables: Any) -> NDArray[np.float64]:
    return _floats(np.hstack(tables) if isinstance(tables, list) else tables)


def _floats(array: Any) -> NDArray[np.float64]:
    return np.array(array, np.float64, order="C")
