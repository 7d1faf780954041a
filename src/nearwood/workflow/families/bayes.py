"""Naive Bayes: the rows are counted once, and every smoothing is tried on those counts."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import bayes
from nearwood.workflow.families.base import Candidate, Family, Grid, Lesson, Problem
from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation

_SMOOTHINGS = (1.0, 0.3, 0.1, 0.03, 0.01)


class NaiveBayes(Family):
    name = "bayes"
    label = "naive Bayes"

    def grids(self, problem: Problem) -> list[Grid]:
        kind = "mixed" if problem.n_columns else "multinomial"
        smoothing = _SMOOTHINGS[0] if problem.has_categories or problem.analyzers else None
        start = Candidate(self.name).having(kind=kind, smoothing=smoothing, text=problem.first_text)
        return [Grid(start, [problem.text_axis])]

    def preparation(self, candidate: Candidate) -> Preparation:
        return Preparation(False, candidate["text"], "apart")

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> bayes.NaiveBayes:
        return bayes.fit(
            lesson.inputs.X,
            lesson.y,
            _settings(candidate),
            n_classes=lesson.n_classes,
            n_levels=lesson.n_levels if candidate["kind"] == "mixed" else None,
            words=lesson.inputs.words,
            weights=lesson.weights,
            threads=threads,
        )

    def outputs(self, model: bayes.NaiveBayes, inputs: Inputs, threads: int) -> NDArray[np.float64]:
        if model.settings.kind == "complement":
            return model.log_probabilities(inputs.X, threads=threads)
        return model.probabilities(inputs.X, words=inputs.words, threads=threads)

    def gives_margins(self, candidate: Candidate) -> bool:
        """The complement model ranks the classes well, but its probabilities are nearly flat."""
        return bool(candidate["kind"] == "complement")

    def n_classes(self, model: object) -> int | None:
        return model.n_classes if isinstance(model, bayes.NaiveBayes) else None

    def describe(self, candidate: Candidate) -> list[str]:
        if candidate["smoothing"] is None:
            return ["Gaussian"]
        kind = [] if candidate["kind"] == "mixed" else [candidate["kind"]]
        return [*kind, f"smoothing {candidate['smoothing']:g}"]

    def variants(
        self, candidate: Candidate, lesson: Lesson, held: Inputs, threads: int
    ) -> Iterator[tuple[Candidate, NDArray[np.float64]]]:
        model = self.fit(candidate, lesson, threads)
        for kind in ["mixed"] if candidate["kind"] == "mixed" else ["multinomial", "complement"]:
            for smoothing in _SMOOTHINGS if candidate["smoothing"] else [None]:
                variant = candidate.having(kind=kind, smoothing=smoothing)
                yield variant, self.outputs(model.with_settings(_settings(variant)), held, threads)


def _settings(candidate: Candidate) -> bayes.Settings:
    return bayes.Settings(kind=candidate["kind"], alpha=candidate["smoothing"] or 1.0)


FAMILY = NaiveBayes()
