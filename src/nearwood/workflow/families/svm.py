"""Support vector machines, linear and RBF, on scaled columns and a scaled target."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import linear
from nearwood.workflow.families.base import Candidate, Family, Grid, Lesson, Problem
from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation

_LINEAR_COSTS = (0.001, 0.01, 0.1, 1.0, 10.0)


class SupportVectors(Family):
    name = "svm"
    label = "SVM"
    gives_margins = True
    scales_target = True

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(
            kernel="linear", C=1.0 if problem.analyzers else 0.1, text=problem.first_text
        )
        return [Grid(start, [problem.text_axis, ("C", _LINEAR_COSTS)])]

    def preparation(self, candidate: Candidate) -> Preparation:
        return Preparation(True, candidate["text"], "sparse")

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> Any:
        loss: Any = "squared_hinge" if lesson.n_classes else "squared_epsilon_insensitive"
        settings = linear.Settings(loss, candidate["C"], tol=1e-2, seed=lesson.seed)
        return linear.fit(
            lesson.inputs.X, lesson.y, settings, weights=lesson.weights, threads=threads
        )

    def outputs(self, model: Any, inputs: Inputs, threads: int) -> NDArray[np.float64]:
        if model.is_regression:
            return model.predict(inputs.X, threads=threads)
        margins = model.decisions(inputs.X, threads=threads)
        return margins if margins.shape[1] > 1 else np.hstack([-margins, margins])

    def n_classes(self, model: object) -> int | None:
        if isinstance(model, linear.LinearMachine):
            return 0 if model.is_regression else max(len(model.intercepts), 2)
        return None

    def describe(self, candidate: Candidate) -> list[str]:
        return ["linear", f"C = {candidate['C']:g}"]


FAMILY = SupportVectors()
