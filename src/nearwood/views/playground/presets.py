"""Sets of points that each teach one thing."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from nearwood.datasets import load_iris
from nearwood.views.playground.scene import Scene, View

Drawn = tuple[ArrayLike, ArrayLike]  # Places, and their classes.


class Preset(NamedTuple):
    title: str
    lesson: str
    draw: Callable[[Generator], Drawn]
    task: str = "classification"
    view: View = View(-3, 3, -3, 3)
    axes: tuple[str, str] = ("x", "y")
    classes: tuple[str, ...] = ("A", "B", "C")

    def scene(self) -> Scene:
        """The same points every time."""
        places, labels = self.draw(np.random.default_rng(0))
        left, right, bottom, top = self.view
        inside = np.clip(places, (left, bottom), (right, top)).round(2).tolist()
        points = zip(inside, np.asarray(labels, int).tolist(), strict=True)
        classes = ("Point",) if self.task == "regression" else self.classes
        return Scene(
            self.task, tuple((x, y, c) for (x, y), c in points), self.view, self.axes, classes
        )


def _iris(_: Generator) -> Drawn:
    X, species = load_iris("sepal_length", "petal_length")
    return X, np.unique(species, return_inverse=True)[1]


def _blobs(random: Generator, centres: ArrayLike, spread: ArrayLike, n_points: int) -> Drawn:
    labels = np.arange(n_points) % len(np.asarray(centres))
    return random.normal(np.asarray(centres)[labels], np.asarray(spread)), labels


def _moons(random: Generator) -> Drawn:
    labels, angles = np.arange(200) % 2, random.uniform(0, np.pi, 200)
    arcs = np.column_stack([1.5 * np.cos(angles) - 0.75, 1.8 * np.sin(angles) - 0.45])
    return random.normal(arcs * (1 - 2 * labels[:, None]), 0.3), labels


def _xor(random: Generator) -> Drawn:
    places = random.uniform(0.1, 2.6, (160, 2)) * np.tile(
        [(1, 1), (1, -1), (-1, -1), (-1, 1)], (40, 1)
    )
    return places, places[:, 0] * places[:, 1] < 0


def _outlier(random: Generator) -> Drawn:
    places, labels = _blobs(random, [(-1.3, -0.9), (1.3, 0.9)], 0.55, 50)
    return np.vstack([places, (-1.9, -0.3)]), np.append(labels, 1)


def _curve(shape: Callable[[NDArray], NDArray], noise: float) -> Callable[[Generator], Drawn]:
    def draw(random: Generator) -> Drawn:
        x = random.uniform(-2.7, 2.7, 70)
        return np.column_stack([x, random.normal(shape(x), noise)]), np.zeros(70)

    return draw


def _nothing(_: Generator) -> Drawn:
    return np.empty((0, 2)), []


PRESETS = {
    "iris": Preset(
        "Iris flowers",
        "150 flowers, measured by Anderson and published by Fisher. Set K to 1 and look at where "
        "two species meet.",
        _iris,
        view=View(2.75, 9.5, 0.5, 7.25),
        axes=("sepal length", "petal length"),
        classes=("Setosa", "Versicolour", "Virginica"),
    ),
    "clouds": Preset(
        "Overlapping clouds",
        "No boundary can be perfect here. K = 1 or a deep tree scores 100% in training, and worse "
        "on hidden points.",
        lambda random: _blobs(random, [(-0.7, -0.5), (0.7, 0.5)], 0.85, 200),
    ),
    "moons": Preset(
        "Moons",
        "The boundary has to bend. Compare the SVM's linear kernel with rbf, then raise gamma.",
        _moons,
    ),
    "xor": Preset(
        "XOR",
        "Neither axis tells anything alone. Naive Bayes is lost, and a tree's first questions are "
        "blind guesses: give it more depth.",
        _xor,
    ),
    "outlier": Preset(
        "An outlier",
        "One B lies among the As. See who builds an island for it: try K = 1, or a large C and "
        "gamma. Then drag it.",
        _outlier,
    ),
    "units": Preset(
        "Unequal units",
        "Age decides the class, but income's large numbers swamp every distance. Tick “Scale the "
        "axes”. Trees don't care.",
        lambda random: _blobs(random, [(34, 50_000), (56, 52_000)], (7, 15_000), 120),
        view=View(10, 80, 0, 100_000),
        axes=("age", "income"),
    ),
    "blank": Preset(
        "Blank page", "Pick a class, add a few points, then do the same for another.", _nothing
    ),
    "wave": Preset(
        "A noisy wave",
        "Each model predicts y from x. Trees and neighbours make steps; the SVM bends.",
        _curve(lambda x: 1.6 * np.sin(1.7 * x), 0.4),
        "regression",
    ),
    "step": Preset(
        "A step",
        "A tree needs one question for a jump. A smooth kernel overshoots it.",
        _curve(lambda x: 1.3 * np.sign(x - 0.4), 0.3),
        "regression",
    ),
    "line": Preset(
        "Half a line",
        "Only the SVM, with a linear kernel, carries a trend on past the last point.",
        lambda random: (
            random.multivariate_normal(
                (-1, -0.8), [(0.5, 0.4), (0.4, 0.36)], 50, method="cholesky"
            ),
            np.zeros(50),
        ),
        "regression",
    ),
    "blank-curve": Preset("Blank page", "Add points from left to right.", _nothing, "regression"),
}
