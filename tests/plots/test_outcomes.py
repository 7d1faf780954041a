import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import confusion_matrix, r2_score

import nearwood
from nearwood import plot
from nearwood.errors import InputError


def cells(ax):
    return {t.get_position()[::-1]: int(t.get_text()) for t in ax.texts if t.get_text().isdigit()}


def test_the_cells_are_the_confusion_matrix(iris):
    X, y = sparse.csr_array(iris[0]), iris[1]
    model = nearwood.MultinomialNB().fit(X, y)
    expected = confusion_matrix(y, model.predict(X))
    assert not np.array_equal(expected, expected.T)
    assert cells(plot.confusion(model, X, y)) == dict(np.ndenumerate(expected))


def test_a_label_that_the_model_never_saw_gets_a_row(iris):
    X, y = iris
    ax = plot.confusion(nearwood.GaussianNB().fit(X[50:], y[50:]), X, y)
    assert [t.get_text() for t in ax.get_yticklabels()] == ["Versicolour", "Virginica", "Setosa"]
    assert sum(cells(ax)[2, column] for column in (0, 1)) == 50


def test_training_rows_are_said_to_flatter(voyage, texts):
    model = nearwood.train(voyage, target="Fate", models=["bayes"])
    assert any("flatter" in text for text in texts(plot.confusion(model, voyage)))
    assert not any("flatter" in text for text in texts(plot.confusion(model, voyage[:99])))
    with pytest.raises(InputError, match="needs the true 'Fate'"):
        plot.confusion(model, voyage.drop(columns="Fate"))


def test_the_column_that_decides_has_the_longest_bar(texts):
    X = np.random.default_rng(0).normal(size=(1200, 4))
    y = X[:, 2] + 0.4 * X[:, 0] > 0
    model = nearwood.GaussianNB().fit(X[:600], y[:600])
    ax = plot.importances(model, X[600:], y[600:], names="abcd", top=3)
    assert [label.get_text() for label in ax.get_yticklabels()][:2] == ["c", "a"]
    first, second, third = (bar.get_width() for bar in ax.patches)
    assert first > 0.3 > second > 0.03 > third
    assert "Not drawn: 1 column of less weight" in texts(ax)


def test_predictions_stand_over_their_true_values(iris):
    X, y = iris[0][:, :1], iris[0][:, 1]
    model = nearwood.KNeighborsRegressor().fit(X, y)
    ax = plot.predicted(model, X, y)
    drawn = sorted(map(tuple, ax.collections[0].get_offsets().tolist()))
    assert drawn == sorted(zip(y, model.predict(X), strict=True))
    assert f"{r2_score(y, model.predict(X)):.3f}" in ax.get_title()
    with pytest.raises(InputError, match="Draw `predicted`"):
        plot.confusion(model, X, y)


@pytest.mark.parametrize("shape", [(6, 6), (4, 9), (3, 4, 3)])
def test_an_image_stands_beside_its_nearest_and_not_itself(shape):
    images = np.random.default_rng(0).integers(256, size=(40, *shape))
    ax = plot.nearest_images(images, query=7, k=3)
    order = np.argsort(np.square(images - images[7]).reshape(40, -1).sum(axis=1))[:4]
    shown = [np.asarray(image.get_array()) * 255 for image in ax.images]
    np.testing.assert_allclose(shown, images[order], atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((9, 10), {}, "Reshape"),
        ((9,), {}, "Reshape"),
        ((9, 16), {"k": 9}, "1 to 8 neighbours"),
        ((9, 16), {"query": 9}, "only 9 images"),
        ((9, 16), {"query": np.zeros((5, 5))}, r"shape \(4, 4\)"),
    ],
)
def test_what_is_no_album_is_refused(shape, options, message):
    with pytest.raises(InputError, match=message):
        plot.nearest_images(np.zeros(shape), **options)
