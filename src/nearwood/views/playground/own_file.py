"""Two columns of the user's file as points, read and typed as `nearwood train` would."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views.playground.scene import (
    LARGEST,
    MAX_CLASSES,
    TASKS,
    Answer,
    Request,
    Scene,
    View,
    read_choice,
)
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.columns.census import Census, missing_among_words
from nearwood.workflow.columns.kinds import Examiner
from nearwood.workflow.columns.schema import read_target
from nearwood.workflow.columns.target import examine_target
from nearwood.workflow.guesses import counted, listed
from nearwood.workflow.reading import read_table

MOST_SHOWN = 1000  # More would hide the regions, and leave no room for the user's own points.
_LONGEST_NAME = 60
_MOST_TRIED = 20  # Columns, as the classes to start with.


class OwnFile:
    """The columns that can be an axis, and those with few enough values to be the classes."""

    def __init__(self, path: Path) -> None:
        table = read_table(path)
        censuses = [Census(table, name) for name in table.names]
        examiner = Examiner(ColumnOptions(task="classification"), missing_among_words(censuses))
        self._title = path.name
        self._numbers: dict[str, NDArray[np.float64]] = {}
        self._targets: dict[str, tuple[NDArray[np.int32], tuple[str, ...]]] = {}
        for position, census in enumerate(censuses):
            column = examiner.examine(census, position, None, keep=len(censuses) == 2)
            n_values = len(column.levels) if column.kind == "category" else 2
            if column.kind == "number":
                values = read_target(table, column)
                distinct = np.unique(values[~np.isnan(values)])
                n_values = len(distinct) if np.all(distinct % 1 == 0) else len(values) + MAX_CLASSES
                if np.abs(distinct).max() < LARGEST / 2:
                    self._numbers[column.name] = values
            if column.kind in ("number", "category", "yes/no") and 2 <= n_values <= MAX_CLASSES:
                target = examine_target(census, position, examiner)
                if len(target.levels) <= MAX_CLASSES:
                    self._targets[column.name] = read_target(table, target), target.levels
        if len(self._numbers) < 2:
            raise InputError(
                f"The playground draws two columns of numbers, and {table.origin} has "
                f"{len(self._numbers)}. Its columns are {listed(table.names)}. For a table of "
                "categories or text, use `nearwood train`."
            )
        self._likely_target = table.usual_target or table.names[-1]
        self._judged_rows = np.random.default_rng(0).permutation(len(table))[:MOST_SHOWN]

    def summary(self) -> Answer:
        """The menus, and a first choice in each."""
        numbers, targets = list(self._numbers), list(self._targets)
        target = self._likely_target
        if target not in targets:
            target = max(targets[:_MOST_TRIED], key=self._clarity, default="")
        axes = [name for name in numbers if name != target]
        if target and len(axes) >= 2:
            task = "classification"
            up, across = sorted(axes, key=lambda name: -self._separation(name, target))[:2]
        else:
            task, across, up = "regression", numbers[0], numbers[-1]
        menus = {"title": self._title, "numbers": numbers, "targets": targets}
        return menus | {"task": task, "across": across, "up": up, "target": target}

    def scene(self, request: Request) -> tuple[Scene, str]:
        """The requested columns as points, and a sentence on which rows they are."""
        task = read_choice(request, "task", TASKS)
        across, up = (read_choice(request, axis, tuple(self._numbers)) for axis in ("across", "up"))
        x, y = self._numbers[across], self._numbers[up]
        codes: NDArray[Any] = np.zeros(len(x), int)
        classes: tuple[str, ...] = ("Point",)
        if task == "classification":
            codes, classes = self._targets[read_choice(request, "target", tuple(self._targets))]
        rows = np.flatnonzero(~np.isnan(x) & ~np.isnan(y) & (codes >= 0))
        n_whole = len(rows)
        sentence = f"{counted(n_whole, 'row')} of {self._title}."
        if n_whole > MOST_SHOWN:
            rows = np.sort(np.random.default_rng(0).choice(rows, MOST_SHOWN, replace=False))
            sentence = f"A random {MOST_SHOWN:,} of the {sentence}"
        if n_whole < len(x):
            sentence += f" Left out: {counted(len(x) - n_whole, 'row')} with a missing cell."
        points = tuple(zip(x[rows].tolist(), y[rows].tolist(), codes[rows].tolist(), strict=True))
        across, up, *names = (name[:_LONGEST_NAME] for name in (across, up, *classes))
        view = View(*_padded(x[rows]), *_padded(y[rows]))
        return Scene(task, points, view, (across, up), tuple(names), scaled=True), sentence

    def _clarity(self, target: str) -> float:
        """How well the best two axes part a column's classes."""
        return sum(sorted(self._separation(name, target) for name in self._numbers)[-2:])

    def _separation(self, name: str, target: str) -> float:
        """The share of a column's variance that lies between the classes.

        Columns of few values come last, as their points would hide each other.
        """
        rows = self._judged_rows
        values, codes = self._numbers[name][rows], self._targets[target][0][rows]
        known = ~np.isnan(values) & (codes >= 0)
        values, codes = values[known], codes[known]
        if len(np.unique(values)) <= MAX_CLASSES:
            return -1.0
        sums = np.bincount(codes, values - values.mean())
        return float(np.sum(sums**2 / np.bincount(codes).clip(1)) / len(values) / values.var())


def _padded(values: NDArray[np.float64]) -> tuple[float, float]:
    """The range of the values, with a margin."""
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)
    margin = (
        max(0.08 * (high - low), 1e-12 * abs(low), 1 / LARGEST)
        if high > low
        else abs(low) / 2 or 1.0
    )
    return low - margin, high + margin
