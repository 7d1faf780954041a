import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from scipy.stats import norm

from nearwood import plot
from nearwood.datasets import load_iris
from nearwood.errors import InputError
from nearwood.views import palette


def points(ax):
    return {dots.get_label(): np.asarray(dots.get_offsets()) for dots in ax.collections}


def test_each_class_has_its_own_rows_colour_and_shape(iris):
    X, y = iris
    given = pyplot.subplots()[1]
    ax = plot.scatter(X, y, names=["sepal", "petal"], ax=given)
    assert ax is given
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("sepal", "petal")
    for label, places in points(ax).items():
        np.testing.assert_array_equal(places, X[y == label])
    looks = [(mark.get_color(), mark.get_marker()) for mark in ax.get_legend().legend_handles]
    assert looks == [(palette.colour(code), palette.marker(code)) for code in range(3)]


def test_three_columns_make_a_solid():
    ax = plot.scatter(*load_iris(), columns=[0, 2, 3], names="abcd")
    assert (ax.name, ax.get_zlabel()) == ("3d", "d")


def test_the_most_telling_columns_are_chosen():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 9)), random.integers(2, size=200)
    X[:, 7] += 3 * y
    X[:, 2] = 1e-6 * (X[:, 2] + 2 * y)
    ax = plot.scatter(X, y)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x7", "x2")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_category_is_an_axis_and_gaps_are_counted(voyage, texts, library):
    frame = library.DataFrame(voyage.to_dict("list"))
    ax = plot.scatter(frame, "Fate", columns=["port", "Age"])
    ports = np.array([label.get_text() for label in ax.get_xticklabels()])
    drawn = voyage.dropna().query("Fate == 'died'")
    assert ports[points(ax)["died"][:, 0].round().astype(int)].tolist() == drawn.Port.tolist()
    assert "Not drawn: 30 rows with an empty cell" in texts(ax)


def test_many_rows_are_thinned_and_it_says_so(texts):
    X = np.random.default_rng(0).normal(size=(20_000, 2))
    ax = plot.scatter(X, X.sum(axis=1))
    assert len(ax.collections[0].get_offsets()) == 3_000
    assert "A random 3,000 of 20,000 rows" in texts(ax)


def test_the_curves_are_the_classes_bells(iris):
    X, y = iris
    ax = plot.densities(X, y, column=1)
    for line, bars, label in zip(ax.lines, ax.patches, np.unique(y), strict=True):
        cells, (heights, edges, _) = X[y == label, 1], bars.get_data()
        bell = norm.pdf(line.get_xdata(), cells.mean(), cells.std())
        np.testing.assert_allclose(line.get_ydata(), bell, atol=1e-12)
        assert heights @ np.diff(edges) == pytest.approx(1)
        assert edges[0] < cells.min() < cells.max() < edges[-1]


def test_a_categorys_bars_are_shares_of_the_class(voyage):
    ax = plot.densities(voyage, "Fate", column="Port")
    ports = [label.get_text() for label in ax.get_xticklabels()]
    shares = pd.crosstab(voyage.Fate, voyage.Port, normalize="index")[ports]
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], shares.to_numpy().ravel())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", [plot.scatter, plot.densities, plot.regions_by_k, plot.error_by_k])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1, 5], [1, 5]], ["a", "b"]),
        ([[1, 2], [3, 4], [5, 7]], ["a", "a", "a"]),
        (np.arange(400.0).reshape(200, 2) + 1e9, [f"class {i // 2}" for i in range(200)]),
    ],
    ids=["one place", "one class", "far out, many classes"],
)
def test_odd_tables_are_drawn_without_complaint(draw, X, y):
    ax = np.ravel(draw(X, y))[0]
    ax.figure.canvas.draw()
    assert np.isfinite(ax.axis()).all()


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1, 2], [3, 4]], [0], {}, "for each of the 2 rows"),
        ([[1, 2], [3, 4]], ["a", None], {}, "y has gaps"),
        ([[1, 2], [3, np.inf]], [0, 1], {}, "finite numbers"),
        ([[1], [2]], [0, 1], {}, "2 or 3 different columns"),
        ([[1, 2], [3, 1e308]], [0, 1], {}, "'x1' has numbers beyond 1e"),
        ([[1, 2], [3, 4]], [0, 1], {"columns": [0, 0]}, "different columns"),
        ([[1, 2], [3, 4]], [0, 1], {"columns": [0, "age"]}, "no column 'age'"),
        ([[1, 2], [3, 4]], [0, 1], {"names": ["a"]}, "one name for each"),
        ([[1, np.nan], [np.nan, 4]], [0, 1], {}, "No row has a value"),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(X, y, options, message):
    with pytest.raises(InputError, match=message):
        plot.scatter(X, y, **options)
    assert not pyplot.get_fignums()


def test_a_date_that_stands_for_never_is_drawn():
    ends = ["0001-01-01", "2024-05-06", "9999-12-31", "2021-03-04"] * 3
    rows = pd.DataFrame({"end": ends, "fee": np.arange(12) / 8, "kind": list("ab") * 6})
    ax = plot.scatter(rows, "kind", columns=["end", "fee"])
    ax.figure.canvas.draw()
    assert "1970-01-01" in [label.get_text() for label in ax.get_xticklabels()]
