"""What a fitted model is: its record, and the names of its kind, target, classes and columns.

Explanations and pictures both start here, and each adds the questions that it alone asks. This
layer imports no estimator, so one is known by its fitted attributes.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.importance import saved_importances
from nearwood.workflow.families import family_named
from nearwood.workflow.pipeline import Pipeline

_SEVERAL_OUTPUTS = "This model has several outputs. Fit one on the output that you want to see."


class Identity:
    """The facts that both kinds of model have."""

    model: Any
    record: Any  #: The fitted record of `nearwood.algorithms`, if there is one.
    label: str
    target = ""  #: The name of what it predicts, if it knows.
    classes: tuple[str, ...]

    def leaders(self) -> list[str]:
        """The columns that are known to matter, in order."""
        return []


class TrainedIdentity(Identity):
    """Of what `nearwood.train` returns, which reads a file or a frame by itself."""

    def __init__(self, model: Pipeline) -> None:
        self.model, self.record = model, model.model
        self.label = family_named(model.family).label
        self.target, self.classes = model.schema.target.name, model.schema.classes

    def leaders(self) -> list[str]:
        if self.model.summary.get("importances") is None:
            return []
        return [each.column for each in saved_importances(self.model.summary).columns]

    def refuse(self, **arguments: object) -> None:
        """Refuse whichever of these arguments was given: they are for an estimator."""
        for name, value in arguments.items():
            if value is not None:
                raise InputError(
                    f"A model of `train` finds its columns and target by itself. Leave {name} out."
                )

    def are_training_rows(self, n_rows: int) -> bool:
        """Whether this many labelled rows seem to be the ones that it learnt from."""
        return bool(n_rows == self.model.summary.get("rows"))


class FittedIdentity(Identity):
    """Of an estimator, or of a pipeline that ends in one."""

    def __init__(self, model: Any) -> None:
        self.model, self.record = model, getattr(model, "_model", None)
        self.last_step = model.steps[-1][1] if hasattr(model, "steps") else model
        self.label = type(self.last_step).__name__
        if not getattr(model, "__sklearn_is_fitted__", lambda: True)():
            raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
        self.labels = getattr(model, "classes_", np.empty(0))
        if isinstance(self.labels, list):
            raise InputError(_SEVERAL_OUTPUTS)
        self.classes = tuple(map(str, self.labels.tolist()))
        self.layout = getattr(model, "_layout", None)

    @cached_property
    def columns(self) -> tuple[Feature, ...]:
        """What each column of X is."""
        names = getattr(self.model, "feature_names_in_", None)
        return name_features(names, self.model.n_features_in_, self.layout)

    def require_answerable(self, X: Any, y: Any) -> None:
        """Refuse a model with several answers for a row, and rows that only `train` can read."""
        kept = np.shape(getattr(self.record, "targets", ()))
        if getattr(self.last_step, "n_outputs_", 1) > 1 or math.prod(kept[1:]) > 1:
            raise InputError(_SEVERAL_OUTPUTS)
        if isinstance(X, str | PathLike) or isinstance(y, str):
            raise InputError(f"Give X and y as this {self.label} took them in fit.")


def name_features(names: Sequence[object] | None, width: int, layout: Any) -> tuple[Feature, ...]:
    """A feature for each column of an array, or of a frame with this layout."""
    names = [f"x{j}" for j in range(width)] if names is None else names
    if len(names) != width:
        raise InputError(f"Give one name for each of the {width} columns, not {len(names)}.")
    every = layout.levels if layout else [None] * width
    return tuple(
        Feature(str(name), str(name), "category" if levels else "number", levels or ())
        for name, levels in zip(names, every, strict=True)
    )


def as_numbers(y: Any) -> NDArray[np.float64]:
    """A regressor's targets."""
    try:
        return np.ravel(y).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("This model predicts numbers, and y holds text. Give numbers.") from None
