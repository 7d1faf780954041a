"""A decision tree as boxes and branches, placed and worded by `tree_layout`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from nearwood.errors import InputError
from nearwood.views import palette
from nearwood.views.plots.canvas import GREY, finish, new_axes, tint
from nearwood.views.plots.lettering import short, wrapped
from nearwood.views.plots.subject import Subject, subject_of
from nearwood.views.tree_layout import Box, Drawing, lay_out
from nearwood.workflow.explain.naming import number_text
from nearwood.workflow.guesses import counted

DEEPEST = 6
# In ems, the unit of the drawing: the room for one leaf, a line of text, and between two levels.
_SLOT, _WIDTH, _LINE, _GAP, _BAR = 14.4, 13.6, 1.35, 3.0, 0.6
_LETTERS, _MOST_COUNTS, _POINTS = 22, 3, 9.0
_IMPURITIES = {"gini": "Gini", "squared_error": "sd", "absolute_error": "mean error"}


class _Wording(NamedTuple):
    heading: list[str]
    details: list[str]

    @property
    def height(self) -> float:
        return _LINE * (len(self.heading) + len(self.details)) + _BAR + 0.8


def tree(
    model: Any,
    *,
    max_depth: int = 3,
    merge: bool = True,
    number: int = 0,
    names: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a tree's questions, with the rows, classes and impurity at each node.

    Parameters
    ----------
    model : a fitted tree or forest, or a model of `nearwood.train` that is one.
    max_depth : how many levels of questions to show, up to 6.
    merge : whether a branch whose leaves all answer alike becomes one leaf.
    number : which of a forest's trees, from 0.
    names : what to call the columns of an array.
    ax : where to draw. The lettering shrinks to fit.
    """
    subject = subject_of(model)
    forest = _forest_of(subject, max_depth, number)
    columns = model.schema.columns if hasattr(model, "schema") else ()
    classes = _name_classes(subject)
    drawing = lay_out(
        forest.nodes(number),
        subject.features(names),
        classes,
        max_depth=max_depth,
        merge=merge,
        with_gaps={column.name for column in columns if column.n_missing},
    )
    impurity = _IMPURITIES.get(forest.criterion, forest.criterion)
    ax = _draw(drawing, [_word(box, classes, impurity) for box in drawing.boxes], ax)
    which = f": tree {number + 1} of {forest.n_trees}" if forest.n_trees > 1 else ""
    target = f" for {short(subject.target)}" if subject.target else ""
    return finish(ax, subject.title + target + which)


def _name_classes(subject: Subject) -> list[str]:
    """Among counts, a class that is called 1 would look like one more."""
    noun = short(subject.target, 10) or "class"
    return [
        f"{noun} {label}" if label[-1:].isdigit() and len(label) < 5 else label
        for label in subject.classes
    ]


def _forest_of(subject: Subject, max_depth: int, number: int) -> Any:
    if not hasattr(subject.record, "nodes"):
        raise InputError(
            f"{subject.title} is none of nearwood's trees or forests. Fit one, such as "
            "DecisionTreeClassifier, or train with --models tree."
        )
    if max_depth not in range(1, DEEPEST + 1):
        raise InputError(f"A readable drawing is 1 to {DEEPEST} questions deep, not {max_depth}.")
    if number not in range(subject.record.n_trees):
        raise InputError(f"This model has {counted(subject.record.n_trees, 'tree')}. Pick one.")
    return subject.record


def _word(box: Box, classes: Sequence[str], impurity: str | None) -> _Wording:
    # A tree that a person wrote has seen no rows, and so has no criterion.
    details = [] if impurity is None else _describe_rows(box, classes, impurity)
    if box.n_hidden:
        details.append(f"… {counted(box.n_hidden, 'more question')}")
    return _Wording(wrapped(box.question or box.answer, _LETTERS, 4), details)


