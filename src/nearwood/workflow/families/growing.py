"""What a single tree and a forest have in common."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.workflow.families.base import Candidate, Family, Lesson
from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation


class TreeFamily(Family):
    """Takes categories and missing cells as they are, and a text's commonest terms."""

    def preparation(self, candidate: Candidate) -> Preparation:
        return Preparation(False, candidate["text"], "dense")

    def outputs(self, model: trees.Forest, inputs: Inputs, threads: int) -> NDArray[np.float64]:
        answer = model.predict_proba if model.n_classes else model.predict
        return answer(inputs.X, threads=threads)

    def n_classes(self, model: object) -> int | None:
        if isinstance(model, trees.Forest) and model.n_outputs == 1:
            return sum(model.n_classes)
        return None


def grow(
    lesson: Lesson, threads: int, numbers: range | None = None, **settings: Any
) -> trees.Forest:
    """Fit trees with these `trees.Settings`."""
    X = lesson.inputs.X
    criterion: Any = "gini" if lesson.n_classes else "squared_error"
    return trees.fit(
        X,
        lesson.y,
        trees.Settings(criterion=criterion, seed=lesson.seed, **settings),
        weights=lesson.weights,
        n_levels=np.pad(lesson.n_levels, (0, X.shape[1] - len(lesson.n_levels))),
        numbers=numbers,
        threads=threads,
    )
