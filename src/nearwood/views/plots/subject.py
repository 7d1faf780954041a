"""What a picture asks of a model: an estimator, a textbook model, or what `train` returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.errors import InputError
from nearwood.frames import find_layout
from nearwood.runtime.cores import thread_count
from nearwood.views.plots.sample import Sample, read_sample, read_target, target_name, typed_sample
from nearwood.workflow.dataset import Feature
from nearwood.workflow.explain.identity import (
    FittedIdentity,
    Identity,
    TrainedIdentity,
    name_features,
)
from nearwood.workflow.explain.naming import number_text
from nearwood.workflow.metrics import METRICS
from nearwood.workflow.pipeline import Pipeline


class Outcomes(NamedTuple):
    """True and predicted targets, as positions in `classes` if there are any."""

    truth: NDArray[Any]
    predicted: NDArray[Any]
    classes: tuple[str, ...]
    target: str


class Subject(Identity, ABC):
    """What the pictures ask of a model."""

    is_slow = False  #: Whether it answers row by row in Python.

    @property
    def title(self) -> str:
        """Its label, to open a heading."""
        return self.label[0].upper() + self.label[1:]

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
    if isinstance(model, Pipeline):
        return Trained(model)
    if not hasattr(model, "predict") or isinstance(model, type):
        raise InputError(f"The first argument must be a fitted model, not {type(model).__name__}.")
    return Fitted(model)


class Trained(TrainedIdentity, Subject):
    """A model that reads a file or a frame by itself."""

    def read(self, X: Any, y: Any, names: Sequence[str] | None = None) -> Sample:
        self.refuse(y=y, names=names)
        return X if isinstance(X, Sample) else typed_sample(self.model.schema, X)

    def predict(self, sample: Sample) -> NDArray[Any]:
        return self.model.answer(sample.data, thread_count()).predictions

    def outcomes(self, X: Any, y: Any) -> Outcomes:
        sample = self.read(X, y)
        return Outcomes(sample.y, self.predict(sample), sample.classes, sample.target)

    def inputs(self, sample: Sample) -> Matrix:
        return self.model.features.transform(sample.data).X

    def features(self, names: Sequence[str] | None) -> Sequence[Feature]:
        self.refuse(names=names)
        return self.model.features.with_terms(self.model.schema.features)

    def caveat(self, n_rows: int) -> str:
        if not self.are_training_rows(n_rows):
            return ""
        expected, label = self.model.summary.get("expected"), METRICS[self.model.metric].label
        outlook = f"\nOn new rows, expect {label} {number_text(expected, 3)}" if expected else ""
        return f"These seem to be the training rows, which flatter{outlook}"


class Fitted(FittedIdentity, Subject):
    """Anything with scikit-learn's `predict`, or the textbook's `predict_batch`."""

    def __init__(self, model: Any) -> None:
        super().__init__(model)
        self.is_slow = hasattr(model, "predict_batch")
        # A textbook model does not say whether it classifies; its y will.
        self._labels = None if self.is_slow and not self.classes else self.labels

    def read(self, X: Any, y: Any, names: Sequence[str] | None = None) -> Sample:
        self.require_answerable(X, y)
        return read_sample(X, y, names, self._labels)

    def predict(self, sample: Sample) -> NDArray[Any]:
        return self._answer(self.table(sample), sample.classes)

    def table(self, sample: Sample) -> Any:
        """The rows in the form that the user gave."""
        return sample.data.X if sample.frame is None else _as_frame(sample)

    def outcomes(self, X: Any, y: Any) -> Outcomes:
        self.require_answerable(X, y)
        truth, classes = read_target(y, X.shape[0] if hasattr(X, "shape") else len(X), self._labels)
        return Outcomes(truth, self._answer(X, classes), classes, target_name(y))

    def inputs(self, sample: Sample) -> Matrix:
        return sample.data.X

    def features(self, names: Sequence[str] | None) -> Sequence[Feature]:
        return (
            self.columns if names is None else name_features(names, len(self.columns), self.layout)
        )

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