def _describe_rows(box: Box, classes: Sequence[str], impurity: str) -> list[str]:
    # A variance is in squared units, which nobody has a feel for.
    amount = number_text(abs(box.impurity) ** (0.5 if impurity == "sd" else 1), 2 if classes else 3)
    details = [f"{counted(box.n_rows, 'row')}, {impurity} {amount}"]
    if len(details[0]) > _LETTERS + 2:
        details = details[0].split(", ")
    ranked = sorted((-round(share, 12), code) for code, share in enumerate(box.shares) if share > 0)
    counts = [-share * box.n_rows for share, _ in ranked]
    # Under weights or a bootstrap, a share is not a number of rows.
    are_rows = all(abs(count - round(count)) < 1e-3 for count in counts)
    for count, (share, code) in zip(counts, ranked[:_MOST_COUNTS], strict=False):
        amount = f"{round(count):,}" if are_rows else f"{-share:.0%}"
        details.append(f"{short(classes[code], _LETTERS - len(amount) - 2)}: {amount}")
    if len(ranked) > _MOST_COUNTS:
        details[-1] = f"{len(ranked) - _MOST_COUNTS + 1} other classes"
    if box.question and not classes:
        details.append(f"mean {box.answer}")
    return details


def _draw(drawing: Drawing, wordings: list[_Wording], ax: Axes | None) -> Axes:
    pairs = list(zip(drawing.boxes, wordings, strict=True))
    tops = [0.0]
    for depth in range(drawing.depth + 1):
        tops.append(tops[-1] + _GAP + max(w.height for box, w in pairs if box.depth == depth))
    width, height = _SLOT * drawing.n_leaves, tops[-1] - _GAP + 0.4
    if ax is None:
        ax = new_axes(max(width * _POINTS / 72 + 0.2, 4), height * _POINTS / 72 + 0.5)
        points = _POINTS
    else:
        room = ax.get_window_extent()
        points = min(min(room.width / width, room.height / height) * 72 / ax.figure.dpi, 11)
    ax.set(xlim=(-_SLOT / 2, width - _SLOT / 2), ylim=(height - 0.2, -0.2), aspect=1)
    ax.set_axis_off()
    feet = {box.node: (_SLOT * box.x, tops[box.depth] + wording.height) for box, wording in pairs}
    for box, wording in pairs:
        _draw_box(ax, box, wording, tops[box.depth], points)
        if box.parent is not None:
            (start, foot), end, top = feet[box.parent], _SLOT * box.x, tops[box.depth]
            bend = top - 0.62 * _GAP
            ax.plot([start, start, end, end], [foot, bend, bend, top], color=GREY, linewidth=0.9)
            word, side, shift = ("yes", "right", -0.4) if box.is_yes else ("no", "left", 0.4)
            ax.text(end + shift, top - 0.9, word, ha=side, va="center", size=points, color=GREY)
    return ax


def _draw_box(ax: Axes, box: Box, wording: _Wording, top: float, points: float) -> None:
    left, colour = _SLOT * box.x - _WIDTH / 2, palette.colour(box.code or 0)
    fill, edge = ("white", GREY) if box.question else (tint(colour, 0.2), colour)
    dashes = "--" if box.n_hidden else "-"
    ax.add_patch(
        Rectangle((left, top), _WIDTH, wording.height, fc=fill, ec=edge, ls=dashes, lw=0.9)
    )
    for code, share in enumerate(box.shares):
        if share > 0:
            corner = left, top + wording.height - _BAR
            ax.add_patch(Rectangle(corner, share * _WIDTH, _BAR, fc=palette.colour(code), lw=0))
            left += share * _WIDTH
    for i, line in enumerate([*wording.heading, *wording.details]):
        is_heading = i < len(wording.heading)
        look: Any = {"size": points * (1 if is_heading else 0.9), "ha": "center", "va": "center"}
        look["color"] = "black" if is_heading else "#52606d"
        ax.text(_SLOT * box.x, top + 0.45 + _LINE * (i + 0.5), line, **look)
