"""What a model would answer at every place in a plane, behind the rows themselves."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.runtime.threads import blocks
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, SHADES, Entry, add_legend, finish, new_axes, tint
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import Columns, Points, choose_dimensions, class_entry
from nearwood.views.plots.sample import Sample
from nearwood.views.plots.subject import subject_of
from nearwood.workflow.columns.column import DatePart
from nearwood.workflow.columns.values import date_part
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.naming import number_text
from nearwood.workflow.guesses import counted
from nearwood.workflow.spellings.dates import DAY

FINEST, _COARSEST, _TEXTBOOK_SIDE = 400, 100, 60  # Places along a side of the grid.
_GRID_CELLS = 1_600_000  # A wide table gets a coarser grid, and is asked this much at a time.
_MOST_OUTLINES = 30

Predict = Callable[[Sample], NDArray[Any]]


def regions(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    columns: Columns = None,
    query: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Colour each place by the model's answer there, and draw the rows on top.

    Parameters
    ----------
    model : a fitted estimator or textbook model, or a model of `nearwood.train`.
    X, y : rows as the model takes them, and their targets. A model of `train` needs no y.
    columns : the two to draw. Any others are held at their median, or their commonest value.
        By default, those that matter most to a model of `train`, or else the most telling.
    query : a value for each drawn column. It is starred, and the legend gives its answer.
    names : what to call the columns of an array.
    ax : where to draw.
    """
    subject = subject_of(model)
    sample = subject.read(X, y, names)
    finest = _TEXTBOOK_SIDE if subject.is_slow else FINEST
    chart = Chart.of(sample, columns, query, finest, subject.leaders())
    answers, answer = chart.survey(subject.predict), chart.answer_query(subject.predict)
    ax = ax or new_axes()
    add_legend(ax, chart.draw(ax, answers, answer), sample.target)
    return finish(ax, subject.title, chart.notes)


@dataclass(frozen=True, eq=False)
class Chart:
    """A plane through a sample's columns, with a grid of places on it and perhaps a query."""

    points: Points
    query: tuple[float, ...]
    side: int

    @classmethod
    def of(
        cls,
        sample: Sample,
        columns: Columns,
        query: Any,
        finest: int = FINEST,
        leaders: Sequence[str] = (),
    ) -> "Chart":
        dimensions = choose_dimensions(sample, columns, [2], leaders)
        if query is not None and np.size(query) != 2:
            names = " and one for ".join(dimension.feature.name for dimension in dimensions)
            raise InputError(f"A query needs two values: one for {names}.")
        values = [] if query is None else np.array(query, object).reshape(-1).tolist()
        place = tuple(each.read(value) for each, value in zip(dimensions, values, strict=False))
        side = max(int(np.sqrt(_GRID_CELLS / sample.data.X.shape[1])), _COARSEST)
        return cls(Points(sample, dimensions), place, min(side, finest))

    @cached_property
    def extent(self) -> tuple[float, float, float, float]:
        across, up = self.points.dimensions
        return *across.span(*self.query[:1]), *up.span(*self.query[1:])

    @cached_property
    def grid(self) -> tuple[NDArray[np.float64], ...]:
        """The x and the y at the middle of each cell, as (side, side)."""
        middles = (np.arange(self.side) + 0.5) / self.side
        left, right, bottom, top = self.extent
        return np.meshgrid(left + (right - left) * middles, bottom + (top - bottom) * middles)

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

    def survey(self, predict: Predict) -> NDArray[Any]:
        """The answers over the grid, as (..., side, side)."""
        across, up = (places.reshape(-1) for places in self.grid)
        parts = [
            predict(self.rows_at(across[start:stop], up[start:stop]))
            for start, stop in blocks(len(across), 1 + _GRID_CELLS // len(self._typical_row))
        ]
        return np.concatenate(parts, axis=-1).reshape(*parts[0].shape[:-1], self.side, self.side)

    def answer_query(self, predict: Predict) -> Any:
        """The answer at the query; None if there is none."""
        return predict(self.rows_at(*self.query))[..., 0] if self.query else None

    def spell(self, answer: Any) -> str:
        """An answer in words."""
        classes = self.points.sample.classes
        return short(classes[int(answer)], 24) if classes else number_text(float(answer))

    def draw(
        self, ax: Axes, answers: NDArray[Any], answer: Any = None, *, colour_bar: bool = True
    ) -> list[Entry]:
        """Draw the regions, the points and the query. Return the entries for a legend."""
        sample, entries = self.points.sample, []
        image: Any = {"extent": self.extent, "origin": "lower", "aspect": "auto"}
        if sample.classes:
            tints = [tint(palette.colour(code), 0.22) for code in range(len(sample.classes))]
            ax.imshow(np.array(tints)[answers], interpolation="nearest", **image)
            for code in np.unique(answers)[1:] if len(tints) <= _MOST_OUTLINES else ():
                ax.contour(*self.grid, answers == code, [0.5], colors=GREY, linewidths=0.5)
            seen = np.union1d(answers, sample.y[self.points.rows])
            entries = [class_entry(sample, code) for code in seen]
        else:
            ax.imshow(answers, cmap=SHADES, norm=self.points.shading, alpha=0.6, **image)
        self.points.draw(ax, colour_bar=colour_bar)
        if self.query:
            entries += self._draw_query(ax, answer)
        ax.axis(self.extent)
        return entries

    def _draw_query(self, ax: Axes, answer: Any) -> list[Entry]:
        across, up = self.query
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


def _whole_name(feature: Feature) -> str:
    """A date is one column to the user, however many parts the model makes of it."""
    return feature.column if feature.kind == "date" else feature.name
