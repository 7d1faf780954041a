"""A tree's path; a forest's votes, and each column's share of its answer.

Along a path, each question moves the answer from a node's value to its child's. In a forest, the
shares are exact SHAP values.
"""

import math
from itertools import pairwise

from nearwood.algorithms.trees import Nodes
from nearwood.algorithms.trees.shapley import expected_value, leaf_values, shap_values
from nearwood.workflow.explain.naming import cell_text
from nearwood.workflow.explain.reasons import Part, Reasons, Sum, by_column, count_votes, whole_row
from nearwood.workflow.explain.subject import Query, Slot, Subject
from nearwood.workflow.guesses import listed

_MOST_LEVELS = 4


def reasons(subject: Subject, query: Query) -> Reasons:
    """The path if there is one tree, and else the shares."""
    forest, X = subject.route(query)
    leaves, output = forest.apply(X)[0], query.code if subject.classes else 0
    if forest.n_trees == 1:
        return Reasons((_path(subject, query, int(leaves[0]), output),))
    parts = by_column(subject, query, shap_values(forest, X)[0, :, output])
    start = float(expected_value(forest)[output])
    shares = Sum("columns", subject.quantity(query), "an average row", start, parts, query.figure)
    values = leaf_values(forest, leaves)
    if subject.classes:
        return Reasons((shares,), count_votes(subject.classes, values.argmax(axis=1)))
    sides = ("below the average row", "at or above the average row")
    return Reasons((shares,), count_votes(sides, values[:, 0] >= start))


def _path(subject: Subject, query: Query, leaf: int, output: int) -> Sum:
    nodes, row, path = subject.record.nodes(0), whole_row(query), [leaf]
    while path[0]:
        path.insert(0, int(nodes.parent[path[0]]))
    values, parts = nodes.value[:, output], []
    for node, child in pairwise(path):
        slot, value = subject.slots[nodes.feature[node]], float(row[nodes.feature[node]])
        facts = {"column": slot.feature.column, "rows": int(nodes.n_rows[child])}
        if slot.term is None:
            facts["value"] = query.cells.get(slot.feature.name) or cell_text(slot.feature, value)
        facts["reaches"] = float(values[child])
        condition = _condition(nodes, node, child == nodes.left[node], slot, value)
        parts.append(Part(condition, float(values[child] - values[node]), facts))
    start_name = f"all {nodes.n_rows[0]:,} training rows"
    quantity, start = subject.quantity(query), float(values[0])
    return Sum("questions", quantity, start_name, start, tuple(parts), query.figure)


def _condition(nodes: Nodes, node: int, goes_left: bool, slot: Slot, value: float) -> str:
    """What is true of the row at this node, and of all the training rows that went its way."""
    test = _test(nodes, node, goes_left, slot, value)
    if test is None:
        return f"{slot.feature.name} is {'' if math.isnan(value) else 'not '}missing"
    return f"{test}, or missing" if math.isnan(value) else test


def _test(nodes: Nodes, node: int, goes_left: bool, slot: Slot, value: float) -> str | None:
    """What is true of the known cells on one side. None if it only parts them from the missing."""
    feature, threshold = slot.feature, float(nodes.threshold[node])
    if node in nodes.categories:
        left = {int(code) for code in nodes.categories[node]}
        own = [name for code, name in enumerate(feature.levels) if (code in left) == goes_left]
        others = [name for code, name in enumerate(feature.levels) if (code in left) != goes_left]
        if not others or (not own and math.isnan(value)):
            return None
        if len(own) <= max(len(others), 2) and not value >= len(feature.levels):
            return f"{feature.name} is {_any_of(own, 'one of')}"
        return f"{feature.name} is not {_any_of(others, 'any of')}"
    if not math.isfinite(threshold):
        return None
    if feature.kind == "yes/no":
        return f"{feature.name} is {'no' if goes_left else 'yes'}"
    if slot.term is not None:
        holds = "lacks" if value == 0 else "has little of" if goes_left else "has"
        return f'{feature.name} {holds} "{slot.term}"'
    return f"{feature.name} {'≤' if goes_left else '>'} {cell_text(feature, threshold)}"


def _any_of(levels: list[str], words: str) -> str:
    if len(levels) <= 2:
        return " or ".join(listed([level]) for level in levels)
    return f"{words} {listed(levels, _MOST_LEVELS)}"
