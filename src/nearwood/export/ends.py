"""The two ends of a graph: words to codes on the way in, and codes to labels on the way out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto

from nearwood.export.graph import ML, Output, Value, refusal

_LABEL_TYPES = {
    "b": np.bool_,
    "i": np.int64,
    "u": np.int64,
    "f": np.float64,
    "U": object,
    "O": object,
}


def look_up(words: Value, meanings: Mapping[str, float], otherwise: float) -> Value:
    """The number that each string stands for."""
    places = words.apply(
        "LabelEncoder",
        domain=ML,
        keys_strings=list(meanings),
        values_int64s=range(len(meanings)),
        default_int64=len(meanings),
    )
    return places.pick_from(np.array([*meanings.values(), otherwise], np.float64))


def finish_classifier(codes: Value, shares: Value | None, classes: NDArray[Any]) -> ModelProto:
    """The model that answers with labels and, if there are `shares`, with probabilities."""
    if classes.dtype.kind not in _LABEL_TYPES:
        raise refusal(f"its labels are of type {classes.dtype}", "Fit it on text or numbers.")
    labels: NDArray[Any] = classes.astype(_LABEL_TYPES[classes.dtype.kind])
    outputs = {"prediction": Output(codes.pick_from(labels), labels.dtype)}
    if shares is not None:
        outputs["probabilities"] = Output(shares, np.float64, (len(labels),))
    return codes.graph.finish(outputs, labels)


def finish_regressor(values: Value, n_outputs: int = 1) -> ModelProto:
    """The model that answers with numbers, given as rows by outputs."""
    if n_outputs == 1:
        return values.graph.finish({"prediction": Output(values.columns(0), np.float64)}, None)
    return values.graph.finish({"prediction": Output(values, np.float64, (n_outputs,))}, None)
