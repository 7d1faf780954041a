"""How one column is spread within each class: the evidence that naive Bayes weighs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import add_legend, finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import (
    Dimension,
    choose_dimensions,
    class_entry,
    gap_note,
    label_shares,
)
from nearwood.views.plots.sample import read_sample

_MOST_CLASSES, _MOST_BINS = 8, 40

Groups = dict[int, NDArray[np.float64]]


def densities(
    X: Any,
    y: Any = None,
    *,
    column: str | int | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a column's histogram in each class, with the bell curve that naive Bayes fits to it.

    For a category, draw each value's share of each class.

    Parameters
    ----------
    X, y : rows and their classes; or a file or frame, and the name of its target.
    column : a name or a position. By default, the one that says most about the class.
    names : what to call the columns of an array.
    ax : where to draw.
    """
    sample = read_sample(X, y, names)
    if not sample.classes:
        raise InputError("This picture compares classes, and the target is a number. Try scatter.")
    (dimension,) = choose_dimensions(sample, None if column is None else [column], [1])
    cells, codes = dimension.cells[dimension.has_place], sample.y[dimension.has_place]
    present, counts = np.unique(codes, return_counts=True)
    largest = np.sort(present[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]])
    groups = {int(code): cells[codes == code] for code in largest}

    ax = ax or new_axes(7.2, 4.2)
    note = _draw_shares(ax, dimension, groups) if dimension.levels else _draw_bells(ax, groups)
    dimension.label(ax.xaxis)
    add_legend(ax, [class_entry(sample, code) for code in groups], sample.target)
    part = f"The {len(groups)} largest of {len(present):,} classes" * (len(groups) < len(present))
    title = f"{short(dimension.feature.name)} within each class"
    return finish(ax, title, [note, part, gap_note([dimension])])


def _draw_shares(ax: Axes, dimension: Dimension, groups: Groups) -> str:
    n_levels, width = len(dimension.levels), 0.8 / len(groups)
    for slot, (code, cells) in enumerate(groups.items()):
        shares = np.bincount(cells.astype(int), minlength=n_levels) / len(cells)
        places = np.arange(n_levels) - 0.4 + (slot + 0.5) * width
        ax.bar(places, shares, 0.92 * width, color=palette.colour(code), alpha=0.45)
        ax.plot(places, shares, palette.marker(code), color=palette.colour(code))
    ax.set_ylabel("share of the class")
    label_shares(ax.yaxis)
    return ""


def _draw_bells(ax: Axes, groups: Groups) -> str:
    edges = _bin_edges(np.concatenate(list(groups.values())))
    padding = 0.08 * (edges[-1] - edges[0])
    places, tallest = np.linspace(edges[0] - padding, edges[-1] + padding, 500), 0.0
    for code, cells in groups.items():
        heights = np.histogram(cells, edges, density=True)[0]
        ax.stairs(
            heights,
            edges,
            fill=True,
            color=palette.colour(code),
            alpha=min(0.3, 0.85 / len(groups)),
        )
        tallest = max(tallest, heights.max())
        if spread := cells.std():
            bell = np.exp(-(((places - cells.mean()) / spread) ** 2) / 2)
            bell /= spread * np.sqrt(2 * np.pi)
            look: Any = {"marker": palette.marker(code), "markevery": [bell.argmax()]}
            ax.plot(places, bell, color=palette.colour(code), linewidth=1.8, **look)
    ax.set(ylabel="density", yticks=[], ylim=(0, min(ax.get_ylim()[1], 2 * tallest)))
    return "Bars: the rows. Curves: what Gaussian naive Bayes makes of them"


def _bin_edges(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each bin holds the same number of the column's steps, or rounded values would make a comb."""
    values = np.unique(cells)
    if len(values) == 1:
        return values[0] + np.array([-0.5, 0.5]) * max(1, 1e-6 * abs(values[0]))
    step, span = np.median(np.diff(values)), values[-1] - values[0]
    width = step * np.ceil(span / min(2 * np.sqrt(len(cells)), _MOST_BINS) / step)
    return values[0] - step / 2 + width * np.arange((span + step / 2) // width + 2)
