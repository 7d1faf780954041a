"""One small table, and every public estimator set up for it."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, is_classifier

import nearwood

RNG = np.random.default_rng(0)
X, QUERIES = np.split(RNG.uniform(0, 4, (300, 4)).astype(np.float32), [150])
VALUES = X[:, 0] - X[:, 1] + RNG.normal(0, 0.5, len(X))
LABELS = np.array(["low", "middle", "high"])[np.digitize(VALUES, [-0.8, 0.8])]
WEIGHTS = RNG.integers(0, 4, len(X)).astype(float)
COLUMNS = ["a", "b", "c", "d"]

ESTIMATORS = [
    name
    for name in nearwood.__all__
    if name[0].isupper() and issubclass(getattr(nearwood, name), BaseEstimator)
]
_QUICK = {"n_estimators": 5, "random_state": 0, "radius": 2.5}


def make(name, library=nearwood, **parameters):
    """A small, seeded estimator."""
    kind = getattr(library, name)
    quick = {key: value for key, value in _QUICK.items() if key in kind().get_params()}
    return kind(**quick | parameters)


def target_for(model):
    return LABELS if is_classifier(model) else VALUES


def fitted(name, library=nearwood, rows=X, y=None, **parameters):
    model = make(name, library, **parameters)
    return model.fit(rows, target_for(model) if y is None else y)


def with_gaps(rows):
    return np.where(np.random.default_rng(1).random(rows.shape) < 0.2, np.nan, rows)


def new_axes():
    return FigureCanvasAgg(Figure()).figure.add_subplot()


def assert_same(found, expected, tolerance=1e-4):
    """Labels must be equal, and numbers close."""
    found, expected = np.asarray(found), np.asarray(expected)
    assert found.shape == expected.shape
    if expected.dtype.kind == "f":
        assert_allclose(found, expected, rtol=0, atol=tolerance, equal_nan=False)
    else:
        assert_array_equal(found, expected)


def assert_same_answers(one, other, rows=QUERIES, tolerance=1e-4):
    methods = ("predict", "predict_proba", "decision_function", "kneighbors")
    for method in (name for name in methods if hasattr(other, name)):
        assert_same(getattr(one, method)(rows), getattr(other, method)(rows), tolerance)
