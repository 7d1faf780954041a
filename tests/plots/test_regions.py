import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier as Oracle
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import nearwood
from nearwood import DecisionTreeRegressor as Regressor
from nearwood import plot, textbook
from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import tint


def painted(ax, n_classes):
    """The middle of each of the image's cells, and the class whose tint it has."""
    image = ax.images[0]
    pixels, (left, right, bottom, top) = np.asarray(image.get_array()), image.get_extent()
    middles = (np.arange(len(pixels)) + 0.5) / len(pixels)
    grid = np.meshgrid(left + (right - left) * middles, bottom + (top - bottom) * middles)
    tints = np.array([tint(palette.colour(code), 0.22) for code in range(n_classes)])
    codes = np.abs(pixels.reshape(-1, 1, 3) - tints).sum(axis=2).argmin(axis=1)
    return np.reshape(grid, (2, -1)).T, codes


@pytest.fixture(scope="module")
def clouds():
    random = np.random.default_rng(1)
    y = random.integers(3, size=90)
    return random.normal(size=(90, 2)) * [1, 20] + y[:, None], y


def test_each_place_has_the_colour_of_the_models_answer(iris):
    model = nearwood.GaussianNB().fit(*iris)
    places, codes = painted(plot.regions(model, *iris), 3)
    np.testing.assert_array_equal(model.classes_[codes], model.predict(places))


@pytest.mark.parametrize(
    ("query", "species"), [((5.5, 3.1), "Versicolour"), ((7.5, 5.5), "Virginica")]
)
def test_the_query_is_starred_and_answered(iris, texts, query, species):
    ax = plot.regions(nearwood.KNeighborsClassifier(1).fit(*iris), *iris, query=query)
    assert ax.lines[0].get_xydata().tolist() == [list(query)]
    assert f"query: {species}" in texts(ax)


def test_a_textbook_model_is_drawn_too(iris):
    model = textbook.DecisionTree(max_depth=2).fit(*iris)
    places, codes = painted(plot.regions(model, *iris), 3)
    np.testing.assert_array_equal(model.classes[codes], model.predict_batch(places))


def test_other_columns_are_held_at_their_median(texts):
    X = np.random.default_rng(0).uniform(size=(101, 3))
    model = nearwood.LinearSVR().fit(X, X @ [1, 2, 50])
    ax = plot.regions(model, X, X @ [1, 2, 50], columns=[1, 0], query=(0.2, 0.9))
    assert f"{model.predict([[0.9, 0.2, np.median(X[:, 2])]])[0]:,.4g}" in texts(ax)
    assert "A slice: 1 other column held at a typical value" in texts(ax)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["estimator", "pipeline", "trained"])
@pytest.mark.parametrize(("port", "fate"), [("Brest", "lived"), ("oslo", "died")])
def test_a_query_names_its_category(voyage, texts, kind, port, fate):
    rows = voyage.dropna().assign(Port=lambda frame: frame.Port.astype("category"))
    X, y = rows.drop(columns="Fate"), rows.Fate
    if kind == "trained":
        arguments = nearwood.train(rows, target="Fate", models=["bayes"]), rows
    else:
        coder = make_column_transformer((OneHotEncoder(), ["Port"]))
        model = nearwood.MixedNB() if kind == "estimator" else make_pipeline(coder, Oracle(25))
        arguments = model.fit(X, y), X, y
    ax = plot.regions(*arguments, columns=["Port", "Age"], query=(port, 50))
    assert f"query: {fate}" in texts(ax)


def test_a_trained_model_is_drawn_on_the_columns_that_it_leans_on(voyage):
    ax = plot.regions(nearwood.train(voyage, target="Fate", models=["tree"]), voyage)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Port", "Age")


