from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from nearwood.views.tree_layout import lay_out
from nearwood.workflow.dataset import Feature

AGE = Feature("Age", "Age", "number")
PORT = Feature("Port", "Port", "category", ("Cobh", "Brest", "Dover", "Oslo"))
CLASSES = ("died", "lived")


def nodes_of(branch):
    """Nodes from nested (feature, test, left, right), whose leaves are lists of class counts."""
    rows, categories = [], {}

    def add(branch):
        node = len(rows)
        rows.append(None)
        if isinstance(branch, list):
            rows[node] = -1, -1, -1, np.nan, np.array(branch, float)
            return node
        feature, test, left, right = *branch[:2], add(branch[2]), add(branch[3])
        if isinstance(test, set):
            categories[node], test = sorted(test), np.nan
        rows[node] = left, right, feature, test, rows[left][4] + rows[right][4]
        return node

    add(branch)
    names = "left", "right", "feature", "threshold", "value"
    arrays = dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))
    return SimpleNamespace(
        **arrays,
        categories=categories,
        n_rows=arrays["value"].sum(axis=1),
        impurity=np.zeros(len(rows)),
        missing_left=np.ones(len(rows), bool),
    )


def leaves(drawing):
    return [box.answer for box in drawing.boxes if not box.question]


def test_a_branch_with_one_answer_becomes_a_leaf():
    nodes = nodes_of((0, 6.5, [1, 9], (0, 40.0, [9, 3], (0, 60.0, [5, 1], [4, 0]))))
    merged = lay_out(nodes, [AGE], CLASSES)
    assert leaves(merged) == ["lived", "died"]
    assert (merged.boxes[1].n_rows, merged.boxes[1].n_hidden) == (22, 0)
    assert leaves(lay_out(nodes, [AGE], CLASSES, merge=False)) == ["lived", *["died"] * 3]


def test_a_branch_cut_by_the_depth_limit_counts_its_questions():
    nodes = nodes_of((0, 6.5, [1, 9], (0, 40.0, [9, 3], (0, 60.0, [5, 1], [0, 4]))))
    assert [box.n_hidden for box in lay_out(nodes, [AGE], CLASSES, max_depth=1).boxes] == [0, 2, 0]


def test_a_category_question_names_the_fewest_levels_that_can_get_there():
    nodes = nodes_of((0, {0, 1, 2}, (0, {1, 3}, [5, 0], [0, 5]), [7, 0]))
    drawing = lay_out(nodes, [PORT], CLASSES)
    assert [box.question for box in drawing.boxes if box.question] == [
        "Port is Brest?",
        "Port is Oslo?",
    ]
    oslo = drawing.boxes[0]
    assert (oslo.is_yes, oslo.n_rows, oslo.x) == (True, 7, 0)


@pytest.mark.parametrize(
    ("feature", "threshold", "question", "answer_to_yes"),
    [
        (AGE, 6.5, "Age ≤ 6.5, or missing?", "died"),
        (AGE, np.inf, "Age is missing?", "died"),
        (Feature("Smoker", "Smoker", "yes/no"), 0.5, "Smoker is yes?", "lived"),
        (Feature("Sold (day)", "Sold", "date"), 365.5, "Sold ≤ 1971-01-01?", "died"),
    ],
)
def test_questions_speak_of_the_kind_of_column(feature, threshold, question, answer_to_yes):
    nodes = nodes_of((0, threshold, [5, 0], [0, 5]))
    yes, _, root = lay_out(nodes, [feature], CLASSES, with_gaps={"Age"}).boxes
    assert (root.question, yes.answer) == (question, answer_to_yes)


@pytest.mark.parametrize("seed", range(10))
def test_boxes_at_one_depth_never_overlap(seed):
    random = np.random.default_rng(seed)

    def grow(depth):
        if depth == 6 or (depth and random.random() < 0.3):
            return random.integers(1, 9, 2).tolist()
        return 0, 1.0, grow(depth + 1), grow(depth + 1)

    boxes = lay_out(nodes_of(grow(0)), [AGE], CLASSES, max_depth=5).boxes
    assert all(abs(a.x - b.x) >= 1 for a, b in combinations(boxes, 2) if a.depth == b.depth)
