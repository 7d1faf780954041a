"""Nearest neighbours: one search for each distance serves every K and both ways of voting."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import model as neighbors
from nearwood.algorithms.neighbors.ranking import Neighbors
from nearwood.workflow.families.base import Candidate, Family, Grid, Lesson, Problem
from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation

_KS = (45, 31, 21, 15, 11, 7, 5, 3, 1)
_DISTANCES = {"euclidean": "Euclidean", "manhattan": "Manhattan", "gower": "Gower"}


class NearestNeighbors(Family):
    name = "neighbors"
    label = "nearest neighbours"

    def grids(self, problem: Problem) -> list[Grid]:
        start = Candidate(self.name).having(k=5, weighting="uniform")
        grids = []
        if problem.n_columns:
            is_mixed = problem.has_categories or problem.has_gaps
            distances = "euclidean", "gower" if is_mixed else "manhattan"
            plain = start.having(distance="euclidean", text=None)
            grids.append(Grid(plain, [("distance", distances)]))
        if problem.analyzers:
            with_text = start.having(distance="cosine", text=problem.first_text)
            grids.append(Grid(with_text, [("text", problem.analyzers)]))
        return grids

    def preparation(self, candidate: Candidate) -> Preparation:
        return Preparation(candidate["distance"] != "gower", candidate["text"], "sparse")

    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> neighbors.NeighborsModel:
        k, distance = min(candidate["k"], len(lesson.y)), candidate["distance"]
        return neighbors.fit(
            lesson.inputs.X,
            lesson.y,
            neighbors.Settings(k, candidate["weighting"], distance),
            weights=lesson.weights,
            n_levels=lesson.n_levels if distance == "gower" else None,
            threads=threads,
        )

    def outputs(
        self, model: neighbors.NeighborsModel, inputs: Inputs, threads: int
    ) -> NDArray[np.float64]:
        return _vote(
            model, model.kneighbors(inputs.X, threads=threads, frugal=True), model.weighting
        )

    def n_classes(self, model: object) -> int | None:
        if isinstance(model, neighbors.NeighborsModel) and model.targets is not None:
            return sum(model.n_classes) if model.targets.ndim == 1 else None
        return None

    def describe(self, candidate: Candidate) -> list[str]:
        distance = _DISTANCES.get(candidate["distance"], candidate["distance"])
        weighted = ["nearer counts more"] if candidate["weighting"] == "distance" else []
        return [f"k = {candidate['k']}", f"{distance} distance", *weighted]

    def variants(
        self, candidate: Candidate, lesson: Lesson, held: Inputs, threads: int
    ) -> Iterator[tuple[Candidate, NDArray[np.float64]]]:
        model, n_rows = self.fit(candidate, lesson, threads), len(lesson.y)
        ks = [k for k in _KS if k <= n_rows // 2 or k in (1, candidate["k"])]
        found = model.kneighbors(held.X, min(ks[0], n_rows), threads=threads, frugal=True)
        for k in ks:
            nearest = Neighbors(found.distances[:, :k].copy(), found.rows[:, :k].copy())
            for weighting in neighbors.WEIGHTINGS[: 1 if k == 1 else 2]:
                yield candidate.having(k=k, weighting=weighting), _vote(model, nearest, weighting)


def _vote(model: neighbors.NeighborsModel, found: Neighbors, weighting: Any) -> NDArray[np.float64]:
    return model.shares(found, weighting)[0] if model.n_classes else model.vote(found, weighting)


FAMILY = NearestNeighbors()
