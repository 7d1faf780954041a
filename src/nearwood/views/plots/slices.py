"""Made-up rows that vary in the drawn columns alone, for a model to answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import Entry
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import Dimension, Points
from nearwood.views.plots.sample import Sample
from nearwood.workflow.columns.column import DatePart
from nearwood.workflow.columns.values import date_part
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.naming import amount_text
from nearwood.workflow.guesses import counted
from nearwood.workflow.spellings.dates import DAY

Predict = Callable[[Sample], NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Slice:
    """A line or a plane through a sample's columns, perhaps with a query on it."""

    points: Points
    query: tuple[float, ...]

    @property
    def notes(self) -> list[str]:
        data = self.points.sample.data
        drawn = [dimension.feature for dimension in self.points.dimensions]
        others = set(map(_whole_name, data.features)) - set(map(_whole_name, drawn))
        n_others = len(others) + len(data.texts)
        held = f"A slice: {counted(n_others, 'other column')} held at a typical value"
        return [held if n_others else "", *self.points.notes]

    def rows_at(self, *places: Any) -> Sample:
        """A row for each place in the plane."""
        X = np.tile(self._typical_row, (np.size(places[0]), 1))
        for dimension, along in zip(self.points.dimensions, places, strict=True):
            X[:, dimension.position] = dimension.values_at(np.ravel(along))
        for day, j, part in self._calendar:
            X[:, j] = date_part(X[:, day] * DAY, part)
        return self.points.sample.with_rows(X)

    def answer_query(self, predict: Predict) -> Any:
        """The answer at the query; None if there is none."""
        return predict(self.rows_at(*self.query))[..., 0] if self.query else None

    def spell(self, answer: Any) -> str:
        """An answer in words."""
        classes = self.points.sample.classes
        return short(classes[int(answer)], 24) if classes else amount_text(float(answer))

    def draw_query(self, ax: Axes, place: Sequence[float], answer: Any) -> list[Entry]:
        """Star a place, and give its answer if there is one. Return the entries for a legend."""
        across, up = place
        (star,) = ax.plot(across, up, "*", ms=17, color=palette.INK, mec="white", zorder=5)
        if answer is None:
            return [(star, "query")]
        if self.points.sample.classes:
            return [(star, f"query: {self.spell(answer)}")]
        # The colour bar stands where a legend would.
        look: Any = {"textcoords": "offset points", "backgroundcolor": "white", "zorder": 5}
        ax.annotate(self.spell(answer), (across, up), (12, 10), **look)
        return []

    @cached_property
    def _calendar(self) -> list[tuple[int, int, DatePart]]:
        """A drawn date's position, with that of each part that follows from it, as its month."""
        sample, dimensions = self.points.sample, self.points.dimensions
        days = {each.feature.column: each.position for each in dimensions if each.is_day}
        drawn = {each.position for each in dimensions}
        held = {f: j for j, f in enumerate(sample.data.features) if j not in drawn}
        return [
            (days[column.name], held[feature], part)
            for column in (sample.schema.columns if days else ())
            if column.name in days
            for feature, part in zip(column.features(), column.date_parts, strict=True)
            if feature in held
        ]

    @cached_property
    def _typical_row(self) -> NDArray[np.float64]:
        data = self.points.sample.at_most(10_000).data
        row = np.full(data.X.shape[1], np.nan)
        for j, (cells, feature) in enumerate(zip(data.X.T, data.features, strict=True)):
            if len(known := np.sort(cells[~np.isnan(cells)])):
                commonest = np.bincount(known.astype(int)).argmax() if feature.levels else None
                row[j] = known[len(known) // 2] if commonest is None else commonest
        return row


def read_query(dimensions: Sequence[Dimension], query: Any) -> tuple[float, ...]:
    """The place for a value of each drawn column; none for None."""
    values = [] if query is None else np.array(query, object).reshape(-1).tolist()
    if query is not None and len(values) != len(dimensions):
        names = " and one for ".join(dimension.feature.name for dimension in dimensions)
        count = "two values: one" if len(dimensions) == 2 else "one value,"
        raise InputError(f"A query needs {count} for {names}.")
    return tuple(each.read(value) for each, value in zip(dimensions, values, strict=False))


def _whole_name(feature: Feature) -> str:
    """A date is one column to the user, however many parts the model makes of it."""
    return feature.column if feature.kind == "date" else feature.name