@pytest.mark.parametrize(("day", "trade"), [("2021-03-06", "shut"), ("2021-03-09", "open")])
@pytest.mark.filterwarnings("ignore:Suspected leak", "ignore:The rows are in the order")
def test_a_drawn_date_takes_its_weekday_along(texts, day, trade):
    days = pd.date_range("2021-01-01", periods=400)
    rows = pd.DataFrame(
        {
            "Day": days.strftime("%Y-%m-%d"),
            "Rain": np.random.default_rng(0).uniform(0, 9, 400).round(1),
            "Trade": np.where(days.day_of_week > 4, "shut", "open"),
        }
    )
    model = nearwood.train(rows, target="Trade", models=["tree"])
    written = texts(plot.regions(model, rows, columns=["Day", "Rain"], query=(day, 4)))
    assert f"query: {trade}" in written
    assert not any("slice" in line for line in written)


@pytest.mark.parametrize("scale", [False, True])
def test_each_panel_is_the_vote_of_its_k(clouds, scale):
    X, y = clouds
    spreads = X.std(axis=0) if scale else 1
    axes = plot.regions_by_k(X, y, ks=[1, 7], query=(0, 0), scale=scale)
    for k, ax in zip([1, 7], axes, strict=True):
        oracle, (places, codes) = Oracle(k).fit(X / spreads, y), painted(ax, 3)
        assert np.mean(codes == oracle.predict(places / spreads)) > 0.9999
        ends = [segment[1] for segment in ax.collections[-1].get_segments()]
        np.testing.assert_array_equal(ends, X[oracle.kneighbors([[0, 0]])[1][0]])


def test_the_error_curves_are_leave_one_out_and_training_error(clouds):
    X, y = clouds
    ax = plot.error_by_k(X, y, max_k=3, scale=False)
    new = [1 - cross_val_score(Oracle(k), X, y, cv=LeaveOneOut()).mean() for k in (1, 2, 3)]
    known = [1 - Oracle(k).fit(X, y).score(X, y) for k in (1, 2, 3)]
    np.testing.assert_allclose([line.get_ydata() for line in ax.lines[:2]], [new, known])
    assert ax.get_title().startswith(f"K = {np.argmin(new) + 1} ")


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda X, y: plot.regions(nearwood.GaussianNB(), X, y), "not fitted"),
        (lambda X, y: plot.regions(X, y), "must be a fitted model"),
        (lambda X, y: plot.regions(nearwood.GaussianNB().fit(X, y), X), "Give y one label"),
        (lambda X, y: plot.regions(nearwood.GaussianNB().fit(X, y), "a.csv", y), "Give X and y"),
        (lambda X, y: plot.regions(Regressor().fit(X, X[:, 0]), X, y), "y holds text"),
        (lambda X, y: plot.regions(Regressor().fit(X, X), X, X[:, 0]), "several outputs"),
        (lambda X, y: plot.regions_by_k(X, y, query=[1]), "two values"),
        (lambda X, y: plot.regions_by_k(X, y, query=[1, "tall"]), "'tall'. Give a number"),
        (lambda X, y: plot.regions_by_k(X, y, ks=[1, 151]), "from 1 to 150"),
        (lambda X, y: plot.error_by_k(X, y, max_k=0), "from 1 to 500"),
    ],
)
def test_misuse_gets_its_remedy(iris, draw, message):
    with pytest.raises(InputError, match=message):
        draw(*iris)


def test_one_column_is_drawn_against_the_target_with_the_answers_as_a_line(texts):
    X = np.random.default_rng(0).uniform(0, 9, (60, 1))
    model = Regressor().fit(X, 1000 * X[:, 0])
    ax = plot.regions(model, X, 1000 * X[:, 0], query=4, names=["age"])
    places, answers = ax.lines[0].get_data()
    np.testing.assert_allclose(answers, model.predict(places[:, None]))
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "target")
    assert f"{model.predict([[4]])[0]:,.0f}" in texts(ax)


def test_one_column_of_a_classifier_steps_between_its_classes(iris):
    X, y = iris
    ax = plot.regions(nearwood.GaussianNB().fit(X[:, :1], y), X[:, :1], y)
    assert [label.get_text() for label in ax.get_yticklabels()] == sorted(set(y))
    assert set(ax.lines[0].get_ydata()) == {0, 1, 2}
