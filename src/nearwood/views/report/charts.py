"""The report's charts. Where a chart has a row for each name, the names are a table's cells."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.views import palette
from nearwood.views.report.svg import Axis, Picture, corners, draw_grid, shortened, tick_text
from nearwood.workflow.explain.highlights import Curve
from nearwood.workflow.explain.importance import Importance
from nearwood.workflow.explain.naming import cell_text, is_day

STRIP_WIDTH, _STRIP_HEIGHT = 300, 26
_MOST_POINTS = 1000


def strip_axis(values: Any) -> Axis:
    """The axis that the strips of one table share."""
    return Axis.around(values, 14, STRIP_WIDTH - 14)


def ruler(axis: Axis) -> Picture:
    """The labels of that axis."""
    picture = Picture(STRIP_WIDTH, 16, "Scale")
    for tick in axis.ticks(6):
        picture.add("text", "tick middle", tick_text(tick), x=axis(tick), y=12)
    return picture


def _strip(axis: Axis, label: str) -> Picture:
    picture = Picture(STRIP_WIDTH, _STRIP_HEIGHT, label)
    for tick in axis.ticks(6):
        picture.line("grid", (axis(tick), 0), (axis(tick), _STRIP_HEIGHT))
    return picture


def fold_dots(axis: Axis, scores: NDArray[Any], mean: float, write: Callable[..., str]) -> Picture:
    """A dot for each fold, and a bar at their mean."""
    picture = _strip(axis, f"The folds score {', '.join(map(write, scores[np.isfinite(scores)]))}")
    for fold, score in enumerate(scores):
        if math.isfinite(score):  # Each at its own height, so that equal scores all show.
            y = _STRIP_HEIGHT / 2 + 3 * (fold - (len(scores) - 1) / 2)
            picture.add(
                "circle", "dot", hint=f"Fold {fold + 1}: {write(score)}", cx=axis(score), cy=y, r=4
            )
    if math.isfinite(mean):
        picture.line("mean", (axis(mean), 2), (axis(mean), _STRIP_HEIGHT - 2))
    return picture


def loss_bar(axis: Axis, importance: Importance) -> Picture:
    """A bar for the loss, and a line over two standard errors each way."""
    _, loss, error = importance
    picture, (left, right) = _strip(axis, f"{loss:.3g}"), sorted([axis(0), axis(loss)])
    style = "bar" if importance.is_clear else "bar faint"
    picture.add("rect", style, x=left, y=6, width=right - left, height=_STRIP_HEIGHT - 12)
    picture.line("whisker", *((axis(loss + n * error), _STRIP_HEIGHT / 2) for n in (-2, 2)))
    return picture


def predicted_against_actual(actual: NDArray[Any], said: NDArray[Any], target: str) -> Picture:
    """A dot for each of a sample of the rows, and the line on which they would all be right."""
    rows = np.random.default_rng(0).permutation(len(actual))[:_MOST_POINTS]
    picture = Picture(460, 430, f"Predicted against actual {target}")
    ends = [pick(values[rows]) for values in (actual, said) for pick in (np.min, np.max)]
    across, up = Axis.around(ends, 70, 450), Axis.around(ends, 388, 8)
    draw_grid(picture, across, up)
    picture.line("whisker", (across.start, up.start), (across.stop, up.stop))
    for x, y in zip(actual[rows], said[rows], strict=True):
        picture.add("circle", "point", cx=across(x), cy=up(y), r=2.6)
    picture.add("text", "middle", f"Actual {shortened(target, 45)}", x=260, y=424)
    picture.add("text", "middle", "Predicted", transform="translate(14 198) rotate(-90)")
    return picture


def curve_charts(curves: Sequence[Curve], outputs: Sequence[int]) -> list[Picture]:
    """Each curve's lines for these classes, all on one scale so that their slopes compare."""
    heights = [mean for curve in curves for mean in curve.means[:, outputs].ravel()]
    charts = []
    for curve in curves:
        is_category = curve.feature.kind in ("category", "yes/no")
        draw = _by_level if is_category else _by_number
        charts.append(draw(curve, outputs, partial(Axis.around, heights)))
    return charts


def _by_number(curve: Curve, outputs: Sequence[int], scale: Callable[..., Axis]) -> Picture:
    picture = Picture(260, 170, curve.feature.column)
    across, up = Axis.around(curve.values, 46, 250), scale(148, 6)
    if is_day(curve.feature):
        draw_grid(picture, across, up, across_text=partial(cell_text, curve.feature), most_across=3)
    else:
        draw_grid(picture, across, up)
    for code in outputs:
        points = [*zip(map(across, curve.values), map(up, curve.means[:, code]), strict=True)]
        picture.line("curve", *points, stroke=palette.colour(code))
        for x, y in points:
            _add_marker(picture, code, x, y, 2.6)
    return picture


def _by_level(curve: Curve, outputs: Sequence[int], scale: Callable[..., Axis]) -> Picture:
    picture, across = Picture(260, 170, curve.feature.column), scale(100, 246)
    up = Axis(len(curve.values) - 0.5, -0.5, 148, 6)
    draw_grid(picture, across, up, up_text=None, most_across=4)
    for place, (value, means) in enumerate(zip(curve.values, curve.means, strict=True)):
        level, y = cell_text(curve.feature, value), up(place)
        picture.line("grid", (across.start, y), (across.stop, y))
        picture.add("text", "tick end", shortened(level, 14), level, x=94, y=y + 4)
        for code in outputs:
            _add_marker(picture, code, across(means[code]), y, 4.2)
    return picture


def class_key(code: int) -> Picture:
    """A class's marker, for a legend."""
    picture = Picture(14, 14, "Marker")
    _add_marker(picture, code, 7, 7, 4.5)
    return picture


def _add_marker(picture: Picture, code: int, x: float, y: float, size: float) -> None:
    points = corners((x + size * dx, y - size * dy) for dx, dy in palette.outline(code))
    picture.add("polygon", "", points=points, fill=palette.colour(code))
