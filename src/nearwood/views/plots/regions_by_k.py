"""The regions of a nearest-neighbour vote for several K, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from nearwood.errors import InputError
from nearwood.views.palette import INK
from nearwood.views.plots.canvas import add_footnotes, add_legend, finish, new_axes
from nearwood.views.plots.plane import Columns, choose_dimensions, drawable, gap_note
from nearwood.views.plots.regions import Chart
from nearwood.views.plots.sample import Sample, read_sample
from nearwood.views.plots.voters import Voters

_MOST_PANELS, _LARGEST_K = 6, 500
_NEIGHBOURS_AT_ONCE = 5_000_000


def regions_by_k(
    X: Any,
    y: Any = None,
    *,
    ks: Sequence[int] | None = None,
    columns: Columns = None,
    query: Sequence[Any] | None = None,
    scale: bool = True,
    names: Sequence[str] | None = None,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw the regions of a K-nearest-neighbour vote on two columns, a panel for each K.

    Parameters
    ----------
    X, y : rows and their targets; or a file or frame, and the name of its target.
    ks : the numbers of neighbours; by default 1, 5 and 25, as far as the rows allow.
    columns : the two to use. By default, those that say most about the target.
    query : a value for each column. It is starred and joined to its neighbours.
    scale : whether to give the columns the same spread before measuring distances.
    names : what to call the columns of an array.
    axes : where to draw, one for each K.
    """
    sample, left_out = _two_columns(read_sample(X, y, names), columns)
    ks = [k for k in (1, 5, 25) if k <= len(sample.data)] if ks is None else list(ks)
    _require_sound(ks, len(sample.data), axes)
    voters = Voters(sample, scale)
    chart = Chart.of(sample, query, min(300, int(np.sqrt(_NEIGHBOURS_AT_ONCE / max(ks)))))
    surveys = chart.survey(lambda rows: voters.vote(rows, ks))
    answers = chart.answer_query(lambda rows: voters.vote(rows, ks))
    if axes is None:
        axes = new_axes(1.8 + 3.3 * len(ks), 3.9, len(ks), sharey=True, squeeze=False)[0]
    for panel, (k, ax) in enumerate(zip(ks, axes, strict=True)):
        is_last, title = panel == len(ks) - 1, f"K = {k}"
        entries = chart.draw(ax, surveys[panel], colour_bar=is_last)
        if chart.query:
            title += f": the star is {chart.spell(answers[panel])}"
            rows = voters.nearest(chart.rows_at(*chart.query), k).rows[0]
            spokes = [(chart.query, place) for place in chart.points.places.T[rows]]
            ax.add_collection(LineCollection(spokes, colors=INK, linewidths=0.6, zorder=2))
        add_legend(ax, entries if is_last and sample.classes else [], sample.target)
        if panel:
            ax.set_ylabel("")
        else:
            add_footnotes(ax, [voters.note, *chart.notes, left_out])
        finish(ax, title)
    return list(axes)


def _two_columns(sample: Sample, columns: Columns) -> tuple[Sample, str]:
    """Only the drawn columns and rows, and a note on the rows that are left out."""
    dimensions = choose_dimensions(sample, columns, [2])
    data = replace(
        sample.data,
        X=sample.data.X[:, [dimension.position for dimension in dimensions]],
        features=tuple(dimension.feature for dimension in dimensions),
        texts={},
    )
    return replace(sample, data=data[drawable(dimensions)]), gap_note(dimensions)


def _require_sound(ks: list[int], n_rows: int, axes: Sequence[Axes] | None) -> None:
    largest = min(n_rows, _LARGEST_K)
    if not 0 < len(ks) <= _MOST_PANELS or any(k not in range(1, largest + 1) for k in ks):
        raise InputError(f"Give 1 to {_MOST_PANELS} values of K, from 1 to {largest}; not {ks}.")
    if axes is not None and len(axes) != len(ks):
        raise InputError(f"Give one of the axes for each K: {len(ks)}, not {len(axes)}.")
