"""A support vector machine's margin: where its score lies between -1 and +1.

The support vectors are the training rows on the margin's edge, inside it, or on the wrong side:
those whose score, signed by their class, is at most 1.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, Entry, add_legend, finish, new_axes, tint
from nearwood.views.plots.lettering import short
from nearwood.views.plots.plane import MOST_POINTS, class_entry
from nearwood.views.plots.regions import Chart
from nearwood.views.plots.sample import Sample
from nearwood.views.plots.slices import Predict
from nearwood.views.plots.subject import Fitted, Subject, subject_of
from nearwood.workflow.guesses import counted, listed, quoted

_EDGE = 1.002  # A solver stops within its tolerance of 1.
_BOUNDARY: Any = {"color": palette.INK, "linewidth": 1.4}
_MARGIN: Any = {"color": GREY, "linewidth": 0.9, "linestyle": "--"}
_RING: Any = {"facecolors": "none", "edgecolors": palette.INK, "linewidths": 0.7, "zorder": 4}


class _Contest(NamedTuple):
    """One of a machine's problems. Its score is positive for `second`."""

    first: int | None  #: None stands for all the other classes.
    second: int
    score: Predict
    support: NDArray[np.integer] | None = None  #: Its vectors' rows in training, if it kept them.


def margin(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    classes: Sequence[Any] | None = None,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the boundary and the margin between two classes, and ring the support vectors.

    A model of two columns is drawn in their plane. Any other is drawn edge-on, with each row at
    its score.

    Parameters
    ----------
    model : a fitted support vector classifier, or a model of `nearwood.train` that is one.
    X, y : the training rows and their classes. A model of `train` needs no y.
    classes : which two, if there are more; by default the first two. A linear machine sets each
        class against all the rest, so name one.
    names : what to call the columns of an array.
    ax : where to draw.
    """
    subject = subject_of(model)
    first, second, score, support = _choose_contest(subject, classes)
    sample, rows = _two_sides(subject.read(X, y, names), first, second)
    scores = score(sample)
    is_support = np.where(sample.y == second, scores, -scores) <= _EDGE
    if support is not None and np.isin(support, rows[is_support]).all():
        is_support = np.isin(rows, support)  # These are the training rows, so no doubt is left.
    sides = len(sample.classes) - 1 if first is None else first, second
    is_plane = sample.data.X.shape[1] == 2 and not sample.data.texts

    ax = ax or new_axes(7.8, 4.8 if is_plane else 3.8)
    if is_plane:
        notes = _draw_plane(ax, Chart.of(sample), score, sides, is_support)
    else:
        notes = _draw_edge_on(ax, sample, scores, sides, is_support)
    add_legend(ax, [*(class_entry(sample, code) for code in sides), *_key()], sample.target)
    title = f"{subject.title}: {counted(int(is_support.sum()), 'support vector')}"
    return finish(ax, f"{title} in {len(scores):,} rows", notes)


def _choose_contest(subject: Subject, labels: Sequence[Any] | None) -> _Contest:
    record, n_classes = subject.record, len(subject.classes)
    if not n_classes:
        raise InputError(
            "This model predicts a number, so it has no margin between classes. Draw `regions` or "
            "`predicted` instead."
        )
    labels = [] if labels is None else np.array(labels, object).reshape(-1).tolist()
    for label in labels:
        if str(label) not in subject.classes:
            raise InputError(f"{quoted(label)} is no class. Choose from {listed(subject.classes)}.")
    codes = sorted({subject.classes.index(str(label)) for label in labels})

    def decisions(sample: Sample) -> NDArray[np.float64]:
        return record.decisions(subject.inputs(sample), threads=thread_count())

    if n_classes > 2 and hasattr(record, "decisions") and not hasattr(record, "n_support"):
        if len(codes) > 1:
            raise InputError("A linear machine sets each class against all the rest. Name one.")
        (code,) = codes or [0]
        return _Contest(None, code, lambda sample: decisions(sample)[:, code])
    if len(codes) not in (0, 2):
        raise InputError("A margin lies between two classes. Name two different ones.")
    first, second = codes or (0, 1)
    if n_classes > 1 and hasattr(record, "n_support"):
        pair = list(combinations(range(n_classes), 2)).index((first, second))
        vectors, problems, _ = record.entries
        support = record.support[vectors[problems == pair]]
        return _Contest(first, second, lambda sample: -decisions(sample)[:, pair], support)
    if n_classes == 2 and hasattr(record, "decisions"):
        return _Contest(0, 1, lambda sample: decisions(sample)[:, 0])
    if n_classes == 2 and isinstance(subject, Fitted) and subject.title.endswith("SVC"):
        model, support = subject.model, getattr(subject.last_step, "support_", None)
        return _Contest(0, 1, lambda rows: model.decision_function(subject.table(rows)), support)
    raise InputError(
        f"{subject.title} has no margin between classes to draw. Fit nearwood's SVC or LinearSVC "
        "(in a pipeline, on two classes), or train a classifier with --models svm."
    )


def _two_sides(sample: Sample, first: int | None, second: int) -> tuple[Sample, NDArray[np.intp]]:
    """The rows of two classes, and their positions. "The rest" becomes one more class."""
    if first is None:
        first = len(sample.classes)
        data = replace(sample.data, y=np.where(sample.y == second, second, first))
        sample = replace(sample, data=data, classes=(*sample.classes, "the rest"))
    if not len(rows := np.flatnonzero(np.isin(sample.y, (first, second)))):
        raise InputError("No row is of these two classes. Give the training rows.")
    return replace(sample, data=sample.data[rows]), rows


def _draw_plane(
    ax: Axes, chart: Chart, score: Predict, sides: Sequence[int], is_support: NDArray[np.bool_]
) -> list[str]:
    scores = chart.survey(score)
    far = 2 + np.abs(scores).max()
    ax.contourf(*chart.grid, scores, [-far, -1, 0, 1, far], colors=_bands(sides))
    lines: Any = {"colors": [GREY, palette.INK, GREY], "linestyles": ["--", "-", "--"]}
    ax.contour(*chart.grid, scores, [-1, 0, 1], linewidths=[0.9, 1.4, 0.9], **lines)
    points = chart.points
    points.draw(ax)
    ringed = points.rows[is_support[points.rows]]
    across, up = points.places[:, ringed]
    ax.scatter(across, up, 3.4 * points.area, label="support vector", **_RING)
    ax.axis(chart.extent)
    return points.notes


def _draw_edge_on(
    ax: Axes,
    sample: Sample,
    scores: NDArray[np.float64],
    sides: Sequence[int],
    is_support: NDArray[np.bool_],
) -> list[str]:
    random = np.random.default_rng(0)
    rows = random.permutation(len(scores))[:MOST_POINTS]
    heights = (sample.y == sides[1]) + random.uniform(-0.38, 0.38, len(scores))
    area = np.clip(5_000 / len(rows), 6, 28)
    for code in sides:
        own = rows[sample.y[rows] == code]
        look: Any = {"color": palette.colour(code), "marker": palette.marker(code), "zorder": 3}
        ax.scatter(scores[own], heights[own], area, linewidths=0, **look)
    ringed, ring = rows[is_support[rows]], _RING | {"linewidths": min(area / 20, 0.7)}
    ax.scatter(scores[ringed], heights[ringed], 3 * area, label="support vector", **ring)
    left, right = min(ax.get_xlim()[0], -1.5), max(ax.get_xlim()[1], 1.5)
    for start, stop, fill in zip([left, -1, 0, 1], [-1, 0, 1, right], _bands(sides), strict=True):
        ax.axvspan(start, stop, color=fill, linewidth=0)
    for place in (-1, 0, 1):
        ax.axvline(place, **(_MARGIN if place else _BOUNDARY))
    ax.set(xlim=(left, right), ylim=(-0.55, 1.55), xlabel="score")
    ax.set_yticks([0, 1], [short(sample.classes[code], 18) for code in sides])
    part = f"A random {len(rows):,} rows are drawn" if len(rows) < len(scores) else ""
    return ["The margin seen edge-on: each row stands at its score", part]


def _bands(sides: Sequence[int]) -> list[tuple[float, ...]]:
    """From the first class's side to the second's, pale within the margin."""
    first, second = map(palette.colour, sides)
    return [tint(first, 0.22), tint(first, 0.07), tint(second, 0.07), tint(second, 0.22)]


def _key() -> list[Entry]:
    ring = Line2D([], [], ls="", marker="o", ms=9, mfc="none", mec=palette.INK, mew=0.7)
    return [
        (Line2D([], [], **_BOUNDARY), "boundary"),
        (Line2D([], [], **_MARGIN), "margin"),
        (ring, "support vector"),
    ]
