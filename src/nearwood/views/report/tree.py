"""A small tree, drawn from left to right so that long names have room."""

import textwrap
from collections.abc import Collection, Sequence

from nearwood.views import palette
from nearwood.views.report.svg import Picture, shortened
from nearwood.views.tree_layout import Box, lay_out
from nearwood.workflow.explain.highlights import TREE_DEPTH, SmallTree
from nearwood.workflow.guesses import counted

_WIDTH, _HEIGHT, _ACROSS, _DOWN = 176, 62, 218, 72  # Of a box, and from one to the next.
_LINE, _LETTERS, _MOST_LINES = 14, 25, 3


def draw_tree(tree: SmallTree, classes: Sequence[str], with_gaps: Collection[str]) -> Picture:
    """The top of a tree. Leaves side by side that answer alike are one."""
    boxes, n_leaves, depth = lay_out(
        tree.nodes, tree.features, classes, max_depth=TREE_DEPTH, with_gaps=with_gaps
    )
    picture = Picture(depth * _ACROSS + _WIDTH + 2, (n_leaves - 1) * _DOWN + _HEIGHT + 2, "A tree")
    corner_of = {box.node: (1.0 + box.depth * _ACROSS, 1 + box.x * _DOWN) for box in boxes}
    for box in reversed(boxes):
        x, y = corner_of[box.node]
        if box.parent is not None:
            fork, middle = x - 32, y + _HEIGHT / 2
            above = corner_of[box.parent][1] + _HEIGHT / 2
            picture.line("branch", (fork - 10, above), (fork, above), (fork, middle), (x, middle))
            picture.add(
                "text", "tick middle", "yes" if box.is_yes else "no", x=x - 16, y=middle - 5
            )
        (_add_question if box.question else _add_leaf)(picture, box, x, y)
    return picture


def _add_question(picture: Picture, box: Box, x: float, y: float) -> None:
    picture.add("rect", "question", hint=box.question, x=x, y=y, width=_WIDTH, height=_HEIGHT, rx=6)
    lines = textwrap.wrap(box.question, _LETTERS)
    if len(lines) > _MOST_LINES + 1:
        lines[_MOST_LINES:] = [shortened(" ".join(lines[_MOST_LINES:]), _LETTERS)]
    styled = [("", line) for line in lines] + [("tick", counted(box.n_rows, "row"))]
    _add_lines(picture, styled[: _MOST_LINES + 1], x, y)


def _add_leaf(picture: Picture, box: Box, x: float, y: float) -> None:
    colour, rows = palette.colour(box.code or 0), counted(box.n_rows, "row")
    size = {"x": x, "y": y, "width": _WIDTH, "height": _HEIGHT, "rx": 6}
    picture.add("rect", "leaf", "", box.answer, **size, fill=colour, stroke=colour)
    about = f"mean of {rows}" if box.code is None else f"{box.shares[box.code]:.0%} of {rows}"
    lines = [("answer", shortened(box.answer, _LETTERS - 3)), ("tick", about)]
    if box.n_hidden:
        lines.append(("tick", f"then {counted(box.n_hidden, 'more question')}"))
    _add_lines(picture, lines, x, y)


def _add_lines(picture: Picture, lines: Sequence[tuple[str, str]], x: float, y: float) -> None:
    top = y + (_HEIGHT - _LINE * len(lines)) / 2 + _LINE - 3
    for number, (style, line) in enumerate(lines):
        picture.add("text", f"{style} middle", line, x=x + _WIDTH / 2, y=top + number * _LINE)
