"""Trees and forests, node for node."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.tree._tree import NODE_DTYPE, Tree

from nearwood.algorithms import trees
from nearwood.errors import InputError
from nearwood.estimators.convert.counterparts import OURS, THEIRS, counterpart, refusal
from nearwood.precision import as_if_rounded, find_fine_split, require_float64_suffices

_OF_BOTH = ("n_outputs_", "n_classes_", "max_features_")
_OUT_OF_BAG = ("oob_score_", "oob_decision_function_", "oob_prediction_")
#: Where inner nodes follow from the leaves, the forest takes its small and quick form.
_DERIVABLE = {name: name for name in ("gini", "entropy", "squared_error", "poisson")}
_DERIVABLE["log_loss"] = "entropy"
_FIELDS = {
    "left_child": "children_left",
    "right_child": "children_right",
    **{name: name for name in ("feature", "threshold", "impurity", "missing_go_to_left")},
    **{name: name for name in ("n_node_samples", "weighted_n_node_samples")},
}


def to_sklearn(model: Any, kind: type) -> Any:
    """scikit-learn's tree or forest with the same nodes."""
    forest = model._fitted
    require_float64_suffices(forest, vars(model), "scikit-learn")
    nodes = [forest.nodes(tree) for tree in range(forest.n_trees)]
    column = find_fine_split(nodes, vars(model).get("_blurred", ()))
    if column is not None:
        raise refusal(
            model,
            f"it splits column {column} (counting from 0) more finely than float32, to which "
            "scikit-learn rounds its input",
            "Subtract the column's offset and fit again, or use nearwood.to_onnx with float64.",
        )
    if not hasattr(model, "estimators_"):
        return copy_tree(model)
    made = counterpart(model, kind, *_OF_BOTH, *_OUT_OF_BAG)
    made.estimator_, made.estimators_ = made.estimator, list(map(copy_tree, model.estimators_))
    return made


def copy_tree(model: Any) -> Any:
    """A single tree of numbers as scikit-learn's, however fine its splits."""
    name = next(kind.__name__ for kind in type(model).__mro__ if kind in OURS.values())
    made, source = counterpart(model, THEIRS[name], *_OF_BOTH), model.tree_
    nodes = np.zeros(source.node_count, NODE_DTYPE)
    for field, attribute in _FIELDS.items():
        nodes[field] = getattr(source, attribute)
    made.tree_ = Tree(source.n_features, source.n_classes.astype(np.intp), source.n_outputs)
    size = {"max_depth": source.max_depth, "node_count": source.node_count}
    made.tree_.__setstate__(size | {"nodes": nodes, "values": source.value.copy()})
    return made


def from_sklearn(model: Any, kind: type) -> Any:
    """Our tree or forest, in which each row reaches the same leaves, whatever its precision."""
    made = counterpart(model, kind, *_OF_BOTH, *_OUT_OF_BAG)
    n_classes = tuple(np.ravel(getattr(model, "n_classes_", ())).tolist())
    forest = trees.from_nodes(
        [_read_nodes(member.tree_) for member in getattr(model, "estimators_", [model])],
        n_features=model.n_features_in_,
        n_classes=n_classes,
        criterion=_DERIVABLE.get(model.criterion) if model.monotonic_cst is None else None,
    )
    if hasattr(model, "estimators_"):
        seeds = [member.random_state for member in model.estimators_]
        forest = replace(forest, seeds=np.array(seeds, np.int64))
    made._keep(forest)
    return made


def _read_nodes(tree: Any) -> trees.Nodes:
    outputs = [tree.value[:, output, :count] for output, count in enumerate(tree.n_classes)]
    threshold, splits = tree.threshold.copy(), np.flatnonzero(tree.children_left != trees.LEAF)
    threshold[splits] = as_if_rounded(threshold[splits])
    return trees.Nodes(
        left=tree.children_left,
        right=tree.children_right,
        feature=tree.feature,
        threshold=threshold,
        missing_left=tree.missing_go_to_left.astype(bool),
        categories={},
        value=np.hstack(outputs),
        n_rows=tree.n_node_samples,
        weight=tree.weighted_n_node_samples,
        impurity=np.maximum(tree.impurity, 0),
    )


def estimator_in(trained: Any) -> Any:
    """The tree or forest that `nearwood.train` chose, if it takes its columns as they are."""
    schema, forest = trained.schema, trained.model
    if trained.family not in ("tree", "forest"):
        raise InputError(
            f"Cannot convert {trained!r}: scikit-learn has no form for its preparation. Train "
            "with models=['forest'], or use nearwood.to_onnx."
        )
    prepared = [f.column for f in schema.features if f.kind not in ("number", "yes/no")]
    if prepared := [*prepared, *trained.features.vocabularies]:
        raise InputError(
            f"Cannot convert {trained!r}: it reads {prepared[0]!r} natively, as a category, date, "
            "image or text, and scikit-learn's takes numbers. Drop it, or use nearwood.to_onnx."
        )
    task = "Classifier" if schema.classes else "Regressor"
    if trained.family == "tree":
        made = OURS[f"DecisionTree{task}"]()
    else:
        made = OURS[f"RandomForest{task}"](forest.n_trees)
    made.n_features_in_, made.n_outputs_ = forest.n_features, 1
    made.feature_names_in_ = np.array([feature.name for feature in schema.features], object)
    precise = {column.name for column in schema.columns if column.is_precise}
    made._blurred = [j for j, feature in enumerate(schema.features) if feature.column in precise]
    if schema.classes:
        made.classes_, made.n_classes_ = trained.classes_, len(schema.classes)
    made._keep(forest)
    return made
