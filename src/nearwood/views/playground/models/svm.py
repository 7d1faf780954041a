"""The support vector machine: its margin, its support vectors, and their pull on the star."""

from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import model as svm
from nearwood.errors import InputError
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.views.playground.marks import HIGHLIGHT, Mark, mark
from nearwood.views.playground.models.base import Control, Model, Reasons, Rows, Scale, Unfit
from nearwood.views.playground.scene import Place
from nearwood.workflow.guesses import counted

_STEPS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_SECONDS = 1.0
_STRONGEST = 8
_STUCK = "The solver could not settle. Tick “Scale the axes”, or lower C or gamma."


class Machine(Model):
    title = "Support vector machine"
    idea: ClassVar = {
        "classification": "Finds the boundary with the widest margin, the pale band. Only the "
        "ringed points, its support vectors, hold it in place. A kernel lets it bend.",
        "regression": "Finds the flattest curve whose tube, epsilon to each side, holds most "
        "points. Only the ringed points, on or outside the tube, shape it.",
    }
    estimators: ClassVar = {"classification": "SVC", "regression": "SVR"}
    measures_distance = True
    controls = (
        Control(
            "kernel",
            "Kernel",
            ("rbf", "linear", "poly"),
            "rbf",
            "A bump at each point, a straight line, or a polynomial",
        ),
        Control(
            "C",
            "C",
            (*_STEPS, 300, 1000),
            1,
            "The price of a point on the wrong side of the margin",
        ),
        Control(
            "gamma",
            "Gamma",
            _STEPS,
            1,
            "The larger, the nearer a point must be to matter",
            {"kernel": ("rbf",)},
        ),
        Control("degree", "Degree", (2, 3, 4, 5), 2, "Of the polynomial", {"kernel": ("poly",)}),
        Control(
            "epsilon",
            "Epsilon",
            (0.01, 0.03, 0.1, 0.3, 0.5, 1),
            0.3,
            "Errors smaller than this are free",
            {"task": ("regression",)},
        ),
    )

    def fit(self, X: Rows, y: NDArray[Any]) -> None:
        self.target_scale = Scale()
        if self.is_scaled and self.scene.is_regression:
            self.target_scale = Scale.of(y, self.scene.view.size(1))
            y = self.target_scale.apply(y)
        task: Any = self.scene.task
        try:
            with time_limit(clock() + _SECONDS):
                self.fitted = svm.fit(X, y, svm.Settings(task, **self.parameters()))
        except (OutOfTime, InputError):  # The second, when the kernel's values overflow.
            raise Unfit(_STUCK) from None
        if not self.fitted.converged:
            raise Unfit(_STUCK)

    def parameters(self) -> dict[str, Any]:
        # Without coef0 a polynomial has no lower powers, so its curve could not leave the origin.
        polynomial = {"gamma": 0.1, "coef0": 1} if self.chosen["kernel"] == "poly" else {}
        return super().parameters() | polynomial

    def answers(self, X: Rows) -> NDArray[Any]:
        return self.target_scale.undo(self.fitted.predict(X, self.threads))

    def classify(self, X: Rows) -> tuple[NDArray[Any], Rows]:
        """A row is certain if it is outside the margin against every other class."""
        codes, leads = self._contest(X)
        return self.labels[codes], 1.0 * (leads.min(axis=1) >= 1)

    def marks(self) -> list[Mark]:
        rings = mark("rings", self.scene.places[self.fitted.support], opacity=0.75)
        if not self.scene.is_regression:
            return [rings]
        across = self.scene.view.centres(0, 300)[:, None]
        heights, half = (
            self.predict(across)[:, None],
            self.chosen["epsilon"] * self.target_scale.spread,
        )
        upper, lower = (np.hstack([across, heights + side]) for side in (half, -half))
        return [mark("area", np.vstack([upper, lower[::-1]]), opacity=0.1), rings]

    def reasons(self, star: Place) -> Reasons:
        row, scene = self.row_at(star), self.scene
        if scene.is_regression:
            pulls, sentences = self.fitted.contributions(row), []
            star = star[0], float(self.answers(row)[0])
        else:
            [code], [leads] = self._contest(row)
            problem = int(leads.argmin())
            rival = sum(self._pairs[problem]) - code
            pulls = self.fitted.contributions(row, problem)
            where = "past the margin (1)" if leads[problem] >= 1 else "inside the margin (1)"
            name = scene.classes[self.labels[rival]]
            sentences = [f"Scores {leads[problem]:+.2f} against {name}: {where}."]
        n_pulling = np.count_nonzero(
            self.fitted.entries[1] == (0 if scene.is_regression else problem)
        )
        strongest = np.argsort(-np.abs(pulls))[: min(_STRONGEST, np.count_nonzero(pulls))]
        sentences.append(
            f"That adds up the pulls of {counted(n_pulling, 'support vector')}, and a constant. "
            "Thicker lines pull harder."
        )
        shares = np.abs(pulls[strongest]) / np.abs(pulls).max(initial=1e-300)
        lines = []
        for point, share in zip(self.fitted.support[strongest], shares.tolist(), strict=True):
            *place, label = scene.points[point]
            label = HIGHLIGHT if scene.is_regression else label
            lines.append(mark("line", [star, place], label, 0.5 + 3 * share))
        return Reasons(sentences, lines)

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.labels)), 2))

    def _contest(self, X: Rows) -> tuple[NDArray[Any], Rows]:
        """Each row's winner, and its score in each pair's machine: infinite if it takes no part."""
        codes, scores = self.fitted.predict(X, self.threads), self.fitted.decisions(X, self.threads)
        first, second = np.transpose(self._pairs)
        leads = np.where(codes[:, None] == second, -scores, np.inf)
        return codes, np.where(codes[:, None] == first, scores, leads)
