"""The graph of an estimator, from the record that a model file would hold."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from onnx import ModelProto

from nearwood.algorithms.bayes import NaiveBayes
from nearwood.algorithms.neighbors.model import NeighborsModel
from nearwood.algorithms.svm.linear import LinearMachine
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.trees import Forest
from nearwood.export import bayes, neighbors, svm, trees
from nearwood.export.ends import finish_classifier, finish_regressor, look_up
from nearwood.export.graph import Graph, Output, Value, refusal
from nearwood.precision import require_float64_suffices

if TYPE_CHECKING:
    from nearwood.estimators.saved import SavedEstimator

_GAPS = dict.fromkeys(["", "nan", "None", "<NA>"], math.nan)  # As a gap in a frame is printed.


def export_estimator(saved: "SavedEstimator", dtype: Any) -> ModelProto:
    """The estimator's `predict` and, if it has one, its `predict_proba`."""
    model, classes = saved.model, saved.attributes.get("classes_")
    if isinstance(classes, list):
        raise refusal("it has several outputs of labels", "Fit one classifier for each.")
    if "n_features_in_" not in saved.attributes:
        raise refusal("its kernel is a Python function", "Use a kernel that has a name.")
    X = _read(saved.attributes, dtype)
    if isinstance(model, Machine | LinearMachine):
        return _finish_machine(X, model, saved)
    if isinstance(model, NaiveBayes):
        scores = _bayes_scores(X, model, saved.attributes.get("kinds_"))
        return finish_classifier(scores.argmax(), scores.apply("Softmax"), np.asarray(classes))
    if isinstance(model, Forest):
        require_float64_suffices(model, saved.attributes, "ONNX")
        if np.dtype(dtype) == np.float32:
            trees.require_float32_suffices(model, saved.attributes.get("_blurred", ()))
        means, n_outputs = trees.average(X, model), model.n_outputs
    else:
        assert isinstance(model, NeighborsModel)
        means, n_outputs = _vote(X, model, saved), np.asarray(model.targets).size // len(model.X)
    if classes is None:
        return finish_regressor(means, n_outputs)
    return finish_classifier(means.argmax(), means, classes)


def _read(attributes: dict[str, Any], dtype: Any) -> Value:
    graph, width = Graph(), attributes["n_features_in_"]
    if "_layout" not in attributes:
        return graph.inputs({"X": dtype}, width)["X"].astype()
    names = attributes.get("feature_names_in_", [""] * width)
    names = [name or f"x{j}" for j, name in enumerate(names)]
    columns = dict(zip(names, attributes["_layout"].levels, strict=True))
    inputs = graph.inputs({name: object if levels else dtype for name, levels in columns.items()})
    blocks = []
    for name, levels in columns.items():
        codes = {level: code for code, level in enumerate(levels or ())}
        blocks.append(look_up(inputs[name], _GAPS | codes, len(codes)) if codes else inputs[name])
    return graph.join([block.astype() for block in blocks])


def _vote(X: Value, model: NeighborsModel, saved: "SavedEstimator") -> Value:
    if "radius" in saved.parameters:
        raise refusal(
            "the number of rows that it finds is not fixed, or it predicts nothing",
            "Use KNeighborsClassifier or KNeighborsRegressor.",
        )
    k = saved.attributes.get("n_neighbors_") or saved.parameters["n_neighbors"] or 0
    return neighbors.vote(X, model, int(k), saved.parameters["weights"] or "uniform")


def _bayes_scores(X: Value, model: NaiveBayes, kinds: Any) -> Value:
    if kinds is None:
        return bayes.log_likelihoods(X, model)
    is_neither = (X > 0.0) & (X < 1.0) & (kinds == "yes/no")
    others = is_neither.choose(math.nan, X).columns(np.flatnonzero(kinds != "count"))
    words = X.columns(np.flatnonzero(kinds == "count")).fill_missing(0.0)
    return bayes.log_likelihoods(others, model, words)


def _finish_machine(
    X: Value, machine: Machine | LinearMachine, saved: "SavedEstimator"
) -> ModelProto:
    classes = saved.attributes.get("classes_")
    if isinstance(machine, LinearMachine) and classes is not None:
        return finish_classifier(svm.margins(X, machine).argmax(), None, classes)
    values = svm.decisions(X, machine)
    if isinstance(machine, LinearMachine) or machine.task == "regression":
        return finish_regressor(values)
    if classes is None:
        is_usual = values.columns(0) > 0.0
        return X.graph.finish({"prediction": Output(is_usual.choose(1, -1), np.int64)}, None)
    shares = None if machine.sigmoids is None else svm.probabilities(values, machine)
    if shares is None or "_counts_votes" in saved.attributes:
        scores = svm.votes(values, machine.n_classes, saved.parameters["break_ties"])
        return finish_classifier(scores.argmax(), shares, classes)
    return finish_classifier(shares.argmax(), shares, classes)
