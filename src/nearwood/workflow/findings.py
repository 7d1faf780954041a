"""All that one run of `train` found, as data for the views."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.assignment import Assignment
from nearwood.workflow.comparison import Comparison
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.explain.rehearsal import Rehearsal
from nearwood.workflow.leaks import Leak

_RARE = 0.4  # Of an even share of the rows.


class Suspicion(NamedTuple):
    """Suspected leaks, and the comparison without them if one could be made."""

    leaks: list[Leak]
    without: Comparison | None = None

    @property
    def columns(self) -> list[str]:
        return [column for leak in self.leaks for column in leak.columns]


@dataclass(frozen=True, eq=False)
class Findings:
    """What was compared, and how it came out.

    Attributes
    ----------
    assignment : every row that has a target, the schema and the options.
    compared : the rows of the comparison; a sample, if the table is large.
    n_copies : how many of those repeat an earlier one.
    n_fitted : how many rows the saved model learnt from.
    rehearsal : what matters to that model, unless measuring it was cut short.
    """

    assignment: Assignment
    compared: Dataset
    comparison: Comparison
    suspicion: Suspicion
    n_copies: int
    n_fitted: int
    rehearsal: Rehearsal | None = None

    @property
    def held_out(self) -> Dataset:
        """The rows, with their targets and lines, that `Standing.predictions` answer for."""
        return self.compared[self.comparison.held_rows]

    def confusion(self) -> NDArray[np.int64]:
        """Held-out rows by true class (down) and predicted class (across), for the saved family."""
        assert self.compared.y is not None
        n_classes = len(self.assignment.schema.classes)
        cells = self.compared.y[self.comparison.held_rows].astype(np.int64) * n_classes
        cells += self.comparison.chosen.predictions
        return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)

    def recalls(self) -> dict[str, float]:
        """For each class that was held out, the share of its rows that were found."""
        classes = self.assignment.schema.classes
        if not classes:
            return {}
        confusion = self.confusion()
        counts = zip(classes, confusion.diagonal(), confusion.sum(axis=1), strict=True)
        return {label: float(hits / rows) for label, hits, rows in counts if rows}

    def rare_classes(self) -> dict[str, float]:
        """Each rare class's share of the rows, the rarest first."""
        classes = self.assignment.schema.classes
        if not classes:
            return {}
        shares = np.bincount(self.assignment.y) / len(self.assignment.y)
        rare = (
            code
            for code in np.argsort(shares, kind="stable")
            if shares[code] * len(classes) <= _RARE
        )
        return {classes[code]: float(shares[code]) for code in rare}
