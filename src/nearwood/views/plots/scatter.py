"""The rows as points, in two or three dimensions."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from nearwood.errors import InputError
from nearwood.views.plots.canvas import add_legend, finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import Columns, Points, choose_dimensions
from nearwood.views.plots.sample import read_sample


def scatter(
    X: Any,
    y: Any = None,
    *,
    columns: Columns = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each row as a point, with a colour and a shape for its class.

    Parameters
    ----------
    X, y : rows and their targets; or a file or frame, and the name of its target.
    columns : two or three names or positions. By default, the two that say most about the target.
    names : what to call the columns of an array.
    ax : where to draw; for three columns, axes with `projection="3d"`.
    """
    sample = read_sample(X, y, names)
    counts = (2, 3) if ax is None else (3,) if ax.name == "3d" else (2,)
    if ax is not None and columns is not None and len(columns) == 3 and ax.name != "3d":
        raise InputError('Three columns need axes made with projection="3d", or no ax at all.')
    points = Points(sample, choose_dimensions(sample, columns, counts))
    is_solid = len(points.dimensions) == 3
    ax = ax or new_axes(subplot_kw={"projection": "3d"} if is_solid else {})
    add_legend(ax, points.draw(ax), sample.target)
    if is_solid:  # Matplotlib leaves no room for the third axis's name.
        ax.set_box_aspect(None, zoom=0.88)  # type: ignore[call-arg]
    title = f"Rows by {short(sample.target) or ('class' if sample.classes else 'target')}"
    return finish(ax, title, points.notes)
