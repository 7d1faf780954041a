"""Redraw the pictures of the lessons: `python docs/images/draw.py [FOLDER]`."""

import io
import sys
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image
from sklearn.datasets import load_digits, make_circles, make_moons

import nearwood
from nearwood import plot
from nearwood.datasets import load_iris
from nearwood.views import palette

IRIS = load_iris("sepal_length", "petal_length")
NAMES = ["sepal length (cm)", "petal length (cm)"]
MOONS = make_moons(150, noise=0.22, random_state=7)
NEW_MOONS = make_moons(10_000, noise=0.22, random_state=4)


def panels(count: int, width: float, height: float) -> Any:
    return pyplot.subplots(1, count, figsize=(width, height), layout="constrained")[1]


def bare(ax: Axes, title: str) -> Axes:
    """A panel with nothing but its title, for points whose columns mean nothing."""
    ax.get_legend().remove()
    ax.set(xticks=[], yticks=[], xlabel="", ylabel="")
    ax.spines[:].set_visible(False)
    ax.set_title(title, color=palette.INK)
    return ax


def on_moons(model: Any, name: str, ax: Axes) -> Axes:
    score = np.mean(model.predict(NEW_MOONS[0]) == NEW_MOONS[1])
    plot.regions(model, *MOONS, ax=ax).set_xlabel("")
    bare(ax, name).set_xlabel(f"{score:.0%} of new points right", color=palette.INK)
    return ax


def five_models() -> Axes:
    models = {
        "Nearest neighbours": nearwood.KNeighborsClassifier(),
        "Decision tree": nearwood.DecisionTreeClassifier(random_state=0),
        "Random forest": nearwood.RandomForestClassifier(random_state=0),
        "SVM": nearwood.SVC(),
        "Naive Bayes": nearwood.GaussianNB(),
    }
    for ax, (name, model) in zip(panels(5, 13, 3.1), models.items(), strict=True):
        on_moons(model.fit(*MOONS), name, ax)
    return ax


def neighbors_regions() -> Axes:
    return plot.regions_by_k(*IRIS, query=(5.5, 3.1), scale=False, names=NAMES)[0]


def neighbors_error() -> Axes:
    return plot.error_by_k(*MOONS, max_k=100, ax=panels(1, 7.4, 3.4))


def neighbors_image() -> Axes:
    digits, query = load_digits(), 3
    layout = [["image", "row"], ["nearest", "nearest"]]
    axes = pyplot.subplot_mosaic(
        layout, figsize=(9, 4.2), width_ratios=[1, 4], layout="constrained"
    )[1]
    ink, look = 16 - digits.images, {"cmap": "gray", "edgecolors": "#9aa5b1", "linewidth": 0.3}
    axes["image"].pcolormesh(ink[query], **look)
    axes["row"].pcolormesh(ink[query].reshape(1, 64), **look)
    axes["image"].set(title="8 x 8 pixels", ylim=(8, 0), aspect=1, xticks=[])
    axes["image"].set_yticks(np.arange(8) + 0.5, [f"line {i + 1}" for i in range(8)], size=8)
    axes["row"].set(title="The same image, as one row of 64 numbers", aspect=2.5, yticks=[])
    axes["row"].set_xticks(np.arange(4, 64, 8), [f"line {i + 1}" for i in range(8)], size=8)
    axes["row"].vlines(np.arange(8, 64, 8), 0, 1, color=palette.colour(1), linewidth=2)
    for ax in axes.values():
        ax.tick_params(length=0)
    return plot.nearest_images(ink, digits.target, query=query, k=6, ax=axes["nearest"])


def tree_questions() -> Axes:
    model = nearwood.DecisionTreeClassifier(max_depth=2).fit(*IRIS)
    return plot.tree(model, names=["sepal length", "petal length"])


