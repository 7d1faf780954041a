import numpy as np
import pytest
from matplotlib import pyplot

import nearwood
from nearwood import plot, textbook
from nearwood.errors import InputError


@pytest.mark.parametrize(("criterion", "root"), [("gini", "Gini 0.67"), ("entropy", "entropy 1.6")])
def test_the_questions_counts_and_impurity_are_the_textbooks(iris, texts, criterion, root):
    model = nearwood.DecisionTreeClassifier(max_depth=2, criterion=criterion).fit(*iris)
    written = texts(plot.tree(model, names=["sepal", "petal"]))
    oracle = textbook.DecisionTree(2, getattr(textbook, criterion)).fit(*iris).root
    questions = {f"petal ≤ {node.threshold:g}?" for node in (oracle, oracle.no)}
    assert {text for text in written if text.endswith("?")} == questions
    assert f"150 rows, {root}" in written
    assert f"Virginica: {np.sum(oracle.no.no.targets == 'Virginica')}" in written


def test_numbered_classes_are_told_from_counts(texts):
    model = nearwood.DecisionTreeClassifier().fit([[1.0], [2.0], [3.0]], [0, 1, 1])
    assert {"class 0", "class 1", "class 1: 2"} <= set(texts(plot.tree(model)))


def test_a_frames_categories_are_named(voyage, texts):
    model = nearwood.DecisionTreeClassifier().fit(voyage.drop(columns="Fate"), voyage.Fate)
    assert "Port is Brest?" in texts(plot.tree(model))


def test_a_forests_tree_is_picked_by_number(iris, texts):
    forest = nearwood.RandomForestRegressor(3, random_state=0).fit(iris[0], iris[0].sum(axis=1))
    ax = plot.tree(forest, number=2, max_depth=1)
    assert f"mean {forest.estimators_[2].tree_.value[0, 0, 0]:.4g}" in texts(ax)
    with pytest.raises(InputError, match="has 3 trees"):
        plot.tree(forest, number=3)


@pytest.mark.parametrize("size", [None, (6, 4), (20, 3)])
def test_every_line_stays_inside_its_box(size):
    random = np.random.default_rng(0)
    labels = random.choice([f"a class with a rather long name {i}" for i in range(9)], 500)
    model = nearwood.DecisionTreeClassifier().fit(random.normal(size=(500, 2)) * 1e5, labels)
    names = ["Width of the widest window (mm)", "b"]
    ax = plot.tree(model, names=names, ax=size and pyplot.subplots(figsize=size, dpi=300)[1])
    ax.figure.canvas.draw()
    boxes = [patch.get_window_extent() for patch in ax.patches]
    for text in (text for text in ax.texts if text.get_text() not in ("yes", "no")):
        corners = text.get_window_extent().corners()
        assert any(all(box.contains(*corner) for corner in corners) for box in boxes), text
