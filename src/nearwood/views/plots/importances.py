"""Which columns a model leans on, as `workflow.explain` measures it."""

from collections.abc import Sequence
from textwrap import wrap
from typing import Any

from matplotlib.axes import Axes

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, finish, new_axes, tint
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import label_numbers
from nearwood.views.plots.subject import subject_of
from nearwood.workflow.explain import whole
from nearwood.workflow.guesses import counted


def importances(
    model: Any,
    X: Any = None,
    y: Any = None,
    *,
    top: int = 15,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how much worse the model does when each column in turn is shuffled.

    Parameters
    ----------
    model : a fitted nearwood estimator, or a model of `nearwood.train`.
    X, y : rows that the model has not seen, and their targets. A model of `train` needs no y, and
        without X shows what it measured on held-out rows in training.
    top : the most columns to draw.
    names : what to call the columns of an array.
    ax : where to draw.
    """
    subject, called = subject_of(model), {}
    if top < 1:
        raise InputError(f"Ask for at least one column, not {top}.")
    found = whole.importances(model, X, y)
    if names is not None:
        pairs = zip(subject.features(None), subject.features(names), strict=True)
        called = {old.name: new.name for old, new in pairs}
    drawn = found.columns[:top]
    losses, places = [each.loss for each in drawn], range(len(drawn))
    fills = [tint(palette.colour(0), 1 if each.is_clear else 0.3) for each in drawn]

    ax = ax or new_axes(7.2, 1.7 + 0.28 * len(drawn) + 0.3 * bool(found.warning))
    ax.barh(places, losses, 0.68, color=fills)
    errors = [2 * each.error for each in drawn]
    ax.errorbar(losses, places, xerr=errors, fmt="none", ecolor=palette.INK, elinewidth=0.9)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_yticks(places, [short(called.get(each.column, each.column)) for each in drawn])
    ax.set_ylim(max(len(drawn), 1) - 0.4, -0.6)
    ax.set_xlabel(found.method(), size=9)
    label_numbers(ax.xaxis)
    n_hidden = found.n_unlisted + len(found.columns) - len(drawn)
    notes = [
        "Lines span two standard errors each way; a pale bar may be chance",
        f"Not drawn: {counted(n_hidden, 'column')} of less weight" if n_hidden else "",
        *wrap(found.warning or "", 85),
    ]
    return finish(ax, f"{subject.title}: what matters most", notes)
