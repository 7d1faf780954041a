"""A model's numbers against the true ones."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nearwood.algorithms.scores import r2
from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, finish, new_axes
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import MOST_POINTS, label_numbers
from nearwood.views.plots.subject import subject_of
from nearwood.workflow.explain.naming import number_text


def predicted(model: Any, X: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw each prediction against the true value. Use rows that the model was not fitted on.

    Parameters
    ----------
    model : a fitted regressor, or a model of `nearwood.train`.
    X, y : rows as the model takes them, and their targets. A model of `train` needs no y.
    ax : where to draw.
    """
    subject = subject_of(model)
    truth, answers, classes, target = subject.outcomes(X, y)
    if classes:
        raise InputError("This model predicts a class, not a number. Draw `confusion` instead.")
    rows = np.random.default_rng(0).permutation(len(truth))[:MOST_POINTS]

    ax = ax or new_axes(5.8, 5.6)
    size = np.clip(9_000 / len(rows), 7, 28)
    ax.scatter(truth[rows], answers[rows], size, palette.colour(0), alpha=0.55, linewidths=0)
    ends = min(*ax.get_xlim(), *ax.get_ylim()), max(*ax.get_xlim(), *ax.get_ylim())
    ax.plot(ends, ends, "--", color=GREY, linewidth=1, label="exactly right")
    ax.legend(loc="upper left", frameon=False, fontsize=9)
    target = short(target) or "value"
    ax.set(xlim=ends, ylim=ends, aspect=1, xlabel=f"actual {target}", ylabel=f"predicted {target}")
    label_numbers(ax.xaxis)
    label_numbers(ax.yaxis)
    error = number_text(float(np.abs(answers - truth).mean()), 3)
    part = f"; a random {len(rows):,} are drawn" if len(rows) < len(truth) else ""
    notes = [
        f"Mean absolute error {error} on {len(truth):,} rows{part}",
        subject.caveat(len(truth)),
    ]
    return finish(ax, f"{subject.title}: R² = {r2(truth, answers):.3f}", notes)
