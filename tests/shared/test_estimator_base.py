"""The short paths of `clone` and `score` give what scikit-learn's own would."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import accuracy_score, r2_score

from nearwood import GaussianNB, KNeighborsClassifier, KNeighborsRegressor

X = np.random.default_rng(0).random((40, 2))
CODES = (X[:, 0] * 3).astype(int)
NAMES = np.array(["a", "bb", "ccc"])[CODES]


def test_a_clone_has_the_parameters_and_shares_nothing_that_can_change():
    plain, listed = KNeighborsClassifier(3, p=1), GaussianNB(priors=[0.2, 0.3, 0.5])
    assert clone(plain) is not plain
    assert vars(clone(plain)) == vars(plain)
    assert vars(clone(clone(plain).fit(X, CODES))) == vars(plain)
    assert clone(listed).priors == listed.priors
    assert clone(listed).priors is not listed.priors


def test_a_subclass_that_alters_a_parameter_is_still_caught():
    class Altering(GaussianNB):
        def __init__(self, var_smoothing=1.0):
            self.var_smoothing = var_smoothing + 1

    with pytest.raises(RuntimeError, match="modifies parameter var_smoothing"):
        clone(Altering())


@pytest.mark.parametrize("wrap", [np.asarray, pd.Series, pl.Series, list])
@pytest.mark.parametrize("y", [CODES, CODES * 2.0, CODES > 0, NAMES])
def test_accuracy(wrap, y):
    model, weights = KNeighborsClassifier(9).fit(X, wrap(y)), X[:, 1]
    assert model.score(X, wrap(y)) == accuracy_score(y, model.predict(X)) < 1
    assert model.score(X, y, weights) == accuracy_score(y, model.predict(X), sample_weight=weights)


@pytest.mark.parametrize("y", [X[:, 0], CODES, np.ones(40), X])
def test_r2(y):
    model = KNeighborsRegressor().fit(X, X if y.ndim == 2 else X[:, 0])
    assert model.score(X, y) == pytest.approx(r2_score(y, model.predict(X)), rel=1e-12)


@pytest.mark.parametrize(
    ("kind", "y", "message"),
    [
        (KNeighborsClassifier, NAMES, "Mix of label input types"),
        (KNeighborsClassifier, X[:, 0], "continuous"),
        (KNeighborsClassifier, CODES[1:], "inconsistent numbers"),
        (KNeighborsRegressor, np.where(CODES, 1, np.nan), "NaN"),
    ],
)
def test_a_target_that_cannot_be_scored_is_refused(kind, y, message):
    with pytest.raises(ValueError, match=message):
        kind().fit(X, CODES).score(X, y)
