"""The support vector machine: its margin, its support vectors, and their pull on the star."""

from itertools import combinations
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import model as svm
from nearwood.errors import InputError
from nearwood.views.playground.marks import HIGHLIGHT, Mark, mark
from nearwood.views.playground.models.base import Control, Model, Reasons, Rows, Scale, Unfit
from nearwood.views.playground.scene import Place
from nearwood.workflow.guesses import counted

_STEPS = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100)
_MOST_ITERATIONS = 1_000_000  # Keeps the page lively when large units meet a linear kernel.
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
        settings = svm.Settings(task, max_iterations=_MOST_ITERATIONS, **self.parameters())
        try:
            self.fitted = svm.fit(X, y, settings)
        except InputError:  # The kernel's values overflow.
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
        row, problem, sentences = self.row_at(star), 0, []
        if self.scene.is_regression:
            star = star[0], float(self.answers(row)[0])
        else:  # Explain the machine that pits the winner against its closest rival.
            [code], [leads] = self._contest(row)
            problem = int(leads.argmin())
            rival = self.scene.classes[self.labels[sum(self._pairs[problem]) - code]]
            where = "above 1, so outside" if leads[problem] >= 1 else "below 1, so inside"
            sentences = [f"Scores {leads[problem]:+.2f} against {rival}: {where} the margin."]
        _, problems, _ = self.fitted.entries
        vectors = counted(int(np.sum(problems == problem)), "support vector")
        sentences.append(
            f"That adds up the pulls of {vectors}, and a constant. Thicker lines pull harder."
        )
        return Reasons(sentences, self._pull_lines(star, self.fitted.contributions(row, problem)))

    def _pull_lines(self, star: Place, pulls: Rows) -> list[Mark]:
        lines, strengths = [], np.abs(pulls)
        for vector in np.argsort(-strengths)[: min(_STRONGEST, np.count_nonzero(pulls))]:
            x, y, label = self.scene.points[self.fitted.support[vector]]
            width = 0.5 + 3 * strengths[vector] / strengths.max()
            lines.append(
                mark(
                    "line", [star, (x, y)], HIGHLIGHT if self.scene.is_regression else label, width
                )
            )
        return lines

    @property
    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.labels)), 2))

    def _contest(self, X: Rows) -> tuple[NDArray[Any], Rows]:
        """Each row's winner, and its score in each pair's machine: infinite if it takes no part."""
        codes, scores = self.fitted.predict(X, self.threads), self.fitted.decisions(X, self.threads)
        first, second = np.transpose(self._pairs)
        leads = np.where(codes[:, None] == second, -scores, np.inf)
        return codes, np.where(codes[:, None] == first, scores, leads)