def tree_moved() -> Axes:
    X, y = make_moons(40, noise=0.3, random_state=41)
    moved, row = X.copy(), 5
    moved[row, 1] += 0.3
    for ax, points in zip(panels(2, 8.4, 3.6), (X, moved), strict=True):
        model = nearwood.DecisionTreeClassifier(random_state=0).fit(points, y)
        first = "x" if model.tree_.feature[0] == 0 else "y"
        question = f"{first} ≤ {model.tree_.threshold[0]:.2f}?"
        when = "Before" if points is X else "After"
        bare(plot.regions(model, points, y, ax=ax), f"{when}: the first question is {question}")
        ax.plot(*points[row], "o", ms=15, mfc="none", mec=palette.INK)
    arrow = {"arrowstyle": "->", "color": palette.INK, "shrinkA": 0, "shrinkB": 7}
    ax.annotate("", moved[row], X[row], arrowprops=arrow)
    return ax


def forest_votes() -> Axes:
    forest = nearwood.RandomForestClassifier(random_state=0).fit(*MOONS)
    *axes, last = panels(4, 11, 3.2)
    for number, ax in enumerate(axes):
        on_moons(forest.estimators_[number], f"Tree {number + 1}", ax)
    return on_moons(forest, "All 100 trees", last)


def bayes_densities() -> Axes:
    left, right = panels(2, 11, 3.8)
    plot.densities(*IRIS, column=1, names=NAMES, ax=left).get_legend().remove()
    return plot.regions(nearwood.GaussianNB().fit(*IRIS), *IRIS, names=NAMES, ax=right)


def svm_margin() -> Axes:
    X, y = make_moons(70, noise=0.15, random_state=0)
    models = {"Linear": nearwood.SVC(kernel="linear", C=10), "RBF": nearwood.SVC(C=10)}
    for ax, (name, model) in zip(panels(2, 10.5, 3.8), models.items(), strict=True):
        plot.margin(model.fit(X, y), X, y, names="xy", ax=ax)
        ax.set_title(f"{name} kernel: {len(model.support_)} support vectors", color=palette.INK)
    ax.figure.axes[0].get_legend().remove()
    return ax


def svm_lift() -> Axes:
    X, y = make_circles(120, factor=0.4, noise=0.08, random_state=0)
    lifted = np.column_stack([X, np.square(X).sum(axis=1)])
    between = (lifted[y == 0, 2].min() + lifted[y == 1, 2].max()) / 2
    figure = pyplot.figure(figsize=(11, 3.8), layout=ConstrainedLayoutEngine(wspace=0.08))
    flat, solid, back = (
        figure.add_subplot(1, 3, i, projection="3d" if i == 2 else None) for i in (1, 2, 3)
    )
    bare(plot.scatter(X, y, ax=flat), "No line parts the classes").set(aspect=1)
    plot.scatter(lifted, y, names=["x", "y", "x² + y²"], ax=solid).get_legend().remove()
    across, up = np.meshgrid([-1.2, 1.2], [-1.2, 1.2])
    heights = np.full((2, 2), between)
    solid.plot_surface(
        across, up, heights, color="#9aa5b1", alpha=0.35, edgecolor=palette.INK, shade=False
    )
    solid.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1], zticks=[0, 0.5, 1])
    solid.set_title("Lifted by x² + y², a plane does", color=palette.INK)
    solid.view_init(elev=7, azim=-60)
    curved = nearwood.SVC(kernel="poly", degree=2, C=100).fit(X, y)
    bare(plot.regions(curved, X, y, ax=back), "The kernel (a · b)², with no lifting").set(aspect=1)
    flat.axis(back.axis())
    return back


PICTURES = [
    five_models,
    neighbors_regions,
    neighbors_error,
    neighbors_image,
    tree_questions,
    tree_moved,
    forest_votes,
    bayes_densities,
    svm_margin,
    svm_lift,
]


def draw_all(folder: Path) -> None:
    """Write each picture with a palette of colours, which makes its file a third the size."""
    matplotlib.use("agg")
    for picture in PICTURES:
        picture().figure.savefig(full := io.BytesIO(), dpi=110)
        pyplot.close("all")
        small = Image.open(full).convert("RGB").quantize(256, Image.Quantize.MEDIANCUT)
        small.save(folder / f"{picture.__name__.replace('_', '-')}.png", optimize=True)


if __name__ == "__main__":
    draw_all(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
