"""A fitted kernel machine, in the layout that LIBSVM and scikit-learn use."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix, SparseRows, require_width
from nearwood.algorithms.records import Record, require, require_indices, require_shape
from nearwood.algorithms.svm import probability
from nearwood.algorithms.svm.decisions import Decider, by_row, class_scores, pair_numbers, vote
from nearwood.algorithms.svm.problems import Indices
from nearwood.algorithms.svm.scaling import choose_centre
from nearwood.algorithms.svm.similarity import Similarity
from nearwood.algorithms.svm.space import Space, as_worked_on
from nearwood.errors import InputError

Task: TypeAlias = Literal["classification", "regression", "novelty"]


@dataclass(frozen=True, eq=False)
class Machine(Record):
    """Support vectors, class after class, and their coefficients in each problem.

    A classifier has a problem for each pair of classes, whose decision is positive for the
    *first* of the two (see decisions.py). coefficients[k, i] is vector i's coefficient against the
    k-th of the other classes. The other tasks have one problem, and count as having one class.
    """

    task: Task
    similarity: Similarity
    n_features: int
    vectors: NDArray[np.float32] | NDArray[np.float64] | SparseRows  # No columns if precomputed.
    support: NDArray[np.int32]  # Each vector's row in the training table.
    n_support: NDArray[np.int32]  # Vectors in each class.
    coefficients: NDArray[np.float64]
    intercepts: NDArray[np.float64]
    iterations: NDArray[np.int64]  # For each problem.
    converged: bool = True
    precise: bool = True  # Whether K needs float64.
    planes: NDArray[np.float64] | None = None  # A linear machine's weights, for each problem.
    sigmoids: NDArray[np.float64] | None = None  # (A, B) for each pair; see probability.py.

    @property
    def n_classes(self) -> int:
        return len(self.n_support)

    def decisions(self, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
        """Rows by problems."""
        return self._map(X, by_row, threads)

    def predict(self, X: Matrix, threads: int = 1) -> NDArray[Any]:
        """Quantities; or 1 for inliers and -1 for outliers; or class codes, which are the
        likeliest classes if the machine has sigmoids, and else the winners of the vote.
        """
        if self.task != "classification":
            values = self._map(X, np.ravel, threads)
            return values if self.task == "regression" else np.where(values > 0, 1, -1)
        if self.sigmoids is not None:
            return self.probabilities(X, threads).argmax(axis=1).astype(np.int32)
        return self._map(X, lambda values: vote(values, self.n_classes), threads)

    def class_scores(self, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
        """Rows by classes: the votes, with ties settled by the margins."""
        return self._map(X, lambda values: class_scores(values, self.n_classes), threads)

    def probabilities(self, X: Matrix, threads: int = 1) -> NDArray[np.float64]:
        """Rows by classes."""
        if (sigmoids := self.sigmoids) is None:
            raise InputError("This machine has no probabilities. Fit it with probability=True.")
        return self._map(
            X, lambda values: probability.couple(by_row(values), sigmoids, self.n_classes), threads
        )

    def calibrated(
        self,
        decisions: NDArray[np.float64],
        codes: NDArray[np.int32],
        weights: NDArray[np.float64] | None = None,
    ) -> "Machine":
        """This classifier with probabilities, from `decisions` on rows held out of like fits."""
        own = probability.own_pairs(decisions, codes, self.n_classes)
        weights = np.ones(len(codes)) if weights is None else weights
        return replace(self, sigmoids=probability.fit_sigmoids(own, codes, weights))

    def contributions(self, row: Matrix, problem: int = 0) -> NDArray[np.float64]:
        """Each vector's part in one decision on a one-row table; the intercept is the rest."""
        require_width(row, self.n_features)
        vectors, problems, weights = self.entries
        parts, own = np.zeros(len(self.support)), problems == problem
        parts[vectors[own]] = weights[own]
        return parts * self._vector_decider.similarities(row[:1], self._points)[0]

    @cached_property
    def entries(self) -> tuple[Indices, Indices, NDArray[np.float64]]:
        """The vector, the problem and the value of each coefficient that is not zero."""
        others, vectors = np.nonzero(self.coefficients)
        problems = others
        if self.task == "classification":
            problems = pair_numbers(self.n_classes)[self._classes[vectors], others]
        return vectors, problems, self.coefficients[others, vectors]

    @property
    def _classes(self) -> Indices:
        return np.repeat(np.arange(self.n_classes), self.n_support)

    @property
    def _points(self) -> Indices:
        """What a space calls each vector: a precomputed one is a column of the query."""
        if self.similarity.kind == "precomputed":
            return self.support.astype(np.int64)
        return np.arange(len(self.support))

    def _map(self, X: Matrix, finish: Callable[..., Any], threads: int) -> NDArray[Any]:
        require_width(X, self.n_features)
        decider = self._vector_decider if self.planes is None else self._plane_decider
        return decider.map(X, finish, threads)

    @cached_property
    def _vector_decider(self) -> Decider:
        table, centre = as_worked_on(self.vectors), None
        if self.similarity.kind == "rbf" and len(table) and not isinstance(table, SparseRows):
            centre = choose_centre(table)
        precise = self.precise or self.similarity.kind == "precomputed"
        space = Space(self.similarity, table, centre, np.float64 if precise else np.float32, 1)
        # Four neighbours in this order share a pass, which skips the zeros common to all four.
        order = np.lexsort((space.zero_patterns(), self._classes))
        rows, problems, weights = self.entries
        entries = order.argsort()[rows], problems, weights
        return Decider(space, self._points[order], entries, self.intercepts)

    @cached_property
    def _plane_decider(self) -> Decider:
        """Each plane stands in for all the vectors of its problem."""
        assert self.planes is not None
        space = Space(self.similarity, self.planes, None, np.float64, 1)
        numbers = np.arange(len(self.planes))
        return Decider(space, numbers, (numbers, numbers, np.ones(len(numbers))), self.intercepts)

    def check(self) -> None:
        require_shape("n_support", self.n_support, None)
        require_shape("support", self.support, None)
        n_vectors, n_classes = len(self.support), self.n_classes
        classifies = self.task == "classification"
        precomputed = self.similarity.kind == "precomputed"
        require(n_classes >= 2 if classifies else n_classes == 1, "n_support has the wrong shape")
        require_indices("n_support", self.n_support, n_vectors + 1)
        require(self.n_support.sum() == n_vectors, "n_support does not match the vectors")
        require_indices("support", self.support, self.n_features if precomputed else 2**31)
        width = 0 if precomputed else self.n_features
        require(self.n_features > 0, "the machine has no features")
        require(self.vectors.shape == (n_vectors, width), "vectors has the wrong shape")
        n_problems = max(n_classes * (n_classes - 1) // 2, 1)
        require_shape("coefficients", self.coefficients, max(n_classes - 1, 1), n_vectors)
        require_shape("intercepts", self.intercepts, n_problems)
        require_shape("iterations", self.iterations, n_problems)
        if self.planes is not None:
            require(self.similarity.kind == "linear", "only a linear machine has planes")
            require_shape("planes", self.planes, n_problems, self.n_features)
        if self.sigmoids is not None:
            require(classifies, "only a classifier has sigmoids")
            require_shape("sigmoids", self.sigmoids, n_problems, 2)
