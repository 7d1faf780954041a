"""The graph of a model from `train`: its columns, their preparation, the model and its readout."""

import math
from typing import Any

import numpy as np
from onnx import ModelProto

from nearwood.export import bayes, neighbors, svm, trees
from nearwood.export.ends import finish_classifier, finish_regressor, look_up
from nearwood.export.graph import Graph, Value, refusal
from nearwood.workflow.columns import Column
from nearwood.workflow.columns.glossary import glossary, missing_codes
from nearwood.workflow.features import FURTHEST, IS_MISSING, Scaling
from nearwood.workflow.guesses import quoted
from nearwood.workflow.pipeline import Pipeline


def export_pipeline(pipeline: Pipeline, dtype: Any) -> ModelProto:
    """The pipeline's `predict` and, for classes, its `predict_proba`."""
    X = _read(_columns_in_use(pipeline), dtype)
    if pipeline.features.scaling is not None:
        X = _scale(X, pipeline.features.scaling)
    outputs, readout = _outputs(X, pipeline), pipeline.readout
    if not pipeline.schema.classes:
        return finish_regressor(outputs * float(readout.scale) + float(readout.centre))
    if readout.sharpness is not None:
        outputs = (outputs * float(readout.sharpness)).apply("Softmax")
    return finish_classifier(outputs.argmax(), outputs, pipeline.classes_)


def _columns_in_use(pipeline: Pipeline) -> list[Column]:
    texts = pipeline.features.vocabularies
    columns = [c for c in pipeline.schema.columns if c.features() or c.name in texts]
    for column in columns:
        if column.kind not in ("number", "category", "yes/no"):
            raise refusal(
                f"the preparation of {column.kind} columns, such as {quoted(column.name)}, has no "
                "form there",
                f"Train with --drop {quoted(column.name)}, or turn it into numbers first.",
            )
    return columns


def _read(columns: list[Column], dtype: Any) -> Value:
    """The dataset's matrix, rounded as `Schema.apply` rounds it."""
    precise = [column.name for column in columns if column.is_precise]
    own = np.float64 if precise else np.float32
    if precise and np.dtype(dtype or own) != own:
        raise refusal(f"float32 would blur {quoted(precise[0])}", "Export it with float64 inputs.")
    graph = Graph()
    inputs = graph.inputs({c.name: dtype or own if c.kind == "number" else object for c in columns})
    blocks = []
    for column in columns:
        cells = inputs[column.name]
        if column.kind == "number":
            cells = cells.astype(own).astype()
            for code in missing_codes(column).astype(own).tolist():
                cells = cells.equals(code).choose(math.nan, cells)
        else:
            unseen = len(column.keys) if column.kind == "category" else math.nan
            cells = look_up(cells, glossary(column), unseen)
        blocks.append(cells)
    return graph.join(blocks)


def _scale(X: Value, scaling: Scaling) -> Value:
    """The formula of `Scaling.apply`."""
    values, levels = X.columns(scaling.sources), scaling.levels.astype(np.float64)
    is_level, is_gap = values.equals(levels).astype(), values.apply("IsNaN").astype()
    values = X.graph.add("Where", levels >= 0, is_level, values)
    values = X.graph.add("Where", levels == IS_MISSING, is_gap, values)
    scaled = ((values - scaling.centres) / scaling.scales).fill_missing(0.0)
    return scaled.apply("Clip", -FURTHEST, FURTHEST).astype(np.float32).astype()


def _outputs(X: Value, pipeline: Pipeline) -> Value:
    """What the family's `outputs` gives, with a regression's numbers as one column."""
    model: Any = pipeline.model
    match pipeline.family:
        case "tree" | "forest":
            return trees.average(X, model)
        case "neighbors":
            return neighbors.vote(X, model, model.n_neighbors, model.weighting)
        case "bayes":
            return bayes.log_likelihoods(X, model).apply("Softmax")
    return svm.margins(X, model) if pipeline.schema.classes else svm.decisions(X, model)
