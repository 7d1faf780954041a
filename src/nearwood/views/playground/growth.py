"""A tree's growth, replayed a question at a time.

The questions are the fitted tree's own. The fast grower keeps no record of the questions that
lost, so their gains come from the textbook tree, which defines what the grower computes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood import textbook
from nearwood.views.playground.marks import Mark, corners, mark
from nearwood.views.playground.models import Model, Unfit
from nearwood.views.playground.models.nodes import Node
from nearwood.views.playground.models.trees import Forest, Trees
from nearwood.views.playground.scene import Answer, Scene
from nearwood.workflow.guesses import counted

_MEASURES = {"gini": "Gini impurity", "entropy": "entropy", "squared_error": "variance"}


class Contest(NamedTuple):
    """Every question that could split a node."""

    measure: str
    impurity: float
    candidates: list[NDArray[np.float64]]  #: For each feature, rows of (threshold, gain).

    def gain_of(self, node: Node) -> float:
        thresholds, gains = self.candidates[node.feature].T
        return float(gains[np.abs(thresholds - node.threshold).argmin()])


def growth(model: Model, member: int, step: int) -> Answer:
    """A tree once it has asked `step` questions, level by level, and how it chose the last."""
    if not isinstance(model, Trees):
        raise Unfit("Only trees grow.")
    scene, member = model.scene, member % len(model.roots)
    root, counts = model.roots[member], model.sample(member)
    questions = root.questions()
    if not questions:
        raise Unfit("No question can split this tree's points, so it is a single leaf.")
    step = min(max(step, 1), len(questions))
    node, asked = questions[step - 1], {question.index for question in questions[:step]}
    active = node.holds(scene.X)
    rows = np.repeat(np.arange(len(counts)), counts * active)
    contest = hold_contest(scene, rows, model.settings.criterion)
    # With one feature drawn, the question that was asked tells which.
    drawn = [node.feature] if model.settings.max_features == 1 else list(range(scene.X.shape[1]))
    story = _story(scene, node, contest, len(rows), drawn)
    if isinstance(model, Forest):
        story.insert(0, _sample_story(member, len(model.roots), counts))
    shown = list(_grown(root, asked))
    return {
        "step": step,
        "steps": len(questions),
        "story": story,
        "marks": _marks(shown, asked, node),
        "counts": counts.tolist(),
        "active": active.tolist(),
        "gains": [_chart(scene, node, contest, axis, drawn) for axis in range(scene.X.shape[1])],
        "outline": [
            _outline_line(each, each.index in asked, each.index == node.index) for each in shown
        ],
    }


def hold_contest(scene: Scene, rows: NDArray[np.intp], criterion: str) -> Contest:
    X, y = scene.X[rows], scene.y[rows]
    judge: textbook.DecisionTree
    if scene.is_regression:
        judge, impurity = textbook.RegressionTree(), float(y.var())
    else:
        judge = textbook.DecisionTree(impurity=getattr(textbook, criterion))
        impurity = judge.impurity(textbook.class_shares(y))
    found: list[list[tuple[float, float]]] = [[] for _ in X.T]
    for feature, threshold in judge.questions(X):
        yes = X[:, feature] <= threshold
        found[feature].append((threshold, judge.gain(y, y[yes], y[~yes])))
    return Contest(_MEASURES[criterion], impurity, [np.reshape(each, (-1, 2)) for each in found])


def _sample_story(member: int, n_trees: int, counts: NDArray[Any]) -> str:
    return (
        f"Tree {member + 1} of {n_trees} learns from a bootstrap sample: {counts.sum()} draws, "
        f"with replacement. Larger points came up more than once; the {np.sum(counts == 0)} "
        "hollow ones never did."
    )


def _story(scene: Scene, node: Node, contest: Contest, n_rows: int, drawn: list[int]) -> list[str]:
    gain, n_tried = contest.gain_of(node), sum(len(contest.candidates[axis]) for axis in drawn)
    draw = f"The feature drawn for this split is {scene.axes[drawn[0]]}. " * (
        len(drawn) < scene.X.shape[1]
    )
    left = max(contest.impurity - gain, 0)
    return [
        f"The box holds {counted(n_rows, 'point')}, with {contest.measure} {contest.impurity:.3g}. "
        f"{draw}The tree tries {counted(n_tried, 'question')}: a dot each, below.",
        f"The best is “{node.question()}” It leaves {left:.3g} on average "
        f"over its two sides: a gain of {max(gain, 0):.3g}.",
    ]


def _chart(scene: Scene, node: Node, contest: Contest, axis: int, drawn: list[int]) -> Answer:
    candidates, name = contest.candidates[axis], scene.axes[axis]
    highest = max(float(each[:, 1].max(initial=0)) for each in contest.candidates)
    top = 1.15 * max(highest, 1e-3 * contest.impurity, 1e-40)
    opacity = 0.8 if axis in drawn else 0.22
    marks = [
        mark("line", candidates, opacity=opacity / 2),
        mark("dots", candidates, None, 1.6, opacity),
    ]
    if axis == node.feature:
        best = (node.threshold, contest.gain_of(node))
        marks += [
            mark("line", [(node.threshold, 0), best], width=2),
            mark("rings", [best], width=2),
        ]
    caption = f"The gain of “{name} ≤ t?” for each t"
    return {
        "caption": caption if axis in drawn else f"Not drawn, so the tree cannot ask about {name}",
        "view": [*scene.view.span(axis), 0, top],
        "axes": [name, "gain"],
        "marks": marks,
    }


def _grown(root: Node, asked: set[int]) -> Iterator[Node]:
    """The nodes that exist so far, each before its branches."""
    waiting = [root]
    while waiting:
        yield (node := waiting.pop())
        if node.index in asked:
            waiting += node.branches()[::-1]


def _marks(nodes: list[Node], asked: set[int], current: Node) -> list[Mark]:
    cuts = [mark("line", node.cut(), opacity=0.6) for node in nodes if node.index in asked]
    leaves = [node.leaf_mark(0.22) for node in nodes if node.index not in asked]
    box = mark("line", corners(current.box), width=1.5)
    return [*leaves, *cuts, box, mark("line", current.cut(), width=3.5)]


def _outline_line(node: Node, is_asked: bool, is_current: bool) -> Answer:
    side = "" if node.parent is None else "yes: " if node.is_yes else "no: "
    return {
        "depth": node.depth,
        "text": side + (node.question() if is_asked else node.verdict()),
        "label": None if is_asked else node.label,
        "current": is_current,
    }
