"""What `train` is asked to do: the typed rows, and the options once they are checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.runtime.budget import clock
from nearwood.workflow import families
from nearwood.workflow.columns import ColumnOptions, Schema, describe, group_codes, time_order
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.guesses import counted
from nearwood.workflow.metrics import Metric, find_metric
from nearwood.workflow.reading import ReadOptions, Table, read_table

DEFAULT_SECONDS = 60.0
_FEWEST_ROWS = 4  # Two folds of two.
_LARGEST = 1e150  # Its square must be finite, and that of its inverse above 0.


@dataclass(frozen=True)
class TrainOptions:
    """How to compare.

    Attributes
    ----------
    models : the families to try; all, if empty.
    metric : the name of a metric; None is accuracy or R2.
    seconds : the time budget, in which compiling is not counted.
    group : a column whose equal values are held out together.
    time_order : a column of dates or numbers, or True if the rows are in time order.
    """

    models: Sequence[str] = ()
    metric: str | None = None
    seed: int = 0
    seconds: float = DEFAULT_SECONDS
    group: str | int | None = None
    time_order: str | int | bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(
                f"--seed must be a whole number from 0 to 2**32 - 1, not {self.seed!r}."
            )
        if not (isinstance(self.seconds, Real) and 0 < self.seconds < math.inf):
            raise InputError(f"--time must be a number of seconds above 0, not {self.seconds!r}.")
        families.choose(self.models, "classification")  # Before a long read.


@dataclass(frozen=True, eq=False)
class Assignment:
    """The rows that have a target, each with its group and time if those choose the folds."""

    origin: str
    schema: Schema
    data: Dataset
    groups: NDArray[np.int64] | None
    times: NDArray[np.float64] | None
    options: TrainOptions
    metric: Metric
    families: tuple[str, ...]
    seconds_left: float

    @property
    def y(self) -> NDArray[Any]:
        assert self.data.y is not None
        return self.data.y

    def __getitem__(self, rows: NDArray[Any]) -> "Assignment":
        """The same job on some of the rows."""
        groups, times = (None if part is None else part[rows] for part in (self.groups, self.times))
        return replace(self, data=self.data[rows], groups=groups, times=times)

    def without(self, *columns: str) -> "Assignment":
        """The same job with some more columns dropped."""
        return replace(self, schema=self.schema.without(*columns), data=self.data.without(*columns))


def assign(
    source: Any,
    target: str | int | None,
    reading: ReadOptions,
    columns: ColumnOptions,
    options: TrainOptions,
) -> Assignment:
    """Read a file, folder or frame, and refuse what cannot be compared."""
    start = clock()
    time_column = None if isinstance(options.time_order, bool) else options.time_order
    table = read_table(source, replace(reading, names=(target,)))
    schema = describe(table, target, replace(columns, aside=(options.group, time_column)))
    metric = find_metric(options.metric, schema.task)
    names = families.choose(options.models, schema.task)
    data = schema.apply(table)
    groups = None if options.group is None else group_codes(table, options.group)
    times = None if time_column is None else time_order(table, time_column)
    if options.time_order is True:
        times = np.arange(len(data), dtype=np.float64)
    # A slow disk or pipe may use up half of the budget, but not the comparison's half.
    seconds_left = max(options.seconds - (clock() - start), options.seconds / 2)
    assignment = Assignment(
        table.origin, schema, data, groups, times, options, metric, names, seconds_left
    )
    if "bayes" in names:
        _require_squarable(data, table)
    del table
    if not data.has_target.all():
        assignment = assignment[data.has_target]
    _require_learnable(assignment)
    return assignment


def _require_squarable(data: Dataset, table: Table) -> None:
    """Naive Bayes adds up squares; the other families rank or scale a column first."""
    if data.X.dtype == np.float32 or not data.X.size:
        return
    is_huge = ((data.X > _LARGEST) | (data.X < -_LARGEST)) & data.has_target[:, None]
    if is_huge.any():
        row, j = np.unravel_index(is_huge.argmax(), is_huge.shape)
        raise InputError(
            f"{table.place(row, data.features[j].column)}, but naive Bayes takes numbers up to "
            f"{_LARGEST:g} in size. Change its units, or read it as missing with --missing."
        )


def _require_learnable(assignment: Assignment) -> None:
    y = assignment.y
    if len(y) < _FEWEST_ROWS:
        raise InputError(
            f"{assignment.origin} has {counted(len(y), 'row')} with a target, and comparing "
            f"models needs at least {_FEWEST_ROWS}. Add more."
        )
    place = np.abs(y).argmax()
    if not 1 / _LARGEST <= abs(y[place]) <= _LARGEST:
        raise InputError(
            f"The target's largest value is {y[place]:g}, on line {assignment.data.lines[place]}, "
            f"but must be from {1 / _LARGEST:g} to {_LARGEST:g} in size. Change its "
            "units, or read it as missing with --missing."
        )
