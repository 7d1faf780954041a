"""A learnt tree as rules that predict exactly the same."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import trees
from nearwood.errors import InputError
from nearwood.precision import require_float64_suffices
from nearwood.workflow.pipeline import Pipeline
from nearwood.workflow.rules.model import Rules
from nearwood.workflow.rules.phrases import Label, write_label, write_name


@dataclass
class _Column:
    name: str
    levels: tuple[str, ...] = ()
    is_yes_no: bool = False
    is_rounded: bool = False  # The model sees its values as float32.

    @cached_property
    def spelled(self) -> str:
        return write_name(self.name)


def to_rules(tree: Any) -> str:
    """A fitted tree, or a `train` model that is one, as text for `from_rules`."""
    if isinstance(tree, Rules):
        return tree.text
    forest = tree.model if isinstance(tree, Pipeline) else getattr(tree, "_fitted", None)
    if not isinstance(forest, trees.Forest) or forest.n_trees > 1 or forest.n_outputs > 1:
        raise InputError(
            "to_rules takes one fitted tree with one output: a tree estimator, an item of a "
            "forest's estimators_, or the result of train with models=['tree']."
        )
    require_float64_suffices(forest, vars(tree), "rules")
    nodes, classes = forest.nodes(), tree.classes_.tolist() if forest.n_classes else []
    if not all(isinstance(label, str | int | float) for label in classes):
        raise InputError("Rules hold text and numbers as labels. Convert y to one of those.")
    if isinstance(tree, Pipeline):
        columns, values = _columns_of_pipeline(tree), tree.readout.answers(nodes.value[:, 0])[0]
        settings = [f"target: {write_name(tree.schema.target.name)}"]
        is_exact = any(column.match_case for column in tree.schema.columns)
    else:
        columns, values, settings = _columns_of_estimator(tree), nodes.value[:, 0], []
        is_exact = True
    listed = (c.spelled + (f" {_braced(c.levels)}" if c.levels else "") for c in columns)
    settings.append(f"columns: {', '.join(listed)}")
    settings += [f"classes: {', '.join(map(write_label, classes))}"] * bool(classes)
    settings += ["spelling: exact"] * is_exact

    leaves = np.flatnonzero(nodes.left == trees.LEAF)
    texts = (
        _class_answers(nodes, leaves, classes) if classes else map(repr, values[leaves].tolist())
    )
    answers = dict(zip(leaves.tolist(), texts, strict=True))
    lines = (start + (question or answers[node]) for start, node, question in _walk(nodes, columns))
    return "\n".join([*settings, "", *lines, ""])


def _columns_of_estimator(tree: Any) -> list[_Column]:
    names = getattr(tree, "feature_names_in_", [f"x{j}" for j in range(tree.n_features_in_)])
    layout = getattr(tree, "_layout", None)
    levels = layout.levels if layout else [None] * len(names)
    return [_Column(name, own or ()) for name, own in zip(names, levels, strict=True)]


def _columns_of_pipeline(model: Pipeline) -> list[_Column]:
    used = [column for column in model.schema.columns if column.is_used]
    for column in used:
        if column.kind not in ("number", "category", "yes/no") or column.gaps or column.unit:
            raise InputError(
                f"Rules cannot say how {column.name!r} is read: they know plain numbers, "
                "categories and yes/no. Train without it, or clean it in the file."
            )
    is_rounded = not any(column.is_precise for column in model.schema.columns)
    return [_Column(c.name, c.levels, c.kind == "yes/no", is_rounded) for c in used]


def _walk(nodes: trees.Nodes, columns: list[_Column]) -> Iterator[tuple[str, int, str]]:
    """Each line's start, its node, and its question if it has one."""
    arrays = nodes.depth, nodes.left, nodes.right, nodes.feature, nodes.missing_left
    depth, left, right, feature, missing_left = (array.tolist() for array in arrays)
    pending = [(0, "")]
    while pending:
        node, branch = pending.pop()
        prefix = "    " * depth[node] + branch
        if left[node] == trees.LEAF:
            yield prefix, node, ""
            continue
        question, yes_is_left = _question(nodes, node, columns[feature[node]])
        yield prefix, node, question
        for is_yes, word in ((False, "no"), (True, "yes")):
            is_left = is_yes == yes_is_left
            takes_gaps = missing_left[node] == is_left and not question.endswith(" missing?")
            child = (left if is_left else right)[node]
            pending.append((child, f"{word} or missing: " if takes_gaps else f"{word}: "))


def _question(nodes: trees.Nodes, node: int, column: _Column) -> tuple[str, bool]:
    """The text, and whether yes leads left."""
    name, threshold = column.spelled, float(nodes.threshold[node])
    if node in nodes.categories:
        # A value that was never seen answers no, so the set is the side that it does not take.
        left = set(nodes.categories[node].tolist())
        yes_is_left = len(column.levels) not in left
        named = [v for code, v in enumerate(column.levels) if (code in left) == yes_is_left]
        if named:
            return f"{name} in {_braced(named)}?", yes_is_left
    elif column.is_yes_no and 0 <= threshold < 1:
        return f"{name}?", False
    elif math.isfinite(threshold):
        return (
            f"{name} <= {_before_rounding(threshold) if column.is_rounded else threshold!r}?",
            True,
        )
    return f"{name} is missing?", bool(nodes.missing_left[node])


def _before_rounding(threshold: float) -> float:
    """The largest number that is still at most `threshold` once it is rounded to float32."""
    below = np.float32(threshold)
    below = below if float(below) <= threshold else np.nextafter(below, np.float32(-np.inf))
    middle = (float(below) + float(np.nextafter(below, np.float32(np.inf)))) / 2
    return middle if np.float32(middle) == below else float(np.nextafter(middle, -np.inf))


def _class_answers(nodes: trees.Nodes, leaves: NDArray[np.intp], classes: list[Label]) -> list[str]:
    """Each leaf's label; for a mixed leaf, with its rows of each class, or else their shares."""
    labels, shares = list(map(write_label, classes)), nodes.value[leaves]
    answers = [labels[code] for code in shares.argmax(axis=1).tolist()]
    for place in np.flatnonzero(np.count_nonzero(shares, axis=1) > 1):
        amounts = shares[place] * nodes.weight[leaves[place]]
        is_whole = (
            np.allclose(amounts, amounts.round(), rtol=1e-14, atol=0) and amounts.max() < 2**53
        )
        amounts = amounts.round().astype(np.int64) if is_whole else shares[place]
        parts = (f"{labels[k]}: {amounts[k].item()!r}" for k in np.flatnonzero(shares[place]))
        answers[place] += f" [{', '.join(parts)}]"
    return answers


def _braced(levels: Any) -> str:
    return f"{{{', '.join(map(write_name, levels))}}}"
