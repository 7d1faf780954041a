"""The bundled table, and the facts about it that the classic lessons quote."""

import numpy as np
import pytest
from sklearn import datasets

from nearwood.datasets import IRIS_FEATURES, IRIS_PATH, IRIS_TARGET, load_iris
from nearwood.textbook import KNN, gini


def test_the_table_is_fishers():
    X, y = load_iris()
    np.testing.assert_array_equal(X, datasets.load_iris().data)
    assert y.tolist() == ["Setosa"] * 50 + ["Versicolour"] * 50 + ["Virginica"] * 50
    assert IRIS_PATH.read_text().splitlines()[0].split(",") == [*IRIS_FEATURES, IRIS_TARGET]


def test_an_unknown_feature_gets_the_list():
    with pytest.raises(ValueError, match=r"no feature 'petal'.*petal_length"):
        load_iris("petal")


def test_the_nearest_flower_names_the_species():
    model = KNN(top_k=1).fit(*load_iris("sepal_length", "petal_length"))
    assert model.predict([5.5, 3.1]) == "Versicolour"
    assert model.predict([7.5, 5.5]) == "Virginica"


def test_five_neighbours_average_over_95_percent():
    X, y = load_iris()
    random = np.random.default_rng(0)
    scores = []
    for _ in range(20):
        train, test = np.split(random.permutation(150), [105])
        scores.append(
            np.mean(KNN(top_k=5).fit(X[train], y[train]).predict_batch(X[test]) == y[test])
        )
    assert np.mean(scores) > 0.95


def test_gini_of_forty_and_sixty_percent():
    assert gini([0.4, 0.6]) == 0.48
