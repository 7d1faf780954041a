import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import nearwood
from nearwood import plot
from nearwood.errors import InputError


def ringed(ax):
    (rings,) = (dots for dots in ax.collections if dots.get_label() == "support vector")
    return np.asarray(rings.get_offsets())


def clouds(n_classes, width):
    random = np.random.default_rng(3)
    y = np.arange(90) % n_classes
    return random.normal(size=(90, width)) + 2 * y[:, None], y


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_the_rings_are_the_support_vectors_and_the_lines_their_margin(kernel):
    X, y = clouds(2, 2)
    model = nearwood.SVC(kernel=kernel).fit(X, y)
    ax = plot.margin(model, X, y)
    np.testing.assert_array_equal(ringed(ax), X[np.sort(model.support_)])
    lines = ax.collections[1]
    for level, path in zip(lines.levels, lines.get_paths(), strict=True):
        np.testing.assert_allclose(model.decision_function(path.vertices), level, atol=1e-3)


def test_one_pair_of_three_classes_is_that_pairs_own_machine():
    X, y = clouds(3, 2)
    ax = plot.margin(nearwood.SVC(gamma=0.5).fit(X, y), X, y, classes=[2, 1])
    alone = nearwood.SVC(gamma=0.5).fit(X[y > 0], y[y > 0])
    np.testing.assert_array_equal(ringed(ax), X[y > 0][np.sort(alone.support_)])


def test_a_wide_pipeline_is_drawn_edge_on():
    X, y = clouds(2, 5)
    model = make_pipeline(StandardScaler(), nearwood.SVC(kernel="linear", C=0.05)).fit(X, y)
    scores = model.decision_function(X[model[-1].support_])
    np.testing.assert_allclose(np.sort(ringed(plot.margin(model, X, y))[:, 0]), np.sort(scores))


def test_a_linear_machine_sets_one_class_against_the_rest(texts):
    X, y = clouds(3, 2)
    model = nearwood.LinearSVC().fit(X, y)
    ax = plot.margin(model, X, y, classes=[2])
    signed = np.where(y == 2, 1, -1) * model.decision_function(X)[:, 2]
    np.testing.assert_array_equal(ringed(ax), X[signed <= 1])
    assert "the rest" in texts(ax)


@pytest.mark.parametrize(
    ("model", "classes", "message"),
    [
        (nearwood.GaussianNB(), None, "no margin"),
        (nearwood.SVR(), None, "predicts a number, so it has no margin"),
        (nearwood.SVC(), [0], "Name two"),
        (nearwood.SVC(), [0, 7], "'7' is no class"),
        (nearwood.LinearSVC(), [0, 1], "Name one"),
    ],
)
def test_what_has_no_such_margin_is_refused(model, classes, message):
    X, y = clouds(3, 2)
    with pytest.raises(InputError, match=message):
        plot.margin(model.fit(X, y), X, y, classes=classes)
