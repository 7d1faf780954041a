"""What a model would answer at every place in a plane, behind the rows themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.runtime.threads import blocks
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, SHADES, Entry, add_legend, finish, new_axes, tint
from nearwood.views.plots.plane import Columns, Dimension, Points, choose_dimensions, class_entry
from nearwood.views.plots.sample import Sample
from nearwood.views.plots.slices import Predict, Slice, read_query
from nearwood.views.plots.subject import subject_of
from nearwood.workflow.dataset import Feature

FINEST, _COARSEST, _TEXTBOOK_SIDE = 400, 100, 60  # Places along a side of the grid.
_GRID_CELLS = 1_600_000  # A wide table gets a coarser grid, and is asked this much at a time.
_MOST_OUTLINES = 30
_CURVE_PLACES = 1000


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
        One column is drawn against the target, with the model's answers as a line.
        By default, those that matter most to a model of `train`, or else the most telling.
    query : a value for each drawn column. It is starred, and the legend gives its answer.
    names : what to call the columns of an array.
    ax : where to draw.
    """
    subject = subject_of(model)
    sample = subject.read(X, y, names)
    counts = [1] if sample.data.X.shape[1] == 1 else [2, 1]
    dimensions = choose_dimensions(sample, columns, counts, subject.leaders())
    if len(dimensions) == 1:
        line = Slice(Points(sample, dimensions), read_query(dimensions, query))
        return finish(_draw_curve(ax, line, subject.predict), subject.title, line.notes)
    chart = Chart.of(sample, query, _TEXTBOOK_SIDE if subject.is_slow else FINEST, dimensions)
    answers, answer = chart.survey(subject.predict), chart.answer_query(subject.predict)
    ax = ax or new_axes()
    add_legend(ax, chart.draw(ax, answers, answer), sample.target)
    return finish(ax, subject.title, chart.notes)


def _draw_curve(ax: Axes | None, line: Slice, predict: Predict) -> Axes:
    """The rows by one column and by their target, and the answers along that column."""
    sample, [across] = line.points.sample, line.points.dimensions
    places = np.linspace(*across.span(*line.query), _CURVE_PLACES)
    answers, answer = predict(line.rows_at(places)), line.answer_query(predict)
    name = sample.target or ("class" if sample.classes else "target")
    target = Feature(name, name, "category" if sample.classes else "number", sample.classes)
    up = Dimension(across.position + 1, target, sample.y.astype(np.float64))
    ax = ax or new_axes()
    entries = Points(sample, [across, up]).draw(ax, colour_bar=False)
    (curve,) = ax.plot(places, answers, color=palette.INK, linewidth=1.4, zorder=4)
    entries.append((curve, "the model's answer"))
    if line.query:
        entries += line.draw_query(ax, (*line.query, answer), answer)
    ax.set_xlim(places[0], places[-1])
    add_legend(ax, entries)
    return ax


@dataclass(frozen=True, eq=False)
class Chart(Slice):
    """A plane, with a grid of places on it."""

    side: int

    @classmethod
    def of(
        cls,
        sample: Sample,
        query: Any = None,
        finest: int = FINEST,
        dimensions: Sequence[Dimension] = (),
    ) -> "Chart":
        """The plane of two `dimensions`; by default, of the sample's most telling columns."""
        dimensions = dimensions or choose_dimensions(sample, None, [2])
        side = max(int(np.sqrt(_GRID_CELLS / sample.data.X.shape[1])), _COARSEST)
        return cls(Points(sample, dimensions), read_query(dimensions, query), min(side, finest))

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

    def survey(self, predict: Predict) -> NDArray[Any]:
        """The answers over the grid, as (..., side, side)."""
        across, up = (places.reshape(-1) for places in self.grid)
        step = 1 + _GRID_CELLS // self.points.sample.data.X.shape[1]
        parts = [
            predict(self.rows_at(across[start:stop], up[start:stop]))
            for start, stop in blocks(len(across), step)
        ]
        return np.concatenate(parts, axis=-1).reshape(*parts[0].shape[:-1], self.side, self.side)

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
            entries += self.draw_query(ax, self.query, answer)
        ax.axis(self.extent)
        return entries
