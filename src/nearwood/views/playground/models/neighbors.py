"""Nearest neighbours: a line to each, and the reach that holds them."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import model as neighbors
from nearwood.views.playground.marks import HIGHLIGHT, Mark, mark
from nearwood.views.playground.models.base import Control, Model, Reasons, Rows
from nearwood.views.playground.scene import Place

_ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


class Neighbors(Model):
    title = "Nearest neighbours"
    idea: ClassVar = {
        "classification": "Finds the K nearest points and lets them vote. A small K follows every "
        "point, noise included; a large K smooths the boundary.",
        "regression": "Finds the K points that are nearest across, and averages their heights. A "
        "small K follows the noise; a large K flattens the curve.",
    }
    estimators: ClassVar = {
        "classification": "KNeighborsClassifier",
        "regression": "KNeighborsRegressor",
    }
    measures_distance = True
    controls = (
        Control("n_neighbors", "K", tuple(range(1, 51)), 5, "How many neighbours have a say"),
        Control(
            "metric",
            "Distance",
            tuple(_ORDERS),
            "euclidean",
            "A straight line, a walk along the axes, or the larger of the two differences",
            {"task": ("classification",)},
        ),
    )

    def fit(self, X: Rows, y: NDArray[Any]) -> None:
        self.k = min(self.chosen["n_neighbors"], len(X))
        if self.k < self.chosen["n_neighbors"]:
            self.remark = f"There are only {self.k} points, so K is {self.k}."
        self.fitted = neighbors.fit(X, y, neighbors.Settings(self.k, metric=self.chosen["metric"]))

    def answers(self, X: Rows) -> NDArray[Any]:
        predict = self.fitted.predict if self.scene.is_regression else self.fitted.predict_proba
        return predict(X, threads=self.threads)

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"n_neighbors": self.k}

    def reasons(self, star: Place) -> Reasons:
        scene, row = self.scene, self.row_at(star)
        [distances], [rows] = self.fitted.kneighbors(row)
        nearest = "nearest point" if self.k == 1 else f"{self.k} nearest points"
        origin = (star[0], self.answers(row)[0]) if scene.is_regression else star
        marks = [mark("line", [origin, place], opacity=0.8) for place in scene.places[rows]]
        if scene.is_regression:
            marks.append(mark("rings", scene.places[rows], HIGHLIGHT, width=1.5))
            return Reasons([f"The mean height of the {nearest}."], marks)
        shares = self.answers(row)[0]
        sentences = [f"The vote of the {nearest}."]
        if np.sum(shares == shares.max()) > 1:
            sentences.append("A tie goes to the first class.")
        bars = self.class_bars(shares, self.k)
        return Reasons(
            sentences, [*marks, self._reach(row, distances[-1])], bars, scene.y[rows].tolist()
        )

    def _reach(self, row: Rows, distance: float) -> Mark:
        """All places as far away as the last neighbour: a circle, a diamond or a square."""
        angles = np.linspace(0, 2 * np.pi, 65)
        ways = np.column_stack([np.cos(angles), np.sin(angles)])
        ways /= np.linalg.norm(ways, _ORDERS[self.chosen["metric"]], axis=1, keepdims=True)
        return mark("line", self.scale.undo(row + distance * ways), opacity=0.6)
