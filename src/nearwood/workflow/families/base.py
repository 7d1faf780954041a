"""What every family provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.features import Inputs
from nearwood.workflow.preparation import Preparation
from nearwood.workflow.text import Analyzer


@dataclass(frozen=True)
class Candidate:
    """A family and a value for each of its settings."""

    family: str
    settings: tuple[tuple[str, Any], ...] = ()

    def __getitem__(self, name: str) -> Any:
        return dict(self.settings)[name]

    def having(self, **changes: Any) -> "Candidate":
        """The same candidate with some settings added or changed."""
        return Candidate(self.family, tuple(sorted((dict(self.settings) | changes).items())))


class Grid(NamedTuple):
    """Where a search starts, and the ordered values of each setting that it tunes in turn."""

    start: Candidate
    axes: Sequence[tuple[str, Sequence[Any]]] = ()


class Problem(NamedTuple):
    """The shape of a table, which is all that decides what is worth trying."""

    n_rows: int  # In the comparison, which takes as many as the time budget affords.
    n_classes: int  # 0 for regression.
    n_columns: int  # Of the dataset's X.
    has_categories: bool
    has_gaps: bool
    analyzers: tuple[Analyzer, ...]  # How its texts may be cut up; none if it has no text.

    @property
    def most_rows(self) -> int:
        """The rows that a costly model's last fit can afford: about the work of all the folds."""
        return 5 * self.n_rows

    @property
    def text_axis(self) -> tuple[str, Sequence[Analyzer | None]]:
        """The setting "text". None, which leaves texts out, needs some other column."""
        return "text", (None, *self.analyzers) if self.n_columns else self.analyzers

    @property
    def first_text(self) -> Analyzer | None:
        """Where to start on `text_axis`."""
        return self.analyzers[0] if self.analyzers else None


class Lesson(NamedTuple):
    """All that one fit learns from."""

    inputs: Inputs
    y: NDArray[Any]
    weights: NDArray[np.float64] | None
    n_levels: NDArray[np.int32]  # For each column of the dataset's X.
    n_classes: int  # Each of them occurs in y.
    seed: int


class Family(ABC):
    """A family's *outputs* are numbers, or for classes a row of probabilities or of margins."""

    name: str
    label: str
    scales_target = False

    @abstractmethod
    def grids(self, problem: Problem) -> list[Grid]:
        """The searches to run."""

    @abstractmethod
    def preparation(self, candidate: Candidate) -> Preparation:
        """The features that a candidate needs."""

    @abstractmethod
    def fit(self, candidate: Candidate, lesson: Lesson, threads: int) -> Any:
        """The fitted record."""

    @abstractmethod
    def outputs(self, model: Any, inputs: Inputs, threads: int) -> NDArray[np.float64]:
        """(n_rows,) for regression, else (n_rows, n_classes)."""

    @abstractmethod
    def n_classes(self, model: object) -> int | None:
        """How many classes a loaded record tells apart; None if it is not of this family."""

    @abstractmethod
    def describe(self, candidate: Candidate) -> list[str]:
        """A phrase for each setting but "text"."""

    def gives_margins(self, candidate: Candidate) -> bool:
        """Whether its outputs for classes must be calibrated to be probabilities."""
        return False

    def variants(
        self, candidate: Candidate, lesson: Lesson, held: Inputs, threads: int
    ) -> Iterator[tuple[Candidate, NDArray[np.float64]]]:
        """The outputs for `held` of every candidate that one fit can serve, simplest first."""
        yield candidate, self.outputs(self.fit(candidate, lesson, threads), held, threads)

    def parts(self, candidate: Candidate, n_parts: int) -> list[Candidate]:
        """Up to `n_parts` fits that can run apart, and that `join` makes into the whole."""
        return [candidate]

    def join(self, models: list[Any]) -> Any:
        """The model of a candidate, from those of its `parts`."""
        return models[0]

    def limits(self, candidate: Candidate, n_rows: int) -> str | None:
        """A sentence on what a fit to this many rows gives up, if anything."""
        return None
