"""Support vector machines, linear and RBF, on scaled columns and a scaled target.

A class's margin is, for the linear machine, its decision against the rest. The RBF machine decides
between pairs, and a class's margin is the worst of its own: positive only if it beats every other.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.svm import committee, linear
from nearwood.algorithms.svm import model as svm
from nearwood.runtime.threads import blocks
from nearwood.workflow.families.base import Candidate, Family, Grid, Lesson, Problem
from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation

_LINEAR_COSTS = (0.001, 0.01, 0.1, 1.0, 10.0)
_COSTS = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0)
_GAMMAS = (0.03, 0.1, 0.3, 1.0, 3.0, 10.0)  # Times 1 / the columns' total variance.
_EPSILONS = (0.1, 0.03)  # Times the target's standard deviation.
_MOST_EXACT_ROWS = 50_000  # The time of an exact fit grows with their square.
_MOST_PAIRED_CLASSES = 200
_BLOCK_DECISIONS = 1 << 21


class SupportVectors(Family):
    name = "svm"
    label = "SVM"
    scales_target = True

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(
            kernel="linear", C=1.0 if problem.analyzers else 0.1, text=problem.first_text
        )
        grids = [Grid(start, [problem.text_axis, ("C", _LINEAR_COSTS)])]
        if problem.n_columns and problem.n_classes <= _MOST_PAIRED_CLASSES:
            start = start.having(kernel="rbf", C=3.0, gamma=1.0, epsilon=_EPSILONS[0], text=None)
            part_rows = min(problem.n_rows, _MOST_EXACT_ROWS)
            start = start.having(part_rows=part_rows, most_parts=problem.most_rows // part_rows)
            axes = [("gamma", _GAMMAS), ("C", _COSTS), ("gamma", _GAMMAS), ("epsilon", _EPSILONS)]
            grids.append(Grid(start, axes[:-1] if problem.n_classes else axes))
        return grids

    def preparation(self, candidate: Candidate) -> Preparation:
        return Preparation(True, candidate["text"], "sparse")

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> Any:
        X, y, weights = lesson.inputs.X, lesson.y, lesson.weights
        if candidate["kernel"] == "linear":
            loss: Any = "squared_hinge" if lesson.n_classes else "squared_epsilon_insensitive"
            settings = linear.Settings(loss, candidate["C"], tol=1e-2, seed=lesson.seed)
            return linear.fit(X, y, settings, weights=weights, threads=threads)
        assert isinstance(X, np.ndarray)
        variance = float(X[:: 1 + len(X) // 10_000].var(axis=0, dtype=np.float64).sum()) or 1.0
        rbf = svm.Settings(
            "classification" if lesson.n_classes else "regression",
            C=candidate["C"],
            gamma=candidate["gamma"] / variance,
            epsilon=candidate["epsilon"],
            seed=lesson.seed,
            tolerance=1e-2,
        )
        if len(y) <= candidate["part_rows"]:
            return svm.fit(X, y, rbf, weights=weights, threads=threads)
        sizes = {"part_rows": candidate["part_rows"], "most_parts": candidate["most_parts"]}
        return committee.fit(X, y, rbf, weights=weights, threads=threads, **sizes)

    def outputs(self, model: Any, inputs: Inputs, threads: int) -> NDArray[np.float64]:
        X, n_classes = inputs.X, self.n_classes(model)
        if not n_classes:
            return model.predict(X, threads=threads)
        if isinstance(model, linear.LinearMachine):
            margins = model.decisions(X, threads=threads)
            return margins if n_classes > 2 else np.hstack([-margins, margins])
        margins = np.empty((len(X), n_classes))
        for start, stop in blocks(len(X), 1 + _BLOCK_DECISIONS // math.comb(n_classes, 2)):
            margins[start:stop] = _worst_of_pairs(
                model.decisions(X[start:stop], threads), n_classes
            )
        return margins

    def gives_margins(self, candidate: Candidate) -> bool:
        return True

    def n_classes(self, model: object) -> int | None:
        if isinstance(model, linear.LinearMachine):
            return model.n_classes
        if isinstance(model, svm.Machine):
            return {"classification": model.n_classes, "regression": 0}.get(model.task)
        return None

    def describe(self, candidate: Candidate) -> list[str]:
        if candidate["kernel"] == "linear":
            return ["linear", f"C = {candidate['C']:g}"]
        phrases = ["RBF", f"C = {candidate['C']:g}", f"gamma = {candidate['gamma']:g} / variance"]
        epsilon = candidate["epsilon"]
        return phrases if epsilon == _EPSILONS[0] else [*phrases, f"epsilon = {epsilon:g} sd"]

    def limits(self, candidate: Candidate, n_rows: int) -> str | None:
        if candidate["kernel"] == "linear" or n_rows <= candidate["part_rows"]:
            return None
        return (
            f"The SVM is approximate: the mean of up to {candidate['most_parts']} exact fits, each "
            f"to another {candidate['part_rows']:,} rows or fewer."
        )


def _worst_of_pairs(decisions: NDArray[np.float64], n_classes: int) -> NDArray[np.float64]:
    """Pairs run (0, 1), (0, 2), ... (1, 2), ..., and a positive decision speaks for the first."""
    by_pair, worst = decisions.T.copy(), np.full((n_classes, len(decisions)), np.inf)
    start = 0
    for first in range(n_classes - 1):
        against_later = by_pair[start : (start := start + n_classes - 1 - first)]
        np.minimum(worst[first], against_later.min(axis=0), out=worst[first])
        np.minimum(worst[first + 1 :], -against_later, out=worst[first + 1 :])
    return worst.T


FAMILY = SupportVectors()
