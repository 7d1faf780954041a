"""The model of a picture: an estimator, a textbook model, or what `nearwood.train` returns.

Views import neither the estimators nor scikit-learn, so a model is known by what it can do.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.errors import InputError
from nearwood.frames import find_layout
from nearwood.runtime.cores import thread_count
from nearwood.views.plots.sample import (
    Sample,
    is_path,
    name_features,
    read_sample,
    read_target,
    target_name,
    typed_sample,
)
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.naming import number_text


class Outcomes(NamedTuple):
    """True and predicted targets, as positions in `classes` if there are any."""

    truth: NDArray[Any]
    predicted: NDArray[Any]
    classes: tuple[str, ...]
    target: str


class Subject(ABC):
    """What the pictures ask of a model."""

    model: Any
    title: str
    record: Any  #: The fitted record of `nearwood.algorithms`, if there is one.
    classes: tuple[str, ...]
    target = ""  #: The name of what it predicts, if it knows.
    is_slow = False  #: Whether it answers row by row in Python.

    @abstractmethod
    def read(self, X: Any, y: Any, names: Sequence[str] | None = None) -> Sample:
        """Rows, with classes in the model's order."""

    @abstractmethod
    def predict(self, sample: Sample) -> NDArray[Any]:
        """Positions in the sample's classes, or numbers."""

    @abstractmethod
    def outcomes(self, X: Any, y: Any) -> Outcomes:
        """The truth beside the model's answers, for any X that the model takes."""

    @abstractmethod
    def inputs(self, sample: Sample) -> Matrix:
        """The rows as the record takes them."""

    @abstractmethod
    def features(self, names: Sequence[str] | None) -> Sequence[Feature]:
        """What each of the record's columns is."""

    def caveat(self, n_rows: int) -> str:
        """A warning, if this many rows may be the ones that the model learnt from."""
        return ""


def subject_of(model: Any) -> Subject:
    """The subject for any fitted model."""
    if hasattr(model, "schema"):
        return Trained(model)
    if not hasattr(model, "predict") or isinstance(model, type):
        raise InputError(f"The first argument must be a fitted model, not {type(model).__name__}.")
    return Fitted(model)


class Trained(Subject):
    """A model that reads a file or a frame by itself."""

    def __init__(self, model: Any) -> None:
        from nearwood.workflow.families import family_named

        label = family_named(model.family).label
        self.model, self.record, self.classes = model, model.model, model.schema.classes
        self.title, self.target = label[0].upper() + label[1:], model.schema.target.name

    def read(self, X: Any, y: Any, names: Sequence[str] | None = None) -> Sample:
        _refuse(y=y, names=names)
        return X if isinstance(X, Sample) else typed_sample(self.model.schema, X)

    def predict(self, sample: Sample) -> NDArray[Any]:
        return self.model.answer(sample.data, thread_count()).predictions

    def outcomes(self, X: Any, y: Any) -> Outcomes:
        sample = self.read(X, y)
        return Outcomes(sample.y, self.predict(sample), sample.classes, sample.target)

    def inputs(self, sample: Sample) -> Matrix:
        return self.model.features.transform(sample.data).X

    def features(self, names: Sequence[str] | None) -> Sequence[Feature]:
        _refuse(names=names)
        own = self.model.schema.features
        terms = self.model.features.origins(own)[len(own) :]
        return [*own, *(Feature(term.name, term.column, "text") for term in terms)]

    def caveat(self, n_rows: int) -> str:
        from nearwood.workflow.metrics import METRICS

        summary = self.model.summary
        if n_rows != summary.get("rows"):
            return ""
        expected, label = summary.get("expected"), METRICS[self.model.metric].label
        outlook = f"\nOn new rows, expect {label} {number_text(expected, 3)}" if expected else ""
        return f"These seem to be the training rows, which flatter{outlook}"


class Fitted(Subject):
    """Anything with scikit-learn's `predict`, or the textbook's `predict_batch`."""

    def __init__(self, model: Any) -> None:
        if not getattr(model, "__sklearn_is_fitted__", lambda: True)():
            raise InputError(f"This {type(model).__name__} is not fitted yet. Call fit first.")
        self.model, self.record = model, getattr(model, "_model", None)
        self.last_step = model.steps[-1][1] if hasattr(model, "steps") else model
        self.title = type(self.last_step).__name__
        self.is_slow = hasattr(model, "predict_batch")
        # A textbook model does not say whether it classifies; its y will.
        self._labels = getattr(model, "classes_", None if self.is_slow else np.empty(0))
        if isinstance(self._labels, list):
            raise InputError("This model has several outputs. Fit one on the output to draw.")
        self.classes = () if self._labels is None else tuple(map(str, self._labels.tolist()))

    def read(self, X: Any, y: Any, names: Sequence[str] | None = None) -> Sample:
        self._require_arrays(X, y)
        return read_sample(X, y, names, self._labels)

    def predict(self, sample: Sample) -> NDArray[Any]:
        return self._answer(self.table(sample), sample.classes)

    def table(self, sample: Sample) -> Any:
        """The rows in the form that the user gave."""
        return sample.data.X if sample.frame is None else _as_frame(sample)

    def outcomes(self, X: Any, y: Any) -> Outcomes:
        self._require_arrays(X, y)
        truth, classes = read_target(y, X.shape[0] if hasattr(X, "shape") else len(X), self._labels)
        return Outcomes(truth, self._answer(X, classes), classes, target_name(y))

    def inputs(self, sample: Sample) -> Matrix:
        return sample.data.X

    def features(self, names: Sequence[str] | None) -> Sequence[Feature]:
        names = getattr(self.model, "feature_names_in_", None) if names is None else names
        return name_features(names, self.model.n_features_in_, getattr(self.model, "_layout", None))

    def _answer(self, X: Any, classes: tuple[str, ...]) -> NDArray[Any]:
        answers = np.asarray(self.model.predict_batch(X) if self.is_slow else self.model.predict(X))
        if not classes:
            return answers.astype(np.float64).reshape(len(answers))
        distinct, places = np.unique(answers, return_inverse=True)
        spelled = [str(label) for label in distinct.tolist()]
        if strangers := set(spelled) - set(classes):
            raise InputError(
                f"The model answers {min(strangers)!r}, which is no label in y. Give the rows "
                "that it was fitted on."
            )
        return np.array([classes.index(label) for label in spelled])[places]

    def _require_arrays(self, X: Any, y: Any) -> None:
        if is_path(X) or y is None or isinstance(y, str):
            raise InputError(f"Give X and y as this {self.title} took them in fit.")


def _refuse(**arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise InputError(f"A model of `train` finds its columns by itself. Leave {name} out.")


def _as_frame(sample: Sample) -> Any:
    """The sample's rows in a frame like the user's, which an estimator checks by its names."""
    import narwhals

    frame, layout = narwhals.from_native(sample.frame, eager_only=True), find_layout(sample.frame)
    codes = layout.encode(sample.frame) if layout else sample.data.X
    columns = {}
    for j, (name, feature) in enumerate(zip(frame.columns, sample.data.features, strict=True)):
        columns[name] = cells = sample.data.X[:, j]
        if feature.levels:  # Each level as the frame's own cell, which may be other than text.
            found, first_rows = np.unique(codes[:, j], return_index=True)
            spellings = np.array(frame.get_column(name)[first_rows].to_list(), object)
            columns[name] = spellings[np.searchsorted(found, cells)].tolist()
    return narwhals.from_dict(columns, backend=frame.implementation).to_native()
