"""Which classes a model mistakes for which."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.views.palette import INK
from nearwood.views.plots.canvas import finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.subject import subject_of
from nearwood.workflow.guesses import counted

_MOST_NUMBERED, _MOST_NAMED = 30, 60


def confusion(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Count the rows by true and predicted class. Use rows that the model was not fitted on.

    A cell is shaded by its share of its true class, so that a rare class's mistakes show too.

    Parameters
    ----------
    model : a fitted classifier, or a model of `nearwood.train`.
    X, y : rows as the model takes them, and their classes. A model of `train` needs no y.
    ax : where to draw.
    """
    subject = subject_of(model)
    truth, answers, classes, target = subject.outcomes(X, y)
    if not (n_classes := len(classes)):
        raise InputError("This model predicts a number, not a class. Draw `predicted` instead.")
    counts = np.bincount(truth * n_classes + answers, minlength=n_classes**2).reshape(n_classes, -1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    labels = [short(label, 22) for label in classes]
    side, longest = min(3.6 + 0.24 * n_classes, 11), max(map(len, labels))

    ax = ax or new_axes(side + 0.8 + 0.08 * longest, side + 0.04 * longest)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1.1)
    if n_classes <= _MOST_NUMBERED:
        _write_counts(ax, counts, shares)
    ticks = range(0, n_classes, 1 + (n_classes - 1) // _MOST_NAMED)
    is_crowded = len(ticks) * (longest + 1) > 9 * side
    slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    ax.set_xticks(ticks, labels[:: ticks.step], **slant)
    ax.set_yticks(ticks, labels[:: ticks.step])
    target = short(target) or "class"
    ax.set(xlabel=f"predicted {target}", ylabel=f"true {target}")
    title = f"{subject.title}: {counts.trace():,} of {counted(len(truth), 'row')} right"
    accuracy = f"Accuracy {counts.trace() / len(truth):.1%}. Shaded by share of the true class"
    return finish(ax, title, [accuracy, subject.caveat(len(truth))])


def _write_counts(ax: Axes, counts: NDArray[np.intp], shares: NDArray[np.float64]) -> None:
    """Among many classes, an empty cell stays blank."""
    is_small = len(counts) <= 6
    look: Any = {"ha": "center", "va": "center", "size": 11 if is_small else 7.5}
    for row, column in np.argwhere((counts > 0) | is_small):
        colour = "white" if shares[row, column] > 0.6 else INK
        ax.text(column, row, f"{counts[row, column]:,}", color=colour, **look)
